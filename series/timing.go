package series

import (
	"math"
	"strconv"
)

// Timing is how the rows that a model was fitted to lay in time. Its zero value says nothing.
type Timing struct {
	// Column orders each sequence's rows. It may list several with commas, as a date and a time of day.
	Column string `json:"-"`
	// Inferred says that the column was taken for its name, and not named by the user.
	Inferred bool `json:"inferred,omitempty"`
	// Every is the span between rows, if an absent row is a missing step.
	Every string `json:"every,omitempty"`
	// One of these may be how long a step took on average: for dates, or for bare numbers.
	StepSeconds float64 `json:"step_seconds,omitempty"`
	StepUnits   float64 `json:"step_units,omitempty"`
}

// Duration gives so many steps in the data's own time, as "3.5 days". It is empty if that is not known.
func (t Timing) Duration(steps float64) string {
	const day = 24 * 60 * 60
	if t.StepUnits > 0 {
		return threeDigits(steps*t.StepUnits) + " units of " + t.Column
	}
	seconds := steps * t.StepSeconds
	if !(seconds > 0) {
		return ""
	}
	for _, unit := range []struct {
		name        string
		size, least float64
	}{{"year", 365.25 * day, 2}, {"month", 365.25 / 12 * day, 3}, {"day", day, 1}, {"hour", 60 * 60, 1}, {"minute", 60, 1}, {"second", 1, 0}} {
		if seconds < unit.least*unit.size {
			continue
		}
		count := threeDigits(seconds / unit.size)
		if count == "1" {
			return "1 " + unit.name
		}
		return count + " " + unit.name + "s"
	}
	return ""
}

func threeDigits(x float64) string {
	if x >= 100 && x < 1e9 {
		return strconv.FormatFloat(math.Round(x), 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}
