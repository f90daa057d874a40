package learn

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
)

// A trial is what one fit says of a holdout's rows: each one's likeliest state, and the probability of each hidden label.
type trial struct {
	best  []int32
	probs []float64
	err   error
}

// predict shows the model no label, as new data will not. It compares only the states that have labels.
func (h *holdout) predict(runner *engine.Runner, m *engine.Model, hidden []int) (t trial) {
	q := engine.Query{Task: engine.Smooth, Model: m, Data: h.data}
	t.err = runner.Run(&q)
	if t.err != nil {
		return t
	}
	named := make([]float64, m.States)
	for j := range h.named {
		named[j] = 1
	}
	for row := range h.labels {
		probs := q.Probs[row*m.States:][:m.States]
		floats.Mul(probs, named)
		t.best = append(t.best, int32(floats.MaxIdx(probs)))
	}
	for _, row := range hidden {
		probs := q.Probs[row*m.States:][:m.States]
		t.probs = append(t.probs, probs[h.labels[row]]/cmp.Or(floats.Sum(probs), 1))
	}
	return t
}

// A prediction is how well the fits under one weight foresaw the hidden labels.
type prediction struct {
	labels, right, logProb float64
	// The rows whose likeliest state is not that under the least weight: among those labels, and among all rows.
	changedLabels, changedRows, rows float64
}

// addTrial adds a trial to a prediction. base is that of the same fold under the least weight.
func (h *holdout) addTrial(p *prediction, t, base trial, hidden []int) {
	const leastProb = 1e-6 // so that one label cannot outweigh the rest
	for i, row := range hidden {
		weight := h.weightOf(row)
		p.labels += weight
		p.logProb += weight * math.Log(max(t.probs[i], leastProb))
		if t.best[row] == h.labels[row] {
			p.right += weight
		}
		if t.best[row] != base.best[row] {
			p.changedLabels += weight
		}
	}
	for row, state := range t.best {
		p.rows += h.weightOf(row)
		if state != base.best[row] {
			p.changedRows += h.weightOf(row)
		}
	}
}

// weightOf is that of a row's sequence, beside the average.
func (h *holdout) weightOf(row int) float64 {
	if !h.like.Weighted {
		return 1
	}
	return h.like.Weight(h.data, row) / h.Weight
}

// isSafe reports whether a weight does no harm beside the least. One that changes the states of few rows
// cannot do much. Of any other the labels must show it, and their log-probability alone cannot:
// it may favour a vague model over one that is mostly right and too sure, and it is blind to what changes
// only in rows unlike the labelled ones.
func (p prediction) isSafe(base prediction) bool {
	const few, deviations = 0.015, 2
	changed := p.changedRows / p.rows
	if changed <= few {
		return true
	}
	luck := deviations * math.Sqrt(changed*(1-changed)/p.labels)
	seen := changed <= p.changedLabels/p.labels+few+luck
	return seen && p.right >= base.right
}

// bestPrediction takes the safe one of the highest log-probability, or the last that all but equals it,
// since more data are worth having.
func bestPrediction(totals []prediction) (chosen int) {
	const slack = 0.005 // for each label
	best := totals[0].logProb
	for _, p := range totals {
		if p.isSafe(totals[0]) {
			best = max(best, p.logProb)
		}
	}
	for i, p := range totals {
		if p.isSafe(totals[0]) && p.logProb >= best-1-slack*p.labels {
			chosen = i
		}
	}
	return chosen
}
