// Package learn fits models by Baum-Welch. It makes varied starts (starts.go), races them on a sample
// (race.go), and lets the best climb (climb.go) on all the data, which a Source holds.
package learn

import (
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// A Source holds the training data.
type Source interface {
	// Each visits all the data, part by part.
	Each(visit func(*series.Batch) error) error
	// Arrange puts the columns as a schema wants them, for good.
	Arrange(*series.Schema) error
	// Sequences counts them.
	Sequences() int
	// Expect runs an E-step. The statistics are valid until the next call with this runner.
	Expect(*engine.Runner, *engine.Model) (engine.Stats, float64, error)
}

// Memory is a source of one batch. Many runners may use it at once.
type Memory struct{ Data *series.Batch }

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
func (s *Memory) Expect(runner *engine.Runner, m *engine.Model) (engine.Stats, float64, error) {
	q := &runner.Spare
	q.Task, q.Model, q.Data = engine.Expect, m, s.Data
	err := runner.Run(q)
	return q.Stats, q.Total, err
}

// sample takes about size of the source's steps, in windows that become sequences of their own. Most
// are evenly spaced. A few more lie where a column's level is highest and lowest, so that a short
// regime is seen too. With entire, the windows widen to whole sequences instead.
func sample(source Source, schema *series.Schema, steps, size int, entire bool) (*series.Batch, error) {
	windows := int(math.Sqrt(float64(size)) / 8) // a larger sample has both more and longer ones
	out, width, row, taken := schema.Empty(), size/windows, 0, 0
	extremes := make([]extreme, 2*min(len(schema.Numbers), 4))
	if entire {
		extremes = nil
	}
	err := source.Each(func(data *series.Batch) error {
		ends, reached := data.Ends(nil), 0
		for ; taken < windows && (2*taken+1)*(steps/(2*windows)) < row+data.Steps(); taken++ {
			from := max((2*taken+1)*(steps/(2*windows))-row-width/2, 0)
			to := min(from+width, data.Steps())
			if entire {
				first, _ := slices.BinarySearch(ends, from+1)
				last, _ := slices.BinarySearch(ends, to)
				from, to = reached, ends[last]
				if first > 0 {
					from = max(from, ends[first-1])
				}
				reached = to
			}
			appendWindow(out, data, ends, from, to)
		}
		for i := range extremes {
			extremes[i].search(data, ends, schema, i/2, float64(1-2*(i%2)), width/4)
		}
		row += data.Steps()
		return nil
	})
	for _, e := range extremes {
		if e.window != nil {
			out.Append(e.window)
			out.Lengths = append(out.Lengths, e.window.Lengths...)
		}
	}
	return out, err
}

func appendWindow(out, data *series.Batch, ends []int, from, to int) {
	out.Append(data.Slice(from, to))
	sequence, _ := slices.BinarySearch(ends, from+1)
	for ; from < to; sequence++ {
		end := min(ends[sequence], to)
		out.Lengths = append(out.Lengths, end-from)
		from = end
	}
}

// An extreme is the window so far in which a column, times a sign, holds the highest level.
type extreme struct {
	level  float64
	window *series.Batch
}

func (e *extreme) search(data *series.Batch, ends []int, schema *series.Schema, column int, sign float64, width int) {
	const run = 16 // a level is held for this many steps, so one outlier is none
	best, d := -1, len(schema.Numbers)
	for from := 0; from+run <= data.Steps(); from += run {
		level := math.Inf(1)
		for t := from; t < from+run && (level > e.level || e.window == nil && best < 0); t++ {
			level = min(level, sign*data.Numbers.Values[t*d+column])
		}
		if level > e.level || e.window == nil && best < 0 && !math.IsNaN(level) {
			best, e.level = from, level
		}
	}
	if best >= 0 {
		from := max(best-width/2, 0)
		e.window = schema.Empty()
		appendWindow(e.window, data, ends, from, min(from+width, data.Steps()))
	}
}

// Copy returns a source of the same data, which can be arranged in another way, and the way to be rid of it.
func Copy(source Source) (Source, func() error, error) {
	nothing := func() error { return nil }
	switch source := source.(type) {
	case *stream.Archive:
		archive, err := source.Copy(func(data *series.Batch) *series.Batch { return data })
		if err != nil {
			return nil, nil, err
		}
		return archive, archive.Close, nil
	case *Remote:
		remote := *source
		return &remote, nothing, nil
	}
	memory := *source.(*Memory)
	return &memory, nothing, nil
}
