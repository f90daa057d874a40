package kernel

import "math"

// A lone chain of more states than the registers hold is vectorised across them. For that, each row of a
// tile is transposed, so that a cell's values lie side by side, and afterwards transposed back. The cells
// of a row that is not whole take the plain loops.

// A transposedRow has a list of values for each of its cells, padded to whole vectors.
type transposedRow struct {
	values  []float64
	streams [Lanes]*float64
	size    int
}

// prepare sizes the row for so many states, with this padding.
func (r *transposedRow) prepare(states int, padding float64) *transposedRow {
	r.size = Rows(states) * Lanes
	r.values = Resize(r.values, r.size*Lanes)
	for l := range Lanes {
		r.streams[l] = &r.values[l*r.size]
		for j := states; j < r.size; j++ {
			r.values[l*r.size+j] = padding
		}
	}
	return r
}

func (r *transposedRow) cell(c int) []float64 { return r.values[c%Lanes*r.size:][:r.size] }

func (r *transposedRow) load(tile []float64, first, n int) {
	Deinterleave(tile[first*n:][:n*Lanes], &r.streams, n)
}

func (r *transposedRow) store(tile []float64, first, n int) {
	Interleave(tile[first*n:][:n*Lanes], &r.streams, n)
}

// byRows runs the pass's cells in order: its whole rows transposed, where that pays, and the others plainly.
func (p *Pass) byRows(backwards bool, plain, transposed func(*Pass)) {
	from, to := p.From, p.To
	cuts := [...]int{from, Rows(from) * Lanes, to &^ (Lanes - 1), to}
	if p.Careful || Active == Portable || p.States <= Lanes || cuts[1] >= cuts[2] {
		plain(p)
		return
	}
	for part, run := range [...]func(*Pass){plain, transposed, plain} {
		if backwards {
			part = 2 - part
		}
		p.From, p.To = cuts[part], cuts[part+1]
		run(p)
	}
	p.From, p.To = from, to
}

func (p *Pass) forwardTransposed() {
	n, cells := p.States, p.transposed[0].prepare(p.States, 0)
	for first := p.From; first < p.To; first += Lanes {
		cells.load(p.Density, first, n)
		alpha := p.Belief
		for t := first; t < first+Lanes; t++ {
			if p.Marks[t] > 0 {
				copy(p.Predicted, p.Start)
				p.Scale[0] = 1
			} else {
				dense{}.sumOverOrigins(p, t, p.Predicted, alpha[:n])
				if p.Least < ScaledFloor*p.Scale[0] { // only then can a prediction be below the floor
					p.guard(p.Predicted[:n]...)
				}
			}
			alpha = cells.cell(t)
			mass := 0.0
			MulSum(alpha, p.Predicted, alpha, &p.Scale[0], &mass)
			p.endForwardStep(t, mass)
		}
		copy(p.Belief, alpha)
		cells.store(p.Lattice, first, n)
	}
}

func (p *Pass) backwardTransposed() {
	n := p.States
	bBetas, posteriors := p.transposed[0].prepare(n, 0), p.transposed[1].prepare(n, 0)
	for first := p.To - Lanes; first >= p.From; first -= Lanes {
		bBetas.load(p.Density, first, n)
		posteriors.load(p.Lattice, first, n)
		var totals [Lanes]float64
		for t := first + Lanes - 1; t >= first; t-- {
			scale, one, unused := Rescaler(p.MassBefore[t]), 1.0, 0.0
			bBeta := bBetas.cell(t)
			MulSum(bBeta, p.Beta, bBeta, &scale, &unused)
			MulSum(posteriors.cell(t), p.Beta, posteriors.cell(t), &one, &totals[t-first])
			p.stepBetaBack(dense{}, t, bBeta[:n], scale)
		}
		posteriors.store(p.Posterior, first, n)
		Divide(p.Posterior[first*n:], p.Posterior[first*n:], totals[:], n)
		if p.Counted != nil {
			for l, weight := range p.Counted[first:][:Lanes] {
				totals[l] /= weight // dividing by infinity zeroes a cell
			}
			bBetas.store(p.Arrived, first, n)
			Divide(p.Arrived[first*n:], p.Arrived[first*n:], totals[:], n)
		}
	}
}

func (p *Pass) viterbiTransposed() {
	n, cells := p.States, p.transposed[0].prepare(p.States, math.Inf(-1))
	for first := p.From; first < p.To; first += Lanes {
		cells.load(p.Density, first, n)
		delta := p.Belief
		for t := first; t < first+Lanes; t++ {
			switch {
			case p.Marks[t] > 0:
				copy(p.Predicted, p.Start)
				p.Best[0] = 0
			case p.Bounds != nil:
				p.maxOverOriginsTheCheaperWay(t, p.Predicted, delta[:n])
			default:
				dense{}.maxOverOrigins(p, t, p.Predicted, delta[:n])
			}
			delta = cells.cell(t)
			AddMax(delta, p.Predicted, &p.Best)
			p.account(t, p.Best[0])
			if p.Best[0] < p.Low[0] {
				p.Low[0] = p.Best[0]
			}
		}
		copy(p.Belief, delta)
		cells.store(p.Density, first, n)
	}
}

func (p *Pass) traceTransposed() {
	n, scores, state := p.States, p.transposed[0].prepare(p.States, math.Inf(-1)), int(p.Next[0])
	for first := p.To - Lanes; first >= p.From; first -= Lanes {
		scores.load(p.Density, first, n)
		for c := first + Lanes - 1; c >= first; c-- {
			if p.Marks[c] > 0 {
				state = n
			}
			var best [Lanes]float64
			cell := scores.cell(c)
			AddMax(cell, p.Arrivals[state*n:][:len(cell)], &best)
			for state = 0; state < n-1 && cell[state] != best[0]; {
				state++
			}
			p.Path[c] = int64(state)
		}
	}
	p.Next[0] = int64(state)
}

// mulSumPlain sets a multiple of eight numbers to x times the scaled y, and adds them to *sum.
func mulSumPlain(out, x, y []float64, scale, sum *float64) {
	for j := range out {
		out[j] = x[j] * (y[j] * *scale)
		*sum += out[j]
	}
}

// addMaxPlain adds prior, less best[0], to a multiple of eight scores. It then sets best to the largest.
func addMaxPlain(scores, prior []float64, best *[Lanes]float64) {
	top := math.Inf(-1)
	for j := range scores {
		scores[j] += prior[j] - best[0]
		if scores[j] > top {
			top = scores[j]
		}
	}
	spreadPlain(best[:], []float64{top})
}
