package main

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
)

// settle runs the data through live, and hands over the answered rows after each chunk.
//
// Rows keep their order, except where a pipe brings many sequences at once: there a sequence that falls
// silent must not hold up the others, and none is known to have ended until the pipe does.
func (q *query) settle(live *trellis.Live, each func(*answered) error) (err error) {
	mixed := q.selection.Sequence != "" && q.selection.Positions == nil // BED and bedGraph take one sequence after another
	pending := newPendingRows(len(q.states), !mixed || !q.Live(), each)
	defer func() { err = errors.Join(err, live.Close(), pending.store.Close()) }()
	chunks, left := q.Chunks(q.ctx, q.selection), map[string]int(nil)
	if mixed && !q.Live() {
		chunks, left = counted(chunks)
	}
	var current []string
	err = q.follow(chunks, live.Rows, func(chunk *dataset.Chunk) error {
		addRows := sync.OnceValue(func() error { return pending.add(chunk) }) // only if the rows are accepted
		err := live.Push(chunk.Batch, func(s trellis.Settled) error {
			if err := addRows(); err != nil {
				return err
			}
			return pending.answer(s)
		})
		if err != nil {
			return err
		}
		var ended []string
		for run, name := range chunk.Batch.Names {
			if left != nil {
				left[name] -= chunk.Batch.Lengths[run]
				if left[name] == 0 {
					ended = append(ended, name)
				}
			} else if !mixed && !slices.Contains(current, name) {
				ended = append(ended, current...)
				current = []string{name}
			}
		}
		err = addRows()
		for i := 0; err == nil && i < len(ended); i++ {
			pending.end(ended[i])
			err = live.End(ended[i], pending.answer)
		}
		return errors.Join(err, pending.flush())
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Collect(maps.Keys(pending.sequences)) {
		pending.end(name)
	}
	if err := live.EndAll(pending.answer); err != nil {
		return err
	}
	return pending.flush()
}

// counted reads all chunks before it yields the first, by when the map has each sequence's rows.
func counted(chunks iter.Seq2[*dataset.Chunk, error]) (iter.Seq2[*dataset.Chunk, error], map[string]int) {
	rows := map[string]int{}
	return func(yield func(*dataset.Chunk, error) bool) {
		s := dataset.NewBacklog()
		var fault error
		for chunk, err := range chunks {
			fault = err
			if err == nil {
				fault = s.Push(chunk)
			}
			if fault != nil {
				break
			}
			for run, name := range chunk.Batch.Names {
				rows[name] += chunk.Batch.Lengths[run]
			}
		}
		more := true
		for more && fault == nil && s.Len() > 0 {
			more = yield(s.Pop(nil))
		}
		fault = errors.Join(fault, s.Close())
		if more && fault != nil {
			yield(nil, fault)
		}
	}, rows
}
