package dataset

import (
	"bytes"
	"math"
	"strconv"

	"github.com/trellis-hmm/trellis/timeline"
)

// A vector is some rows of one column of a typed file.
type vector struct {
	numbers []float64                        // nil unless the column holds numbers; NaN is missing
	text    func(out []byte, row int) []byte // appends nothing for a missing value
	stored  func(row int) []byte             // set if it is text, whatever it looks like; it saves a copy
	real    bool                             // it is floating point, even where it is whole
	time    func(row int) timeline.Time      // set for dates and time stamps; it saves spelling them
	codes   *[256]int32                      // of small whole numbers, as they are met
}

// rowPlaces makes a format's faults count in rows.
type rowPlaces struct{}

func (rowPlaces) place(row int) string { return "row " + strconv.Itoa(row) }

// needs reports whether a column has to be decoded.
func (p *plan) needs(column int) bool { return p.Echo || p.used[column] || p.watches(column) }

// typedRows is how many rows of so many columns make a chunk.
func (p *plan) typedRows(columns int) int { return max(p.ChunkBytes/8/columns, 1) }

// vectors adds rows from to to, of one sequence unless a column tells them apart. first counts the
// file's rows before the vectors. It reports whether to go on.
func (b *builder) vectors(columns []vector, from, to, first int, sequence []byte) bool {
	var name []byte
	if b.sequence < 0 && !b.Selection.Echo && b.addAllIfSound(columns, from, to) {
		b.noteLine(first + from + 1)
		b.advance(sequence, to-from)
		b.watchVectors(columns, from, to)
		return true
	}
	for row := from; row < to; row++ {
		if b.sequence >= 0 {
			name = columns[b.sequence].text(name[:0], row)
			sequence = name
		}
		line := first + row + 1
		fault := b.checkSequence(sequence, line)
		if fault == nil {
			fault = b.typedValues(columns, row, line)
		}
		if !b.finish(sequence, line, fault) {
			return false
		}
		b.watchVectors(columns, row, row+1)
		if b.Selection.Echo {
			b.echoVectors(columns, row)
		}
	}
	return true
}

// addAllIfSound is the short way for sound rows. Otherwise it adds nothing, and reports false.
func (b *builder) addAllIfSound(columns []vector, from, to int) bool {
	values := b.Batch.Numbers.Values
	width := len(b.numbers)
	added := values[len(values):][:(to-from)*width]
	for i, column := range b.numbers {
		if columns[column].numbers == nil || len(b.Missing) > 0 {
			return false
		}
		domain := b.Schema.Numbers[i].Domain
		for row, x := range columns[column].numbers[from:to] {
			added[row*width+i] = x
			if !domain.Allows(x) {
				return false
			}
		}
	}
	for row := from; row < to && len(b.symbols) > 0; row++ {
		for i, column := range b.symbols {
			if b.typedSymbol(i, &columns[column], row) != "" {
				b.Batch.Symbols.Codes = b.Batch.Symbols.Codes[:b.rows*len(b.symbols)]
				return false
			}
		}
	}
	b.Batch.Numbers.Values = values[:len(values)+len(added)]
	return true
}

func (b *builder) typedValues(columns []vector, row, line int) *LineError {
	for i, column := range b.numbers {
		var reason string
		switch v := &columns[column]; {
		case v.numbers != nil:
			reason = b.value(i, v.numbers[row])
		case v.stored != nil:
			reason = b.number(i, v.stored(row))
		default:
			b.scratch = v.text(b.scratch[:0], row)
			reason = b.typedNumber(i, b.scratch)
		}
		if reason != "" {
			return &LineError{Line: line, Column: b.Schema.Numbers[i].Name, Reason: reason}
		}
	}
	for i, column := range b.symbols {
		if reason := b.typedSymbol(i, &columns[column], row); reason != "" {
			return &LineError{Line: line, Column: b.Schema.Symbols[i].Name, Reason: reason}
		}
	}
	return nil
}

// typedSymbol spells a small whole number only the first time that it comes.
func (b *builder) typedSymbol(i int, v *vector, row int) (reason string) {
	const offset = 2 // so that 0 means not met, and a missing value has a code too
	var met *int32
	if v.numbers != nil && float64(uint8(v.numbers[row])) == v.numbers[row] {
		if v.codes == nil {
			v.codes = new([256]int32)
		}
		met = &v.codes[uint8(v.numbers[row])]
		if *met != 0 {
			b.Batch.Symbols.Codes = append(b.Batch.Symbols.Codes, *met-offset)
			return ""
		}
	}
	if v.stored != nil {
		return b.symbol(i, v.stored(row))
	}
	b.scratch = v.text(b.scratch[:0], row)
	reason = b.symbol(i, b.scratch)
	if reason == "" && met != nil {
		*met = b.Batch.Symbols.Codes[len(b.Batch.Symbols.Codes)-1] + offset
	}
	return reason
}

func (b *builder) echoVectors(columns []vector, row int) {
	echo := b.Echo
	for i := range columns {
		if i > 0 {
			echo.Text = append(echo.Text, ',')
		}
		b.scratch = columns[i].text(b.scratch[:0], row)
		switch {
		case len(b.scratch) == 0:
		case columns[i].stored != nil:
			echo.Text = appendQuoted(echo.Text, view(b.scratch))
		case columns[i].real && !bytes.ContainsAny(b.scratch, ".eI"):
			echo.Text = append(append(echo.Text, b.scratch...), ".0"...)
		default:
			echo.Text = append(echo.Text, b.scratch...)
		}
	}
	echo.add(nil)
}

// realVector is a column of floating-point numbers that were stored in so many bits.
func realVector(numbers []float64, bits int) vector {
	return vector{numbers: numbers, real: true, text: func(out []byte, row int) []byte {
		if x := numbers[row]; bits < 64 && !math.IsNaN(x) {
			return strconv.AppendFloat(out, x, 'f', -1, 32)
		}
		return AppendNumber(out, numbers[row], 0)
	}}
}
