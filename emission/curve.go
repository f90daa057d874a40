package emission

import (
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/kernel"
)

// A curve is one state's distribution of one column, for a law that has no linear form. It works on
// plain runs of numbers, a multiple of eight long and with none missing. The tile lends it buffers.
type curve interface {
	logDensities(t *Tile, x, out []float64)
	accumulate(t *Tile, x, weights, sums []float64)
}

type curves struct {
	block *columnwise
	each  []curve // state × column
}

func curvesOf(prepare func(p []float64) curve) func(*columnwise) evaluator {
	return func(b *columnwise) evaluator {
		e := &curves{block: b}
		for p := range slices.Chunk(b.values, len(b.law.params)) {
			e.each = append(e.each, prepare(p))
		}
		return e
	}
}

// gather copies value i of each cell into a run, from a tile of n values. It puts 0 where field is missing.
func gather(run, tile []float64, i, n int, t *Tile, field int) {
	for r := range t.Rows {
		*row(run, r) = *row(tile, r*n+i)
	}
	eraseMissing(run, t, field)
}

func eraseMissing(run []float64, t *Tile, field int) {
	if !t.Gaps {
		return
	}
	for cell := range run {
		if math.IsNaN(t.Number(cell, field)) {
			run[cell] = 0
		}
	}
}

func (e *curves) LogDensities(t *Tile, out []float64) {
	defer t.release(t.mark())
	n := e.block.states
	d := len(e.block.fields)
	x := t.buffer(1)
	densities := t.buffer(1)
	clear(out[:t.Cells()*n])
	for i := range d {
		gather(x, t.Numbers, i, t.Stride, t, i)
		for j := range n {
			e.each[j*d+i].logDensities(t, x, densities)
			eraseMissing(densities, t, i)
			kernel.AddRun(out[j*lanes:], densities, n)
		}
	}
}

func (e *curves) Accumulate(t *Tile, weights, stats []float64) {
	defer t.release(t.mark())
	n := e.block.states
	d := len(e.block.fields)
	k := e.block.law.sums
	x := t.buffer(1)
	own := t.buffer(1)
	for i := range d {
		gather(x, t.Numbers, i, t.Stride, t, i)
		for j := range n {
			gather(own, weights, j, n, t, i)
			e.each[j*d+i].accumulate(t, x, own, stats[(j*d+i)*k:][:k])
		}
	}
}
