package main

// A pass gives the recursions the fields of their *Pass argument.
type pass struct {
	*builder
	self   *reg
	states count
	sparse bool
	varies bool
	cell   *reg            // in bytes of float64
	offset *reg            // of the cell in a tile
	kept   map[string]*reg // fields that stay in registers
}

func newPass(b *builder) *pass {
	p := &pass{builder: b, self: b.arg("p"), states: count{fixed: b.fixed}}
	if b.fixed == 0 {
		p.states.load = func() *reg { return p.field("States") }
	}
	return p
}

// dense, sparse and varying write a recursion over a matrix, over edges, or over a tile of matrices.
func dense(write func(*pass)) func(*builder) { return func(b *builder) { write(newPass(b)) } }

func sparse(write func(*pass)) func(*builder) {
	return dense(func(p *pass) {
		p.sparse = true
		write(p)
	})
}

func varying(write func(*pass)) func(*builder) {
	return dense(func(p *pass) {
		p.varies = true
		write(p)
	})
}

// field loads an integer, or where a slice begins.
func (p *pass) field(name string) *reg {
	return p.loadInt(addr{base: p.self, field: "Pass_" + name}, 8)
}

// keep loads some fields once, for a small model, whose step is short enough for that to count.
func (p *pass) keep(names ...string) {
	p.kept = map[string]*reg{}
	for _, name := range names {
		if p.fixed > 0 && (name != "Marks" || p.lanes == 1) {
			p.kept[name] = p.field(name)
		}
	}
}

// shared is field for a caller that leaves the register as it is.
func (p *pass) shared(name string) *reg {
	if r := p.kept[name]; r != nil {
		return r
	}
	return p.field(name)
}

func (p *pass) moves() *reg { return p.shared("Moves") }

// perLane is a field that has one value for each lane. Its index is only.
func (p *pass) perLane(name string) column {
	return column{b: p.builder, place: func(index) addr { return addr{base: p.self, field: "Pass_" + name} }}.carry(1)
}

var only index

// perState is a field that has one value for each state and lane.
func (p *pass) perState(name string) column { return p.column(p.field(name), 8*p.lanes) }

// perCell is the current cell's place in a field that has one value for each.
func (p *pass) perCell(name string) addr { return index{bytes: p.cell}.in(p.shared(name), 8) }

// tile is the current cell's column of a tile.
func (p *pass) tile(name string) column {
	return p.column(p.apply(opAdd, p.field(name), p.offset), rowBytes)
}

// marked compares true in the lanes whose current cell is marked.
func (p *pass) marked() vec { return p.number(0).less(p.load(p.perCell("Marks"))) }

func (p *pass) locate() {
	p.offset = p.newInt(p.cell)
	switch {
	case p.lanes > 1:
		p.apply(opMul, p.offset, p.field("States"))
	case p.fixed > 0: // tilePlace, shortened
		p.apply(opAdd, p.apply(opMul, p.apply(opAnd, p.offset, -rowBytes), p.fixed-1), p.cell)
	default:
		p.offset = p.tilePlace(p.newInt(0), p.offset, p.field("States"))
	}
}

func (p *pass) bound(name string) func() *reg {
	return func() *reg { return p.times(p.field(name), 8) }
}

func (p *pass) forwards(step func()) {
	end := p.bound("To")
	p.cell = p.bound("From")()
	if len(p.kept) > 0 {
		end = held(end())
	}
	p.while(held(p.cell), end, func() {
		p.locate()
		step()
		p.apply(opAdd, p.cell, 8*p.lanes)
	})
}

func (p *pass) backwards(step func()) {
	p.cell = p.bound("To")()
	p.while(p.bound("From"), held(p.cell), func() {
		p.apply(opSub, p.cell, 8*p.lanes)
		p.locate()
		step()
	})
}

// ifLearning runs body if the pass counts moves.
func (p *pass) ifLearning(body func()) { p.when(p.newInt(0), p.field("Counted"), body) }

// account sets the running log-probability to what it was before, plus a step's gain and shift.
func (p *pass) account(sum column, before, gain vec) {
	total := before.add(gain.add(p.load(p.perCell("Shift"))))
	sum.set(only, total)
	total.store(p.perCell("Total"))
}

// lower sets a running minimum to x where that is less. It keeps its value where x is NaN.
func lower(low column, x vec) { low.set(only, x.binary(opMin, low.get(only))) }

// An edge is the address of an Edge.
type edge struct {
	p  *pass
	at *reg
}

const edgeBytes = 48

func (e edge) place(field string) addr { return addr{base: e.at, field: "Edge_" + field} }
func (e edge) value(field string) vec  { return e.p.splat(e.place(field)) }

func (e edge) index(field string) index {
	return index{bytes: e.p.times(e.p.loadInt(e.place(field), 8), 8)}
}

// predict takes x one step on, and hands over each state's result.
func (p *pass) predict(r ring, x column, result func(index, vec)) {
	if p.varies {
		p.varyingProduct(r, x, false, result)
		return
	}
	if !p.sparse {
		p.product(r, x, p.moves, p.states, p.states, result)
		return
	}
	p.eachTarget(func(j index, edges func(func(edge))) {
		sum := p.fold(r.plus, r.zero)
		edges(func(e edge) { r.accumulate(sum, x.get(e.index("From")), e.value(r.weight)) })
		result(j, sum.vec)
	})
}

// retrace takes x one step back, into out.
func (p *pass) retrace(x, out column) {
	if p.varies {
		p.varyingProduct(sumProduct, x, true, out.set)
		return
	}
	if !p.sparse {
		p.product(sumProduct, x, func() *reg { return p.field("Transposed") }, p.states, p.states, out.set)
		return
	}
	p.each(p.states, func(i index) { out.set(i, p.number(0)) })
	p.eachTarget(func(j index, edges func(func(edge))) {
		ahead := x.get(j)
		edges(func(e edge) {
			from := e.index("From")
			out.set(from, e.value("Prob").mulAdd(ahead, out.get(from)))
		})
	})
}

// varyingProduct multiplies x by the current cell's own matrix, or going back by its transpose.
func (p *pass) varyingProduct(r ring, x column, back bool, result func(index, vec)) {
	matrix := p.tilePlace(p.field("Varying"), p.cell, p.apply(opMul, p.field("States"), p.field("States")))
	element := func(from, to index) vec {
		if p.fixed > 0 {
			return p.load(addr{base: matrix, offset: (from.plus*p.fixed + to.plus) * rowBytes})
		}
		slot := p.apply(opAdd, p.apply(opMul, p.field("States"), from.bytes), to.bytes)
		return p.load(index{bytes: slot}.in(matrix, rowBytes))
	}
	p.each(p.states, func(out index) {
		sum := p.fold(r.plus, r.zero)
		p.each(p.states, func(in index) {
			from, to := in, out
			if back {
				from, to = out, in
			}
			r.accumulate(sum, x.get(in), element(from, to))
		})
		result(out, sum.vec)
	})
}

// A reset is what a carried value becomes where a sequence begins.
type reset struct {
	carried column
	to      float64
}

// A belief is what a forward recursion carries. Lanes that have no registers for it read it from the tile
// that the step before wrote, which saves writing it twice.
type belief struct {
	column
	p      *pass
	inTile *reg // where it lies, for those
}

func (p *pass) belief() belief {
	if p.lanes == 1 || p.hold >= holdCarried {
		return belief{column: p.perState("Belief").carry(p.fixed), p: p}
	}
	at := p.field("Belief")
	return belief{p.column(at, rowBytes), p, at}
}

// update sets each state's value, in the belief and in the current cell of a tile.
func (c belief) update(tile string, value func(j index, old column) vec) {
	at := c.p.apply(opAdd, c.p.field(tile), c.p.offset)
	cell := c.p.column(at, rowBytes)
	c.p.each(c.p.states, func(j index) {
		v := value(j, cell)
		cell.set(j, v)
		if c.inTile == nil {
			c.set(j, v)
		}
	})
	if c.inTile != nil {
		c.p.apply(opSet, c.inTile, at)
	}
}

func (c belief) save() {
	if c.inTile == nil {
		c.column.save()
		return
	}
	out := c.p.perState("Belief")
	c.p.each(c.p.states, func(j index) { out.set(j, c.get(j)) })
}

// ifMarked runs body if any lane's current cell is marked. A branch keeps the choice out of the wait from step to step.
// choose gives yes in the marked lanes, and no in the others.
func (p *pass) ifMarked(body func(choose func(yes, no vec) vec)) {
	if p.lanes == 1 {
		p.when(p.newInt(0), p.loadInt(p.perCell("Marks"), 8), func() { body(func(yes, _ vec) vec { return yes }) })
		return
	}
	p.when(p.newInt(0), p.loadInt(p.perCell("MarkedRows"), 8), func() { body(p.marked().choose) })
}

// restartIfMarked puts the start in place of the prediction where a sequence begins, and resets some carried values.
func (p *pass) restartIfMarked(predicted column, resets ...reset) {
	p.ifMarked(func(choose func(yes, no vec) vec) {
		start := p.field("Start")
		p.each(p.states, func(j index) { predicted.overwrite(j, choose(p.splat(j.in(start, 8)), predicted.get(j))) })
		for _, r := range resets {
			r.carried.set(only, choose(p.number(r.to), r.carried.get(only)))
		}
	})
}

// eachTarget visits each state, with a way to loop over the edges into it.
func (p *pass) eachTarget(body func(j index, edges func(func(edge)))) {
	next := p.field("Edges")
	p.each(p.states, func(j index) {
		first := p.newInt(next)
		end := p.loadInt(j.in(p.field("FirstEdge"), 8).plus(8), 8)
		p.apply(opSet, next, p.apply(opAdd, p.apply(opMul, end, edgeBytes), p.field("Edges")))
		body(j, func(visit func(edge)) {
			e := edge{p, p.newInt(first)}
			p.while(held(e.at), held(next), func() {
				visit(e)
				p.apply(opAdd, e.at, edgeBytes)
			})
		})
	})
}
