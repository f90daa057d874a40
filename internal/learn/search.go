package learn

import (
	"context"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// Search finds the best model of so many states. The fitter's own model must have one state.
func (f *Fitter) Search(ctx context.Context, states int, rules Rules) (*Result, error) {
	f.rules = rules
	data, err := f.sample(f.sampleSize(states))
	if err != nil {
		return nil, err
	}
	if rules.Counted {
		blank, err := f.pooled(data, states)
		if err != nil {
			return nil, err
		}
		return f.Refine(ctx, rules.shaped(blank, f.like), rules)
	}
	space, err := f.newSearchSpace(data, states, rules)
	if err != nil {
		return nil, err
	}
	e := space.explore(ctx)
	leaders := e.all.leaders
	if data.Steps() < f.steps && e.hasSpareState() && ctx.Err() == nil {
		data, leaders, err = f.seekRareStates(ctx, space, leaders)
		if err != nil {
			return nil, err
		}
	}
	best := leaders[0]
	if !f.isWhole(data) && best.err == nil {
		field := f.contenders(leaders, data.Steps())
		if e.needsOtherSamples() && data.Steps() < f.localSteps {
			field, err = f.varyOnOtherSamples(ctx, space, field)
			if err != nil {
				return nil, err
			}
		}
		best, err = f.playOffs(ctx, field, data.Steps())
		if err != nil {
			return nil, err
		}
	}
	result, err := f.finish(ctx, best, !rules.Named)
	if err != nil {
		return nil, err
	}
	result.Starts, result.Agreeing = space.started, space.agreeing(e.all.value())
	result.Doubtful = e.isDoubtful() && ctx.Err() == nil
	f.latest = result.Maximiser
	return result, nil
}

// sampleGrowth is how many times larger each sample is than the one before.
const sampleGrowth = 8

// hasSpareState reports whether the sample may have missed a rare state. That leaves a state to spare, and so several
// different maxima of about one value.
func (e *exploration) hasSpareState() bool {
	const mostFeatures = 1 << 20 // in the sample, so that the next one fits in memory
	leaders := e.all.leaders
	isTie := len(leaders) > 1 && leaders[0].objective-leaders[1].objective < e.much()
	return isTie && e.states > 2 && e.movable() && len(e.seeder.sums) <= mostFeatures
}

// seekRareStates takes the leaders to a larger sample, and tries new states on its oddest stretches while that gains.
func (f *Fitter) seekRareStates(ctx context.Context, from *searchSpace, leaders []*emRun) (*series.Batch, []*emRun, error) {
	const tries = 4
	data, err := f.sample(from.seeder.data.Steps() * sampleGrowth)
	if err != nil {
		return nil, nil, err
	}
	r, err := f.raceOn(ctx, data, from, leaders, 0)
	if err != nil {
		return nil, nil, err
	}
	for r.leaders[0].err == nil && ctx.Err() == nil {
		before := r.value()
		r.run(ctx, tries, r.fromOddest)
		if r.value() <= before+r.much() {
			break
		}
	}
	return data, r.leaders, nil
}

// sampleSize is the steps that the starts race on. More states need more, for their rarest to show.
func (f *Fitter) sampleSize(states int) int {
	columns := len(f.like.Schema.Numbers) + len(f.like.Schema.Symbols)
	return max(1<<15, min(1500*states*states, 1<<18, 1<<22/columns), 16*states*states, 16*states*f.like.Blocks[0].Freedom())
}

// racing is the solver for a sample, on which a rough answer will do.
func (f *Fitter) racing(data *series.Batch) solver {
	return solver{f, f.inMemory(data), (1e-3 + 2e-6*float64(data.Steps())) * f.Weight}
}

func (f *Fitter) newSearchSpace(data *series.Batch, states int, rules Rules) (*searchSpace, error) {
	blank, err := f.pooled(data, 1)
	if err != nil {
		return nil, err
	}
	f.rules = rules
	if !f.isWhole(data) { // a window may begin and end anywhere
		rules.End, rules.Labelled = nil, rules.Labelled && !rules.banded()
	}
	r := &searchSpace{solver: f.racing(data), states: states}
	if f.latest != nil && f.latest.States == states-1 {
		r.smaller = f.latest
	}
	r.free = r.solver
	r.free.Fitter = new(*f)
	r.free.rules = Rules{}
	r.seeder = f.newSeeder(data, r.source, blank, states, &rules)
	r.pooledLogLik = r.runFreely(f.runner, blank, 0).objective
	for _, block := range blank.Blocks {
		r.parameters += block.Freedom()
	}
	return r, nil
}

// sample takes all the data, unless they are much more than size.
func (f *Fitter) sample(size int) (*series.Batch, error) { return f.sampleAt(size, 0.5) }

// sampleAt is sample with its windows at another offset.
func (f *Fitter) sampleAt(size int, offset float64) (*series.Batch, error) {
	if f.localSteps > 2*size {
		return sample(f.source, &f.like.Schema, f.localSteps, size, offset, f.rules.onward())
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
