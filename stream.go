package trellis

import (
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// A Stream scores or filters any number of sequences whose steps come in batches. It keeps a belief
// for each, and nothing of their steps. It serves one goroutine at a time.
//
// Here a batch's Names say which sequence each run of its rows belongs to. A name may come again, in
// the same batch or a later one, and its sequence then goes on. Results keep the batch's order of rows.
// An error's Row counts through all the batches, and after one the stream is as it was.
type Stream struct {
	model   *Model
	tracker stream.Tracker
	times   Attachment
}

// NewStream returns a stream that has seen nothing. threads is as for a [Workspace].
func (m *Model) NewStream(threads int) *Stream {
	return &Stream{model: m, tracker: stream.Tracker{Model: m.core, Runner: engine.Runner{Threads: threads}}}
}

// Score takes the next batch in.
func (s *Stream) Score(batch *series.Batch) error {
	_, err := s.tracker.Push(engine.Score, batch, false)
	return err
}

// Filter takes the next batch in, and gives P(state | its sequence so far) for each row: rows × states.
func (s *Stream) Filter(batch *series.Batch) ([]float64, error) {
	results, err := s.tracker.Push(engine.Filter, batch, false)
	return results.Probs, err
}

// Monitor is [Stream.Filter] with each row's surprise: minus its log-density given the rows before it.
func (s *Stream) Monitor(batch *series.Batch) (probs, surprises []float64, err error) {
	results, err := s.tracker.Push(engine.Filter, batch, true)
	return results.Probs, results.Surprises, err
}

// Rows counts the rows so far.
func (s *Stream) Rows() int { return s.tracker.Rows }

// Scores gives the sequences so far, in order of appearance, and their log-likelihoods. With end states,
// that is if each ended now, and -Inf for one that cannot.
func (s *Stream) Scores() ([]string, Scores) {
	sums := s.tracker.Scores
	if s.tracker.Endings != nil {
		sums = slices.Clone(sums)
		for id, ending := range s.tracker.Endings {
			sums[id] = prob.Sum{High: sums[id].Value() + ending}
		}
	}
	return tally(&s.tracker.Registry, sums)
}

// Ended returns an [ImpossibleError] if a sequence cannot be in an end state now. Its Row is -1.
func (s *Stream) Ended() error {
	if id := slices.Index(s.tracker.Endings, math.Inf(-1)); id >= 0 {
		return engine.Unfinished(series.Place{Sequence: s.tracker.Names[id], Step: s.tracker.Steps[id], Row: -1})
	}
	return nil
}

func tally(registry *stream.Registry, sums []prob.Sum) (names []string, scores Scores) {
	var total prob.Sum
	for id, sum := range sums {
		if registry.Steps[id] > 0 { // a refused batch leaves its names behind
			names = append(names, registry.Names[id])
			scores.Sequences = append(scores.Sequences, sum.Value())
			total.Add(sum.Value())
		}
	}
	scores.Total = total.Value()
	if math.IsNaN(scores.Total) {
		scores.Total = math.Inf(-1)
	}
	return names, scores
}
