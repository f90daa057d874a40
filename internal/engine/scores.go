package engine

import (
	"math"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
)

// collect takes the scores that a lane owns among steps at to stop of the tile that begins at from,
// and its belief if stop is a seam. A seam never lies strictly between at and stop.
func (w *worker) collect(i, from, at, stop int) {
	l := &w.lanes[i]
	s := l.span
	w.collectScores(i, from, max(at, l.from), min(stop, l.to))
	if s.opens != nil && stop == l.from {
		w.snapshot(i, &s.opens.estimatedBelief)
		l.score.Add(-math.Log(l.mass))
	}
	if s.closes != nil && stop == l.to {
		w.snapshot(i, &s.closes.belief)
	}
}

// collectScores adds a lane's steps first to last to the scores of their sequences.
func (w *worker) collectScores(i, from, first, last int) {
	p, l := &w.pass, &w.lanes[i]
	for first < last {
		sequence := w.seek(l, l.begin+first)
		end := min(w.ends[sequence]-l.begin, l.to)
		first = min(end, last)
		cell := (first-1-from)*w.width + i
		l.score.Add(p.Total[cell])
		if first < end {
			return
		}
		score := l.score.Value()
		if w.arithmetic != logs {
			score += math.Log(p.Mass[cell])
		}
		l.score = prob.Sum{}
		if l.span.opens != nil && sequence == l.span.sequence {
			l.span.head = score
		} else {
			w.Scores[sequence] = score
		}
		l.sequence += w.collectWhole(i, sequence+1, l.begin+from, l.begin+last)
		first = max(first, w.ends[l.sequence]-l.begin)
	}
}

// collectWhole scores the sequences, from the one given, that end by row end in a lane whose tile
// begins at row origin. It returns their number.
func (w *worker) collectWhole(i, sequence, origin, end int) int {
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
	if w.arithmetic != logs && count > 0 {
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
