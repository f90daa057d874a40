package trellis

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/learn"
	"github.com/trellis-hmm/trellis/series"
)

// Remote is training data that lie elsewhere, such as on a cluster.
type Remote struct {
	// Sample is some stretches of the data, on which the search races its starts. Its alphabets must be
	// those of all the data. It should show each number's extremes, and a missing label if there is one.
	Sample *series.Batch
	// Steps and Sequences count those of all the data.
	Steps, Sequences int
	// Expect makes one pass over all the data. It returns the sums of [Workspace.Expect] for each
	// task, end to end.
	Expect func(ctx context.Context, tasks [][]byte) ([]float64, error)
}

// FitRemote is [Fit] for remote data. Models that compete share their passes. A bootstrap needs a
// sample that is all of the data. If ctx ends during a pass, there is no model so far.
func FitRemote(ctx context.Context, data Remote, o FitOptions) (*Model, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	if data.Sample == nil || data.Expect == nil || data.Sequences < 1 || data.Steps < data.Sequences {
		return nil, OptionError("remote data need a sample, a way to make a pass, and their counts of steps and sequences")
	}
	f := o.newFitting()
	return f.fit(ctx, &learn.Remote{
		Sample: learn.Memory{Data: data.Sample}, AllSteps: data.Steps, AllSequences: data.Sequences,
		Encode: f.encodeTask,
		Run: func(tasks [][]byte, size int) ([]float64, error) {
			sums, err := data.Expect(ctx, tasks)
			if err == nil && len(sums) != size {
				err = fmt.Errorf("a pass gave %d sums, where its tasks have %d", len(sums), size)
			}
			return sums, err
		},
	})
}

// A Task is one E-step of [FitRemote], where the data are.
type Task struct {
	file taskFile
	core *engine.Model
}

type taskFile struct {
	Model      json.RawMessage
	Conditions engine.Conditions
	learn.Pass
	// Labels and Weights are columns, and LabelNames the alphabet of the first.
	Labels, Weights string
	LabelNames      []string
}

func (f *fitting) encodeTask(m *engine.Model, pass learn.Pass) ([]byte, *engine.Model, error) {
	var model bytes.Buffer
	states := labels{}.states(m.States)
	if err := (&Model{core: freed(m), states: states}).Save(&model); err != nil {
		return nil, nil, err
	}
	text, err := json.Marshal(taskFile{model.Bytes(), m.Conditions, pass, f.Labels, f.Weights, f.labels.names})
	if err != nil {
		return nil, nil, err
	}
	t, err := LoadTask(text)
	if err != nil {
		return nil, nil, err
	}
	return text, t.core, nil
}

// LoadTask reads one of the tasks that a [Remote] is given.
func LoadTask(text []byte) (*Task, error) {
	t := &Task{}
	if err := json.Unmarshal(text, &t.file); err != nil {
		return nil, fmt.Errorf("this is not a task of this version of Trellis: %w", err)
	}
	m, err := Load(bytes.NewReader(t.file.Model))
	if err != nil {
		return nil, err
	}
	annotations := engine.Annotations{Labels: t.file.Labels, LabelNames: t.file.LabelNames, Weights: t.file.Weights}
	rules := learn.Rules{Blocks: t.file.Rules, Conditions: t.file.Conditions}
	t.core, err = rules.Guided(m.core.Annotated(annotations))
	return t, err
}

// Size is the number of the task's sums.
func (t *Task) Size() int { return 1 + learn.CensusSize + t.core.StatsSize() }

// Expect adds a task's results on some whole sequences to sums, which begin as [Task.Size] zeros. The
// sums of different data merge by addition.
func (w *Workspace) Expect(t *Task, data *series.Batch, sums []float64) error {
	if len(sums) != t.Size() {
		return series.ShapeError(fmt.Sprintf("the task has %d sums, and not %d", t.Size(), len(sums)))
	}
	data, err := t.core.Schema.Arrange(data)
	if err == nil && t.file.First {
		err = t.core.Schema.Check(data)
	}
	if err == nil && t.file.First && t.file.Weights != "" {
		_, err = totalWeight(t.core.Layout, data)
	}
	if err != nil {
		return err
	}
	weight := 1.0
	if t.core.Labelled {
		weight -= t.file.Discount
	}
	expected, err := learn.Weigh(data, t.core.Layout, weight).Expect(w.threaded(), t.core, learn.Request{})
	if err != nil {
		return err
	}
	var census learn.Census
	if t.file.First {
		census.Add(t.core.Layout, data)
	}
	floats.Add(sums, slices.Concat([]float64{expected.LogLik}, census.Values(), expected.Stats))
	return nil
}
