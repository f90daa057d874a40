package lookback

import (
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// Records lays out what is kept of a step that has no answer yet: a forward result for each state, and
// then the covariates of the move into it.
type Records struct {
	model           *engine.Model
	states, numbers int
	size            int
	codes           []int32
}

// NewRecords returns the layout for a model.
func NewRecords(m *engine.Model) *Records {
	var covariates series.Schema
	covariates.Add(m.Moves.Fields()...)
	r := &Records{model: m, states: m.States, numbers: len(covariates.Numbers), codes: make([]int32, len(covariates.Symbols))}
	r.size = r.states + r.numbers + len(r.codes)
	return r
}

// Size is the length of a record.
func (r *Records) Size() int { return r.size }

// Of gives the records of arranged data, from their forward results.
func (r *Records) Of(data *series.Batch, results []float64) []float64 {
	if r.size == r.states {
		return results
	}
	records := make([]float64, 0, data.Steps()*r.size)
	for row := range data.Steps() {
		numbers, codes := r.model.Covariates(data, row)
		records = append(records, results[row*r.states:][:r.states]...)
		records = append(records, numbers...)
		for _, code := range codes {
			records = append(records, float64(code))
		}
	}
	return records
}

// into gives the moves into the step of a record.
func (r *Records) into(record []float64) *transition.Matrix {
	for i := range r.codes {
		r.codes[i] = int32(record[r.states+r.numbers+i])
	}
	return r.model.Moves.Into(record[r.states:][:r.numbers], r.codes)
}
