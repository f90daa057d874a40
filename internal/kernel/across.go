package kernel

import "math"

// One step alone has no other cells to fill the lanes. If its states are at most Lanes, they can.

// diagonalAcrossPlain is diagonalPlain for one observation, x, with a state in each lane of out.
func diagonalAcrossPlain(out *[Lanes]float64, x, params []float64) {
	for j := range out {
		out[j] = -params[j]
		for i, v := range x {
			z := (v - params[(3*i+1)*Lanes+j]) * params[(3*i+2)*Lanes+j]
			out[j] -= z * z
		}
	}
}

// stepAcrossPlain is a step of forward from the log-densities in Scratch, less *shift. It leaves Belief
// and Scale as they are, and the new belief in Predicted. Mass gets its sum, Low its least value, and
// Posterior its share of the sum. Shift gets the largest log-density: the rest holds only if *shift is near it.
func stepAcrossPlain(p *Pass, shift *float64) {
	n := p.States
	propagatePlain(p.Predicted, p.Belief[:n], p.Moves, 1)
	p.Shift[0], p.Mass[0], p.Low[0] = -math.MaxFloat64, 0, math.MaxFloat64
	for j, log := range p.Scratch[:n] {
		p.Predicted[j] = exp(log-*shift) * (p.Predicted[j] * p.Scale[0])
		p.Shift[0] = max(p.Shift[0], log)
		p.Mass[0] += p.Predicted[j]
		p.Low[0] = min(p.Low[0], p.Predicted[j])
	}
	for j := range n {
		p.Posterior[j] = p.Predicted[j] / p.Mass[0]
	}
}
