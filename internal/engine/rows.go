package engine

import (
	"math"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/series"
)

// Rows is some observations without their order, laid out as one long tile for the emissions alone. The last
// fills any cells that are left over. Many goroutines may use it at once, each with a [RowScratch] of its own.
type Rows struct {
	Count   int
	numbers []float64
	codes   [][]int32
	gaps    bool
}

// RowScratch is working memory for [Rows].
type RowScratch struct {
	tile      emission.Tile
	codes     [][]int32
	densities []float64
}

// NewRows copies some rows of valid, arranged data. There must be at least one.
func NewRows(data *series.Batch, rows []int32) *Rows {
	d, k := len(data.Numbers.Columns), len(data.Symbols.Columns)
	r := &Rows{Count: len(rows), codes: make([][]int32, k)}
	r.numbers = kernel.Aligned(r.Cells() * d)
	for i := range r.codes {
		r.codes[i] = make([]int32, r.Cells())
	}
	for cell := range r.Cells() {
		row := int(rows[min(cell, len(rows)-1)])
		for i, x := range data.Numbers.Values[row*d:][:d] {
			r.numbers[kernel.At(cell, d)+i*kernel.Lanes] = x
			r.gaps = r.gaps || math.IsNaN(x)
		}
		for i, code := range data.Symbols.Codes[row*k:][:k] {
			r.codes[i][cell] = code
		}
	}
	return r
}

// Cells is Count, rounded up to whole rows of lanes.
func (r *Rows) Cells() int { return kernel.Rows(r.Count) * kernel.Lanes }

// eachPart visits each block with each part of the rows that is small enough for the cache.
func (r *Rows) eachPart(m *Model, s *RowScratch, visit func(block int, t *emission.Tile, first int)) {
	d := len(m.Schema.Numbers)
	partCells := max(8, 512/max(m.States, d)) * kernel.Lanes
	for first := 0; first < r.Cells(); first += partCells {
		cells := min(partCells, r.Cells()-first)
		s.codes = s.codes[:0]
		for _, codes := range r.codes {
			s.codes = append(s.codes, codes[first:][:cells])
		}
		s.tile.Rows, s.tile.Stride, s.tile.Gaps = cells/kernel.Lanes, d, r.gaps
		for b := range m.Blocks {
			m.view(&s.tile, b, r.numbers[first*d:][:cells*d], s.codes)
			visit(b, &s.tile, first)
		}
	}
}

// LogDensities sets a tile to the log-densities of the states, less a constant for each cell, which goes to shifts.
func (r *Rows) LogDensities(m *Model, s *RowScratch, tile, shifts []float64) {
	clear(tile)
	clear(shifts)
	r.eachPart(m, s, func(block int, t *emission.Tile, first int) {
		size(t.Cells()*m.States, &s.densities)
		m.Blocks[block].LogDensities(t, s.densities)
		kernel.AddShifted(tile[first*m.States:], s.densities, shifts[first:][:t.Cells()], m.States)
	})
}

// LogLikelihood adds up the log-densities of a model of one state, with a weight for each cell.
func (r *Rows) LogLikelihood(m *Model, s *RowScratch, weights []float64) float64 {
	var sum [1]float64
	r.eachPart(m, s, func(block int, t *emission.Tile, first int) {
		size(t.Cells(), &s.densities)
		m.Blocks[block].LogDensities(t, s.densities)
		kernel.Dot(sum[:], s.densities, weights[first:][:t.Cells()], t.Rows, 1, 1, 1, 1)
	})
	return sum[0]
}

// Accumulate adds the rows to the blocks' statistics, by a tile with a weight for each state.
func (r *Rows) Accumulate(m *Model, s *RowScratch, weights []float64, stats Stats) {
	var rest []float64
	r.eachPart(m, s, func(block int, t *emission.Tile, first int) {
		if block == 0 {
			_, _, rest = m.Split(stats)
		}
		own := m.Blocks[block].StatsSize()
		m.Blocks[block].Accumulate(t, weights[first*m.States:][:t.Cells()*m.States], rest[:own])
		rest = rest[own:]
	})
}
