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
		best, err = f.playOffs(ctx, leaders, data.Steps())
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
	space, err := f.newSearchSpace(data, from.states, f.rules)
	if err != nil {
		return nil, nil, err
	}
	space.started = from.started
	r := &race{searchSpace: space}
	r.admit(f.playOff(ctx, space.solver, leaders, 0))
	for r.leaders[0].err == nil && ctx.Err() == nil {
		before := r.value()
		r.run(ctx, tries, r.fromOddest)
		if r.value() <= before+space.much() {
			break
		}
	}
	return data, r.leaders, nil
}

// playOffs finds the best of the leaders on a sample. That can misjudge them, so they meet again on more and more of the data.
func (f *Fitter) playOffs(ctx context.Context, field []*emRun, sampled int) (*emRun, error) {
	const largest = 1 << 21
	best := field[0]
	field = slices.DeleteFunc(field, func(run *emRun) bool {
		return best.objective-run.objective > 5*f.samplingNoise(sampled)
	})
	for size := sampled * sampleGrowth; 2*size < f.steps && size < largest && field[0].err == nil; size *= sampleGrowth {
		data, err := f.sample(size)
		if err != nil {
			return nil, err
		}
		s := f.allData()
		s.source = f.inMemory(data)
		field = f.playOff(ctx, s, field, f.samplingNoise(data.Steps()))
	}
	if field[0].err != nil {
		return field[0], nil
	}
	return f.playOff(ctx, f.allData(), field, 0)[0], nil
}

// samplingNoise is how far one run may fall behind another through the luck of a sample alone.
func (f *Fitter) samplingNoise(steps int) float64 { return 0.1 * math.Sqrt(float64(steps)) * f.Weight }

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

// playOff moves runs to other data, and keeps those that still have a chance. noise is that of their sampling.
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
		field = slices.DeleteFunc(s.distinct(field, len(field)), func(c *emRun) bool { return best.objective-c.objective > c.objective-before[c]+noise+5 })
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
