package learn

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/parallel"
	"github.com/trellis-hmm/trellis/series"
)

// An Estimate is how well the data determine one number.
type Estimate struct {
	Value, SE, Low, High float64
	// Boundary marks a number that lies at the end of its range, and Unidentified one that can change
	// without changing the likelihood.
	Boundary, Unidentified bool
}

// A Maximum is the objective around the result of a fit.
type Maximum struct {
	*Objective
	collapsed, unvisited []int
	value                float64
	gradient             []float64
	// The objective is a parabola along each interior direction. Along the others it is flat on one side, or on both.
	interior, boundary []direction
}

// A direction is one free parameter.
type direction struct {
	index int
	// step is about a fifth of a standard error, if the direction is interior. The objective's falls over
	// a step to either side then add up to about stepFall.
	step     float64
	interior bool
	flat     bool      // no step changes the objective
	column   []float64 // of the observed information, for every free parameter
	err      error
}

const (
	stepFall = 0.04
	// differenceStep is the part of a step over which the gradient is differenced.
	differenceStep = 1e-4
)

// Maximum examines each free parameter of a result. That takes one E-step for most, and a few for one on
// its boundary. With forInformation, it keeps what [Maximum.Information] needs.
func (f *Fitter) Maximum(ctx context.Context, r *Result, forInformation bool) (s *Maximum, err error) {
	const mostSteps = 1 << 20 // to copy into memory, so that each thread can take a direction
	s = &Maximum{Objective: f.objectiveAround(r.Maximiser, r.rules), collapsed: r.Collapsed, unvisited: r.Unvisited}
	if f.steps <= mostSteps {
		data, err := f.sample(f.steps)
		if err != nil {
			return nil, err
		}
		if f.isWhole(data) {
			s.source = f.inMemory(data)
		}
	}
	s.value, s.gradient, err = s.Gradient(nil)
	if err != nil {
		return nil, err
	}
	directions := make([]direction, len(s.groups))
	s.forEach(ctx, len(directions), func(runner *engine.Runner, k int) {
		directions[k] = s.examine(runner, k, forInformation)
	})
	for _, d := range directions {
		err = cmp.Or(err, d.err)
		if d.interior {
			s.interior = append(s.interior, d)
		} else {
			s.boundary = append(s.boundary, d)
		}
	}
	return s, cmp.Or(ctx.Err(), err)
}

func (s *Maximum) forEach(ctx context.Context, count int, work func(*engine.Runner, int)) {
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

// examine finds a direction's step from a difference of the gradient, which also gives its column of the
// information. Only where that leaves doubt does it search for the step.
func (s *Maximum) examine(runner *engine.Runner, index int, keepColumn bool) direction {
	const trusted = 1000 // the factor by which the step may differ from its guess
	guess := 0.2 * s.scale(s.vector, index) / math.Sqrt(float64(s.steps)*s.Weight)
	if !isFinite(guess) {
		guess = 0.1
	}
	d := direction{index: index, step: guess}
	column := s.informationColumn(runner, &d)
	if column != nil && column[index] > 0 {
		step := math.Sqrt(stepFall / column[index])
		if step > guess/trusted {
			d.step = min(step, guess*trusted)
			d.interior = d.step == step && s.isParabola(runner, &d)
		}
	}
	if !d.interior {
		s.searchStep(runner, &d)
	}
	if d.interior && (column == nil || d.step < guess/10 || d.step > guess*100) { // the difference was too long or too short
		column = s.informationColumn(runner, &d)
	}
	if column != nil && column[index]*d.step*d.step < stepFall/1000 { // the objective is flat until it drops on both sides
		d.interior = false
	}
	if d.interior && keepColumn {
		d.column = column
	}
	return d
}

// scale is about the standard error that a free parameter would have from one observation.
func (s *Maximum) scale(v vector, index int) float64 { return v.scales[s.groups[index][0]] }

// along gives the offsets that move one free parameter.
func along(index int, offset float64) []float64 {
	offsets := make([]float64, index+1)
	offsets[index] = offset
	return offsets
}

// informationColumn is minus the derivative of the gradient along a direction, or nil if it has none.
func (s *Maximum) informationColumn(runner *engine.Runner, d *direction) []float64 {
	value := s.vector.values[s.groups[d.index][0]]
	moved := max(value+differenceStep*d.step, math.Nextafter(value, math.Inf(1)))
	width := moved - value // as rounding leaves it
	m, err := s.guidedAt(along(d.index, width))
	if err != nil {
		return nil
	}
	_, column, err := s.differentiate(runner, m)
	if err != nil {
		d.note(err)
		return nil
	}
	floats.Sub(column, s.gradient)
	floats.Scale(-1/width, column)
	return column
}

// note keeps an error of the source. One that only says that a step went too far is expected.
func (d *direction) note(err error) {
	_, impossible := errors.AsType[*engine.ImpossibleError](err)
	if !impossible && !errors.Is(err, ErrNotFinite) {
		d.err = cmp.Or(d.err, err)
	}
}

// fall is how much lower the objective is at an offset along a direction. It is +Inf outside the range.
func (s *Maximum) fall(runner *engine.Runner, d *direction, offset float64) float64 {
	m, err := s.guidedAt(along(d.index, offset))
	if err != nil {
		return math.Inf(1)
	}
	expected, err := s.expect(runner, m)
	if err != nil {
		d.note(err)
		return math.Inf(1)
	}
	return s.value - expected.LogLik - s.rules.logPrior(m)
}

// isParabola reports whether the curvature at the maximum holds over a whole step.
func (s *Maximum) isParabola(runner *engine.Runner, d *direction) bool {
	const slack = stepFall / 8
	if math.Abs(s.gradient[d.index])*d.step > slack {
		return false
	}
	return s.isShort(d) || math.Abs(s.fall(runner, d, d.step)-stepFall/2) < slack
}

// isShort reports, without an E-step, whether a step is too short to bring a parameter near its boundary.
// It must be small beside the parameter's scale, and leave that scale much as it is. The scale of a
// covariate's effect holds only at the centre of the data, and so cannot tell.
func (s *Maximum) isShort(d *direction) bool {
	scale := s.scale(s.vector, d.index)
	fields := s.vector.fieldsAt(s.model, s.groups[d.index][0])
	if d.step > scale/4 || slices.ContainsFunc(fields, func(f series.Field) bool { return f.Given }) {
		return false
	}
	m, err := s.guidedAt(along(d.index, d.step))
	return err == nil && math.Abs(s.scale(vectorOf(m), d.index)/scale-1) < 0.1
}

// searchStep looks for a step over which the objective falls by about stepFall. The direction is interior
// if it falls by similar amounts on both sides.
func (s *Maximum) searchStep(runner *engine.Runner, d *direction) {
	const tries, lopsided = 12, 0.25
	rounding := 1e-7 + 1e-11*math.Abs(s.value)
	d.flat = true
	for try := 0; try < tries && d.err == nil; try++ {
		up := s.fall(runner, d, d.step)
		down := s.fall(runner, d, -d.step)
		for _, fall := range []float64{up, down} {
			if math.Abs(fall) > rounding && isFinite(fall) {
				d.flat = false
			}
		}
		total := up + down
		if total > stepFall/3 && total < stepFall*3 {
			d.interior = min(up, down) > lopsided*max(up, down)
			return
		}
		if total > stepFall && !d.flat && math.Abs(min(up, down)) < stepFall/40 { // no shorter step can fall on that side
			return
		}
		d.step *= min(max(math.Sqrt(stepFall/max(total, 0)), 0.05), 8)
	}
}

// numbers reads the model at some offsets, or the maximum's own if they are outside the range.
func (s *Maximum) numbers(read func(*engine.Model) []float64, offsets []float64) []float64 {
	m, err := s.Model(offsets)
	if err != nil {
		m = unguided(s.model)
	}
	return read(m)
}

// Estimates gives the numbers that read takes from the model, marked where they follow a direction that is not interior.
func (s *Maximum) Estimates(read func(*engine.Model) []float64) []Estimate {
	var estimates []Estimate
	for _, v := range s.numbers(read, nil) {
		estimates = append(estimates, Estimate{Value: v, Low: v, High: v})
	}
	for _, d := range s.boundary {
		const far = 60 // steps, which lift a probability from its floor into sight
		step := min(s.scale(s.vector, d.index), 1) / 2
		near := s.numbers(read, along(d.index, step))
		away := s.numbers(read, along(d.index, far*step))
		for i := range estimates {
			e := &estimates[i]
			// A probability beside one that is all but zero moves with it, but by next to nothing, unless it is the only other.
			follows := math.Abs(near[i]-e.Value) > 0.01*min(math.Abs(e.Value), math.Abs(1-e.Value), step)
			follows = follows || math.Abs(1-e.Value) < 1e-9 && away[i] != e.Value
			e.Unidentified = e.Unidentified || follows && d.flat
			e.Boundary = (e.Boundary || follows) && !e.Unidentified
		}
	}
	return estimates
}
