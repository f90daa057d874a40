package transition

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/prob"
)

// StatsSize implements Moves. A matrix needs only the counts.
func (m *Matrix) StatsSize() int { return len(m.Probs) }

// AddPriorCounts implements Moves. A count may be negative, and one that ends below zero becomes zero.
func (m *Matrix) AddPriorCounts(stats, counts []float64) {
	for slot, count := range counts {
		stats[slot] = max(stats[slot]+count, 0)
	}
}

// Update implements Moves.
func (m *Matrix) Update(counts []float64) Moves { return m.Rebuilt(counts, prob.Estimate) }

// Floored implements Moves.
func (m *Matrix) Floored(_, visits []float64) Moves { return m.floored(visits) }

func (m *Matrix) floored(visits []float64) *Matrix {
	var probs []float64
	for from := range m.States {
		begin, end := m.Slots(from)
		probs = append(probs, prob.Raised(m.Probs[begin:end], visits[from])...)
	}
	return m.Rebuilt(probs, func(row, raised, _ []float64) { copy(row, raised) })
}

// Separated implements Moves.
func (m *Matrix) Separated([]float64) []int { return nil }

// Gradient implements Moves: each move's count, less its share of its row's.
func (m *Matrix) Gradient(counts []float64) []float64 {
	gradient := make([]float64, len(m.Probs))
	for from := range m.States {
		begin, end := m.Slots(from)
		floats.AddScaledTo(gradient[begin:end], counts[begin:end], -floats.Sum(counts[begin:end]), m.Probs[begin:end])
	}
	return gradient
}

// Parameters implements Moves, with the logs of the slots.
func (m *Matrix) Parameters() (values, scales []float64) {
	scales = make([]float64, len(m.Probs))
	for slot, p := range m.Probs {
		scales[slot] = 1 / math.Sqrt(p)
	}
	return prob.Logs(nil, m.Probs), scales
}

// WithParameters implements Moves.
func (m *Matrix) WithParameters(values []float64) Moves {
	return m.Rebuilt(values, func(row, logs, _ []float64) { prob.Softmax(row, logs) })
}

// FreeGroups implements Moves. The likeliest move of each row stands still, and the others are odds against it.
func (m *Matrix) FreeGroups() (groups [][]int) {
	for from := range m.States {
		begin, end := m.Slots(from)
		likeliest := begin + floats.MaxIdx(m.Probs[begin:end])
		for slot := begin; slot < end; slot++ {
			if m.Probs[slot] > 0 && slot != likeliest {
				groups = append(groups, []int{slot})
			}
		}
	}
	return groups
}

// Freedom implements Moves.
func (m *Matrix) Freedom() int {
	free := 0
	for from := range m.States {
		begin, end := m.Slots(from)
		free += prob.Freedom(m.Probs[begin:end])
	}
	return free
}
