package learn

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
)

// These make the starts of a race. Each draws its chances from rng.

func (s *searchSpace) fromNothing(rng *rand.Rand, runner *engine.Runner) (*engine.Model, error) {
	return s.seeder.fresh(rng, runner, s.states, s.seeder.featureWeights(rng))
}

// fromMore starts with too many states, and merges them. Clustering then need not place each state right.
func (s *searchSpace) fromMore(rng *rand.Rand, runner *engine.Runner) (*engine.Model, error) {
	const fewest, most, round, slow = 5, 60, 4, 0.02
	weights := s.seeder.levelWeights()
	if s.started > 0 && rng.IntN(2) == 0 {
		weights = s.seeder.featureWeights(rng)
	}
	m, err := s.seeder.fresh(rng, runner, s.states+max(2, s.states*3/5), weights)
	if err != nil {
		return nil, err
	}
	run := s.runFreely(runner, m, fewest)
	for run.stop == running && run.iterations < min(s.MaxIterations, most) {
		before := run.objective
		s.iterateFreely(runner, run, round)
		if run.objective-before < slow*(run.objective-s.pooledLogLik) {
			break
		}
	}
	return s.reduce(rng, runner, run)
}

// fromUnbanded fits with every move allowed, and then lines the states up so that those which trade most are neighbours.
func (s *searchSpace) fromUnbanded(rng *rand.Rand, runner *engine.Runner) (*engine.Model, error) {
	m, err := s.fromMore(rng, runner)
	if err != nil {
		return nil, err
	}
	run := s.runFreely(runner, m, 5)
	if run.err != nil {
		return nil, run.err
	}
	moves := run.model.Moves.Typical()
	flow := func(i, j int) float64 { return run.visits[i]*moves.At(i, j) + run.visits[j]*moves.At(j, i) }
	rest := rng.Perm(s.states)
	line, rest := rest[:1:1], rest[1:]
	for len(rest) > 0 {
		pull := func(j int) float64 { return max(flow(line[0], j), flow(line[len(line)-1], j)) }
		next := slices.MaxFunc(rest, func(a, b int) int { return cmp.Compare(pull(a), pull(b)) })
		if flow(line[0], next) == pull(next) {
			slices.Reverse(line)
		}
		line = append(line, next)
		rest = slices.DeleteFunc(rest, func(j int) bool { return j == next })
	}
	return permuted(run.model, line)
}

// fromSmaller splits a few states of the best model that has one state fewer.
func (s *searchSpace) fromSmaller(rng *rand.Rand, runner *engine.Runner) (*engine.Model, error) {
	p, err := s.seeder.drawPath(rng, runner, s.smaller)
	if err != nil {
		return nil, err
	}
	s.seeder.split(rng, p, 1+s.states/3)
	return s.settle(rng, runner, p)
}

// fromWidest splits the states of a race's leader whose steps lie furthest apart.
func (r *race) fromWidest(rng *rand.Rand, runner *engine.Runner) (*engine.Model, error) {
	p, err := r.seeder.drawPath(rng, runner, r.leaders[0].model)
	if err != nil {
		return nil, err
	}
	r.seeder.splitWidest(rng, p, 1+r.states/8)
	return r.settle(rng, runner, p)
}

// fromOddest gives a race's leader new states where it explains the data worst.
func (r *race) fromOddest(rng *rand.Rand, runner *engine.Runner) (*engine.Model, error) {
	p, err := r.seeder.drawPath(rng, runner, r.leaders[0].model)
	if err != nil {
		return nil, err
	}
	for range 2 {
		r.seeder.addOddest(rng, p)
	}
	return r.settle(rng, runner, p)
}

// vary makes starts from a race's leaders, mostly from the best. crossing is the share that have two parents.
func (r *race) vary(crossing float64) startMaker {
	return func(rng *rand.Rand, runner *engine.Runner) (*engine.Model, error) {
		const steepening, mergingFirst, oddStretch = 0.6, 0.7, 0.2
		parent := int(float64(len(r.leaders)) * math.Pow(rng.Float64(), 4))
		m := r.leaders[parent].model
		if m.Varies() && rng.Float64() < steepening {
			return r.seeder.steepened(rng, m), nil
		}
		p, err := r.seeder.drawPath(rng, runner, m)
		if err != nil {
			return nil, err
		}
		extra := 1 + rng.IntN(1+r.states*2/5)
		switch {
		case len(r.leaders) > 1 && rng.Float64() < crossing:
			mate := (parent + 1 + rng.IntN(len(r.leaders)-1)) % len(r.leaders)
			other, err := r.seeder.drawPath(rng, runner, r.leaders[mate].model)
			if err != nil {
				return nil, err
			}
			p.cross(other, extra+1)
		case r.states > 2 && rng.Float64() < mergingFirst: // or else the merges often just undo the splits
			p, err = r.withFewerStates(rng, runner, p)
			if err != nil {
				return nil, err
			}
			r.seeder.split(rng, p, r.states-len(p.parents)+(extra-1)*rng.IntN(2))
		case rng.Float64() < oddStretch:
			r.seeder.addOddest(rng, p)
		default:
			r.seeder.split(rng, p, extra)
		}
		return r.settle(rng, runner, p)
	}
}

// settle makes a start of a path that has at least the wanted states.
func (s *searchSpace) settle(rng *rand.Rand, runner *engine.Runner, p *path) (*engine.Model, error) {
	const iterations = 10
	m, err := s.seeder.modelOf(rng, runner, p)
	if err != nil || m.States == s.states {
		return m, err
	}
	return s.reduce(rng, runner, s.runFreely(runner, m, iterations))
}

// withFewerStates merges a few states of a path, not always those that lose least, and lets the rest settle.
func (s *searchSpace) withFewerStates(rng *rand.Rand, runner *engine.Runner, p *path) (*path, error) {
	fewer := 1 + rng.IntN(s.states/2)
	p, err := s.seeder.merged(p, s.states-fewer, func() float64 { return math.Exp(rng.NormFloat64()) })
	if err != nil {
		return nil, err
	}
	m, err := s.seeder.modelOf(rng, runner, p)
	if err != nil {
		return nil, err
	}
	run := s.runFreely(runner, m, 3)
	if run.err != nil {
		return nil, run.err
	}
	next, err := s.seeder.drawPath(rng, runner, run.next)
	const splittingAgain = 0.6
	if err == nil && rng.Float64() < splittingAgain {
		next.merged = p.merged
	}
	return next, err
}

// reduce merges the states of a run that are needed least. If many must go, the rest settle between two rounds.
func (s *searchSpace) reduce(rng *rand.Rand, runner *engine.Runner, run *emRun) (*engine.Model, error) {
	const mostAtOnce = 4
	if run.err != nil {
		return nil, run.err
	}
	p, err := s.seeder.drawPath(rng, runner, run.next)
	if err != nil {
		return nil, err
	}
	states := s.states
	if excess := len(p.parents) - states; excess > mostAtOnce {
		states += excess / 3
	}
	p, err = s.seeder.merged(p, states, func() float64 { return 1 })
	if err != nil {
		return nil, err
	}
	m, err := s.seeder.modelOf(rng, runner, p)
	if err != nil || states == s.states {
		return m, err
	}
	return s.reduce(rng, runner, s.runFreely(runner, m, 2))
}

// runFreely runs EM on a model of another number of states, to which the user's rules cannot apply.
func (s *searchSpace) runFreely(runner *engine.Runner, m *engine.Model, iterations int) *emRun {
	const passesToChange = 3 // for the path that it is made from, and the merges after it
	layout := m.Under(engine.Conditions{Weighted: s.rules.Weighted})
	run := s.free.newRun(runner, layout.With(m.Start, m.Moves, m.Blocks))
	s.work.Add(passesToChange * s.pass(m.States))
	s.iterateFreely(runner, run, iterations)
	return run
}

func (s *searchSpace) iterateFreely(runner *engine.Runner, run *emRun, iterations int) {
	before := run.iterations
	s.free.iterate(context.Background(), runner, run, before+iterations, nil)
	s.work.Add(int64(run.iterations-before) * s.pass(len(run.visits)))
}
