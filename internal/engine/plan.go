package engine

import (
	"slices"

	"github.com/trellis-hmm/trellis/internal/kernel"
)

// A span is a stretch of the batch whose results one lane owns. It may hold many sequences. Where
// it is cut out of one, the lane runs through a margin of its neighbour's steps, by which time it
// should have forgotten the guess that it began from.
type span struct {
	from, to      int
	begin, end    int     // with the margins
	lead, trail   int     // the margins
	opens, closes *seam   // nil at the boundary of a sequence
	sequence      int     // the one that from lies in
	head          float64 // its part of that sequence's score, if it opens with a seam
	job           int     // that last ran it
}

func (s *span) window() int { return s.end - s.begin }

const (
	// Spans come in multiples of this, to fill the lanes of two threads.
	spanMultiple = 2 * kernel.Lanes
	// A span is at least this many times its margin, if the batch is long enough.
	spanPerMargin = 16
	shortestSpan  = 16
)

// rowCost is about how many steps of a lone chain cost as much as a row of eight lanes. A lone chain
// does best with a middling number of states, which fill its vectors and whose matrix stays in cache.
func (q *Query) rowCost() int {
	if n := q.Model.States; kernel.Active == kernel.AVX512 && (n <= 16 || n >= 256) {
		return 2
	}
	return 3
}

// idealSpan is long enough to pay for setting a pack up, and short enough for a pack's lattice to
// stay in cache.
func (q *Query) idealSpan() int {
	if q.Task == Smooth || q.Task == Expect {
		return max(128, 4096/q.cellValues())
	}
	return max(128, 12288/q.Model.States)
}

// longest finds the longest sequence.
func (q *Query) longest() (begin, length int) {
	last := 0
	for _, end := range q.ends {
		if end-last > length {
			begin, length = last, end-last
		}
		last = end
	}
	return begin, length
}

// cut divides the batch into spans of about one length. With no margin it cuts only between
// sequences. The result depends on the data alone, never on the number of threads.
func (q *Query) cut(spans []span, seams *[]seam, margin int) []span {
	count := 1
	if (len(q.ends) > 1 || margin > 0) && q.steps >= kernel.Lanes*shortestSpan {
		length := max(q.idealSpan(), spanPerMargin*margin)
		if q.Model.movesPerCell > 0 { // a step of margin costs more than a miss of the cache
			length *= 2
		}
		count = (q.steps + length*spanMultiple - 1) / (length * spanMultiple) * spanMultiple
		if q.steps/count < max(shortestSpan, 3*margin) {
			count = kernel.Lanes
		}
	}
	if count == 1 {
		return append(spans, span{to: q.steps})
	}
	if margin > 0 { // a wider one is cheap insurance
		margin, *seams = max(margin, q.steps/count/(2*spanPerMargin)), resize(*seams, count)
	}
	next, sequence := span{lead: margin, trail: margin}, 0
	for i := 1; i <= count; i++ {
		at := int(int64(q.steps) * int64(i) / int64(count))
		skipped, _ := slices.BinarySearch(q.ends[sequence:], at)
		sequence += skipped
		before, after := q.begin(sequence), q.ends[sequence]
		switch {
		case margin > 0 && min(at-before, after-at) > min(margin, q.steps/count/2):
			next.to, next.closes = at, &(*seams)[i-1]
		case at-before < after-at:
			next.to = before
		default:
			next.to = after
		}
		if next.to > next.from {
			spans = append(spans, next)
			next = span{from: next.to, opens: next.closes, lead: margin, trail: margin, sequence: sequence}
			if next.from == after {
				next.sequence++
			}
		}
	}
	return spans
}

// frame sets a span's window from its margin.
func (q *Query) frame(s *span) {
	s.begin, s.end = max(s.from-s.lead, q.begin(s.sequence)), s.to
	if s.closes != nil && q.Task.twoPass() {
		sequence, _ := slices.BinarySearch(q.ends, s.to)
		s.end = min(s.to+s.trail, q.ends[sequence])
	}
}

// pack appends to packs the spans, in groups that run side by side. Spans of like length go
// together, and one that would leave the other lanes idle goes alone.
func (q *Query) pack(packs [][]*span, spans []*span) [][]*span {
	for _, s := range spans {
		q.frame(s)
	}
	if len(spans) == 1 {
		return append(packs, spans)
	}
	slices.SortStableFunc(spans, func(a, b *span) int { return b.window() - a.window() })
	for len(spans) > 0 {
		size, useful := min(len(spans), kernel.Lanes), 0
		for _, s := range spans[:size] {
			useful += s.window()
		}
		if useful < q.rowCost()*spans[0].window() || q.alone {
			size = 1
		}
		packs = append(packs, spans[:size])
		spans = spans[size:]
	}
	return packs
}

// jobs is the number of groups that the packs are dealt into. Each group that learns needs
// statistics of its own, so that their sum does not depend on which thread ran it.
func (q *Query) jobs(packs int) int {
	if q.Task != Expect {
		return packs
	}
	const mostJobs, mostValues, workPerValue = 256, 1 << 25, 256
	size := len(q.Stats)
	work := int64(q.steps) * int64(len(q.Model.Moves.Typical().Probs)+16*q.Model.States)
	return min(packs, max(2, int(min(work/int64(workPerValue*size), mostJobs, int64(mostValues/size)))&^1))
}
