package main

import "math"

// inflow sums the edges into a state, as sum * 2^peak. term is one edge's part of sum.
func inflow(p *pass, mantissas, exponents column, edges func(func(edge))) (sum, peak vec, term func(edge) vec) {
	top := p.fold(opMax, math.Inf(-1))
	edges(func(e edge) { top.take(exponents.get(e.index("From")).add(e.value("Exponent"))) })
	finite := top.atLeast(-math.MaxFloat64)
	term = func(e edge) vec {
		from := e.index("From")
		scale := exponents.get(from).add(e.value("Exponent")).sub(finite).power()
		return mantissas.get(from).mul(e.value("Mantissa")).mul(scale)
	}
	total := p.fold(opAdd, 0)
	edges(func(e edge) { total.take(term(e)) })
	return total.vec, top.vec, term
}

func forwardWide(b *builder) {
	p := newPass(b)
	p.forwards(func() {
		p.eachTarget(func(j index, edges func(func(edge))) {
			sum, peak, _ := inflow(p, p.perState("Belief"), p.perState("Exponents"), edges)
			p.perState("Predicted").set(j, sum.mul(sum.rescaler()))
			p.perState("PredictedExponents").set(j, peak.add(sum.exponent()))
		})
		mantissas, exponents := p.tile("Density"), p.tile("Lattice")
		first, top := p.marked(), b.fold(opMax, math.Inf(-1))
		b.each(p.states, func(j index) {
			entering := func(start, predicted string) vec {
				return first.choose(b.splat(j.in(p.field(start), 8)), p.perState(predicted).get(j))
			}
			mantissas.set(j, entering("Start", "Predicted").mul(mantissas.get(j)))
			e := entering("StartExponents", "PredictedExponents").add(exponents.get(j))
			exponents.set(j, e)
			top.take(e)
		})
		p.account(p.perLane("Sum"), first.choose(b.number(0), p.perLane("Sum").get(only)), top.mul(b.number(math.Ln2)))
		lower(p.perLane("Low"), top.vec)
		mass, belief := b.fold(opAdd, 0), p.tile("Posterior")
		b.each(p.states, func(j index) {
			e := exponents.get(j).sub(top.vec)
			exponents.set(j, e)
			p.perState("Exponents").set(j, e)
			mantissa := mantissas.get(j)
			p.perState("Belief").set(j, mantissa)
			u := mantissa.mul(e.power())
			belief.set(j, u)
			mass.take(u)
		})
		mass.store(p.perCell("Mass"))
	})
}

func backwardWide(b *builder) {
	p := newPass(b)
	p.backwards(func() {
		b.each(p.states, func(j index) { p.tile("Posterior").set(j, p.perState("Smoothed").get(j)) })
		mantissas, exponents := p.tile("Before"), p.tile("BeforeExponents")
		outflow := func() column { return p.perState("Scratch") }
		b.each(p.states, func(i index) { outflow().set(i, b.number(0)) })
		p.eachTarget(func(j index, edges func(func(edge))) {
			sum, _, term := inflow(p, mantissas, exponents, edges)
			share := p.perState("Smoothed").get(j).div(sum.atLeast(0.5))
			edges(func(e edge) {
				flow, from := term(e).mul(share), e.index("From")
				outflow().set(from, outflow().get(from).add(flow))
				p.ifLearning(func() {
					flow.mul(b.load(p.perCell("Counted"))).addSumTo(e.index("Slot").in(p.field("Counts"), 8))
				})
			})
		})
		first, total, flows := p.marked(), b.fold(opAdd, 0), outflow()
		b.each(p.states, func(i index) {
			v := first.choose(mantissas.get(i).mul(exponents.get(i).power()), flows.get(i))
			v = v.less(b.number(negligible)).choose(b.number(0), v)
			flows.set(i, v)
			total.take(v)
		})
		inverse := b.number(1).div(total.vec)
		smoothed := p.perState("Smoothed")
		b.each(p.states, func(i index) { smoothed.set(i, flows.get(i).mul(inverse)) })
	})
}
