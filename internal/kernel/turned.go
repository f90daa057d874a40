package kernel

import "math"

// A lone chain of more states than the registers hold is vectorised across them. For that, each row of a
// tile is turned, so that a cell's values lie side by side, and afterwards turned back. The cells of a
// row that is not whole take the plain loops.

// A turned row has a list of values for each of its cells, padded to whole vectors.
type turned struct {
	values  []float64
	streams [Lanes]*float64
	size    int
}

// turnedRow readies one of the pass's three, with this padding.
func (p *Pass) turnedRow(which int, padding float64) *turned {
	t, size := &p.turned[which], Rows(p.States)*Lanes
	t.values, t.size = Resize(t.values, size*Lanes), size
	for l := range Lanes {
		t.streams[l] = &t.values[l*size]
		for j := p.States; j < size; j++ {
			t.values[l*size+j] = padding
		}
	}
	return t
}

func (t *turned) cell(c int) []float64 { return t.values[c%Lanes*t.size:][:t.size] }

func (t *turned) load(tile []float64, first, n int) {
	Deinterleave(tile[first*n:][:n*Lanes], &t.streams, n)
}

func (t *turned) store(tile []float64, first, n int) {
	Interleave(tile[first*n:][:n*Lanes], &t.streams, n)
}

// split runs the pass's cells in order: its whole rows by whole, where that pays, and the others by plain.
func (p *Pass) split(backwards bool, plain, whole func(*Pass)) {
	from, to := p.From, p.To
	cuts := [...]int{from, Rows(from) * Lanes, to &^ (Lanes - 1), to}
	if p.Careful || Active == Portable || p.States <= Lanes || cuts[1] >= cuts[2] {
		plain(p)
		return
	}
	for part, run := range [...]func(*Pass){plain, whole, plain} {
		if backwards {
			part = 2 - part
		}
		p.From, p.To = cuts[part], cuts[part+1]
		run(p)
	}
	p.From, p.To = from, to
}

func (p *Pass) forwardTurned() {
	n, beliefs := p.States, p.turnedRow(0, 0)
	for first := p.From; first < p.To; first += Lanes {
		beliefs.load(p.Density, first, n)
		for c := first; c < first+Lanes; c++ {
			if p.Marks[c] > 0 {
				copy(p.Predicted, p.Start)
				p.Scale[0] = 1
			}
			p.account(c, -Exponent(p.Scale[0])*math.Ln2)
			belief := beliefs.cell(c)
			p.Mass[c] = 0
			Weigh(belief, p.Predicted, belief, &p.Scale[0], &p.Mass[c])
			p.Scale[0] = Rescaler(p.Mass[c])
			p.propagateInTurns(Propagate, p.Predicted, belief[:n])
			if !(p.Mass[c]*p.Least >= ScaledFloor) { // only then can a prediction be below it
				p.guard()
			}
		}
		beliefs.store(p.Lattice, first, n)
	}
}

func (p *Pass) backwardTurned() {
	n := p.States
	aheads := p.turnedRow(0, 0)
	posteriors := p.turnedRow(1, 0)
	rights := p.turnedRow(2, 0)
	for first := p.To - Lanes; first >= p.From; first -= Lanes {
		aheads.load(p.Density, first, n)
		posteriors.load(p.Lattice, first, n)
		var totals [Lanes]float64
		ahead := p.Ahead
		for c := first + Lanes - 1; c >= first; c-- {
			if p.Marks[c] > 0 {
				for j := range n {
					p.Scratch[j] = 1
				}
			} else {
				p.propagateInTurns(Propagate, p.Scratch, ahead[:n])
			}
			if p.Counted != nil {
				copy(rights.cell(c), ahead[:n])
			}
			scale, one, unused := Rescaler(p.Mass[c]), 1.0, 0.0
			ahead = aheads.cell(c)
			Weigh(ahead, p.Scratch, ahead, &scale, &unused)
			Weigh(posteriors.cell(c), p.Scratch, posteriors.cell(c), &one, &totals[c-first])
		}
		copy(p.Ahead, ahead)
		posteriors.store(p.Posterior, first, n)
		Divide(p.Posterior[first*n:], p.Posterior[first*n:], totals[:], n)
		if p.Counted != nil {
			for l, weight := range p.Counted[first:][:Lanes] {
				totals[l] /= weight // dividing by infinity zeroes a cell
			}
			rights.store(p.Right, first, n)
			Divide(p.Left[first*n:], p.Lattice[first*n:], totals[:], n)
		}
	}
}

func (p *Pass) viterbiTurned() {
	n, scores := p.States, p.turnedRow(0, math.Inf(-1))
	var best [Lanes]float64 // of the step before, which Predicted still includes
	for first := p.From; first < p.To; first += Lanes {
		scores.load(p.Density, first, n)
		for c := first; c < first+Lanes; c++ {
			if p.Marks[c] > 0 {
				copy(p.Predicted, p.Start)
				best[0] = 0
			}
			Lift(scores.cell(c), p.Predicted, &best)
			p.account(c, best[0])
			if best[0] < p.Low[0] {
				p.Low[0] = best[0]
			}
			p.propagateInTurns(PropagateMax, p.Predicted, scores.cell(c)[:n])
		}
		scores.store(p.Density, first, n)
	}
	for j := range n {
		p.Predicted[j] -= best[0]
	}
}

func (p *Pass) traceTurned() {
	n, scores, state := p.States, p.turnedRow(0, math.Inf(-1)), int(p.Next[0])
	for first := p.To - Lanes; first >= p.From; first -= Lanes {
		scores.load(p.Density, first, n)
		for c := first + Lanes - 1; c >= first; c-- {
			if p.Marks[c] > 0 {
				state = n
			}
			var best [Lanes]float64
			cell := scores.cell(c)
			Lift(cell, p.Arrivals[state*n:][:len(cell)], &best)
			for state = 0; state < n-1 && cell[state] != best[0]; {
				state++
			}
			p.Path[c] = int64(state)
		}
	}
	p.Next[0] = int64(state)
}

// weighPlain sets a multiple of eight numbers to x times the scaled y, and adds them to *sum.
func weighPlain(out, x, y []float64, scale, sum *float64) {
	for j := range out {
		out[j] = x[j] * (y[j] * *scale)
		*sum += out[j]
	}
}

// liftPlain adds prior, less best[0], to a multiple of eight scores. It then sets best to the largest.
func liftPlain(scores, prior []float64, best *[Lanes]float64) {
	top := math.Inf(-1)
	for j := range scores {
		scores[j] += prior[j] - best[0]
		if scores[j] > top {
			top = scores[j]
		}
	}
	spreadPlain(best[:], []float64{top})
}
