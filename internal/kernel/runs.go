package kernel

import "math"

// These serve the families whose densities are not linear in a few features. A run is a tile of one value.

// addRunPlain adds a run to the first of each cell's n values. It leaves out what is NaN.
func addRunPlain(tile, run []float64, n int) {
	for c, v := range run {
		if !math.IsNaN(v) {
			tile[At(c, n)] += v
		}
	}
}

// DevianceOf is x log(x/mean) + mean - x, given the logs too. Where the two are close it sums a series
// instead, because log(x/mean) is 2 artanh v.
func DevianceOf(x, logX, mean, logMean float64) float64 {
	v := (x - mean) / (x + mean)
	if math.Abs(v) >= 0.1 {
		return x*(logX-logMean) + mean - x
	}
	tail := 0.0
	for odd := 19.0; odd > 1; odd -= 2 {
		tail = (tail + 1/odd) * v * v
	}
	return (x-mean)*v + 2*x*v*tail
}

// subtractDeviancesPlain takes a weight times a deviance from each cell's n values. terms is a tile of x, log x and
// the weight. means has a positive mean and its log for each of the n.
func subtractDeviancesPlain(out, terms, means []float64, rows, n int) {
	for c := range rows * Lanes {
		own := terms[At(c, 3):]
		for j := range n {
			out[At(c, n)+j*Lanes] -= own[2*Lanes] * DevianceOf(own[0], own[Lanes], means[2*j], means[2*j+1])
		}
	}
}

// LargestTail bounds the z of the two kernels below, which is (x - shape[0]) × shape[1].
const LargestTail = 1e150

func standardise(x float64, shape *[2]float64) float64 {
	return min(max((x-shape[0])*shape[1], -LargestTail), LargestTail)
}

// logTailsPlain sets a run to log(1+z²).
func logTailsPlain(out, x []float64, shape *[2]float64) {
	for c := range out {
		z := standardise(x[c], shape)
		out[c] = math.Log(1 + z*z)
	}
}

// tailSumsPlain adds up, with r = 1/(1+z²) and a weight w, each of w, w r, w r z, w r z² and w r² z².
func tailSumsPlain(sums *[5]float64, x, weights []float64, shape *[2]float64) {
	for c := range x {
		z := standardise(x[c], shape)
		r := 1 / (1 + z*z)
		sums[0] += weights[c]
		sums[1] += weights[c] * r
		sums[2] += weights[c] * r * z
		sums[3] += weights[c] * r * z * z
		sums[4] += weights[c] * r * z * z * r
	}
}
