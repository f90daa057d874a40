package trellis

import (
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/series"
)

// A Workspace runs the same queries as a [Model], and reuses its memory: once it has seen a size of
// batch, it allocates little or nothing. Each result is valid until its next call. The zero value is
// ready, and serves one goroutine at a time.
type Workspace struct {
	// Threads caps the cores in use. Zero means all. It changes no bit of a result.
	Threads int

	runner *engine.Runner
	query  engine.Query
}

func (w *Workspace) run(task engine.Task, m *Model, data *series.Batch) (Scores, error) {
	data, err := m.core.Schema.Arrange(data)
	if err != nil {
		return Scores{}, err
	}
	q := &w.query
	q.Task, q.Model, q.Data = task, m.core, data
	if err := w.threaded().Run(q); err != nil {
		return Scores{}, err
	}
	return Scores{q.Total, q.Scores}, nil
}

// threaded is the workspace's runner, on its threads.
func (w *Workspace) threaded() *engine.Runner {
	if w.runner == nil {
		w.runner = &engine.Runner{}
	}
	w.runner.Threads = w.Threads
	return w.runner
}

// Score is [Model.Score].
func (w *Workspace) Score(m *Model, data *series.Batch) (Scores, error) {
	return w.run(engine.Score, m, data)
}

// Decode is [Model.Decode].
func (w *Workspace) Decode(m *Model, data *series.Batch) (Path, error) {
	scores, err := w.run(engine.Decode, m, data)
	if err != nil {
		return Path{}, err
	}
	return Path{scores, w.query.Path}, nil
}

func (w *Workspace) posteriors(task engine.Task, m *Model, data *series.Batch) (Posteriors, error) {
	scores, err := w.run(task, m, data)
	if err != nil {
		return Posteriors{}, err
	}
	return Posteriors{scores, len(m.states), w.query.Probs}, nil
}

// Filter is [Model.Filter].
func (w *Workspace) Filter(m *Model, data *series.Batch) (Posteriors, error) {
	return w.posteriors(engine.Filter, m, data)
}

// Smooth is [Model.Smooth].
func (w *Workspace) Smooth(m *Model, data *series.Batch) (Posteriors, error) {
	return w.posteriors(engine.Smooth, m, data)
}
