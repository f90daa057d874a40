package emission

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/trellis-hmm/trellis/series"
)

// Marginals is a block of numbers in which each column has a distribution that needs no past.
// Forecasts use it.
type Marginals interface {
	// Marginal is the distribution of one of the block's Fields in a state.
	Marginal(state, field int) Marginal
}

// A Marginal is the distribution of one number.
type Marginal interface {
	// Mean is NaN if there is none. For an angle it is the mean direction.
	Mean() float64
	// CDF is the probability of x or less. Angles run from minus half a turn to half a turn.
	CDF(x float64) float64
}

// A Direction is the Marginal of an angle, whose mean does not add as a number's does.
type Direction interface {
	Marginal
	// Resultant is the length of the mean of the unit vectors.
	Resultant() float64
}

type direction struct {
	marginal
	length, turn float64
}

func (d direction) Resultant() float64 { return d.length }

// Turn is how much of a direction's unit makes a turn: 2π, or 360 for degrees.
func Turn(d Direction) float64 {
	if own, ok := d.(direction); ok {
		return own.turn
	}
	return 2 * math.Pi
}

// Outcomes is a block of symbols that can list their probabilities.
type Outcomes interface {
	Outcomes(state, field int) []float64
}

// An Autoregression is a block in which each column follows from its own past.
type Autoregression interface {
	// Recurrence gives x[t] = intercept + Σ coefficients[k] x[t-1-k] + sd × a standard normal.
	// column counts the fields that have no lag.
	Recurrence(state, column int) (intercept float64, coefficients []float64, sd float64)
}

// A marginal calls its cdf only for numbers within its domain, which may be nil.
type marginal struct {
	mean   float64
	domain *series.Domain
	cdf    func(float64) float64
}

func (m marginal) Mean() float64 { return m.mean }

func (m marginal) CDF(x float64) float64 {
	d := m.domain
	switch {
	case math.IsNaN(x):
		return x
	case d == nil:
	case x < d.Min:
		return 0
	case x >= d.Max:
		return 1
	case d.Whole:
		x = math.Floor(x)
	}
	return clamp(m.cdf(x), 0, 1)
}

// integral is exact to rounding for a bell-shaped density over some twenty standard deviations.
func integral(density func(float64) float64, from, to float64) float64 {
	const nodes = 64
	return quad.Fixed(density, from, to, nodes, quad.Legendre{}, 0)
}

// Conditionals is a block of numbers in which a column's distribution depends on other fields of its
// row, such as lags or covariates. Pseudo-residuals and the report prefer it to [Marginals].
type Conditionals interface {
	// Conditional is the distribution of one of the block's Fields in a state. numbers and codes are
	// the row's values of all its fields, as for Draw. It is nil if one that it needs is missing.
	Conditional(state, field int, numbers []float64, codes []int32) Marginal
}
