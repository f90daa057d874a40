package main

import "math"

func forward(p *pass) {
	b := p.builder
	predicted := p.perState("Predicted").carry(b.fixed)
	carried, sum, low := p.perLane("Scale"), p.perLane("Sum"), p.perLane("Low")
	p.keep("Marks", "Shift", "Total", "Mass", "Moves")
	p.forwards(func() {
		prior, before := p.entering(predicted, reset{sum, 0}, reset{carried, 1})
		scale := before[1]
		p.account(sum, before[0], scale.exponent().mul(b.number(-math.Ln2)))
		density, belief := p.tile("Density"), p.tile("Lattice").temporary()
		mass := b.fold(opAdd, 0)
		b.each(p.states, func(j index) {
			u := prior(j).mul(density.get(j).mul(scale))
			belief.keep(j, u)
			mass.take(u)
		})
		mass.store(p.perCell("Mass"))
		carried.set(only, mass.rescaler())
		least := b.fold(opMin, 1)
		p.predict(sumProduct, belief, func(j index, v vec) {
			predicted.set(j, v)
			least.take(v)
		})
		lower(low, least.vec)
	})
	saveAll(predicted, carried, sum, low)
}

func saveAll(columns ...column) {
	for _, c := range columns {
		c.save()
	}
}

func backward(p *pass) {
	b := p.builder
	ahead := p.perState("Ahead").carry(b.fixed)
	p.backwards(func() {
		beta := p.perState("Scratch").temporary()
		p.retrace(ahead, beta)
		p.ifLearning(func() {
			right := p.tile("Right")
			b.each(p.states, func(j index) { right.set(j, ahead.get(j)) })
		})
		last, scale := p.marked(), b.load(p.perCell("Mass")).rescaler()
		belief, density := p.tile("Lattice"), p.tile("Density")
		total := b.fold(opAdd, 0)
		b.each(p.states, func(j index) {
			v := last.choose(b.number(1), beta.get(j))
			ahead.set(j, v.mul(density.get(j).mul(scale)))
			v = v.mul(belief.get(j))
			beta.set(j, v)
			total.take(v)
		})
		inverse, posterior := b.number(1).div(total.vec), p.tile("Posterior")
		b.each(p.states, func(j index) { posterior.set(j, beta.get(j).mul(inverse)) })
		p.ifLearning(func() {
			weight, left := inverse.mul(b.load(p.perCell("Counted"))), p.tile("Left")
			b.each(p.states, func(j index) { left.set(j, belief.get(j).mul(weight)) })
		})
	})
	ahead.save()
}

func viterbi(p *pass) {
	b := p.builder
	predicted := p.perState("Predicted").carry(b.fixed)
	sum := p.perLane("Sum")
	low := p.perLane("Low")
	p.keep("Marks", "Shift", "Total", "Moves")
	p.forwards(func() {
		prior, before := p.entering(predicted, reset{sum, 0})
		density := p.tile("Density")
		scores, top := density.temporary(), b.fold(opMax, maxPlus.zero)
		b.each(p.states, func(j index) {
			v := prior(j).add(density.get(j))
			scores.keep(j, v)
			top.take(v)
		})
		p.account(sum, before[0], top.vec)
		lower(low, top.vec)
		p.predict(maxPlus, scores, func(j index, v vec) { predicted.set(j, v.sub(top.vec)) })
	})
	saveAll(predicted, sum, low)
}
