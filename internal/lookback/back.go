// Package lookback answers the questions that walk back over the rows of a forward pass: lagged
// smoothing and drawn paths over its beliefs, and merging and ranked paths over Viterbi's scores.
package lookback

import (
	"math"
	"math/rand/v2"

	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
)

// A belief is a row of engine.Beliefs: a value below zero is the log of a tiny probability.
type belief []float64

func (b belief) log(state int) float64 {
	if b[state] < 0 {
		return b[state]
	}
	return prob.Log(b[state])
}

// plain sets out to the probabilities themselves.
func (b belief) plain(out []float64) {
	for j, v := range b {
		out[j] = v
		if v < 0 {
			out[j] = math.Exp(v)
		}
	}
}

// origins sets shares to P(state now | the rows so far, next state), for the states from which next can
// be entered, and returns those.
func (b belief) origins(moves *transition.Matrix, next int, from []int, shares []float64) ([]int, []float64) {
	from, shares = from[:0], shares[:0]
	top := math.Inf(-1)
	for i, move := range moves.Arrivals(next) {
		if log := b.log(i); move > math.Inf(-1) && log > math.Inf(-1) {
			from = append(from, i)
			shares = append(shares, move)
			top = max(top, log)
		}
	}
	for k, i := range from {
		shares[k] += b.log(i) - top
	}
	total := math.Inf(-1)
	if len(from) > 0 {
		total = prob.LogSum(shares)
	}
	for k, log := range shares {
		shares[k] = math.Exp(log - total)
	}
	return from, shares
}

// Moves gives the moves into a step.
type Moves func(step int) *transition.Matrix

// DrawPath draws a path from the posterior of one sequence, from its last step to its first.
func DrawPath(rng *rand.Rand, into Moves, beliefs []float64, path []int32) {
	n, last := len(beliefs)/len(path), len(path)-1
	from, shares := []int(nil), make([]float64, n)
	belief(beliefs[last*n:][:n]).plain(shares)
	path[last] = int32(prob.Draw(rng, shares))
	for t := last - 1; t >= 0; t-- {
		from, shares = belief(beliefs[t*n:][:n]).origins(into(t+1), int(path[t+1]), from, shares)
		path[t] = int32(from[prob.Draw(rng, shares)])
	}
}
