package kernel

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Viterbi need not read the moves out of a state whose score plus its best move cannot reach what every state has
// already. That changes no bit, and with many states it often leaves out most of the matrix.

// FewestBounded is the fewest states for which the search for such states costs less than it saves.
const FewestBounded = 64

// Bounds are what that needs of a matrix in logs.
type Bounds struct {
	Stays, BestExits []float64 // for each state, its move to itself, and the best of its others
}

// maxOverOriginsTheCheaperWay reads every row while the bounds spare too few, and tries them again now and then.
// The result is the same either way.
func (p *Pass) maxOverOriginsTheCheaperWay(t int, out, x []float64) {
	const otherRows = 48 // the work of finding the rows to read
	n, before := len(x), p.RowsRead
	if p.RowsWasted > 8*n {
		dense{}.maxOverOrigins(p, t, out, x)
		p.RowsRead += n
		p.RowsWasted -= n / 32
		return
	}
	p.maxOverOriginsInBounds(out, x)
	cost := 3*(p.RowsRead-before)/2 + otherRows
	p.RowsWasted = max(0, p.RowsWasted+cost-n)
}

// maxOverOriginsInBounds is maxOverOrigins for dense moves. x must be the latest scores.
func (p *Pass) maxOverOriginsInBounds(out, x []float64) {
	const near = 1.5 // the states within this of the best are read first, and set the bar for the rest
	n, exits := len(x), p.Bounds.BestExits[:len(x)]
	if len(p.origins) <= n {
		p.origins = make([]int, n+1)
	}
	floats.AddTo(out[:n], x, p.Bounds.Stays)
	origins, count, nearBest := p.origins[:n+1], 0, p.Best[0]-near
	for i, score := range x {
		origins[count] = i
		count += oneIf(score >= nearBest)
	}
	var least [Lanes]float64
	MaxOverRows(out, x, p.Moves, origins[:count], &least, Rows(n))
	p.RowsRead += count

	bar := least[0]
	for _, v := range least[1:] {
		if v < bar {
			bar = v
		}
	}
	count = 0
	for i, score := range x {
		origins[count] = i
		count += oneIf(score+exits[i] > bar) & oneIf(score < nearBest)
	}
	if count > 0 {
		MaxOverRows(out, x, p.Moves, origins[:count], &least, Rows(n))
	}
	p.RowsRead += count
}

// oneIf compiles to no branch.
func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// maxOverRowsPlain raises out to x(i) plus row i of a matrix, for some rows. It sets least to each lane's lowest result.
func maxOverRowsPlain(out, x, matrix []float64, rows []int, least *[Lanes]float64, panels int) {
	spreadPlain(least[:], []float64{math.Inf(1)})
	for j := range panels * Lanes {
		for _, i := range rows {
			out[j] = max(out[j], x[i]+matrix[At(j, len(x))+i*Lanes])
		}
		least[j%Lanes] = min(least[j%Lanes], out[j])
	}
}
