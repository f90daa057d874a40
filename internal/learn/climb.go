package learn

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
)

// A point is a model, and what one E-step on it showed.
type point struct {
	model  *engine.Model
	logLik float64 // with the prior
	prior  float64
	next   *engine.Model // after a plain iteration
	// floored lists the states whose spread that iteration held up.
	floored []int
	// visits and departures are each state's expected steps, and those of them that another follows.
	visits, departures []float64
	sequences          float64 // by their weights
}

// Stop says why a climb ended.
type Stop string

// The reasons.
const (
	running     Stop = ""
	Converged   Stop = "converged"
	Capped      Stop = "iteration cap"
	Stalled     Stop = "stalled"
	Interrupted Stop = "interrupted"
)

// A climb is one run of EM. Its likelihood never falls.
//
// It is accelerated by Varadhan and Roland's SQUAREM: from three models in a row it extrapolates
// along the curve through them, and keeps the result only if it is better.
type climb struct {
	point
	iterations int
	stop       Stop
	err        error

	earlier *engine.Model // if set, the model from which a plain iteration led here
	reach   float64       // the longest extrapolation allowed, in plain steps
	mark    float64       // the best likelihood that ended a cycle; to regain what rounding took is no gain
	gain    float64       // of the cycle before
	quiet   int           // cycles in a row that gained too little
	landed  bool          // the model is an extrapolation, which a plain iteration must settle
}

// A slope is the data that a climb runs on, and when it counts as done.
type slope struct {
	*Fitter
	source    Source
	tolerance float64
}

func (s slope) evaluate(runner *engine.Runner, m *engine.Model) (point, error) {
	p := point{model: m, prior: s.rules.logPrior(m), departures: make([]float64, m.States)}
	m, stats, logLik, err := s.expect(runner, m)
	if err != nil {
		return point{}, err
	}
	starts, moves, _ := m.Split(stats)
	p.logLik = logLik + p.prior
	p.visits = slices.Clone(starts)
	p.sequences = floats.Sum(starts)
	for from := range m.States {
		for slot, end := m.Moves.Typical().Slots(from); slot < end; slot++ {
			p.departures[from] += moves[slot]
			p.visits[m.Moves.Typical().Target(slot)] += moves[slot]
		}
	}
	p.next, p.floored = s.rules.update(m, stats, s.profiles)
	return p, nil
}

// jump evaluates a model like this one, with other values in its vector.
func (s slope) jump(runner *engine.Runner, like *engine.Model, v vector, values []float64) (point, error) {
	m, err := v.model(like, values)
	if err != nil {
		return point{}, err
	}
	return s.evaluate(runner, s.rules.started(m, like))
}

func (s slope) begin(runner *engine.Runner, m *engine.Model) *climb {
	c := &climb{reach: 4, gain: math.Inf(1)}
	c.point, c.err = s.evaluate(runner, m)
	if c.err != nil {
		c.stop, c.logLik = Stalled, math.Inf(-1)
	}
	c.mark = c.logLik
	return c
}

// ascend iterates until the climb stops or has done so many iterations in all.
func (s slope) ascend(ctx context.Context, runner *engine.Runner, c *climb, until int, report func(*climb)) {
	for c.stop == running && c.iterations < min(until, s.MaxIterations) && ctx.Err() == nil {
		c.iterations++
		if c.earlier != nil {
			s.extrapolate(runner, c)
		} else {
			s.iterate(runner, c)
		}
		if report != nil {
			report(c)
		}
	}
}

// iterate takes a plain step. An update that is only one Newton step can overshoot, so it halves one that falls.
func (s slope) iterate(runner *engine.Runner, c *climb) {
	const halvings = 6
	rounding := 1e-12 * (math.Abs(c.logLik) + float64(s.steps))
	p, err := s.evaluate(runner, c.next)
	for try := 0; err == nil && p.logLik < c.logLik-rounding && try < halvings; try++ {
		here := vectorOf(c.model)
		p, err = s.jump(runner, c.model, here, extrapolated(here, vectorOf(p.model), vectorOf(p.model), 1-math.Sqrt2/2))
	}
	c.err = err
	if err != nil || p.logLik < c.logLik-rounding {
		c.stop = Stalled
		if err == nil && c.gain < s.tolerance*100 { // it fell from the very top
			c.stop = Converged
		}
		return
	}
	from := c.model
	c.point = p
	if s.Plain || c.landed {
		c.landed = false
		s.judge(c)
	} else {
		c.earlier = from
	}
}

// judge ends a cycle. Gains that shrink by a steady ratio add up to gain/(1-ratio), and that is what
// must be small. Gains that grow mean a plateau, not a summit.
func (s slope) judge(c *climb) {
	gain := c.logLik - c.mark
	left := math.Inf(1)
	if gain < c.gain {
		left = gain / (1 - gain/c.gain)
	}
	c.quiet++
	if left >= s.tolerance && gain > s.tolerance/1000 {
		c.quiet = 0
	}
	c.mark, c.gain = max(c.mark, c.logLik), gain
	if c.quiet == 2 {
		c.stop = Converged
	}
}

func (s slope) extrapolate(runner *engine.Runner, c *climb) {
	const growth = 4
	first, second, third := vectorOf(c.earlier), vectorOf(c.model), vectorOf(c.next)
	var speed, bend float64
	for i, x := range first.values {
		r, v := (second.values[i]-x)/second.scales[i], (third.values[i]-2*second.values[i]+x)/second.scales[i]
		if !math.IsNaN(r + v) {
			speed, bend = speed+r*r, bend+v*v
		}
	}
	c.earlier, c.landed = nil, true
	length := min(math.Sqrt(speed/bend), c.reach)
	if !(length > 1) {
		s.iterate(runner, c)
		return
	}
	p, err := s.jump(runner, c.model, first, extrapolated(first, second, third, length))
	// A long jump overshoots in the directions that EM mends quickly, so it gets one iteration's grace.
	settled := err == nil && p.logLik < c.logLik && c.iterations < s.MaxIterations
	if settled {
		p, err = s.evaluate(runner, p.next)
		c.iterations++
	}
	// A jump past a floor could gain likelihood that the next update must take back.
	if err != nil || p.logLik < c.logLik || len(p.floored) > 0 {
		c.reach = max(2, length/growth)
		return
	}
	c.point = p
	if length == c.reach {
		c.reach *= growth
	}
	if settled {
		c.landed = false
		s.judge(c)
	}
}

// extrapolated is the point on the parabola through three vectors: the first at length 0, the third at 1.
func extrapolated(first, second, third vector, length float64) []float64 {
	values := slices.Clone(third.values)
	for i, x := range first.values {
		r, v := second.values[i]-x, (third.values[i]-second.values[i])-(second.values[i]-x)
		if y := x + 2*length*r + length*length*v; !math.IsNaN(y) && !math.IsInf(y, 0) {
			values[i] = y
		}
	}
	return values
}
