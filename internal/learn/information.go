package learn

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/parallel"
)

// MostDirections bounds the free parameters of an observed information, which takes their square in E-steps.
const MostDirections = 400

// An Estimate is how well the data determine one number.
type Estimate struct {
	Value, SE, Low, High float64
	// Boundary marks a number that lies at the end of its range, and Unidentified one that can change
	// without changing the likelihood.
	Boundary, Unidentified bool
}

// A Maximum is the likelihood around a fit's maximum.
type Maximum struct {
	solver
	model                *engine.Model
	collapsed, unvisited []int
	vector               vector
	height               float64
	// Each direction inside the range has a step of about a fifth of its standard error, and the sum of
	// the falls on its two sides. The others are on the edge.
	inside, edge []direction
}

type direction struct {
	group      []int
	step, fall float64
	level      bool // no step changes the likelihood
}

// Maximum probes each free direction of a result.
func (f *Fitter) Maximum(ctx context.Context, r *Result) (*Maximum, error) {
	f.rules = r.rules
	const mostSteps = 1 << 20 // to copy, so that threads can take a direction each
	s := &Maximum{solver: f.allData(), model: r.Maximiser, collapsed: r.Collapsed, unvisited: r.Unvisited, vector: vectorOf(r.Maximiser)}
	if f.steps <= mostSteps {
		data, err := f.sample(f.steps)
		if err != nil {
			return nil, err
		}
		if f.isWhole(data) {
			s.source = f.inMemory(data)
		}
	}
	s.height = s.at(f.runner, nil)
	groups := f.rules.freeGroups(r.Maximiser)
	directions := make([]direction, len(groups))
	s.each(ctx, len(groups), func(runner *engine.Runner, i int) { directions[i] = s.probe(runner, groups[i]) })
	for _, d := range directions {
		if d.fall > 0 {
			s.inside = append(s.inside, d)
		} else {
			s.edge = append(s.edge, d)
		}
	}
	return s, ctx.Err()
}

func (s *Maximum) each(ctx context.Context, count int, work func(*engine.Runner, int)) {
	run := func(runner *engine.Runner, i int) {
		if ctx.Err() == nil {
			work(runner, i)
		}
	}
	if s.source.Concurrent() {
		parallel.For(len(s.runners), count, func(thread, i int) { run(s.runners[thread], i) })
	} else {
		s.source.Together(count, func(i int) { run(s.runner, i) })
	}
}

// moved is the model so many steps along some directions, or nil if there is none.
func (s *Maximum) moved(directions []direction, steps ...float64) *engine.Model {
	values := slices.Clone(s.vector.values)
	for k, d := range directions {
		for _, at := range d.group {
			values[at] += steps[k] * d.step
		}
	}
	m, err := s.vector.model(s.model, values)
	if err != nil {
		return nil
	}
	return s.rules.constrained(m, s.model)
}

// numbers reads the model there, or else the summit's own.
func (s *Maximum) numbers(read func(*engine.Model) []float64, directions []direction, steps ...float64) []float64 {
	return read(unguided(cmp.Or(s.moved(directions, steps...), s.model)))
}

// at is the log-likelihood there, with the prior.
func (s *Maximum) at(runner *engine.Runner, directions []direction, steps ...float64) float64 {
	if m := s.moved(directions, steps...); m != nil {
		if expected, err := s.expect(runner, m); err == nil {
			return expected.LogLik + s.rules.logPrior(m)
		}
	}
	return math.Inf(-1)
}

// probe looks for a step over which the likelihood is a parabola. On the edge, one side stays level.
func (s *Maximum) probe(runner *engine.Runner, group []int) direction {
	const wanted, tries, lopsided = 0.04, 12, 0.25
	scale := s.vector.scales[group[0]]
	rounding := 1e-7 + 1e-11*math.Abs(s.height)
	d := direction{group: group, level: true, step: 0.2 * scale / math.Sqrt(float64(s.steps))}
	if !(d.step < math.MaxFloat64) {
		d.step = 0.1
	}
	for range tries {
		up := s.height - s.at(runner, []direction{d}, 1)
		down := s.height - s.at(runner, []direction{d}, -1)
		for _, change := range []float64{up, down} {
			if math.Abs(change) > rounding && !math.IsInf(change, 0) { // an infinite one is of a step out of range
				d.level = false
			}
		}
		fall := up + down
		if fall > wanted/3 && fall < wanted*3 {
			if min(up, down) > lopsided*max(up, down) {
				d.fall = fall
			}
			break
		}
		d.step *= min(max(math.Sqrt(wanted/max(fall, 0)), 0.05), 8)
	}
	return d
}

// Estimates gives the numbers that read takes from the model, marked where they follow a direction on the edge.
func (s *Maximum) Estimates(read func(*engine.Model) []float64) []Estimate {
	var estimates []Estimate
	for _, v := range s.numbers(read, nil) {
		estimates = append(estimates, Estimate{Value: v, Low: v, High: v})
	}
	for _, d := range s.edge {
		const far = 60 // steps, which lift a probability from its floor into sight
		d.step = min(s.vector.scales[d.group[0]], 1) / 2
		near := s.numbers(read, []direction{d}, 1)
		away := s.numbers(read, []direction{d}, far)
		for i := range estimates {
			e := &estimates[i]
			// A probability beside one that is all but zero moves with it, but by next to nothing, unless it is the only other.
			follows := math.Abs(near[i]-e.Value) > 0.01*min(math.Abs(e.Value), math.Abs(1-e.Value), d.step)
			follows = follows || math.Abs(1-e.Value) < 1e-9 && away[i] != e.Value
			e.Unidentified = e.Unidentified || follows && d.level
			e.Boundary = (e.Boundary || follows) && !e.Unidentified
		}
	}
	return estimates
}

// Information is Estimates with standard errors and 95% intervals from the observed information. An
// interval's ends lie on a straight line in the free parameters, so they stay within the number's range.
// Where the likelihood is level in some mix of directions, the numbers that follow it are unidentified.
func (s *Maximum) Information(ctx context.Context, read func(*engine.Model) []float64) ([]Estimate, error) {
	const normal975, nudge = 1.959963984540054, 1e-3
	p := len(s.inside)
	estimates := s.Estimates(read)
	if p == 0 {
		return estimates, nil
	}
	covariance, level, err := s.covariance(ctx)
	if err != nil {
		return nil, err
	}
	along := func(steps []float64) []float64 { return s.numbers(read, s.inside, steps...) }
	gradients := mat.NewDense(len(estimates), p, nil)
	for k := range p {
		steps := make([]float64, p)
		steps[k] = nudge
		up := along(steps)
		steps[k] = -nudge
		floats.Sub(up, along(steps))
		floats.Scale(0.5/nudge, up)
		gradients.SetCol(k, up)
	}
	for i := range estimates {
		e, gradient := &estimates[i], gradients.RawRowView(i)
		var line mat.VecDense
		line.MulVec(covariance, mat.NewVecDense(p, gradient))
		for _, v := range level {
			follows := math.Abs(floats.Dot(v, gradient)) > 0.05*floats.Norm(gradient, 2)
			e.Unidentified = e.Unidentified || follows && !e.Boundary
		}
		steps := line.RawVector().Data
		if se := math.Sqrt(floats.Dot(steps, gradient)); se > 1e-9*math.Abs(e.Value)*nudge && !e.Boundary && !e.Unidentified {
			floats.Scale(normal975/se, steps)
			e.SE, e.High = se, along(steps)[i]
			floats.Scale(-1, steps)
			e.Low = along(steps)[i]
		}
	}
	return estimates, nil
}

// covariance inverts the curvature, in units of the steps, by central differences. It leaves out the
// directions that are level, and returns those.
func (s *Maximum) covariance(ctx context.Context) (covariance *mat.SymDense, level [][]float64, err error) {
	p := len(s.inside)
	curvature := mat.NewSymDense(p, nil)
	s.each(ctx, p*p, func(runner *engine.Runner, at int) {
		const part = 0.25 // of a step, since directions that nearly cancel need the digits
		i, j := at/p, at%p
		pair := []direction{s.inside[i], s.inside[j]}
		fall := func(a, b float64) float64 {
			return (2*s.height - s.at(runner, pair, a*part, b*part) - s.at(runner, pair, -a*part, -b*part)) / (part * part)
		}
		if j == i {
			curvature.SetSym(i, i, fall(1, 0))
		} else if j < i {
			curvature.SetSym(i, j, fall(1, 1))
		}
	})
	for i := range p {
		for j := range i {
			curvature.SetSym(i, j, (curvature.At(i, j)-curvature.At(i, i)-curvature.At(j, j))/2)
		}
	}
	var eigen mat.EigenSym
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	if !(mat.Norm(curvature, 1) < math.MaxFloat64) || !eigen.Factorize(curvature, true) {
		return nil, nil, errors.New("the likelihood is not smooth around this fit, so it has no observed information; ask for intervals by bootstrap")
	}
	const least = 4e-6 // a ten-thousandth of a lone direction's
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	covariance = mat.NewSymDense(p, nil)
	for k, value := range eigen.Values(nil) {
		if value > least {
			covariance.SymRankOne(covariance, 1/value, vectors.ColView(k))
		} else {
			level = append(level, mat.Col(nil, k, &vectors))
		}
	}
	return covariance, level, nil
}
