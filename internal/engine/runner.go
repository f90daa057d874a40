package engine

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/parallel"
	"github.com/trellis-hmm/trellis/internal/prob"
)

// A Runner answers one query at a time, and keeps its working memory for the next.
type Runner struct {
	Threads int // 0 means every core
	// Spare is a query that the runner's user may fill again and again, to reuse its memory.
	Spare Query

	workers []*worker
	spans   []span
	seams   []seam
	pending []*span
	packs   [][]*span
	jobs    []job
}

// A job is the packs that one thread takes at once.
type job struct {
	stats     Stats
	discarded bool
}

// Run answers q.
func (r *Runner) Run(q *Query) error {
	q.prepare()
	first := r.worker(0, q)
	q.alone = kernel.Active == kernel.Portable || first.boundsPay()
	settled, ok := r.attempt(q, first.findMargin())
	if ok && !settled {
		_, ok = r.attempt(q, 0)
	}
	if !ok {
		return first.diagnose()
	}
	r.merge(q)
	if !(q.Total >= -math.MaxFloat64) {
		return errors.New("the data are so unlikely under the model that their log-probability is out of range")
	}
	return nil
}

func (r *Runner) worker(i int, q *Query) *worker {
	if i == len(r.workers) {
		r.workers = append(r.workers, &worker{})
	}
	r.workers[i].Query = q
	return r.workers[i]
}

// attempt runs all spans, and again with wider margins those that disagree with a neighbour. It gives
// up, unsettled, once that would cost more than leaving the sequences whole.
func (r *Runner) attempt(q *Query, margin int) (settled, ok bool) {
	r.spans = q.cut(r.spans[:0], &r.seams, margin)
	r.pending = r.pending[:0]
	r.jobs = r.jobs[:0]
	for i := range r.spans {
		r.pending = append(r.pending, &r.spans[i])
	}
	for budget := 2 * q.rowCost() * q.steps; len(r.pending) > 0; r.review(q) {
		r.packs = q.pack(r.packs[:0], r.pending)
		for _, pack := range r.packs {
			budget -= pack[0].window() * min(len(pack), q.rowCost())
		}
		if budget < 0 && len(r.jobs) > 0 {
			return false, true
		}
		if !r.runPacks(q) {
			return false, false
		}
	}
	return true, true
}

// review lists the spans that must run again.
func (r *Runner) review(q *Query) {
	const growth = 3
	r.pending = r.pending[:0]
	for i := range r.spans {
		s := &r.spans[i]
		early := s.opens != nil && !q.agreesForwards(s.opens, s.from)
		late := s.closes != nil && !s.closes.agreesBackwards(q.Task)
		if early {
			s.lead = min(s.lead*growth, q.steps)
		}
		if late {
			s.trail = min(s.trail*growth, q.steps)
		}
		if early || late {
			r.pending = append(r.pending, s)
			r.jobs[s.job].discarded = true
		}
	}
	if q.Task == Expect && len(r.pending) > 0 { // their statistics are mixed with those of the whole job
		r.pending = r.pending[:0]
		for i := range r.spans {
			if s := &r.spans[i]; r.jobs[s.job].discarded {
				r.pending = append(r.pending, s)
			}
		}
	}
}

// runPacks deals the packs into new jobs and runs them. It reports whether all data were possible.
func (r *Runner) runPacks(q *Query) bool {
	first, count := len(r.jobs), q.jobs(len(r.packs))
	if cap(r.jobs) < first+count {
		r.jobs = append(r.jobs[:cap(r.jobs)], make([]job, first+count-cap(r.jobs))...)
	}
	r.jobs = r.jobs[:first+count]
	if count > 1 && parallel.Threads(r.Threads) > 1 {
		return r.runThreads(q, first, min(count, parallel.Threads(r.Threads)))
	}
	for i := range count {
		if !r.runJob(r.workers[0], first, i) {
			return false
		}
	}
	return true
}

func (r *Runner) runThreads(q *Query, first, threads int) bool {
	for t := range threads {
		r.worker(t, q)
	}
	var failed atomic.Bool
	parallel.For(threads, len(r.jobs)-first, func(thread, i int) {
		if !failed.Load() && !r.runJob(r.workers[thread], first, i) {
			failed.Store(true)
		}
	})
	return !failed.Load()
}

// runJob runs the i-th of the jobs that begin at first.
func (r *Runner) runJob(w *worker, first, i int) bool {
	j := &r.jobs[first+i]
	j.discarded = false
	if w.Task == Expect {
		j.stats = resize(j.stats, len(w.Stats))
		w.beginCounting(j.stats)
		defer w.finishCounting()
	}
	for p := i; p < len(r.packs); p += len(r.jobs) - first {
		for _, s := range r.packs[p] {
			s.job = first + i
		}
		if !w.run(r.packs[p]) {
			return false
		}
	}
	return true
}

// merge puts the spans' and jobs' results together, in a fixed order.
func (r *Runner) merge(q *Query) {
	var sum prob.Sum
	for i := range r.spans {
		if s := &r.spans[i]; s.opens != nil {
			if before := &r.spans[i-1]; before.opens == nil || before.sequence != s.sequence {
				sum = prob.Sum{}
				sum.Add(q.Scores[s.sequence])
			}
			sum.Add(s.head)
			q.Scores[s.sequence] = sum.Value()
		}
	}
	for i := 0; q.Task == Expect && q.Model.Weighted && i < len(q.Scores); i++ {
		q.Scores[i] *= q.Model.Weight(q.Data, q.begin(i))
	}
	sum = prob.Sum{}
	for run := range slices.Chunk(q.Scores, 16) { // too short to lose more than a digit
		part := 0.0
		for _, score := range run {
			part += score
		}
		sum.Add(part)
	}
	q.Total = sum.Value()
	merged := false
	for i := range r.jobs {
		switch j := &r.jobs[i]; {
		case q.Task != Expect || j.discarded:
		case merged:
			floats.Add(q.Stats, j.stats)
		default:
			q.Stats, j.stats, merged = j.stats, q.Stats, true
		}
	}
}
