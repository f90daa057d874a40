package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
)

func filterCommand(s *settings) *cobra.Command {
	c := &cobra.Command{
		Use:     "filter MODEL DATA",
		Short:   "Give each row's state probabilities from the rows so far",
		Long:    "Filter adds p_<state> to each row: P(state now | the rows so far). From a pipe it answers each row as it arrives.",
		Example: "  trellis filter examples/umbrella.json examples/umbrella.csv\n  tail -n +1 -f readings.csv | trellis filter model.json - --surprise --checkpoint beliefs.json --replay",
	}
	surprise := c.Flags().Bool("surprise", false, "add minus the log-density of each row, given those before it")
	saver := newCheckpointer(c)
	s.writesTrack(c)
	s.heldToLabels(c)
	return s.asks(c, func(q *query) error {
		stream := q.model.NewStream(q.reading.Threads)
		columns := q.probabilityColumns()
		q.echoing(len(columns))
		if *surprise {
			columns = append(columns, "surprise")
		}
		if err := saver.resume(stream, q.input); err != nil {
			return err
		}
		err := q.writeTable(q.Header(), columns, func(emit emit) error {
			err := q.follow(q.Chunks(q.ctx, q.selection), stream.Rows, func(chunk *dataset.Chunk) error {
				rows, err := filterRows(stream, chunk, *surprise)
				if err == nil {
					saver.note(q.input, chunk)
					err = saver.whenDue(&rows)
				}
				if err != nil {
					return err
				}
				return emit(rows)
			})
			if err != nil {
				return cutShort{err}
			}
			return nil
		})
		if q.Timeline() != nil && q.Timeline().Skipped() > 0 {
			fmt.Fprintf(os.Stderr, "skipped %d rows whose times the checkpoint covers\n", q.Timeline().Skipped())
		}
		_, answered := errors.AsType[cutShort](err)
		if err == nil || answered && saver.streaming {
			err = errors.Join(err, saver.save())
		}
		return err
	})
}

// cutShort is a fault in the data, or a signal, that came back once all rows before it were answered.
type cutShort struct{ error }

func (e cutShort) Unwrap() error { return e.error }

func filterRows(stream *trellis.Stream, chunk *dataset.Chunk, surprise bool) (dataset.Rows, error) {
	rows := dataset.Rows{Count: chunk.Batch.Steps(), Echo: chunk.Echo}
	if surprise {
		probs, surprises, err := stream.Monitor(chunk.Batch)
		rows.Values = []dataset.Values{{Numbers: probs}, {Numbers: surprises}}
		return rows, err
	}
	probs, err := stream.Filter(chunk.Batch)
	rows.Values = []dataset.Values{{Numbers: probs}}
	return rows, err
}
