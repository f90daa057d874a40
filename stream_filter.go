package trellis

import (
	"fmt"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// A Filter follows one sequence as its observations arrive. A step takes O(states²) time, or
// O(edges) for a sparse model, and allocates nothing. It serves one goroutine at a time.
type Filter struct {
	model    *Model
	follower *engine.Follower
	schema   *series.Schema
	coders   []func(string) (int32, bool)
	sources  []int // for each field of symbols, its place among the observed
	history  *stream.History
	past     []float64
}

// NewFilter returns a filter that has seen nothing.
func (m *Model) NewFilter() *Filter {
	f := &Filter{model: m, follower: engine.NewFollower(m.core), schema: m.Schema(), history: stream.NewHistory(&m.core.Schema)}
	f.past = f.history.Empty()
	for _, field := range m.core.Schema.Symbols {
		source := slices.IndexFunc(f.schema.Symbols, func(observed series.Field) bool { return observed.Name == field.Name })
		f.coders = append(f.coders, field.Coder())
		f.sources = append(f.sources, source)
	}
	return f
}

// Observe takes the next step: a value for each of the numbers and each of the symbols in
// [Model.Schema], in that order. NaN and "" are missing values. After an error the filter is as it was.
func (f *Filter) Observe(numbers []float64, symbols ...string) error {
	if len(numbers) != len(f.schema.Numbers) || len(symbols) != len(f.schema.Symbols) {
		return series.ShapeError(fmt.Sprintf("a step has %d numbers and %d symbols, and the model reads %d and %d",
			len(numbers), len(symbols), len(f.schema.Numbers), len(f.schema.Symbols)))
	}
	if f.follower.StepFast(numbers) {
		return nil
	}
	step := f.follower.Observation()
	for i, source := range f.sources {
		symbol, code, known := symbols[source], series.Missing, true
		if symbol != "" {
			code, known = f.coders[i](symbol)
		}
		if field := &f.model.core.Schema.Symbols[i]; !known {
			return &series.ValueError{Place: f.follower.Place(), Column: field.Name, Reason: field.Refusal(symbol)}
		}
		step.Symbols.Codes[i] = code
	}
	f.history.Fill(step.Numbers.Values, numbers, f.past)
	if err := f.follower.Step(); err != nil {
		return err
	}
	f.history.Push(f.past, numbers)
	return nil
}

// Belief gives P(state now | the steps so far), or the start distribution before any. The next step
// overwrites it.
func (f *Filter) Belief() []float64 { return f.follower.Probs() }

// LogLikelihood is that of the steps so far.
func (f *Filter) LogLikelihood() float64 { return f.follower.LogLikelihood() }

// Steps counts the observations so far.
func (f *Filter) Steps() int { return f.follower.Steps() }
