package main

import (
	"fmt"
	"math/bits"
)

// R16 and up belong to the linker, the platform or the runtime.
var neon = &target{
	name: "NEON", lanes: 8, width: 2, block: 4, mask: vector, backend: func(b *builder) backend { return arm{b} },
	names: [classes][]string{numbered("R", 0, 15), numbered("V", 0, 31)},
}

type arm struct{ b *builder }

// encodings holds the instructions on two 64-bit lanes that Go's assembler has no mnemonic for.
var encodings = map[string]int{
	"fadd": 0x4e60d400, "fsub": 0x4ee0d400, "fmul": 0x6e60dc00, "fdiv": 0x6e60fc00, "fmax": 0x4e60f400,
	"fmin": 0x4ee0f400, "fcmgt": 0x6ee0e400, "fcmeq": 0x4e60e400, "faddp": 0x6e60d400, "frintn": 0x4e618800,
}

// word emits an encoded instruction: its result, then one or two operands.
func (a arm) word(name string, regs ...*reg) {
	a.b.emit("%s", late{regs, func() string {
		code := encodings[name]
		for i, r := range regs {
			code |= r.number << []int{0, 5, 16}[i]
		}
		return fmt.Sprintf("WORD $%#08x // %s %v", code, name, regs)
	}})
}

// memory adds the index first, since an address here has an index or an offset, not both.
func (a arm) memory(at addr) late {
	base := at.base
	if at.index != nil {
		base = &reg{class: integer}
		a.b.emit("ADD %s<<%d, %s, %s", at.index, bits.TrailingZeros(uint(at.scale)), at.base, base)
	}
	return late{[]*reg{base}, func() string { return fmt.Sprintf("%s(%s)", at.displacement(), base) }}
}

func (a arm) argument(d *reg, name string, offset int) {
	a.b.emit("MOVD %s+%d(FP), %s", name, offset, d)
}

func (a arm) loadInt(d *reg, at addr, bytes int) {
	a.b.emit("%s %s, %s", map[int]string{4: "MOVW", 8: "MOVD"}[bytes], a.memory(at), d)
}

func (a arm) integer(o op, d *reg, with any) {
	from, isRegister := with.(*reg)
	switch {
	case o == opSet && isRegister:
		a.b.emitCopy("MOVD %s, %s", from, d)
	case o == opMinUnsigned:
		a.b.emit("CMP %s, %s", from, d)
		a.b.emit("CSEL HI, %s, %s, %[2]s", from, d)
	case o == opMul && !isRegister: // MUL takes no constant, and R27 is the assembler's own scratch register
		a.b.emit("MOVD %s, R27", immediate(with))
		a.b.emit("MUL R27, %s", d)
	default:
		names := map[op]string{opSet: "MOVD", opAdd: "ADD", opSub: "SUB", opMul: "MUL", opAnd: "AND", opShiftLeft: "LSL"}
		a.b.emit("%s %s, %s", names[o], immediate(with), d)
	}
}

func (a arm) jumpIf(less bool, x *reg, y any, label string) {
	a.b.emit("CMP %s, %s", immediate(y), x)
	a.b.emit("%s %s", map[bool]string{true: "BLT", false: "BGE"}[less], label)
}

func (a arm) leave() { a.b.emit("RET") }

func (a arm) copyVector(d, x *reg) { a.b.emitCopy("VMOV %s.B16, %s.B16", x, d) }

func (a arm) constant(d *reg, bits uint64) {
	r := &reg{class: integer}
	a.b.emit("MOVD $%d, %s", int64(bits), r)
	a.b.emit("VDUP %s, %s.D2", r, d)
}

func (a arm) load(d *reg, at addr)  { a.b.emit("FMOVQ %s, %s", a.memory(at), narrow("F", d)) }
func (a arm) store(at addr, x *reg) { a.b.emit("FMOVQ %s, %s", narrow("F", x), a.memory(at)) }

func (a arm) storeLow(at addr, x *reg) {
	low := &reg{class: vector}
	a.b.emit("VUZP1 %s.S4, %[1]s.S4, %s.S4", x, low)
	a.b.emit("FMOVD %s, %s", narrow("F", low), a.memory(at))
}

func (a arm) splat(d *reg, at addr) {
	a.b.emit("FMOVD %s, %s", a.memory(at), narrow("F", d))
	a.b.emit("VDUP %s.D[0], %[1]s.D2", d)
}

func (a arm) binary(o op, d, x, y *reg) {
	switch o {
	case opLess:
		a.word("fcmgt", d, y, x)
	case opAnd:
		a.b.emit("VAND %s.B16, %s.B16, %s.B16", y, x, d)
	case opAdd32, opMax32:
		a.b.emit("%s %s.S4, %s.S4, %s.S4", map[op]string{opAdd32: "VADD", opMax32: "VUMAX"}[o], y, x, d)
	case opAddBits, opSubBits, opZipLow, opZipHigh:
		names := map[op]string{opAddBits: "VADD", opSubBits: "VSUB", opZipLow: "VZIP1", opZipHigh: "VZIP2"}
		a.b.emit("%s %s.D2, %s.D2, %s.D2", names[o], y, x, d)
	default:
		names := map[op]string{opAdd: "fadd", opSub: "fsub", opMul: "fmul", opDiv: "fdiv", opMax: "fmax", opMin: "fmin", opEqual: "fcmeq"}
		a.word(names[o], d, x, y)
	}
}

func (a arm) shift(o op, d, x *reg, bits int) {
	a.b.emit("%s $%d, %s.D2, %s.D2", map[op]string{opShiftLeft: "VSHL", opShiftRight: "VUSHR"}[o], bits, x, d)
}

func (a arm) round(d, x *reg) { a.word("frintn", d, x) }

func (a arm) mulAdd(d, x, y, c *reg) {
	a.copyVector(d, c)
	a.b.emit("VFMLA %s.D2, %s.D2, %s.D2", y, x, d)
}

func (a arm) choose(d, mask, yes, no *reg) {
	a.copyVector(d, mask)
	a.b.emit("VBSL %s.B16, %s.B16, %s.B16", no, yes, d)
}

func (a arm) addSum(at addr, x *reg) {
	sum := &reg{class: vector}
	old := narrow("F", &reg{class: vector})
	place := a.memory(at)
	a.word("faddp", sum, x, x)
	a.b.emit("FMOVD %s, %s", place, old)
	a.b.emit("FADDD %s, %s", narrow("F", sum), old)
	a.b.emit("FMOVD %s, %s", old, place)
}

func (a arm) loadSlot(d *reg, _ int, at addr) { a.load(d, at) }

func (a arm) storeSlot(at addr, x *reg, _ int, add bool) {
	if add {
		sum := &reg{class: vector}
		a.load(sum, at)
		a.word("fadd", sum, sum, x)
		x = sum
	}
	a.store(at, x)
}
