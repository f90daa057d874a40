package dataset

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/trellis-hmm/trellis/series"
)

// noUnit is the unit of a bare number.
const noUnit rune = 0

func isUnit(c rune) bool { return c == '%' || c == '‰' || unicode.Is(unicode.Sc, c) }

// cutUnit takes one unit from before or after a number: $5, -$5, $-5, 5 €, 5%. With a unit, brackets
// mean a negative amount, as in accounts. Any other text comes back as it is.
func cutUnit(text string) (number string, unit rune) {
	const digits = "0123456789"
	at := strings.IndexFunc(text, isUnit)
	if at < 0 {
		return text, noUnit
	}
	unit, size := utf8.DecodeRuneInString(text[at:])
	before, after := strings.TrimSpace(text[:at]), strings.TrimSpace(text[at+size:])
	leads := slices.Contains([]string{"", "-", "−", "+", "("}, before) && strings.ContainsAny(after, digits)
	trails := (after == "" || after == ")") && strings.ContainsAny(before, digits)
	if !leads && !trails {
		return text, noUnit
	}
	number = before + after
	if strings.HasPrefix(number, "(") && strings.HasSuffix(number, ")") {
		number = "-" + number[1:len(number)-1]
	}
	return number, unit
}

// amount adds a cell that is no bare number, if a unit is all that is wrong with it. fault says why it is none.
func (b *builder) amount(i int, text string, fault numberFault) (reason string) {
	number, unit := cutUnit(text)
	if unit == noUnit || !looksNumeric(number) {
		return fault.reason(text, b.Spell)
	}
	x, fault := b.notation.parse(number)
	if fault != noFault {
		return fault.reason(number, b.Spell)
	}
	if b.units == nil {
		b.units = map[string][]rune{}
	}
	column := b.Schema.Numbers[i].Name
	units := b.units[column]
	row := len(b.Batch.Numbers.Values) / len(b.numbers)
	units = append(units, make([]rune, row+1-len(units))...)
	units[row] = unit
	b.units[column] = units
	return b.value(i, x)
}

// columnUnits holds each numeric column to the unit of its first value, across chunks and files.
type columnUnits map[string]rune

// check refuses the rows of a chunk that have another unit. lenient makes them missing, and goes on.
func (first columnUnits) check(c *Chunk, lenient bool) {
	for i := range c.Batch.Numbers.Columns {
		first.checkColumn(c, i, lenient)
	}
	c.units = nil
}

func (first columnUnits) checkColumn(c *Chunk, i int, lenient bool) {
	numbers := c.Batch.Numbers
	column := numbers.Columns[i]
	units := c.units[column]
	want, known := first[column]
	if known && want == noUnit && units == nil {
		return
	}
	for row := range c.Batch.Steps() {
		unit := noUnit
		if row < len(units) {
			unit = units[row]
		}
		switch {
		case math.IsNaN(numbers.Values[row*len(numbers.Columns)+i]):
		case !known:
			first[column] = unit
			want, known = unit, true
		case unit != want:
			reason := fmt.Sprintf("has %s, and the rows before it have %s; give a column one unit throughout", unitName(unit), unitName(want))
			c.refuseRow(row, column, reason, lenient)
			if !lenient {
				return
			}
		}
	}
}

func unitName(unit rune) string {
	if unit == noUnit {
		return "no unit"
	}
	return "the unit " + series.Quote(string(unit))
}
