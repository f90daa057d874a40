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

// term is an edge's flow out of a cell, over 2^peak.
func (e *Edge) term(mantissas, exponents []float64, peak float64) float64 {
	return mantissas[e.From*Lanes] * e.Mantissa * Power(exponents[e.From*Lanes]+e.Exponent-peak)
}

// inflow sums the edges into a state, as sum * 2^peak.
func inflow(edges []Edge, mantissas, exponents []float64) (sum, peak float64) {
	peak = math.Inf(-1)
	for k := range edges {
		if v := exponents[edges[k].From*Lanes] + edges[k].Exponent; v > peak {
			peak = v
		}
	}
	for k := range edges {
		sum += edges[k].term(mantissas, exponents, peak)
	}
	return sum, peak
}

// forwardWidePlain also leaves each belief in Posterior, as plain numbers that add up to Mass.
func forwardWidePlain(p *Pass) {
	n := p.States
	for c := p.From; c < p.To; c++ {
		mantissas := p.Density[At(c, n):]
		exponents := p.Lattice[At(c, n):]
		belief := p.Posterior[At(c, n):]
		best, taken := p.weigh(p.Scratch, p.entering(c, p.StartExponents, p.Exponents), exponents, WideFloor)
		p.account(c, math.Ln2*(best+taken))
		mass := 0.0
		for j, prior := range p.entering(c, p.Start, p.Predicted) {
			mantissas[j*Lanes], exponents[j*Lanes] = mantissas[j*Lanes]*prior, p.Scratch[j]-best
			belief[j*Lanes] = mantissas[j*Lanes] * Power(exponents[j*Lanes])
			mass += belief[j*Lanes]
		}
		p.Mass[c] = mass
		edges := p.Edges
		for j, degree := range p.Degrees {
			sum, peak := inflow(edges[:degree], mantissas, exponents)
			p.Predicted[j] = sum * Rescaler(sum)
			p.Exponents[j] = peak + Exponent(sum)
			edges = edges[degree:]
		}
	}
}

// backwardWidePlain carries the posterior itself in Ahead, and shares it out along the edges by what
// each brought to the prediction.
func backwardWidePlain(p *Pass) {
	n := p.States
	flows := p.Scratch[:n]
	for c := p.To - 1; c >= p.From; c-- {
		mantissas, exponents := p.Density[At(c, n):], p.Lattice[At(c, n):]
		clear(flows)
		rest := p.Edges
		for j, degree := range p.Degrees {
			edges := rest[:degree]
			rest = rest[degree:]
			if p.Ahead[j] == 0 {
				continue
			}
			sum, peak := inflow(edges, mantissas, exponents)
			share := p.Ahead[j] / max(sum, 0.5) // a sum is above that, or zero
			for k := range edges {
				flow := edges[k].term(mantissas, exponents, peak) * share
				flows[edges[k].From] += flow
				if p.Counted != nil {
					p.Counts[edges[k].Slot] += flow * p.Counted[c]
				}
			}
		}
		total := 0.0
		for i, v := range flows {
			if p.Marks[c] > 0 {
				v = mantissas[i*Lanes] * Power(exponents[i*Lanes])
			}
			if v < negligible {
				v = 0
			}
			flows[i], total = v, total+v
		}
		for i, v := range flows {
			p.Ahead[i] = v / total
			p.Posterior[At(c, n)+i*Lanes] = p.Ahead[i]
		}
	}
}
