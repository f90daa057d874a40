package trellis

import (
	"errors"
	"fmt"
	"slices"

	"github.com/trellis-hmm/trellis/internal/spill"
	"github.com/trellis-hmm/trellis/series"
)

// An Evaluation compares decoded states with known labels.
type Evaluation struct {
	Accuracy   float64 `json:"accuracy"` // Right over Labelled
	Right      int     `json:"right"`
	Labelled   int     `json:"labelled"`
	Unlabelled int     `json:"unlabelled"` // steps that were decoded, but not counted

	States []string `json:"states"`
	// Labels is the states, and then any labels that name none. Those are never right.
	Labels []string `json:"labels"`
	// Confusion counts the steps, label × state.
	Confusion [][]int `json:"confusion"`
}

// Recall is the share of a label's steps that were decoded as it, or NaN if it has none.
func (e *Evaluation) Recall(label int) float64 {
	right, all := 0, 0
	for state, count := range e.Confusion[label] {
		all += count
		if state == label {
			right = count
		}
	}
	return float64(right) / float64(all)
}

// Precision is the share of the steps decoded as a state that have its label, or NaN if there are none.
func (e *Evaluation) Precision(state int) float64 {
	all := 0
	for _, counts := range e.Confusion {
		all += counts[state]
	}
	return float64(e.Confusion[state][state]) / float64(all)
}

// Evaluate decodes the data, and compares the path with a column of symbols that the model does not see.
func (m *Model) Evaluate(data *series.Batch, labels string) (result *Evaluation, err error) {
	e, err := m.NewEvaluator(labels, 0)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	if err := e.Add(data); err != nil {
		return nil, err
	}
	return e.Evaluate(false)
}

// An Evaluator is [Model.Evaluate] for data of any size, in batches that are named as for a [Stream].
// Add them all, then ask, then close it.
type Evaluator struct {
	archive *Archive
	column  string
	names   []string // of the labels
	state   func(label string) (int32, bool)
	codes   map[string]int32 // of the labels that name no state
	store   spill.Store
	labels  []spill.Slice[int32] // by batch
}

// These bound the confusion matrix.
const mostEvaluatedStates, mostStrayLabels = 4096, 1000

// NewEvaluator returns an evaluator that has seen nothing. threads is as for a [Workspace].
func (m *Model) NewEvaluator(labels string, threads int) (*Evaluator, error) {
	if len(m.states) > mostEvaluatedStates {
		return nil, fault("states", "has %d names, and a confusion matrix can have %d", len(m.states), mostEvaluatedStates)
	}
	if columns := m.Schema().Empty(); slices.Contains(slices.Concat(columns.Numbers.Columns, columns.Symbols.Columns), labels) {
		return nil, &series.ColumnError{Column: labels, Reason: "is read by the model, so it cannot test the model too; name the column of true states"}
	}
	e := &Evaluator{archive: m.NewArchive(threads), column: labels, names: m.States(), codes: map[string]int32{}, store: spill.Store{Budget: 16 << 20}}
	e.state = series.Field{Symbols: m.states}.Finder()
	return e, nil
}

// Add copies a batch in.
func (e *Evaluator) Add(batch *series.Batch) error {
	column, err := batch.Find(e.column, true)
	if err == nil {
		err = batch.Validate()
	}
	if err != nil {
		return err
	}
	alphabet := batch.Symbols.Alphabets[column]
	labels := make([]int32, batch.Steps())
	recode := slices.Repeat([]int32{series.Missing}, len(alphabet))
	for t := range labels {
		code := batch.Symbols.Codes[t*len(batch.Symbols.Columns)+column]
		labels[t] = series.Missing
		if code < 0 || int(code) >= len(alphabet) { // the archive refuses a bad code
			continue
		}
		if recode[code] == series.Missing {
			recode[code] = e.code(alphabet[code])
		}
		labels[t] = recode[code]
	}
	if len(e.names) > len(e.archive.model.states)+mostStrayLabels {
		return &series.ColumnError{Column: e.column, Reason: fmt.Sprintf("has more than %d values that name no state; name the column of true states", mostStrayLabels)}
	}
	if err := e.archive.Add(batch); err != nil {
		return err
	}
	kept, err := spill.Keep(&e.store, labels)
	e.labels = append(e.labels, kept)
	return err
}

func (e *Evaluator) code(label string) int32 {
	code, known := e.state(label)
	if !known {
		code, known = e.codes[label]
	}
	if !known {
		code = int32(len(e.names))
		e.names = append(e.names, label)
		e.codes[label] = code
	}
	return code
}

// Evaluate compares the labels with the Viterbi path, or with each step's most probable state if posterior is set.
func (e *Evaluator) Evaluate(posterior bool) (*Evaluation, error) {
	out := &Evaluation{States: e.archive.model.States(), Labels: slices.Clone(e.names)}
	for range out.Labels {
		out.Confusion = append(out.Confusion, make([]int, len(out.States)))
	}
	var buffer []int32
	rest := e.labels
	count := func(states []int32) error {
		labels, err := rest[0].Load(&buffer)
		rest = rest[1:]
		if err == nil {
			out.count(labels, states)
		}
		return err
	}
	var err error
	if posterior {
		_, _, err = e.archive.Smooth(func(probs []float64) error { return count(Posteriors{States: len(out.States), Probs: probs}.Best()) })
	} else {
		_, _, err = e.archive.Decode(count)
	}
	if err != nil {
		return nil, err
	}
	if out.Labelled == 0 {
		return nil, &series.ColumnError{Column: e.column, Reason: "has no labels to compare with"}
	}
	out.Accuracy = float64(out.Right) / float64(out.Labelled)
	return out, nil
}

func (e *Evaluation) count(labels, states []int32) {
	for t, label := range labels {
		if label == series.Missing {
			e.Unlabelled++
			continue
		}
		e.Confusion[label][states[t]]++
		e.Labelled++
		if label == states[t] {
			e.Right++
		}
	}
}

// Close removes the temporary files.
func (e *Evaluator) Close() error { return errors.Join(e.archive.Close(), e.store.Close()) }
