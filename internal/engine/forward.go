package engine

import (
	"math"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
)

// forward runs the pack from first step to last. It leaves the last section's lattice.
func (w *worker) forward() bool {
	w.checkpoints = w.checkpoints[:0]
	for from := 0; from < w.length; from += w.sectionSteps {
		if p := &w.pass; w.Task.twoPass() && from+w.sectionSteps < w.length {
			w.checkpoints = append(append(append(w.checkpoints, p.Scale[:]...), p.Predicted...), p.Exponents...)
		}
		if !w.forwardSection(from, true) {
			return false
		}
	}
	for i := range w.width {
		if l := &w.lanes[i]; w.Final != nil && l.span != nil && l.span.to == w.steps {
			w.snapshot(i, w.Final)
		}
	}
	return true
}

// replay computes again the latest section that has a checkpoint, and drops that.
func (w *worker) replay(from int) {
	p := &w.pass
	for _, part := range [...][]float64{p.Exponents, p.Predicted, p.Scale[:]} {
		keep := len(w.checkpoints) - len(part)
		copy(part, w.checkpoints[keep:])
		w.checkpoints = w.checkpoints[:keep]
	}
	w.use(w.method)
	w.forwardSection(from, false)
}

func (w *worker) forwardSection(first int, report bool) bool {
	end := min(first+w.sectionSteps, w.length)
	for from := first; from < end; from += w.tileSteps {
		if !w.forwardTile(from, min(from+w.tileSteps, end), from-first, report) {
			return false
		}
	}
	return true
}

// aim points the pass at the part of the section that holds some steps.
func (w *worker) aim(offset, steps int) {
	p, n := &w.pass, w.Model.States
	first, cells := offset*w.width, kernel.Rows(steps*w.width)*kernel.Lanes
	p.Density, p.Mass = w.density[first*n:][:cells*n], w.mass[first:][:cells]
	if w.method != logs {
		p.Lattice = w.lattice[first*n:][:cells*n]
	}
	if w.Model.Varies() {
		p.Varying = w.moves[first*n*n:][:cells*n*n]
	}
}

// forwardTile runs steps from to to, which lie offset steps into their section.
func (w *worker) forwardTile(from, to, offset int, report bool) bool {
	p := &w.pass
	w.aim(offset, to-from)
	if !w.load(from, to) {
		return false
	}
	w.emit(from, to)
	if w.Model.Varies() {
		w.vary(from, to, offset)
	}
	w.markBeginnings(from, to)
	events := w.events
	for at := from; at < to; {
		for len(events) > 0 && events[0] <= at {
			events = events[1:]
		}
		stop := to
		if len(events) > 0 {
			stop = min(stop, events[0])
		}
		if w.Surprises != nil { // the difference of two running totals would lose digits
			stop = at + 1
		}
		p.Sum = [kernel.Lanes]float64{}
		for t := at; t < stop; t += w.callSteps {
			p.From, p.To = (t-from)*w.width, (min(t+w.callSteps, stop)-from)*w.width
			w.advance(p)
		}
		if !w.exact(from, at, stop) {
			return false
		}
		for i := range w.width {
			if w.Surprises != nil {
				w.surprise(i, at, (at-from)*w.width+i)
			}
			if w.method != logs {
				w.lanes[i].mass = p.Mass[(stop-1-from)*w.width+i]
			}
			if report && w.lanes[i].span != nil {
				w.harvest(i, from, at, stop)
			}
		}
		at = stop
	}
	return !report || w.reportTile(from, to)
}

// reportTile hands over what a forward task gives for each step, and reports whether that was exact.
func (w *worker) reportTile(from, to int) bool {
	p := &w.pass
	if w.Model.End != nil && w.Final != nil && w.method != logs && !w.measureEnding(from, to) {
		return false
	}
	switch w.Task {
	case BestScores:
		w.deliver(p.Density, from, to)
	case Filter, Beliefs:
		kernel.Divide(p.Posterior, w.beliefs(), p.Mass, p.States)
		if w.Task == Beliefs && w.method == wide {
			w.keepTiny((to - from) * w.width)
		}
		w.deliver(p.Posterior, from, to)
	default:
	}
	return true
}

// keepTiny puts logs in place of the tile's tiny beliefs.
func (w *worker) keepTiny(cells int) {
	p := &w.pass
	for c := range cells {
		for at, j := kernel.At(c, p.States), 0; j < p.States; at, j = at+kernel.Lanes, j+1 {
			if exponent := p.Lattice[at]; exponent < scaledExponents && !math.IsInf(exponent, -1) {
				p.Posterior[at] = math.Log(p.Density[at]/p.Mass[c]) + exponent*math.Ln2
			}
		}
	}
}

// beliefs is the tile of forward results as plain numbers, which add up to Mass.
func (w *worker) beliefs() []float64 {
	if w.method == wide {
		return w.pass.Posterior
	}
	return w.pass.Lattice
}

// exact checks the guard after steps at to stop of the tile that begins at from.
func (w *worker) exact(from, at, stop int) bool {
	p := &w.pass
	for i := range w.width {
		if p.Low[i] >= w.floor && !math.IsNaN(p.Sum[i]) {
			continue
		}
		for t := at; p.Careful && t < stop; t++ {
			if total := p.Total[t-from]; !(total >= -math.MaxFloat64) {
				if math.IsInf(total, -1) {
					w.impossible = w.lanes[0].begin + t
				}
				break
			}
		}
		return false
	}
	return true
}

// clearMarks costs nothing within a long sequence, where there are none.
func (w *worker) clearMarks(cells int) []float64 {
	if w.marked {
		clear(w.pass.Marks)
		w.marked = false
	}
	return w.pass.Marks[:cells]
}

func (w *worker) markBeginnings(from, to int) {
	marks := w.clearMarks((to - from) * w.width)
	for i := range w.width {
		l := &w.lanes[i]
		first, end := l.begin+from, l.begin+to
		sequence := w.seek(l, first)
		if w.begins(sequence, first) {
			marks[i], w.marked = 1, true
		}
		for _, row := range w.ends[sequence:] {
			if row >= end {
				break
			}
			marks[(row-first)*w.width+i], w.marked = 1, true
		}
	}
}

// begins reports whether a row is the very first of its sequence.
func (q *Query) begins(sequence, row int) bool {
	return q.begin(sequence) == row && (row > 0 || q.Entry == nil)
}

// harvest takes the scores that a lane owns among steps at to stop of the tile that begins at from,
// and its belief if stop is a seam. A seam never lies strictly between at and stop.
func (w *worker) harvest(i, from, at, stop int) {
	p, l := &w.pass, &w.lanes[i]
	s := l.span
	if first, last := max(at, l.from), min(stop, l.to); first < last {
		for sequence := w.seek(l, l.begin+first); first < last; sequence++ {
			end := min(w.ends[sequence]-l.begin, l.to)
			first = min(end, last)
			cell := (first-1-from)*w.width + i
			l.score.Add(p.Total[cell])
			if first < end {
				break
			}
			score := l.score.Value()
			if w.method != logs {
				score += math.Log(p.Mass[cell])
			}
			l.score = (prob.Sum{})
			if s.opens != nil && sequence == s.sequence {
				s.head = score
			} else {
				w.Scores[sequence] = score
			}
			if whole := w.harvestWhole(i, sequence+1, l.begin+from, l.begin+last); whole > 0 {
				sequence += whole
				first = w.ends[sequence] - l.begin
			}
			l.sequence = sequence
		}
	}
	if s.opens != nil && stop == l.from {
		w.snapshot(i, &s.opens.estimatedBelief)
		l.score.Add(-math.Log(l.mass))
	}
	if s.closes != nil && stop == l.to {
		w.snapshot(i, &s.closes.belief)
	}
}

// harvestWhole scores the sequences, from the one given, that end by row end in a lane whose tile
// begins at row origin. It returns their number.
func (w *worker) harvestWhole(i, sequence, origin, end int) int {
	p, masses, scores := &w.pass, w.masses[:0], w.Scores[sequence:]
	count, offset := 0, i-(1+origin)*w.width
	for _, row := range w.ends[sequence:] {
		if row > end {
			break
		}
		scores[count] = p.Total[row*w.width+offset]
		masses = append(masses, p.Mass[row*w.width+offset])
		count++
	}
	w.masses = masses
	if w.method != logs && count > 0 {
		w.masses = append(w.masses, ones[:]...)
		kernel.Log(w.masses[:kernel.Rows(count)*kernel.Lanes])
		for k, log := range w.masses[:count] {
			scores[k] += log
		}
	}
	return count
}

// surprise records that of a lane's step, which was run alone.
func (w *worker) surprise(i, step, cell int) {
	p, l := &w.pass, &w.lanes[i]
	if l.from <= step && step < l.to {
		before := l.mass
		if p.Marks[cell] > 0 {
			before = 1
		}
		w.Surprises[l.begin+step] = -p.Total[cell] - math.Log(p.Mass[cell]/before)
	}
}
