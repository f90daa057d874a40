package learn

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/series"
)

// A Task is one E-step of a [Remote], on the machine where the data are.
type Task struct {
	Model *engine.Model
	pass  Pass
}

// NewTask prepares the E-step of a model that was read from a task's text.
func NewTask(m *engine.Model, conditions engine.Conditions, pass Pass) (*Task, error) {
	m, err := withFreeValues(m, pass.FreeValues)
	if err != nil {
		return nil, err
	}
	rules := Rules{Blocks: pass.Rules, Conditions: conditions}
	guided, err := rules.Guided(m)
	if err != nil {
		return nil, err
	}
	return &Task{pass.gatherer(guided), pass}, nil
}

func freeValues(m *engine.Model) [][]uint64 {
	bits := make([][]uint64, len(m.Blocks))
	for b, block := range m.Blocks {
		values, _ := block.Parameters()
		for _, v := range values {
			bits[b] = append(bits[b], math.Float64bits(v))
		}
	}
	return bits
}

func withFreeValues(m *engine.Model, bits [][]uint64) (_ *engine.Model, err error) {
	blocks := slices.Clone(m.Blocks)
	for b := range min(len(bits), len(blocks)) {
		own, _ := blocks[b].Parameters()
		if len(own) != len(bits[b]) {
			return nil, errors.New("the task's free values do not suit its model")
		}
		values := make([]float64, len(own))
		for i := range values {
			values[i] = math.Float64frombits(bits[b][i])
		}
		blocks[b], err = blocks[b].WithParameters(values)
		if err != nil {
			return nil, err
		}
	}
	return m.With(m.Start, m.Moves, blocks), nil
}

// Size is the number of the task's sums.
func (t *Task) Size() int { return 1 + censusSize + t.Model.StatsSize() }

// Add adds the task's results on some whole sequences to sums, which begin as zeros.
func (t *Task) Add(runner *engine.Runner, data *series.Batch, sums []float64) error {
	if len(sums) != t.Size() {
		return series.ShapeError(fmt.Sprintf("the task has %d sums, and not %d", t.Size(), len(sums)))
	}
	layout := t.Model.Layout
	data, err := layout.Schema.Arrange(data)
	if err != nil {
		return err
	}
	var census Census
	if t.pass.First {
		if err := layout.Schema.Check(data); err != nil {
			return err
		}
		if err := checkWeights(layout, data); err != nil {
			return err
		}
		census.Add(layout, data)
	}
	weight := 1.0
	if layout.Labelled {
		weight -= t.pass.Discount
	}
	expected, err := Weigh(data, layout, weight).Expect(runner, t.Model, Request{})
	if err != nil {
		return err
	}
	floats.Add(sums, slices.Concat([]float64{expected.LogLik}, census.values(), expected.Stats))
	return nil
}

// checkWeights refuses arranged data in which a weight changes within a sequence.
func checkWeights(layout *engine.Layout, data *series.Batch) error {
	if !layout.Weighted {
		return nil
	}
	for row := range data.Steps() {
		numbers, _ := rowOf(data, row)
		before, now := numbers[layout.WeightBeforeField], numbers[layout.WeightField]
		if before != now && !math.IsNaN(before) {
			reason := fmt.Sprintf("the weight changes from %v to %v; a sequence has one weight, in all its rows", before, now)
			return &series.ValueError{Place: data.Locate(row), Column: layout.Schema.Numbers[layout.WeightField].Name, Reason: reason}
		}
	}
	return nil
}
