package learn

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
)

// An exploration looks for the best maximum on one sample, by restarts. Each restart races starts made from nothing,
// and varies their winner until that no longer gains. The winners of the restarts are then crossed and varied in
// turn. It ends when enough restarts agree, or its budget is spent.
type exploration struct {
	*searchSpace
	winners *race // of the restarts
	all     *race // the best of every run
	ends    []restartEnd
	fresh   int // the starts made from nothing so far
	// sinceBetter counts the restarts since the best value last rose.
	sinceBetter int
	// leaps counts the variations that gained much, and workAtLeap is the work by the latest.
	leaps      int
	workAtLeap int64
}

// A restartEnd is the value that a restart reached, and its weight as evidence that nothing is better.
type restartEnd struct {
	value  float64
	weight int
}

func newExploration(s *searchSpace) *exploration {
	return &exploration{searchSpace: s, winners: &race{searchSpace: s}, all: &race{searchSpace: s}}
}

func (s *searchSpace) explore(ctx context.Context) *exploration {
	e := newExploration(s)
	tooFewRows := float64(s.seeder.data.Steps()) < float64(s.states)*s.fewestVisits // for any fit to be sound
	if s.states == 1 || tooFewRows && s.Starts == 0 {
		e.all.run(ctx, 1, s.fromNothing)
		return e
	}
	for len(e.ends) == 0 || e.hasBudget(ctx) && e.wantsRestart() {
		before := e.winners.value()
		e.restart(ctx)
		if len(e.ends) > 1 && !e.isConfirmed() {
			e.improve(ctx, e.winners, crossingOfWinners, patience+len(e.ends))
		}
		e.sinceBetter++
		if e.winners.value() > before+s.near() {
			e.sinceBetter = 0
		}
	}
	e.all.admit(e.winners.leaders)
	return e
}

// restart races new starts, and improves their winner.
func (e *exploration) restart(ctx context.Context) {
	const crossing = 0.2
	r, count, first := &race{searchSpace: e.searchSpace}, e.startsPerRestart(), len(e.reached)
	r.run(ctx, count, func(rng *rand.Rand, runner *engine.Runner) (*engine.Model, error) {
		if e.movable() && rng.IntN(count) < 2 {
			return e.fromMore(rng, runner)
		}
		if e.rules.Behind > 0 && !e.rules.Labelled && rng.IntN(4) == 0 {
			return e.fromUnbanded(rng, runner)
		}
		return e.fromNothing(rng, runner)
	})
	if e.fresh == 0 && e.smaller != nil && e.movable() {
		r.run(ctx, 1, e.fromSmaller)
	}
	e.fresh += count
	if e.states >= manyStates {
		e.splitWidest(ctx, r)
	}
	unvaried := r.value()
	isElsewhere := func(value float64) bool { return !(math.Abs(value-unvaried) <= e.near()) }

	// If every start ends at one value, two variations are check enough. Cycles and steep effects need more,
	// because no fresh start proposes them.
	unanimous := count > 1 && e.seeder.period == 0 && !e.like.Varies() && !slices.ContainsFunc(e.reached[first:], isElsewhere)
	if unanimous && e.movable() {
		r.run(ctx, 2, r.vary(0))
		unanimous = !isElsewhere(r.value())
	}
	if !unanimous {
		e.improve(ctx, r, crossing, patience)
	}

	end := restartEnd{r.value(), 1}
	if unanimous {
		end.weight *= 2
	}
	if e.states >= manyStates && !isElsewhere(r.value()) {
		end.weight *= 2
	}
	if len(e.ends) == 0 || e.hasBudget(ctx) || end.value >= e.winners.value()-e.much() { // one that was cut short shows no trap
		e.ends = append(e.ends, end)
	}
	e.winners.admit(r.leaders[:min(len(r.leaders), 1)])
	e.all.admit(r.leaders)
}

// splitWidest mends the commonest fault of a fresh start of many states, which is one state over two clusters.
func (e *exploration) splitWidest(ctx context.Context, r *race) {
	for e.movable() && ctx.Err() == nil && r.leaders[0].err == nil {
		before := r.value()
		r.run(ctx, 1, r.fromWidest)
		if r.value() <= before+e.much() {
			return
		}
	}
}

// crossingOfWinners is the share of variations that have two parents, where the leaders have each won a race.
const crossingOfWinners = 0.4

// patience is how many variations in a row must gain nothing to end a restart.
const patience = 10

// improve varies a race's leaders until so many variations in a row have gained nothing.
func (e *exploration) improve(ctx context.Context, r *race, crossing float64, mostIdle int) {
	const atOnce = 2
	for idle := 0; idle < mostIdle && e.movable() && e.hasBudget(ctx) && r.leaders[0].err == nil; {
		before := r.value()
		r.run(ctx, atOnce, r.vary(crossing))
		idle += atOnce
		if r.value() > before+e.near() {
			idle = 0
		}
		if r.value() > before+e.much() {
			e.leaps++
			e.workAtLeap = e.work.Load()
		}
	}
}

// movable reports whether a state can take another's place.
func (s *searchSpace) movable() bool { return !s.rules.banded() && !s.rules.Labelled }
