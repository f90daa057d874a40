package main

import "math"

// eachRow runs body for each row of cells, with the place of that row in the per-cell argument
// named, and its column in each tile named. Tiles have as many rows to a cell as the argument n says.
func (b *builder) eachRow(cells string, tiles []string, body func(cell addr, columns []column)) {
	pointers, columns := make([]*reg, len(tiles)), make([]column, len(tiles))
	for i, name := range tiles {
		pointers[i] = b.arg(name)
		columns[i] = b.column(pointers[i], rowBytes)
	}
	b.eachVector(cells, func(cell addr) {
		body(cell, columns)
		for _, pointer := range pointers {
			b.skip(pointer, "n")
		}
	})
}

// eachVector runs body for each eight float64s of a slice argument.
func (b *builder) eachVector(name string, body func(addr)) { b.eachRun(name, 8, b.lanes, body) }

// eachRun runs body for each run of so many values of a slice argument, whose values take size bytes.
func (b *builder) eachRun(name string, size, values int, body func(addr)) {
	at := b.arg(name)
	end := b.apply(opAdd, b.times(b.arg(name+"_len"), size), at)
	b.while(held(at), held(end), func() {
		body(addr{base: at})
		b.apply(opAdd, at, size*values)
	})
}

// shiftBy finds the largest finite value of a column, and adds it to shift.
func (b *builder) shiftBy(logs column, shift addr) vec {
	top := b.fold(opMax, -math.MaxFloat64)
	b.each(b.counted("n"), func(j index) { top.take(logs.get(j)) })
	b.load(shift).add(top.vec).store(shift)
	return top.vec
}

func exp(b *builder) {
	b.eachRow("shift", []string{"tile"}, func(shift addr, c []column) {
		top := b.shiftBy(c[0], shift)
		b.together(b.counted("n"), c[0], func(v vec) vec { return v.sub(top).exp() })
	})
}

func addShifted(b *builder) {
	b.eachRow("shift", []string{"sum", "tile"}, func(shift addr, c []column) {
		top := b.shiftBy(c[1], shift)
		b.each(b.counted("n"), func(j index) { c[0].set(j, c[0].get(j).add(c[1].get(j).sub(top))) })
	})
}

func divide(b *builder) {
	b.eachRow("by", []string{"out", "tile"}, func(by addr, c []column) {
		inverse := b.number(1).div(b.load(by))
		b.each(b.counted("n"), func(j index) { c[0].set(j, c[1].get(j).mul(inverse)) })
	})
}

func split(b *builder) {
	exponents := b.arg("exponents")
	b.eachVector("tile", func(at addr) {
		v := b.load(at)
		x := v.atLeast(-math.MaxFloat64 / 2)
		k := x.mul(b.number(math.Log2E)).round()
		v.less(x).choose(v, k).store(addr{base: exponents})
		// The remainder of a huge number is noise, which must not reach the series.
		x.reduced(k).atLeast(-0.35).atMost(0.35).smallExp().store(at)
		b.apply(opAdd, exponents, rowBytes)
	})
}

func logarithm(b *builder) {
	b.eachVector("x", func(at addr) { b.load(at).log().store(at) })
}

func nonFinite(b *builder) {
	sum := b.number(0).variable()
	b.eachVector("x", func(at addr) {
		v := b.load(at)
		sum.update(opAdd, v.sub(v))
	})
	sum.addSumTo(addr{base: b.arg("out")})
}

func outOfRange(b *builder) {
	sum, x, limits := b.number(0).variable(), b.arg("x"), b.arg("limits")
	limit := func(i int) vec { return b.splat(addr{base: limits, offset: 8 * i}) }
	count := func(stray, weight vec) vec { return stray.choose(weight, b.number(0)) }
	b.repeat(b.arg("rows"), func() {
		v := b.load(addr{base: x})
		outside := count(v.less(limit(0)), b.number(1)).add(count(limit(1).less(v), b.number(1)))
		whole := v.round()
		sum.update(opAdd, outside.add(count(v.less(whole), limit(2))).add(count(whole.less(v), limit(2))))
		b.skip(x, "stride")
	})
	sum.addSumTo(addr{base: b.arg("out")})
}

func spread(b *builder) {
	values, put := b.arg("values"), b.appender("tile")
	b.each(b.counted("values_len"), func(i index) { put(b.splat(i.in(values, 8))) })
}

// eachPair walks eight streams of n values of some size, 16 bytes at a time, and overlaps the last
// piece if it must. It gives body the place in the tile, where a value takes rowSize bytes.
func (b *builder) eachPair(size, rowSize int, body func(tile addr, stream func(lane int) addr)) {
	streams := make([]*reg, b.lanes)
	for lane := range streams {
		streams[lane] = b.loadInt(addr{base: b.arg("streams"), offset: 8 * lane}, 8)
	}
	i, last := b.newInt(-16), b.apply(opSub, b.times(b.arg("n"), size), 16)
	b.while(held(i), held(last), func() {
		b.apply(opMinUnsigned, b.apply(opAdd, i, 16), last)
		tile := b.apply(opAdd, b.times(b.newInt(i), rowSize/size), b.arg("tile"))
		body(addr{base: tile}, func(lane int) addr { return index{bytes: i}.in(streams[lane], 8) })
	})
}

func interleave(b *builder) {
	b.eachPair(8, rowBytes, func(tile addr, stream func(int) addr) {
		for i, v := range b.loadPairs(stream) {
			v.store(tile.plus(i * rowBytes))
		}
	})
}

func deinterleave(b *builder) {
	b.eachPair(8, rowBytes, func(tile addr, stream func(int) addr) {
		b.storePairs([2]vec{b.load(tile), b.load(tile.plus(rowBytes))}, stream, false)
	})
}

func interleaveCodes(b *builder) {
	b.eachPair(4, rowBytes/2, func(tile addr, stream func(int) addr) {
		for i, v := range b.loadPairs(stream) {
			v.storeLow(tile.plus(i * rowBytes))
			v.shift(opShiftRight, 32).storeLow(tile.plus(i*rowBytes + rowBytes/2))
		}
	})
}

func deinterleaveCodes(b *builder) {
	b.eachPair(4, rowBytes, func(tile addr, stream func(int) addr) {
		var pair [2]vec
		for i := range pair {
			pair[i] = b.load(tile.plus((2*i+1)*rowBytes)).shift(opShiftLeft, 32).binary(opAddBits, b.load(tile.plus(2*i*rowBytes)))
		}
		b.storePairs(pair, stream, false)
	})
}

func highest(b *builder) {
	top := b.bits(0).variable()
	b.eachRun("codes", 4, 2*b.lanes, func(at addr) { top.update(opMax32, b.load(at).binary(opAdd32, b.bits(1<<32|1))) })
	top.store(addr{base: b.arg("out")})
}

// eachEntry walks a tile beside the table rows that its cells' codes select, two states at a time.
func (b *builder) eachEntry(body func(run []index, tile column, entry func(lane int) addr)) {
	codes, tile := b.arg("codes"), b.arg("tile")
	end := func() *reg { return b.apply(opAdd, b.times(b.arg("tile_len"), 8), b.arg("tile")) }
	b.while(held(tile), end, func() {
		entries := make([]*reg, b.lanes)
		symbols := b.arg("symbols")
		n := b.times(b.arg("n"), 8)
		table := b.arg("table")
		for lane := range entries {
			code := b.apply(opMinUnsigned, b.loadInt(addr{base: codes, offset: 4 * lane}, 4), symbols)
			entries[lane] = b.apply(opAdd, b.apply(opMul, code, n), table)
		}
		b.blocks(b.counted("n"), 2, func(run []index) {
			body(run, b.column(tile, rowBytes), func(lane int) addr { return run[0].in(entries[lane], 8) })
		})
		b.apply(opAdd, codes, 4*b.lanes)
		b.skip(tile, "n")
	})
}

func lookup(b *builder) {
	b.eachEntry(func(run []index, tile column, entry func(int) addr) {
		pair := b.loadPairs(entry)
		for c, j := range run {
			tile.set(j, pair[c])
		}
	})
}

func pick(b *builder) {
	b.each(b.counted("n"), func(j index) {
		entries := b.apply(opAdd, b.times(b.newInt(j.bytes), pickEntries), b.arg("table"))
		low, high := b.load(row(entries, 0)), b.load(row(entries, 1))
		out, step := b.rowOf("tile", j), b.times(b.arg("n"), rowBytes)
		b.eachRun("codes", 4, b.lanes, func(at addr) {
			b.loadCodes(at).pick(low, high).store(row(out, 0))
			b.apply(opAdd, out, step)
		})
	})
}

func tally(b *builder) {
	b.eachEntry(func(run []index, tile column, entry func(int) addr) {
		pair := [2]vec{b.number(0), b.number(0)}
		for c, j := range run {
			pair[c] = tile.get(j)
		}
		b.storePairs(pair, entry, true)
	})
}
