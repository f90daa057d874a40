package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/binding"
)

// A job is a fit on a goroutine of its own. Python polls it, and so stays free to notice Ctrl-C.
type job struct {
	cancel context.CancelFunc
	done   chan struct{}
	model  *trellis.Model
	err    error
	// A remote job asks Python for passes over the data.
	tasks chan [][]byte
	sums  chan []float64

	sync.Mutex
	progress []trellis.Progress // not yet collected
}

type fitArgs struct {
	layout
	Options trellis.FitOptions
}

// fit starts a job, from the call's model if it has one. The data must outlive the job.
func fit(c *call) (any, error) {
	var args fitArgs
	init, _ := find[*trellis.Model](c.handle)
	data, err := c.batch(init, &args)
	if err != nil {
		return nil, err
	}
	args.Options.Init = init
	j := &job{}
	return j.start(args.Options, func(ctx context.Context, o trellis.FitOptions) (*trellis.Model, error) {
		return trellis.Fit(ctx, data, o)
	}), nil
}

func (j *job) start(o trellis.FitOptions, run func(context.Context, trellis.FitOptions) (*trellis.Model, error)) uint64 {
	var ctx context.Context
	ctx, j.cancel = context.WithCancel(context.Background())
	j.done = make(chan struct{})
	o.Progress = func(p trellis.Progress) {
		j.Lock()
		defer j.Unlock()
		j.progress = append(j.progress, p)
	}
	go func() {
		defer close(j.done)
		defer func() {
			if cause := recover(); cause != nil {
				j.err = fmt.Errorf("a fault in Trellis, in fit: %v", cause)
			}
		}()
		j.model, j.err = run(ctx, o)
	}()
	return keep(j)
}

// Close stops the job, and waits until it has let go of the data.
func (j *job) Close() error {
	j.cancel()
	<-j.done
	return nil
}

// await waits a little. It replies with the progress since its last call, any tasks for a pass, and the
// model once there is one.
func await(j *job, _ *call) (any, error) {
	const patience = 50 * time.Millisecond
	reply := map[string]any{}
	select {
	case <-j.done:
		if j.err != nil {
			return nil, j.err
		}
		reply["model"] = keep(j.model)
	case tasks := <-j.tasks:
		var texts []string
		for _, task := range tasks {
			texts = append(texts, string(task))
		}
		reply["tasks"] = texts
	case <-time.After(patience):
	}
	j.Lock()
	defer j.Unlock()
	reply["progress"], j.progress = j.progress, nil
	return reply, nil
}

// reestimate runs one plain iteration. It replies with the new model, and the old one's log-likelihood.
func reestimate(m *trellis.Model, c *call) (any, error) {
	var args fitArgs
	data, err := c.batch(m, &args)
	if err != nil {
		return nil, err
	}
	w := borrow()
	defer giveBack(w)
	after, logLik, err := binding.ReestimateUnder(w, m, data, args.Options.Structure)
	if err != nil {
		return nil, err
	}
	return []any{keep(after), logLik}, nil
}
