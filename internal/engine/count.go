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
	_, w.pass.Counts, _ = w.Model.Split(stats)
	size(len(w.Model.Moves.Typical().Probs), &w.products)
	clear(w.products)
}

func (w *worker) finishCounting() {
	for slot, p := range w.Model.Moves.Typical().Probs {
		w.pass.Counts[slot] += p * w.products[slot]
	}
}

// disown gives a value to each of the tile's cells that no lane owns.
func (w *worker) disown(cells []float64, value float64, from, to int) {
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

// markCounted weighs the move out of each cell: 1, unless the cell ends a sequence or is not owned.
func (w *worker) markCounted(from, to int) {
	counted := w.pass.Counted[:(to-from)*w.width]
	for c := copy(counted, ones[:]); c < len(counted); {
		c += copy(counted[c:], counted[:c])
	}
	for c := 0; w.marked && c < len(counted); c++ {
		counted[c] -= w.pass.Marks[c]
	}
	w.disown(counted, 0, from, to)
	for i := 0; to == w.length && w.Model.Varies() && i < w.width; i++ {
		if w.goesOn(&w.lanes[i]) { // the joint counts that move
			counted[len(counted)-w.width+i] = 0
		}
	}
	if w.Model.Weighted {
		w.weighCells(counted, from, to, false)
	}
}

var ones = [...]float64{1, 1, 1, 1, 1, 1, 1, 1}

// count adds the tile's posteriors to the statistics.
func (w *worker) count(from, to, offset int) {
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
		for c := range w.spare {
			w.spare[c] = 1
		}
		w.disown(w.spare, math.Inf(1), from, to)
		if w.Model.Weighted {
			w.weighCells(w.spare, from, to, true)
		}
		kernel.Divide(p.Posterior, p.Posterior, w.spare, n)
	}
	w.countStarts(starts, from, to)
	for _, tile := range [...][]float64{p.Posterior, p.Left, p.Right} {
		clearPadding(tile, cells, n)
	}
	switch {
	case w.Model.Varies():
		w.countVarying(cells, offset)
	case w.method == scaled && w.Model.Moves.Typical().Sparse():
		edges := p.Edges
		for j, degree := range p.Degrees {
			for _, e := range edges[:degree] {
				kernel.Dot(w.products[e.Slot:], p.Left[e.From*kernel.Lanes:], p.Right[j*kernel.Lanes:], rows, 1, 1, n, n)
			}
			edges = edges[degree:]
		}
	case w.method == scaled:
		stripe := max(4, 1<<18/(n*rows)&^3) // short calls again
		for i := 0; i < n; i += stripe {
			kernel.Dot(w.products[i*n:], p.Left[i*kernel.Lanes:], p.Right, rows, min(stripe, n-i), n, n, n)
		}
	}
	w.accumulate(from, to, rest)
}

// clearPadding zeroes what follows so many cells in a lone chain's last row.
func clearPadding(tile []float64, cells, n int) {
	for j := 0; j < n && cells%kernel.Lanes > 0; j++ {
		clear(tile[kernel.At(cells, n)+j*kernel.Lanes:][:kernel.Lanes-cells%kernel.Lanes])
	}
}

// accumulate adds a tile, weighed by Posterior, to the blocks' statistics.
func (w *worker) accumulate(from, to int, stats []float64) {
	w.load(from, to)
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
		w.accumulate(from, to, rest)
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
