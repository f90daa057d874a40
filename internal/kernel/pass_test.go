package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

// A chain is a model, and one lane's steps.
type chain struct {
	states, steps int
	start, moves  []float64
	densities     []float64 // step × state
	begins        []float64 // 1 at the first step of a sequence, and after the last step of all
}

func newChains(b *bench, states, steps int) (chains [Lanes]chain) {
	start, moves := b.between(0.1, 1, states), b.sprinkle(b.between(0.01, 1, states*states), 0)
	for i := range states {
		moves[i*states+(i+1)%states] = 0.5
	}
	for l := range chains {
		chains[l] = chain{states, steps, start, moves, b.between(0.01, 1, steps*states), b.sprinkle(b.zeros(steps+1), 1)}
		chains[l].begins[0], chains[l].begins[steps] = 1, 1
	}
	return chains
}

// newPass lays chains side by side. Its numbers go through convert.
func newPass(b *bench, chains []chain, convert func(float64) float64) *Pass {
	c, width := chains[0], len(chains)
	n, cells := c.states, Rows(c.steps*width)*Lanes
	p := &Pass{States: n, Width: width, To: c.steps * width, Path: make([]int64, cells), FirstEdge: []int{0}}
	for size, buffers := range map[*int][]*[]float64{
		new(n): {&p.Start, &p.StartExponents}, new(n * n): {&p.Counts}, new(Rows(n) * Lanes * n): {&p.Moves, &p.Transposed}, new((n+1)*n + Lanes): {&p.Arrivals},
		new(Rows(n*width) * Lanes): {&p.Belief, &p.Exponents, &p.Predicted, &p.PredictedExponents, &p.Beta, &p.Smoothed, &p.Onward, &p.Scratch},
		new(cells * n):             {&p.Density, &p.Lattice, &p.Posterior, &p.Before, &p.BeforeExponents, &p.Arrived},
		new(cells * n * n):         {&p.Varying},
		new(cells):                 {&p.Marks, &p.MarkedRows, &p.Shift, &p.Total, &p.Mass, &p.MassBefore, &p.Counted},
	} {
		for _, buffer := range buffers {
			*buffer = b.zeros(*size)
		}
	}
	for j := range n {
		p.Start[j] = convert(c.start[j])
		for i := range n {
			v := c.moves[i*n+j]
			p.Moves[At(j, n)+i*Lanes], p.Arrivals[j*n+i] = convert(v), convert(v)
			p.Transposed[At(i, n)+j*Lanes] = v
			if v > 0 {
				mantissa, exponent := Widen(v)
				p.Edges = append(p.Edges, Edge{i, i*n + j, v, mantissa, exponent, math.Log(v)})
			}
		}
		p.FirstEdge = append(p.FirstEdge, len(p.Edges))
	}
	for at := range n * width {
		p.Belief[at], p.Beta[at], p.Smoothed[at] = 1, 1, 1/float64(n)
	}
	for l, c := range chains {
		p.Scale[l], p.Low[l] = 1, 1
		for t := range c.steps {
			cell := t*width + l
			p.Marks[cell], p.Shift[cell], p.Counted[cell] = c.begins[t], -float64(t%3), 1-c.begins[t]
			p.MarkedRows[cell&^(Lanes-1)] += c.begins[t] + c.begins[t+1]
			for j := range n {
				p.Density[At(cell, n)+j*Lanes] = convert(c.densities[t*n+j])
			}
			for k, v := range c.moves {
				p.Varying[At(cell, n*n)+k*Lanes] = convert(v * c.densities[t*n+k%n])
			}
		}
	}
	return p
}

// turn readies a pass to go backwards. Only Viterbi has no masses.
func turn(p *Pass, chains []chain) {
	n := p.States
	for cell := range p.To {
		if p.Mass[cell] == 0 {
			p.Marks[cell] = chains[cell%p.Width].begins[cell/p.Width+1]
		}
		before := max(cell-p.Width, cell%p.Width)
		p.MassBefore[cell] = p.Mass[before]
		for j := 0; j < n*Lanes; j += Lanes {
			p.Before[At(cell, n)+j], p.BeforeExponents[At(cell, n)+j] = p.Density[At(before, n)+j], p.Lattice[At(before, n)+j]
		}
	}
}

// results gives what a lane has found, in terms that do not depend on how it was rescaled.
func results(p *Pass, lane int, c chain) (out []float64) {
	n := p.States
	for t := range c.steps {
		cell := t*p.Width + lane
		score := p.Total[cell]
		if p.Mass[cell] > 0 {
			score += math.Log(p.Mass[cell])
		}
		out = append(out, score, float64(p.Path[cell]))
		for j := range n {
			out = append(out, p.Posterior[At(cell, n)+j*Lanes], p.Arrived[At(cell, n)+j*Lanes]*p.MassBefore[cell])
		}
	}
	return out
}

type recursion struct {
	convert           func(float64) float64
	forward, backward func(*Pass)
}

func (r recursion) run(t *testing.T, chains []chain) *Pass {
	b := newBench(0)
	p := newPass(b, chains, r.convert)
	r.forward(p)
	turn(p, chains)
	r.backward(p)
	for _, whole := range b.fenced {
		same(t, "fence", slices.Concat(whole[:fence], whole[len(whole)-fence:]), slices.Repeat([]float64{math.NaN()}, 2*fence))
	}
	return p
}

func TestRecursionsMatchTheirPlainTwins(t *testing.T) {
	plain := func(x float64) float64 { return x }
	trace := func(p *Pass) {
		if p.Width == 1 {
			TraceAlone(p) // which uses Pointers
		} else {
			Trace(p)
		}
	}
	for name, r := range map[string]recursion{
		"scaled": {plain, Forward, Backward}, "sparse": {plain, ForwardSparse, BackwardSparse}, "wide": {plain, ForwardWide, BackwardWide},
		"viterbi": {math.Log, Viterbi, trace}, "sparse viterbi": {math.Log, ViterbiSparse, trace},
		"varying": {plain, ForwardVarying, BackwardVarying}, "varying viterbi": {math.Log, ViterbiVarying, TraceVarying},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryAssemblyPath(t, func(t *testing.T, path Path) {
				for n := 1; n <= 19; n++ {
					r.compare(t, path, newChains(newBench(n), n, 1+n*5%23))
				}
			})
		})
	}
}

// compare runs the chains side by side in assembly, and each alone in assembly and in the plain loop.
func (r recursion) compare(t *testing.T, path Path, chains [Lanes]chain) {
	Active = path
	together := r.run(t, chains[:])
	counts := make([]float64, len(together.Counts))
	for l, c := range chains {
		Active = path
		alone := r.run(t, chains[l:l+1])
		Active = Portable
		want := r.run(t, chains[l:l+1])
		same(t, fmt.Sprint(c.states, " states, lane ", l), results(together, l, c), results(want, 0, c))
		same(t, fmt.Sprint(c.states, " states, alone"), append(results(alone, 0, c), alone.Counts...), append(results(want, 0, c), want.Counts...))
		for k, v := range want.Counts {
			counts[k] += v
		}
	}
	same(t, "counts", together.Counts, counts)
}
