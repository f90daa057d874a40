package main

// walk runs body once for each of the kernel's rows. After each it moves every pointer on by the
// stride that is named beside it.
func (b *builder) walk(pointers []*reg, strides []string, body func()) {
	b.repeat(b.arg("rows"), func() {
		body()
		for i, pointer := range pointers {
			b.skip(pointer, strides[i])
		}
	})
}

// rowOf is where row j of a tile argument begins.
func (b *builder) rowOf(name string, j index) *reg {
	return b.apply(opAdd, b.times(b.newInt(j.bytes), 8), b.arg(name))
}

func row(base *reg, i int) addr { return addr{base: base, offset: i * rowBytes} }

func linear(b *builder) {
	out, x := b.arg("out"), b.arg("x")
	b.walk([]*reg{out, x}, []string{"n", "d"}, func() {
		weights := func() *reg { return b.arg("weights") }
		b.product(sumProduct, b.column(x, rowBytes), weights, b.counted("d"), b.counted("n"), b.column(out, rowBytes).set)
	})
}

func dot(b *builder) {
	b.blocks(b.counted("m"), b.block/2, func(is []index) {
		b.blocks(b.counted("n"), 4, func(js []index) {
			sums := make([]vec, len(is)*len(js))
			for c := range sums {
				sums[c] = b.total()
			}
			left, right := b.rowOf("left", is[0]), b.rowOf("right", js[0])
			leftStep := b.times(b.arg("leftStride"), rowBytes)
			rightStep := b.times(b.arg("rightStride"), rowBytes)
			b.repeat(b.arg("rows"), func() {
				xs := make([]vec, len(is))
				for i := range xs {
					xs[i] = b.load(row(left, i))
				}
				for j := range js {
					y := b.load(row(right, j))
					for i, x := range xs {
						sums[i*len(js)+j].addProduct(x, y)
					}
				}
				b.apply(opAdd, left, leftStep)
				b.apply(opAdd, right, rightStep)
			})
			out := b.apply(opAdd, b.apply(opMul, b.arg("rightStride"), is[0].bytes), b.arg("out"))
			for i := range is {
				for c, j := range js {
					sums[i*len(js)+c].addSumTo(j.in(out, 8))
				}
				b.apply(opAdd, out, b.times(b.arg("rightStride"), 8))
			}
		})
	})
}

func diagonal(b *builder, gaps bool) {
	most := b.block
	if gaps {
		most /= 2
	}
	b.blocks(b.counted("n"), most, func(run []index) {
		depth := b.apply(opAdd, b.apply(opMul, b.arg("d"), b.newInt(3)), 1)
		panel := b.tilePlace(b.arg("params"), run[0].bytes, depth)
		out, x := b.rowOf("out", run[0]), b.arg("x")
		b.walk([]*reg{out, x}, []string{"n", "stride"}, func() {
			params, sums := b.newInt(panel), make([]vec, len(run))
			param := func(i, c int) vec { return b.splat(row(params, i).plus(8 * c)) }
			for c := range run {
				if gaps {
					sums[c] = b.number(0).variable()
				} else {
					sums[c] = param(0, c).variable()
				}
			}
			b.each(b.counted("d"), func(i index) {
				v := b.load(i.in(x, rowBytes))
				for c, sum := range sums {
					z := v.sub(param(1, c)).mul(param(2, c))
					if gaps {
						sum.update(opAdd, v.equal(v).choose(z.mulAdd(z, param(3, c)), b.number(0)))
					} else {
						sum.addProduct(z, z)
					}
				}
				b.apply(opAdd, params, 3*rowBytes)
			})
			for c, sum := range sums {
				b.number(0).sub(sum).store(row(out, c))
			}
		})
	})
}

// moments adds up the weights only once for all the values, unless some are missing.
func moments(b *builder, gaps bool) {
	most := b.block
	if gaps {
		most /= 2
	}
	b.blocks(b.counted("n"), most, func(run []index) {
		totals := func() []vec {
			sums := make([]vec, len(run))
			for c := range sums {
				sums[c] = b.total()
			}
			return sums
		}
		eachValue := func(body func(i index, means *reg, add func(moment int, sums []vec))) {
			means := b.apply(opAdd, b.newInt(run[0].bytes), b.arg("means"))
			out := b.apply(opAdd, b.apply(opMul, b.newInt(run[0].bytes), 3), b.arg("out"))
			b.each(b.counted("d"), func(i index) {
				body(i, means, func(moment int, sums []vec) {
					for c, sum := range sums {
						sum.addSumTo(addr{base: out, offset: 8 * (3*c + moment)})
					}
				})
				b.apply(opAdd, means, b.times(b.arg("n"), 8))
				b.apply(opAdd, out, b.apply(opMul, b.arg("n"), 3*8))
			})
		}
		if !gaps {
			zeroth, weights := totals(), b.rowOf("weights", run[0])
			b.walk([]*reg{weights}, []string{"n"}, func() {
				for c, sum := range zeroth {
					sum.update(opAdd, b.load(row(weights, c)))
				}
			})
			eachValue(func(_ index, _ *reg, add func(int, []vec)) { add(0, zeroth) })
		}
		eachValue(func(i index, means *reg, add func(int, []vec)) {
			var zeroth []vec
			if gaps {
				zeroth = totals()
			}
			first, second := totals(), totals()
			x, weights := b.rowOf("x", i), b.rowOf("weights", run[0])
			b.walk([]*reg{x, weights}, []string{"stride", "n"}, func() {
				v := b.load(row(x, 0))
				for c := range run {
					weight := b.load(row(weights, c))
					gap := v.sub(b.splat(addr{base: means, offset: 8 * c}))
					if gaps {
						present := v.equal(v)
						weight, gap = present.choose(weight, b.number(0)), present.choose(gap, b.number(0))
						zeroth[c].update(opAdd, weight)
					}
					weighted := weight.mul(gap)
					first[c].update(opAdd, weighted)
					second[c].addProduct(weighted, gap)
				}
			})
			add(0, zeroth)
			add(1, first)
			add(2, second)
		})
	})
}

func quadratic(b *builder) {
	out, x, mean, d := b.arg("out"), b.arg("x"), b.arg("mean"), b.counted("mean_len")
	b.walk([]*reg{out, x}, []string{"n", "stride"}, func() {
		squares := b.number(0).variable()
		b.blocks(d, 4, func(run []index) {
			element, sums := b.panel(b.arg("whiten"), d, run[0]), make([]vec, len(run))
			for c := range sums {
				sums[c] = b.number(0).variable()
			}
			i := index{bytes: b.newInt(0)}
			end := b.apply(opAdd, b.newInt(run[0].bytes), 8*len(run))
			b.while(held(i.bytes), held(end), func() {
				gap := b.load(i.in(x, rowBytes)).sub(b.splat(i.in(mean, 8)))
				for c, j := range run {
					sums[c].addProduct(gap, b.splat(element(i, j)))
				}
				b.apply(opAdd, i.bytes, 8)
			})
			for _, z := range sums {
				squares.addProduct(z, z)
			}
		})
		b.splat(addr{base: b.arg("peak")}).sub(squares).store(row(out, 0))
	})
}

func centre(b *builder) {
	gaps := b.arg("gaps")
	weighted := b.arg("weighted")
	x := b.arg("x")
	weights := b.arg("weights")
	mean := b.arg("mean")
	b.walk([]*reg{x, weights}, []string{"stride", "n"}, func() {
		weight := b.load(row(weights, 0))
		put := func(v vec) {
			v.store(row(gaps, 0))
			v.mul(weight).store(row(weighted, 0))
			b.apply(opAdd, gaps, rowBytes)
			b.apply(opAdd, weighted, rowBytes)
		}
		put(b.number(1))
		b.each(b.counted("mean_len"), func(i index) { put(b.load(i.in(x, rowBytes)).sub(b.splat(i.in(mean, 8)))) })
	})
}
