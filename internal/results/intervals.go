package results

import (
	"math"

	"github.com/trellis-hmm/trellis"
)

// IntervalColumns names the cells of [IntervalRow].
func IntervalColumns() []string {
	return []string{"parameter", "estimate", "standard error", "95% interval"}
}

// IntervalRow gives an estimate and its bounds at least four significant digits, and more where its standard
// error is under a hundredth of it. format writes a number to so many digits.
func IntervalRow(i trellis.Interval, format func(x float64, digits int) string) []string {
	digits := 4
	if i.Lack() != "" {
		return []string{i.Parameter, format(i.Estimate, digits), i.Lack(), ""}
	}
	for digits < 17 && math.Abs(i.Estimate) > i.SE*math.Pow10(digits-2) {
		digits++
	}
	bounds := format(i.Low, digits) + " to " + format(i.High, digits)
	return []string{i.Parameter, format(i.Estimate, digits), format(i.SE, 3), bounds}
}
