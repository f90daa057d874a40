package emission

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/kernel"
)

// A countEvaluator is the linear form of Poisson or binomial counts, with two shorter ways through it. Small counts
// with none missing need only one feature for each column. Large ones are deviances from the means, which do not cancel.
type countEvaluator struct {
	*linear
	trials float64 // 0 for Poisson
	// compact weighs the counts, then 1, then the part of the log-density that no state changes.
	compact weighting
	// means has, if they are large, a list for each column and outcome: each state's mean, and its log.
	means [][]float64
}

func countEvaluatorOf(form *linearForm, trials float64) func(*columnwise) evaluator {
	return func(b *columnwise) evaluator {
		e := &countEvaluator{trials: trials}
		e.linear, _ = form.evaluator(b).(*linear)
		switch {
		case e.forbidden != nil:
		case trials > smallCount || slices.Max(b.values) > smallCount/2:
			e.listMeans()
		default:
			e.weighCompactly()
		}
		return e
	}
}

func (e *countEvaluator) weighCompactly() {
	d, k := len(e.block.fields), e.block.law.sums
	e.compact = newWeighting(d+2, e.states)
	for j := range e.states {
		constant := 0.0
		for i := range d {
			ofOne, ofHits, ofMisses := e.weight(i*k, j), e.weight(i*k+1, j), 0.0
			if e.trials > 0 {
				ofMisses = e.weight(i*k+2, j)
			}
			e.compact.set(i, j, ofHits-ofMisses)
			constant += ofOne + e.trials*ofMisses
		}
		e.compact.set(d, j, constant)
		e.compact.set(d+1, j, 1)
	}
}

func (e *countEvaluator) listMeans() {
	for i := range e.block.fields {
		var hits, misses []float64
		for j := range e.states {
			p := e.block.at(j, i)[0]
			hits = appendWithLog(hits, p*max(e.trials, 1))
			misses = appendWithLog(misses, (1-p)*e.trials)
		}
		e.means = append(e.means, hits, misses)
	}
}

func appendWithLog(values []float64, x float64) []float64 { return append(values, x, logOf(x)) }

func (e *countEvaluator) LogDensities(t *Tile, out []float64) {
	defer t.release(t.mark())
	switch {
	case e.means != nil:
		e.byDeviances(t, out[:t.Cells()*e.states])
	case e.compact.matrix == nil || t.Gaps || !e.compactly(t, out):
		e.linear.LogDensities(t, out)
	}
}

// compactly reports whether all the counts were small enough for it.
func (e *countEvaluator) compactly(t *Tile, out []float64) bool {
	d, table, trials := len(e.block.fields), logFactorials(), int(e.trials)
	features := t.buffer(d + 2)
	for r := range t.Rows {
		own := features[r*(d+2)*lanes:][:(d+2)*lanes]
		copy(own[:d*lanes], t.Numbers[r*t.Stride*lanes:])
		var ways [lanes]float64
		for i := 0; i < d && trials != 1; i++ { // a single trial has one way to turn out
			for l, x := range row(own, i) {
				count := uint(int(x))
				if count > smallCount {
					return false
				}
				ways[l] -= table[count]
				if trials > 0 {
					ways[l] += table[trials] - table[trials-int(count)]
				}
			}
		}
		*row(own, d), *row(own, d+1) = ones, ways
	}
	e.compact.apply(t, features, out)
	return true
}

// byDeviances takes binomial counts as two Poisson counts given their total.
func (e *countEvaluator) byDeviances(t *Tile, out []float64) {
	clear(out)
	counts, peaks, weights := t.buffer(1), t.buffer(1), t.buffer(1)
	clear(peaks)
	for i := range e.block.fields {
		gather(counts, t.Numbers, i, t.Stride, t, i)
		for r := range t.Rows {
			*row(weights, r) = ones
		}
		eraseMissing(weights, t, i)
		addPoissonPeaks(t, peaks, counts, weights)
		subtractDeviances(t, out, counts, weights, e.means[2*i])
		if e.trials == 0 {
			continue
		}
		floats.Scale(-1, counts)
		floats.AddConst(e.trials, counts)
		addPoissonPeaks(t, peaks, counts, weights)
		subtractDeviances(t, out, counts, weights, e.means[2*i+1])
		floats.AddScaled(peaks, -logPoisson(e.trials, e.trials), weights)
	}
	addToEachState(out, peaks)
}

// addPoissonPeaks adds, times a weight, the log-probability of each count under a rate equal to it.
func addPoissonPeaks(t *Tile, peaks, counts, weights []float64) {
	defer t.release(t.mark())
	logs := logsOrZeros(t, counts)
	for c, x := range counts {
		if x >= asymptotic {
			peaks[c] -= weights[c] * (logs[c]/2 + logSqrt2Pi + stirlingError(x))
		} else {
			peaks[c] += weights[c] * (x*logs[c] - x - logFactorials()[int(x)])
		}
	}
}

// subtractDeviances takes from each state the weighted deviance of a run of numbers from its mean. means is as the kernel has it.
func subtractDeviances(t *Tile, out, x, weights, means []float64) {
	defer t.release(t.mark())
	logs, terms := logsOrZeros(t, x), t.buffer(3)
	for r := range t.Rows {
		*row(terms, 3*r), *row(terms, 3*r+1), *row(terms, 3*r+2) = *row(x, r), *row(logs, r), *row(weights, r)
	}
	kernel.SubtractDeviances(out, terms, means, t.Rows, len(means)/2)
}

// logsOrZeros gives a buffer with the logs of a run of counts or their shares, and 0 for 0.
func logsOrZeros(t *Tile, x []float64) []float64 {
	logs := t.buffer(1)
	for c, v := range x {
		logs[c] = v
		if v == 0 {
			logs[c] = 1
		}
	}
	kernel.Log(logs)
	return logs
}

func addToEachState(out, run []float64) {
	n := len(out) / len(run)
	for j := range n {
		kernel.AddRun(out[j*lanes:], run, n)
	}
}

// Accumulate leaves out the last feature of each column, from which nothing is learned.
func (e *countEvaluator) Accumulate(t *Tile, weights, stats []float64) {
	if t.Gaps {
		e.linear.Accumulate(t, weights, stats)
		return
	}
	defer t.release(t.mark())
	d, k, n := len(e.block.fields), e.block.law.sums, e.states
	outcomes := k - 2
	size := outcomes*d + 1
	features := t.buffer(size)
	for r := range t.Rows {
		own := features[r*size*lanes:][:size*lanes]
		hits := own[:d*lanes]
		copy(hits, t.Numbers[r*t.Stride*lanes:])
		if e.trials > 0 {
			misses := own[len(hits):][:len(hits)]
			for c, x := range hits {
				misses[c] = e.trials - x
			}
		}
		*row(own, size-1) = ones
	}
	sums := t.buffer(n*size/t.Cells() + 1)[:n*size]
	clear(sums)
	kernel.Dot(sums, weights[:t.Cells()*n], features, t.Rows, n, size, n, size)
	for j := range n {
		own := sums[j*size:][:size]
		for i := range d {
			column := stats[(j*d+i)*k:][:k]
			column[0] += own[size-1]
			for outcome := range outcomes {
				column[1+outcome] += own[outcome*d+i]
			}
		}
	}
}
