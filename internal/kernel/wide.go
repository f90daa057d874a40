package kernel

import "math"

// The wide recursions give every state a mantissa and an exponent of its own, so nothing underflows.
// They cost a few times as much for each edge, and nothing for a zero. Density holds the mantissas
// and Lattice the exponents: Split's before ForwardWide, and the belief's after it.

// negligible is where a posterior becomes zero, before it can stick at a subnormal value.
const negligible = 1e-290

// Power is 2^k for a whole k up to 1023, and zero where that is less than any normal number.
func Power(k float64) float64 {
	if !(k > -1023) {
		return 0
	}
	return math.Float64frombits(uint64(int(k)+1023) << 52)
}

// Widen writes x as a mantissa in [1, 2) and an exponent of two. Zero has the exponent -Inf.
func Widen(x float64) (mantissa, exponent float64) {
	if x == 0 {
		return 0, math.Inf(-1)
	}
	half, k := math.Frexp(x)
	return 2 * half, float64(k - 1)
}

// wideValues is a number for each state, as a mantissa and an exponent that lie stride apart.
type wideValues struct {
	mantissas, exponents []float64
	stride               int
}

// term is x(i) a(i, j) for an edge from i to j, over 2^peak.
func (x wideValues) term(e *Edge, peak float64) float64 {
	i := e.From * x.stride
	return x.mantissas[i] * e.Mantissa * Power(x.exponents[i]+e.Exponent-peak)
}

// sumOverOrigins is Σᵢ x(i) a(i, j) over the edges into a state j, as sum * 2^peak.
func (x wideValues) sumOverOrigins(edges []Edge) (sum, peak float64) {
	peak = math.Inf(-1)
	for k := range edges {
		if v := x.exponents[edges[k].From*x.stride] + edges[k].Exponent; v > peak {
			peak = v
		}
	}
	for k := range edges {
		sum += x.term(&edges[k], peak)
	}
	return sum, peak
}

// forwardWidePlain is forward in wide numbers. It also leaves each belief in Posterior, as plain
// numbers that add up to Mass.
func forwardWidePlain(p *Pass) {
	n := p.States
	alpha := wideValues{p.Belief[:n], p.Exponents[:n], 1}
	for t := p.From; t < p.To; t++ {
		if p.Marks[t] > 0 {
			copy(p.Predicted, p.Start)
			copy(p.PredictedExponents, p.StartExponents)
		} else {
			for j := range n {
				sum, peak := alpha.sumOverOrigins(p.edgesInto(j))
				p.Predicted[j] = sum * Rescaler(sum)
				p.PredictedExponents[j] = peak + Exponent(sum)
			}
		}
		mantissas, exponents, belief := p.Density[At(t, n):], p.Lattice[At(t, n):], p.Posterior[At(t, n):]
		best, taken := p.addLogs(alpha.exponents, p.PredictedExponents[:n], exponents, WideFloor)
		p.account(t, math.Ln2*(best+taken))
		p.Mass[t] = 0
		for j := range n {
			alpha.mantissas[j] = mantissas[j*Lanes] * p.Predicted[j]
			alpha.exponents[j] -= best
			mantissas[j*Lanes], exponents[j*Lanes] = alpha.mantissas[j], alpha.exponents[j]
			belief[j*Lanes] = alpha.mantissas[j] * Power(alpha.exponents[j])
			p.Mass[t] += belief[j*Lanes]
		}
	}
}

// backwardWidePlain carries the posterior γ itself. Each state shares its own out among the states
// before, by what they brought to its prediction:
//
//	γ[t-1](i) = Σⱼ γ[t](j) α[t-1](i) a[t](i, j) / Σₖ α[t-1](k) a[t](k, j)
func backwardWidePlain(p *Pass) {
	n := p.States
	gamma, earlier := p.Smoothed[:n], p.Scratch[:n]
	for t := p.To - 1; t >= p.From; t-- {
		alpha := wideValues{p.Before[At(t, n):], p.BeforeExponents[At(t, n):], Lanes}
		clear(earlier)
		for j := range gamma {
			p.Posterior[At(t, n)+j*Lanes] = gamma[j]
			if p.Marks[t] > 0 { // the cell before ends a sequence
				earlier[j] = alpha.mantissas[j*Lanes] * Power(alpha.exponents[j*Lanes])
			} else if gamma[j] > 0 {
				p.shareOut(t, gamma[j], p.edgesInto(j), alpha, earlier)
			}
		}
		total := 0.0
		for i := range earlier {
			if earlier[i] < negligible {
				earlier[i] = 0
			}
			total += earlier[i]
		}
		for i := range gamma {
			gamma[i] = earlier[i] / total
		}
	}
}

// shareOut adds a state's posterior at cell t to the states that lead to it, and counts those moves.
func (p *Pass) shareOut(t int, posterior float64, edges []Edge, alpha wideValues, earlier []float64) {
	sum, peak := alpha.sumOverOrigins(edges)
	share := posterior / max(sum, 0.5) // a sum is above that, or zero
	for k := range edges {
		flow := alpha.term(&edges[k], peak) * share
		earlier[edges[k].From] += flow
		if p.Counted != nil {
			p.Counts[edges[k].Slot] += flow * p.Counted[t]
		}
	}
}
