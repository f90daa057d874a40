package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
)

type decoding struct {
	*query
	segments, asJSON, posterior bool
	best, maxDelay              int
}

func decodeCommand(s *settings) *cobra.Command {
	var d decoding
	c := &cobra.Command{
		Use:     "decode MODEL DATA",
		Short:   "Give the most probable path of states",
		Long:    "Decode adds to each row its state on the most probable path, by Viterbi's algorithm.\nFrom a pipe it answers each row as soon as all surviving paths agree on it.",
		Example: "  trellis decode examples/umbrella.json examples/umbrella.csv\n  trellis decode lambda.json examples/lambda.fa --segments",
	}
	c.Flags().BoolVar(&d.segments, "segments", false, "write runs of one state, not rows")
	c.Flags().BoolVar(&d.asJSON, "json", false, "write the segments as JSON, with the path's log-probability")
	c.Flags().StringVar(&s.span, "span", "", "write segments, with the first and last value of this `COLUMN`, such as a date")
	c.Flags().BoolVar(&d.posterior, "posterior", false, "take each row's most probable state; together they can be a path that the model forbids")
	c.Flags().IntVar(&d.best, "best", 0, "give the `K` most probable paths of one sequence")
	c.Flags().IntVar(&d.maxDelay, "max-delay", 0, "answer each row at the latest `D` rows later, by the best path so far: an approximation")
	c.MarkFlagsMutuallyExclusive("posterior", "best", "max-delay")
	c.MarkFlagsMutuallyExclusive("span", "best")
	s.writesPositions(c)
	s.heldToLabels(c)
	return s.asks(c, func(q *query) error {
		d.query = q
		switch {
		case d.best < 1 && c.Flags().Changed("best") || d.maxDelay < 1 && c.Flags().Changed("max-delay"):
			return usagef("--best and --max-delay must be at least 1")
		case d.best > 0:
			return d.writeBest()
		case d.asJSON:
			return d.writeSegmentsJSON()
		case d.tableFormat() == "bed" && !d.segments:
			return errors.New("BED holds segments; give --segments")
		case d.tableFormat() == "bed": // The BED writer finds the runs itself, because they also end at gaps.
			return d.writeRows()
		case d.segments || d.span != "":
			return d.writeSegments()
		}
		return d.writeRows()
	})
}

// A decodedChunk is some rows and their states. Its batch says only which sequences they belong to.
type decodedChunk struct {
	*dataset.Chunk
	states []int32
	// length gives a sequence's number of steps, or 0 if that is not yet known.
	length func(sequence string) int
}

// paths hands over all rows with their states, and returns the path's log-probability.
func (d *decoding) paths(each func(decodedChunk) error) (logProb float64, err error) {
	if d.Live() && !d.posterior && !d.model.NeedsWholeSequences() || d.maxDelay > 0 {
		live := d.model.NewLiveDecoder(d.maxDelay, d.reading.Threads)
		err := d.settle(live, func(a *answered) error {
			return each(decodedChunk{Chunk: &a.Chunk, states: a.states, length: func(sequence string) int { return a.lengths[sequence] }})
		})
		_, scores := live.Scores()
		return scores.Total, err
	}
	err = d.withArchive(func(archive *trellis.Archive, next func() (*dataset.Chunk, error)) (err error) {
		take := func(states []int32) error {
			chunk, err := next()
			if err != nil {
				return err
			}
			return each(decodedChunk{chunk, states, archive.Steps})
		}
		var scores trellis.Scores
		if d.posterior {
			_, _, err = archive.Smooth(func(probs []float64) error {
				return take(trellis.Posteriors{States: len(d.states), Probs: probs}.Best())
			})
		} else {
			_, scores, err = archive.Decode(take)
		}
		logProb = scores.Total
		return err
	})
	return logProb, err
}

func (d *decoding) writeRows() error {
	d.echoing(1)
	if d.posterior {
		d.echoing(len(d.states))
	}
	return d.writeTable(d.Header(), []string{"state"}, func(emit emit) error {
		_, err := d.paths(func(s decodedChunk) error {
			return emit(dataset.Rows{Count: len(s.states), Echo: s.Echo, Values: []dataset.Values{{Codes: s.states, Texts: d.states}}})
		})
		return err
	})
}
