package transition

import (
	"cmp"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/trellis-hmm/trellis/internal/prob"
)

// Stationary is the long run of a chain that begins anywhere.
func (m *Matrix) Stationary() []float64 {
	return m.LongRun(prob.Uniform(m.States))
}

// StationaryGradient is the gradient of Σ starts × log(Stationary) in the matrix's Parameters. It is NaN
// where the chain is too near to falling apart for that to be computed.
//
// Write u for the uniform start, L for the limit of the matrix P's powers, Z for the fundamental matrix, and w
// for starts / Stationary. A change dP that keeps P's zeros changes the sum by uL dP Zw + uZ dP Lw. The
// second term says which closed class the chain ends in, and is zero if there is only one.
func (m *Matrix) StationaryGradient(starts []float64) []float64 {
	n := m.States
	stationary := m.Stationary()
	w := mat.NewVecDense(n, nil)
	for j, share := range stationary {
		if share > 0 {
			w.SetVec(j, starts[j]/share)
		}
	}
	limit, oneClass := m.limit(stationary)
	var system mat.LU
	system.Factorize(m.inverseFundamental(limit))
	ending := func(_, _ int) float64 { return 0 }
	if !oneClass {
		var lw mat.VecDense
		lw.MulVec(limit, w)
		uz := solve(&system, true, mat.NewVecDense(n, prob.Uniform(n)))
		ending = func(from, to int) float64 { return uz[from] * lw.AtVec(to) }
	}
	zw := solve(&system, false, w)
	weighted := make([]float64, len(m.Probs))
	for from := range n {
		begin, end := m.Slots(from)
		for slot := begin; slot < end; slot++ {
			to := m.Target(slot)
			weighted[slot] = m.Probs[slot] * (stationary[from]*zw[to] + ending(from, to))
		}
	}
	return m.Gradient(weighted)
}

// limit gives the long run from each state, as rows, and reports whether the chain has one closed class.
func (m *Matrix) limit(stationary []float64) (limit *mat.Dense, oneClass bool) {
	from := func(state int) []float64 {
		start := make([]float64, m.States)
		start[state] = 1
		return m.LongRun(start)
	}
	oneClass = m.Forgets() || prob.Freedom(from(floats.MaxIdx(stationary))) == prob.Freedom(stationary)
	limit = mat.NewDense(m.States, m.States, nil)
	for i := range m.States {
		if oneClass {
			limit.SetRow(i, stationary)
		} else {
			limit.SetRow(i, from(i))
		}
	}
	return limit, oneClass
}

// inverseFundamental is I - P + cL, after Kemeny and Snell. Any c above zero gives the same derivatives.
// One as small as the chances of leaving a state keeps those from being rounded away.
func (m *Matrix) inverseFundamental(limit *mat.Dense) *mat.Dense {
	system := mat.NewDense(m.States, m.States, nil)
	c := 0.0
	for from := range m.States {
		row := system.RawRowView(from)
		for to, p := range m.Row(from) {
			if to != from {
				row[to] = -p
				row[from] += p
			}
		}
		c = max(c, row[from])
	}
	floats.AddScaled(system.RawMatrix().Data, cmp.Or(c, 1), limit.RawMatrix().Data)
	return system
}

// solve gives NaN for a singular system. One that is only badly conditioned is solved as well as it can be.
func solve(system *mat.LU, transposed bool, right *mat.VecDense) []float64 {
	x := make([]float64, right.Len())
	err := system.SolveVecTo(mat.NewVecDense(len(x), x), transposed, right)
	if errors.Is(err, mat.Condition(math.Inf(1))) {
		floats.AddConst(math.NaN(), x)
	}
	return x
}

// UpdateStationary is Update for a chain that begins in its stationary distribution, so that the counts
// of first states are evidence of the moves too. That has no closed form. Each round adds to a move's count
// what the first states gain from it, and halves the change until the two together are explained better.
func (m *Matrix) UpdateStationary(starts, counts []float64) *Matrix {
	const rounds, halvings = 8, 12
	objective := func(m *Matrix) float64 {
		return prob.Explained(starts, m.Stationary()) + prob.Explained(counts, m.Probs)
	}
	estimateFromSum := func(a, b []float64) *Matrix {
		sum := floats.AddTo(make([]float64, len(a)), a, b)
		return m.Rebuilt(sum, prob.Estimate)
	}
	best := m
	plain := m.Rebuilt(counts, prob.Estimate)
	if objective(plain) > objective(m) {
		best = plain
	}
	reached := objective(best)
	for range rounds {
		next := estimateFromSum(counts, best.startCounts(starts, counts))
		for try := 0; !(objective(next) >= reached); try++ {
			if try == halvings {
				return best
			}
			next = estimateFromSum(best.Probs, next.Probs)
		}
		before := reached
		best = next
		reached = objective(best)
		if reached-before < 1e-9 {
			break
		}
	}
	return best
}

// startCounts is what the first states add to each move's count: StationaryGradient, with as much of the
// row's probabilities as keeps at least half of each count. Adding those changes no fixed point.
func (m *Matrix) startCounts(starts, counts []float64) []float64 {
	added := m.StationaryGradient(starts)
	if floats.HasNaN(added) {
		return make([]float64, len(counts))
	}
	for from := range m.States {
		begin, end := m.Slots(from)
		lift := 0.0
		for slot := begin; slot < end; slot++ {
			if m.Probs[slot] > 0 {
				lift = max(lift, -(added[slot]+counts[slot]/2)/m.Probs[slot])
			}
		}
		floats.AddScaled(added[begin:end], lift, m.Probs[begin:end])
	}
	return added
}
