package main

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/internal/spill"
	"github.com/trellis-hmm/trellis/series"
)

// settle runs the data through live, and hands over the answered rows after each chunk.
//
// Rows keep their order, except where a pipe brings many sequences at once: there a sequence that falls
// silent must not hold up the others, and none is known to have ended until the pipe does.
func (q *query) settle(live *trellis.Live, each func(*answered) error) (err error) {
	mixed := q.selection.Sequence != "" && q.selection.Positions == nil // BED and bedGraph take one sequence after another
	h := newHolder(len(q.states), !mixed || !q.Live(), each)
	defer func() { err = errors.Join(err, live.Close(), h.store.Close()) }()
	chunks, left := q.Chunks(q.ctx, q.selection), map[string]int(nil)
	if mixed && !q.Live() {
		chunks, left = counted(chunks)
	}
	var current []string
	err = q.follow(chunks, live.Rows, func(chunk *dataset.Chunk) error {
		hold := sync.OnceValue(func() error { return h.hold(chunk) }) // only if the rows are accepted
		err := live.Push(chunk.Batch, func(s trellis.Settled) error {
			if err := hold(); err != nil {
				return err
			}
			return h.answer(s)
		})
		if err != nil {
			return err
		}
		var ended []string
		for run, name := range chunk.Batch.Names {
			if left != nil {
				if left[name] -= chunk.Batch.Lengths[run]; left[name] == 0 {
					ended = append(ended, name)
				}
			} else if !mixed && !slices.Contains(current, name) {
				ended, current = append(ended, current...), []string{name}
			}
		}
		err = hold()
		for i := 0; err == nil && i < len(ended); i++ {
			h.end(ended[i])
			err = live.End(ended[i], h.answer)
		}
		return errors.Join(err, h.flush())
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Collect(maps.Keys(h.sequences)) {
		h.end(name)
	}
	if err := live.EndAll(h.answer); err != nil {
		return err
	}
	return h.flush()
}

// counted reads all chunks before it yields the first, by when the map has each sequence's rows.
func counted(chunks iter.Seq2[*dataset.Chunk, error]) (iter.Seq2[*dataset.Chunk, error], map[string]int) {
	rows := map[string]int{}
	return func(yield func(*dataset.Chunk, error) bool) {
		s := spool{queue: dataset.NewQueue(), store: spill.Store{Budget: 32 << 20}}
		var fault error
		for chunk, err := range chunks {
			if fault = err; err == nil {
				fault = s.push(chunk)
			}
			if fault != nil {
				break
			}
			for run, name := range chunk.Batch.Names {
				rows[name] += chunk.Batch.Lengths[run]
			}
		}
		more := true
		for more && fault == nil && len(s.values) > 0 {
			more = yield(s.pop())
		}
		if fault = errors.Join(fault, s.queue.Close(), s.store.Close()); more && fault != nil {
			yield(nil, fault)
		}
	}, rows
}

// A spool is a dataset.Queue that keeps the chunks' values too.
type spool struct {
	queue  *dataset.Queue
	store  spill.Store
	like   *series.Batch
	values []spooled
}

type spooled struct {
	numbers spill.Slice[float64]
	codes   spill.Slice[int32]
}

func (s *spool) push(c *dataset.Chunk) error {
	var v spooled
	err := errors.Join(s.queue.Push(c), v.numbers.Replace(&s.store, c.Batch.Numbers.Values), v.codes.Replace(&s.store, c.Batch.Symbols.Codes))
	s.like, s.values = c.Batch, append(s.values, v)
	return err
}

func (s *spool) pop() (*dataset.Chunk, error) {
	v := s.values[0]
	s.values[0], s.values = spooled{}, s.values[1:]
	c, err := s.queue.Pop()
	if err != nil {
		return nil, err
	}
	var numbersErr, codesErr error
	c.Batch.Numbers, c.Batch.Symbols = s.like.Numbers, s.like.Symbols
	c.Batch.Numbers.Values, numbersErr = v.numbers.Load(new([]float64))
	c.Batch.Symbols.Codes, codesErr = v.codes.Load(new([]int32))
	return c, errors.Join(numbersErr, codesErr)
}
