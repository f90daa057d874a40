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
// In the second term an unlabelled row is a missing step. Each term is a likelihood, so EM still climbs.

// weighted is a source whose E-step is that of the sum above.
type weighted struct {
	Source
	labelled Source
	weight   float64
}

// Weigh returns a source of arranged data in which unlabelled rows have this weight.
func Weigh(data *series.Batch, schema *series.Schema, weight float64) Source {
	all := &Memory{data}
	if weight == 1 {
		return all
	}
	part := labelledPart(data, schema, func(_ int, sequence *series.Batch) int { return labelledLength(sequence) })
	if part.Steps() == 0 {
		return &weighted{all, nil, weight}
	}
	return &weighted{all, &Memory{part}, weight}
}

// Expect implements Source.
func (s *weighted) Expect(runner *engine.Runner, m *engine.Model) (engine.Stats, float64, error) {
	sum, logLik := make(engine.Stats, m.StatsSize()), 0.0
	if s.weight > 0 {
		stats, own, err := s.Source.Expect(runner, m)
		if err != nil {
			return nil, 0, err
		}
		floats.AddScaled(sum, s.weight, stats)
		logLik += s.weight * own
	}
	if s.labelled != nil {
		conditions := m.Conditions
		conditions.End = nil // its sequences stop at their last label
		stats, own, err := s.labelled.Expect(runner, m.Under(conditions).With(m.Start, m.Moves, m.Blocks))
		if err != nil {
			return nil, 0, err
		}
		floats.AddScaled(sum, 1-s.weight, stats)
		logLik += (1 - s.weight) * own
	}
	return sum, logLik, nil
}

func labelOf(data *series.Batch, row int) *int32 {
	return &data.Symbols.Codes[(row+1)*len(data.Symbols.Columns)-1]
}

// labelledLength counts a sequence's steps up to its last label. Missing steps after it would add nothing.
func labelledLength(sequence *series.Batch) int {
	length := sequence.Steps()
	for length > 0 && *labelOf(sequence, length-1) == series.Missing {
		length--
	}
	return length
}

// labelledPart copies so many steps of each sequence, and makes the unlabelled ones missing.
func labelledPart(data *series.Batch, schema *series.Schema, length func(i int, sequence *series.Batch) int) *series.Batch {
	part, begin := schema.Empty(), 0
	for i, end := range data.Ends(nil) {
		kept := length(i, data.Slice(begin, end))
		if kept > 0 {
			part.Append(data.Slice(begin, begin+kept))
			part.Lengths = append(part.Lengths, kept)
			part.Names = append(part.Names, data.Name(i))
		}
		begin = end
	}
	d, k := len(schema.Numbers), len(schema.Symbols)
	for t := range part.Steps() {
		if *labelOf(part, t) != series.Missing {
			continue
		}
		for i := range schema.Numbers {
			if schema.Numbers[i].Modelled() {
				part.Numbers.Values[t*d+i] = math.NaN()
			}
		}
		for i := range schema.Symbols {
			if schema.Symbols[i].Modelled() {
				part.Symbols.Codes[t*k+i] = series.Missing
			}
		}
	}
	return part
}

// labelledArchive is labelledPart for data whose sequences go on from block to block.
func labelledArchive(all *stream.Archive, schema *series.Schema) (*stream.Archive, error) {
	seen, wanted := map[string]int{}, map[string]int{}
	err := all.Each(func(data *series.Batch) error {
		begin := 0
		for i, end := range data.Ends(nil) {
			name, length := data.Name(i), labelledLength(data.Slice(begin, end))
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
		return labelledPart(data, schema, func(i int, piece *series.Batch) int {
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
	switch source := f.source.(type) {
	case *Memory:
		f.objective = Weigh(source.Data, &f.like.Schema, weight)
	case *Remote:
		source.discount = 1 - weight
	case *stream.Archive:
		labelled, err := labelledArchive(source, &f.like.Schema)
		if err != nil {
			return err
		}
		f.objective, f.temporary = &weighted{source, labelled, weight}, labelled
	}
	return nil
}

// UnlabelledWeight is that of an unlabelled row.
func (f *Fitter) UnlabelledWeight() float64 { return f.unlabelled }

// inMemory is the source of a sample, or of simulated data, under the fitter's weight.
func (f *Fitter) inMemory(data *series.Batch) Source {
	return Weigh(data, &f.like.Schema, f.unlabelled)
}

// Close removes any temporary files.
func (f *Fitter) Close() error {
	if f.temporary == nil {
		return nil
	}
	return f.temporary.Close()
}

// labelsOf lists the labels of arranged data.
func labelsOf(data *series.Batch) []int32 {
	labels := make([]int32, data.Steps())
	for t := range labels {
		labels[t] = *labelOf(data, t)
	}
	return labels
}

// withoutLabels copies arranged data, less the labels of some rows.
func withoutLabels(data *series.Batch, rows []int) *series.Batch {
	out := *data
	out.Symbols.Codes = slices.Clone(data.Symbols.Codes)
	for _, row := range rows {
		*labelOf(&out, row) = series.Missing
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
		label := *labelOf(data, t)
		if label != series.Missing && label != latest {
			f.named[label], latest = true, label
		}
	}
}
