// Package engine runs the recursions of a hidden Markov model over batches.
//
// It cuts a batch into spans (plan.go), puts eight spans side by side in the lanes of a pack, and
// gives the packs to threads (runner.go). A worker runs a pack tile by tile (forward.go, backward.go)
// in the fastest arithmetic that is exact for it (method.go). Where a cut fell inside a sequence, the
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
	Moves  *transition.Matrix
	Blocks []emission.Block
	*Layout

	startOnce                                 sync.Once
	startLogs, startMantissas, startExponents []float64
}

// A Layout says where the blocks' columns lie. Models that differ only in their numbers share one.
type Layout struct {
	Schema series.Schema
	Conditions
	// Each block's first column of either kind, then that of the moves' covariates, then the end.
	numbers, symbols []int
}

// NewModel keeps its arguments. Its schema ends with the fields that Conditions will read.
func NewModel(start []float64, moves *transition.Matrix, blocks []emission.Block, conditions ...series.Field) *Model {
	l := &Layout{numbers: []int{0}, symbols: []int{0}}
	add := func(fields []series.Field) {
		l.Schema.Add(fields...)
		l.numbers = append(l.numbers, len(l.Schema.Numbers))
		l.symbols = append(l.symbols, len(l.Schema.Symbols))
	}
	for _, block := range blocks {
		add(block.Fields())
	}
	if moves.Logit != nil {
		add(moves.Logit.Fields)
	}
	l.Schema.Add(conditions...)
	return l.With(start, moves, blocks)
}

// With is NewModel for blocks that read the columns of this layout.
func (l *Layout) With(start []float64, moves *transition.Matrix, blocks []emission.Block) *Model {
	return &Model{States: len(start), Start: start, Moves: moves, Blocks: blocks, Layout: l}
}

func (m *Model) prepareStart() {
	m.startOnce.Do(func() {
		m.startLogs = prob.Logs(nil, m.Start)
		m.startMantissas = make([]float64, m.States)
		m.startExponents = make([]float64, m.States)
		for j, p := range m.Start {
			m.startMantissas[j], m.startExponents[j] = kernel.Widen(p)
		}
	})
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

// Stats holds the expected counts of an E-step: of first states, of moves by slot, then each
// block's statistics, and last those of a logit. Those of two batches merge by addition.
type Stats []float64

// StatsSize is the length of the model's Stats.
func (m *Model) StatsSize() int {
	size := m.States + len(m.Moves.Probs) + m.Moves.StatsSize()
	for _, block := range m.Blocks {
		size += block.StatsSize()
	}
	return size
}

// Split gives the parts of s. Those of the blocks follow each other in rest.
func (m *Model) Split(s Stats) (starts, moves, rest []float64) {
	return s[:m.States], s[m.States:][:len(m.Moves.Probs)], s[m.States+len(m.Moves.Probs):]
}

func (m *Model) logitStats(s Stats) []float64 { return s[len(s)-m.Moves.StatsSize():] }
