package engine

import (
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/prob"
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
	return m.With(start, m.Moves.Update(moves), blocks), collapsed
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
	return m.With(m.Start, m.Moves.Floored(moves, visits), blocks)
}
