package emission

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// differences takes a block's gradient by central differences. A state's density depends only on its own
// parameters, so one pair of blocks serves the same parameter of every state. The statistics are the
// block's, and then the gradient.
type differences struct {
	block        Block
	states       int
	above, below []Block   // for each of one state's parameters
	widths       []float64 // how far apart the two have each value; 0 if it cannot move
	prior        []float64 // the gradient of LogPrior
}

func newDifferences(b Block, states int) *differences {
	values, _ := b.Parameters()
	steps := differenceSteps(b)
	size := len(values) / states
	d := &differences{block: b, states: states, widths: make([]float64, len(values)), prior: make([]float64, len(values))}
	// move leaves the block as it is at the end of a range, which makes the difference one-sided.
	move := func(indices []int, sign float64) (Block, []float64) {
		moved := slices.Clone(values)
		for _, at := range indices {
			moved[at] += sign * steps[at]
		}
		block, err := b.WithParameters(moved)
		if err != nil {
			return b, values
		}
		return block, moved
	}
	for place := range size {
		indices := strided(place, states, size)
		above, high := move(indices, 1)
		below, low := move(indices, -1)
		d.above = append(d.above, above)
		d.below = append(d.below, below)
		for _, at := range indices {
			if high[at] > low[at] {
				d.widths[at] = high[at] - low[at]
			}
		}
	}
	if _, ok := b.(Penalised); ok {
		for at := range values {
			above, high := move([]int{at}, 1)
			below, low := move([]int{at}, -1)
			if high[at] > low[at] {
				d.prior[at] = (LogPrior(above) - LogPrior(below)) / (high[at] - low[at])
			}
		}
	}
	return d
}

// differenceSteps gives each value a step that balances rounding against curvature. Values that move
// together get the same one.
func differenceSteps(b Block) []float64 {
	const relativeStep = 1e-5
	values, scales := b.Parameters()
	steps := make([]float64, len(values))
	for at, v := range values {
		if math.IsInf(v, 0) {
			continue
		}
		scale := 1.0
		if scales[at] > 0 {
			// The log of a rare probability has a vast scale, over which the density is far from linear.
			scale = min(scales[at], 100*max(1, math.Abs(v)))
		}
		steps[at] = max(relativeStep*scale, 1e-14*math.Abs(v))
	}
	for _, group := range FreeGroups(b) {
		for _, at := range group {
			steps[at] = steps[group[0]]
		}
	}
	return steps
}

func (d *differences) StatsSize() int { return d.block.StatsSize() + len(d.widths) }

func (d *differences) Accumulate(t *Tile, weights, stats []float64) {
	defer t.release(t.mark())
	own := d.block.StatsSize()
	d.block.Accumulate(t, weights, stats[:own])
	gradient := stats[own:]
	high := t.buffer(d.states)
	low := t.buffer(d.states)
	for place := range d.above {
		d.above[place].LogDensities(t, high)
		d.below[place].LogDensities(t, low)
		for j := range d.states {
			at := j*len(d.above) + place
			if d.widths[at] == 0 {
				continue
			}
			sum := 0.0
			for cell := range t.Cells() {
				c := t.At(cell, j, d.states)
				if weights[c] != 0 { // a cell without weight may be impossible
					sum += weights[c] * (high[c] - low[c])
				}
			}
			gradient[at] += sum / d.widths[at]
		}
	}
}

func (d *differences) Gradient(stats []float64) []float64 {
	gradient := slices.Clone(d.prior)
	floats.Add(gradient, stats[d.block.StatsSize():][:len(gradient)])
	return gradient
}
