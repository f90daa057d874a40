package trellis

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/stream"
)

const checkpointFormat, firstCheckpointFormat = "trellis-checkpoint/2", "trellis-checkpoint/1"

// ErrOtherModel refuses a checkpoint that was saved under other parameters.
var ErrOtherModel = errors.New("the checkpoint belongs to another model; remove it to start afresh")

type checkpoint struct {
	Format    string          `json:"format"`
	Rows      int             `json:"rows"`
	Model     string          `json:"model"`
	Sequences []savedSequence `json:"sequences"`
	Times     json.RawMessage `json:"times,omitempty"`
}

// An Attachment is saved and restored with a stream's beliefs.
type Attachment interface {
	json.Marshaler
	json.Unmarshaler
}

// AttachTimes makes the stream's checkpoints hold how far in time it has come, as a timeline.Coverage knows it.
func (s *Stream) AttachTimes(times Attachment) { s.times = times }

type savedSequence struct {
	Name   string  `json:"name"`
	Steps  int     `json:"steps"`
	LogLik float64 `json:"loglik"`
	Ending float64 `json:"ending,omitempty"`
	// The belief at the latest step is Mantissas × 2^Exponents, which no probability is too small for. If
	// Predicted, they are the prediction of the next step instead.
	Mantissas []float64  `json:"mantissas"`
	Exponents []float64  `json:"exponents"`
	Predicted bool       `json:"predicted,omitempty"`
	Belief    []float64  `json:"belief,omitempty"` // as a Filter shows it
	Past      []*float64 `json:"past,omitempty"`   // for lagged columns; null is missing
}

func newSavedSequence(name string, steps int, logLik float64, belief engine.Belief, past []float64) savedSequence {
	s := savedSequence{Name: name, Steps: steps, LogLik: logLik, Mantissas: belief.Mantissas, Exponents: slices.Clone(belief.Exponents)}
	for j, mantissa := range s.Mantissas {
		if mantissa == 0 { // JSON has no -Inf
			s.Exponents[j] = 0
		}
	}
	s.setPast(past)
	return s
}

func (s *savedSequence) setPast(past []float64) {
	s.Past = make([]*float64, len(past))
	for i, x := range past {
		if !math.IsNaN(x) {
			s.Past[i] = &past[i]
		}
	}
}

func (s *savedSequence) past() []float64 {
	past := slices.Repeat([]float64{math.NaN()}, len(s.Past))
	for i, x := range s.Past {
		if x != nil {
			past[i] = *x
		}
	}
	return past
}

func (s *savedSequence) belief() engine.Belief {
	return engine.Belief{Mantissas: s.Mantissas, Exponents: s.Exponents}
}

// restoreBelief puts back the exponents of zeros, and reports whether the belief is one over so many states.
func (s *savedSequence) restoreBelief(states int) bool {
	if len(s.Mantissas) != states || len(s.Exponents) != states {
		return false
	}
	sum := 0.0
	for j, mantissa := range s.Mantissas {
		if mantissa == 0 {
			s.Exponents[j] = math.Inf(-1)
			continue
		}
		if mantissa < 1 || mantissa >= 2 || s.Exponents[j] != math.Floor(s.Exponents[j]) {
			return false
		}
		sum += mantissa * math.Exp2(s.Exponents[j])
	}
	return math.Abs(sum-1) <= 1e-6
}

// migrate reads a sequence of the first format. That saved the prediction of the next step wherever the moves
// had no covariates, and a stream's past had every field of each step.
func (s *savedSequence) migrate(m *engine.Model, history *stream.History) {
	s.Predicted = len(m.Moves.Fields()) == 0 || s.Steps == 0
	fields := len(m.Schema.Numbers)
	if len(s.Past) == history.Size() || len(s.Past) != history.Lags*fields {
		return
	}
	rows, past := s.past(), history.Empty()
	for lag := range history.Lags {
		history.Observed(past[lag*history.Width:], rows[lag*fields:])
	}
	s.setPast(past)
}

// fingerprint stands for the parameters alone.
func (m *Model) fingerprint() (string, error) {
	sum := sha256.New()
	err := (&Model{core: m.core, states: m.states}).Save(sum)
	return hex.EncodeToString(sum.Sum(nil)), err
}

func (m *Model) encodeCheckpoint(rows int, sequences []savedSequence, times json.RawMessage) ([]byte, error) {
	mark, err := m.fingerprint()
	if err != nil {
		return nil, err
	}
	return json.Marshal(checkpoint{checkpointFormat, rows, mark, sequences, times})
}

func (m *Model) decodeCheckpoint(data []byte) (*checkpoint, error) {
	var c checkpoint
	if err := json.Unmarshal(data, &c); err != nil || c.Format != checkpointFormat && c.Format != firstCheckpointFormat {
		return nil, fmt.Errorf("this is not a checkpoint in the format %s", checkpointFormat)
	}
	if mark, err := m.fingerprint(); err != nil || mark != c.Model {
		return nil, errors.Join(err, ErrOtherModel)
	}
	names, history := make([]string, len(c.Sequences)), stream.NewHistory(&m.core.Schema)
	for i := range c.Sequences {
		s := &c.Sequences[i]
		if c.Format == firstCheckpointFormat {
			s.migrate(m.core, history)
		}
		names[i] = "/" + s.Name
		isBelief := s.restoreBelief(len(m.states))
		if !isBelief || s.Steps < 0 || len(s.Past) != history.Size() {
			return nil, fmt.Errorf("the checkpoint is damaged at sequence %q", s.Name)
		}
	}
	if c.Rows < 0 || len(names) > 0 && emission.CheckNames("sequences", names) != nil {
		return nil, errors.New("the checkpoint is damaged: its rows are below zero, or a sequence stands twice")
	}
	return &c, nil
}

// MarshalBinary saves the beliefs and the count of rows, as JSON.
func (s *Stream) MarshalBinary() ([]byte, error) {
	t, size := &s.tracker, stream.NewHistory(&s.model.core.Schema).Size()
	sequences := make([]savedSequence, 0, len(t.Scores))
	for id, score := range t.Scores {
		if t.Steps[id] == 0 {
			continue
		}
		saved := newSavedSequence(t.Names[id], t.Steps[id], score.Value(), t.Belief(id), t.Past[id*size:][:size])
		saved.Predicted = t.Starts[int32(id)] != nil
		if t.Endings != nil {
			saved.Ending = max(t.Endings[id], -math.MaxFloat64)
		}
		sequences = append(sequences, saved)
	}
	if s.times == nil {
		return s.model.encodeCheckpoint(t.Rows, sequences, nil)
	}
	times, err := s.times.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if string(times) == "null" {
		times = nil
	}
	return s.model.encodeCheckpoint(t.Rows, sequences, times)
}

// UnmarshalBinary puts the stream where a saved one of the same model was.
func (s *Stream) UnmarshalBinary(data []byte) error {
	c, err := s.model.decodeCheckpoint(data)
	if err != nil {
		return err
	}
	if s.times != nil && c.Times != nil {
		if err := s.times.UnmarshalJSON(c.Times); err != nil {
			return err
		}
	}
	state := stream.State{Registry: stream.Registry{Rows: c.Rows}, Starts: map[int32]*engine.Model{}}
	for id, saved := range c.Sequences {
		if saved.Predicted {
			state.Starts[int32(id)] = s.model.core.StartingFrom(saved.belief())
		}
		state.Names = append(state.Names, saved.Name)
		state.Steps = append(state.Steps, saved.Steps)
		state.Past = append(state.Past, saved.past()...)
		state.Beliefs = append(append(state.Beliefs, saved.Mantissas...), saved.Exponents...)
		state.Scores = append(state.Scores, prob.Sum{High: saved.LogLik})
		if saved.Ending == -math.MaxFloat64 { // which JSON can hold
			saved.Ending = math.Inf(-1)
		}
		if s.model.core.End != nil {
			state.Endings = append(state.Endings, saved.Ending)
		}
	}
	s.tracker.State = state
	return nil
}

// MarshalBinary saves the filter's state, as JSON.
func (f *Filter) MarshalBinary() ([]byte, error) {
	belief, isStart := f.follower.Belief()
	saved := newSavedSequence("1", f.Steps(), f.LogLikelihood(), belief, f.past)
	saved.Predicted, saved.Belief = isStart, f.Belief()
	return f.model.encodeCheckpoint(f.Steps(), []savedSequence{saved}, nil)
}

// UnmarshalBinary puts the filter where a saved one of the same model was.
func (f *Filter) UnmarshalBinary(data []byte) error {
	c, err := f.model.decodeCheckpoint(data)
	if err != nil {
		return err
	}
	if len(c.Sequences) != 1 || len(c.Sequences[0].Belief) != len(f.model.states) {
		return errors.New("the checkpoint is a stream's, not a filter's")
	}
	s := &c.Sequences[0]
	f.follower.Restore(s.belief(), s.Predicted, s.Belief, s.LogLik, s.Steps)
	f.past = s.past()
	return nil
}
