package transition

import (
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
)

// layouts holds the copies of a matrix that the kernels read. Each is made when it is first needed.
type layouts struct {
	scaledOnce, logOnce, boundsOnce, edgesOnce, forgetsOnce sync.Once

	forward, backward []float64
	least             float64
	logs, arrivals    []float64
	bounds            *kernel.Bounds
	edges             Edges
	forgets           bool
}

// Edges lists the moves by the state that they enter.
type Edges struct {
	List  []kernel.Edge
	First []int // each state's first edge, then the end
}

// Scaled gives a dense matrix and its transpose.
func (m *Matrix) Scaled() (forward, backward []float64) {
	m.scaledOnce.Do(func() {
		n := m.States
		m.least = slices.Min(m.Probs)
		both := kernel.NewMatrix(2*n, n)
		m.forward, m.backward = both[:len(both)/2], both[len(both)/2:]
		for i := range n {
			for j, p := range m.Probs[i*n:][:n] {
				m.forward[kernel.At(j, n)+i*kernel.Lanes], m.backward[kernel.At(i, n)+j*kernel.Lanes] = p, p
			}
		}
	})
	return m.forward, m.backward
}

// Least is the smallest probability of a dense matrix.
func (m *Matrix) Least() float64 {
	m.Scaled()
	return m.least
}

// Logs gives a dense matrix in logs, as a pass's Moves and as its Arrivals.
func (m *Matrix) Logs() (moves, arrivals []float64) {
	m.logOnce.Do(func() { m.layLogs(func(slot int) float64 { return prob.Log(m.Probs[slot]) }) })
	return m.logs, m.arrivals
}

// Bounds gives those of a dense matrix, or nil if they would not pay: if it is small, or has so many zeros that some state
// is always out of the best one's reach.
func (m *Matrix) Bounds() *kernel.Bounds {
	m.boundsOnce.Do(func() {
		n := m.States
		if n < kernel.FewestBounded || prob.Freedom(m.Probs) < n*n*9/10 {
			return
		}
		m.bounds = &kernel.Bounds{Stays: make([]float64, n), BestExits: slices.Repeat([]float64{math.Inf(-1)}, n)}
		for to := range n {
			for from, log := range m.Arrivals(to) {
				if from == to {
					m.bounds.Stays[from] = log
				} else {
					m.bounds.BestExits[from] = max(m.bounds.BestExits[from], log)
				}
			}
		}
	})
	return m.bounds
}

// fromLogs makes a dense matrix of logs, which it overwrites. Its Arrivals keep the moves that are too unlikely for Probs.
func fromLogs(states int, logs []float64) *Matrix {
	m := &Matrix{States: states, Probs: logs}
	m.logOnce.Do(func() { m.layLogs(func(slot int) float64 { return logs[slot] }) })
	for slot, log := range logs {
		m.Probs[slot] = math.Exp(log)
	}
	return m
}

func (m *Matrix) layLogs(logOf func(slot int) float64) {
	n := m.States
	m.logs, m.arrivals = kernel.NewMatrix(n, n), make([]float64, (n+1)*n+kernel.Lanes)
	for i := range n {
		for j := range n {
			log := logOf(i*n + j)
			m.logs[kernel.At(j, n)+i*kernel.Lanes], m.arrivals[j*n+i] = log, log
		}
	}
}

// Edges gives the moves of a matrix of either form.
func (m *Matrix) Edges() *Edges {
	m.edgesOnce.Do(func() {
		e := Edges{First: make([]int, m.States+1)}
		for slot, p := range m.Probs {
			if p > 0 {
				e.First[m.Target(slot)+1]++
			}
		}
		for j := range m.States {
			e.First[j+1] += e.First[j]
		}
		next := slices.Clone(e.First)
		e.List = make([]kernel.Edge, e.First[m.States])
		for from := range m.States {
			for slot, end := m.Slots(from); slot < end; slot++ {
				if p, to := m.Probs[slot], m.Target(slot); p > 0 {
					mantissa, exponent := kernel.Widen(p)
					e.List[next[to]] = kernel.Edge{From: from, Slot: slot, Prob: p, Mantissa: mantissa, Exponent: exponent, Log: prob.Log(p)}
					next[to]++
				}
			}
		}
		m.edges = e
	})
	return &m.edges
}

// Arrivals yields the states from which to can be entered, with the logs of those moves.
func (m *Matrix) Arrivals(to int) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		if m.Sparse() {
			edges := m.Edges()
			for k := edges.First[to]; k < edges.First[to+1] && yield(edges.List[k].From, edges.List[k].Log); {
				k++
			}
			return
		}
		_, arrivals := m.Logs()
		for from, log := range arrivals[to*m.States:][:m.States] {
			if !yield(from, log) {
				return
			}
		}
	}
}

// BestOrigin is the state before to on the best path into it, and that path's score, given Viterbi's
// scores of the step before. The lowest state wins a tie.
func (m *Matrix) BestOrigin(scores []float64, to int32) (from int32, best float64) {
	best = math.Inf(-1)
	for i, log := range m.Arrivals(int(to)) {
		if v := scores[i] + log; v > best {
			from, best = int32(i), v
		}
	}
	return from, best
}
