package emission

import "math"

// solveIncreasing finds where an increasing function of a positive number reaches target, or else the nearer end.
func solveIncreasing(f func(float64) float64, target, least, most float64) float64 {
	for range 60 { // enough halvings of the log for the last bit
		middle := math.Sqrt(least * most)
		if f(middle) < target {
			least = middle
		} else {
			most = middle
		}
	}
	return most
}

// newtonStep takes one Newton step in the log of x, from the likelihood's derivatives in x. The step goes
// uphill whatever the curvature, and changes x by a factor of e at most.
func newtonStep(x, slope, curvature float64, b bound) float64 {
	if slope == 0 {
		return x
	}
	step := clamp(slope/math.Abs(slope+x*curvature), -1, 1)
	return b.back(math.Log(x) + step)
}
