package trellis

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/series"
)

// Tables hold the working of forward-backward and Viterbi, beside the smoothed posteriors. Steps count through
// the whole batch, from 0.
type Tables struct {
	Posteriors
	logs *engine.Tables
	ends []int
}

// Tables is [Model.Smooth] with its working. It is many times slower.
func (m *Model) Tables(data *series.Batch) (*Tables, error) {
	data, err := m.core.Schema.Arrange(data)
	if err != nil {
		return nil, err
	}
	posteriors, err := m.Smooth(data)
	if err != nil {
		return nil, err
	}
	return &Tables{posteriors, engine.NewTables(m.core, data), data.Ends(nil)}, nil
}

func logRow(table engine.LogTable, step int) []float64 {
	row := slices.Clone(table.Row(step))
	floats.AddConst(table.Offsets[step], row)
	return row
}

// Densities gives log P(this step's observation | state).
func (t *Tables) Densities(step int) []float64 { return logRow(t.logs.Densities, step) }

// Forward gives log P(the observations up to this step, state).
func (t *Tables) Forward(step int) []float64 { return logRow(t.logs.Forward, step) }

// Predicted gives P(state | the observations before this step).
func (t *Tables) Predicted(step int) []float64 {
	return slices.Clone(t.logs.Priors[step*t.States:][:t.States])
}

// Viterbi gives, for the best path into each state, log P(the observations up to this step, that path)
// and its state one step earlier. That is -1 where there is none.
func (t *Tables) Viterbi(step int) (scores []float64, from []int32) {
	return logRow(t.logs.Best, step), slices.Clone(t.logs.Pointers[step*t.States:][:t.States])
}

// Backward gives log P(the observations after this step | state).
func (t *Tables) Backward(step int) []float64 { return logRow(t.logs.Backward, step) }

// Pairwise gives P(state i at this step, state j at the next | the whole sequence) at [i][j]. It is
// nil at the last step of a sequence.
func (t *Tables) Pairwise(step int) [][]float64 {
	if _, last := slices.BinarySearch(t.ends, step+1); last {
		return nil
	}
	return slices.Collect(slices.Chunk(t.logs.Pairs(step, t.At(step+1)), t.States))
}
