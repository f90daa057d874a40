package transition

import (
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/covariate"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
)

// A Logit makes the moves into a step depend on its features. The log-odds of a move are the log of its
// probability in the matrix, plus each feature times its effect. A zero stays zero.
type Logit struct {
	*covariate.Design
	Effects []float64 // feature × slot, from feature 1 on
	weights []float64 // for kernel.Linear: every feature's, with the logs as those of the constant
}

// Varying returns a dense matrix that is m where all features are zero. Nil effects are zeros.
func (m *Matrix) Varying(design *covariate.Design, effects []float64) *Matrix {
	n, d := m.States, design.Features()
	out := &Matrix{States: n, Probs: make([]float64, n*n), Logit: &Logit{design, make([]float64, (d-1)*n*n), kernel.NewMatrix(d, n*n)}}
	for from := range n {
		for to, p := range m.Row(from) {
			out.Probs[from*n+to] = p
		}
	}
	for slot, p := range out.Probs {
		weights := out.Logit.weights[kernel.At(slot, d):]
		weights[0] = prob.Log(p)
		for f := 1; f < d && p > 0 && effects != nil; f++ {
			at := (f-1)*n*n + slot
			out.Logit.Effects[at], weights[f*kernel.Lanes] = effects[at], effects[at]
		}
	}
	return out
}

// Logits sets a tile of States² values to the log-odds of the moves, for a tile of features.
func (m *Matrix) Logits(out, features []float64, rows int) {
	kernel.Linear(out, features, m.Logit.weights, rows, m.Logit.Features(), len(m.Probs))
}

// LogsGiven appends the logs of the moves into a step that has these features.
func (m *Matrix) LogsGiven(out, features []float64) []float64 {
	for slot := range m.Probs {
		sum := 0.0
		for f, z := range features {
			sum += z * m.Logit.weights[kernel.At(slot, len(features))+f*kernel.Lanes]
		}
		out = append(out, sum)
	}
	for at := len(out) - len(m.Probs); at < len(out); at += m.States {
		row := out[at:][:m.States]
		top := slices.Max(row) // first, so that a huge logit cannot round the sum's log away
		for j := range row {
			row[j] -= top
		}
		for j, total := 0, prob.LogSum(row); j < len(row); j++ {
			row[j] -= total
		}
	}
	return out
}

// Given is the plain matrix of the moves into a step that has these features. Its Arrivals keep the
// logs of moves that are too unlikely for Probs.
func (m *Matrix) Given(features []float64) *Matrix {
	n, logs := m.States, m.LogsGiven(make([]float64, 0, len(m.Probs)), features)
	out := &Matrix{States: n, Probs: logs}
	out.logOnce.Do(func() { out.layLogs(func(slot int) float64 { return logs[slot] }) })
	for slot, log := range logs {
		out.Probs[slot] = math.Exp(log)
	}
	return out
}

// Parameters lists the logs of the slots and then any effects, with their scales as a block gives them.
func (m *Matrix) Parameters() (values, scales []float64) {
	for _, p := range m.Probs {
		values = append(values, prob.Log(p))
		scales = append(scales, 1/math.Sqrt(p))
	}
	for at := 0; m.Logit != nil && at < len(m.Logit.Effects); at++ {
		slot := at % len(m.Probs)
		values = append(values, m.Logit.Effects[at])
		scales = append(scales, scales[slot]/m.Logit.Spreads[1+at/len(m.Probs)])
	}
	return values, scales
}

// WithParameters returns a like matrix with other values.
func (m *Matrix) WithParameters(values []float64) *Matrix {
	if m.Logit == nil {
		return m.Rebuilt(values, func(row, logs, _ []float64) { prob.Softmax(row, logs) })
	}
	// A move that is all but impossible at the centre may be common elsewhere, so the floor is far lower.
	const lowestLog = -600
	n, effects := m.States, slices.Clone(values[len(m.Probs):])
	centre := m.Rebuilt(values, func(row, logs, _ []float64) {
		total := prob.LogSum(logs)
		for j, log := range logs {
			if !math.IsInf(log, -1) {
				row[j] = math.Exp(max(log-total, lowestLog))
			}
		}
	})
	for at := 0; at < len(effects); at += n {
		row := effects[at:][:n]
		for j, own := 0, row[m.Baseline(at/n%n)]; j < n; j++ {
			row[j] = min(max(row[j]-own, -covariate.Largest), covariate.Largest)
		}
	}
	return centre.Varying(m.Logit.Design, effects)
}

// Baseline is the move whose effects learning keeps at zero: staying, or else the first that is allowed.
func (m *Matrix) Baseline(from int) int {
	row := m.Probs[from*m.States:][:m.States]
	if row[from] > 0 {
		return from
	}
	return slices.IndexFunc(row, func(p float64) bool { return p > 0 })
}
