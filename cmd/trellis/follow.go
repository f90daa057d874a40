package main

import (
	"errors"
	"iter"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/series"
)

// follow gives each chunk to take, which must change nothing when it refuses one. The rows before the
// one at fault are then given again, so that they are answered. rows counts those taken so far.
func (q *query) follow(chunks iter.Seq2[*dataset.Chunk, error], rows func() int, take func(*dataset.Chunk) error) error {
	before := rows()
	for chunk, err := range chunks {
		if err != nil {
			return err
		}
		for first := rows(); ; {
			refusal := take(chunk)
			place := series.PlaceOf(refusal)
			if place == nil {
				err = errors.Join(refusal, err)
				break
			}
			if _, impossible := errors.AsType[*trellis.ImpossibleError](refusal); impossible && q.selection.BadRow != nil {
				q.selection.BadRow(q.Explain(refusal, before))
				chunk.Batch.Erase(place.Row - first)
				continue
			}
			err = q.Explain(refusal, before)
			if place.Row == first {
				break
			}
			chunk = &dataset.Chunk{Batch: chunk.Batch.Head(place.Row - first), Echo: chunk.Echo, Times: chunk.Times}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
