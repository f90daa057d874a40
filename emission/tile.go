package emission

import (
	"math"

	"github.com/trellis-hmm/trellis/internal/kernel"
)

const lanes = kernel.Lanes

var ones = [lanes]float64{1, 1, 1, 1, 1, 1, 1, 1}

// A Tile is some observations of one block's fields, in no order that a block may rely on. Each
// observation is a cell. Cells come in rows of eight, laid out for vector instructions.
type Tile struct {
	Rows    int
	Numbers []float64 // see Number
	Stride  int
	Codes   [][]int32 // by field and cell
	Gaps    bool      // false if no number is missing

	scratch  [][]float64 // a stack of buffers
	inUse    int         // how many of them are taken
	patterns patterns
	derived  *Tile // of numbers that a block works out from these
}

// Cells is the number of observations.
func (t *Tile) Cells() int { return t.Rows * lanes }

// At is the index of value j of a cell, among results or weights that have n values for each cell.
func (t *Tile) At(cell, j, n int) int { return kernel.At(cell, n) + j*lanes }

// Number is a cell's value in the block's i-th field of numbers. It is NaN if missing.
func (t *Tile) Number(cell, i int) float64 { return t.Numbers[t.At(cell, i, t.Stride)] }

// numbers is the part of Numbers that a kernel reads for d fields.
func (t *Tile) numbers(d int) []float64 { return t.Numbers[:((t.Rows-1)*t.Stride+d)*lanes] }

// copyNumbers makes out a tile of the first d fields.
func (t *Tile) copyNumbers(out []float64, d int) {
	for r := range t.Rows {
		copy(out[r*d*lanes:][:d*lanes], t.Numbers[r*t.Stride*lanes:])
	}
}

// lacks reports whether a cell is missing any of n fields, from first on.
func (t *Tile) lacks(cell, first, n int) bool {
	for i := range n {
		if math.IsNaN(t.Number(cell, first+i)) {
			return true
		}
	}
	return false
}

// blank reports whether a cell is missing all of the first n fields.
func (t *Tile) blank(cell, n int) bool {
	for n > 0 && math.IsNaN(t.Number(cell, n-1)) {
		n--
	}
	return n == 0
}

// erase zeroes a cell, in a tile of n values.
func (t *Tile) erase(tile []float64, cell, n int) {
	for j := range n {
		tile[t.At(cell, j, n)] = 0
	}
}

// field is one row of the i-th field of numbers.
func (t *Tile) field(r, i int) *[lanes]float64 { return row(t.Numbers, r*t.Stride+i) }

func row(tile []float64, i int) *[lanes]float64 { return (*[lanes]float64)(tile[i*lanes:]) }

func addRow(sum, x *[lanes]float64) {
	sum[0] += x[0]
	sum[1] += x[1]
	sum[2] += x[2]
	sum[3] += x[3]
	sum[4] += x[4]
	sum[5] += x[5]
	sum[6] += x[6]
	sum[7] += x[7]
}

// derive is a tile of d other numbers for the same cells, which are missing only if some of t's are.
// It takes the place of the last tile derived from t, and releases that one's buffers.
func (t *Tile) derive(numbers []float64, d int) *Tile {
	if t.derived == nil {
		t.derived = &Tile{}
	}
	t.derived.Rows = t.Rows
	t.derived.Numbers = numbers
	t.derived.Stride = d
	t.derived.Gaps = t.Gaps
	t.derived.release(0)
	return t.derived
}

// buffer takes working memory for n values a cell. Its contents are stale, and it overlaps no other
// buffer until it is released. A method of a block that takes any begins with defer t.release(t.mark()).
func (t *Tile) buffer(n int) []float64 {
	if t.inUse == len(t.scratch) {
		t.scratch = append(t.scratch, nil)
	}
	buffer := kernel.Resize(t.scratch[t.inUse], t.Cells()*n)
	t.scratch[t.inUse] = buffer
	t.inUse++
	return buffer
}

// mark is the present height of the stack of buffers.
func (t *Tile) mark() int { return t.inUse }

// release gives back every buffer that was taken since a mark.
func (t *Tile) release(mark int) { t.inUse = mark }
