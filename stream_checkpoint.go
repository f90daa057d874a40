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

const checkpointFormat = "trellis-checkpoint/1"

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
	// The belief about the next step is Mantissas × 2^Exponents, which no probability is too small for.
	Mantissas []float64  `json:"mantissas"`
	Exponents []float64  `json:"exponents"`
	Belief    []float64  `json:"belief,omitempty"` // about the latest step, for a Filter
	Past      []*float64 `json:"past,omitempty"`   // for lagged columns; null is missing
}

func newSavedSequence(name string, steps int, logLik float64, next engine.Belief, past []float64) savedSequence {
	s := savedSequence{Name: name, Steps: steps, LogLik: logLik, Mantissas: next.Mantissas, Exponents: slices.Clone(next.Exponents)}
	for j, mantissa := range s.Mantissas {
		if mantissa == 0 { // JSON has no -Inf
			s.Exponents[j] = 0
		}
	}
	for i, x := range past {
		s.Past = append(s.Past, nil)
		if !math.IsNaN(x) {
			s.Past[i] = &past[i]
		}
	}
	return s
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

// decodeCheckpoint wants each sequence to have so many values of its past.
func (m *Model) decodeCheckpoint(data []byte, past int) (*checkpoint, error) {
	var c checkpoint
	if err := json.Unmarshal(data, &c); err != nil || c.Format != checkpointFormat {
		return nil, fmt.Errorf("this is not a checkpoint in the format %s", checkpointFormat)
	}
	if mark, err := m.fingerprint(); err != nil || mark != c.Model {
		return nil, errors.Join(err, ErrOtherModel)
	}
	names, n := make([]string, len(c.Sequences)), len(m.states)
	for i := range c.Sequences {
		s, sum := &c.Sequences[i], 0.0
		sound := s.Steps >= 0 && len(s.Mantissas) == n && len(s.Exponents) == n && len(s.Past) == past
		for j := 0; sound && j < n; j++ {
			if s.Mantissas[j] == 0 {
				s.Exponents[j] = math.Inf(-1)
			}
			e, mantissa := s.Exponents[j], s.Mantissas[j]
			sound = e == math.Floor(e) && (mantissa == 0 || mantissa >= 1 && mantissa < 2)
			sum += mantissa * math.Exp2(e)
		}
		names[i] = "/" + s.Name
		if !sound || math.Abs(sum-1) > 1e-6 {
			return nil, fmt.Errorf("the checkpoint is damaged at sequence %q", s.Name)
		}
	}
	if c.Rows < 0 || len(names) > 0 && emission.CheckNames("sequences", names) != nil {
		return nil, errors.New("the checkpoint is damaged: its rows are below zero, or a sequence stands twice")
	}
	return &c, nil
}

func (s *Stream) pastSize() int {
	return s.model.core.Schema.MaxLag() * len(s.model.core.Schema.Numbers)
}

// MarshalBinary saves the beliefs and the count of rows, as JSON.
func (s *Stream) MarshalBinary() ([]byte, error) {
	t, size := &s.tracker, s.pastSize()
	sequences := make([]savedSequence, 0, len(t.Scores))
	for id, score := range t.Scores {
		if t.Steps[id] > 0 {
			sequences = append(sequences, newSavedSequence(t.Names[id], t.Steps[id], score.Value(), t.Belief(id), t.Past[id*size:][:size]))
			if t.Endings != nil {
				sequences[len(sequences)-1].Ending = max(t.Endings[id], -math.MaxFloat64)
			}
		}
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
	c, err := s.model.decodeCheckpoint(data, s.pastSize())
	if err != nil {
		return err
	}
	if s.times != nil && c.Times != nil {
		if err := s.times.UnmarshalJSON(c.Times); err != nil {
			return err
		}
	}
	state := stream.State{Roster: stream.Roster{Rows: c.Rows}}
	for _, saved := range c.Sequences {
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
	saved := newSavedSequence("1", f.Steps(), f.LogLikelihood(), f.follower.Prediction(), f.history.past)
	saved.Belief = f.Belief()
	return f.model.encodeCheckpoint(f.Steps(), []savedSequence{saved}, nil)
}

// UnmarshalBinary puts the filter where a saved one of the same model was.
func (f *Filter) UnmarshalBinary(data []byte) error {
	c, err := f.model.decodeCheckpoint(data, len(f.history.past))
	if err != nil {
		return err
	}
	if len(c.Sequences) != 1 || len(c.Sequences[0].Belief) != len(f.model.states) {
		return errors.New("the checkpoint is a stream's, not a filter's")
	}
	s := &c.Sequences[0]
	f.follower.Restore(engine.Belief{Mantissas: s.Mantissas, Exponents: s.Exponents}, s.Belief, s.LogLik, s.Steps)
	f.history.past = s.past()
	return nil
}
