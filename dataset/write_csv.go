package dataset

import (
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// delimited gives the writer of CSV or of TSV.
func delimited(separator byte) tableWriter {
	return func(w io.Writer, l Layout, lots iter.Seq[Rows]) error {
		var header []byte
		for i, name := range l.names(false) {
			if l.Typed || i >= len(l.Echoed) {
				name = defused(name)
			}
			header = append(appendCell(header, name, separator), separator)
		}
		header[len(header)-1] = '\n'
		return writePieces(w, header, l.Threads, lots, func(out []byte, rows Rows) []byte { return l.appendDelimited(out, rows, separator) })
	}
}

// defused puts an apostrophe before text that a spreadsheet would run as a formula. A number, or
// signs alone, can run nothing.
func defused(text string) string {
	if start := strings.TrimSpace(text); start == "" || strings.IndexByte("=+-@", start[0]) < 0 || strings.Trim(start, "=+-@/") == "" {
		return text
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return text
	}
	return "'" + text
}

func (l Layout) appendEchoed(out []byte, cells [][]byte, separator byte) []byte {
	for _, raw := range cells {
		text := view(unquote(raw))
		if l.Typed {
			text = defused(text)
		}
		out = append(appendCell(out, text, separator), separator)
	}
	return out
}

func (l Layout) appendDelimited(out []byte, rows Rows, separator byte) []byte {
	var r records
	label, run, left := []byte(nil), 0, 0
	texts, widths := make([][]string, len(rows.Values)), make([]int, len(rows.Values))
	for v, values := range rows.Values {
		widths[v] = values.size() / max(rows.Count, 1)
		texts[v] = make([]string, len(values.Texts))
	}
	for row := range rows.Count {
		if echo := rows.Echo; echo != nil {
			if left == 0 && run < len(echo.Names) {
				label = append(appendCell(label[:0], defused(echo.Names[run]), separator), separator)
				left = echo.Lengths[run]
				run++
			}
			out, left = append(out, label...), left-1
			if text := echo.Row(row); separator == ',' && !l.Typed || len(text) == 1 && text[0] >= 'A' {
				out = append(append(out, text...), separator)
			} else {
				out = l.appendEchoed(out, r.split(text), separator)
			}
		}
		for v := range rows.Values {
			values := &rows.Values[v]
			for at := row * widths[v]; at < (row+1)*widths[v]; at++ {
				switch {
				case values.Numbers != nil:
					out = AppendNumber(out, values.Numbers[at], l.Digits)
				case values.Counts != nil:
					out = strconv.AppendInt(out, int64(values.Counts[at]), 10)
				default:
					cell := &texts[v][values.Codes[at]]
					if *cell == "" {
						*cell = string(appendCell(nil, defused(values.Texts[values.Codes[at]]), separator))
					}
					out = append(out, *cell...)
				}
				out = append(out, separator)
			}
		}
		out[len(out)-1] = '\n'
		if row == 255 { // by now the size can be foreseen
			out = slices.Grow(out, len(out)/240*(rows.Count-row))
		}
	}
	return out
}
