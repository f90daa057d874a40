package learn

import (
	"context"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// Search finds the best model of so many states. The fitter's own model must have one state.
func (f *Fitter) Search(ctx context.Context, states int, rules Rules) (*Result, error) {
	f.rules = rules
	size, starts := f.effort(states)
	data, err := f.sample(size)
	if err != nil {
		return nil, err
	}
	blank, err := f.pooled(data, states)
	if err != nil {
		return nil, err
	}
	if rules.Counted {
		return f.Refine(ctx, rules.shaped(blank, f.like), rules)
	}
	f.rules = rules
	if !f.isWhole(data) { // a window may begin and end anywhere
		rules.End, rules.Labelled = nil, rules.Labelled && !rules.banded()
	}
	blank, err = rules.Guided(blank)
	if err != nil {
		return nil, err
	}
	r, whole := f.newRace(data, blank), f.isWhole(data)
	r.heat(ctx, starts, r.seeder.fresh)
	r.improve(ctx, max(8, starts/4))
	if data.Steps() < f.steps && r.undecided() && ctx.Err() == nil {
		data, err = f.sample(size * sampleGrowth)
		if err != nil {
			return nil, err
		}
		r = r.movedTo(ctx, data)
	}
	field := distinct(r.reached, 8)
	// A sample can misjudge the leaders, so they meet again on more and more of the data.
	for taken := min(data.Steps(), f.steps-1); !whole && taken < f.steps && field[0].err == nil; taken *= sampleGrowth {
		s, noise := f.allData(), 0.0
		if 2*taken*sampleGrowth < f.steps && taken*sampleGrowth < 1<<21 {
			data, err = f.sample(taken * sampleGrowth)
			if err != nil {
				return nil, err
			}
			s.source, noise = f.inMemory(data), 0.1*math.Sqrt(float64(data.Steps()))
		} else {
			taken = f.steps
		}
		field = f.playOff(ctx, s, field, noise)
	}
	result, err := f.finish(ctx, field[0], !rules.Named)
	if err != nil {
		return nil, err
	}
	result.Starts, result.Agreeing = r.started, r.agreeing()
	return result, nil
}

const sampleGrowth = 8

// effort sizes the race: its sample, and its number of starts. Small problems get hundreds, because they cost little.
func (f *Fitter) effort(states int) (size, starts int) {
	columns := len(f.like.Schema.Numbers) + len(f.like.Schema.Symbols)
	size = max(1<<15, 64*states*states, 16*states*f.like.Blocks[0].Freedom())
	steps := size
	if f.steps <= 2*size {
		steps = f.steps
	}
	cost := float64(steps+100) * float64(states) * float64(8+states/2+2*columns)
	starts = int(min(max(1e8/cost, 24), float64(48*states*states)))
	if states == 1 {
		starts = 1
	}
	if f.Starts > 0 {
		starts = f.Starts
	}
	return size, starts
}

// sample takes all the data, unless they are much more than size.
func (f *Fitter) sample(size int) (*series.Batch, error) {
	if f.localSteps > 2*size {
		return sample(f.source, &f.like.Schema, f.localSteps, size, f.rules.onward())
	}
	out := f.like.Schema.Empty()
	return out, f.source.Each(func(data *series.Batch) error {
		appendWindow(out, data, data.Ends(nil), 0, data.Steps())
		return nil
	})
}

// isWhole reports whether a sample is all the data, with no sequence cut.
func (f *Fitter) isWhole(data *series.Batch) bool {
	return data.Steps() == f.steps && data.Sequences() == f.source.Sequences()
}

// pooled is a model in which every state has the distribution of all the data.
func (f *Fitter) pooled(data *series.Batch, states int) (*engine.Model, error) {
	f.rules = Rules{}
	s := f.racing(data)
	s.source = &Memory{Data: data}
	one, err := f.replicated(f.like, 1)
	if err != nil {
		return nil, err
	}
	c := s.newRun(f.runners[0], one)
	s.iterate(context.Background(), f.runners[0], c, 6, nil)
	if c.err != nil {
		return nil, c.err
	}
	return f.replicated(c.next, states)
}

// replicated gives so many states the emissions of a model's first, with even moves and no conditions.
func (f *Fitter) replicated(m *engine.Model, states int) (*engine.Model, error) {
	blocks, err := pickStates(m, make([]int, states))
	even := prob.Uniform(states)
	return f.like.Under(engine.Conditions{}).With(even, transition.FromRows(slices.Repeat([][]float64{even}, states)), blocks), err
}

// playOff moves runs to other data, and keeps those that still have a chance. noise is how far
// behind a run may be through the luck of a sample alone.
func (f *Fitter) playOff(ctx context.Context, s solver, field []*emRun, noise float64) []*emRun {
	const round, rounds = 6, 5
	moved := make([]*emRun, len(field))
	s.source.Together(len(field), func(i int) {
		if i == 0 || ctx.Err() == nil {
			moved[i] = s.newRun(f.runner, s.loosened(field[i].model))
		}
	})
	field = slices.DeleteFunc(moved, func(c *emRun) bool { return c == nil })
	for until := round; until <= rounds*round && ctx.Err() == nil && (len(field) > 1 || noise > 0); until += round {
		before := map[*emRun]float64{}
		for _, c := range field {
			before[c] = c.objective
		}
		s.source.Together(len(field), func(i int) { s.iterate(ctx, f.runner, field[i], until, nil) })
		f.rank(field)
		f.report("comparing", field[0])
		best := field[0]
		field = slices.DeleteFunc(distinct(field, len(field)), func(c *emRun) bool { return best.objective-c.objective > c.objective-before[c]+noise+5 })
	}
	f.rank(field)
	return field
}

// loosened lifts the moves that a sample never showed, from which EM would take long to come back.
func (s solver) loosened(m *engine.Model) *engine.Model {
	lift := func(row, old []float64, by float64) {
		allowed := float64(prob.Freedom(old) + 1)
		for j, p := range old {
			if p > 0 {
				row[j] = p*(1-min(by*allowed, 1)) + min(by, 1/allowed)
			}
		}
	}
	layout, start, moves := m.Layout, make([]float64, m.States), m.Moves
	lift(start, m.Start, 1)
	if !m.Varies() {
		moves = moves.Typical().Rebuilt(moves.Typical().Probs, func(row, old, _ []float64) { lift(row, old, 1e-6) })
	}
	if s.source == s.weightedSource {
		layout = m.Under(s.rules.Conditions)
	}
	return s.rules.constrained(layout.With(start, moves, m.Blocks), m)
}
