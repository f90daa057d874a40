package emission

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// Gamma is for positive amounts, and with Zero for those that may also be exactly 0. Mean and Shape
// are those of the positive values, whose standard deviation is mean/√shape.
type Gamma struct {
	Columns []string    `json:"columns"`
	Mean    [][]float64 `json:"mean"`           // state × column
	Shape   [][]float64 `json:"shape"`          // state × column
	Zero    [][]float64 `json:"zero,omitempty"` // state × column: the probability of 0, which without it is impossible
}

func init() {
	Register(Family{Name: "gamma", Empty: func() Spec { return &Gamma{} }, Blank: blankGamma})
}

func blankGamma(r Request) (Spec, error) {
	zero := r.each(func(p series.Profile) float64 {
		if p.Min == 0 {
			return 0.1
		}
		return 0
	})
	if floats.Sum(zero[0]) == 0 {
		zero = nil
	}
	return Gamma{r.columns(), r.each(typicalOf), r.all(1), zero}, r.varying()
}

// Family implements [Spec].
func (Gamma) Family() string { return "gamma" }

// Build implements [Spec].
func (s Gamma) Build(states int) (Block, error) {
	if s.Zero == nil {
		s.Zero = slices.Repeat([][]float64{make([]float64, len(s.Columns))}, states)
	} else if floats.Sum(slices.Concat(s.Zero...)) == 0 {
		return positiveGamma.build(states, s.Columns, s.Mean, s.Shape, s.Zero)
	}
	return gamma.build(states, s.Columns, s.Mean, s.Shape, s.Zero)
}

// positiveGamma is for a model that declares every mass at zero to be 0, so that those get no floor.
var positiveGamma = func() *law {
	l := *gamma
	l.floor = nil
	return &l
}()

// floorGamma also gives a mass at zero to a column that has none in any state, because it showed no zero.
func floorGamma(states [][]float64, visits []float64) {
	showedNone := !slices.ContainsFunc(states, func(p []float64) bool { return p[2] > 0 })
	for j, p := range states {
		if showedNone {
			p[2] = leastRate(visits[j])
		} else {
			p[2] = flooredChance(p[2], visits[j])
		}
	}
}

var gamma = &law{
	domain: amounts,
	params: []param{
		{name: "mean", bound: positive, whenFixed: gammaGivenMean, scale: func(p []float64) float64 { return 1 / math.Sqrt(p[1]) }},
		{name: "shape", bound: between(1/sharpest, sharpest), spread: true},
		{name: "zero", bound: probability, massAtZero: true, scale: func(p []float64) float64 { return 1 / math.Sqrt(p[2]*(1-p[2])) }},
	},
	spec: func(columns []string, t [][][]float64) Spec { return Gamma{columns, t[0], t[1], t[2]} },
	draw: func(rng *rand.Rand, p []float64) float64 {
		if rng.Float64() < p[2] {
			return 0
		}
		return max(drawGamma(rng, p[0], p[1]), math.SmallestNonzeroFloat64)
	},
	mean: func(p []float64) float64 { return (1 - p[2]) * p[0] },
	cdf: func(x float64, p []float64) float64 {
		return p[2] + (1-p[2])*mathext.GammaIncReg(p[1], min(x/p[0]*p[1], huge))
	},
	sums:     5,
	estimate: estimateGamma,
	floor:    floorGamma,
	gradient: gammaGradient,
	// The features are 1, whether x is 0, whether it is positive, x and log x.
	evaluator: (&linearForm{
		features: func(x *[lanes]float64, out []float64) {
			isZero := row(out, 1)
			isPositive := row(out, 2)
			logs := row(out, 4)
			*row(out, 3) = *x
			for l, v := range x {
				isZero[l] = 0
				isPositive[l] = 1
				logs[l] = v
				if v == 0 {
					isZero[l] = 1
					isPositive[l] = 0
					logs[l] = 1
				}
			}
		},
		logs: []int{4},
		weights: func(p, out []float64) {
			shape := p[1]
			rate := p[1] / p[0]
			out[0] = 0
			out[1] = math.Log(p[2])
			out[2] = math.Log1p(-p[2]) + shape*math.Log(rate) - logGamma(shape)
			out[3] = -rate
			out[4] = shape - 1
		},
		exact: exactGamma,
		sharp: func(p []float64) bool { return p[1]*(8+math.Abs(math.Log(p[0]))) > 1e4 },
	}).evaluator,
}

func drawGamma(rng *rand.Rand, mean, shape float64) float64 {
	return mean / shape * distuv.Gamma{Alpha: shape, Beta: 1, Src: rng}.Rand()
}

func exactGamma(x float64, p []float64) float64 {
	mean, shape, zero := p[0], p[1], p[2]
	if x == 0 {
		return math.Log(zero)
	}
	return math.Log1p(-zero) - shape*(deviance(mean, x)/mean) + math.Log(shape)/2 - logSqrt2Pi - stirlingError(shape) - logOf(x)
}

func estimateGamma(p, sums []float64, _ float64) bool {
	zeros, positives := sums[1], sums[2]
	p[2] = learnedChance(zeros/sums[0], p[2])
	if positives < prob.NoData {
		return false
	}
	p[0] = clamp(sums[3]/positives, tiny, huge)
	p[1] = solveIncreasing(func(shape float64) float64 {
		gap, _ := digammaGap(shape)
		return -gap
	}, sums[4]/positives-math.Log(p[0]), p[1], 1/sharpest, sharpest)
	return p[1] == sharpest
}

// gammaGivenMean leaves the sums of data that have the fixed mean, and the same likelihood of each shape.
func gammaGivenMean(p, sums []float64) {
	positives, total, logs := sums[2], sums[3], sums[4]
	sums[3] = positives * p[0]
	sums[4] = logs + positives - total/p[0]
}

func gammaGradient(p, sums, out []float64) {
	mean, shape, zero := p[0], p[1], p[2]
	zeros, positives, total, logs := sums[1], sums[2], sums[3], sums[4]
	gap, _ := digammaGap(shape)
	excess := total/mean - positives
	out[0] = shape * excess
	out[1] = shape * (positives*gap + (logs - positives*math.Log(mean)) - excess)
	out[2] = logitGradient(zeros, positives, zero)
}
