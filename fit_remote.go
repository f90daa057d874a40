package trellis

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"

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
	// Expect makes one pass over all the data. For each task it adds up what [RunTask] gives on
	// every machine, and it returns the tasks' sums end to end.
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
	return f.fit(ctx, f.remoteSource(ctx, data))
}

func (f *fitting) remoteSource(ctx context.Context, data Remote) learn.Source {
	return &learn.Remote{
		Sample: learn.Memory{Data: data.Sample}, AllSteps: data.Steps, AllSequences: data.Sequences,
		Encode: f.encodeTask,
		Run: func(tasks [][]byte, size int) ([]float64, error) {
			sums, err := data.Expect(ctx, tasks)
			if err == nil && len(sums) != size {
				err = fmt.Errorf("a pass gave %d sums, where its tasks have %d", len(sums), size)
			}
			return sums, err
		},
	}
}

// RunTask runs one of the tasks that a [Remote] is given, on the machine where some of the data are.
// Each batch holds whole sequences. The sums of different machines merge by addition. Zero threads mean all.
func RunTask(task []byte, batches iter.Seq2[*series.Batch, error], threads int) (sums []float64, err error) {
	t, err := loadTask(task)
	if err != nil {
		return nil, err
	}
	runner := &engine.Runner{Threads: threads}
	sums = make([]float64, t.Size())
	for batch, err := range batches {
		if err != nil {
			return nil, err
		}
		if err := t.Add(runner, batch, sums); err != nil {
			return nil, err
		}
	}
	return sums, nil
}

// A taskFile is the text of a task.
type taskFile struct {
	Model       json.RawMessage
	Annotations engine.Annotations
	Conditions  engine.Conditions
	learn.Pass
}

func (f *fitting) encodeTask(m *engine.Model, pass learn.Pass) (text []byte, decoded *engine.Model, err error) {
	var file bytes.Buffer
	plain := &Model{core: freed(m), states: labels{}.states(m.States)}
	if err := plain.Save(&file); err != nil {
		return nil, nil, err
	}
	text, err = json.Marshal(taskFile{file.Bytes(), f.annotations(), m.Conditions, pass})
	if err != nil {
		return nil, nil, err
	}
	task, err := loadTask(text)
	if err != nil {
		return nil, nil, err
	}
	return text, task.Model, nil
}

func loadTask(text []byte) (*learn.Task, error) {
	var file taskFile
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, fmt.Errorf("this is not a task of this version of Trellis: %w", err)
	}
	m, err := Load(bytes.NewReader(file.Model))
	if err != nil {
		return nil, err
	}
	return learn.NewTask(m.core.Annotated(file.Annotations), file.Conditions, file.Pass)
}
