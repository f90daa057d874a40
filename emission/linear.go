package emission

import (
	"cmp"
	"math"

	"github.com/trellis-hmm/trellis/internal/kernel"
)

// A linearForm is a law whose log-density is a weighted sum of a few features of the number. The
// same features, summed, are its statistics, so both are matrix products.
type linearForm struct {
	// features fills law.sums rows from a row of numbers. The first, which is 1, is filled already.
	// A missing number arrives as the stand-in, and its features are erased afterwards.
	features func(x *[lanes]float64, out []float64)
	standIn  float64
	// logs lists the features of which the log is then to be taken.
	logs []int
	// weights gives a weight for each feature. -Inf rules out the numbers where that feature is above 0.
	weights func(p, out []float64)
	// exact, if set, is the log-density for numbers above large, where the sum would cancel badly.
	exact func(x float64, p []float64) float64
	large float64
	// sharp, if set, takes the place of large: it tells the parameters for which any number needs exact.
	sharp func(p []float64) bool
}

// sharpest caps a shape, precision or concentration, at which the spread is about 1e-5 of the level.
// Sums of features cannot tell a narrower state from one that sits on a single value.
const sharpest = 1e10

type linear struct {
	*linearForm
	weighting
	block *columnwise
	limit float64 // numbers above it go to exact
}

func (f *linearForm) evaluator(b *columnwise) evaluator {
	k := b.law.sums
	e := &linear{f, newWeighting(k*len(b.fields), b.states), b, cmp.Or(f.large, math.MaxFloat64)}
	weights := make([]float64, k)
	for j := range b.states {
		for i := range b.fields {
			f.weights(b.at(j, i), weights)
			for at, w := range weights {
				e.set(i*k+at, j, w)
			}
			if f.sharp != nil && f.sharp(b.at(j, i)) {
				e.limit = math.Inf(-1)
			}
		}
	}
	return e
}

// A weighting turns a tile of features into a weighted sum of them for each state.
type weighting struct {
	inputs, states int
	matrix         []float64
	forbidden      [][2]int // feature and state of each weight that is -Inf, which a product would make NaN
}

func newWeighting(inputs, states int) weighting {
	return weighting{inputs: inputs, states: states, matrix: kernel.NewMatrix(inputs, states)}
}

func (w *weighting) set(feature, state int, weight float64) {
	if math.IsInf(weight, -1) {
		w.forbidden = append(w.forbidden, [2]int{feature, state})
	} else {
		w.matrix[kernel.At(state, w.inputs)+feature*lanes] = weight
	}
}

func (w *weighting) weight(feature, state int) float64 {
	return w.matrix[kernel.At(state, w.inputs)+feature*lanes]
}

func (w *weighting) apply(t *Tile, features, out []float64) {
	kernel.Linear(out[:t.Cells()*w.states], features, w.matrix, t.Rows, w.inputs, w.states)
	for _, f := range w.forbidden {
		for cell := range t.Cells() {
			if features[t.At(cell, f[0], w.inputs)] > 0 {
				out[t.At(cell, f[1], w.states)] = math.Inf(-1)
			}
		}
	}
}

// featureTile leaves out, as if missing, the numbers above limit. It reports whether there were any.
func (e *linear) featureTile(t *Tile, limit float64) (tile []float64, skipped bool) {
	k := e.block.law.sums
	columns := len(e.block.fields)
	tile = t.buffer(k * columns)
	patched := row(t.buffer(1), 0)
	for at := range t.Rows * columns {
		x := t.field(at/columns, at%columns)
		out := tile[at*k*lanes:][:k*lanes]
		absent := 0 // has a bit for each lane that is left out
		if t.Gaps || limit < math.MaxFloat64 {
			for l, v := range x {
				if !(v <= limit) {
					absent |= 1 << l
					skipped = skipped || v > limit
				}
			}
		}
		if absent != 0 {
			for l, v := range x {
				patched[l] = v
				if absent>>l&1 == 1 {
					patched[l] = e.standIn
				}
			}
			x = patched
		}
		*row(out, 0) = ones
		e.features(x, out)
		for _, feature := range e.logs {
			logRows(row(out, feature)[:])
		}
		if absent == 0 {
			continue
		}
		for c := range out {
			if absent>>(c%lanes)&1 == 1 {
				out[c] = 0
			}
		}
	}
	return tile, skipped
}

func (e *linear) LogDensities(t *Tile, out []float64) {
	defer t.release(t.mark())
	features, skipped := e.featureTile(t, e.limit)
	e.apply(t, features, out)
	if skipped {
		e.addExact(t, out)
	}
}

// addExact adds the log-densities of the numbers above the limit.
func (e *linear) addExact(t *Tile, out []float64) {
	for cell := range t.Cells() {
		for i := range e.block.fields {
			x := t.Number(cell, i)
			if x > e.limit {
				for j := range e.states {
					out[t.At(cell, j, e.states)] += e.exact(x, e.block.at(j, i))
				}
			}
		}
	}
}

func (e *linear) Accumulate(t *Tile, weights, stats []float64) {
	defer t.release(t.mark())
	features, _ := e.featureTile(t, math.MaxFloat64)
	n := e.block.states
	d := e.block.law.sums * len(e.block.fields)
	kernel.Dot(stats[:n*d], weights[:t.Cells()*n], features, t.Rows, n, d, n, d)
}
