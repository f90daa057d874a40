package kernel

import "math"

// Rescaler is the power of two that brings x into [1, 2).
func Rescaler(x float64) float64 {
	return math.Float64frombits(0x7fe<<52 - math.Float64bits(x)&(0x7ff<<52))
}

// Exponent is floor(log2 x), and -1023 for zero.
func Exponent(x float64) float64 { return float64(int(math.Float64bits(x)>>52) - 1023) }

// forward is the forward recursion on plain probabilities:
//
//	α[t](j) = b[t](j) Σᵢ α[t-1](i) a[t](i, j)
//
// Each step is rescaled by a power of two, which costs no rounding and no logarithm.
func (p *Pass) forward(a moves) {
	n := p.States
	alpha, predicted := p.Belief[:n], p.Predicted[:n]
	for t := p.From; t < p.To; t++ {
		if p.Marks[t] > 0 {
			copy(predicted, p.Start)
			p.Scale[0] = 1
		} else {
			a.sumOverOrigins(p, t, p.Predicted, alpha)
			p.guard(predicted...)
		}
		b, lattice := p.Density[At(t, n):], p.Lattice[At(t, n):]
		scale, mass := p.Scale[0], 0.0
		for j := range alpha {
			alpha[j] = predicted[j] * (b[j*Lanes] * scale)
			lattice[j*Lanes] = alpha[j]
			mass += alpha[j]
		}
		p.endForwardStep(t, mass)
	}
}

// endForwardStep records a step's mass, and sets the scale of the next.
func (p *Pass) endForwardStep(t int, mass float64) {
	p.guard(mass)
	p.account(t, -Exponent(p.Scale[0])*math.Ln2)
	p.Mass[t] = mass
	p.Scale[0] = Rescaler(mass)
}

func (p *Pass) guard(values ...float64) {
	for _, v := range values {
		if v < ScaledFloor {
			p.Low[0] = v
		}
	}
}

// backward is the backward recursion, rescaled as the forward one was:
//
//	β[t-1](i) = Σⱼ a[t](i, j) b[t](j) β[t](j)
//
// The posterior of step t is in proportion to α[t] β[t]. So b β is about a posterior over a
// prediction, which the forward guard keeps from overflowing.
func (p *Pass) backward(a moves) {
	n := p.States
	beta, bBeta := p.Beta[:n], p.Scratch[:n]
	for t := p.To - 1; t >= p.From; t-- {
		alpha, b, posterior := p.Lattice[At(t, n):], p.Density[At(t, n):], p.Posterior[At(t, n):]
		scale, total := Rescaler(p.MassBefore[t]), 0.0
		for j := range beta {
			total += beta[j] * alpha[j*Lanes]
			bBeta[j] = beta[j] * (b[j*Lanes] * scale)
		}
		inverse := 1 / total
		for j := range beta {
			posterior[j*Lanes] = beta[j] * alpha[j*Lanes] * inverse
		}
		if p.Counted != nil {
			weight, arrived := inverse*p.Counted[t], p.Arrived[At(t, n):]
			for j := range bBeta {
				arrived[j*Lanes] = bBeta[j] * weight
			}
		}
		p.stepBetaBack(a, t, bBeta, scale)
	}
}

// stepBetaBack sets Beta to that of the cell before t, where a sequence may end.
func (p *Pass) stepBetaBack(a moves, t int, bBeta []float64, scale float64) {
	if p.Marks[t] == 0 {
		a.sumOverTargets(p, t, p.Beta, bBeta)
		return
	}
	for i := range p.States {
		p.Beta[i] = scale
	}
}

func forwardPlain(p *Pass) {
	p.byRows(false, func(p *Pass) { p.forward(dense{}) }, (*Pass).forwardTransposed)
}

func backwardPlain(p *Pass) {
	p.byRows(true, func(p *Pass) { p.backward(dense{}) }, (*Pass).backwardTransposed)
}

func forwardSparsePlain(p *Pass)   { p.forward(sparse{}) }
func backwardSparsePlain(p *Pass)  { p.backward(sparse{}) }
func forwardVaryingPlain(p *Pass)  { p.forward(varying{}) }
func backwardVaryingPlain(p *Pass) { p.backward(varying{}) }
