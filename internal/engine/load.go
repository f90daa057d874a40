package engine

import (
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/series"
)

// load copies the observations of steps from to to into a tile, and reports whether all are allowed.
// A lone chain fills its last row by repeating its last step.
func (w *worker) load(from, to int) bool {
	w.tile.Rows = kernel.Rows((to - from) * w.width)
	return w.loadNumbers(from, to-from) && w.loadCodes(from, to-from)
}

func (w *worker) loadNumbers(from, steps int) bool {
	fields, values, cells := w.Model.Schema.Numbers, w.Data.Numbers.Values, w.tile.Rows*kernel.Lanes
	d := len(fields)
	w.tile.Stride, w.tile.Gaps = d, false
	if d == 0 {
		return true
	}
	size(cells*d, &w.numbers)
	switch {
	case w.width == 1 && steps == 1:
		return w.loadStep(values[(w.lanes[0].begin+from)*d:][:d])
	case w.width > 1 && steps*d > 1:
		var streams [kernel.Lanes]*float64
		for i := range streams {
			streams[i] = &values[(w.lanes[i].begin+from)*d:][:steps*d][0]
		}
		kernel.Interleave(w.numbers, &streams, steps*d)
	case w.width == 1 && d == 1:
		padCopy(w.numbers, values[w.lanes[0].begin+from:][:steps])
	default:
		for c := range cells {
			cell := w.numbers[kernel.At(c, d):]
			for i, x := range values[w.rowOf(c, from, steps)*d:][:d] {
				cell[i*kernel.Lanes] = x
			}
		}
	}
	var nonFinite, outOfRange float64
	kernel.NonFinite(&nonFinite, w.numbers)
	w.tile.Gaps = math.IsNaN(nonFinite)
	for i := range fields {
		if f := &fields[i]; f.Domain != nil || w.tile.Gaps {
			limits := f.Domain.Limits()
			kernel.OutOfRange(&outOfRange, w.numbers[i*kernel.Lanes:], &limits, w.tile.Rows, d)
			for r := 0; f.Given && w.tile.Gaps && r < w.tile.Rows; r++ {
				if slices.ContainsFunc(w.numbers[(r*d+i)*kernel.Lanes:][:kernel.Lanes], math.IsNaN) {
					return false
				}
			}
		}
	}
	return outOfRange == 0
}

// loadStep is loadNumbers for a single cell.
func (w *worker) loadStep(values []float64) bool {
	kernel.Spread(w.numbers, values)
	for i, x := range values {
		f := &w.Model.Schema.Numbers[i]
		w.tile.Gaps = w.tile.Gaps || math.IsNaN(x)
		if !f.Domain.Allows(x) || f.Given && math.IsNaN(x) {
			return false
		}
	}
	return true
}

func (w *worker) rowOf(cell, from, steps int) int {
	if w.width == 1 {
		return w.lanes[0].begin + from + min(cell, steps-1)
	}
	return w.lanes[cell%kernel.Lanes].begin + from + cell/kernel.Lanes
}

func padCopy[T any](out, values []T) {
	for c := copy(out, values); c < len(out); c++ {
		out[c] = values[len(values)-1]
	}
}

func (w *worker) loadCodes(from, steps int) bool {
	fields, all := w.Model.Schema.Symbols, w.Data.Symbols.Codes
	d := len(fields)
	for len(w.codes) < d {
		w.codes = append(w.codes, nil)
	}
	for i := range fields {
		cells := w.tile.Cells()
		padded := resize(w.codes[i], cells+cells%(2*kernel.Lanes)) // as kernel.Highest wants
		codes := padded[:cells]
		w.codes[i] = codes
		clear(padded[cells:])
		switch {
		case d > 1 || steps < 4:
			for c := range codes {
				codes[c] = all[w.rowOf(c, from, steps)*d+i]
			}
		case w.width == 1:
			padCopy(codes, all[w.lanes[0].begin+from:][:steps])
		default:
			var streams [kernel.Lanes]*int32
			for l := range streams {
				streams[l] = &all[w.lanes[l].begin+from:][:steps][0]
			}
			kernel.InterleaveCodes(codes, &streams, steps)
		}
		if fields[i].Given && slices.Contains(codes, series.Missing) {
			return false
		}
		var highest [2 * kernel.Lanes]uint32
		kernel.Highest(&highest, padded)
		if int(slices.Max(highest[:])) > len(fields[i].Symbols) {
			return false
		}
	}
	return true
}

// movesView is the tile as the moves see it.
func (w *worker) movesView() *emission.Tile { return w.view(len(w.Model.Blocks)) }

// view is the tile as one block sees it.
func (w *worker) view(block int) *emission.Tile {
	w.Model.view(&w.tile, block, w.numbers, w.codes)
	return &w.tile
}

var zero [1]float64

// emit sets the pass's Density and Shift from the loaded tile of steps from to to, in the form that the
// arithmetic wants.
func (w *worker) emit(from, to int) {
	p, blocks := &w.pass, w.Model.Blocks
	shift := p.Shift[:w.tile.Rows*kernel.Lanes]
	restricted := w.Model.Labelled || w.Model.End != nil
	if w.hasShift && len(p.Shift) == kernel.Lanes {
		kernel.Spread(p.Shift, zero[:])
	} else if w.hasShift {
		clear(p.Shift)
	}
	w.hasShift = len(blocks) > 1
	table, isTable := blocks[0].(emission.Table)
	switch {
	case len(blocks) > 1:
		size(len(p.Density), &w.spare)
		clear(p.Density)
		for b, block := range blocks {
			block.LogDensities(w.view(b), w.spare)
			kernel.AddShifted(p.Density, w.spare, shift, p.States)
		}
	case isTable && w.arithmetic == scaled:
		table.Likelihoods(w.view(0), p.Density)
		if restricted {
			w.restrict(from, to, 0)
		}
		return
	default:
		blocks[0].LogDensities(w.view(0), p.Density)
	}
	if restricted {
		w.restrict(from, to, math.Inf(-1))
	}
	switch w.arithmetic {
	case scaled:
		kernel.Exp(p.Density, shift, p.States)
		w.hasShift = true
	case wide:
		kernel.Split(p.Density, p.Lattice)
	case logs:
	}
}
