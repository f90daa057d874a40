package engine

import (
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// A Layout says where each column lies in an arranged row. Models that differ only in their numbers share one.
type Layout struct {
	Schema series.Schema
	Conditions
	// LabelField is the place of the labels among the symbols, and WeightField that of the weights among
	// the numbers. WeightBeforeField has the weight in the row before. Each is -1 if there is none.
	LabelField, WeightField, WeightBeforeField int
	// Each block's first column of either kind, then that of the moves' covariates, then their end.
	numbers, symbols []int
}

// Annotations names the columns that say something of the rows, and are not modelled. "" is none.
type Annotations struct {
	Labels     string
	LabelNames []string // in the order of the states
	Weights    string
}

var weightDomain = &series.Domain{Max: 1e15, Wants: "a weight from 0 to 1e15"}

// NewModel keeps its arguments.
func NewModel(start []float64, moves transition.Moves, blocks []emission.Block) *Model {
	l := &Layout{LabelField: -1, WeightField: -1, WeightBeforeField: -1, numbers: []int{0}, symbols: []int{0}}
	for _, block := range blocks {
		l.add(block.Fields())
	}
	l.add(moves.Fields())
	return l.With(start, moves, blocks)
}

func (l *Layout) add(fields []series.Field) {
	l.Schema.Add(fields...)
	l.numbers = append(l.numbers, len(l.Schema.Numbers))
	l.symbols = append(l.symbols, len(l.Schema.Symbols))
}

// Annotated returns the model with these annotations in place of its own, and under their conditions.
func (m *Model) Annotated(a Annotations) *Model {
	out := NewModel(m.Start, m.Moves, m.Blocks)
	out.Conditions = Conditions{End: m.End, Labelled: a.Labels != "", Weighted: a.Weights != ""}
	if out.Labelled {
		out.LabelField = len(out.Schema.Symbols)
		out.Schema.Add(series.Field{Name: a.Labels, Symbols: a.LabelNames})
	}
	if out.Weighted {
		out.WeightBeforeField = len(out.Schema.Numbers)
		out.Schema.Add(series.Field{Name: a.Weights, Lag: 1})
		out.WeightField = len(out.Schema.Numbers)
		out.Schema.Add(series.Field{Name: a.Weights, Domain: weightDomain, Given: true})
	}
	return out
}

// With is NewModel for moves and blocks that read the columns of this layout.
func (l *Layout) With(start []float64, moves transition.Moves, blocks []emission.Block) *Model {
	m := &Model{States: len(start), Start: start, Moves: moves, Blocks: blocks, Layout: l, kernels: kernelsFor(moves)}
	m.movesPerCell = m.kernels.valuesPerCell()
	return m
}

// Under returns the layout with other conditions.
func (l *Layout) Under(c Conditions) *Layout {
	out := *l
	out.Conditions = c
	return &out
}

// Label is the state that a row of arranged data names, or series.Missing.
func (l *Layout) Label(data *series.Batch, row int) int32 {
	if l.LabelField < 0 {
		return series.Missing
	}
	return data.Symbols.Codes[row*len(l.Schema.Symbols)+l.LabelField]
}

// Weight is how often a row's sequence counts.
func (l *Layout) Weight(data *series.Batch, row int) float64 {
	if !l.Weighted {
		return 1
	}
	return data.Numbers.Values[row*len(l.Schema.Numbers)+l.WeightField]
}

// Covariates gives the values of a row that its moves depend on.
func (l *Layout) Covariates(data *series.Batch, row int) (numbers []float64, codes []int32) {
	moves := len(l.numbers) - 2
	numbers = data.Numbers.Values[row*len(l.Schema.Numbers):]
	codes = data.Symbols.Codes[row*len(l.Schema.Symbols):]
	return numbers[l.numbers[moves]:l.numbers[moves+1]], codes[l.symbols[moves]:l.symbols[moves+1]]
}

// view points a tile at the columns of one block, or after the last at those of the moves.
func (l *Layout) view(t *emission.Tile, block int, numbers []float64, codes [][]int32) {
	t.Numbers, t.Codes = nil, codes[l.symbols[block]:l.symbols[block+1]]
	if l.numbers[block] < l.numbers[block+1] {
		t.Numbers = numbers[l.numbers[block]*kernel.Lanes:]
	}
}
