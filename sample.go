package trellis

import (
	"math/rand/v2"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// A Sampler makes up one sequence from a model, as many steps at a time as it is asked for.
type Sampler struct {
	*writer
	rng   *rand.Rand
	first []float64 // the distribution of the next state, before the first step
	state int
}

// NewSampler returns a sampler at the start of a sequence. A model with covariates or end states is
// refused, because it must know the sequence beforehand: use [Model.Simulate].
func (m *Model) NewSampler(rng *rand.Rand) (*Sampler, error) {
	if covariates := given(&m.core.Schema); covariates != nil {
		return nil, optionf("the model depends on %s; give data with those covariates to simulate from", series.List(covariates))
	}
	if m.core.End != nil {
		return nil, OptionError("the model has end states; give data whose lengths to simulate")
	}
	return &Sampler{writer: newWriter(m.core), rng: rng, first: m.core.Start}, nil
}

// Next gives the sequence's next steps, with the columns of [Model.Schema], and their true states.
func (s *Sampler) Next(steps int) (*series.Batch, []int32) {
	data := s.model.Schema.Observed().Empty()
	states := make([]int32, steps)
	moves := s.model.Moves.Typical()
	for t := range states {
		if s.first != nil {
			s.state, s.first = prob.Draw(s.rng, s.first), nil
		} else {
			begin, end := moves.Slots(s.state)
			s.state = moves.Target(begin + prob.Draw(s.rng, moves.Probs[begin:end]))
		}
		states[t] = int32(s.state)
		s.draw(data, s.rng, s.state, nil)
	}
	return data, states
}

// resumed returns a sampler that goes on from a prediction of the next state, and a past.
func (m *Model) resumed(rng *rand.Rand, next []float64, past []float64) *Sampler {
	w := newWriter(m.core)
	copy(w.past, past)
	return &Sampler{writer: w, rng: rng, first: next}
}

// A writer draws the observations of one sequence.
type writer struct {
	model    *engine.Model
	history  *stream.History
	past     []float64
	symbols  []int         // the first field of each observed column of symbols
	step     *series.Batch // arranged
	observed []float64
	emit     func(rng *rand.Rand, state int, numbers []float64, codes []int32)
}

func newWriter(m *engine.Model) *writer {
	w := &writer{model: m, history: stream.NewHistory(&m.Schema), step: &series.Batch{}, emit: m.Draw}
	w.step.Numbers.Values = make([]float64, len(m.Schema.Numbers))
	w.step.Symbols.Codes = make([]int32, len(m.Schema.Symbols))
	w.past, w.observed = w.history.Empty(), make([]float64, w.history.Width)
	for _, observed := range m.Schema.Observed().Symbols {
		w.symbols = append(w.symbols, slices.IndexFunc(m.Schema.Symbols, func(f series.Field) bool { return f.Name == observed.Name }))
	}
	return w
}

// draw appends a step in a state. like, if not nil, gives its covariates and says what it lacks.
func (w *writer) draw(out *series.Batch, rng *rand.Rand, state int, like *series.Batch) {
	numbers, codes := w.step.Numbers.Values, w.step.Symbols.Codes
	if like != nil {
		w.history.Observed(w.observed, like.Numbers.Values)
		copy(codes, like.Symbols.Codes)
	}
	w.history.Fill(numbers, w.observed, w.past)
	w.emit(rng, state, numbers, codes)
	if w.model.Labelled {
		codes[w.model.LabelField] = int32(state)
	}
	if like != nil {
		erase(&w.model.Schema, w.step, like)
	}
	w.history.Observed(w.observed, numbers)
	w.history.Push(w.past, w.observed)
	out.Numbers.Values = append(out.Numbers.Values, w.observed...)
	for _, field := range w.symbols {
		out.Symbols.Codes = append(out.Symbols.Codes, codes[field])
	}
}
