package transition

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/trellis-hmm/trellis/internal/prob"
)

// Stationary is the long run of a chain that begins anywhere.
func (m *Matrix) Stationary() []float64 {
	return m.LongRun(prob.Uniform(m.States))
}

// UpdateStationary is Update for a chain that begins in its stationary distribution, so that the counts
// of first states speak of the moves too. That has no closed form. Each round adds to a move's count
// what the first states gain from it, and halves the change until the two together are explained better.
func (m *Matrix) UpdateStationary(starts, counts []float64) *Matrix {
	const rounds, halvings = 8, 12
	fit := func(m *Matrix) float64 {
		return prob.Explained(starts, m.Stationary()) + prob.Explained(counts, m.Probs)
	}
	best, reached := m, fit(m)
	if plain := m.Rebuilt(counts, prob.Estimate); fit(plain) > reached {
		best, reached = plain, fit(plain)
	}
	for range rounds {
		next := best.Rebuilt(floats.AddTo(make([]float64, len(counts)), counts, best.startPull(starts, counts)), prob.Estimate)
		for try := 0; !(fit(next) >= reached); try++ {
			if try == halvings {
				return best
			}
			next = best.Rebuilt(floats.AddTo(make([]float64, len(counts)), best.Probs, next.Probs), prob.Estimate)
		}
		before := reached
		best, reached = next, fit(next)
		if reached-before < 1e-9 {
			break
		}
	}
	return best
}

// startPull is the gradient of Σ starts × log(stationary) in the log of each slot. Its rows are moved,
// which changes no fixed point, to add up to zero as far as that leaves each count positive.
func (m *Matrix) startPull(starts, counts []float64) []float64 {
	n, share, pull := m.States, m.Stationary(), make([]float64, len(counts))
	system, wanted := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		system.SetRow(i, share)
		system.Set(i, i, share[i]+1)
		for j, p := range m.Row(i) {
			system.Set(i, j, system.At(i, j)-p)
		}
		wanted.SetVec(i, starts[i]/max(share[i], prob.Floor))
	}
	var worth mat.VecDense // of being in each state, by Kemeny and Snell's fundamental matrix
	if worth.SolveVec(system, wanted) != nil {
		return pull
	}
	for i := range n {
		begin, end := m.Slots(i)
		mean, highest := 0.0, math.Inf(1)
		for slot := begin; slot < end; slot++ {
			if p, gain := m.Probs[slot], share[i]*worth.AtVec(m.Target(slot)); p > 0 {
				mean, highest = mean+p*gain, min(highest, gain+counts[slot]/p/2)
			}
		}
		for slot := begin; slot < end; slot++ {
			pull[slot] = m.Probs[slot] * (share[i]*worth.AtVec(m.Target(slot)) - min(mean, highest))
		}
	}
	return pull
}
