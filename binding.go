package trellis

import (
	"github.com/trellis-hmm/trellis/internal/binding/hook"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/series"
)

// Package internal/binding offers these functions to the rest of the module, and describes them.
func init() {
	hook.Into = (*Workspace).into
	hook.Reestimate = (*Workspace).reestimate
	hook.ReestimateUnder = (*Workspace).reestimateUnder
	hook.LoadTask = loadTask
}

func (w *Workspace) into(states []int32, probs []float64) {
	w.query.Path, w.query.Probs = states, probs
}

func (w *Workspace) reestimate(m *Model, data *series.Batch) (*Model, float64, error) {
	scores, err := w.run(engine.Expect, m, data)
	if err != nil {
		return nil, 0, err
	}
	next, _ := m.core.Update(w.query.Stats, nil)
	return m.withCore(next), scores.Total, nil
}

func (w *Workspace) reestimateUnder(m *Model, data *series.Batch, s Structure) (*Model, float64, error) {
	o := FitOptions{Init: m, Structure: s}
	if err := o.checkStructure(); err != nil {
		return nil, 0, err
	}
	if s.Priors.Worth > 0 || s.Start == "uniform" {
		return nil, 0, OptionError("one iteration takes no prior of some worth, and no uniform start; use Fit")
	}
	rules, err := o.rules(m.states, m.core, nil)
	if err != nil {
		return nil, 0, err
	}
	rules.Labelled = m.core.Labelled
	guided, err := rules.Guided(m.core)
	if err != nil {
		return nil, 0, err
	}
	scores, err := w.run(engine.Expect, m.withCore(guided), data)
	if err != nil {
		return nil, 0, err
	}
	return m.withCore(rules.Maximise(guided, w.query.Stats)), scores.Total, nil
}
