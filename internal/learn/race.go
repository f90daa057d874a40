package learn

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/parallel"
	"github.com/trellis-hmm/trellis/series"
)

// A race runs many starts on data in memory, and drops the losers early.
type race struct {
	solver
	seeder  *seeder
	states  int
	longest int  // the iterations that a finalist gets
	carves  bool // the data are long enough to hide a state from clustering
	started int
	reached []*emRun // every run's end, the best first
}

// racing is the solver for a sample, on which a rough answer will do.
func (f *Fitter) racing(data *series.Batch) solver {
	return solver{f, f.inMemory(data), (1e-4 + 2e-8*float64(data.Steps())) * f.Weight}
}

func (f *Fitter) newRace(data *series.Batch, blank *engine.Model) *race {
	return &race{solver: f.racing(data), seeder: newSeeder(data, blank, f.profiles, &f.rules), states: blank.States, longest: 400}
}

// draws is the source of chance for one start, whichever thread makes it.
func (r *race) draws(start int) *rand.Rand {
	return rand.New(rand.NewPCG(r.Seed, uint64(r.states)<<32|uint64(start)))
}

// heat runs count new starts. After each round the better half goes on, for longer.
func (r *race) heat(ctx context.Context, count int, seed func(*rand.Rand, *engine.Runner) *engine.Model) {
	const firstRound, finalists = 12, 4
	field := slices.Repeat([]*emRun{nil}, count)
	parallel.For(len(r.runners), count, func(thread, i int) {
		if i == 0 || ctx.Err() == nil {
			field[i] = r.newRun(r.runners[thread], r.rules.shaped(seed(r.draws(r.started+i), r.runners[thread]), r.like))
		}
	})
	r.started += count
	field = slices.DeleteFunc(field, func(c *emRun) bool { return c == nil })
	r.reached = append(r.reached, field...)
	for until := firstRound; len(field) > 0; until += until / 2 {
		if len(field) <= finalists {
			until = r.longest
		}
		parallel.For(len(r.runners), len(field), func(thread, i int) { r.iterate(ctx, r.runners[thread], field[i], until, nil) })
		r.rank(field)
		r.report("searching", field[0])
		if until >= r.longest {
			break
		}
		field = slices.DeleteFunc(field[:max(finalists, len(field)/2)], func(c *emRun) bool { return c.stop != running })
	}
	r.rank(r.reached)
}

// rank puts sound fits first, and the likelier among equals.
func (f *Fitter) rank(runs []*emRun) {
	class := func(c *emRun) int {
		switch {
		case c.err != nil:
			return 2
		case len(f.collapsed(c)) > 0:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(runs, func(a, b *emRun) int { return cmp.Or(class(a)-class(b), cmp.Compare(b.objective, a.objective)) })
}

// collapsed lists the states that sit on one value, or on too few points to show their spread. Such
// a state can raise the likelihood without end, and means nothing.
func (f *Fitter) collapsed(c *emRun) []int {
	states := slices.Clone(c.floored)
	for j, visits := range c.visits {
		if visits > unvisited && visits < f.fewestVisits*f.Weight {
			states = append(states, j)
		}
	}
	slices.Sort(states)
	return slices.Compact(states)
}

// improve tries to better the winner by moving its states, in heats of so many starts.
func (r *race) improve(ctx context.Context, starts int) {
	const mostHeats, patience = 12, 2
	for heat, idle := 0, 0; r.states > 2 && r.movable() && heat < mostHeats && idle < patience && ctx.Err() == nil; heat++ {
		best := r.reached[0]
		q := engine.Query{Task: engine.Decode, Model: best.model, Data: r.seeder.data}
		if best.err != nil || r.runners[0].Run(&q) != nil {
			return
		}
		r.heat(ctx, starts, func(rng *rand.Rand, runner *engine.Runner) *engine.Model {
			if r.carves && rng.IntN(2) == 0 {
				return r.seeder.carved(rng, runner, best, q.Path)
			}
			return r.seeder.moved(rng, runner, best, q.Path)
		})
		idle++
		if math.Abs(r.reached[0].objective-best.objective) > r.alike() {
			idle = 0
		}
	}
}

// movable reports whether a state can take another's place.
func (r *race) movable() bool { return !r.rules.banded() && !r.rules.Labelled }

// undecided reports whether a larger sample is worth a race of its own. One that misses a rare state
// leaves a state to spare, and so several different maxima of about one value.
func (r *race) undecided() bool {
	const level, mostFeatures = 10, 1 << 20
	leaders := distinct(r.reached, 2)
	return r.states > 2 && r.movable() && len(r.seeder.sums) <= mostFeatures && len(leaders) == 2 && leaders[0].objective-leaders[1].objective < level
}

// movedTo takes the leaders to more data, and tries to better the best of them there.
func (r *race) movedTo(ctx context.Context, data *series.Batch) *race {
	next := r.newRace(data, r.seeder.blank)
	next.started, next.longest, next.carves = r.started, 60, true
	next.reached = r.playOff(ctx, next.solver, distinct(r.reached, 8), 0)
	next.improve(ctx, 16)
	return next
}

// alike is the difference in log-likelihood below which two runs have reached the same maximum.
func (r *race) alike() float64 { return max(0.01, 20*r.tolerance) }

// agreeing counts the starts that reached the winner's value.
func (r *race) agreeing() int {
	count := 0
	for _, c := range r.reached {
		if math.Abs(c.objective-r.reached[0].objective) <= r.alike() {
			count++
		}
	}
	return count
}

// distinct gives up to count of the best runs, no two of which tell the same story.
func distinct(ranked []*emRun, count int) []*emRun {
	var best []*emRun
	for _, c := range ranked {
		if len(best) == 0 || len(best) < count && c.err == nil && !slices.ContainsFunc(best, c.resembles) {
			best = append(best, c)
		}
	}
	return best
}

// resembles reports whether each state of one run's model has its like in the other's: with about
// the same emissions, and about the same length of stay.
func (c *emRun) resembles(other *emRun) bool {
	const emissionGap, stayFactor = 0.25, 2.5
	n := c.model.States
	ours, scales := byState(c.model)
	theirs, theirScales := byState(other.model)
	alike := func(i, j int) bool {
		ratio := (1.000001 - c.model.Moves.Typical().At(i, i)) / (1.000001 - other.model.Moves.Typical().At(j, j))
		for k, v := range ours[i] {
			if math.Abs(v-theirs[j][k]) > emissionGap*max(scales[i][k], theirScales[j][k]) {
				return false
			}
		}
		return ratio < stayFactor && ratio > 1/stayFactor
	}
	states := upTo[int](n)
	if c.model.Varies() && math.Abs(c.objective-other.objective) > 0.1 { // the effects may differ
		return false
	}
	return !slices.ContainsFunc(states, func(i int) bool {
		return !slices.ContainsFunc(states, func(j int) bool { return alike(i, j) }) || !slices.ContainsFunc(states, func(j int) bool { return alike(j, i) })
	})
}
