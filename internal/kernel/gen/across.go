package main

import "math"

func diagonalAcross(b *builder) {
	params, x := b.arg("params"), b.arg("x")
	sum := b.load(addr{base: params}).variable()
	b.each(b.counted("x_len"), func(i index) {
		z := b.splat(i.in(x, 8)).sub(b.load(row(params, 1))).mul(b.load(row(params, 2)))
		sum.addProduct(z, z)
		b.apply(opAdd, params, 3*rowBytes)
	})
	b.number(0).sub(sum).store(addr{base: b.arg("out")})
}

// stepAcross gathers over the states by storing a vector and reading its lanes back.
func stepAcross(b *builder) {
	p := newPass(b)
	first := func(name string) addr { return addr{base: p.field(name)} }
	gather := func(from addr, o op, identity float64) vec {
		all := b.fold(o, identity)
		b.each(p.states, func(j index) { all.take(b.splat(j.in(from.base, 8))) })
		return all.vec
	}
	scratch := first("Scratch")
	weights := b.load(scratch).sub(b.splat(addr{base: b.arg("shift")})).exp()
	gather(scratch, opMax, -math.MaxFloat64).store(first("Shift"))

	predicted, belief, moves := b.fold(opAdd, 0), p.field("Belief"), p.moves()
	b.each(p.states, func(i index) {
		sumProduct.accumulate(predicted, b.splat(i.in(belief, 8)), b.load(i.in(moves, rowBytes)))
	})
	weights = weights.mul(predicted.mul(b.splat(addr{base: p.self, field: "Pass_Scale"})))
	weights.store(first("Predicted"))
	mass := gather(first("Predicted"), opAdd, 0)
	mass.store(first("Mass"))
	weights.div(mass).store(first("Posterior"))
	gather(first("Predicted"), opMin, math.MaxFloat64).store(addr{base: p.self, field: "Pass_Low"})
}

// eachPanel runs body for each vector of the first slice argument, with the same place in the others.
func (b *builder) eachPanel(names []string, body func([]addr)) {
	others := make([]*reg, len(names)-1)
	for i := range others {
		others[i] = b.arg(names[i+1])
	}
	b.eachVector(names[0], func(at addr) {
		places := []addr{at}
		for _, other := range others {
			places = append(places, addr{base: other})
		}
		body(places)
		for _, other := range others {
			b.apply(opAdd, other, rowBytes)
		}
	})
}

func mulSum(b *builder) {
	scale, sum := b.splat(addr{base: b.arg("scale")}), b.total()
	b.eachPanel([]string{"out", "x", "y"}, func(at []addr) {
		v := b.load(at[1]).mul(b.load(at[2]).mul(scale))
		v.store(at[0])
		sum.update(opAdd, v)
	})
	sum.addSumTo(addr{base: b.arg("sum")})
}

func addMax(b *builder) {
	best := addr{base: b.arg("best")}
	before, top := b.splat(best), b.fold(opMax, math.Inf(-1))
	b.eachPanel([]string{"scores", "prior"}, func(at []addr) {
		v := b.load(at[1]).sub(before).add(b.load(at[0]))
		v.store(at[0])
		top.take(v)
	})
	top.store(best)
	var largest func(first, count int) vec
	largest = func(first, count int) vec {
		if count == 1 {
			return b.splat(best.plus(8 * first))
		}
		return largest(first, count/2).binary(opMax, largest(first+count/2, count/2))
	}
	largest(0, b.lanes).store(best)
}
