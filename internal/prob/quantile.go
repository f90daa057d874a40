package prob

import "math"

// Quantile is the least x at which cdf reaches a level: a whole number of 0 or more, if whole is set.
// It bisects over the numbers that a float64 can hold, so it needs no guess at their size.
func Quantile(level float64, whole bool, cdf func(float64) float64) float64 {
	if whole {
		low, high := -1.0, 1.0
		for cdf(high) < level && high < 1<<53 {
			low = high
			high *= 2
		}
		for high-low > 1 {
			if middle := low + math.Floor((high-low)/2); cdf(middle) < level {
				low = middle
			} else {
				high = middle
			}
		}
		return high
	}
	// The bits of a positive number grow with it.
	number := func(rank int64) float64 {
		return math.Copysign(math.Float64frombits(uint64(max(rank, -rank))), float64(rank))
	}
	high := int64(math.Float64bits(1e300))
	for low := -high; low+1 < high; {
		if middle := low>>1 + high>>1 + low&high&1; cdf(number(middle)) < level {
			low = middle
		} else {
			high = middle
		}
	}
	return number(high)
}
