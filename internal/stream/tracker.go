package stream

import (
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// A Tracker keeps a belief and a score for each sequence, and nothing of their rows.
type Tracker struct {
	Model  *engine.Model
	Runner engine.Runner
	State
}

// State is all that a tracker has learned.
type State struct {
	Registry
	Beliefs []float64 // by sequence
	Scores  []prob.Sum
	// Endings has, for a model with end states, what each sequence's score would gain if it ended now.
	Endings []float64
	// Starts has the sequences of which an old checkpoint knew only the prediction of the next step. Each
	// goes on as if it began there, under a model with that start.
	Starts map[int32]*engine.Model
}

// Admit makes a block of a batch, in which a name may stand for several runs of rows.
func (r *Registry) Admit(batch *series.Batch, schema *series.Schema) (*Block, error) {
	if err := batch.Validate(); err != nil {
		return nil, err
	}
	ids, lengths := r.identify(batch)
	b := r.group(batch, ids, lengths)
	return b, r.arrange(b, schema)
}

// Accept counts an admitted block's rows.
func (r *Registry) Accept(b *Block, schema *series.Schema) {
	r.remember(b, schema)
	r.commit(b)
}

// Push runs a forward task on the next batch. After an error the tracker is as it was.
func (t *Tracker) Push(task engine.Task, batch *series.Batch, surprises bool) (Results, error) {
	b, err := t.Admit(batch, &t.Model.Schema)
	if err != nil {
		return Results{}, err
	}
	results, err := t.Run(task, b, surprises)
	results.restore(b.Order)
	return results, err
}

// Run is Push for an admitted block. Its results are in the block's order.
func (t *Tracker) Run(task engine.Task, b *Block, surprises bool) (Results, error) {
	size := task.BeliefSize(t.Model.States)
	t.Beliefs = append(t.Beliefs, make([]float64, len(t.Names)*size-len(t.Beliefs))...)
	t.Scores = append(t.Scores, make([]prob.Sum, len(t.Names)-len(t.Scores))...)
	s := sweep{task: task, model: t.Model, starts: t.Starts, goesOn: func(int) bool { return true }, finals: make([]float64, len(b.IDs)*size)}
	s.entries = make([]float64, 0, len(s.finals))
	for _, id := range b.IDs {
		s.entries = append(s.entries, t.Beliefs[int(id)*size:][:size]...)
	}
	if t.Model.End != nil {
		t.Endings = append(t.Endings, make([]float64, len(t.Names)-len(t.Endings))...)
		s.endings = make([]float64, len(b.IDs))
	}
	if surprises {
		s.Surprises = make([]float64, b.Data.Steps())
	}
	if err := s.run(&t.Runner, &t.Registry, b); err != nil {
		return Results{}, err
	}
	for piece, id := range b.IDs {
		copy(t.Beliefs[int(id)*size:][:size], s.finals[piece*size:])
		delete(t.Starts, id)
		t.Scores[id].Add(s.Scores[piece])
		if s.endings != nil {
			t.Endings[id] = s.endings[piece]
		}
	}
	t.Accept(b, &t.Model.Schema)
	return s.Results, nil
}

// Belief is that of a sequence at its latest step, for a tracker that adds paths up.
func (t *Tracker) Belief(id int) engine.Belief {
	return beliefAt(engine.Filter, t.Beliefs, id, t.Model.States)
}

// Prediction gives the probabilities of a sequence's next state, given the moves into that step.
func (t *Tracker) Prediction(id int, into *transition.Matrix) []float64 {
	if start := t.Starts[int32(id)]; start != nil {
		return slices.Clone(start.Start)
	}
	belief := t.Belief(id)
	now, next := make([]float64, into.States), make([]float64, into.States)
	for j := range now {
		now[j] = belief.Prob(j)
	}
	into.Advance(next, now)
	return next
}
