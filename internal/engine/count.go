package engine

import (
	"math"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/series"
)

// beginCounting directs the expected counts of the next packs to stats.
func (w *worker) beginCounting(stats Stats) {
	clear(stats)
	w.stats = stats
	slots := len(w.Model.Moves.Typical().Probs)
	_, moves, _ := w.Model.Split(stats)
	w.moveCounts = moves[:slots]
	size(slots, &w.products)
	clear(w.products)
}

func (w *worker) finishCounting() {
	for slot, p := range w.Model.Moves.Typical().Probs {
		w.moveCounts[slot] += p * w.products[slot]
	}
}

// fillUnowned gives a value to each of the tile's cells that no lane owns.
func (w *worker) fillUnowned(cells []float64, value float64, from, to int) {
	for i := range w.width {
		first, last := w.lanes[i].owned(from, to)
		for t := range first {
			cells[t*w.width+i] = value
		}
		for t := last; t < to-from; t++ {
			cells[t*w.width+i] = value
		}
	}
}

// owned is the lane's share of steps from to to, counted from from.
func (l *lane) owned(from, to int) (first, last int) {
	first = min(max(l.from, from), to) - from
	return first, max(min(l.to, to)-from, first)
}

// markCounted weighs the move into each cell: 1, unless the cell begins a sequence or is not owned.
func (w *worker) markCounted(from, to int) {
	counted := w.pass.Counted[:(to-from)*w.width]
	fill(counted, 1)
	for c := 0; w.marked && c < len(counted); c++ {
		counted[c] -= w.pass.Marks[c]
	}
	w.fillUnowned(counted, 0, from, to)
	if w.Model.Weighted {
		w.weighCells(counted, from, to, false)
	}
}

// fill sets all values to x, by copies that double in length.
func fill(values []float64, x float64) {
	values[0] = x
	for done := 1; done < len(values); done *= 2 {
		copy(values[done:], values[:done])
	}
}

var ones = [...]float64{1, 1, 1, 1, 1, 1, 1, 1}

// count adds the tile's posteriors to the statistics.
func (w *worker) count(from, to int) {
	p, n, cells := &w.pass, w.Model.States, (to-from)*w.width
	starts, _, rest := w.Model.Split(w.stats)
	rows, owned := kernel.Rows(cells), 0
	for i := range w.width {
		first, last := w.lanes[i].owned(from, to)
		owned += last - first
	}
	if owned == 0 {
		return
	}
	if owned < cells || w.Model.Weighted {
		size(rows*kernel.Lanes, &w.spare) // dividing by infinity zeroes a cell
		fill(w.spare, 1)
		w.fillUnowned(w.spare, math.Inf(1), from, to)
		if w.Model.Weighted {
			w.weighCells(w.spare, from, to, true)
		}
		kernel.Divide(p.Posterior, p.Posterior, w.spare, n)
	}
	w.countStarts(starts, from, to)
	clearPadding(p.Posterior, cells, n)
	clearPadding(p.Arrived, cells, n)
	w.load(from, to)
	w.Model.kernels.count(w, cells)
	w.accumulate(rest)
}

// clearPadding zeroes what follows so many cells in a lone chain's last row.
func clearPadding(tile []float64, cells, n int) {
	for j := 0; j < n && cells%kernel.Lanes > 0; j++ {
		clear(tile[kernel.At(cells, n)+j*kernel.Lanes:][:kernel.Lanes-cells%kernel.Lanes])
	}
}

// accumulate adds the loaded tile, weighed by Posterior, to the blocks' statistics.
func (w *worker) accumulate(stats []float64) {
	for b, block := range w.Model.Blocks {
		size := block.StatsSize()
		block.Accumulate(w.view(b), w.pass.Posterior[:w.tile.Cells()*w.Model.States], stats[:size])
		stats = stats[size:]
	}
}

// Assign gives the statistics of valid data whose states are given: the blocks' part of Stats. A
// label below zero is unknown. Every step also counts for every state, with the weight blend.
func (r *Runner) Assign(m *Model, data *series.Batch, labels []int32, blend float64) Stats {
	w := r.worker(0, &Query{Task: Expect, Model: m, Data: data})
	w.prepare()
	w.place([]*span{{to: w.steps, end: w.steps}})
	_, _, rest := m.Split(w.Stats)
	for from := 0; from < w.steps; from += w.tileSteps {
		to, weights := min(from+w.tileSteps, w.steps), w.pass.Posterior
		clear(weights)
		for cell, label := range labels[from:to] {
			own := weights[kernel.At(cell, m.States):]
			for j := range m.States {
				own[j*kernel.Lanes] = blend
			}
			if label >= 0 {
				own[label*kernel.Lanes]++
			}
		}
		w.load(from, to)
		w.accumulate(rest)
	}
	return w.Stats
}

// countStarts adds up the posteriors of first steps.
func (w *worker) countStarts(starts []float64, from, to int) {
	for i := range w.width {
		l := &w.lanes[i]
		first, last := l.owned(from, to)
		if first == last {
			continue
		}
		origin := l.begin + from
		for sequence := w.seek(l, origin+first); w.begin(sequence) < origin+last; sequence++ {
			if row := w.begin(sequence); row >= origin+first && w.begins(sequence, row) {
				posterior := w.pass.Posterior[kernel.At((row-origin)*w.width+i, len(starts)):]
				for j := range starts {
					starts[j] += posterior[j*kernel.Lanes]
				}
			}
		}
	}
}
