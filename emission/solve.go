package emission

import "math"

// solveRising finds where a rising function of a positive number reaches target, or else the nearer end.
func solveRising(f func(float64) float64, target, least, most float64) float64 {
	for range 60 { // enough halvings of the log for the last bit
		if middle := math.Sqrt(least * most); f(middle) < target {
			least = middle
		} else {
			most = middle
		}
	}
	return most
}

// climb takes one Newton step in the log of x, from the likelihood's derivatives in x. The step goes
// uphill whatever the curvature, and changes x by a factor of e at most.
func climb(x, slope, curvature float64, b bound) float64 {
	if slope == 0 {
		return x
	}
	return b.back(math.Log(x) + clamp(slope/math.Abs(slope+x*curvature), -1, 1))
}
