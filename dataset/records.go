package dataset

import (
	"bytes"
	"cmp"
	"strings"
)

// aligned is the separator that stands for any run of spaces and tabs.
const aligned = ' '

// records walks a piece of a table. It splits in place, so cells keep their quotes and padding
// until [unquote] is asked for the few that are needed.
type records struct {
	separator  byte
	quotes     quoting
	rest       []byte
	line, next int // of this record, and of the one after
	raw        []byte
	cells      [][]byte
	fault      *LineError
	outcome    quoteOutcome
}

// scan splits the next record, and reports whether there was one. This is the fast path for a record without quotes.
func (r *records) scan() bool {
	if len(r.rest) == 0 {
		return false
	}
	text, begin, separator := r.rest, 0, r.separator
	r.line = r.next
	r.next++
	r.cells = r.cells[:0]
	r.fault, r.rest = nil, nil
	r.outcome = asWritten
	if separator == aligned {
		r.scanQuoted(text)
		return true
	}
	highest := max(separator, '"')
	for at := skipAbove(text, 0, highest); at < len(text); at = skipAbove(text, at+1, highest) {
		c := text[at]
		if c == '\n' {
			r.rest = text[at+1:]
			text = text[:at]
			break
		}
		switch c {
		case separator:
			r.add(text[begin:at])
			begin = at + 1
		case '"':
			r.scanQuoted(text)
			return true
		}
	}
	if len(text) > begin && text[len(text)-1] == '\r' {
		text = text[:len(text)-1]
	}
	r.raw = text
	r.add(text[begin:])
	return true
}

// skipAbove passes the bytes that cannot end a cell. Its unsigned comparison saves a bounds check on each.
func skipAbove(text []byte, at int, highest byte) int {
	for uint(at) < uint(len(text)) && text[at] > highest {
		at++
	}
	return at
}

// add stops at one cell too many, since a cell takes far more memory than its separator.
func (r *records) add(cell []byte) {
	if len(r.cells) <= MaxColumns {
		r.cells = append(r.cells, cell)
	}
}

func separates(c, separator byte) bool { return c == separator || separator == aligned && c == '\t' }
func pads(c byte) bool                 { return c == ' ' || c == '\t' || c == '\r' }

func afterPadding(text []byte, at int, separator byte) int {
	for at < len(text) && pads(text[at]) && (text[at] != separator || separator == aligned) {
		at++
	}
	return at
}

func cellEnd(text []byte, at int, separator byte) int {
	for ; ; at++ {
		at = skipAbove(text, at, max(separator, '\n'))
		if at == len(text) || text[at] == '\n' || separates(text[at], separator) {
			return at
		}
	}
}

// A quotedCell is where a quoted cell opens, and where it ends or the text does.
type quotedCell struct{ open, end int }

// splitStrictly splits a record by the rules of CSV, as far as its first fault. A quote opens only at the
// start of a cell, so that 5" is plain text. It returns the first quoted cell that leaves its line, if any.
func (r *records) splitStrictly(text []byte) (long quotedCell, unclosed bool) {
	r.cells = r.cells[:0]
	lineEnd := 0
	for at := 0; ; at++ {
		begin := at
		at = afterPadding(text, at, r.separator)
		if at < len(text) && text[at] == '"' {
			end := afterQuoted(text, at)
			if end < 0 {
				r.fault = &LineError{Line: r.line, Reason: "opens a quote that is never closed" + r.quotes.advice()}
				return cmp.Or(long, quotedCell{at, len(text)}), true
			}
			if lineEnd == 0 {
				lineEnd = bytes.IndexByte(text, '\n')
			}
			if lineEnd > 0 && end > lineEnd && long.end == 0 {
				long = quotedCell{at, end}
			}
			if !closesCell(text[end:], r.separator) {
				r.fault = &LineError{Line: r.line, Reason: `has text after a closing quote; inside quotes, write a quote as ""` + r.quotes.advice()}
				return long, false
			}
			at = end
		}
		at = cellEnd(text, at, r.separator)
		if r.separator != aligned || len(bytes.TrimSpace(text[begin:at])) > 0 {
			r.add(text[begin:at])
		}
		overrun := long.end > 0 && r.quotes.widest > 0 && len(r.cells) > r.quotes.widest
		if at == len(text) || text[at] == '\n' || overrun {
			r.endAt(text, at)
			return long, false
		}
	}
}

// endAt ends the record at that line break.
func (r *records) endAt(text []byte, at int) {
	r.raw = bytes.TrimSuffix(text[:at], []byte("\r"))
	r.rest = text[min(at+1, len(text)):]
}

// afterQuoted gives the end of the quoted text that opens there, or -1.
func afterQuoted(text []byte, open int) int {
	for at := open + 1; ; at++ {
		inside := bytes.IndexByte(text[at:], '"')
		if inside < 0 {
			return -1
		}
		at += inside + 1
		if at == len(text) || text[at] != '"' {
			return at
		}
	}
}

// wholeRecords ends after the last record that more text could not change.
func wholeRecords(text []byte, separator byte, quotes quoting) int {
	text = text[:wholeLines(text)]
	if quotes.rule == ignored {
		return len(text)
	}
	r := records{separator: separator, quotes: quotes}
	at, lineEnd := 0, -1
	for {
		plain := bytes.IndexByte(text[at:], '"')
		if plain < 0 {
			break
		}
		at += plain
		if !opensCell(text[:at], separator) {
			at++
			continue
		}
		if at > lineEnd {
			lineEnd = at + bytes.IndexByte(text[at:], '\n')
		}
		end := afterQuoted(text[:lineEnd], at)
		if end > 0 {
			at = end
			continue
		}
		begin := wholeLines(text[:at])
		r.rest = text[begin:]
		r.scan()
		if r.outcome == leftOpen {
			return begin
		}
		at = len(text) - len(r.rest)
	}
	return len(text)
}

func opensCell(before []byte, separator byte) bool {
	for at := len(before) - 1; at >= 0 && before[at] != '\n' && !separates(before[at], separator); at-- {
		if !pads(before[at]) {
			return false
		}
	}
	return true
}

func closesCell(after []byte, separator byte) bool {
	for _, c := range after {
		if c == '\n' || separates(c, separator) {
			break
		}
		if !pads(c) {
			return false
		}
	}
	return true
}

// resized gives a row so many cells, so that even one at fault can be echoed.
func resized(cells [][]byte, width int) [][]byte {
	return append(cells, make([][]byte, max(width-len(cells), 0))...)[:width]
}

// cellTexts gives the cells' values, which share their memory.
func cellTexts(cells [][]byte) []string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = strings.TrimSpace(view(unquote(cell)))
	}
	return texts
}

// isBlank reports whether some lines have only empty cells.
func isBlank(text []byte, separator byte) bool {
	for _, c := range text {
		if c != separator && c != '\n' && !pads(c) {
			return false
		}
	}
	return true
}

// unquote gives a cell's value: what is inside its quotes, or else the cell without its padding.
func unquote(cell []byte) []byte {
	if len(cell) > 0 && cell[0] > '"' && cell[len(cell)-1] > ' ' {
		return cell
	}
	return unwrap(cell)
}

func unwrap(cell []byte) []byte {
	cell = bytes.TrimSpace(cell)
	if !isQuoted(cell) {
		return cell
	}
	cell = cell[1 : len(cell)-1]
	if bytes.IndexByte(cell, '"') >= 0 {
		return bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
	}
	return cell
}

func isQuoted(cell []byte) bool {
	cell = bytes.TrimSpace(cell)
	return len(cell) >= 2 && cell[0] == '"' && cell[len(cell)-1] == '"'
}

func appendQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	out = append(out, strings.ReplaceAll(text, `"`, `""`)...)
	return append(out, '"')
}

// appendCell quotes text only if it would not read back otherwise.
func appendCell(out []byte, text string, separator byte) []byte {
	if strings.IndexByte(text, separator) < 0 && !strings.ContainsAny(text, "\"\r\n") && strings.TrimSpace(text) == text {
		return append(out, text...)
	}
	return appendQuoted(out, text)
}

// appendRecord joins cells as CSV. Those that had quotes keep them.
func appendRecord(out []byte, cells [][]byte) []byte {
	for i, cell := range cells {
		if i > 0 {
			out = append(out, ',')
		}
		if value := view(unquote(cell)); isQuoted(cell) {
			out = appendQuoted(out, value)
		} else {
			out = appendCell(out, value, ',')
		}
	}
	return out
}
