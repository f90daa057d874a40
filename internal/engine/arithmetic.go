package engine

import "github.com/trellis-hmm/trellis/internal/kernel"

// An arithmetic is a kind of number for the recursions. Each has a guard that says whether it was exact.
type arithmetic int

const (
	scaled arithmetic = iota // plain probabilities: the fastest, but a state can underflow
	wide                     // an exponent for each state
	logs                     // Viterbi's
)

var (
	forSums   = []arithmetic{scaled, wide}
	forMaxima = []arithmetic{logs}
)

// scaledExponents is about the exponent of kernel.ScaledFloor.
const scaledExponents = -390

// arithmetics lists those to try, in turn. If the last fails too, the plain loops run it with care.
func (w *worker) arithmetics() []arithmetic {
	if w.Task.maximises() {
		return forMaxima
	}
	if w.Model.movesPerCell > 0 && w.width > 1 { // such moves are wide only for a lone chain
		return forSums[:1]
	}
	return forSums
}

// use gives the pass the model in one arithmetic.
func (w *worker) use(a arithmetic) {
	p, m := &w.pass, w.Model
	w.arithmetic = a
	switch a {
	case scaled:
		p.Start, w.floor = m.Start, kernel.ScaledFloor
	case wide:
		start := m.wideStart()
		p.Start, p.StartExponents, w.floor = start.Mantissas, start.Exponents, kernel.WideFloor
	case logs:
		p.Start, w.floor = m.wideStart().Scores, kernel.ViterbiFloor
	}
	p.Least, p.Counts = 0, w.moveCounts
	w.forwardKernel, w.backwardKernel = m.kernels.recursions(w)
}
