package kernel

import "math"

// NewMatrix returns zeros for a matrix of in rows and out columns, laid out as the kernels read it:
// as a tile with a cell for each column. Element (i, j) is at At(j, in) + i*Lanes.
func NewMatrix(in, out int) []float64 { return Aligned(Rows(out) * Lanes * in) }

// propagatePlain sets out, which has panels*Lanes values, to x times a matrix.
func propagatePlain(out, x, matrix []float64, panels int) {
	for p := range panels {
		var s0, s1, s2, s3, s4, s5, s6, s7 float64
		for i, v := range x {
			m := row(matrix, p*len(x)+i)
			s0, s1, s2, s3 = s0+v*m[0], s1+v*m[1], s2+v*m[2], s3+v*m[3]
			s4, s5, s6, s7 = s4+v*m[4], s5+v*m[5], s6+v*m[6], s7+v*m[7]
		}
		*row(out, p) = [Lanes]float64{s0, s1, s2, s3, s4, s5, s6, s7}
	}
}

// propagateMaxPlain is propagatePlain in logs, with the largest term in place of the sum.
func propagateMaxPlain(out, x, matrix []float64, panels int) {
	for j := range min(panels*Lanes, len(x)) {
		best, column := math.Inf(-1), matrix[At(j, len(x)):]
		for i, v := range x {
			v += column[i*Lanes]
			if v > best {
				best = v
			}
		}
		out[j] = best
	}
}

// propagateInTurns runs a step of a lone chain a few panels at a time, in an order that reverses from
// step to step. The end of a matrix that outgrows the cache is then still there when it is needed again.
func (p *Pass) propagateInTurns(product func(out, x, matrix []float64, panels int), out, x, matrix []float64) {
	const cached, run = 48 << 10, 4 // values; panels
	panels := Rows(p.States)
	if len(matrix) <= cached {
		product(out, x, matrix, panels)
		return
	}
	p.reversed = !p.reversed
	for i, runs := 0, (panels+run-1)/run; i < runs; i++ {
		first := i * run
		if p.reversed {
			first = (runs - 1 - i) * run
		}
		product(out[first*Lanes:], x, matrix[first*Lanes*len(x):], min(run, panels-first))
	}
}

// row is the i-th run of eight values.
func row(x []float64, i int) *[Lanes]float64 { return (*[Lanes]float64)(x[i*Lanes:]) }

// linearPlain multiplies each cell's d values in x by a d × n matrix.
func linearPlain(out, x, weights []float64, rows, d, n int) {
	for r := range rows {
		for j := range n {
			var sum [Lanes]float64
			for i := range d {
				w := weights[At(j, d)+i*Lanes]
				for l, v := range row(x, r*d+i) {
					sum[l] += v * w
				}
			}
			*row(out, r*n+j) = sum
		}
	}
}

// dotPlain adds to out[i*rightStride+j] the sum over all cells of left's value i times right's value
// j, for i below m and j below n. The strides are the numbers of values that the tiles have in all.
func dotPlain(out, left, right []float64, rows, m, n, leftStride, rightStride int) {
	for i := range m {
		for j := range n {
			sum := 0.0
			for r := range rows {
				x, y := row(left, r*leftStride+i), row(right, r*rightStride+j)
				sum += (x[0]*y[0] + x[1]*y[1] + x[2]*y[2] + x[3]*y[3]) + (x[4]*y[4] + x[5]*y[5] + x[6]*y[6] + x[7]*y[7])
			}
			out[i*rightStride+j] += sum
		}
	}
}
