package transition

import (
	"iter"
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

// sparsity is how many times fewer than n² the edges must be for a list of them to be the faster form.
const sparsity = 8

// A Matrix is moves that are the same at every step. Its probabilities lie in slots, row after row: all n² of them if it is
// dense, and those above zero if it is sparse.
type Matrix struct {
	States int
	Probs  []float64 // by slot
	first  []int     // each row's first slot, then the end; nil if dense
	to     []int     // by slot; nil if dense
	layouts
}

// A Move is an entry of one row.
type Move struct {
	To   int
	Prob float64
}

// New takes each state's moves, in order of the state entered, and picks the form that suits them.
func New(states int, moves func(from int) []Move) *Matrix {
	m := &Matrix{States: states, first: make([]int, 1, states+1)}
	for from := range states {
		for _, move := range moves(from) {
			if move.Prob > 0 {
				m.to = append(m.to, move.To)
				m.Probs = append(m.Probs, move.Prob)
			}
		}
		m.first = append(m.first, len(m.to))
	}
	if len(m.to)*sparsity <= states*states {
		return m
	}
	return m.dense()
}

func (m *Matrix) dense() *Matrix {
	n := m.States
	dense := &Matrix{States: n, Probs: make([]float64, n*n)}
	for from := range n {
		for to, p := range m.Row(from) {
			dense.Probs[from*n+to] = p
		}
	}
	return dense
}

// FromRows is New for a full table.
func FromRows(rows [][]float64) *Matrix {
	moves := make([]Move, len(rows))
	return New(len(rows), func(from int) []Move {
		for to, p := range rows[from] {
			moves[to] = Move{to, p}
		}
		return moves
	})
}

// Fields implements Moves.
func (m *Matrix) Fields() []series.Field { return nil }

// Into implements Moves.
func (m *Matrix) Into([]float64, []int32) *Matrix { return m }

// Typical implements Moves.
func (m *Matrix) Typical() *Matrix { return m }

// WithTypical implements Moves.
func (m *Matrix) WithTypical(other *Matrix) Moves { return other }

// Sparse reports whether the matrix is held as edges.
func (m *Matrix) Sparse() bool { return m.first != nil }

// Slots gives the slots of a row.
func (m *Matrix) Slots(from int) (begin, end int) {
	if m.Sparse() {
		return m.first[from], m.first[from+1]
	}
	return from * m.States, (from + 1) * m.States
}

// Target is the state that a slot's move enters.
func (m *Matrix) Target(slot int) int {
	if m.Sparse() {
		return m.to[slot]
	}
	return slot % m.States
}

// At is the probability of one move.
func (m *Matrix) At(from, to int) float64 {
	if !m.Sparse() {
		return m.Probs[from*m.States+to]
	}
	if i, found := slices.BinarySearch(m.to[m.first[from]:m.first[from+1]], to); found {
		return m.Probs[m.first[from]+i]
	}
	return 0
}

// Row yields the states that can follow from, with their probabilities.
func (m *Matrix) Row(from int) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		begin, end := m.Slots(from)
		for i, p := range m.Probs[begin:end] {
			to := i
			if m.Sparse() {
				to = m.to[begin+i]
			}
			if p > 0 && !yield(to, p) {
				return
			}
		}
	}
}

// Advance sets next to the distribution one step after now.
func (m *Matrix) Advance(next, now []float64) {
	clear(next)
	for from, weight := range now {
		for to, p := range m.Row(from) {
			next[to] += weight * p
		}
	}
}

// Retrace sets now to the matrix times next, as the backward recursion does.
func (m *Matrix) Retrace(now, next []float64) {
	for from := range now {
		sum := 0.0
		for to, p := range m.Row(from) {
			sum += p * next[to]
		}
		now[from] = sum
	}
}

// Rebuilt returns a matrix with the same slots, whose rows fill makes from a value for each slot.
func (m *Matrix) Rebuilt(values []float64, fill func(row, values, old []float64)) *Matrix {
	out := &Matrix{States: m.States, Probs: make([]float64, len(m.Probs)), first: m.first, to: m.to}
	for from := range m.States {
		begin, end := m.Slots(from)
		fill(out.Probs[begin:end], values[begin:end], m.Probs[begin:end])
	}
	return out
}

// Permuted implements Moves.
func (m *Matrix) Permuted(order []int) Moves {
	return &Matrix{States: m.States, Probs: permuteTables(m.Probs, order)}
}

// permuteTables reorders the rows and the columns of square tables that lie end to end.
func permuteTables(tables []float64, order []int) (out []float64) {
	n := len(order)
	for table := range slices.Chunk(tables, n*n) {
		for _, i := range order {
			for _, j := range order {
				out = append(out, table[i*n+j])
			}
		}
	}
	return out
}

// Table gives all n² probabilities, row by row.
func (m *Matrix) Table() [][]float64 {
	rows := make([][]float64, m.States)
	for from := range rows {
		rows[from] = make([]float64, m.States)
		for to, p := range m.Row(from) {
			rows[from][to] = p
		}
	}
	return rows
}
