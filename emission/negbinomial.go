package emission

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/internal/prob"
)

// NegBinomial is for counts that vary more than Poisson ones: the variance is mean + mean²/size.
type NegBinomial struct {
	Columns []string    `json:"columns"`
	Mean    [][]float64 `json:"mean"` // state × column
	Size    [][]float64 `json:"size"` // state × column
}

func init() {
	Register(Family{Name: "negbinomial", Empty: func() Spec { return &NegBinomial{} }, Blank: blankNegBinomial})
}

func blankNegBinomial(r Request) (Spec, error) {
	return NegBinomial{r.columns(), r.each(typicalOf), r.all(2)}, nil
}

// Family implements [Spec].
func (NegBinomial) Family() string { return "negbinomial" }

// Build implements [Spec].
func (s NegBinomial) Build(states int) (Block, error) {
	return negBinomial.build(states, s.Columns, s.Mean, s.Size)
}

var sizes = between(1e-8, 1e8)

var negBinomial = &law{
	domain: counts,
	params: []param{
		{name: "mean", bound: nonNegative, inseparable: true, scale: func(p []float64) float64 { return math.Sqrt(1/p[0] + 1/p[1]) }},
		{name: "size", bound: sizes, spread: true, scale: func(p []float64) float64 { return math.Sqrt2 * (1 + p[1]/max(p[0], tiny)) }},
	},
	spec: func(columns []string, t [][][]float64) Spec { return NegBinomial{columns, t[0], t[1]} },
	draw: func(rng *rand.Rand, p []float64) float64 {
		return distuv.Poisson{Lambda: drawGamma(rng, p[0], p[1]), Src: rng}.Rand()
	},
	mean: level,
	cdf:  func(x float64, p []float64) float64 { return betaCDF(p[1], x+1, p[1]/(p[0]+p[1])) },
	sums: 4,
	// The best mean is the same for any size, so the size takes its Newton step at that mean.
	estimate: func(p, sums []float64, _ float64) bool {
		weight := sums[0]
		mean := sums[1] / sums[0]
		size := p[1]
		slope := sums[2] - weight*math.Log1p(mean/size)
		curvature := sums[3] + weight*mean/(size*(size+mean))
		p[0] = prob.Floored(mean, p[0])
		p[1] = newtonStep(size, slope, curvature, sizes)
		return false
	},
	// A size near 0 rules out every count above 0, as a mean near 0 does.
	floor: eachState(func(p []float64, visits float64) {
		p[0] = flooredRate(p[0], visits)
		p[1] = flooredRate(p[1], visits)
	}),
	gradient: func(p, sums, out []float64) {
		mean, size := p[0], p[1]
		excess := (sums[1] - sums[0]*mean) / (size + mean)
		out[0] = size * excess
		out[1] = size * (sums[2] - sums[0]*math.Log1p(mean/size) - excess)
	},
	evaluator: curvesOf(newNegBinomialCurve),
}

// tabled is how many of the smallest counts a curve looks up. Each update makes the tables anew.
const tabled = 256

type negBinomialCurve struct {
	mean, size, p, q float64
	logs             [tabled]float64
	rises            [tabled][2]float64 // digammaRise(size, count)
}

func newNegBinomialCurve(p []float64) curve {
	mean, size := p[0], p[1]
	c := &negBinomialCurve{mean: mean, size: size, p: size / (size + mean), q: mean / (size + mean)}
	c.logs[0] = 1
	for k := 1; k < tabled; k++ {
		next := size + float64(k-1)
		c.logs[k] = c.q * next / float64(k) // the ratio to the probability before
		c.rises[k] = [2]float64{c.rises[k-1][0] + 1/next, c.rises[k-1][1] - 1/(next*next)}
	}
	logRows(c.logs[:])
	c.logs[0] = -size * math.Log1p(mean/size)
	floats.CumSum(c.logs[:], c.logs[:])
	return c
}

func (c *negBinomialCurve) logDensities(t *Tile, x, out []float64) {
	large := false
	for i, v := range x {
		out[i] = c.logs[min(int(v), tabled-1)]
		large = large || v >= tabled
	}
	if large {
		c.largeLogDensities(t, x, out)
	}
}

// largeLogDensities sets those of the counts beyond the table, by Stirling's formula. With y = x + size, its large terms
// are x log(y q / x) + size log(y p / size). Both ratios are near 1 at the mean, so their logs must keep their digits.
func (c *negBinomialCurve) largeLogDensities(t *Tile, x, out []float64) {
	defer t.release(t.mark())
	logs := t.buffer(3)
	ofCount, ofSize, ofSpread := logs[:len(x)], logs[len(x):][:len(x)], logs[2*len(x):]
	for i, v := range x {
		v = max(v, tabled)
		y := v + c.size
		ofCount[i], ofSize[i], ofSpread[i] = y*c.q/v, y*c.p/c.size, c.size/(v*y)
	}
	logRows(logs)
	constant := logSqrt2Pi + stirlingError(c.size)
	for i, v := range x {
		if v < tabled {
			continue
		}
		y, excess := v+c.size, c.p*(v-c.mean)
		out[i] = v*refinedLog(ofCount[i], y*c.q/v, -excess/v) + c.size*refinedLog(ofSize[i], y*c.p/c.size, excess/c.size)
		out[i] += ofSpread[i]/2 - constant + stirlingError(y) - stirlingError(v)
	}
}

// refinedLog is log(1+z), given the log of u, which is 1+z but for rounding.
func refinedLog(log, u, z float64) float64 {
	if u < 0.5 || u > 2 {
		return log
	}
	return log + (z-(u-1))/u
}

// accumulate sums the weight, the count, and digammaRise(size, count) and its derivative.
func (c *negBinomialCurve) accumulate(t *Tile, x, weights, sums []float64) {
	var rises, slopes float64
	large := false
	for i, v := range x {
		if v < tabled {
			rises += weights[i] * c.rises[int(v)][0]
			slopes += weights[i] * c.rises[int(v)][1]
		} else {
			large = true
		}
	}
	sums[0] += floats.Sum(weights)
	sums[1] += floats.Dot(weights, x)
	sums[2] += rises
	sums[3] += slopes
	if large {
		c.accumulateLarge(t, x, weights, sums)
	}
}

// accumulateLarge is digammaRise for the counts beyond the table, with the logs taken together.
func (c *negBinomialCurve) accumulateLarge(t *Tile, x, weights, sums []float64) {
	defer t.release(t.mark())
	logs, inverse := t.buffer(1), 1/c.size
	for i, v := range x {
		logs[i] = 1 + v*inverse
	}
	logRows(logs)
	from, fromSlope := digammaGap(c.size)
	for i, v := range x {
		if v >= tabled {
			to, toSlope := asymptoticGap(c.size + v)
			sums[2] += weights[i] * (refinedLog(logs[i], 1+v*inverse, v*inverse) + (from - to))
			sums[3] += weights[i] * ((fromSlope - toSlope) - v*inverse/(c.size+v))
		}
	}
}
