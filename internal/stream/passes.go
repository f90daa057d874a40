package stream

import (
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/spill"
)

// An archive answers in up to three passes. The first, forwards, notes the belief before each
// piece. The second, backwards, notes the posterior of its last step. Every block can then be run alone,
// exactly, and the third pass does so in order. Data of one block need only the last.

func (a *Archive) sweep(task engine.Task, m *engine.Model, i int, b *Block) *sweep {
	return &sweep{task: task, model: m, goesOn: func(piece int) bool { return int(a.last[b.IDs[piece]]) > i }}
}

// carried holds a few values for each sequence that is under way between blocks.
type carried map[int32][]float64

// take lays out, piece after piece, the values that a block's sequences have.
func (c carried) take(b *Block, size int) []float64 {
	if len(c) == 0 {
		return nil
	}
	var flat []float64
	for piece, id := range b.IDs {
		if values, has := c[id]; has {
			flat = append(append(flat, make([]float64, piece*size-len(flat))...), values...)
			delete(c, id)
		}
	}
	return flat
}

func (c carried) put(b *Block, flat []float64, size int, wanted func(piece int) bool) {
	for piece, id := range b.IDs {
		if wanted(piece) {
			c[id] = slices.Clone(flat[piece*size:][:size])
		}
	}
}

func (a *Archive) noteEntries(runner *engine.Runner, task engine.Task, m *engine.Model) error {
	beliefs, size := carried{}, task.BeliefSize(m.States)
	return a.each(func(i int, b *Block) error {
		s := a.sweep(task, m, i, b)
		s.entries = beliefs.take(b, size)
		if i < len(a.blocks)-1 {
			s.finals = make([]float64, len(b.IDs)*size)
			if err := s.run(runner, &a.Registry, b); err != nil {
				return err
			}
			beliefs.put(b, s.finals, size, s.goesOn)
		}
		return a.entries[i].Replace(&a.notes, s.entries)
	})
}

// noteExits runs the blocks backwards. With visit it hands over each one's results, and notes nothing.
func (a *Archive) noteExits(runner *engine.Runner, task engine.Task, m *engine.Model, stats engine.Stats, visit func(*sweep)) error {
	openings, size := carried{}, m.States
	for i := len(a.blocks) - 1; i >= 0; i-- {
		b, err := a.load(i)
		if err != nil {
			return err
		}
		s := a.sweep(task, m, i, b)
		s.exits, s.Stats = openings.take(b, size), stats
		if visit == nil {
			if err := a.exits[i].Replace(&a.notes, s.exits); err != nil || i == 0 {
				return err
			}
		}
		s.entries, err = a.entries[i].Load(new([]float64))
		if err != nil {
			return err
		}
		s.openings = make([]float64, len(b.IDs)*size)
		if err := s.run(runner, &a.Registry, b); err != nil {
			return err
		}
		openings.put(b, s.openings, size, func(piece int) bool { return b.Offsets[piece] > 0 })
		if visit != nil {
			visit(s)
		}
	}
	return nil
}

// Expect runs an E-step.
func (a *Archive) Expect(runner *engine.Runner, m *engine.Model) (engine.Stats, float64, error) {
	stats := make(engine.Stats, m.StatsSize())
	if err := a.forget(); err != nil {
		return nil, 0, err
	}
	if err := a.noteEntries(runner, engine.Score, m); err != nil {
		return nil, 0, err
	}
	var total prob.Sum
	err := a.noteExits(runner, engine.Expect, m, stats, func(s *sweep) {
		for _, score := range s.Scores {
			total.Add(score)
		}
	})
	return stats, total.Value(), err
}

// Answer runs Smooth or Decode. It hands over the results for each batch that was added, in order,
// and returns each sequence's score.
func (a *Archive) Answer(runner *engine.Runner, task engine.Task, m *engine.Model, each func(Results) error) ([]prob.Sum, error) {
	first := engine.Score
	if task == engine.Decode {
		first = engine.BestScore
	}
	if err := a.forget(); err != nil {
		return nil, err
	}
	if err := a.noteEntries(runner, first, m); err != nil {
		return nil, err
	}
	if err := a.noteExits(runner, task, m, nil, nil); err != nil {
		return nil, err
	}
	scores := make([]prob.Sum, len(a.Names))
	return scores, a.each(func(i int, b *Block) (err error) {
		s := a.sweep(task, m, i, b)
		s.entries, err = a.entries[i].Load(new([]float64))
		if err != nil {
			return err
		}
		s.exits, err = a.exits[i].Load(new([]float64))
		if err != nil {
			return err
		}
		if err := s.run(runner, &a.Registry, b); err != nil {
			return err
		}
		for piece, id := range b.IDs {
			scores[id].Add(s.Scores[piece])
		}
		s.restore(b.Order)
		for _, rows := range a.blocks[i].sizes {
			if err := each(Results{Probs: shift(&s.Probs, rows*m.States), Path: shift(&s.Path, rows)}); err != nil {
				return err
			}
		}
		return nil
	})
}

// forget drops the notes of the last question, so that their room is used again.
func (a *Archive) forget() error {
	err := a.seal()
	for i := range a.entries {
		a.entries[i].Drop()
		a.exits[i].Drop()
	}
	a.entries = make([]spill.Slice[float64], len(a.blocks))
	a.exits = make([]spill.Slice[float64], len(a.blocks))
	return err
}

// shift takes n values off the front, if there are any.
func shift[T any](values *[]T, n int) []T {
	if *values == nil {
		return nil
	}
	front := (*values)[:n]
	*values = (*values)[n:]
	return front
}
