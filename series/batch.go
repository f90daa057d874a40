// Package series holds observations: batches of typed columns, cut into sequences.
package series

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Missing is the code of a missing symbol. A missing number is NaN.
const Missing int32 = -1

// A Batch is some steps of one or more sequences, laid end to end.
//
// A query finds its columns by name. It reads a batch in place if the batch has just the model's
// columns and alphabets, in the model's order; otherwise it works on a copy.
type Batch struct {
	Numbers Numbers
	Symbols Symbols
	// Lengths gives the steps in each sequence. Nil means one sequence.
	Lengths []int
	// Names names the sequences in messages. Nil means 1, 2, and so on.
	Names []string
}

// Numbers is a steps × columns matrix, stored step by step.
type Numbers struct {
	Columns []string
	Values  []float64
}

// Symbols is a steps × columns matrix of indices into each column's alphabet, stored step by step.
type Symbols struct {
	Columns   []string
	Alphabets [][]string
	Codes     []int32
}

// OfNumbers makes one sequence of one column. It keeps values, and does not copy them.
func OfNumbers(column string, values ...float64) *Batch {
	return &Batch{Numbers: Numbers{Columns: []string{column}, Values: values}}
}

// OfSymbols makes one sequence of one column, in which "" is a missing value.
func OfSymbols(column string, symbols ...string) *Batch {
	alphabet := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(symbols))), func(s string) bool { return s == "" })
	codes := make([]int32, len(symbols))
	for t, symbol := range symbols {
		codes[t] = Missing
		if code, found := slices.BinarySearch(alphabet, symbol); found {
			codes[t] = int32(code)
		}
	}
	return &Batch{Symbols: Symbols{Columns: []string{column}, Alphabets: [][]string{alphabet}, Codes: codes}}
}

// Beside returns a batch with b's sequences, and the columns of both.
func (b *Batch) Beside(other *Batch) (*Batch, error) {
	steps := b.Steps()
	if err := errors.Join(b.Validate(), other.Validate()); err != nil {
		return nil, err
	}
	if other.Steps() != steps {
		return nil, ShapeError(fmt.Sprintf("columns of %d and %d steps cannot stand side by side", steps, other.Steps()))
	}
	return &Batch{
		Numbers{slices.Concat(b.Numbers.Columns, other.Numbers.Columns), beside(b.Numbers.Values, other.Numbers.Values, steps)},
		Symbols{
			slices.Concat(b.Symbols.Columns, other.Symbols.Columns),
			slices.Concat(b.Symbols.Alphabets, other.Symbols.Alphabets),
			beside(b.Symbols.Codes, other.Symbols.Codes, steps),
		},
		b.Lengths, b.Names,
	}, nil
}

func beside[T any](left, right []T, steps int) []T {
	out := make([]T, 0, len(left)+len(right))
	l := len(left) / steps
	r := len(right) / steps
	for t := range steps {
		out = append(append(out, left[t*l:][:l]...), right[t*r:][:r]...)
	}
	return out
}

// Steps is the number of steps in all sequences together.
func (b *Batch) Steps() int {
	if d := len(b.Numbers.Columns); d > 0 {
		return len(b.Numbers.Values) / d
	}
	return len(b.Symbols.Codes) / max(len(b.Symbols.Columns), 1)
}

// Sequences is the number of sequences.
func (b *Batch) Sequences() int { return max(len(b.Lengths), 1) }

// Name names sequence i, which counts from 0.
func (b *Batch) Name(i int) string {
	if b.Names != nil {
		return b.Names[i]
	}
	return strconv.Itoa(i + 1)
}

// Ends appends to ends the step after each sequence's last.
func (b *Batch) Ends(ends []int) []int {
	if len(b.Lengths) == 0 {
		return append(ends, b.Steps())
	}
	end := 0
	for _, length := range b.Lengths {
		end += length
		ends = append(ends, end)
	}
	return ends
}

// Slice returns steps from to to, which share b's memory, as one sequence.
func (b *Batch) Slice(from, to int) *Batch {
	out := &Batch{Numbers: b.Numbers, Symbols: b.Symbols}
	d, s := len(b.Numbers.Columns), len(b.Symbols.Columns)
	out.Numbers.Values = b.Numbers.Values[from*d : to*d]
	out.Symbols.Codes = b.Symbols.Codes[from*s : to*s]
	return out
}

// Head returns the first rows of b, which share its memory, with their sequences.
func (b *Batch) Head(rows int) *Batch {
	out := b.Slice(0, rows)
	for i := 0; rows > 0 && i < len(b.Lengths); i++ {
		out.Lengths = append(out.Lengths, min(rows, b.Lengths[i]))
		rows -= b.Lengths[i]
	}
	if b.Names != nil {
		out.Names = b.Names[:out.Sequences()]
	}
	return out
}

// Append adds the steps of a batch with the same columns and alphabets, and leaves Lengths and Names alone.
func (b *Batch) Append(more *Batch) {
	b.Numbers.Values = append(b.Numbers.Values, more.Numbers.Values...)
	b.Symbols.Codes = append(b.Symbols.Codes, more.Symbols.Codes...)
}

// Erase makes every value of a row missing.
func (b *Batch) Erase(row int) {
	step := b.Slice(row, row+1)
	for i := range step.Numbers.Values {
		step.Numbers.Values[i] = math.NaN()
	}
	for i := range step.Symbols.Codes {
		step.Symbols.Codes[i] = Missing
	}
}

// Locate finds a row of the batch among its sequences.
func (b *Batch) Locate(row int) Place {
	sequence, step := 0, row
	for sequence < len(b.Lengths)-1 && step >= b.Lengths[sequence] {
		step -= b.Lengths[sequence]
		sequence++
	}
	return Place{Sequence: b.Name(sequence), Step: step + 1, Row: row}
}

// Validate checks that the parts of the batch fit together.
func (b *Batch) Validate() error {
	steps := b.Steps()
	switch {
	case steps == 0:
		return ShapeError("the data have no rows")
	case len(b.Numbers.Values) != steps*len(b.Numbers.Columns) || len(b.Symbols.Codes) != steps*len(b.Symbols.Columns):
		return ShapeError(fmt.Sprintf("%d numbers in %d columns and %d codes in %d columns do not make whole steps",
			len(b.Numbers.Values), len(b.Numbers.Columns), len(b.Symbols.Codes), len(b.Symbols.Columns)))
	case len(b.Symbols.Alphabets) != len(b.Symbols.Columns):
		return ShapeError(fmt.Sprintf("%d columns of symbols have %d alphabets", len(b.Symbols.Columns), len(b.Symbols.Alphabets)))
	case b.Names != nil && len(b.Names) != b.Sequences():
		return ShapeError(fmt.Sprintf("%d sequences have %d names", b.Sequences(), len(b.Names)))
	}
	sum := 0
	for i, length := range b.Lengths {
		if length < 1 || length > steps {
			return ShapeError(fmt.Sprintf("sequence %s has length %d, in data of %d steps", b.Name(i), length, steps))
		}
		sum += length
	}
	if len(b.Lengths) > 0 && sum != steps {
		return ShapeError(fmt.Sprintf("the lengths add up to %d, but the data have %d steps", sum, steps))
	}
	return nil
}
