package main

import (
	"context"
	"slices"
	"sync"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/binding"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/learn"
)

// fitRemote is fit for data that Python can make passes over. The call's own data are a sample of them.
func fitRemote(c *call) (any, error) {
	var args struct {
		fitArgs
		Steps, Sequences int
	}
	sample, err := c.batch(nil, &args)
	if err != nil {
		return nil, err
	}
	args.Options.Init, _ = find[*trellis.Model](c.handle)
	j := &job{tasks: make(chan [][]byte), sums: make(chan []float64, 1)}
	data := trellis.Remote{Sample: sample, Steps: args.Steps, Sequences: args.Sequences, Expect: j.pass}
	return j.start(args.Options, func(ctx context.Context, o trellis.FitOptions) (*trellis.Model, error) {
		return trellis.FitRemote(ctx, data, o)
	}), nil
}

// pass hands tasks to await, and waits for the answer.
func (j *job) pass(ctx context.Context, tasks [][]byte) ([]float64, error) {
	select {
	case j.tasks <- tasks:
	case <-ctx.Done():
	}
	select {
	case sums := <-j.sums:
		return sums, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func answer(j *job, c *call) (any, error) {
	j.sums <- slices.Clone(next[float64](c))
	return nil, nil
}

// loadTask replies with a handle, and the number of the task's sums.
func loadTask(c *call) (any, error) {
	t, err := binding.LoadTask(c.arrays[0])
	if err != nil {
		return nil, err
	}
	return []any{keep(t), t.Size()}, nil
}

var runners = sync.Pool{New: func() any { return &engine.Runner{} }}

func expect(t *learn.Task, c *call) (any, error) {
	data, err := c.batch(nil, &layout{})
	if err != nil {
		return nil, err
	}
	runner := runners.Get().(*engine.Runner)
	defer runners.Put(runner)
	return nil, t.Add(runner, data, next[float64](c))
}
