package emission

import (
	"cmp"
	"math"
	"math/rand/v2"
)

// Exponential is for waiting times.
type Exponential struct {
	Columns []string    `json:"columns"`
	Mean    [][]float64 `json:"mean"` // state × column: one over the rate
}

func init() {
	Register(Family{
		Name:  "exponential",
		Empty: func() Spec { return &Exponential{} },
		Blank: func(r Request) (Spec, error) { return Exponential{r.columns(), r.each(typicalOf)}, r.varying() },
	})
}

// Family implements [Spec].
func (Exponential) Family() string { return "exponential" }

// Build implements [Spec].
func (s Exponential) Build(states int) (Block, error) {
	return exponential.build(states, s.Columns, s.Mean)
}

var exponential = &law{
	domain: amounts,
	params: []param{{name: "mean", bound: positive}},
	spec:   func(columns []string, t [][][]float64) Spec { return Exponential{columns, t[0]} },
	draw:   func(rng *rand.Rand, p []float64) float64 { return p[0] * rng.ExpFloat64() },
	mean:   level,
	cdf:    func(x float64, p []float64) float64 { return -math.Expm1(-x / p[0]) },
	sums:   2,
	// The mean is also the spread, and a state can collapse onto zeros.
	estimate: func(p, sums []float64, spread float64) bool {
		mean := sums[1] / sums[0]
		floor := floorUnder(cmp.Or(spread, p[0]))
		p[0] = clamp(mean, floor, huge)
		return mean < floor
	},
	gradient: func(p, sums, out []float64) { out[0] = sums[1]/p[0] - sums[0] },
	evaluator: (&linearForm{
		features: func(x *[lanes]float64, out []float64) { *row(out, 1) = *x },
		weights: func(p, out []float64) {
			out[0] = -math.Log(p[0])
			out[1] = -1 / p[0]
		},
	}).evaluator,
}
