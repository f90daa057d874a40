package engine

import (
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// Update is the M-step: the model that best explains the expected counts. It also lists the states
// whose spread was held at its floor. profiles has those of each block's fields, or is nil.
func (m *Model) Update(stats Stats, profiles [][]series.Profile) (next *Model, collapsed []int) {
	starts, moves, rest := m.Split(stats)
	start, blocks := make([]float64, m.States), make([]emission.Block, len(m.Blocks))
	prob.Estimate(start, starts, m.Start)
	for b, block := range m.Blocks {
		var own []series.Profile
		if profiles != nil {
			own = profiles[b]
		}
		var held []int
		size := block.StatsSize()
		blocks[b], held = block.Update(rest[:size], own)
		rest = rest[size:]
		collapsed = append(collapsed, held...)
	}
	return m.With(start, m.Moves.Update(moves, m.logitStats(stats)), blocks), collapsed
}

// Imagine adds counts of moves, by slot, to the statistics, as if they were made where every covariate
// is at its centre. A count may be negative; one that ends below zero becomes zero.
func (m *Model) Imagine(stats Stats, counts []float64) {
	_, moves, _ := m.Split(stats)
	for slot, count := range counts {
		moves[slot] = max(moves[slot]+count, 0)
	}
	if m.Varies() {
		centre := make([]float64, m.Moves.Logit.Features())
		centre[0] = 1
		new(transition.Accumulator).AddStep(m.Moves, m.logitStats(stats), counts, centre)
	}
}

// Separated lists the states whose moves the covariates predict perfectly.
func (m *Model) Separated(stats Stats) []int {
	_, moves, _ := m.Split(stats)
	return m.Moves.Separated(moves, m.logitStats(stats))
}

// Floored returns the model with floors under its moves and its emissions, so that what training never
// showed is only rare. stats are its own, and visits has each state's expected steps.
func (m *Model) Floored(stats Stats, visits []float64) *Model {
	_, moves, rest := m.Split(stats)
	blocks := make([]emission.Block, len(m.Blocks))
	for b, block := range m.Blocks {
		size := block.StatsSize()
		blocks[b] = emission.Floor(block, emission.Evidence{Visits: visits, Stats: rest[:size]})
		rest = rest[size:]
	}
	return m.With(m.Start, m.Moves.Floored(visits, moves, m.logitStats(stats)), blocks)
}
