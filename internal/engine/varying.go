package engine

import (
	"math"

	"github.com/trellis-hmm/trellis/internal/covariate"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// varier is what a worker needs where the moves depend on covariates. A cell holds the moves out of
// it, so it has the features of the row after it.
type varier struct {
	moves, features []float64 // for a section
	ownFeatures     []float64 // of the rows themselves, for a tile
	flows, units    []float64
	row             []float64
	edges           []kernel.Edge
	degrees         []int
	accumulator     transition.Scratch
}

// features appends those of a row of arranged data.
func (m *Model) features(out []float64, data *series.Batch, row int) []float64 {
	last := len(m.Blocks)
	return m.design().Row(out, data.Numbers.Values[row*len(m.Schema.Numbers)+m.numbers[last]:], data.Symbols.Codes[row*len(m.Schema.Symbols)+m.symbols[last]:])
}

func (m *Model) design() *covariate.Design {
	if logit, ok := m.Moves.(*transition.Logit); ok {
		return logit.Design
	}
	return nil
}

// useVarying is use's part for such moves.
func (w *worker) useVarying(m method) {
	w.advance = [...]func(*kernel.Pass){scaled: kernel.ForwardVarying, wide: kernel.ForwardWideVarying, logs: kernel.ViterbiVarying}[m]
	if n := w.Model.States; m == wide {
		w.edges, w.degrees = resize(w.edges, n*n), resize(w.degrees, n)
		for k := range w.edges {
			w.edges[k], w.degrees[k/n] = kernel.Edge{From: k % n, Slot: k%n*n + k/n}, n
		}
		w.pass.Edges, w.pass.Degrees = w.edges, w.degrees
	}
}

// featuresAt is the part of the section's features that begins offset steps into it.
func (w *worker) featuresAt(offset int) []float64 {
	return w.features[offset*w.width*w.Model.design().Features():]
}

// vary sets the moves of the loaded tile, of steps from to to.
func (w *worker) vary(from, to, offset int) {
	p, m, rows := &w.pass, w.Model, w.tile.Rows
	w.lookAhead(w.featuresAt(offset), from, to)
	m.Moves.(*transition.Logit).Logits(p.Varying, w.featuresAt(offset), rows)
	if w.method == scaled {
		kernel.Softmax(p.Varying, m.States)
	} else {
		kernel.LogSoftmax(p.Varying, m.States)
	}
	for i := range w.width {
		if w.lanes[i].begin+to == w.steps && w.open() {
			w.stay(p.Varying[kernel.At((to-from-1)*w.width+i, len(m.Moves.Typical().Probs)):])
		}
	}
}

// stay gives a cell the moves that change nothing. The batch that goes on makes the real one: see joint.
func (w *worker) stay(cell []float64) {
	n, never, always := w.Model.States, math.Inf(-1), 0.0
	if w.method == scaled {
		never, always = 0, 1
	}
	for slot := range n * n {
		cell[slot*kernel.Lanes] = never
		if slot%(n+1) == 0 {
			cell[slot*kernel.Lanes] = always
		}
	}
}

// lookAhead sets out to the features of the row after each cell of the loaded tile.
func (w *worker) lookAhead(out []float64, from, to int) {
	logit := w.Model.design()
	t := w.view(len(w.Model.Blocks))
	last := (to - from - 1) * w.width
	d := logit.Features()
	size(t.Cells()*d, &w.ownFeatures)
	logit.Tile(w.ownFeatures, t.Numbers, t.Stride, t.Codes, t.Rows)
	if w.width > 1 {
		copy(out, w.ownFeatures[d*kernel.Lanes:])
	} else {
		copy(out, w.ownFeatures[1:]) // right but for the last cell of each row, and of all
		for f := range d {
			for c := kernel.Lanes - 1; c < t.Cells(); c += kernel.Lanes {
				out[kernel.At(c, d)+f*kernel.Lanes] = w.ownFeatures[kernel.At(min(c+1, last), d)+f*kernel.Lanes]
			}
		}
	}
	for i := range w.width {
		w.row = w.Model.features(w.row[:0], w.Data, min(w.lanes[i].begin+to, w.steps-1))
		for f, z := range w.row {
			out[kernel.At(last+i, d)+f*kernel.Lanes] = z
		}
	}
}

func (w *worker) backwardVarying() {
	switch p := &w.pass; w.method {
	case scaled:
		kernel.BackwardVarying(p)
	case wide:
		counts := p.Counts
		size(len(p.Varying), &w.flows)
		size(len(w.Model.Moves.Typical().Probs), &w.spare)
		p.Counts, p.Flows = w.spare, w.flows
		kernel.BackwardWideVarying(p)
		p.Counts = counts
	case logs:
		kernel.TraceVarying(p)
	}
}

// countVarying adds the moves out of a tile's cells to the statistics.
func (w *worker) countVarying(cells, offset int) {
	p, m, rows := &w.pass, w.Model, kernel.Rows(cells)
	n := m.States
	size(len(p.Varying), &w.flows)
	if w.method == scaled {
		kernel.OuterTimes(w.flows, p.Left[:rows*kernel.Lanes*n], p.Right, p.Varying, n)
	} else {
		clearPadding(w.flows, cells, n*n)
		kernel.Softmax(p.Varying, n)
	}
	for len(w.units) < rows*kernel.Lanes {
		w.units = append(w.units, ones[:]...)
	}
	kernel.Dot(p.Counts, w.units, w.flows, rows, 1, n*n, 1, n*n)
	m.Moves.(*transition.Logit).Add(&w.accumulator, w.featuresAt(offset)[:rows*kernel.Lanes*m.design().Features()], w.flows, p.Varying, p.Counts)
}
