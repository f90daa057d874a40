package main

import "math"

// A ring is the arithmetic of a matrix product.
type ring struct {
	plus, times op
	zero        float64
	weight      string // the field of an Edge
}

var (
	sumProduct = ring{opAdd, opMul, 0, "Prob"}
	maxPlus    = ring{opMax, opAdd, math.Inf(-1), "Log"}
)

func (r ring) accumulate(sum *fold, x, y vec) {
	switch b := x.b; {
	case r == sumProduct && sum.parts != nil:
		sum.addProduct(x, y)
	case r == maxPlus && b.splitPipes && (b.fixed == 0 || b.fixed > 3): // with fewer states, a multiply-add's longer wait costs more
		term := x.variable()
		term.addProduct(b.number(1), y) // x + y to the last bit
		sum.take(term)
	default:
		sum.take(x.binary(r.times, y))
	}
}

// tilePlace adds to base the offset of item j (in bytes of float64) where items come in rows of
// eight and each such row is followed by depth-1 others. Cells of a tile and columns of a Matrix lie so.
func (b *builder) tilePlace(base, j, depth *reg) *reg {
	b.apply(opAdd, base, b.apply(opMul, depth, b.apply(opAnd, b.newInt(j), -rowBytes)))
	return b.apply(opAdd, base, b.apply(opAnd, b.newInt(j), rowBytes-1))
}

// panel returns the address of element (i, j) of a Matrix of in rows, for j from first to the end of its run.
func (b *builder) panel(matrix *reg, in count, first index) func(i, j index) addr {
	if first.bytes != nil {
		matrix = b.tilePlace(b.newInt(matrix), first.bytes, in.load())
	}
	return func(i, j index) addr { return i.in(matrix, rowBytes).plus(8 * j.plus) }
}

// product multiplies every lane of x by one Matrix, and hands over each result as it is ready.
func (b *builder) product(r ring, x column, matrix func() *reg, in, out count, result func(index, vec)) {
	if b.fixed > 0 {
		matrix = held(matrix())
	}
	multiply := func(run []index) {
		element := b.panel(matrix(), in, run[0])
		sums := b.sumOver(r, in, len(run), func(i index) (vec, func(c int) vec) {
			return x.get(i), func(c int) vec { return b.splat(element(i, run[c])) }
		})
		for c, j := range run {
			result(j, sums[c])
		}
	}
	if b.hold == holdStep && x.regs == nil { // with all the sums in registers, each x is loaded once
		var all []index
		b.each(out, func(j index) { all = append(all, j) })
		multiply(all)
		return
	}
	b.blocks(out, b.block, multiply)
}

// sumOver makes some sums of products over one index, each with a factor in common. A few sums take
// alternate terms apart, so that the processor always has enough independent work.
func (b *builder) sumOver(r ring, in count, sums int, factors func(i index) (common vec, own func(sum int) vec)) []vec {
	ways := 1
	if b.roomy && b.fixed == 0 {
		ways = min(4, b.block/sums)
	}
	partial := make([]*fold, ways*sums)
	for c := range partial {
		partial[c] = b.fold(r.plus, r.zero)
	}
	b.blocks(in, ways, func(run []index) {
		for way, i := range run {
			common, own := factors(i)
			for c := range sums {
				r.accumulate(partial[way*sums+c], common, own(c))
			}
		}
	})
	for c := len(partial) - 1; c >= sums; c-- {
		partial[c%sums].take(partial[c].vec)
	}
	out := make([]vec, sums)
	for c := range out {
		out[c] = partial[c].vec
	}
	return out
}

// propagate is product for one chain: the lanes hold eight of its results.
func propagate(b *builder, r ring) {
	matrix, out, x := b.arg("matrix"), b.arg("out"), b.arg("x")
	b.blocks(b.counted("panels"), 4, func(run []index) {
		panels := make([]*reg, len(run))
		for c := range run {
			panels[c] = b.newInt(matrix)
			b.skip(matrix, "x_len")
		}
		sums := b.sumOver(r, b.counted("x_len"), len(run), func(i index) (vec, func(c int) vec) {
			return b.splat(i.in(x, 8)), func(c int) vec { return b.load(i.in(panels[c], rowBytes)) }
		})
		for c, j := range run {
			sums[c].store(j.in(out, rowBytes))
		}
	})
}

func maxOverRows(b *builder) {
	matrix, out, x := b.arg("matrix"), b.arg("out"), b.arg("x")
	least := b.fold(opMin, math.Inf(1))
	b.blocks(b.counted("panels"), 4, func(run []index) {
		panels, best := make([]*reg, len(run)), make([]*fold, len(run))
		for c, j := range run {
			panels[c] = b.newInt(matrix)
			b.skip(matrix, "x_len")
			best[c] = &fold{opMax, b.load(j.in(out, rowBytes)).variable()}
		}
		b.eachRun("rows", 8, 1, func(at addr) {
			i := index{bytes: b.times(b.loadInt(at, 8), 8)}
			score := b.splat(i.in(x, 8))
			for c := range run {
				best[c].take(score.add(b.load(i.in(panels[c], rowBytes))))
			}
		})
		for c, j := range run {
			best[c].store(j.in(out, rowBytes))
			least.take(best[c].vec)
		}
	})
	least.store(addr{base: b.arg("least")})
}
