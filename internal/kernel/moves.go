package kernel

import "math"

// moves is a way in which a pass holds a[t](i, j), the move from state i into state j at cell t.
// Each method sets out, which has room for whole rows of lanes, from a value x for each state.
type moves interface {
	sumOverOrigins(p *Pass, t int, out, x []float64) // out(j) = Σᵢ x(i) a[t](i, j)
	sumOverTargets(p *Pass, t int, out, x []float64) // out(i) = Σⱼ a[t](i, j) x(j)
	maxOverOrigins(p *Pass, t int, out, x []float64) // out(j) = maxᵢ x(i) + a[t](i, j), all in logs
}

// dense moves are the pass's Moves and Transposed.
type dense struct{}

func (dense) sumOverOrigins(p *Pass, _ int, out, x []float64) {
	p.propagateInTurns(Propagate, out, x, p.Moves)
}

func (dense) sumOverTargets(p *Pass, _ int, out, x []float64) {
	p.propagateInTurns(Propagate, out, x, p.Transposed)
}

func (dense) maxOverOrigins(p *Pass, _ int, out, x []float64) {
	p.propagateInTurns(PropagateMax, out, x, p.Moves)
}

// sparse moves are the pass's Edges.
type sparse struct{}

func (p *Pass) edgesInto(state int) []Edge { return p.Edges[p.FirstEdge[state]:p.FirstEdge[state+1]] }

func (sparse) sumOverOrigins(p *Pass, _ int, out, x []float64) {
	for j := range x {
		edges, sum := p.edgesInto(j), 0.0
		for k := range edges {
			sum += x[edges[k].From] * edges[k].Prob
		}
		out[j] = sum
	}
}

func (sparse) sumOverTargets(p *Pass, _ int, out, x []float64) {
	clear(out)
	for j := range x {
		edges := p.edgesInto(j)
		for k := range edges {
			out[edges[k].From] += edges[k].Prob * x[j]
		}
	}
}

func (sparse) maxOverOrigins(p *Pass, _ int, out, x []float64) {
	for j := range x {
		_, out[j] = bestEdge(p.edgesInto(j), x, 1)
	}
}

func bestEdge(edges []Edge, scores []float64, stride int) (from int, best float64) {
	best = math.Inf(-1)
	for k := range edges {
		if v := scores[edges[k].From*stride] + edges[k].Log; v > best {
			from, best = edges[k].From, v
		}
	}
	return from, best
}

// varying moves are the pass's tile Varying.
type varying struct{}

func (p *Pass) varyingAt(cell int) []float64 { return p.Varying[At(cell, p.States*p.States):] }

func (varying) sumOverOrigins(p *Pass, t int, out, x []float64) {
	a, n := p.varyingAt(t), len(x)
	clear(out)
	for i := range n {
		for j := range n {
			out[j] += x[i] * a[(i*n+j)*Lanes]
		}
	}
}

func (varying) sumOverTargets(p *Pass, t int, out, x []float64) {
	a, n := p.varyingAt(t), len(x)
	clear(out)
	for i := range n {
		for j := range n {
			out[i] += x[j] * a[(i*n+j)*Lanes]
		}
	}
}

func (varying) maxOverOrigins(p *Pass, t int, out, x []float64) {
	a, n := p.varyingAt(t), len(x)
	for j := range n {
		out[j] = math.Inf(-1)
		for i := range n {
			if v := x[i] + a[(i*n+j)*Lanes]; v > out[j] {
				out[j] = v
			}
		}
	}
}
