package main

import "math"

// trace keeps states as int64s in the lanes.
func trace(b *builder) {
	p := newPass(b)
	next := p.perLane("Next")
	walk := func(before func(*pass, column, column) vec) {
		p.backwards(func() {
			state := before(p, p.tile("Density"), next)
			next.set(only, state)
			state.store(p.perCell("Path"))
		})
	}
	switch {
	case b.picks && b.fixed == 0:
		b.when(p.field("States"), pickEntries+1, func() { walk(tracePicking) })
		b.when(b.newInt(pickEntries), p.field("States"), func() { walk(traceFetching) })
	case b.picks && b.fixed > 2:
		walk(tracePicking)
	case b.fixed > 0:
		walk(tracePointing)
	default:
		walk(traceFetching)
	}
	next.save()
}

// tracePointing finds every way back, which need not wait for the step after.
func tracePointing(p *pass, scores column, next column) vec {
	return packPointers(p, scores, 1).binary(opShiftRight, next.get(only).shift(opShiftLeft, 3)).binary(opAnd, p.bits(0xff))
}

// tracePicking takes each lane's move from a row of the matrix, which has one panel or two.
func tracePicking(p *pass, scores, next column) vec {
	last := p.marked()
	low, to, best := p.moves(), next.get(only), newArgmax(p.builder)
	high := p.tilePlace(p.newInt(low), p.apply(opAnd, p.times(p.apply(opSub, p.field("States"), 1), 8), -rowBytes), p.field("States"))
	p.each(p.states, func(i index) {
		move := to.pick(p.load(i.in(low, rowBytes)), p.load(i.in(high, rowBytes)))
		best.offer(scores.get(i).add(last.choose(p.number(0), move)))
	})
	return best.index
}

// traceFetching reads, for each lane, the moves into its next state.
func traceFetching(p *pass, scores, next column) vec {
	next.set(only, p.marked().choose(p.splat(addr{base: p.self, field: "Pass_States"}), next.get(only)))
	rows := make([]*reg, p.lanes)
	for lane := range rows {
		rows[lane] = p.loadInt(addr{base: p.self, field: "Pass_Next", offset: 8 * lane}, 8)
		p.apply(opAdd, p.times(p.apply(opMul, rows[lane], p.field("States")), 8), p.field("Arrivals"))
	}
	best := newArgmax(p.builder)
	p.blocks(p.states, 2, func(run []index) {
		moves := p.loadPairs(func(lane int) addr { return run[0].in(rows[lane], 8) })
		for c, i := range run {
			best.offer(scores.get(i).add(moves[c]))
		}
	})
	return best.index
}

// An argmax finds the first of the largest values that it is offered.
type argmax struct{ top, index, offered vec }

func newArgmax(b *builder) argmax {
	return argmax{b.number(maxPlus.zero).variable(), b.bits(0).variable(), b.bits(0).variable()}
}

func (a argmax) offer(v vec) {
	a.index.set(a.top.less(v).choose(a.offered, a.index))
	a.top.update(opMax, v)
	a.offered.update(opAddBits, v.b.bits(1))
}

func pointers(b *builder) {
	p := newPass(b)
	p.forwards(func() { packPointers(p, p.tile("Density"), 8).store(p.perCell("Path")) })
}

// packPointers gives, in byte j of each lane, the best state from which to enter state j, times factor.
// In a lane whose sequence ends, every byte is the best state.
func packPointers(p *pass, scores column, factor uint64) vec {
	arrivals := p.field("Arrivals")
	best := func(score func(i int) vec, unit uint64) vec {
		top, state := score(0), p.bits(0)
		for i := 1; i < p.fixed; i++ {
			v := score(i)
			state = top.less(v).choose(p.fresh(uint64(i)*unit*factor), state)
			top = top.binary(opMax, v)
		}
		return state
	}
	word := p.fold(opAddBits, 0)
	for j := range p.fixed {
		word.take(best(func(i int) vec {
			return scores.get(index{plus: i}).add(p.splat(addr{base: arrivals, offset: 8 * (j*p.fixed + i)}))
		}, 1<<(8*j)))
	}
	result := word.variable()
	p.ifMarked(func(choose func(yes, no vec) vec) {
		result.set(choose(best(func(i int) vec { return scores.get(index{plus: i}) }, math.MaxUint64/0xff), result))
	})
	return result
}
