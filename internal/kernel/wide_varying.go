package kernel

// wideStep runs a wide recursion on one cell of a lone chain, with Edges set to the logs in Varying.
// Edges must be the pass's own, and list every pair of states.
func (p *Pass) wideStep(recursion func(*Pass), cell int) {
	logs := p.varyingAt(cell)
	for k := range p.Edges {
		e := &p.Edges[k]
		e.Mantissa, e.Exponent = WidenLog(logs[e.Slot*Lanes])
	}
	from, to := p.From, p.To
	p.From, p.To = cell, cell+1
	recursion(p)
	p.From, p.To = from, to
}

// ForwardWideVarying is ForwardWide over Varying, for a lone chain.
func ForwardWideVarying(p *Pass) {
	for t := p.From; t < p.To; t++ {
		p.wideStep(ForwardWide, t)
	}
}

// BackwardWideVarying is BackwardWide over Varying, for a lone chain. If it counts moves, it leaves
// each cell's in Flows, and Counts at zero.
func BackwardWideVarying(p *Pass) {
	for t := p.To - 1; t >= p.From; t-- {
		p.wideStep(BackwardWide, t)
		if p.Counted == nil {
			continue
		}
		for slot, count := range p.Counts {
			p.Flows[At(t, len(p.Counts))+slot*Lanes] = count
		}
		clear(p.Counts)
	}
}
