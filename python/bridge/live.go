package main

import (
	"errors"
	"sync"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/timeline"
)

// delayed answers each row from those up to Delay steps after it. It fills states, or else probabilities.
func delayed(m *trellis.Model, c *call) (reply any, err error) {
	var args struct {
		layout
		Delay int
	}
	data, err := c.batch(m, &args)
	if err != nil {
		return nil, err
	}
	states, probs, live := next[int32](c), next[float64](c), (*trellis.Live)(nil)
	if states != nil {
		live = m.NewLiveDecoder(args.Delay, 0)
	} else {
		live = m.NewLiveSmoother(args.Delay, 0)
	}
	defer func() { err = errors.Join(err, live.Close()) }()
	n, rows, begin := len(m.States()), map[string]int{}, 0
	for i, end := range data.Ends(nil) {
		rows[data.Name(i)], begin = begin, end
	}
	settle := func(s trellis.Settled) error {
		if row := rows[s.Sequence]; states != nil {
			rows[s.Sequence] += copy(states[row:], s.States)
		} else {
			rows[s.Sequence] += copy(probs[row*n:], s.Probs) / n
		}
		return nil
	}
	if err := live.Push(data, settle); err != nil {
		return nil, err
	}
	_, scores := live.Scores()
	return scores.Total, live.EndAll(settle)
}

// A stream has a lock, because Python's threads run at once during calls.
type stream struct {
	sync.Mutex
	*trellis.Stream
	model    *trellis.Model
	coverage timeline.Coverage
}

func newStream(m *trellis.Model, _ *call) (any, error) {
	s := &stream{Stream: m.NewStream(0), model: m}
	s.AttachTimes(&s.coverage)
	return keep(s), nil
}

func onStream(f func(*stream, *call) (any, error)) verb {
	return on(func(s *stream, c *call) (any, error) {
		s.Lock()
		defer s.Unlock()
		return f(s, c)
	})
}

// push fills the filtered probabilities and the surprises, or only scores if it has no arrays for them.
func push(s *stream, c *call) (any, error) {
	data, err := c.batch(s.model, &layout{})
	if err != nil {
		return nil, err
	}
	if len(c.arrays) == 0 {
		return nil, s.Score(data)
	}
	probs, surprises, err := s.Monitor(data)
	if err == nil {
		give(c, probs)
		give(c, surprises)
	}
	return nil, err
}

func residuals(s *stream, c *call) (any, error) {
	data, err := c.batch(s.model, &layout{})
	if err != nil {
		return nil, err
	}
	values, err := s.Residuals(data)
	if err == nil {
		give(c, values)
	}
	return nil, err
}

func streamScores(s *stream, _ *call) (any, error) {
	names, scores := s.Scores()
	return map[string]any{"names": names, "scores": scores.Sequences, "total": scores.Total}, nil
}

func checkpoint(s *stream, _ *call) (any, error) {
	text, err := s.MarshalBinary()
	return string(text), err
}

func restore(s *stream, c *call) (any, error) { return nil, s.UnmarshalBinary(c.arrays[0]) }
