package stream

import (
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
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
	Roster
	Beliefs []float64 // by sequence
	Scores  []prob.Sum
	// Endings has, for a model with end states, what each sequence's score would gain if it ended now.
	Endings []float64
}

// Admit makes a block of a batch, in which a name may stand for several runs of rows.
func (r *Roster) Admit(batch *series.Batch, schema *series.Schema) (*Block, error) {
	if err := batch.Validate(); err != nil {
		return nil, err
	}
	ids, lengths := r.identify(batch)
	b := r.group(batch, ids, lengths)
	return b, r.arrange(b, schema)
}

// Accept counts an admitted block's rows.
func (r *Roster) Accept(b *Block, schema *series.Schema) {
	r.remember(b, schema)
	r.commit(b)
}

// Push runs a forward task on the next batch. After an error the tracker is as it was.
func (t *Tracker) Push(task engine.Task, batch *series.Batch, surprises bool) (Results, error) {
	b, err := t.Admit(batch, &t.Model.Schema)
	if err != nil {
		return Results{}, err
	}
	size := 2 * t.Model.States
	t.Beliefs = append(t.Beliefs, make([]float64, len(t.Names)*size-len(t.Beliefs))...)
	t.Scores = append(t.Scores, make([]prob.Sum, len(t.Names)-len(t.Scores))...)
	s := sweep{task: task, model: t.Model, goesOn: func(int) bool { return true }, finals: make([]float64, len(b.IDs)*size)}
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
	if err := s.run(&t.Runner, &t.Roster, b); err != nil {
		return Results{}, err
	}
	for piece, id := range b.IDs {
		copy(t.Beliefs[int(id)*size:][:size], s.finals[piece*size:])
		t.Scores[id].Add(s.Scores[piece])
		if s.endings != nil {
			t.Endings[id] = s.endings[piece]
		}
	}
	t.Accept(b, &t.Model.Schema)
	s.restore(b.Order)
	return s.Results, nil
}

// Belief is that about a sequence's next step, or its latest if the moves depend on covariates.
func (t *Tracker) Belief(id int) engine.Belief { return beliefAt(t.Beliefs, id, t.Model.States) }

// Prediction is the same as plain probabilities. Moves that depend on covariates need that step: a row
// of arranged data.
func (t *Tracker) Prediction(id int, data *series.Batch, row int) []float64 {
	belief, p := t.Belief(id), make([]float64, t.Model.States)
	for j, e := range belief.Exponents {
		p[j] = belief.Mantissas[j] * kernel.Power(e)
	}
	if t.Model.Varies() {
		t.Model.MovesInto(data, row).Advance(p, slices.Clone(p))
	}
	return p
}
