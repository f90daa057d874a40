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
	return func(w io.Writer, l Layout, results iter.Seq[Rows]) error {
		var header []byte
		for i, name := range l.names(false) {
			if l.Typed || i >= len(l.Echoed) {
				name = escapeFormula(name)
			}
			header = append(appendCell(header, name, separator), separator)
		}
		header[len(header)-1] = '\n'
		return writePieces(w, header, l.Threads, results, func(out []byte, rows Rows) []byte { return l.appendDelimited(out, rows, separator) })
	}
}

// escapeFormula puts an apostrophe before text that a spreadsheet would run as a formula. A number, or
// signs alone, can run nothing.
func escapeFormula(text string) string {
	start := strings.TrimSpace(text)
	beginsFormula := start != "" && strings.IndexByte("=+-@", start[0]) >= 0
	if !beginsFormula || strings.Trim(start, "=+-@/") == "" {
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
			text = escapeFormula(text)
		}
		out = append(appendCell(out, text, separator), separator)
	}
	return out
}

func (l Layout) appendDelimited(out []byte, rows Rows, separator byte) []byte {
	var r records
	var label []byte // the cell with the sequence's name
	run, left := 0, 0
	texts := make([][]string, len(rows.Values)) // as cells, once they are met
	widths := make([]int, len(rows.Values))
	for v, values := range rows.Values {
		widths[v] = values.size() / max(rows.Count, 1)
		texts[v] = make([]string, len(values.Texts))
	}
	echoIsReady := separator == ',' && !l.Typed
	for row := range rows.Count {
		if echo := rows.Echo; echo != nil {
			if left == 0 && run < len(echo.Names) {
				label = append(appendCell(label[:0], escapeFormula(echo.Names[run]), separator), separator)
				left = echo.Lengths[run]
				run++
			}
			out = append(out, label...)
			left--
			text := echo.Row(row)
			isLetter := len(text) == 1 && text[0] >= 'A'
			if echoIsReady || isLetter {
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
						*cell = string(appendCell(nil, escapeFormula(values.Texts[values.Codes[at]]), separator))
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
