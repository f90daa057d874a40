package engine

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/kernel"
)

// backward runs the pack from last step to first, over what forward left.
func (w *worker) backward() {
	if w.Task == Decode {
		clear(w.pass.Next[:]) // the kernels need it to be a state, even where they pass it over
	} else {
		w.beginBackward()
	}
	lowest := w.length // no lane needs its leading margin
	for i := range w.width {
		if l := &w.lanes[i]; l.span != nil {
			lowest = min(lowest, l.from)
		}
	}
	lastSection := (w.length - 1) / w.sectionSteps * w.sectionSteps
	for first := lastSection; first+w.sectionSteps > lowest; first -= w.sectionSteps {
		if first < lastSection {
			w.replay(first)
		}
		end := min(first+w.sectionSteps, w.length)
		lastTile := first + (end-first-1)/w.tileSteps*w.tileSteps
		for from := lastTile; from >= first && from+w.tileSteps > lowest; from -= w.tileSteps {
			w.backwardTile(from, min(from+w.tileSteps, end), from-first)
		}
	}
	for i := 0; w.Entry != nil && i < w.width; i++ {
		if l := &w.lanes[i]; l.span != nil && l.span.from == 0 {
			w.findOpening(i)
		}
	}
}

// reachesEnd reports whether a lane's last step is the batch's.
func (w *worker) reachesEnd(lane int) bool { return w.lanes[lane].begin+w.length == w.steps }

// beginBackward sets what each lane knows of its last step: the query's Exit, or else its belief alone.
func (w *worker) beginBackward() {
	p := &w.pass
	for i := range w.width {
		known := w.Exit != nil && w.reachesEnd(i)
		for j := range p.States {
			switch at := j*w.width + i; {
			case w.arithmetic == wide && known:
				p.Smoothed[at] = w.Exit[j]
			case w.arithmetic == wide:
				p.Smoothed[at] = p.Belief[at] * kernel.Power(p.Exponents[at]) / w.lanes[i].mass
			case !known:
				p.Beta[at] = p.Scale[i]
			case p.Belief[at] > 0:
				p.Beta[at] = min(w.Exit[j]/p.Belief[at], 1/kernel.ScaledFloor/kernel.ScaledFloor)
			default:
				p.Beta[at] = 0
			}
		}
	}
}

// findOpening takes a lane, which has gone back through the batch's first row, to the step before.
func (w *worker) findOpening(lane int) {
	p, n := &w.pass, w.Model.States
	w.Opening = resize(w.Opening, n)
	clear(w.Opening)
	if w.Task == Decode {
		state, _ := w.Model.MovesInto(w.Data, 0).BestOrigin(w.Entry.Scores, w.Path[0])
		w.Opening[state] = 1
		return
	}
	for j := range n {
		if at := j*w.width + lane; w.arithmetic == wide {
			w.Opening[j] = p.Smoothed[at]
		} else {
			w.Opening[j] = w.Entry.Prob(j) * p.Beta[at]
		}
	}
	floats.Scale(1/floats.Sum(w.Opening), w.Opening)
}

func (w *worker) backwardTile(from, to, offset int) {
	p, steps := &w.pass, to-from
	w.point(offset, steps)
	if w.Task == Decode {
		w.markEnds(from, to)
	} else {
		w.markBeginnings(from, to)
		w.pointBefore(offset, steps)
	}
	if w.Task == Expect {
		w.markCounted(from, to)
	}
	for t := (steps - 1) / w.callSteps * w.callSteps; t >= 0; t -= w.callSteps {
		p.From, p.To = t*w.width, min(t+w.callSteps, steps)*w.width
		w.backwardKernel(p)
	}
	if len(w.seamSteps) > 0 {
		w.recordSeams(from, to)
	}
	switch w.Task {
	case Expect:
		w.count(from, to)
	case Decode:
		w.deliverPath(from, to)
	default:
		w.deliver(p.Posterior, from, to)
	}
}

// markEnds marks the cells that end a sequence, for Trace. Each lane's path also ends at its last step: in the
// state that the query's Exit names, or else in the best, which inside a sequence is a guess.
func (w *worker) markEnds(from, to int) {
	cells := (to - from) * w.width
	w.clearMarks()
	for i := range w.width {
		l := &w.lanes[i]
		first, end := l.begin+from, l.begin+to
		for _, row := range w.ends[w.seek(l, first):] {
			if row > end {
				break
			}
			w.mark((row-1-first)*w.width + i)
		}
		if to < w.length {
			continue
		}
		last := cells - w.width + i
		w.mark(last)
		for j := 0; j < len(w.Exit) && w.reachesEnd(i); j++ {
			w.pass.Density[kernel.At(last, len(w.Exit))+j*kernel.Lanes] = math.Log(w.Exit[j])
		}
	}
}

func (w *worker) recordSeams(from, to int) {
	for i := range w.width {
		l := &w.lanes[i]
		if l.span == nil {
			continue
		}
		if s := l.span.opens; s != nil && from <= l.from && l.from < to {
			w.posteriorAt(&s.posterior, (l.from-from)*w.width+i)
		}
		if s := l.span.closes; s != nil && from <= l.to && l.to < to {
			w.posteriorAt(&s.estimatedPosterior, (l.to-from)*w.width+i)
		}
	}
}

// posteriorAt copies out a cell's posterior. That of a path is 1 for its state.
func (w *worker) posteriorAt(out *[]float64, cell int) {
	p := &w.pass
	posterior := resize(*out, p.States)
	*out = posterior
	if w.Task == Decode {
		clear(posterior)
		posterior[p.Path[cell]] = 1
		return
	}
	for j := range posterior {
		posterior[j] = p.Posterior[kernel.At(cell, p.States)+j*kernel.Lanes]
	}
}
