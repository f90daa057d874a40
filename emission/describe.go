package emission

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/trellis-hmm/trellis/series"
)

// describeColumns joins a phrase for each column, and names the columns if there are several.
func describeColumns(names []string, phrase func(column int) string) string {
	if len(names) == 1 {
		return phrase(0)
	}
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = name + ": " + phrase(i)
	}
	return strings.Join(parts, "; ")
}

// meanAndSD shows enough digits of the mean to set it against the spread.
func meanAndSD(mean, sd float64) string {
	digits := 4 + min(max(math.Log10(math.Abs(mean)/sd)-1, 0), 12)
	return fmt.Sprintf("mean %.*g, sd %.4g", int(digits), mean, sd)
}

// likeliest lists a few outcomes in their own order, and of many only the most probable.
func likeliest(names []string, p []float64) string {
	const most = 6
	order := make([]int, len(p))
	for k := range order {
		order[k] = k
	}
	var parts []string
	if len(p) > most {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p[b], p[a]) })
	}
	for _, k := range order[:min(most, len(p))] {
		parts = append(parts, fmt.Sprintf("%s %.3f", series.Quote(names[k]), p[k]))
	}
	if len(p) > most {
		parts = append(parts, "…")
	}
	return strings.Join(parts, ", ")
}
