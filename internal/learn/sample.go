package learn

import (
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

// sample takes about size of the source's steps, in windows that become sequences of their own. Most
// are evenly spaced, each at offset (from 0 to 1) within its share of the data. A few more lie where a column's level is
// highest and lowest, so that a short regime is seen too. With entire, the windows widen to whole sequences instead.
func sample(source Source, schema *series.Schema, steps, size int, offset float64, entire bool) (*series.Batch, error) {
	windows := max(int(math.Sqrt(float64(size))/8), size/512-64) // few enough to show long stays, and enough to be typical
	width := size / windows
	centre := func(window int) int { return int((float64(window) + offset) * float64(steps/windows)) }
	var extremes []extreme
	if !entire {
		for column := range min(len(schema.Numbers), 4) {
			extremes = append(extremes, extreme{column: column, sign: 1}, extreme{column: column, sign: -1})
		}
	}
	out := schema.Empty()
	row, taken := 0, 0
	err := source.Each(func(data *series.Batch) error {
		ends := data.Ends(nil)
		reached := 0
		for ; taken < windows && centre(taken) < row+data.Steps(); taken++ {
			from := max(centre(taken)-row-width/2, 0)
			to := min(from+width, data.Steps())
			if entire {
				from, to = widened(ends, from, to)
				from = max(from, reached)
				reached = to
			}
			appendWindow(out, data, ends, from, to)
		}
		for i := range extremes {
			extremes[i].search(data, ends, schema, width/4)
		}
		row += data.Steps()
		return nil
	})
	for _, e := range extremes {
		if e.window != nil {
			out.Append(e.window)
			out.Lengths = append(out.Lengths, e.window.Lengths...)
		}
	}
	return out, err
}

// widened gives the rows of all the sequences that a window touches.
func widened(ends []int, from, to int) (begin, end int) {
	first, _ := slices.BinarySearch(ends, from+1)
	last, _ := slices.BinarySearch(ends, to)
	if first > 0 {
		begin = ends[first-1]
	}
	return begin, ends[last]
}

func appendWindow(out, data *series.Batch, ends []int, from, to int) {
	out.Append(data.Slice(from, to))
	out.Lengths = append(out.Lengths, lengthsBetween(ends, from, to)...)
}

// lengthsBetween gives the lengths of the sequences, as far as they lie in some rows.
func lengthsBetween(ends []int, from, to int) (lengths []int) {
	sequence, _ := slices.BinarySearch(ends, from+1)
	for ; from < to; sequence++ {
		end := min(ends[sequence], to)
		lengths = append(lengths, end-from)
		from = end
	}
	return lengths
}

// An extreme is the window so far in which a column, times a sign, holds the highest level.
type extreme struct {
	column      int
	sign, level float64
	window      *series.Batch
}

func (e *extreme) search(data *series.Batch, ends []int, schema *series.Schema, width int) {
	const held = 16 // a level is held for this many steps, so one outlier is none
	best := -1
	for from := 0; from+held <= data.Steps(); from += held {
		isFirst := e.window == nil && best < 0
		level := math.Inf(1)
		for t := from; t < from+held && (level > e.level || isFirst); t++ {
			level = min(level, e.sign*data.Numbers.Values[t*len(schema.Numbers)+e.column])
		}
		if level > e.level || isFirst && !math.IsNaN(level) {
			best, e.level = from, level
		}
	}
	if best >= 0 {
		from := max(best-width/2, 0)
		e.window = schema.Empty()
		appendWindow(e.window, data, ends, from, min(from+width, data.Steps()))
	}
}
