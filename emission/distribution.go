package emission

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/prob"
)

// distributions checks a table that has a distribution for each state, and joins its rows.
func distributions(field string, table [][]float64, states, columns int) ([]float64, error) {
	flat, err := flatten(field, table, states, "state", columns, anyNumber)
	if err != nil {
		return nil, err
	}
	for j, given := range table {
		p, err := prob.Checked(given)
		if err != nil {
			return nil, fault(fmt.Sprintf("%s[%d]", field, j), "%v", err)
		}
		copy(flat[j*columns:], p)
	}
	return flat, nil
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
		groups = singletons(groups, values[at:][:outcomes], at, floats.MaxIdx(values[at:][:outcomes]))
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
