package engine

import (
	"math"

	"github.com/trellis-hmm/trellis/internal/kernel"
)

// A section is what the forward pass leaves for the backward one. Each of its tiles but moves has one
// row in front, which ends with the belief from which the section began.
type section struct {
	density, lattice, mass, moves []float64
	shifted                       [2][]float64 // a lone chain's Before and BeforeExponents
	checkpoints                   []float64    // the belief before each earlier section
}

// latticeBytes is what the forward pass keeps for one state and row.
const latticeBytes = 2 * 8 * kernel.Lanes

// wholeRows is the most rows whose lattice is kept whole. Past the cache it is faster to compute a
// step again than to fetch it, unless the states are many.
func (w *worker) wholeRows() int {
	return min(6<<20*max(1, w.Model.States/16), 32<<20) / (latticeBytes * w.cellValues())
}

// sectionRows is how many of a pack's rows are kept at once. If that is not all, the forward pass
// leaves a checkpoint for each section, from which the backward pass computes it again.
func (w *worker) sectionRows(rows int) int {
	const cached = 512 << 10
	if rows <= w.wholeRows() {
		return rows
	}
	wanted := max(cached/(latticeBytes*w.cellValues()), int(math.Sqrt(float64(rows))))
	return max(1, wanted/w.tileRows()) * w.tileRows()
}

func (w *worker) sizeSection(rows int) {
	cells, n := (rows+1)*kernel.Lanes, w.Model.States
	size(cells, &w.mass)
	size(cells*n, &w.density)
	size(rows*kernel.Lanes*w.Model.movesPerCell, &w.moves)
	if !w.Task.maximises() {
		size(cells*n, &w.lattice)
	}
}

// point aims the pass at some steps, which lie offset steps into the section.
func (w *worker) point(offset, steps int) {
	p, n := &w.pass, w.Model.States
	first, cells := offset*w.width, kernel.Rows(steps*w.width)*kernel.Lanes
	p.Varying = w.moves[first*w.Model.movesPerCell:][:cells*w.Model.movesPerCell]
	first += kernel.Lanes
	p.Density = w.density[first*n:][:cells*n]
	p.Mass = w.mass[first:][:cells]
	if w.arithmetic != logs {
		p.Lattice = w.lattice[first*n:][:cells*n]
	}
}

// pointBefore gives the pass the forward results of the cell before each of those.
func (w *worker) pointBefore(offset, steps int) {
	p, first := &w.pass, offset*w.width
	p.MassBefore = w.mass[first+kernel.Lanes-w.width:][:len(p.Mass)]
	switch {
	case w.arithmetic == wide:
		p.Before = w.cellsBefore(w.density, first, steps, &w.shifted[0])
		p.BeforeExponents = w.cellsBefore(w.lattice, first, steps, &w.shifted[1])
	case w.Task == Expect:
		p.Before = w.cellsBefore(w.lattice, first, steps, &w.shifted[0])
	}
}

// cellsBefore is the tile one step behind some of a section's cells. Lanes find it one row back. A lone chain needs a copy.
func (w *worker) cellsBefore(tile []float64, first, steps int, buffer *[]float64) []float64 {
	n, length := w.Model.States, len(w.pass.Density)
	tile = tile[first*n:]
	if w.width > 1 {
		return tile[:length]
	}
	size(length, buffer)
	out := *buffer
	copy(out, tile[n*kernel.Lanes-1:])
	for at := 0; at < length; at += kernel.Lanes { // the first cell of a row follows the last of the row before
		out[at] = tile[at+kernel.Lanes-1]
	}
	clearPadding(out, steps, n)
	return out
}

// keepFirstBelief writes the lanes' beliefs into the row in front of the section.
func (w *worker) keepFirstBelief() {
	p := &w.pass
	for i := range w.width {
		cell := kernel.Lanes - w.width + i
		w.mass[cell] = 1 / p.Scale[i]
		for j := range p.States {
			from, to := j*w.width+i, j*kernel.Lanes+cell
			if w.arithmetic == wide {
				w.density[to], w.lattice[to] = p.Belief[from], p.Exponents[from]
			} else {
				w.lattice[to] = p.Belief[from]
			}
		}
	}
}

// carried lists what a forward recursion takes from step to step.
func (w *worker) carried() [4][]float64 {
	p := &w.pass
	return [...][]float64{p.Scale[:], p.Best[:], p.Belief, p.Exponents}
}

func (w *worker) saveCheckpoint() {
	for _, part := range w.carried() {
		w.checkpoints = append(w.checkpoints, part...)
	}
}

// replay computes again the latest section that has a checkpoint, and drops that.
func (w *worker) replay(first int) {
	parts := w.carried()
	for i := len(parts) - 1; i >= 0; i-- {
		keep := len(w.checkpoints) - len(parts[i])
		copy(parts[i], w.checkpoints[keep:])
		w.checkpoints = w.checkpoints[:keep]
	}
	w.forwardSection(first, false)
}
