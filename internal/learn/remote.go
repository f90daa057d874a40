package learn

import (
	"slices"
	"sync/atomic"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/series"
)

// Remote is a source whose data are on other machines. Each and Arrange see only a sample of them.
type Remote struct {
	Sample                 Memory
	AllSteps, AllSequences int
	// Encode writes a task for a model, and also returns the model as the other side will read it. A block
	// may centre its statistics on something that its file lacks, so only that copy can read them.
	Encode func(*engine.Model, Pass) (task []byte, decoded *engine.Model, err error)
	// Run makes one pass. For each task it gives the log-likelihood, a [Census] or zeros, and the statistics, end to end.
	Run func(tasks [][]byte, size int) ([]float64, error)

	queue    chan *pendingTask // set while several goroutines share passes
	discount float64
	census   Census // of all the data, once a pass has taken it
}

// A Pass is how the other side is to run an E-step.
type Pass struct {
	Request
	// Discount is 1 less the weight of an unlabelled row.
	Discount float64
	// First asks for every value to be checked, and for a census.
	First bool
	// FreeValues, for a gradient, has the bits of each block's free values. A model file leaves open how
	// some of those are chosen, and the gradient is taken in them. JSON has no infinite numbers.
	FreeValues [][]uint64
}

// A pendingTask is one E-step that waits for a pass.
type pendingTask struct {
	text []byte
	sums []float64
	done chan error
}

// Each implements Source.
func (r *Remote) Each(visit func(*series.Batch) error) error { return r.Sample.Each(visit) }

// Arrange implements Source.
func (r *Remote) Arrange(schema *series.Schema) error { return r.Sample.Arrange(schema) }

// Sequences implements Source.
func (r *Remote) Sequences() int { return r.AllSequences }

// UnseenSteps implements Source.
func (r *Remote) UnseenSteps() int { return r.AllSteps - r.Sample.Data.Steps() }

// UnseenSymbols implements Source. The sample's alphabets are those of all the data.
func (r *Remote) UnseenSymbols(column string) []string {
	symbols := r.Sample.Data.Symbols
	return symbols.Alphabets[slices.Index(symbols.Columns, column)]
}

// Census implements Source.
func (r *Remote) Census() (Census, bool) { return r.census, r.census.Rows > 0 }

// Expect implements Source.
func (r *Remote) Expect(_ *engine.Runner, m *engine.Model, request Request) (Expectation, error) {
	pass := Pass{Request: request, Discount: r.discount, First: r.census.Rows == 0}
	if request.Gradient {
		pass.FreeValues = freeValues(m)
	}
	text, decoded, err := r.Encode(unguided(m), pass)
	if err != nil {
		return Expectation{}, err
	}
	task := &pendingTask{text: text, done: make(chan error, 1)}
	task.sums = make([]float64, 1+censusSize+decoded.StatsSize())
	if r.queue == nil {
		r.pass([]*pendingTask{task})
	} else {
		r.queue <- task
	}
	err = <-task.done
	return Expectation{Model: decoded, Stats: task.sums[1+censusSize:], LogLik: task.sums[0]}, err
}

func (r *Remote) pass(tasks []*pendingTask) {
	var texts [][]byte
	size := 0
	for _, task := range tasks {
		texts = append(texts, task.text)
		size += len(task.sums)
	}
	sums, err := r.Run(texts, size)
	for _, task := range tasks {
		copied := copy(task.sums, sums)
		sums = sums[copied:]
		if task.sums[1] > 0 {
			r.census = Census{task.sums[1], task.sums[2], task.sums[3], task.sums[4]}
		}
		task.done <- err
	}
}

// Concurrent implements Source.
func (r *Remote) Concurrent() bool { return false }

// Together implements Source. It runs the items side by side, and makes a pass whenever all of them wait
// for one. A pass costs much the same for many models as for one.
func (r *Remote) Together(count int, work func(item int)) {
	const mostAtOnce = 32
	var taken atomic.Int64
	r.queue = make(chan *pendingTask)
	worker := func() {
		for {
			item := int(taken.Add(1) - 1)
			if item >= count {
				r.queue <- nil
				return
			}
			work(item)
		}
	}
	workers := min(count, mostAtOnce)
	for range workers {
		go worker()
	}
	var waiting []*pendingTask
	for workers > 0 {
		task := <-r.queue
		if task == nil {
			workers--
		} else {
			waiting = append(waiting, task)
		}
		if workers > 0 && len(waiting) == workers {
			r.pass(waiting)
			waiting = nil
		}
	}
	r.queue = nil
}

// WeighUnlabelled implements Source. The other side does the weighing.
func (r *Remote) WeighUnlabelled(_ *engine.Layout, weight float64) (Source, error) {
	weighted := *r
	weighted.discount = 1 - weight
	return &weighted, nil
}

// Copy implements Source.
func (r *Remote) Copy() (Source, error) { return new(*r), nil }

// Close implements Source.
func (r *Remote) Close() error { return nil }
