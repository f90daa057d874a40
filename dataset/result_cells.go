package dataset

import (
	"encoding/json"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/trellis-hmm/trellis/series"
)

// A kind is the type of a cell, for the formats that have types.
type kind int

const (
	emptyKind kind = iota
	integerKind
	numberKind
	boolKind
	dateKind
	localTimeKind
	utcTimeKind
	textKind
)

const secondsADay = 24 * 60 * 60

var timeLayouts = map[kind]string{dateKind: time.DateOnly, localTimeKind: series.LocalTime, utcTimeKind: time.RFC3339Nano}

// A cell is one value of a table of results.
type cell struct {
	kind    kind
	text    string // as the input had it; empty for our own numbers
	number  float64
	integer int64
	moment  time.Time
}

// isPlainNumber excludes 007 and +1, which would not come back from a number as they were.
func isPlainNumber(text string) bool {
	return text != "" && (text[0] == '-' || isDigits(text[:1])) && isDigits(text[len(text)-1:]) && json.Valid([]byte(text))
}

// echoedCell gives an input's cell a type only where that loses nothing. Quotes make it text.
func echoedCell(raw []byte) cell {
	const mostDigits = 25 // 17, with a sign, a point and an exponent
	c := cell{kind: textKind, text: string(unquote(raw))}
	var err error
	switch {
	case c.text == "":
		c.kind = emptyKind
	case isQuoted(raw):
	case isPlainNumber(c.text) && !strings.ContainsAny(c.text, ".eE"):
		c.integer, err = strconv.ParseInt(c.text, 10, 64)
		if err == nil {
			c.kind = integerKind
			c.number = float64(c.integer)
		}
	case isPlainNumber(c.text):
		c.number, err = strconv.ParseFloat(c.text, 64)
		if err == nil && len(c.text) <= mostDigits {
			c.kind = numberKind
		}
	case strings.EqualFold(c.text, "true"):
		c.kind, c.integer = boolKind, 1
	case strings.EqualFold(c.text, "false"):
		c.kind = boolKind
	case len(c.text) >= len(time.DateOnly) && c.text[4] == '-':
		for k := dateKind; k <= utcTimeKind; k++ {
			moment, err := time.Parse(timeLayouts[k], c.text)
			losesZone := k == utcTimeKind && !strings.HasSuffix(c.text, "Z")
			if err == nil && !losesZone {
				c.kind, c.moment = k, moment
			}
		}
	}
	return c
}

func textCell(text string) cell {
	if text == "" {
		return cell{}
	}
	return cell{kind: textKind, text: text}
}

func numberCell(x float64, digits int) cell {
	if math.IsNaN(x) {
		return cell{}
	}
	if digits > 0 {
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	}
	return cell{kind: numberKind, number: x}
}

// append spells a cell, without quotes.
func (c cell) append(out []byte) []byte {
	switch {
	case c.text != "" || c.kind == emptyKind:
		return append(out, c.text...)
	case c.kind == integerKind:
		return strconv.AppendInt(out, c.integer, 10)
	}
	return AppendNumber(out, c.number, 0)
}

// cells yields each row, in a slice that it uses again.
func (l Layout) cells(rows Rows) iter.Seq[[]cell] {
	return func(yield func([]cell) bool) {
		var row []cell
		var r records
		run, left := -1, 0
		for i := range rows.Count {
			row = row[:0]
			if echo := rows.Echo; echo != nil {
				if len(echo.Names) > 0 {
					if left == 0 {
						run++
						left = echo.Lengths[run]
					}
					row = append(row, textCell(echo.Names[run]))
					left--
				}
				for _, raw := range r.split(echo.Row(i)) {
					row = append(row, echoedCell(raw))
				}
			}
			for _, values := range rows.Values {
				width := values.size() / rows.Count
				for at := i * width; at < (i+1)*width; at++ {
					row = append(row, values.cell(at, l.Digits))
				}
			}
			if !yield(row) {
				return
			}
		}
	}
}

func (v Values) size() int { return len(v.Numbers) + len(v.Counts) + len(v.Codes) }

// cell keeps the code of a text as its number, for a format that has only numbers.
func (v Values) cell(at, digits int) cell {
	switch {
	case v.Numbers != nil:
		return numberCell(v.Numbers[at], digits)
	case v.Counts != nil:
		return cell{kind: integerKind, integer: int64(v.Counts[at]), number: float64(v.Counts[at])}
	}
	c := textCell(v.Texts[v.Codes[at]])
	c.integer, c.number = int64(v.Codes[at]), float64(v.Codes[at])
	return c
}

// split gives the cells of one row of an echo.
func (r *records) split(row []byte) [][]byte {
	r.separator, r.rest = ',', row
	if len(row) > 1 || string(row) == "," {
		r.scan()
	} else {
		r.cells = append(r.cells[:0], row)
	}
	return r.cells
}
