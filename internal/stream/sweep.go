package stream

import (
	"cmp"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/parallel"
)

// A sweep runs one task over the pieces of a block, each joined to its sequence's other pieces.
type sweep struct {
	task  engine.Task
	model *engine.Model
	// entries has a belief for each piece that resumes a sequence. finals, if not nil, receives one
	// for each piece that goes on; exits, if not nil, has the Exit of each. openings, if not nil,
	// receives an Opening for each piece that resumes. All are laid out piece after piece.
	entries, finals, exits, openings []float64
	endings                          []float64               // if not nil, receives the Ending of each piece that goes on
	starts                           map[int32]*engine.Model // see State
	goesOn                           func(piece int) bool

	Results
}

// Results are those of a query, for the rows of a block or a batch.
type Results struct {
	Scores           []float64 // by piece
	Probs, Surprises []float64
	Path             []int32
	Stats            engine.Stats // added to
}

// beliefAt is the i-th of the beliefs that lie end to end.
func beliefAt(task engine.Task, flat []float64, i, states int) engine.Belief {
	size := task.BeliefSize(states)
	return task.BeliefIn(flat[i*size:][:size])
}

// A stretch is as many pieces as the engine can take at once: only the first of them may resume a
// sequence, and only the last go on.
type stretch struct{ first, last, from, to int }

func (s *sweep) stretches(b *Block) []stretch {
	all := make([]stretch, 0, len(b.IDs))
	for first, from := 0, 0; first < len(b.IDs); {
		last, to := first, from+b.Data.Lengths[first]
		for last+1 < len(b.IDs) && !s.goesOn(last) && b.Offsets[last+1] == 0 {
			last++
			to += b.Data.Lengths[last]
		}
		all = append(all, stretch{first, last, from, to})
		first = last + 1
		from = to
	}
	return all
}

var spareRunners = sync.Pool{New: func() any { return &engine.Runner{Threads: 1} }}

// run leaves a few stretches to the runner's threads. Interleaved sequences make many short ones, so
// those are dealt into shares that run side by side. The shares depend on the data alone.
func (s *sweep) run(runner *engine.Runner, registry *Registry, b *Block) error {
	const leastStretches, leastRows, mostShares, mostStats = 8, 256, 32, 1 << 20
	rows, stretches := b.Data.Steps(), s.stretches(b)
	s.Scores = make([]float64, len(b.IDs))
	if s.task.HasProbs() {
		s.Probs = make([]float64, rows*s.model.States)
	} else if s.task == engine.Decode {
		s.Path = make([]int32, rows)
	}
	shares := min(len(stretches)/leastStretches, rows/leastRows, mostShares, mostStats/max(len(s.Stats), 1))
	if shares < 2 {
		return s.runShare(runner, registry, b, stretches, s.Stats)
	}
	stats, faults := make([]engine.Stats, shares), make([]error, shares)
	parallel.For(parallel.Threads(runner.Threads), shares, func(_, i int) {
		spare, _ := spareRunners.Get().(*engine.Runner)
		defer spareRunners.Put(spare)
		stats[i] = make(engine.Stats, len(s.Stats))
		faults[i] = s.runShare(spare, registry, b, stretches[i*len(stretches)/shares:(i+1)*len(stretches)/shares], stats[i])
	})
	for _, share := range stats {
		floats.Add(s.Stats, share)
	}
	return cmp.Or(faults...)
}

func (s *sweep) runShare(runner *engine.Runner, registry *Registry, b *Block, stretches []stretch, stats engine.Stats) error {
	n := s.model.States
	var entry, final engine.Belief
	q := &engine.Query{Task: s.task}
	for _, t := range stretches {
		q.Data, q.Entry, q.Final, q.Exit = b.Data.Slice(t.from, t.to), nil, nil, nil
		q.Data.Lengths, q.Scores = b.Data.Lengths[t.first:t.last+1], s.Scores[t.first:]
		q.Probs = tail(s.Probs, t.from*n)
		q.Path = tail(s.Path, t.from)
		q.Surprises = tail(s.Surprises, t.from)
		q.Model = s.model
		if start := s.starts[b.IDs[t.first]]; start != nil {
			q.Model = start
		} else if b.Offsets[t.first] > 0 {
			entry, q.Entry = beliefAt(s.task, s.entries, t.first, n), &entry
		}
		if s.goesOn(t.last) && s.finals != nil {
			final, q.Final = beliefAt(s.task, s.finals, t.last, n), &final
		}
		if s.goesOn(t.last) && s.exits != nil {
			q.Exit = s.exits[t.last*n:][:n]
		}
		if err := runner.Run(q); err != nil {
			return registry.locate(err, b, t.from)
		}
		if s.endings != nil {
			s.endings[t.last] = q.Ending
		}
		if q.Entry != nil && s.openings != nil {
			copy(s.openings[t.first*n:], q.Opening)
		}
		if s.task == engine.Expect {
			floats.Add(stats, q.Stats)
		}
	}
	return nil
}

func tail[T any](values []T, from int) []T {
	if values == nil {
		return nil
	}
	return values[from:]
}

// restore puts the results in the order of the batch.
func (r *Results) restore(order []int32) {
	r.Probs = Scatter(r.Probs, order)
	r.Surprises = Scatter(r.Surprises, order)
	r.Path = Scatter(r.Path, order)
}
