package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
)

func scoreCommand(s *settings) *cobra.Command {
	c := &cobra.Command{
		Use:     "score MODEL DATA",
		Short:   "Give the log-likelihood of each sequence",
		Example: "  trellis score examples/umbrella.json examples/umbrella.csv --json",
	}
	asJSON := c.Flags().Bool("json", false, "write JSON, with the total")
	s.heldToLabels(c)
	return s.asks(c, func(q *query) error {
		stream, err := q.scoreAll()
		if err == nil {
			err = stream.Ended()
		}
		if err != nil {
			return err
		}
		names, scores := stream.Scores()
		if *asJSON {
			return q.writeScores(names, scores)
		}
		if len(names) > 1 {
			fmt.Fprintf(os.Stderr, "log-likelihood of all %d sequences: %s\n", len(names), dataset.AppendNumber(nil, scores.Total, q.digits))
		}
		return q.writeTable(nil, []string{"sequence", "loglik"}, func(emit emit) error {
			return emit(dataset.Rows{Count: len(names), Values: []dataset.Values{texts(names), {Numbers: scores.Sequences}}})
		})
	})
}

// scoreAll runs all the data through a stream.
func (q *query) scoreAll() (*trellis.Stream, error) {
	stream := q.model.NewStream(q.reading.Threads)
	for batch, err := range q.batches() {
		if err == nil {
			err = stream.Score(batch)
		}
		if err != nil {
			return nil, q.Explain(err, 0)
		}
	}
	return stream, nil
}

func (q *query) writeScores(names []string, scores trellis.Scores) error {
	type entry struct {
		Sequence string  `json:"sequence"`
		LogLik   float64 `json:"loglik"`
	}
	entries := make([]entry, len(names))
	for i, name := range names {
		entries[i] = entry{name, q.rounded(scores.Sequences[i])}
	}
	return q.writeJSON(struct {
		LogLik    float64 `json:"loglik"`
		Sequences []entry `json:"sequences"`
	}{q.rounded(scores.Total), entries})
}
