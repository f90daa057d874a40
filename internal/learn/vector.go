package learn

import (
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// A vector is a model's parameters free of constraints: the logs of start, those of the moves, then each block's.
type vector struct {
	values, scales []float64
	moves          int   // the end of their part
	ends           []int // of each block's part
}

func (v vector) begin(block int) int {
	if block == 0 {
		return v.moves
	}
	return v.ends[block-1]
}

// fieldsAt gives the fields of the part of a model to which a value of its vector belongs.
func (v vector) fieldsAt(m *engine.Model, at int) []series.Field {
	if at < v.moves {
		return m.Moves.Fields()
	}
	block, _ := slices.BinarySearch(v.ends, at+1)
	return m.Blocks[block].Fields()
}

func vectorOf(m *engine.Model) vector {
	var v vector
	values, scales := m.Moves.Parameters()
	v.values = append(prob.Logs(nil, m.Start), values...)
	v.scales = append(slices.Repeat([]float64{math.Inf(1)}, m.States), scales...) // one step's worth of evidence should not set the pace
	v.moves = len(v.values)
	for _, block := range m.Blocks {
		values, scales := block.Parameters()
		v.values = append(v.values, values...)
		v.scales = append(v.scales, scales...)
		v.ends = append(v.ends, len(v.values))
	}
	return v
}

// model is like with other values.
func (v vector) model(like *engine.Model, values []float64) (*engine.Model, error) {
	start := make([]float64, like.States)
	blocks := make([]emission.Block, len(like.Blocks))
	prob.Softmax(start, values[:like.States])
	for b, block := range like.Blocks {
		var err error
		blocks[b], err = block.WithParameters(values[v.begin(b):v.ends[b]])
		if err != nil {
			return nil, err
		}
	}
	return like.With(start, like.Moves.WithParameters(values[like.States:v.moves]), blocks), nil
}

// byState gives each state's emission parameters, block after block, and their scales.
func byState(m *engine.Model) (values, scales [][]float64) {
	values = make([][]float64, m.States)
	scales = make([][]float64, m.States)
	for _, block := range m.Blocks {
		v, s := block.Parameters()
		size := len(v) / m.States
		for j := range m.States {
			values[j] = append(values[j], v[j*size:][:size]...)
			scales[j] = append(scales[j], s[j*size:][:size]...)
		}
	}
	return values, scales
}

// pickStates returns blocks whose state k is m's state picks[k].
func pickStates(m *engine.Model, picks []int) ([]emission.Block, error) {
	blocks := make([]emission.Block, len(m.Blocks))
	for b, block := range m.Blocks {
		values, _ := block.Parameters()
		size := len(values) / m.States
		var picked []float64
		for _, j := range picks {
			picked = append(picked, values[j*size:][:size]...)
		}
		var err error
		blocks[b], err = block.WithParameters(picked)
		if err != nil {
			return nil, err
		}
	}
	return blocks, nil
}

// sortStates orders states by their emission parameters, the first of which is a level.
func sortStates(m *engine.Model) (order []int, keys [][]float64) {
	order = upTo[int](m.States)
	keys, _ = byState(m)
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(keys[a], keys[b]) })
	return order, keys
}

// ordered is a dense model with its states in that order.
func ordered(m *engine.Model) (*engine.Model, error) {
	order, _ := sortStates(m)
	return permuted(m, order)
}

// permuted is a dense model whose state k is m's state order[k].
func permuted(m *engine.Model, order []int) (*engine.Model, error) {
	blocks, err := pickStates(m, order)
	var start []float64
	for _, i := range order {
		start = append(start, m.Start[i])
	}
	return m.With(start, m.Moves.Permuted(order), blocks), err
}
