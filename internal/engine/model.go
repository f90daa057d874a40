// Package engine runs the recursions of a hidden Markov model over batches.
//
// It cuts a batch into spans (plan.go), puts eight spans side by side in the lanes of a pack, and
// gives the packs to threads (runner.go). A worker runs a pack tile by tile (forward.go, backward.go)
// in the fastest arithmetic that is exact for it (arithmetic.go), with the kernels that suit the moves (kernels.go). Where a cut fell inside a sequence, the
// spans on either side must agree (seam.go).
package engine

import (
	"math/rand/v2"
	"sync"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// A Model is valid parameters, which never change.
type Model struct {
	States int
	Start  []float64
	Moves  transition.Moves
	Blocks []emission.Block
	*Layout

	kernels      kernels
	movesPerCell int // the size of a cell's own matrix, or 0 if all have the same
	startOnce    sync.Once
	start        Belief
}

// wideStart is Start for the wide arithmetic, and as Scores in logs.
func (m *Model) wideStart() *Belief {
	m.startOnce.Do(func() {
		m.start = Score.BeliefIn(make([]float64, 2*m.States))
		m.start.Scores = prob.Logs(nil, m.Start)
		for j, p := range m.Start {
			m.start.Mantissas[j], m.start.Exponents[j] = kernel.Widen(p)
		}
	})
	return &m.start
}

// StartingFrom returns the model with another start distribution, for the tasks that add paths up.
func (m *Model) StartingFrom(start Belief) *Model {
	out := m.With(make([]float64, m.States), m.Moves, m.Blocks)
	for j := range out.Start {
		out.Start[j] = start.Prob(j)
	}
	out.startOnce.Do(func() { out.start = start })
	return out
}

// Draw sets the fields of one step to a random observation in a state. Lagged fields must be set already.
func (m *Model) Draw(rng *rand.Rand, state int, numbers []float64, codes []int32) {
	for b, block := range m.Blocks {
		block.Draw(rng, state, numbers[m.numbers[b]:m.numbers[b+1]], codes[m.symbols[b]:m.symbols[b+1]])
	}
}

// Redraw is Draw for a step that holds real data. It keeps the totals that a block takes as given.
func (m *Model) Redraw(rng *rand.Rand, state int, numbers []float64, codes []int32) {
	for b, block := range m.Blocks {
		own := numbers[m.numbers[b]:m.numbers[b+1]]
		if totalled, ok := block.(emission.Totalled); ok {
			totalled.Redraw(rng, state, own)
		} else {
			block.Draw(rng, state, own, codes[m.symbols[b]:m.symbols[b+1]])
		}
	}
}

// Varies reports whether the moves depend on the row.
func (m *Model) Varies() bool { return len(m.Moves.Fields()) > 0 }

// MovesInto gives the matrix into a row of arranged data that a query has accepted.
func (m *Model) MovesInto(data *series.Batch, row int) *transition.Matrix {
	return m.Moves.Into(m.Covariates(data, row))
}

// Stats holds the statistics of an E-step: the expected counts of first states, then the statistics of
// the moves, then each block's. Those of two batches merge by addition.
type Stats []float64

// StatsSize is the length of the model's Stats.
func (m *Model) StatsSize() int {
	size := m.States + m.Moves.StatsSize()
	for _, block := range m.Blocks {
		size += block.StatsSize()
	}
	return size
}

// Split gives the parts of s. Those of the blocks follow each other in blocks.
func (m *Model) Split(s Stats) (starts, moves, blocks []float64) {
	end := m.States + m.Moves.StatsSize()
	return s[:m.States], s[m.States:end], s[end:]
}
