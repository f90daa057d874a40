package trellis

import (
	"maps"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/lookback"
	"github.com/trellis-hmm/trellis/internal/spill"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// Settled is the answer for the oldest rows of a sequence that had none yet. It is valid only during
// the call that it is passed to.
type Settled struct {
	Sequence string
	States   []int32   // from a decoder: one for each row
	Probs    []float64 // from a smoother: rows × states
}

// A Live answers rows some time after they arrive, as soon as the answer is certain. It takes batches
// that are named as for a [Stream], serves one goroutine at a time, and must be closed.
type Live struct {
	stream  *Stream
	task    engine.Task
	records *lookback.Records
	open    map[int]*pending
	merger  *lookback.Merger
	lagger  *lookback.Lagger
	probs   []float64
}

// ErrNeedsWholeSequences refuses a model for a [Live], which settles rows before it knows where their
// sequence ends. An [Archive] takes every model.
const ErrNeedsWholeSequences = OptionError("a model that has end states cannot answer with a lag or a delay; leave that out, or filter")

// NeedsWholeSequences reports whether the model has end states.
func (m *Model) NeedsWholeSequences() bool { return m.core.End != nil }

// pending is what one sequence's unanswered rows have left.
type pending struct {
	lookback.Unsettled
	lookback.Window
}

// NewLiveDecoder settles a row once all surviving paths agree on it, so that it gives the path of
// [Model.Decode]. While they do not, it keeps the rows' scores, on disk if they are many.
//
// A maxDelay above zero settles a row by the best path so far, once so many more of its sequence have
// come. That is an approximation, and may join states that the model keeps apart.
func (m *Model) NewLiveDecoder(maxDelay, threads int) *Live {
	records := lookback.NewRecords(m.core)
	merger := &lookback.Merger{Records: records, MaxDelay: maxDelay, Store: spill.Store{Budget: 16 << 20}}
	return &Live{stream: m.NewStream(threads), task: engine.BestScores, records: records, open: map[int]*pending{}, merger: merger}
}

// NewLiveSmoother gives each row P(state | its sequence up to lag steps later), exactly.
func (m *Model) NewLiveSmoother(lag, threads int) *Live {
	records := lookback.NewRecords(m.core)
	lagger := &lookback.Lagger{Records: records, Lag: max(lag, 0)}
	return &Live{stream: m.NewStream(threads), task: engine.Beliefs, records: records, open: map[int]*pending{}, lagger: lagger}
}

// Push takes the next batch in, and calls settle with the answers that it brings. If it refuses the
// batch's data, it is as it was.
func (l *Live) Push(batch *series.Batch, settle func(Settled) error) error {
	if l.stream.model.NeedsWholeSequences() {
		return ErrNeedsWholeSequences
	}
	tracker := &l.stream.tracker
	block, err := tracker.Admit(batch, &tracker.Model.Schema)
	if err != nil {
		return err
	}
	results, err := tracker.Run(l.task, block, false)
	if err != nil {
		return err
	}
	records := stream.Scatter(l.records.Of(block.Data, results.Probs), block.Order)
	n, begin := l.records.Size(), 0
	for run, end := range batch.Ends(nil) {
		id, _ := tracker.Find(batch.Name(run))
		p, rows := l.open[id], records[begin*n:end*n]
		if p == nil {
			p = &pending{}
			l.open[id] = p
		}
		begin = end
		if l.merger != nil {
			err = l.merger.Push(&p.Unsettled, rows, l.settleStates(id, settle))
		} else {
			err = l.settleProbs(id, l.lagger.Push(&p.Window, rows, l.probs[:0]), settle)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Live) settleStates(id int, settle func(Settled) error) func([]int32) error {
	return func(states []int32) error {
		return settle(Settled{Sequence: l.stream.tracker.Names[id], States: states})
	}
}

func (l *Live) settleProbs(id int, probs []float64, settle func(Settled) error) error {
	l.probs = probs
	if len(probs) == 0 {
		return nil
	}
	return settle(Settled{Sequence: l.stream.tracker.Names[id], Probs: probs})
}

// End says that a sequence has had its last row, and settles the rest of it.
func (l *Live) End(sequence string, settle func(Settled) error) error {
	if id, found := l.stream.tracker.Find(sequence); found && l.open[id] != nil {
		return l.end(id, settle)
	}
	return nil
}

func (l *Live) end(id int, settle func(Settled) error) error {
	p := l.open[id]
	delete(l.open, id)
	if l.merger != nil {
		return l.merger.End(&p.Unsettled, l.settleStates(id, settle))
	}
	return l.settleProbs(id, l.lagger.End(&p.Window, l.probs[:0]), settle)
}

// EndAll ends every sequence, in order of appearance.
func (l *Live) EndAll(settle func(Settled) error) error {
	for _, id := range slices.Sorted(maps.Keys(l.open)) {
		if err := l.end(id, settle); err != nil {
			return err
		}
	}
	return nil
}

// Rows counts the rows so far, settled or not.
func (l *Live) Rows() int { return l.stream.Rows() }

// Scores is [Stream.Scores]. A decoder's are those of the best paths.
func (l *Live) Scores() ([]string, Scores) { return l.stream.Scores() }

// Close removes the temporary file, if there is one.
func (l *Live) Close() error {
	if l.merger == nil {
		return nil
	}
	return l.merger.Store.Close()
}
