package main

import "math"

// eachGroup runs body for each row of tiles that have n values a cell. The first one's length ends it.
func (b *builder) eachGroup(tiles []string, body func([]column)) {
	pointers, columns := make([]*reg, len(tiles)), make([]column, len(tiles))
	for i, name := range tiles {
		pointers[i] = b.arg(name)
		columns[i] = b.column(pointers[i], rowBytes)
	}
	end := b.apply(opAdd, b.times(b.arg(tiles[0]+"_len"), 8), pointers[0])
	b.while(held(pointers[0]), held(end), func() {
		body(columns)
		for _, pointer := range pointers {
			b.skip(pointer, "n")
		}
	})
}

// appender stores vectors one after another in a slice argument.
func (b *builder) appender(name string) func(vec) {
	next := b.arg(name)
	return func(v vec) {
		v.store(addr{base: next})
		b.apply(opAdd, next, rowBytes)
	}
}

// softmax goes over the tile several times, because short loops keep more exps in flight than one long one.
func softmax(b *builder, logs bool) {
	if logs { // the constants of exp and log together outnumber any target's registers
		cramped := *b.target
		cramped.roomy, b.target = false, &cramped
	}
	n := b.counted("n")
	// apply sets each value of a group to change, given the total of their terms.
	apply := func(o op, identity float64, term, total func(vec) vec, change func(v, total vec) vec) {
		b.eachGroup([]string{"tile"}, func(c []column) {
			all := b.fold(o, identity)
			b.each(n, func(j index) { all.take(term(c[0].get(j))) })
			by := total(all.vec)
			b.each(n, func(j index) { c[0].set(j, change(c[0].get(j), by)) })
		})
	}
	same := func(v vec) vec { return v }
	apply(opMax, -math.MaxFloat64, same, same, vec.sub)
	if logs {
		apply(opAdd, 0, vec.exp, vec.log, vec.sub)
		return
	}
	b.eachVector("tile", func(at addr) { b.load(at).exp().store(at) })
	apply(opAdd, 0, same, func(sum vec) vec { return b.number(1).div(sum) }, vec.mul)
}

func outer(b *builder, times bool) {
	n, put := b.counted("n"), b.appender("out")
	if times {
		store, by := put, b.arg("by")
		put = func(v vec) {
			store(v.mul(b.load(addr{base: by})))
			b.apply(opAdd, by, rowBytes)
		}
	}
	b.eachGroup([]string{"left", "right"}, func(c []column) {
		b.each(n, func(i index) {
			left := c[0].get(i)
			b.each(n, func(j index) { put(left.mul(c[1].get(j))) })
		})
	})
}

func curvature(b *builder) {
	n, put := b.counted("n"), b.appender("out")
	b.eachGroup([]string{"counts", "probs"}, func(c []column) {
		counts, probs, w := c[0], c[1], b.fold(opAdd, 0)
		b.each(n, func(j index) { w.take(counts.get(j)) })
		b.each(n, func(j index) {
			expected, k := w.mul(probs.get(j)), b.newInt(0)
			put(counts.get(j).sub(expected))
			b.while(held(k), held(j.bytes), func() {
				put(expected.mul(probs.get(index{bytes: k})))
				b.apply(opAdd, k, 8)
			})
		})
	})
}
