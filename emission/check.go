package emission

import (
	"fmt"
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

// A SpecError reports a fault in one field of a spec or of a model file.
type SpecError struct{ Field, Reason string }

func (e *SpecError) Error() string { return e.Field + ": " + e.Reason }

func fault(field, format string, args ...any) error {
	return &SpecError{field, fmt.Sprintf(format, args...)}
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
