package kernel

import "math"

// logNegligible is where Exp gives zero instead, which keeps subnormal numbers out.
const logNegligible = -645

const (
	powerBits = 8
	// ln2Head has so few bits that its product with a whole number of 256ths is exact.
	ln2Head = 0x1.62e42fep-1
)

// powers holds 2^(i/256).
var powers = func() (table [1 << powerBits]float64) {
	for i := range table {
		table[i] = math.Exp2(float64(i) / (1 << powerBits))
	}
	return table
}()

// exp is for v up to 709, and zero below logNegligible. It takes a third of math.Exp's time.
func exp(v float64) float64 {
	const whole = 0x1.8p52 // adding it leaves a rounded number in the lowest bits
	if v < logNegligible {
		return 0
	}
	k := v*(math.Log2E*(1<<powerBits)) + whole
	bits := math.Float64bits(k)
	k -= whole
	r := v - k*(ln2Head/(1<<powerBits)) - k*((math.Ln2-ln2Head)/(1<<powerBits))
	scale := math.Float64frombits(math.Float64bits(powers[uint8(bits)]) + bits>>powerBits<<52)
	square := r * r
	return scale + scale*(r+square*(1.0/2+r*(1.0/6)+square*(1.0/24)))
}

// top is the largest of a cell's n values, and finite.
func top(cell []float64, n int) float64 {
	best := -math.MaxFloat64
	for j := range n {
		if v := cell[j*Lanes]; v > best {
			best = v
		}
	}
	return best
}

// expPlain turns each cell's n logs into likelihoods whose largest is 1, and adds the log of the
// factor that it took out to the cell's shift.
func expPlain(tile, shift []float64, n int) {
	for c := range shift {
		cell := tile[At(c, n):]
		best := top(cell, n)
		shift[c] += best
		for j := range n {
			cell[j*Lanes] = exp(cell[j*Lanes] - best)
		}
	}
}
