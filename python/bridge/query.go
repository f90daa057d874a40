package main

import (
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/binding"
	"github.com/trellis-hmm/trellis/series"
)

var workspaces = sync.Pool{New: func() any { return &trellis.Workspace{} }}

func borrow() *trellis.Workspace { return workspaces.Get().(*trellis.Workspace) }

func giveBack(w *trellis.Workspace) {
	binding.Into(w, nil, nil)
	workspaces.Put(w)
}

// query runs ask on the call's data. Its first output is the total score, followed by each sequence's.
func query(ask func(*trellis.Workspace, *trellis.Model, *series.Batch, *call) (trellis.Scores, error)) func(*trellis.Model, *call) (any, error) {
	return func(m *trellis.Model, c *call) (any, error) {
		data, err := c.batch(m, &layout{})
		if err != nil {
			return nil, err
		}
		w := borrow()
		out := output[float64](c, 1+data.Sequences())
		defer giveBack(w)
		scores, err := ask(w, m, data, c)
		out[0] = scores.Total
		copy(out[1:], scores.Sequences)
		return nil, err
	}
}

func posteriors(ask func(*trellis.Workspace, *trellis.Model, *series.Batch) (trellis.Posteriors, error)) func(*trellis.Model, *call) (any, error) {
	return query(func(w *trellis.Workspace, m *trellis.Model, data *series.Batch, c *call) (trellis.Scores, error) {
		binding.Into(w, nil, output[float64](c, data.Steps()*len(m.States())))
		p, err := ask(w, m, data)
		return p.Scores, err
	})
}

var (
	filter = posteriors((*trellis.Workspace).Filter)
	smooth = posteriors((*trellis.Workspace).Smooth)

	score = query(func(w *trellis.Workspace, m *trellis.Model, data *series.Batch, _ *call) (trellis.Scores, error) {
		return w.Score(m, data)
	})

	decode = query(func(w *trellis.Workspace, m *trellis.Model, data *series.Batch, c *call) (trellis.Scores, error) {
		binding.Into(w, output[int32](c, data.Steps()), nil)
		path, err := w.Decode(m, data)
		return path.Scores, err
	})

	// decodePosterior's total is the expected number of steps that it gets right.
	decodePosterior = query(func(w *trellis.Workspace, m *trellis.Model, data *series.Batch, c *call) (right trellis.Scores, err error) {
		p, err := w.Smooth(m, data)
		if err != nil {
			return right, err
		}
		give(c, p.Best())
		for step := range data.Steps() {
			right.Total += floats.Max(p.At(step))
		}
		return right, nil
	})
)

// segments takes a path and the lengths, and gives four numbers for each run.
func segments(c *call) (any, error) {
	runs := [][4]int{}
	for s := range trellis.Segments(next[int32](c), next[int](c)) {
		runs = append(runs, [4]int{s.Sequence, s.First, s.Last, s.State})
	}
	return runs, nil
}

type pathArgs struct {
	layout
	Count int
	Seed  uint64
}

// random is seeded as the command's is.
func random(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// bestPaths replies with a log-probability for each path that it found.
func bestPaths(m *trellis.Model, c *call) (any, error) {
	var args pathArgs
	data, err := c.batch(m, &args)
	if err != nil {
		return nil, err
	}
	paths, err := m.BestPaths(data, args.Count)
	out := next[int32](c)
	logProbs := []float64{}
	for i, path := range paths {
		copy(out[i*data.Steps():], path.States)
		logProbs = append(logProbs, path.Total)
	}
	return logProbs, err
}

func drawPaths(m *trellis.Model, c *call) (any, error) {
	var args pathArgs
	data, err := c.batch(m, &args)
	if err != nil {
		return nil, err
	}
	paths, err := m.DrawPaths(data, args.Count, random(args.Seed))
	out := next[int32](c)
	for i, path := range paths {
		copy(out[i*data.Steps():], path)
	}
	return nil, err
}

// sample fills states, numbers and codes. It works in parts, because Go cannot survive running out of memory.
func sample(m *trellis.Model, c *call) (any, error) {
	const part = 1 << 14
	var seed uint64
	if err := c.parse(&seed); err != nil {
		return nil, err
	}
	sampler, err := m.NewSampler(random(seed))
	if err != nil {
		return nil, err
	}
	states := next[int32](c)
	numbers := next[float64](c)
	codes := next[int32](c)
	for len(states) > 0 {
		data, drawn := sampler.Next(min(part, len(states)))
		states = states[copy(states, drawn):]
		numbers = numbers[copy(numbers, data.Numbers.Values):]
		codes = codes[copy(codes, data.Symbols.Codes):]
	}
	return nil, nil
}

// simulate is sample for the sequences and the covariates of some data.
func simulate(m *trellis.Model, c *call) (any, error) {
	var args pathArgs
	like, err := c.batch(m, &args)
	if err != nil {
		return nil, err
	}
	data, states, err := m.Simulate(like, random(args.Seed))
	if err == nil {
		give(c, states)
		give(c, data.Numbers.Values)
		give(c, data.Symbols.Codes)
	}
	return nil, err
}
