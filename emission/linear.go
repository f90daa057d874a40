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
	k, columns := e.block.law.sums, len(e.block.fields)
	tile = t.buffer(k * columns)
	patched := row(t.buffer(1), 0)
	for at := range t.Rows * columns {
		x, out := t.field(at/columns, at%columns), tile[at*k*lanes:][:k*lanes]
		absent := 0
		if t.Gaps || limit < math.MaxFloat64 {
			for l, v := range x {
				if !(v <= limit) {
					absent, skipped = absent|1<<l, skipped || v > limit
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
		*row(out, 0) = [lanes]float64{1, 1, 1, 1, 1, 1, 1, 1}
		e.features(x, out)
		for _, feature := range e.logs {
			logRows(row(out, feature)[:])
		}
		for c := 0; absent != 0 && c < len(out); c++ {
			if absent>>(c%lanes)&1 == 1 {
				out[c] = 0
			}
		}
	}
	return tile, skipped
}

// logRows is kernel.Log for any positive numbers.
func logRows(x []float64) {
	for _, v := range x {
		if v < leastLogged {
			for i, v := range x {
				x[i] = logOf(v)
			}
			return
		}
	}
	kernel.Log(x)
}

func (e *linear) LogDensities(t *Tile, out []float64) {
	defer t.release(t.mark())
	b, n, limit := e.block, e.states, e.limit
	features, skipped := e.featureTile(t, limit)
	e.apply(t, features, out)
	for cell := 0; skipped && cell < t.Cells(); cell++ {
		for i := range b.fields {
			for j, x := 0, t.Number(cell, i); j < n && x > limit; j++ {
				out[t.At(cell, j, n)] += e.exact(x, b.at(j, i))
			}
		}
	}
}

func (e *linear) Accumulate(t *Tile, weights, stats []float64) {
	defer t.release(t.mark())
	features, _ := e.featureTile(t, math.MaxFloat64)
	n, d := e.block.states, e.block.law.sums*len(e.block.fields)
	kernel.Dot(stats[:n*d], weights[:t.Cells()*n], features, t.Rows, n, d, n, d)
}
