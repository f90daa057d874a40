package learn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// Where unlabelled rows have the weight w, a fit maximises
//
//	w × the log-likelihood of all the data + (1-w) × that of the labelled rows alone.
//
// In the second term an unlabelled row is a missing step. Each term is a likelihood, so EM never lowers the sum.

// weighted is a source whose E-step is that of the sum above.
type weighted struct {
	Source
	labelled Source
	weight   float64
}

// Weigh returns a source of arranged data in which unlabelled rows have this weight.
func Weigh(data *series.Batch, layout *engine.Layout, weight float64) Source {
	all := &Memory{Data: data}
	if weight == 1 {
		return all
	}
	part := labelledPart(data, layout, func(_ int, sequence *series.Batch) int { return labelledLength(layout, sequence) })
	if part.Steps() == 0 {
		return &weighted{all, nil, weight}
	}
	return &weighted{all, &Memory{Data: part}, weight}
}

// Expect implements Source.
func (s *weighted) Expect(runner *engine.Runner, m *engine.Model, request Request) (Expectation, error) {
	m = request.gatherer(m)
	sum := Expectation{Model: m, Stats: make(engine.Stats, m.StatsSize())}
	add := func(source Source, m *engine.Model, weight float64) error {
		term, err := source.Expect(runner, m, Request{})
		if err != nil {
			return err
		}
		floats.AddScaled(sum.Stats, weight, term.Stats)
		sum.LogLik += weight * term.LogLik
		return nil
	}
	var err error
	if s.weight > 0 {
		err = add(s.Source, m, s.weight)
	}
	if err == nil && s.labelled != nil {
		conditions := m.Conditions
		conditions.End = nil // its sequences stop at their last label
		err = add(s.labelled, m.Under(conditions).With(m.Start, m.Moves, m.Blocks), 1-s.weight)
	}
	return sum, err
}

// Close implements Source.
func (s *weighted) Close() error {
	if s.labelled == nil {
		return nil
	}
	return s.labelled.Close()
}

// labelledLength counts a sequence's steps up to its last label. Missing steps after it would add nothing.
func labelledLength(layout *engine.Layout, sequence *series.Batch) int {
	length := sequence.Steps()
	for length > 0 && layout.Label(sequence, length-1) == series.Missing {
		length--
	}
	return length
}

// labelledPart copies so many steps of each sequence, and makes the unlabelled ones missing.
func labelledPart(data *series.Batch, layout *engine.Layout, length func(i int, sequence *series.Batch) int) *series.Batch {
	schema := &layout.Schema
	part := schema.Empty()
	begin := 0
	for i, end := range data.Ends(nil) {
		kept := length(i, data.Slice(begin, end))
		if kept > 0 {
			part.Append(data.Slice(begin, begin+kept))
			part.Lengths = append(part.Lengths, kept)
			part.Names = append(part.Names, data.Name(i))
		}
		begin = end
	}
	for t := range part.Steps() {
		if layout.Label(part, t) != series.Missing {
			continue
		}
		numbers, codes := rowOf(part, t)
		for i := range schema.Numbers {
			if schema.Numbers[i].Modelled() {
				numbers[i] = math.NaN()
			}
		}
		for i := range schema.Symbols {
			if schema.Symbols[i].Modelled() {
				codes[i] = series.Missing
			}
		}
	}
	return part
}

// labelledArchive is labelledPart for data whose sequences go on from block to block.
func labelledArchive(all *stream.Archive, layout *engine.Layout) (*stream.Archive, error) {
	seen, wanted := map[string]int{}, map[string]int{}
	err := all.Each(func(data *series.Batch) error {
		begin := 0
		for i, end := range data.Ends(nil) {
			name := data.Name(i)
			length := labelledLength(layout, data.Slice(begin, end))
			if length > 0 {
				wanted[name] = seen[name] + length
			}
			seen[name] += end - begin
			begin = end
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all.Copy(func(data *series.Batch) *series.Batch {
		return labelledPart(data, layout, func(i int, piece *series.Batch) int {
			length := min(wanted[data.Name(i)], piece.Steps())
			wanted[data.Name(i)] -= length
			return length
		})
	})
}

// WeighUnlabelled gives the unlabelled rows a weight in all later fits. Call it at most once.
func (f *Fitter) WeighUnlabelled(weight float64) error {
	f.unlabelled = weight
	if weight == 1 {
		return nil
	}
	source, err := f.source.WeighUnlabelled(f.like.Layout, weight)
	if err != nil {
		return err
	}
	f.weightedSource = source
	return nil
}

// UnlabelledWeight is that of an unlabelled row.
func (f *Fitter) UnlabelledWeight() float64 { return f.unlabelled }

// inMemory is the source of a sample, or of simulated data, under the fitter's weight.
func (f *Fitter) inMemory(data *series.Batch) Source {
	source, _ := withPatterns(Weigh(data, f.like.Layout, f.unlabelled), f.like, data.Steps()) // reading memory cannot fail
	return source
}

// Close removes any temporary files.
func (f *Fitter) Close() error {
	if f.weightedSource == f.source {
		return nil
	}
	return f.weightedSource.Close()
}

// labelsOf lists the labels of arranged data.
func labelsOf(layout *engine.Layout, data *series.Batch) []int32 {
	labels := make([]int32, data.Steps())
	for t := range labels {
		labels[t] = layout.Label(data, t)
	}
	return labels
}

// withoutLabels copies arranged data, less the labels of some rows.
func withoutLabels(layout *engine.Layout, data *series.Batch, rows []int) *series.Batch {
	out := *data
	out.Symbols.Codes = slices.Clone(data.Symbols.Codes)
	for _, row := range rows {
		_, codes := rowOf(&out, row)
		codes[layout.LabelField] = series.Missing
	}
	return &out
}

// noteLabels marks the states that some arranged data name.
func (f *Fitter) noteLabels(data *series.Batch) {
	if !f.like.Labelled {
		return
	}
	latest := series.Missing
	for t := range data.Steps() {
		label := f.like.Label(data, t)
		if label != series.Missing && label != latest {
			f.named[label] = true
			latest = label
		}
	}
}
