package lookback

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/transition"
)

// A Lagger smooths each step by the Lag steps after it.
//
// A posterior goes one step back through a matrix of probabilities, which depends only on the belief
// there and the moves out of it. A short lag applies Lag of them for every answer. A long one keeps products of them, in two
// parts as a queue is made of two stacks, so that an answer's cost does not grow with the lag.
type Lagger struct {
	*Records
	Lag int

	now, next, ratio, shares []float64
	from                     []int
}

// A Window is the latest steps of one sequence.
type Window struct {
	// steps holds, for each, its belief and then one over its prediction; or zeros, where some part of
	// that is too small to be trusted.
	steps []float64
	moves []*transition.Matrix // into each
	// front has, for the oldest steps, the newest first, the product from that step to the last of them.
	// back is the product over the others. Row j of a product is where state j's weight goes.
	front, back []float64
}

// Push takes the records of a sequence's next steps, and appends the answers that are due to out.
func (l *Lagger) Push(w *Window, records, out []float64) []float64 {
	n := l.states
	if l.now == nil {
		l.now, l.next, l.ratio = make([]float64, n), make([]float64, n), make([]float64, n)
	}
	const mostProducts = 1 << 22
	long := l.Lag > 4*n && l.Lag < mostProducts/n/n
	for record := range slices.Chunk(records, l.size) {
		l.keep(w, record)
		belief(record[:n]).plain(l.now)
		count := len(w.moves)
		if long && len(w.front) > 0 {
			l.extend(w, count-2)
		}
		if count <= l.Lag {
			continue
		}
		if long {
			l.throughProducts(w)
		} else {
			for t := count - 2; t >= 0; t-- {
				l.stepBack(w, t)
			}
		}
		out = appendNormalised(out, l.now)
		w.steps, w.moves = w.steps[2*n:], w.moves[1:]
	}
	return out
}

// keep adds a step to the window.
func (l *Lagger) keep(w *Window, record []float64) {
	n, into, trusted := l.states, l.into(record), false
	if len(w.steps) > 0 {
		before := w.steps[len(w.steps)-2*n:][:n]
		into.Advance(l.ratio, before)
		trusted = floats.Min(before) >= 0 && floats.Min(l.ratio) >= kernel.ScaledFloor
	}
	w.moves = append(w.moves, into)
	w.steps = append(w.steps, record[:n]...)
	for _, predicted := range l.ratio {
		inverse := 0.0
		if trusted {
			inverse = 1 / predicted
		}
		w.steps = append(w.steps, inverse)
	}
}

// End appends the answers for the rest of a sequence.
func (l *Lagger) End(w *Window, out []float64) []float64 {
	n, first := l.states, len(out)
	count := len(w.moves)
	out = append(out, make([]float64, count*n)...)
	for t := count - 1; t >= 0; t-- {
		if t == count-1 {
			belief(w.steps[2*t*n:][:n]).plain(l.now)
		} else {
			l.stepBack(w, t)
		}
		appendNormalised(out[:first+t*n], l.now)
	}
	return out
}

func appendNormalised(out, p []float64) []float64 {
	sum := floats.Sum(p)
	for _, v := range p {
		out = append(out, v/sum)
	}
	return out
}

// stepBack turns now, a posterior of the step after t, into that of step t.
func (l *Lagger) stepBack(w *Window, t int) {
	const negligible = 1e-290 // keeps subnormal numbers out
	n := l.states
	b, inverse := belief(w.steps[2*t*n:][:n]), w.steps[(2*t+3)*n:][:n]
	l.now, l.next = l.next, l.now
	if inverse[0] == 0 {
		clear(l.now)
		for j, weight := range l.next {
			if weight > negligible {
				l.from, l.shares = b.origins(w.moves[t+1], j, l.from, l.shares)
				for k, i := range l.from {
					l.now[i] += weight * l.shares[k]
				}
			}
		}
		return
	}
	for j, weight := range l.next {
		l.ratio[j] = weight * inverse[j]
	}
	w.moves[t+1].Retrace(l.now, l.ratio)
	for i, v := range b {
		l.now[i] *= v
		if l.now[i] < negligible {
			l.now[i] = 0
		}
	}
}

// through turns now into its image under a product.
func (l *Lagger) through(product []float64) {
	l.now, l.next = l.next, l.now
	clear(l.now)
	for j, weight := range l.next {
		for i, v := range product[j*len(l.now):][:len(l.now)] {
			l.now[i] += weight * v
		}
	}
}

func identity(out []float64, n int) []float64 {
	out = append(out[:0], make([]float64, n*n)...)
	for j := range n {
		out[j*(n+1)] = 1
	}
	return out
}

// extend adds step t to the back product. It leaves now as it was.
func (l *Lagger) extend(w *Window, t int) {
	n := l.states
	w.back = append(w.back, l.now...)
	for j := range n {
		clear(l.now)
		l.now[j] = 1
		l.stepBack(w, t)
		l.through(w.back)
		w.back = append(w.back, l.now...)
	}
	copy(l.now, w.back[n*n:])
	w.back = w.back[:copy(w.back, w.back[n*n+n:])]
}

// throughProducts takes now, the newest belief, back to the oldest step, and drops that step's product.
func (l *Lagger) throughProducts(w *Window) {
	n := l.states
	if len(w.front) == 0 {
		newest := slices.Clone(l.now)
		w.back = identity(w.back, n)
		for t, later := l.Lag-1, w.back; t >= 0; t, later = t-1, w.front[len(w.front)-n*n:] {
			for j := range n {
				copy(l.now, later[j*n:])
				l.stepBack(w, t)
				w.front = append(w.front, l.now...)
			}
		}
		copy(l.now, newest)
	}
	oldest := len(w.front) - n*n
	l.through(w.back)
	l.through(w.front[oldest:])
	w.front = w.front[:oldest]
}
