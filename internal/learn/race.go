package learn

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/parallel"
)

// A searchSpace is what the races for one number of states on one sample have in common.
type searchSpace struct {
	solver
	free         solver // without the user's rules
	seeder       *seeder
	states       int
	smaller      *engine.Model // the best of one state fewer, if that is known
	parameters   int           // of one state's emissions
	pooledLogLik float64       // that of a single state

	started int
	reached []float64 // the value at which each run ended
	work    atomic.Int64
}

// A race runs starts on data in memory, drops the losers early, and keeps the best.
type race struct {
	*searchSpace
	leaders []*emRun // the best first, and no two of them alike
}

// value is the leader's objective.
func (r *race) value() float64 {
	if len(r.leaders) == 0 {
		return math.Inf(-1)
	}
	return r.leaders[0].objective
}

// A startMaker makes the model that a run starts from.
type startMaker func(*rand.Rand, *engine.Runner) (*engine.Model, error)

// run races new starts against each other and against the leader. While they are many, only the better half goes on
// after each round, for longer.
func (r *race) run(ctx context.Context, count int, makeStart startMaker) {
	const shortRound, firstHalving, finalists, lastIteration = 6, 12, 4, 400
	field := make([]*emRun, count)
	r.each(count, func(runner *engine.Runner, i int) {
		if r.started+i == 0 || ctx.Err() == nil {
			field[i] = r.start(runner, r.started+i, makeStart)
		}
	})
	r.started += count
	field = slices.DeleteFunc(field, func(run *emRun) bool { return run == nil })
	all, until := slices.Clone(field), shortRound
	for len(field) > 0 {
		gains := r.advance(ctx, field, until)
		r.rank(field)
		best := slices.MinFunc(slices.Concat(field[:1], r.leaders), r.compare)
		r.report("searching", best)
		if until >= min(lastIteration, r.MaxIterations) || ctx.Err() != nil {
			break
		}
		if until >= firstHalving {
			field = field[:min(len(field), max(finalists, len(field)/2))]
		}
		mayJudge := count <= finalists || until > firstHalving // fresh starts may begin on a plateau
		field = slices.DeleteFunc(field, func(run *emRun) bool {
			return run.stop != running || mayJudge && r.isHopeless(run, best, gains[run]) || r.isKnown(run, gains[run])
		})
		if len(field) > finalists {
			until += max(shortRound, until/2)
		} else {
			until += shortRound
		}
	}
	for _, run := range all {
		r.work.Add(int64(run.iterations+1) * r.pass(r.states))
		r.reached = append(r.reached, run.objective)
	}
	r.admit(all)
}

// admit lets runs join the leaders.
func (r *race) admit(runs []*emRun) {
	const mostLeaders = 8
	runs = slices.Concat(r.leaders, runs)
	if len(runs) == 0 {
		return
	}
	r.rank(runs)
	r.leaders = r.distinct(runs, mostLeaders)
}

// each does items of work side by side. A few items share the threads out.
func (r *race) each(count int, work func(runner *engine.Runner, item int)) {
	threads := max(1, len(r.runners)/count)
	parallel.For(len(r.runners), count, func(thread, i int) {
		r.runners[thread].Threads = threads
		work(r.runners[thread], i)
		r.runners[thread].Threads = 1
	})
}

// start evaluates a new start. Its chances depend on its number, and not on the thread that makes it.
func (r *race) start(runner *engine.Runner, number int, makeStart startMaker) *emRun {
	rng := rand.New(rand.NewPCG(r.Seed, uint64(r.states)<<32|uint64(number)))
	m, err := makeStart(rng, runner)
	if err == nil {
		m, err = r.seeder.rules.Guided(unguided(m))
	}
	if err != nil {
		return &emRun{evaluation: evaluation{objective: math.Inf(-1)}, stop: Stalled, err: err}
	}
	if !m.Varies() { // one with effects is in shape already
		m = r.rules.shaped(m, r.like)
	}
	return r.newRun(runner, m)
}

// advance takes runs up to so many iterations, and gives what each gained.
func (r *race) advance(ctx context.Context, field []*emRun, until int) map[*emRun]float64 {
	gains := map[*emRun]float64{}
	for _, run := range field {
		gains[run] = -run.objective
	}
	r.each(len(field), func(runner *engine.Runner, i int) { r.iterate(ctx, runner, field[i], until, nil) })
	for _, run := range field {
		gains[run] += run.objective
	}
	return gains
}

// isHopeless reports whether a run is too far behind to catch up, by what it gained in the last round.
func (r *race) isHopeless(run, best *emRun, gain float64) bool {
	rounds := 8 * max(1, float64(run.iterations)/12) // a run that has crawled for long may crawl on
	return len(r.collapsed(best)) == 0 && best.objective-run.objective > rounds*gain+r.Weight
}

// isKnown reports whether a run is ending at a maximum that an earlier one has reached.
func (r *race) isKnown(run *emRun, gain float64) bool {
	return gain < 10*r.alike() && slices.ContainsFunc(r.leaders, func(leader *emRun) bool {
		return leader.stop == Converged && math.Abs(run.objective-leader.objective) < r.alike()
	})
}

// compare puts sound fits first, and the likelier among equals.
func (f *Fitter) compare(a, b *emRun) int {
	class := func(run *emRun) int {
		switch {
		case run.err != nil:
			return 2
		case len(f.collapsed(run)) > 0:
			return 1
		}
		return 0
	}
	return cmp.Or(class(a)-class(b), cmp.Compare(b.objective, a.objective))
}

func (f *Fitter) rank(runs []*emRun) { slices.SortStableFunc(runs, f.compare) }

// collapsed lists the states that sit on one value, or on too few points to show their spread. Such
// a state can raise the likelihood without end, and means nothing.
func (f *Fitter) collapsed(run *emRun) []int {
	states := slices.Clone(run.floored)
	for j, visits := range run.visits {
		if visits > unvisited && visits < f.fewestVisits*f.Weight {
			states = append(states, j)
		}
	}
	slices.Sort(states)
	return slices.Compact(states)
}

// alike is the difference in log-likelihood below which two runs have reached the same maximum.
func (s solver) alike() float64 { return max(0.01, 5*s.tolerance) }

// agreeing counts the runs that reached a value.
func (s *searchSpace) agreeing(value float64) (count int) {
	for _, own := range s.reached {
		if math.Abs(own-value) <= s.alike() {
			count++
		}
	}
	return count
}

// distinct gives up to count of the best runs, no two of which have reached the same maximum.
func (s solver) distinct(ranked []*emRun, count int) []*emRun {
	best := ranked[:1:1]
	for _, run := range ranked[1:] {
		isSame := func(other *emRun) bool {
			return math.Abs(run.objective-other.objective) <= s.alike() || run.resembles(other)
		}
		if len(best) < count && run.err == nil && !slices.ContainsFunc(best, isSame) {
			best = append(best, run)
		}
	}
	return best
}

// resembles reports whether each state of one run's model has its like in the other's: with about
// the same emissions, and about the same length of stay.
func (run *emRun) resembles(other *emRun) bool {
	const emissionGap, stayFactor = 0.25, 2.5
	if run.model.Varies() { // the effects may differ
		return false
	}
	ours, scales := byState(run.model)
	theirs, theirScales := byState(other.model)
	alike := func(i, j int) bool {
		for k, v := range ours[i] {
			if math.Abs(v-theirs[j][k]) > emissionGap*max(scales[i][k], theirScales[j][k]) {
				return false
			}
		}
		ratio := (1.000001 - run.model.Moves.Typical().At(i, i)) / (1.000001 - other.model.Moves.Typical().At(j, j))
		return ratio < stayFactor && ratio > 1/stayFactor
	}
	states := upTo[int](run.model.States)
	for _, i := range states {
		hasLike := slices.ContainsFunc(states, func(j int) bool { return alike(i, j) })
		if !hasLike || !slices.ContainsFunc(states, func(j int) bool { return alike(j, i) }) {
			return false
		}
	}
	return true
}
