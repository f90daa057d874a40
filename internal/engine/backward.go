package engine

import "github.com/trellis-hmm/trellis/internal/kernel"

// backward runs the pack from last step to first, over what forward left.
func (w *worker) backward() {
	w.leave()
	last := (w.length - 1) / w.sectionSteps * w.sectionSteps
	lowest := w.length // no lane needs its leading margin
	for i := range w.width {
		if l := &w.lanes[i]; l.span != nil {
			lowest = min(lowest, l.from)
		}
	}
	for first := last; first+w.sectionSteps > lowest; first -= w.sectionSteps {
		if first < last {
			w.replay(first)
		}
		if w.method == scaled && !w.Model.Moves.Typical().Sparse() {
			_, w.pass.Moves = w.Model.Moves.Typical().Scaled()
		}
		end := min(first+w.sectionSteps, w.length)
		for from := first + (end-first-1)/w.tileSteps*w.tileSteps; from >= first && from+w.tileSteps > lowest; from -= w.tileSteps {
			w.backwardTile(from, min(from+w.tileSteps, end), from-first)
		}
	}
}

// goesOn reports whether the step after a lane's last is known, from the query's Exit.
func (w *worker) goesOn(l *lane) bool { return w.Exit != nil && l.begin+w.length == w.steps }

// leave sets what each lane knows of the step after its last.
func (w *worker) leave() {
	p := &w.pass
	clear(p.Ahead)
	for i := range w.width {
		p.Next[i] = 0
		if !w.goesOn(&w.lanes[i]) {
			continue
		}
		for j, v := range w.Exit {
			switch at := j*w.width + i; w.method {
			case scaled:
				p.Ahead[at] = v / (p.Predicted[at] * p.Scale[i])
			case wide:
				p.Ahead[at] = v
			case logs:
				p.Next[i] = int64(v)
			}
		}
	}
}

func (w *worker) backwardTile(from, to, offset int) {
	p := &w.pass
	w.aim(offset, to-from)
	w.markEnds(from, to)
	if w.Task == Expect {
		w.markCounted(from, to)
	}
	for t := (to - from - 1) / w.callSteps * w.callSteps; t >= 0; t -= w.callSteps {
		p.From, p.To = t*w.width, min(t+w.callSteps, to-from)*w.width
		switch {
		case w.Model.Varies():
			w.backwardVarying()
		case w.method == scaled && w.Model.Moves.Typical().Sparse():
			kernel.BackwardSparse(p)
		case w.method == scaled:
			kernel.Backward(p)
		case w.method == wide:
			kernel.BackwardWide(p)
		case w.Model.Moves.Typical().Sparse():
			kernel.TraceSparse(p, w.Model.Moves.Typical().Edges().First)
		case w.width == 1:
			kernel.TraceAlone(p)
		default:
			kernel.Trace(p)
		}
	}
	if len(w.events) > 0 || w.Entry != nil {
		w.recordSeams(from, to)
	}
	switch w.Task {
	case Expect:
		w.count(from, to, offset)
	case Decode:
		w.deliverPath(from, to)
	default:
		w.deliver(p.Posterior, from, to)
	}
}

// markEnds also ends each lane at its last step, which inside a sequence is a guess.
func (w *worker) markEnds(from, to int) {
	marks := w.clearMarks((to - from) * w.width)
	for i := range w.width {
		l := &w.lanes[i]
		first, end := l.begin+from, l.begin+to
		for _, row := range w.ends[w.seek(l, first):] {
			if row > end {
				break
			}
			marks[(row-1-first)*w.width+i], w.marked = 1, true
		}
		if last := &marks[len(marks)-w.width+i]; to == w.length {
			*last, w.marked = 1, true
			if w.goesOn(l) {
				*last = 0
			}
		}
	}
}

func (w *worker) recordSeams(from, to int) {
	for i := range w.width {
		l := &w.lanes[i]
		if l.span == nil {
			continue
		}
		if w.Entry != nil && l.span.from == 0 && from == 0 {
			w.Opening = w.result(w.Opening[:0], i)
		}
		if s := l.span.opens; s != nil && from <= l.from && l.from < to {
			s.posterior = w.result(s.posterior[:0], (l.from-from)*w.width+i)
		}
		if s := l.span.closes; s != nil && from <= l.to && l.to < to {
			s.estimatedPosterior = w.result(s.estimatedPosterior[:0], (l.to-from)*w.width+i)
		}
	}
}

// result appends a cell's posterior, or its state on the path.
func (w *worker) result(out []float64, cell int) []float64 {
	p := &w.pass
	if w.Task == Decode {
		return append(out, float64(p.Path[cell]))
	}
	for j := range p.States {
		out = append(out, p.Posterior[kernel.At(cell, p.States)+j*kernel.Lanes])
	}
	return out
}
