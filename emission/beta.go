package emission

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/series"
)

// Beta is for shares strictly between 0 and 1. Its usual shapes are mean × precision and
// (1 - mean) × precision.
type Beta struct {
	Columns   []string    `json:"columns"`
	Mean      [][]float64 `json:"mean"`      // state × column
	Precision [][]float64 `json:"precision"` // state × column
}

func init() {
	Register(Family{
		Name:  "beta",
		Empty: func() Spec { return &Beta{} },
		Blank: func(r Request) (Spec, error) { return Beta{r.columns(), r.all(0.5), r.all(2)}, r.varying() },
	})
}

// Family implements [Spec].
func (Beta) Family() string { return "beta" }

// Build implements [Spec].
func (s Beta) Build(states int) (Block, error) {
	return beta.build(states, s.Columns, s.Mean, s.Precision)
}

var share = bound{
	func(x float64) bool { return x >= tiny && x < 1 }, "between 0 and 1, and neither of them",
	Logit, logit, func(v float64) float64 { return clamp(expit(v), tiny, almostOne) },
}

func betaShapes(p []float64) (a, b float64) { return p[0] * p[1], (1 - p[0]) * p[1] }

var beta = &law{
	domain: &series.Domain{Min: math.SmallestNonzeroFloat64, Max: almostOne, Wants: "a number between 0 and 1, and neither of them"},
	params: []param{
		{name: "mean", bound: share, inseparable: true, scale: func(p []float64) float64 { return 1 / math.Sqrt(p[0]*(1-p[0])*(1+p[1])) }},
		{name: "precision", bound: between(1/sharpest, sharpest), spread: true, inseparable: true},
	},
	spec: func(columns []string, t [][][]float64) Spec { return Beta{columns, t[0], t[1]} },
	draw: func(rng *rand.Rand, p []float64) float64 {
		a, b := betaShapes(p)
		x := distuv.Beta{Alpha: a, Beta: b, Src: rng}.Rand()
		if !math.IsNaN(x) {
			return x
		}
		return distuv.Bernoulli{P: p[0], Src: rng}.Rand() // shapes so small that all the mass is at the ends
	},
	mean: level,
	cdf: func(x float64, p []float64) float64 {
		a, b := betaShapes(p)
		return betaCDF(a, b, x)
	},
	sums:     3,
	estimate: estimateBeta,
	gradient: betaGradient,
	// The features are 1, log x and log(1-x).
	evaluator: (&linearForm{
		features: func(x *[lanes]float64, out []float64) {
			*row(out, 1) = *x
			rest := row(out, 2)
			for l, v := range x {
				rest[l] = 1 - v
			}
			kernel.Log(rest[:])
			for l, v := range x { // puts back what 1-v lost of a small share
				rest[l] += (1 - (1 - v)) - v
			}
		},
		standIn: 0.5,
		logs:    []int{1},
		weights: func(p, out []float64) {
			a, b := betaShapes(p)
			out[0] = -mathext.Lbeta(a, b)
			out[1] = a - 1
			out[2] = b - 1
		},
		exact: exactBeta,
		sharp: func(p []float64) bool { return p[1] > 1e3 },
	}).evaluator,
}

func exactBeta(x float64, p []float64) float64 {
	a, b := betaShapes(p)
	distance := deviance(p[0], x) + deviance(1-p[0], 1-x)
	norm := math.Log(a*b/p[1])/2 - logSqrt2Pi + stirlingError(p[1]) - stirlingError(a) - stirlingError(b)
	return norm - p[1]*distance - logOf(x) - math.Log1p(-x)
}

// betaCDF integrates a narrow density itself, because the library's continued fraction stops short there.
func betaCDF(a, b, x float64) float64 {
	if min(a, b) < 1e3 {
		return mathext.RegIncBeta(a, b, x)
	}
	p := []float64{a / (a + b), a + b}
	reach := 10 * math.Sqrt(p[0]*(1-p[0])/p[1])
	density := func(x float64) float64 { return math.Exp(exactBeta(x, p)) }
	return integral(density, p[0]-reach, clamp(x, p[0]-reach, p[0]+reach))
}

// estimateBeta matches the expected logs of x and 1-x to their means, by Newton's method.
func estimateBeta(p, sums []float64, _ float64) bool {
	logX := sums[1] / sums[0]
	logRest := sums[2] / sums[0]
	x := math.Exp(logX)
	rest := math.Exp(logRest)
	slack := 1 - x - rest // about a half over the precision
	if slack < 0.5/sharpest {
		p[0] = clamp(x/(x+rest), tiny, almostOne)
		p[1] = sharpest
		return true
	}
	a := 0.5 + x/(2*slack)
	b := 0.5 + rest/(2*slack)
	for range 100 {
		riseA, slopeA := digammaRise(a, b)
		riseB, slopeB := digammaRise(b, a)
		_, gapSlope := digammaGap(a + b)
		byA := logX + riseA
		byB := logRest + riseB
		cross := 1/(a+b) - gapSlope
		determinant := slopeA*slopeB - cross*cross
		stepA := (cross*byB - slopeB*byA) / determinant
		stepB := (cross*byA - slopeA*byB) / determinant
		fall := max(-stepA/a, -stepB/b)
		damping := 1 / max(1, 2*fall) // so that neither shape falls by more than half
		a += damping * stepA
		b += damping * stepB
		if math.Abs(stepA/a)+math.Abs(stepB/b) < 1e-12 {
			break
		}
	}
	p[0] = clamp(a/(a+b), tiny, almostOne)
	p[1] = min(a+b, sharpest)
	return p[1] == sharpest
}

func betaGradient(p, sums, out []float64) {
	a, b := betaShapes(p)
	riseA, _ := digammaRise(a, b)
	riseB, _ := digammaRise(b, a)
	byA := sums[1] + sums[0]*riseA
	byB := sums[2] + sums[0]*riseB
	out[0] = a * (1 - p[0]) * (byA - byB)
	out[1] = a*byA + b*byB
}
