package learn

import (
	"sync/atomic"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
)

// Remote is a source whose data lie elsewhere. Each and Arrange see only a sample of them.
type Remote struct {
	Memory
	Steps, Count int // of all the data: their steps and their sequences
	// Pack writes a model down, and also returns it as the other side will read it back. A block may
	// centre its statistics on something that its file lacks, so only that copy can be updated from them.
	Pack func(*engine.Model, Pass) (task []byte, twin *engine.Model, err error)
	// Run makes one pass. For each task it gives the log-likelihood, a [Census] or zeros, and the statistics, end to end.
	Run func(tasks [][]byte, size int) ([]float64, error)

	asks     chan *ask // set while several goroutines share passes
	discount float64
	census   Census // of all the data, once a pass has taken it
}

// A Pass is how the other side is to run an E-step.
type Pass struct {
	Rules []emission.Rules
	// Discount is 1 less the weight of an unlabelled row.
	Discount float64
	// First asks for every value to be checked, and for a census.
	First bool
}

// An ask is one E-step that waits for a pass.
type ask struct {
	task []byte
	sums []float64
	done chan error
}

// Sequences implements Source.
func (r *Remote) Sequences() int { return r.Count }

// Expect implements Source. The statistics of the blocks suit only the twin that expect returns.
func (r *Remote) Expect(_ *engine.Runner, m *engine.Model) (engine.Stats, float64, error) {
	_, stats, logLik, err := r.expect(m, nil)
	return stats, logLik, err
}

func (r *Remote) expect(m *engine.Model, rules []emission.Rules) (twin *engine.Model, stats engine.Stats, logLik float64, err error) {
	task, twin, err := r.Pack(unguided(m), Pass{rules, r.discount, r.census.Rows == 0})
	if err != nil {
		return nil, nil, 0, err
	}
	a := &ask{task, make([]float64, 1+CensusSize+twin.StatsSize()), make(chan error, 1)}
	if r.asks == nil {
		r.pass([]*ask{a})
	} else {
		r.asks <- a
	}
	err = <-a.done
	return twin, a.sums[1+CensusSize:], a.sums[0], err
}

func (r *Remote) pass(asks []*ask) {
	tasks, size := make([][]byte, len(asks)), 0
	for i, a := range asks {
		tasks[i], size = a.task, size+len(a.sums)
	}
	sums, err := r.Run(tasks, size)
	for _, a := range asks {
		sums = sums[copy(a.sums, sums):]
		if a.sums[1] > 0 {
			r.census = Census{a.sums[1], a.sums[2], a.sums[3], a.sums[4]}
		}
		a.done <- err
	}
}

// together runs items of work side by side, and makes a pass whenever all of them wait for one. A
// pass costs much the same for many models as for one.
func (r *Remote) together(count int, work func(item int)) {
	const mostAtOnce = 32
	var next atomic.Int64
	running := min(count, mostAtOnce)
	r.asks = make(chan *ask)
	for range running {
		go func() {
			for item := int(next.Add(1) - 1); item < count; item = int(next.Add(1) - 1) {
				work(item)
			}
			r.asks <- nil
		}()
	}
	for waiting := []*ask(nil); running > 0; {
		if a := <-r.asks; a != nil {
			waiting = append(waiting, a)
		} else {
			running--
		}
		if running > 0 && len(waiting) == running {
			r.pass(waiting)
			waiting = nil
		}
	}
	r.asks = nil
}

// together does items of work that each run E-steps on all threads: in turn, unless they can share passes.
func (s slope) together(count int, work func(item int)) {
	if remote, ok := s.source.(*Remote); ok {
		remote.together(count, work)
		return
	}
	for item := range count {
		work(item)
	}
}

// expect runs an E-step, and returns the form of the model that its statistics suit.
func (s slope) expect(runner *engine.Runner, m *engine.Model) (*engine.Model, engine.Stats, float64, error) {
	if remote, ok := s.source.(*Remote); ok {
		return remote.expect(m, s.rules.Blocks)
	}
	stats, logLik, err := s.source.Expect(runner, m)
	return m, stats, logLik, err
}
