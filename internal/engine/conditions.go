package engine

import (
	"math"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// Conditions are what is known of the paths and the sequences, beside the parameters.
type Conditions struct {
	// End, if not nil, marks the states in which a sequence may end.
	End []bool
	// Labelled holds each step to the state that its label names, if it has one.
	Labelled bool
	// Weighted has Expect count each sequence as often as its weight says.
	Weighted bool
}

// open reports whether the batch's last sequence goes on in another.
func (q *Query) open() bool { return q.Final != nil || q.Exit != nil }

// restrict rules out, in the loaded tile of steps from to to, the states that the conditions forbid.
func (w *worker) restrict(from, to int, impossible float64) {
	m, tile := w.Model, w.pass.Density
	n := m.States
	if m.Labelled {
		for c, label := range w.codes[m.LabelField][:w.tile.Cells()] {
			if label == series.Missing {
				continue
			}
			cell := tile[kernel.At(c, n):]
			kept := cell[label*kernel.Lanes]
			for j := range n {
				cell[j*kernel.Lanes] = impossible
			}
			cell[label*kernel.Lanes] = kept
		}
	}
	// A filter answers as if each row had just arrived, so it cannot know that one is the last.
	for i := 0; m.End != nil && w.Task != Filter && i < w.width; i++ {
		l := &w.lanes[i]
		for _, end := range w.ends[w.seek(l, l.begin+from):] {
			if end > l.begin+to || end == w.steps && w.open() {
				break
			}
			for j, allowed := range m.End {
				if !allowed {
					tile[kernel.At((end-1-l.begin-from)*w.width+i, n)+j*kernel.Lanes] = impossible
				}
			}
		}
	}
}

// measureEnding sets the query's Ending if the tile has the last step, and reports whether that was exact.
func (w *worker) measureEnding(from, to int) bool {
	p := &w.pass
	for i := range w.width {
		l := &w.lanes[i]
		if l.span == nil || l.span.to != w.steps || l.to <= from || l.to > to {
			continue
		}
		cell, logs := (l.to-1-from)*w.width+i, []float64{math.Inf(-1)}
		for j, allowed := range w.Model.End {
			switch at := kernel.At(cell, p.States) + j*kernel.Lanes; {
			case allowed && w.arithmetic == scaled:
				logs = append(logs, prob.Log(p.Lattice[at]))
			case allowed:
				logs = append(logs, math.Log(p.Density[at])+p.Lattice[at]*math.Ln2)
			}
		}
		w.Ending = prob.LogSum(logs) - math.Log(p.Mass[cell])
		return w.arithmetic != scaled || prob.LogSum(logs) > math.Log(kernel.ScaledFloor)
	}
	return true
}

// weighCells multiplies a value for each cell of steps from to to by its weight, or divides it.
func (w *worker) weighCells(cells []float64, from, to int, divide bool) {
	for c := range cells[:(to-from)*w.width] {
		switch weight := w.Model.Weight(w.Data, w.rowOf(c, from, to-from)); {
		case !divide:
			cells[c] *= weight
		case weight > 0:
			cells[c] /= weight
		default:
			cells[c] = math.Inf(1)
		}
	}
}
