package learn

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/trellis-hmm/trellis/internal/engine"
)

// MostDirections bounds the free parameters of an observed information, whose inverse takes time with their cube.
const MostDirections = 2000

var errNotSmooth = errors.New("the likelihood is not smooth around this fit, so it has no observed information; ask for intervals by bootstrap")

// Information is Estimates with standard errors and 95% intervals from the observed information, by the
// delta method. An interval's ends lie on a straight line in the free parameters, so they stay within the
// number's range. Where the objective is flat in some mix of directions, the numbers that follow it are unidentified.
func (s *Maximum) Information(ctx context.Context, read func(*engine.Model) []float64) ([]Estimate, error) {
	const normal975 = 1.959963984540054
	estimates := s.Estimates(read)
	if len(s.interior) == 0 {
		return estimates, nil
	}
	covariance, flat, err := s.covariance()
	if err != nil {
		return nil, err
	}
	for i, derivatives := range s.jacobian(read, len(estimates)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		e := &estimates[i]
		if e.Boundary || len(derivatives.directions) == 0 {
			continue
		}
		e.Unidentified = e.Unidentified || slices.ContainsFunc(flat, derivatives.follows)
		line := make([]float64, len(s.interior))
		for at, k := range derivatives.directions {
			floats.AddScaled(line, derivatives.values[at], covariance.RawRowView(k))
		}
		se := math.Sqrt(derivatives.dot(line))
		if se > 1e-12*math.Abs(e.Value) && !e.Unidentified {
			e.SE = se
			e.Low = s.numbers(read, s.offsets(line, -normal975/se))[i]
			e.High = s.numbers(read, s.offsets(line, normal975/se))[i]
		}
	}
	return estimates, nil
}

// offsets turns a number of steps in each interior direction, times a factor, into offsets.
func (s *Maximum) offsets(steps []float64, factor float64) []float64 {
	offsets := make([]float64, len(s.groups))
	for k, d := range s.interior {
		offsets[d.index] = factor * steps[k] * d.step
	}
	return offsets
}

// A sparseRow has one number's derivatives in those interior directions that change it, for each step.
type sparseRow struct {
	directions []int
	values     []float64
}

func (r sparseRow) dot(v []float64) (sum float64) {
	for at, k := range r.directions {
		sum += r.values[at] * v[k]
	}
	return sum
}

// follows reports whether the number changes along a unit vector.
func (r sparseRow) follows(v []float64) bool {
	return math.Abs(r.dot(v)) > 0.05*floats.Norm(r.values, 2)
}

// jacobian differentiates the numbers that read gives. It needs no E-step.
func (s *Maximum) jacobian(read func(*engine.Model) []float64, numbers int) []sparseRow {
	const part = 1e-3 // of a step
	rows := make([]sparseRow, numbers)
	for k, d := range s.interior {
		up := s.numbers(read, along(d.index, part*d.step))
		down := s.numbers(read, along(d.index, -part*d.step))
		for i := range rows {
			if up[i] != down[i] {
				rows[i].directions = append(rows[i].directions, k)
				rows[i].values = append(rows[i].values, (up[i]-down[i])/(2*part))
			}
		}
	}
	return rows
}

// covariance inverts the information of the interior directions, in units of their steps. It leaves out
// the eigenvectors along which the objective is flat, and returns those.
func (s *Maximum) covariance() (covariance *mat.Dense, flat [][]float64, err error) {
	const least = stepFall / 1e4
	p := len(s.interior)
	information := mat.NewSymDense(p, nil)
	for i, a := range s.interior {
		if a.column == nil {
			return nil, nil, errNotSmooth
		}
		for j, b := range s.interior[:i+1] {
			mean := (a.column[b.index] + b.column[a.index]) / 2
			information.SetSym(i, j, mean*a.step*b.step)
		}
	}
	var eigen mat.EigenSym
	if !isFinite(mat.Norm(information, 1)) || !eigen.Factorize(information, true) {
		return nil, nil, errNotSmooth
	}
	var root mat.Dense // the eigenvectors, each over the square root of its eigenvalue
	eigen.VectorsTo(&root)
	factors := make([]float64, p)
	for k, value := range eigen.Values(nil) {
		if value > least {
			factors[k] = 1 / math.Sqrt(value)
		} else {
			flat = append(flat, mat.Col(nil, k, &root))
		}
	}
	for i := range p {
		floats.Mul(root.RawRowView(i), factors)
	}
	covariance = &mat.Dense{}
	covariance.Mul(&root, root.T())
	return covariance, flat, nil
}
