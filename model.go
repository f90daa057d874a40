package trellis

import (
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/series"
)

// An ImpossibleError reports the first step that no path of the model can explain.
type ImpossibleError = engine.ImpossibleError

// A Model is a checked hidden Markov model. It never changes, and may be used by many goroutines at once.
type Model struct {
	core     *engine.Model
	states   []string
	sequence string
	timing   series.Timing
	fit      *FitSummary
}

// withCore is the model with other parameters, and without the summary of a fit.
func (m *Model) withCore(core *engine.Model) *Model {
	return &Model{core: core, states: m.states, sequence: m.sequence, timing: m.timing}
}

// States names the states. Results number them in this order, from 0.
func (m *Model) States() []string { return slices.Clone(m.states) }

// Blocks gives the emission blocks.
func (m *Model) Blocks() []emission.Block { return slices.Clone(m.core.Blocks) }

// Schema lists the columns that data must have. The caller must not change it.
func (m *Model) Schema() *series.Schema { return m.core.Schema.Observed() }

// SequenceColumn is the column that told sequences apart in training, or "".
func (m *Model) SequenceColumn() string { return m.sequence }

// Timing is how the training data lay in time.
func (m *Model) Timing() series.Timing { return m.timing }

// WithTiming returns the model with that recorded, and with any warnings about the times in its summary.
func (m *Model) WithTiming(t series.Timing, warnings ...string) *Model {
	timed := *m
	timed.timing = t
	timed.fit = m.fit.clone()
	if timed.fit != nil {
		timed.fit.Warnings = append(timed.fit.Warnings, warnings...)
	}
	return &timed
}

// Carried lists the columns that a step without a row may take from the next row, because nothing then
// depends on them: the covariates of the emissions, unless the moves have them too.
func (m *Model) Carried() []string {
	columns := given(&m.core.Schema)
	return slices.DeleteFunc(columns, func(name string) bool {
		return slices.ContainsFunc(m.core.Moves.Fields(), func(f series.Field) bool { return f.Name == name })
	})
}

// ExpectedStays gives the mean number of steps that each state lasts. It is +Inf for one that is never left.
// Here and in [Model.LongRunShares], covariates are at their centres.
func (m *Model) ExpectedStays() []float64 {
	stays := make([]float64, len(m.states))
	for from := range stays {
		leaving := 0.0
		for to, p := range m.core.Moves.Typical().Row(from) {
			if to != from {
				leaving += p
			}
		}
		stays[from] = math.Max(1/leaving, 1)
	}
	return stays
}

// LongRunShares gives the share of time that each state holds in the limit, from the model's start.
// Where there is one stationary distribution, this is it.
func (m *Model) LongRunShares() []float64 { return m.core.Moves.Typical().LongRun(m.core.Start) }
