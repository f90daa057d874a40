// Package learn fits models by Baum-Welch. A search (search.go) explores a sample by restarts (explore.go), as far as
// the evidence asks (effort.go). It makes starts (starts.go, vary.go) and races them (race.go). EM (em.go) then takes the
// best to its maximum on all the data, which a Source holds.
package learn

import (
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// A Source holds the training data: in [Memory], in an [Archive], or on other machines, as a [Remote].
type Source interface {
	// Each visits the data that are on this machine, part by part.
	Each(visit func(*series.Batch) error) error
	// Arrange puts the columns as a schema wants them, for good.
	Arrange(*series.Schema) error

	// Sequences counts the sequences of all the data.
	Sequences() int
	// UnseenSteps counts the steps that Each does not visit.
	UnseenSteps() int
	// UnseenSymbols lists the symbols that a column may have in those steps.
	UnseenSymbols(column string) []string
	// Census gives the census of all the data, if an E-step had to take one because Each does not visit them all.
	Census() (census Census, taken bool)

	// Expect runs an E-step on all the data.
	Expect(*engine.Runner, *engine.Model, Request) (Expectation, error)
	// Concurrent reports whether several runners may call Expect at once.
	Concurrent() bool
	// Together does items of work that call Expect with one runner. They take turns, unless they can share passes.
	Together(count int, work func(item int))

	// WeighUnlabelled returns a source of the same arranged data, in which unlabelled rows have a weight below 1.
	WeighUnlabelled(layout *engine.Layout, weight float64) (Source, error)
	// Copy returns a source of the same data, which can be arranged in another way.
	Copy() (Source, error)
	// Close removes the source's temporary files. It leaves those of the source that it was made from.
	Close() error
}

// A Request says which statistics an E-step is to gather.
type Request struct {
	// Rules are those that guide the model's blocks. A model file does not record them.
	Rules []emission.Rules
	// Gradient asks for the statistics of the gradient, beside those of the M-step.
	Gradient bool
}

// gatherer gives the form of a model that gathers those statistics.
func (r Request) gatherer(m *engine.Model) *engine.Model {
	if !r.Gradient {
		return m
	}
	blocks := make([]emission.Block, len(m.Blocks))
	for b, block := range m.Blocks {
		blocks[b] = emission.Differentiate(block, m.States)
	}
	return m.With(m.Start, m.Moves, blocks)
}

// An Expectation is the result of an E-step.
type Expectation struct {
	// Model has the parameters that were asked about, in the form that can read the statistics.
	Model *engine.Model
	// Stats are valid until the runner's next E-step.
	Stats  engine.Stats
	LogLik float64
}

// local has the methods that are the same for every source whose data are all on this machine.
type local struct{}

func (local) UnseenSteps() int              { return 0 }
func (local) UnseenSymbols(string) []string { return nil }
func (local) Census() (Census, bool)        { return Census{}, false }

func (local) Together(count int, work func(item int)) {
	for item := range count {
		work(item)
	}
}

// Memory is a source of one batch.
type Memory struct {
	local
	Data *series.Batch
}

// Each implements Source.
func (s *Memory) Each(visit func(*series.Batch) error) error { return visit(s.Data) }

// Arrange implements Source.
func (s *Memory) Arrange(schema *series.Schema) (err error) {
	s.Data, err = schema.Arrange(s.Data)
	return err
}

// Sequences implements Source.
func (s *Memory) Sequences() int { return s.Data.Sequences() }

// Expect implements Source.
func (s *Memory) Expect(runner *engine.Runner, m *engine.Model, request Request) (Expectation, error) {
	m = request.gatherer(m)
	q := &runner.Spare
	q.Task, q.Model, q.Data = engine.Expect, m, s.Data
	err := runner.Run(q)
	return Expectation{m, q.Stats, q.Total}, err
}

// Concurrent implements Source.
func (s *Memory) Concurrent() bool { return true }

// WeighUnlabelled implements Source.
func (s *Memory) WeighUnlabelled(layout *engine.Layout, weight float64) (Source, error) {
	return Weigh(s.Data, layout, weight), nil
}

// Copy implements Source.
func (s *Memory) Copy() (Source, error) { return &Memory{Data: s.Data}, nil }

// Close implements Source.
func (s *Memory) Close() error { return nil }

// Archive is a source whose data need not fit in memory.
type Archive struct {
	local
	*stream.Archive
}

// Expect implements Source.
func (s *Archive) Expect(runner *engine.Runner, m *engine.Model, request Request) (Expectation, error) {
	m = request.gatherer(m)
	stats, logLik, err := s.Archive.Expect(runner, m)
	return Expectation{m, stats, logLik}, err
}

// Concurrent implements Source. An archive has one block in memory at a time.
func (s *Archive) Concurrent() bool { return false }

// WeighUnlabelled implements Source.
func (s *Archive) WeighUnlabelled(layout *engine.Layout, weight float64) (Source, error) {
	labelled, err := labelledArchive(s.Archive, layout)
	if err != nil {
		return nil, err
	}
	return &weighted{s, &Archive{Archive: labelled}, weight}, nil
}

// Copy implements Source.
func (s *Archive) Copy() (Source, error) {
	archive, err := s.Archive.Copy(func(data *series.Batch) *series.Batch { return data })
	if err != nil {
		return nil, err
	}
	return &Archive{Archive: archive}, nil
}
