package emission

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// distributions checks a table that has a distribution for each state, and joins its rows.
func distributions(field string, table [][]float64, states, columns int) ([]float64, error) {
	flat, err := flatten(field, table, states, "state", columns, anyNumber)
	for j := 0; j < states && err == nil; j++ {
		p, wrong := prob.Checked(table[j])
		if wrong != nil {
			return nil, fault(fmt.Sprintf("%s[%d]", field, j), "%v", wrong)
		}
		copy(flat[j*columns:], p)
	}
	return flat, err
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

// logParameters appends a distribution as Block.Parameters lists it.
func logParameters(values, scales, p []float64) ([]float64, []float64) {
	for _, v := range p {
		values = append(values, math.Log(v))
		scales = append(scales, 1/math.Sqrt(v))
	}
	return values, scales
}

func softmaxRows(values []float64, columns int) []float64 {
	probs := make([]float64, len(values))
	for at := 0; at < len(values); at += columns {
		prob.Softmax(probs[at:][:columns], values[at:][:columns])
	}
	return probs
}

// freedomOf counts the free parameters of some distributions.
func freedomOf(rows [][]float64) int {
	free := 0
	for _, p := range rows {
		free += prob.Freedom(p)
	}
	return free
}

// softmaxGroups serves a block whose parameters are all lists of log-probabilities.
func softmaxGroups(b Block, outcomes int) (groups [][]int) {
	values, _ := b.Parameters()
	for at := 0; at < len(values); at += outcomes {
		groups = alone(groups, values[at:][:outcomes], at, floats.MaxIdx(values[at:][:outcomes]))
	}
	return groups
}

// softmaxGradient is the gradient of Σ count × log p in the logs of a distribution, which need not be
// normalised. An outcome that is ruled out has no part in it.
func softmaxGradient(counts, probs []float64) []float64 {
	total := 0.0
	for k, p := range probs {
		if p > 0 {
			total += counts[k]
		}
	}
	gradient := make([]float64, len(probs))
	for k, p := range probs {
		if p > 0 {
			gradient[k] = counts[k] - total*p
		}
	}
	return gradient
}
