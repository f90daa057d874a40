package emission

import (
	"fmt"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// A SpecError reports a fault in one field of a spec or of a model file.
type SpecError struct{ Field, Reason string }

func (e *SpecError) Error() string { return e.Field + ": " + e.Reason }

func fault(field, format string, args ...any) error {
	return &SpecError{field, fmt.Sprintf(format, args...)}
}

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

// learnedChance is a probability p that takes the place of old. It is 0 or 1 only if old was.
func learnedChance(p, old float64) float64 {
	if old == 1 {
		return 1
	}
	return min(prob.Floored(p, old), almostOne)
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

// flatten checks a table of rows × columns and joins its rows. unit names a row in messages.
func flatten(field string, table [][]float64, rows int, unit string, columns int, b bound) ([]float64, error) {
	if len(table) != rows {
		return nil, fault(field, "has %d rows, and needs %d: one for each %s", len(table), rows, unit)
	}
	for i, values := range table {
		if len(values) != columns {
			return nil, fault(fmt.Sprintf("%s[%d]", field, i), "has %d values, and needs %d", len(values), columns)
		}
		for j, x := range values {
			if !b.allows(x) {
				return nil, fault(fmt.Sprintf("%s[%d][%d]", field, i, j), "is %v, and must be %s", x, b.wants)
			}
		}
	}
	return slices.Concat(table...), nil
}

func numberFields(columns []string, domain *series.Domain) ([]series.Field, error) {
	if len(columns) == 0 {
		return nil, fault("columns", "is empty, and must name at least one column")
	}
	fields := make([]series.Field, len(columns))
	for i, name := range columns {
		fields[i] = series.Field{Name: name, Domain: domain}
	}
	return fields, nil
}

func namesOf(fields []series.Field) []string {
	var names []string
	for _, f := range fields {
		if f.Modelled() {
			names = append(names, f.Name)
		}
	}
	return names
}

// leastSpread is the floor under a standard deviation in column i: a millionth of the column's own
// spread, or without profiles, of the one that it replaces.
func leastSpread(profiles []series.Profile, i int, old float64) float64 {
	if profiles != nil {
		old = profiles[i].Spread
	}
	return floorUnder(old)
}

func floorUnder(spread float64) float64 { return max(1e-6*spread, tiny) }

// CheckNames checks that a field lists at least one name, and none that is empty or repeated.
func CheckNames(field string, names []string) error {
	if len(names) == 0 {
		return fault(field, "is empty, and must list at least one name")
	}
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		if name == "" {
			return fault(fmt.Sprintf("%s[%d]", field, i), "is empty, and must be a name")
		}
		if seen[name] {
			return fault(field, "has %s twice; each name must differ", series.Quote(name))
		}
		seen[name] = true
	}
	return nil
}
