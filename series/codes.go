package series

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A codeWatch looks out for numbers that stand for missing values, such as -999.
type codeWatch struct {
	candidates []float64
	// The range and the count of the other values.
	low, high float64
	others    int
}

func (w *codeWatch) add(x float64) {
	switch {
	case w.others > 0 && x >= w.low && x <= w.high:
		w.others++
	case slices.Contains(w.candidates, x):
	case len(w.candidates) < mostCandidates && looksLikeACode(x):
		w.candidates = append(w.candidates, x)
	case w.others == 0:
		w.low, w.high, w.others = x, x, 1
	default:
		w.low = min(w.low, x)
		w.high = max(w.high, x)
		w.others++
	}
}

const mostCandidates = 32

// fillValues are what instruments and file formats write for no reading: the ends of the integer types,
// and the defaults of netCDF.
var fillValues = []float32{-32768, -32767, 32767, 65535, 1 << 31, -1 << 31, 1 << 32, 9.96921e36, math.MaxFloat32, -math.MaxFloat32}

// looksLikeACode holds for nines such as -9, 99 or 999.9, for a power of ten from 1e9, and for a fill value.
// It compares in single precision, which many files have been through.
func looksLikeACode(x float64) bool {
	const mostNines = 1e17
	size := math.Abs(x)
	if x > -9 && x < 99 {
		return false
	}
	if size == math.MaxFloat64 || slices.Contains(fillValues, float32(x)) {
		return true
	}
	single := digitsOf(size, 32)
	double := digitsOf(size, 64)
	if size >= 1e9 && (double == "1" || single == "1" && float64(float32(x)) == x) {
		return true
	}
	nines := func(digits string) bool {
		return strings.Trim(digits, "9") == "" && float64(len(digits)) > math.Log10(size)
	}
	return size < mostNines && (nines(single) || nines(double))
}

// digitsOf gives the significant digits of a positive number, in floats of so many bits.
func digitsOf(x float64, bits int) string {
	mantissa, _, _ := strings.Cut(strconv.FormatFloat(x, 'e', -1, bits), "e")
	return strings.Replace(mantissa, ".", "", 1)
}

// suspects gives the candidates that lie far from all other values, and the range of those.
func (w *codeWatch) suspects() (codes []float64, low, high float64) {
	const fewestOthers = 8
	low, high = w.low, w.high
	gap := func(x float64) float64 { return max(low-x, x-high) }
	nearestFirst := slices.SortedFunc(slices.Values(w.candidates), func(a, b float64) int { return cmp.Compare(gap(a), gap(b)) })
	for _, x := range nearestFirst {
		far := gap(x) > 2*(high-low) && gap(x) > math.Abs(x)/3
		loneNegative := x < 0 && low >= 0
		if w.others >= fewestOthers && (far || loneNegative) {
			codes = append(codes, x)
		} else {
			low = min(low, x)
			high = max(high, x)
		}
	}
	return codes, low, high
}
