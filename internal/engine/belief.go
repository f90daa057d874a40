package engine

import (
	"math"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/transition"
)

// A Belief weighs the states of one step, given the observations up to and with that step.
type Belief struct {
	// A state's probability is Mantissa × 2^Exponent, so that none is too small to hold.
	Mantissas, Exponents []float64
	// Viterbi's tasks have Scores instead: the log of the best path into each state, less a constant.
	Scores []float64
}

// BeliefSize is the number of values in the belief of a task.
func (t Task) BeliefSize(states int) int {
	if t.maximises() {
		return states
	}
	return 2 * states
}

// BeliefIn is a belief of the task that lies in so many values.
func (t Task) BeliefIn(values []float64) Belief {
	size := len(values)
	if t.maximises() {
		return Belief{Scores: values[:size:size]}
	}
	return Belief{Mantissas: values[: size/2 : size/2], Exponents: values[size/2 : size : size]}
}

// Prob is a state's probability, or 0 if that is too small for a float.
func (b *Belief) Prob(state int) float64 {
	return b.Mantissas[state] * kernel.Power(b.Exponents[state])
}

// predicted gives the weights of the states one move later, before the observation there.
func (b *Belief) predicted(into *transition.Matrix) Belief {
	next := Score.BeliefIn(make([]float64, 2*into.States))
	for j := range into.States {
		peak := math.Inf(-1)
		for i, log := range into.Arrivals(j) {
			_, exponent := kernel.WidenLog(log)
			peak = max(peak, b.Exponents[i]+exponent)
		}
		sum := 0.0
		for i, log := range into.Arrivals(j) {
			mantissa, exponent := kernel.WidenLog(log)
			sum += b.Mantissas[i] * mantissa * kernel.Power(b.Exponents[i]+exponent-peak)
		}
		next.Mantissas[j], next.Exponents[j] = kernel.Widen(sum)
		next.Exponents[j] += peak
	}
	return next
}

// enter gives a lane a belief.
func (w *worker) enter(lane int, b *Belief) {
	p := &w.pass
	p.Scale[lane], p.Best[lane], w.lanes[lane].mass = 1, math.Inf(-1), 1
	for j := range p.States {
		switch at := j*w.width + lane; w.arithmetic {
		case scaled:
			p.Belief[at] = b.Prob(j)
		case wide:
			p.Belief[at], p.Exponents[at] = b.Mantissas[j], b.Exponents[j]
		case logs:
			p.Belief[at] = b.Scores[j]
			p.Best[lane] = max(p.Best[lane], b.Scores[j])
		}
	}
}

// guess gives a lane a belief for want of a true one: equal weights, or with a spread above 1, weights up
// to 2^spread apart that differ from lane to lane.
func (w *worker) guess(lane, spread int) {
	p := &w.pass
	p.Scale[lane], p.Best[lane], w.lanes[lane].mass = 1, 0, 1
	for j := range p.States {
		log := 0.0
		if spread > 1 {
			log = -float64((j*5 + lane) % spread)
		}
		switch at := j*w.width + lane; w.arithmetic {
		case scaled:
			p.Belief[at] = kernel.Power(log)
		case wide:
			p.Belief[at], p.Exponents[at] = 1, log
		case logs:
			p.Belief[at] = log
		}
	}
}

// snapshot copies out a lane's belief.
func (w *worker) snapshot(lane int, b *Belief) {
	p, n := &w.pass, w.Model.States
	if w.arithmetic == logs {
		b.Scores = resize(b.Scores, n)
		for j := range n {
			b.Scores[j] = p.Belief[j*w.width+lane]
		}
		return
	}
	b.Mantissas, b.Exponents = resize(b.Mantissas, n), resize(b.Exponents, n)
	for j := range n {
		at := j*w.width + lane
		b.Mantissas[j], b.Exponents[j] = kernel.Widen(p.Belief[at] / w.lanes[lane].mass)
		if w.arithmetic == wide {
			b.Exponents[j] += p.Exponents[at]
		}
		if math.IsInf(b.Exponents[j], -1) {
			b.Mantissas[j] = 0
		}
	}
}

// canBeResumed reports whether a lane's belief, of this mass, is exact for whatever comes next. The guard of the
// next step would show that, but that step is in another batch. It holds if no state is near to underflow, or
// if every state gets enough from the others.
func (w *worker) canBeResumed(lane int, mass float64) bool {
	p := &w.pass
	if w.arithmetic != scaled || mass*p.Least >= kernel.ScaledFloor {
		return true
	}
	for j := range p.States {
		if p.Belief[j*w.width+lane] < kernel.ScaledFloor {
			return false
		}
	}
	return true
}
