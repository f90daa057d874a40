package main

import "fmt"

// rowBytes is the size of one row of eight lanes.
const rowBytes = 64

// arg loads an integer or pointer argument; of a slice, where it begins. Loading again costs less
// than holding one of the few integer registers.
func (b *builder) arg(name string) *reg {
	if _, plain := b.signature.offsets[name]; !plain {
		name += "_base"
	}
	offset, known := b.signature.offsets[name]
	if !known {
		panic(b.signature.name + " has no parameter " + name)
	}
	d := &reg{class: integer}
	b.machine.argument(d, name, offset)
	return d
}

func (b *builder) loadInt(at addr, bytes int) *reg {
	d := &reg{class: integer}
	b.machine.loadInt(d, at, bytes)
	return d
}

// newInt copies a register or a constant.
func (b *builder) newInt(from any) *reg { return b.apply(opSet, &reg{class: integer}, from) }

// apply changes d in place, and returns it.
func (b *builder) apply(o op, d *reg, with any) *reg {
	b.machine.integer(o, d, with)
	return d
}

// times multiplies d in place by a power of two.
func (b *builder) times(d *reg, factor int) *reg {
	shift := 0
	for 1<<shift < factor {
		shift++
	}
	return b.apply(opShiftLeft, d, shift)
}

// skip moves a pointer on by as many rows as the argument of that name says.
func (b *builder) skip(pointer *reg, rows string) {
	b.apply(opAdd, pointer, b.times(b.arg(rows), rowBytes))
}

func (b *builder) label() string {
	b.labels++
	return fmt.Sprint("l", b.labels)
}

// when runs body if x < y.
func (b *builder) when(x *reg, y any, body func()) {
	end := b.label()
	b.machine.jumpIf(false, x, y, end)
	body()
	b.emit("%s:", end)
}

// while repeats body as long as x < y.
func (b *builder) while(x, y func() *reg, body func()) {
	b.when(x(), y(), func() {
		top, start := b.label(), len(b.code)
		b.emit("%s:", top)
		body()
		b.machine.jumpIf(true, x(), y(), top)
		b.loops = append(b.loops, [2]int{start, len(b.code) - 1})
	})
}

func held(r *reg) func() *reg { return func() *reg { return r } }

// repeat runs body n times, and uses n up.
func (b *builder) repeat(n *reg, body func()) {
	b.while(func() *reg { return b.newInt(0) }, held(n), func() {
		body()
		b.apply(opSub, n, 1)
	})
}

// A count is known either to the generator or at run time.
type count struct {
	fixed int
	load  func() *reg
}

func (b *builder) counted(name string) count { return count{load: func() *reg { return b.arg(name) }} }

// An index is a constant, plus a register that counts in bytes of float64.
type index struct {
	bytes *reg
	plus  int
}

// in is the place of this index in an array whose elements take size bytes: 8 or rowBytes.
func (j index) in(base *reg, size int) addr {
	return addr{base: base, index: j.bytes, scale: size / 8, offset: j.plus * size}
}

// blocks covers 0..n with runs of most indices, then of half as many, and so on down to one.
// A fixed count is unrolled, an index at a time.
func (b *builder) blocks(n count, most int, body func([]index)) {
	if n.load == nil {
		for j := range n.fixed {
			body([]index{{plus: j}})
		}
		return
	}
	j, end := b.newInt(0), b.times(n.load(), 8)
	if most > 1 {
		b.apply(opSub, end, 8*(most-1))
	}
	for size := most; size > 0; size /= 2 {
		step := func() {
			run := make([]index, size)
			for i := range run {
				run[i] = index{j, i}
			}
			body(run)
			b.apply(opAdd, j, 8*size)
		}
		if size == most {
			b.while(held(j), held(end), step)
		} else {
			b.when(j, b.apply(opAdd, end, 8*size), step)
		}
	}
}

func (b *builder) each(n count, body func(index)) {
	b.blocks(n, 1, func(run []index) { body(run[0]) })
}

// A fold gathers values with one operation.
type fold struct {
	op op
	vec
}

// fold starts from identity, which an unrolled kernel can leave out.
func (b *builder) fold(o op, identity float64) *fold {
	if b.fixed > 0 {
		return &fold{op: o}
	}
	return &fold{o, b.number(identity).variable()}
}

func (f *fold) take(x vec) {
	switch {
	case f.parts == nil:
		f.vec = x
	case x.b.fixed > 0:
		f.vec = x.binary(f.op, f.vec)
	default:
		f.update(f.op, x)
	}
}

// A column holds a vec for each state: in memory, or in registers where an unrolled kernel has room.
type column struct {
	b       *builder
	place   func(index) addr
	regs    map[int]vec
	carried bool
}

func (b *builder) column(base *reg, size int) column {
	return column{b: b, place: func(j index) addr { return j.in(base, size) }}
}

// temporary is c for values that last one step.
func (c column) temporary() column {
	if c.b.hold >= holdStep {
		c.regs = map[int]vec{}
	}
	return c
}

// carry is c for values that pass from step to step. Call save after the last step.
func (c column) carry(n int) column {
	if c.b.hold >= holdCarried {
		c.regs, c.carried = map[int]vec{}, true
		for j := range n {
			c.regs[j] = c.b.load(c.place(index{plus: j}))
		}
	}
	return c
}

func (c column) save() {
	for j := range len(c.regs) {
		c.regs[j].store(c.place(index{plus: j}))
	}
}

func (c column) get(j index) vec {
	if c.regs != nil {
		return c.regs[j.plus]
	}
	return c.b.load(c.place(j))
}

func (c column) set(j index, v vec) {
	switch {
	case c.carried:
		c.regs[j.plus].set(v)
	case c.regs != nil:
		c.regs[j.plus] = v
	default:
		v.store(c.place(j))
	}
}

// overwrite is set for code that may be jumped over, so that the value must stay where it is.
func (c column) overwrite(j index, v vec) {
	if c.regs != nil {
		c.regs[j.plus].set(v)
		return
	}
	c.set(j, v)
}

// together replaces each vec of a column by f of it. Where registers are plenty it joins a few into
// one, so that the steps of a long calculation have others to overlap with.
func (b *builder) together(n count, c column, f func(vec) vec) {
	most, parts := 1, len(b.full().parts)
	if b.roomy {
		most = 4
	}
	b.blocks(n, most, func(run []index) {
		joined := vec{b: b}
		for _, j := range run {
			joined.parts = append(joined.parts, c.get(j).parts...)
		}
		joined = f(joined)
		for k, j := range run {
			c.set(j, vec{b, joined.parts[k*parts:][:parts]})
		}
	})
}
