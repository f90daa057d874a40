package emission

import (
	"math"

	"github.com/trellis-hmm/trellis/internal/kernel"
)

// The special functions here are differences that would cancel if made from the library's.

func logGamma(x float64) float64 {
	v, _ := math.Lgamma(x)
	return v
}

// leastLogged is the least number that kernel.Log takes, and about the least that math.Log gets right on amd64.
const leastLogged = 1e-307

// logOf is math.Log, subnormal numbers included.
func logOf(x float64) float64 {
	if x < leastLogged {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

// asymptotic is where the series below reach full precision.
const asymptotic = 20

// stirlingError is what Stirling's formula lacks of log Γ(x).
func stirlingError(x float64) float64 {
	if x < asymptotic {
		return logGamma(x) - (x-0.5)*math.Log(x) + x - logSqrt2Pi
	}
	inverse := 1 / x
	r := inverse * inverse
	return (1.0/12 - (1.0/360-(1.0/1260-(1.0/1680-r*(1.0/1188))*r)*r)*r) * inverse
}

// deviance is x log(x/mean) + mean - x, for positive numbers.
func deviance(x, mean float64) float64 {
	return kernel.DevianceOf(x, logOf(x), mean, logOf(mean))
}

// digammaGap is log x - ψ(x), and its derivative.
func digammaGap(x float64) (gap, slope float64) {
	y := x
	for ; y < asymptotic; y++ {
		gap += 1 / y
		slope -= 1 / (y * y)
	}
	if y > x {
		gap += math.Log(x / y)
		slope = slope + 1/x - 1/y
	}
	rest, restSlope := asymptoticGap(y)
	return gap + rest, slope + restSlope
}

// asymptoticGap is digammaGap for x from asymptotic on.
func asymptoticGap(x float64) (gap, slope float64) {
	inverse := 1 / x
	r := inverse * inverse
	gap = inverse/2 + (1.0/12-(1.0/120-(1.0/252-(1.0/240-r*(1.0/132))*r)*r)*r)*r
	slope = -r/2 - (1.0/6-(1.0/30-(1.0/42-(1.0/30-r*(5.0/66))*r)*r)*r)*r*inverse
	return gap, slope
}

// digammaRise is ψ(x+by) - ψ(x), and its derivative in x.
func digammaRise(x, by float64) (rise, slope float64) {
	from, fromSlope := digammaGap(x)
	to, toSlope := digammaGap(x + by)
	return math.Log1p(by/x) + (from - to), (fromSlope - toSlope) - by/x/(x+by)
}

// scaledBessel is exp(-x) times the modified Bessel function of order 0 or 1, which never overflows.
func scaledBessel(order, x float64) float64 {
	sum, term := 1.0, 1.0
	if x < asymptotic {
		for k := 1.0; term > 1e-17*sum; k++ {
			term *= x * x / (4 * k * (k + order))
			sum += term
		}
		return sum * math.Pow(x/2, order) * math.Exp(-x)
	}
	for k := 1.0; math.Abs(term) > 1e-17; k++ {
		term *= ((2*k-1)*(2*k-1) - 4*order*order) / (8 * k * x)
		sum += term
	}
	return sum / math.Sqrt(2*math.Pi*x)
}

// logRows is kernel.Log for any positive numbers.
func logRows(x []float64) {
	for _, v := range x {
		if v < leastLogged {
			for i, v := range x {
				x[i] = logOf(v)
			}
			return
		}
	}
	kernel.Log(x)
}
