package emission

import (
	"fmt"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

// A bound is the values that a parameter may take, and the map from them to all real numbers.
type bound struct {
	allows     func(float64) bool
	wants      string
	link       Link
	free, back func(float64) float64
}

func allAllowed(b bound, values []float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return !b.allows(x) })
}

func same(x float64) float64 { return x }

// These limits keep squares and reciprocals within range.
const tiny, huge = 1e-150, 1e150

var (
	anyNumber   = bound{func(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }, "a finite number", Identity, same, same}
	moderate    = bound{func(x float64) bool { return math.Abs(x) <= huge }, "from -1e150 to 1e150", Identity, same, same}
	positive    = between(tiny, huge)
	nonNegative = upTo(huge)
	probability = bound{func(x float64) bool { return x >= 0 && x <= 1 }, "from 0 to 1", Logit, logit, expit}
)

// The domains of families whose arithmetic would overflow on the very largest numbers.
var (
	moderateNumbers = &series.Domain{Min: -huge, Max: huge, Wants: "a number from -1e150 to 1e150"}
	amounts         = &series.Domain{Max: huge, Wants: "a number from 0 to 1e150"}
)

func clamp(x, least, most float64) float64 { return min(max(x, least), most) }

// between bounds a positive parameter.
func between(least, most float64) bound {
	return bound{
		func(x float64) bool { return x >= least && x <= most }, fmt.Sprintf("above 0 (from %g to %g)", least, most),
		Log, math.Log, func(v float64) float64 { return clamp(math.Exp(v), least, most) },
	}
}

// upTo bounds a parameter that may be declared 0.
func upTo(most float64) bound {
	return bound{
		func(x float64) bool { return x >= 0 && x <= most }, fmt.Sprintf("0 or more (up to %g)", most),
		Log, math.Log, func(v float64) float64 { return min(positiveExp(v), most) },
	}
}

// almostOne is the most that learning makes a probability which was not declared certain.
const almostOne = 1 - 0x1p-53

// positiveExp gives zero only for -Inf.
func positiveExp(x float64) float64 {
	if math.IsInf(x, -1) {
		return 0
	}
	return max(math.Exp(x), tiny)
}

func logit(p float64) float64 { return math.Log(p) - math.Log1p(-p) }

func expit(x float64) float64 {
	if math.IsInf(x, 1) {
		return 1
	}
	odds := positiveExp(min(x, 40))
	return min(odds/(1+odds), almostOne)
}
