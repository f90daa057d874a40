package main

import (
	"errors"
	"iter"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/series"
)

// follow gives each chunk to take, which must change nothing when it refuses one. rows counts those taken so far.
func (q *query) follow(chunks iter.Seq2[*dataset.Chunk, error], rows func() int, take func(*dataset.Chunk) error) error {
	before := rows()
	for chunk, err := range chunks {
		if err != nil {
			return err
		}
		if err := q.takeUpToFault(chunk, rows(), before, take); err != nil {
			return err
		}
	}
	return nil
}

// takeUpToFault offers a refused chunk again without the row at fault and those after it, so that the rows
// before it are still answered. first counts the rows taken before the chunk, and before those taken before the file.
func (q *query) takeUpToFault(chunk *dataset.Chunk, first, before int, take func(*dataset.Chunk) error) (fault error) {
	for {
		refusal := take(chunk)
		place := series.PlaceOf(refusal)
		if place == nil {
			return errors.Join(refusal, fault)
		}
		row := place.Row - first
		_, impossible := errors.AsType[*trellis.ImpossibleError](refusal)
		if impossible && q.selection.BadRow != nil {
			q.selection.BadRow(q.Explain(refusal, before))
			chunk.Batch.Erase(row)
			continue
		}
		fault = q.Explain(refusal, before)
		if row == 0 {
			return fault
		}
		chunk = &dataset.Chunk{Batch: chunk.Batch.Head(row), Echo: chunk.Echo, Times: chunk.Times}
	}
}
