package learn

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/transition"
)

// carved makes a start from a fit's path: it gives up one state, and spends it on a stretch that the
// fit explains badly. That finds a state too rare for clustering to notice.
func (s *seeder) carved(rng *rand.Rand, runner *engine.Runner, from *emRun, path []int32) *engine.Model {
	n, labels, length := from.model.States, slices.Clone(path), 8<<rng.IntN(3)
	gone := from.minor(rng)
	for t, state := range path {
		if state == gone {
			labels[t] = -1
		}
	}
	begin := s.oddest(rng, path, n, length)
	for t := begin; t < begin+length; t++ {
		labels[t] = gone
	}
	rows := slices.Collect(slices.Chunk(slices.Clone(from.model.Moves.Typical().Probs), n))
	for i, row := range rows {
		row[gone] = 0
		if i == int(gone) {
			clear(row)
		}
		floats.AddConst(1e-4, row)
		if i == int(gone) {
			row[i] = floats.Sum(row) * float64(length)
		}
		floats.Scale(1/floats.Sum(row), row)
	}
	blend := 0.01 / float64(len(path)) // all the data count as a hundredth of a step
	m, _ := s.blank.Update(runner.Assign(s.blank, s.data, labels, blend), s.profiles)
	return m.With(s.blank.Start, transition.FromRows(rows), m.Blocks)
}

// oddest finds, among a random half of the stretches, the one whose features stray furthest from those
// of its states on the path.
func (s *seeder) oddest(rng *rand.Rand, path []int32, states, length int) (begin int) {
	k := s.features
	feature := func(t, f int) float64 { return s.sums[(t+1)*k+f] - s.sums[t*k+f] }
	visits := make([]float64, states)
	means := make([]float64, states*k)
	variances := make([]float64, states*k)
	for t, state := range path {
		visits[state]++
		for f := range k {
			at := int(state)*k + f
			gap := feature(t, f) - means[at]
			means[at] += gap / visits[state]
			variances[at] += (gap*(feature(t, f)-means[at]) - variances[at]) / visits[state]
		}
	}
	furthest := 0.0
	for from := rng.IntN(length); from+length <= len(path); from += length * (1 + rng.IntN(3)) {
		distance := 0.0
		for f := range k {
			gap, variance := 0.0, 1e-9 // a feature may not vary at all
			for t := from; t < from+length; t++ {
				at := int(path[t])*k + f
				gap, variance = gap+feature(t, f)-means[at], variance+variances[at]
			}
			distance += gap * gap / variance
		}
		if distance > furthest {
			begin, furthest = from, distance
		}
	}
	return begin
}
