package kernel

import (
	"math"
	"unsafe"
)

// addShiftedPlain adds tile to sum, less each cell's largest value, which goes to shift instead.
// So one block's huge logs cannot drown what another says.
func addShiftedPlain(sum, tile, shift []float64, n int) {
	for c := range shift {
		at := At(c, n)
		best := top(tile[at:], n)
		shift[c] += best
		for j := range n {
			sum[at+j*Lanes] += tile[at+j*Lanes] - best
		}
	}
}

// splitPlain turns logs into mantissas near 1 and whole exponents of two. Zero has the exponent -Inf.
func splitPlain(tile, exponents []float64) {
	for i, v := range tile {
		tile[i], exponents[i] = WidenLog(v)
	}
}

// WidenLog is Split for one number.
func WidenLog(v float64) (mantissa, exponent float64) {
	const ln2Tail = math.Ln2 - 0x1.62e42fefa39efp-1
	if v < -math.MaxFloat64/2 {
		return 1, v
	}
	k := math.RoundToEven(v * math.Log2E)
	return math.Exp(min(max(math.FMA(k, -math.Ln2, v)-k*ln2Tail, -0.35), 0.35)), k
}

// logPlain replaces numbers, a multiple of eight of them and each at least 1e-307, by their logs.
func logPlain(x []float64) {
	for i, v := range x {
		x[i] = math.Log(v)
	}
}

// dividePlain divides each cell's n values by the cell's own number.
func dividePlain(out, tile, by []float64, n int) {
	for c, divisor := range by {
		at, inverse := At(c, n), 1/divisor
		for j := range n {
			out[at+j*Lanes] = tile[at+j*Lanes] * inverse
		}
	}
}

// nonFinitePlain makes *out NaN if any of a multiple of eight numbers is NaN or infinite.
func nonFinitePlain(out *float64, x []float64) {
	for _, v := range x {
		*out += v * 0
	}
}

// outOfRangePlain adds to *out something above zero if a row of x, of every stride, has a number outside
// limits[0] to limits[1], or if limits[2] is 1, a fraction. NaN passes.
func outOfRangePlain(out *float64, x []float64, limits *[3]float64, rows, stride int) {
	for r := range rows {
		for _, v := range row(x, r*stride) {
			if v < limits[0] || v > limits[1] {
				*out++
			}
			if math.Floor(v) < v {
				*out += limits[2]
			}
		}
	}
}

// spreadPlain fills a row of tile with each value. A vector load can take its row straight from one
// such store, where eight small ones would make it wait.
func spreadPlain(tile, values []float64) {
	for i, v := range values {
		*row(tile, i) = [Lanes]float64{v, v, v, v, v, v, v, v}
	}
}

// interleavePlain copies n values, at least two, from each of eight streams into its lane.
func interleavePlain(tile []float64, streams *[Lanes]*float64, n int) {
	for lane, stream := range streams {
		for i, v := range unsafe.Slice(stream, n) {
			tile[i*Lanes+lane] = v
		}
	}
}

// deinterleavePlain undoes interleavePlain.
func deinterleavePlain(tile []float64, streams *[Lanes]*float64, n int) {
	for lane, stream := range streams {
		out := unsafe.Slice(stream, n)
		for i := range out {
			out[i] = tile[i*Lanes+lane]
		}
	}
}
