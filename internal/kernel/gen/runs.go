package main

func addRun(b *builder) {
	b.eachRow("run", []string{"tile"}, func(at addr, c []column) {
		v := b.load(at)
		c[0].set(only, c[0].get(only).add(v.equal(v).choose(v, b.number(0))))
	})
}

func subtractDeviances(b *builder) {
	out, terms, means := b.arg("out"), b.arg("terms"), b.arg("means")
	x := func() vec { return b.load(row(terms, 0)) }
	b.walk([]*reg{out}, []string{"n"}, func() {
		b.each(b.counted("n"), func(j index) {
			param := func(i int) vec { return b.splat(addr{base: means, index: j.bytes, scale: 2, offset: 8 * i}) }
			gap := x().sub(param(0))
			v := gap.div(x().add(param(0)))
			square := v.mul(v)
			tail := square.polynomial(8, func(i int) float64 { return 2 / float64(2*i+3) }).mul(square)
			near := tail.mulAdd(x(), gap).mul(v)
			far := b.load(row(terms, 1)).sub(param(1)).mul(x()).sub(gap)
			deviance := square.less(b.number(0.01)).choose(near, far)
			place := j.in(out, rowBytes)
			b.load(place).sub(deviance.mul(b.load(row(terms, 2)))).store(place)
		})
		b.apply(opAdd, terms, 3*rowBytes)
	})
}

func (v vec) standardised(shape *reg) vec {
	const largestTail = 1e150 // package kernel's
	z := v.sub(v.b.splat(addr{base: shape})).mul(v.b.splat(addr{base: shape, offset: 8}))
	return z.atLeast(-largestTail).atMost(largestTail)
}

func logTails(b *builder) {
	shape := b.arg("shape")
	b.eachPanel([]string{"out", "x"}, func(at []addr) {
		z := b.load(at[1]).standardised(shape)
		z.mulAdd(z, b.number(1)).log().store(at[0])
	})
}

func tailSums(b *builder) {
	shape, sums := b.arg("shape"), []vec{b.total(), b.total(), b.total(), b.total(), b.total()}
	b.eachPanel([]string{"x", "weights"}, func(at []addr) {
		z := b.load(at[0]).standardised(shape)
		r := b.number(1).div(z.mulAdd(z, b.number(1)))
		term := b.load(at[1])
		sums[0].update(opAdd, term)
		for i, factor := range []vec{r, z, z, r} {
			term = term.mul(factor)
			sums[i+1].update(opAdd, term)
		}
	})
	for i, sum := range sums {
		sum.addSumTo(addr{base: b.arg("sums"), offset: 8 * i})
	}
}
