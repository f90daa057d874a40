package engine

import (
	"math"

	"github.com/trellis-hmm/trellis/internal/kernel"
)

// forward runs the pack from first step to last, and reports whether that was exact. It leaves the last section's lattice.
func (w *worker) forward() bool {
	w.checkpoints = w.checkpoints[:0]
	for first := 0; first < w.length; first += w.sectionSteps {
		if w.Task.twoPass() && first+w.sectionSteps < w.length {
			w.saveCheckpoint()
		}
		if !w.forwardSection(first, true) {
			return false
		}
	}
	for i := 0; w.open() && i < w.width; i++ {
		l := &w.lanes[i]
		if w.reachesEnd(i) && !w.canBeResumed(i, l.mass) {
			return false
		}
		if w.Final != nil && l.span != nil && l.span.to == w.steps {
			w.snapshot(i, w.Final)
		}
	}
	return true
}

func (w *worker) forwardSection(first int, report bool) bool {
	if w.Task == Smooth || w.Task == Expect {
		w.keepFirstBelief()
	}
	end := min(first+w.sectionSteps, w.length)
	for from := first; from < end; from += w.tileSteps {
		if !w.forwardTile(from, min(from+w.tileSteps, end), from-first, report) {
			return false
		}
	}
	return true
}

// forwardTile runs steps from to to, which lie offset steps into their section.
func (w *worker) forwardTile(from, to, offset int, report bool) bool {
	p := &w.pass
	w.point(offset, to-from)
	if !w.load(from, to) {
		return false
	}
	w.emit(from, to)
	w.Model.kernels.fill(w)
	w.markBeginnings(from, to)
	seams := w.seamSteps
	for at := from; at < to; {
		for len(seams) > 0 && seams[0] <= at {
			seams = seams[1:]
		}
		stop := to
		if len(seams) > 0 {
			stop = min(stop, seams[0])
		}
		if w.Surprises != nil { // the difference of two running totals would lose digits
			stop = at + 1
		}
		p.Sum = [kernel.Lanes]float64{}
		for t := at; t < stop; t += w.callSteps {
			p.From, p.To = (t-from)*w.width, (min(t+w.callSteps, stop)-from)*w.width
			w.forwardKernel(p)
		}
		if !w.exact(from, at, stop) {
			return false
		}
		for i := range w.width {
			if w.Surprises != nil {
				w.surprise(i, at, (at-from)*w.width+i)
			}
			if w.arithmetic != logs {
				w.lanes[i].mass = p.Mass[(stop-1-from)*w.width+i]
			}
			if report && w.lanes[i].span != nil {
				w.collect(i, from, at, stop)
			}
		}
		at = stop
	}
	return !report || w.reportTile(from, to)
}

// reportTile hands over what a forward task gives for each step, and reports whether that was exact.
func (w *worker) reportTile(from, to int) bool {
	p := &w.pass
	if w.Model.End != nil && w.Final != nil && w.arithmetic != logs && !w.measureEnding(from, to) {
		return false
	}
	switch w.Task {
	case BestScores:
		w.deliver(p.Density, from, to)
	case Filter, Beliefs:
		kernel.Divide(p.Posterior, w.beliefs(), p.Mass, p.States)
		if w.Task == Beliefs && w.arithmetic == wide {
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
	if w.arithmetic == wide {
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
func (w *worker) clearMarks() {
	if w.marked {
		clear(w.pass.Marks)
		clear(w.pass.MarkedRows)
		w.marked = false
	}
}

func (w *worker) mark(cell int) {
	w.pass.Marks[cell], w.pass.MarkedRows[cell&^(kernel.Lanes-1)], w.marked = 1, 1, true
}

func (w *worker) markBeginnings(from, to int) {
	w.clearMarks()
	for i := range w.width {
		l := &w.lanes[i]
		first, end := l.begin+from, l.begin+to
		sequence := w.seek(l, first)
		if w.begins(sequence, first) {
			w.mark(i)
		}
		for _, row := range w.ends[sequence:] {
			if row >= end {
				break
			}
			w.mark((row-first)*w.width + i)
		}
	}
}

// begins reports whether a row is the very first of its sequence.
func (q *Query) begins(sequence, row int) bool {
	return q.begin(sequence) == row && (row > 0 || q.Entry == nil)
}
