package learn

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
)

// An evaluation is a model, and what one E-step and one M-step on it showed.
type evaluation struct {
	model *engine.Model
	// objective is what EM maximises: the log-likelihood plus logPrior.
	objective, logPrior float64
	next                *engine.Model // the result of the M-step
	// floored lists the states whose spread the M-step held at its floor.
	floored []int
	// visits has each state's expected steps, and departures those of them that another step follows.
	visits, departures []float64
	sequences          float64 // counted by their weights
}

// Stop says why a run of EM ended.
type Stop string

// The reasons.
const (
	running     Stop = ""
	Converged   Stop = "converged"
	Capped      Stop = "iteration cap"
	Stalled     Stop = "stalled"
	Interrupted Stop = "interrupted"
)

// An emRun is one run of EM, at its latest model. Its objective never falls.
//
// It is accelerated by Varadhan and Roland's SQUAREM. Each cycle extrapolates along the curve through
// three models in a row, keeps the result only if it is better, and ends with a plain step.
type emRun struct {
	evaluation
	iterations int
	stop       Stop
	err        error

	previous   *engine.Model // if set, a plain step led here from it, and an extrapolation is due
	endsCycle  bool          // the next plain step ends the cycle
	maxLength  float64       // the longest extrapolation allowed, in plain steps
	best       float64       // the highest objective that ended a cycle, so that undoing a rounding error is no gain
	lastGain   float64       // what the cycle before gained
	smallGains int           // the number of cycles in a row that gained too little
}

// A solver runs EM on one source, until the objective has less than the tolerance left to gain.
type solver struct {
	*Fitter
	source    Source
	tolerance float64
}

func (s solver) expect(runner *engine.Runner, m *engine.Model) (Expectation, error) {
	return s.source.Expect(runner, m, Request{Rules: s.rules.Blocks})
}

func (s solver) evaluate(runner *engine.Runner, m *engine.Model) (evaluation, error) {
	expected, err := s.expect(runner, m)
	if err != nil {
		return evaluation{}, err
	}
	starts, moves, _ := expected.Model.Split(expected.Stats)
	e := evaluation{model: m, logPrior: s.rules.logPrior(m)}
	e.objective = expected.LogLik + e.logPrior
	e.sequences = floats.Sum(starts)
	e.visits = slices.Clone(starts)
	e.departures = make([]float64, m.States)
	matrix := expected.Model.Moves.Typical()
	for from := range m.States {
		begin, end := matrix.Slots(from)
		for slot := begin; slot < end; slot++ {
			e.departures[from] += moves[slot]
			e.visits[matrix.Target(slot)] += moves[slot]
		}
	}
	e.next, e.floored = s.rules.update(expected.Model, expected.Stats, s.profiles)
	return e, nil
}

// evaluateAt evaluates a model like this one, with other values in its vector.
func (s solver) evaluateAt(runner *engine.Runner, like *engine.Model, v vector, values []float64) (evaluation, error) {
	m, err := v.model(like, values)
	if err != nil {
		return evaluation{}, err
	}
	return s.evaluate(runner, s.rules.constrained(m, like))
}

// newRun evaluates the model that a run starts from.
func (s solver) newRun(runner *engine.Runner, m *engine.Model) *emRun {
	run := &emRun{maxLength: 4, lastGain: math.Inf(1)}
	run.evaluation, run.err = s.evaluate(runner, m)
	if run.err != nil {
		run.stop = Stalled
		run.objective = math.Inf(-1)
	}
	run.best = run.objective
	return run
}

// iterate goes on until the run stops or has done so many iterations in all.
func (s solver) iterate(ctx context.Context, runner *engine.Runner, run *emRun, until int, report func(*emRun)) {
	for run.stop == running && run.iterations < min(until, s.MaxIterations) && ctx.Err() == nil {
		run.iterations++
		if run.previous != nil {
			s.extrapolate(runner, run)
		} else {
			s.plainStep(runner, run)
		}
		if report != nil {
			report(run)
		}
	}
}

// plainStep is the textbook's iteration. An M-step that is only one Newton step can overshoot, so a step
// that lowers the objective is halved.
func (s solver) plainStep(runner *engine.Runner, run *emRun) {
	const halvings = 6
	const halfway = 1 - math.Sqrt2/2 // the length at which a parabola through a, b and b is midway from a to b
	rounding := 1e-12 * (math.Abs(run.objective) + float64(s.steps))
	falls := func(e evaluation) bool { return e.objective < run.objective-rounding }
	e, err := s.evaluate(runner, run.next)
	for try := 0; err == nil && falls(e) && try < halvings; try++ {
		here := vectorOf(run.model)
		there := vectorOf(e.model)
		e, err = s.evaluateAt(runner, run.model, here, extrapolated(here, there, there, halfway))
	}
	run.err = err
	if err != nil || falls(e) {
		run.stop = Stalled
		if err == nil && run.lastGain < s.tolerance*100 { // it was at the maximum already
			run.stop = Converged
		}
		return
	}
	from := run.model
	run.evaluation = e
	if s.Plain || run.endsCycle {
		s.endCycle(run)
	} else {
		run.previous = from
	}
}

// endCycle tests for convergence. Gains that shrink by a steady ratio add up to gain/(1-ratio), and that
// sum must be small. Gains that grow mean a plateau, and not a maximum.
func (s solver) endCycle(run *emRun) {
	gain := run.objective - run.best
	left := math.Inf(1)
	if gain < run.lastGain {
		left = gain / (1 - gain/run.lastGain)
	}
	run.smallGains++
	if left >= s.tolerance && gain > s.tolerance/1000 {
		run.smallGains = 0
	}
	run.best = max(run.best, run.objective)
	run.lastGain = gain
	run.endsCycle = false
	if run.smallGains == 2 {
		run.stop = Converged
	}
}

func (s solver) extrapolate(runner *engine.Runner, run *emRun) {
	const growth = 4
	first := vectorOf(run.previous)
	second := vectorOf(run.model)
	third := vectorOf(run.next)
	run.previous = nil
	run.endsCycle = true
	length := min(stepLength(first, second, third), run.maxLength)
	if !(length > 1) {
		s.plainStep(runner, run)
		return
	}
	e, err := s.evaluateAt(runner, run.model, first, extrapolated(first, second, third, length))
	// A long step overshoots in the directions that EM mends quickly, so it may take one plain step to recover.
	recovers := err == nil && e.objective < run.objective && run.iterations < s.MaxIterations
	if recovers {
		e, err = s.evaluate(runner, e.next)
		run.iterations++
	}
	// A step past a floor could gain likelihood that the next M-step must take back.
	if err != nil || e.objective < run.objective || len(e.floored) > 0 {
		run.maxLength = max(2, length/growth)
		return
	}
	run.evaluation = e
	if length == run.maxLength {
		run.maxLength *= growth
	}
	if recovers {
		s.endCycle(run)
	}
}

// stepLength is SQUAREM's |r| / |v|, where r is the first difference of three vectors and v the second.
func stepLength(first, second, third vector) float64 {
	var rSquared, vSquared float64
	for i, x := range first.values {
		r := (second.values[i] - x) / second.scales[i]
		v := (third.values[i] - 2*second.values[i] + x) / second.scales[i]
		if !math.IsNaN(r + v) {
			rSquared += r * r
			vSquared += v * v
		}
	}
	return math.Sqrt(rSquared / vSquared)
}

// extrapolated follows the parabola that three vectors define. It gives the first at length 0, and the third at 1.
func extrapolated(first, second, third vector, length float64) []float64 {
	values := slices.Clone(third.values)
	for i, x := range first.values {
		r := second.values[i] - x
		v := (third.values[i] - second.values[i]) - r
		y := x + 2*length*r + length*length*v
		if isFinite(y) {
			values[i] = y
		}
	}
	return values
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
