package engine

import (
	"math"

	"github.com/trellis-hmm/trellis/internal/kernel"
)

// A method is an arithmetic for the recursions. Each has a guard that says whether it was exact.
type method int

const (
	scaled method = iota // plain probabilities: the fastest, but a state can underflow
	wide                 // an exponent for each state
	logs                 // Viterbi's
)

var (
	sumMethods    = []method{scaled, wide}
	decodeMethods = []method{logs}
)

// methods lists those to try, in turn. If the last fails too, the plain loops run it with care.
func (w *worker) methods() []method {
	if w.Task.maximises() {
		return decodeMethods
	}
	if w.Model.Varies() && w.width > 1 { // its wide method takes a lone chain
		return sumMethods[:1]
	}
	return sumMethods
}

// use gives the pass the model in one arithmetic.
func (w *worker) use(m method) {
	p, model := &w.pass, w.Model
	w.method = m
	if m != scaled {
		model.prepareStart()
	}
	if m == wide && !model.Varies() || model.Moves.Typical().Sparse() {
		edges := model.Moves.Typical().Edges()
		p.Edges, p.Degrees = edges.List, edges.Degrees
	}
	switch m {
	case scaled:
		p.Start, w.floor, w.advance = model.Start, kernel.ScaledFloor, kernel.ForwardSparse
		if !model.Moves.Typical().Sparse() {
			p.Moves, _ = model.Moves.Typical().Scaled()
			p.Least, w.advance = model.Moves.Typical().Least(), kernel.Forward
		}
	case wide:
		p.Start = model.startMantissas
		p.StartExponents = model.startExponents
		w.floor = kernel.WideFloor
		w.advance = kernel.ForwardWide
	case logs:
		p.Start, w.floor, w.advance = model.startLogs, kernel.ViterbiFloor, kernel.ViterbiSparse
		if !model.Moves.Typical().Sparse() {
			p.Moves, p.Arrivals = model.Moves.Typical().Logs()
			w.advance = kernel.Viterbi
		}
	}
	if model.Varies() {
		w.useVarying(m)
	}
}

// guess gives a lane a belief with these exponents.
func (w *worker) guess(l int, exponent func(state int) float64) {
	for j := range w.Model.States {
		w.believe(j*w.width+l, 1, exponent(j))
	}
}

// enter gives a lane a belief, and reports whether the method can hold it.
func (w *worker) enter(l int, b *Belief) bool {
	fits := true
	for j, e := range b.Exponents {
		w.believe(j*w.width+l, b.Mantissas[j], e)
		fits = fits && (w.method != scaled || e > scaledExponents || math.IsInf(e, -1))
	}
	return fits
}

// scaledExponents is about the exponent of kernel.ScaledFloor.
const scaledExponents = -390

func (w *worker) believe(at int, mantissa, exponent float64) {
	switch p := &w.pass; w.method {
	case scaled:
		p.Predicted[at] = mantissa * kernel.Power(exponent)
	case wide:
		p.Predicted[at], p.Exponents[at] = mantissa, exponent
	case logs:
		p.Predicted[at] = exponent
	}
}

// snapshot copies out a lane's belief about its next step.
func (w *worker) snapshot(l int, b *Belief) {
	p, n := &w.pass, w.Model.States
	b.Mantissas, b.Exponents = resize(b.Mantissas, n), resize(b.Exponents, n)
	for j := range n {
		v := p.Predicted[j*w.width+l]
		if w.method == logs {
			b.Mantissas[j], b.Exponents[j] = 1, v
			continue
		}
		b.Mantissas[j], b.Exponents[j] = kernel.Widen(v / w.lanes[l].mass)
		if w.method == wide {
			b.Exponents[j] += p.Exponents[j*w.width+l]
		}
	}
}
