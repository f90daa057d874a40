package main

import "math"

// These follow the plain loops of the same names, which give the formulas.

func forward(p *pass) {
	b := p.builder
	alpha := p.perState("Belief").carry(b.fixed)
	carriedScale, sum, low := p.perLane("Scale"), p.perLane("Sum"), p.perLane("Low")
	p.keep("Marks", "Shift", "Total", "Mass", "Moves")
	p.forwards(func() {
		predicted, least := p.perState("Predicted").temporary(), b.fold(opMin, 1)
		p.predict(sumProduct, alpha, func(j index, v vec) {
			predicted.set(j, v)
			least.take(v)
		})
		lower(low, least.vec)
		prior, before := p.entering(predicted, reset{sum, 0}, reset{carriedScale, 1})
		scale := before[1]
		p.account(sum, before[0], scale.exponent().mul(b.number(-math.Ln2)))
		density, lattice := p.tile("Density"), p.tile("Lattice")
		mass := b.fold(opAdd, 0)
		b.each(p.states, func(j index) {
			u := prior(j).mul(density.get(j).mul(scale))
			lattice.set(j, u)
			mass.take(u)
			alpha.set(j, u)
		})
		mass.store(p.perCell("Mass"))
		carriedScale.set(only, mass.rescaler())
		lower(low, mass.vec)
	})
	saveAll(alpha, carriedScale, sum, low)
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
		alpha, total := p.tile("Lattice"), b.fold(opAdd, 0)
		b.each(p.states, func(j index) { sumProduct.accumulate(total, beta.get(j), alpha.get(j)) })
		inverse, posterior := b.number(1).div(total.vec), p.tile("Posterior")
		density, bBeta, ownScale := p.tile("Density"), p.perState("Scratch").temporary(), scale()
		b.each(p.states, func(j index) {
			v := beta.get(j)
			posterior.set(j, v.mul(alpha.get(j)).mul(inverse))
			bBeta.set(j, v.mul(density.get(j).mul(ownScale)))
		})
		p.ifLearning(func() {
			weight, arrived := inverse.mul(b.load(p.perCell("Counted"))), p.tile("Arrived")
			b.each(p.states, func(j index) { arrived.set(j, bBeta.get(j).mul(weight)) })
		})
		p.retrace(bBeta, beta)
		first, atEnd := p.marked(), scale()
		b.each(p.states, func(i index) { beta.set(i, first.choose(atEnd, beta.get(i))) })
	})
	beta.save()
}

func viterbi(p *pass) {
	b := p.builder
	delta := p.perState("Belief").carry(b.fixed)
	best, sum, low := p.perLane("Best"), p.perLane("Sum"), p.perLane("Low")
	p.keep("Marks", "Shift", "Total", "Moves")
	p.forwards(func() {
		predicted := p.perState("Predicted").temporary()
		p.predict(maxPlus, delta, func(j index, v vec) { predicted.set(j, v.sub(best.get(only))) })
		prior, before := p.entering(predicted, reset{sum, 0})
		density, top := p.tile("Density"), b.fold(opMax, maxPlus.zero)
		b.each(p.states, func(j index) {
			v := prior(j).add(density.get(j))
			density.set(j, v)
			top.take(v)
			delta.set(j, v)
		})
		p.account(sum, before[0], top.vec)
		lower(low, top.vec)
		best.set(only, top.vec)
	})
	saveAll(delta, best, sum, low)
}
