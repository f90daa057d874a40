package main

import "math"

// These follow the plain loops of the same names, which give the formulas.

func forward(p *pass) {
	b := p.builder
	alpha := p.belief()
	carriedScale, sum, low := p.perLane("Scale"), p.perLane("Sum"), p.perLane("Low")
	p.keep("Marks", "Shift", "Total", "Mass", "Moves")
	p.forwards(func() {
		predicted, least := p.perState("Predicted").temporary(), b.fold(opMin, 1)
		p.predict(sumProduct, alpha.column, func(j index, v vec) {
			predicted.set(j, v)
			least.take(v)
		})
		lower(low, least.vec)
		p.restartIfMarked(predicted, reset{sum, 0}, reset{carriedScale, 1})
		scale := carriedScale.get(only)
		p.account(sum, sum.get(only), scale.exponent().mul(b.number(-math.Ln2)))
		density, mass := p.tile("Density"), b.fold(opAdd, 0)
		alpha.update("Lattice", func(j index, _ column) vec {
			u := predicted.get(j).mul(density.get(j).mul(scale))
			mass.take(u)
			return u
		})
		mass.store(p.perCell("Mass"))
		carriedScale.set(only, mass.rescaler())
		lower(low, mass.vec)
	})
	alpha.save()
	saveAll(carriedScale, sum, low)
}

func saveAll(columns ...column) {
	for _, c := range columns {
		c.save()
	}
}

func backward(p *pass) {
	b := p.builder
	beta := p.perState("Beta").carry(b.fixed)
	scale := func() vec { return b.load(p.perCell("MassBefore")).rescaler() }
	p.backwards(func() {
		alpha, density, posterior := p.tile("Lattice"), p.tile("Density"), p.tile("Posterior")
		total, bBeta, ownScale := b.fold(opAdd, 0), p.perState("Scratch").temporary(), scale()
		b.each(p.states, func(j index) {
			v := beta.get(j)
			bBeta.set(j, v.mul(density.get(j).mul(ownScale)))
			v = v.mul(alpha.get(j))
			posterior.set(j, v)
			total.take(v)
		})
		inverse := b.number(1).div(total.vec)
		p.retrace(bBeta, beta) // which need not wait for the division
		posterior = p.tile("Posterior")
		b.each(p.states, func(j index) { posterior.set(j, posterior.get(j).mul(inverse)) })
		p.ifLearning(func() {
			weight, arrived := inverse.mul(b.load(p.perCell("Counted"))), p.tile("Arrived")
			b.each(p.states, func(j index) { arrived.set(j, bBeta.get(j).mul(weight)) })
		})
		p.ifMarked(func(choose func(yes, no vec) vec) {
			atEnd := scale()
			b.each(p.states, func(i index) { beta.overwrite(i, choose(atEnd, beta.get(i))) })
		})
	})
	beta.save()
}

func viterbi(p *pass) {
	b := p.builder
	delta := p.belief()
	best, sum, low := p.perLane("Best"), p.perLane("Sum"), p.perLane("Low")
	p.keep("Marks", "Shift", "Total", "Moves")
	p.forwards(func() {
		predicted := p.perState("Predicted").temporary()
		p.predict(maxPlus, delta.column, func(j index, v vec) { predicted.set(j, v.sub(best.get(only))) })
		p.restartIfMarked(predicted, reset{sum, 0})
		top := b.fold(opMax, maxPlus.zero)
		delta.update("Density", func(j index, density column) vec {
			v := predicted.get(j).add(density.get(j))
			top.take(v)
			return v
		})
		p.account(sum, sum.get(only), top.vec)
		lower(low, top.vec)
		best.set(only, top.vec)
	})
	delta.save()
	saveAll(best, sum, low)
}
