package emission

import "math"

// solveIncreasing finds where an increasing function of a positive number reaches target, or else the nearer end.
// It takes secant steps in the log of the number, from a guess, and halves the bracket where one would leave it.
func solveIncreasing(f func(float64) float64, target, guess, least, most float64) float64 {
	const mostSteps, resolution = 100, 1e-14
	x := clamp(guess, least, most)
	before, excessBefore := x*1.001, f(x*1.001)-target
	for range mostSteps {
		excess := f(x) - target
		if excess < 0 {
			least = x
		} else {
			most = x
		}
		step := excess * math.Log(x/before) / (excessBefore - excess)
		before, excessBefore = x, excess
		if excess == 0 || math.Abs(step) < resolution {
			return x
		}
		if most/least < 1+resolution {
			break
		}
		x *= math.Exp(step)
		if !(least < x && x < most) {
			x = math.Sqrt(least * most)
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
