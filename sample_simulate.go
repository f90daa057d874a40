package trellis

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/series"
)

// Simulate makes up data with the sequences and the covariates of like, whose other columns are not
// read. It gives them with the columns of [Model.Schema], and their true states.
func (m *Model) Simulate(like *series.Batch, rng *rand.Rand) (*series.Batch, []int32, error) {
	if err := like.Validate(); err != nil {
		return nil, nil, err
	}
	// The modelled columns stand in as zeros, which only says that they are not missing.
	own, schema := &series.Schema{}, m.Schema()
	for _, f := range slices.Concat(schema.Numbers, schema.Symbols) {
		if f.Modelled() {
			own.Add(f)
		}
	}
	data := own.Empty()
	data.Numbers.Values = make([]float64, like.Steps()*len(own.Numbers))
	data.Symbols.Codes = make([]int32, like.Steps()*len(own.Symbols))
	data.Lengths, data.Names = like.Lengths, like.Names
	var err error
	if covariates := schema.Given(); len(covariates.Numbers)+len(covariates.Symbols) > 0 {
		like, err = covariates.Arrange(like)
		if err == nil {
			data, err = data.Beside(like)
		}
	}
	if err == nil {
		data, err = m.core.Schema.Arrange(data)
	}
	if err != nil {
		return nil, nil, err
	}
	return simulate(m.core, data, rng, m.core.Draw)
}

// simulate takes arranged data, and leaves missing what they lack. emit is the model's Draw or its Redraw.
func simulate(m *engine.Model, like *series.Batch, rng *rand.Rand, emit func(*rand.Rand, int, []float64, []int32)) (*series.Batch, []int32, error) {
	// Data that say nothing have the chain itself as their posterior, with its covariates and end states.
	blank := m.Schema.Empty()
	blank.Append(like)
	blank.Lengths, blank.Names = like.Lengths, like.Names
	for row := range blank.Steps() {
		erase(&m.Schema, blank.Slice(row, row+1), nil)
	}
	paths, err := drawPaths(m, blank, 1, rng)
	if err != nil {
		return nil, nil, err
	}
	out, begin := m.Schema.Observed().Empty(), 0
	out.Lengths, out.Names = like.Lengths, like.Names
	for _, end := range like.Ends(nil) {
		w := newWriter(m)
		w.emit = emit
		for row := begin; row < end; row++ {
			w.draw(out, rng, int(paths[0][row]), like.Slice(row, row+1))
		}
		begin = end
	}
	return out, paths[0], nil
}

// erase makes a step lack what like lacks, or with no like, all that is not given.
func erase(schema *series.Schema, step, like *series.Batch) {
	for i, f := range schema.Numbers {
		if !f.Given && (like == nil || f.Lag == 0 && math.IsNaN(like.Numbers.Values[i])) {
			step.Numbers.Values[i] = math.NaN()
		}
	}
	for i, f := range schema.Symbols {
		if !f.Given && (like == nil || like.Symbols.Codes[i] == series.Missing) {
			step.Symbols.Codes[i] = series.Missing
		}
	}
}
