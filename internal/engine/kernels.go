package engine

import (
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/transition"
)

// kernels is how a worker runs one form of moves. This file is the one place that knows the forms apart.
type kernels interface {
	// recursions gives the worker's pass the moves in its arithmetic, and returns the loops that read them.
	recursions(w *worker) (forward, backward func(*kernel.Pass))
	// fill sets the moves into each cell of the loaded tile.
	fill(w *worker)
	// count adds the expected moves into the loaded tile's cells to the statistics. It may leave the sums
	// of Before × Arrived in products instead, to be multiplied by the matrix at the end.
	count(w *worker, cells int)
	// valuesPerCell is what fill writes for one cell.
	valuesPerCell() int
}

func kernelsFor(moves transition.Moves) kernels {
	if form, ok := moves.(transition.Varying); ok {
		return varying{form}
	}
	if moves.Typical().Sparse() {
		return sparse{fixed{moves.Typical()}}
	}
	return dense{fixed{moves.Typical()}}
}

// fixed moves are the same in every cell.
type fixed struct{ *transition.Matrix }

func (fixed) fill(*worker)       {}
func (fixed) valuesPerCell() int { return 0 }

func (m fixed) useEdges(p *kernel.Pass) {
	p.Edges, p.FirstEdge = m.Edges().List, m.Edges().First
}

type dense struct{ fixed }

func (m dense) recursions(w *worker) (forward, backward func(*kernel.Pass)) {
	p := &w.pass
	switch w.arithmetic {
	case scaled:
		p.Moves, p.Transposed = m.Scaled()
		p.Least = m.Least()
		return kernel.Forward, kernel.Backward
	case wide:
		m.useEdges(p)
		return kernel.ForwardWide, kernel.BackwardWide
	}
	p.Moves, p.Arrivals = m.Logs()
	p.Bounds = m.Bounds()
	if w.width == 1 {
		return kernel.Viterbi, kernel.TraceAlone
	}
	return kernel.Viterbi, kernel.Trace
}

func (m dense) count(w *worker, cells int) {
	if w.arithmetic != scaled { // the wide recursion counts as it goes
		return
	}
	p, n, rows := &w.pass, m.States, kernel.Rows(cells)
	stripe := max(4, mostCallWork/(n*rows)&^3)
	for i := 0; i < n; i += stripe {
		kernel.Dot(w.products[i*n:], p.Before[i*kernel.Lanes:], p.Arrived, rows, min(stripe, n-i), n, n, n)
	}
}

type sparse struct{ fixed }

func (m sparse) recursions(w *worker) (forward, backward func(*kernel.Pass)) {
	m.useEdges(&w.pass)
	switch w.arithmetic {
	case scaled:
		return kernel.ForwardSparse, kernel.BackwardSparse
	case wide:
		return kernel.ForwardWide, kernel.BackwardWide
	}
	return kernel.ViterbiSparse, kernel.TraceSparse
}

func (m sparse) count(w *worker, cells int) {
	if w.arithmetic != scaled {
		return
	}
	p, n, rows := &w.pass, m.States, kernel.Rows(cells)
	for j := range n {
		for _, e := range p.Edges[p.FirstEdge[j]:p.FirstEdge[j+1]] {
			kernel.Dot(w.products[e.Slot:], p.Before[e.From*kernel.Lanes:], p.Arrived[j*kernel.Lanes:], rows, 1, 1, n, n)
		}
	}
}

// varying moves come as a tile of matrices: probabilities for the scaled arithmetic, and otherwise logs.
type varying struct{ transition.Varying }

// varyingMemory is what a worker keeps for those.
type varyingMemory struct {
	scratch   transition.Scratch
	cellEdges []kernel.Edge // every pair of states, which the wide recursions fill cell by cell
	firstEdge []int
	oneCount  []float64 // for each slot
	units     []float64 // a tile of ones
}

func (m varying) valuesPerCell() int { return len(m.Typical().Probs) }

func (m varying) recursions(w *worker) (forward, backward func(*kernel.Pass)) {
	switch w.arithmetic {
	case scaled:
		return kernel.ForwardVarying, kernel.BackwardVarying
	case logs:
		return kernel.ViterbiVarying, kernel.TraceVarying
	}
	n := w.Model.States
	w.cellEdges, w.firstEdge = w.cellEdges[:0], append(w.firstEdge[:0], 0)
	for j := range n {
		for i := range n {
			w.cellEdges = append(w.cellEdges, kernel.Edge{From: i, Slot: i*n + j})
		}
		w.firstEdge = append(w.firstEdge, len(w.cellEdges))
	}
	w.oneCount = resize(w.oneCount, n*n)
	clear(w.oneCount)
	w.pass.Edges, w.pass.FirstEdge, w.pass.Counts = w.cellEdges, w.firstEdge, w.oneCount
	return kernel.ForwardWideVarying, kernel.BackwardWideVarying
}

func (m varying) fill(w *worker) {
	if w.arithmetic == scaled {
		m.Probs(w.movesView(), &w.scratch, w.pass.Varying)
	} else {
		m.LogProbs(w.movesView(), &w.scratch, w.pass.Varying)
	}
}

func (m varying) count(w *worker, cells int) {
	p, n, rows := &w.pass, w.Model.States, kernel.Rows(cells)
	flows := p.Flows[:len(p.Varying)]
	if w.arithmetic == scaled {
		kernel.OuterTimes(flows, p.Before, p.Arrived, p.Varying, n)
	} else {
		clearPadding(flows, cells, n*n)
		kernel.Softmax(p.Varying, n)
	}
	for len(w.units) < rows*kernel.Lanes {
		w.units = append(w.units, ones[:]...)
	}
	_, stats, _ := w.Model.Split(w.stats)
	kernel.Dot(stats, w.units, flows, rows, 1, n*n, 1, n*n)
	m.Accumulate(w.movesView(), &w.scratch, flows, p.Varying, stats)
}

// boundsPay tries Viterbi's bounds on a few steps, and reports whether they spare a lone chain more than lanes would.
func (w *worker) boundsPay() bool {
	const steps = 6 * kernel.Lanes
	m, isDense := w.Model.kernels.(dense)
	if !isDense || !w.Task.maximises() || w.steps < 16*steps || m.Bounds() == nil {
		return false
	}
	w.arrange(1, steps)
	w.lanes[0] = lane{begin: w.steps / 2}
	w.restart(logs)
	w.pass.RowsRead, w.pass.RowsWasted = 0, 0
	for from := 0; from < steps; from += w.tileSteps {
		if !w.forwardTile(from, min(from+w.tileSteps, steps), 0, false) {
			return false
		}
	}
	// A row costs a lone chain about half as much again, and its other work is that of some more rows.
	otherRows := 48
	if kernel.Active == kernel.AVX512 {
		otherRows = 96
	}
	return 3*w.pass.RowsRead/2/steps+otherRows < m.States
}
