package dataset

import (
	"encoding/json"
	"io"
	"iter"
	"math"
	"strconv"
)

func writeJSONLines(w io.Writer, l Layout, results iter.Seq[Rows]) error {
	var keys [][]byte
	before := "{"
	for _, name := range l.names(true) {
		key := appendJSONText([]byte(before), name)
		keys = append(keys, append(key, ':'))
		before = ","
	}
	return writePieces(w, nil, l.Threads, results, func(out []byte, rows Rows) []byte {
		for row := range l.cells(rows) {
			for i, c := range row {
				out = append(out, keys[i]...)
				switch {
				case c.kind == emptyKind || math.IsInf(c.number, 0):
					out = append(out, "null"...)
				case c.kind == integerKind || c.kind == numberKind:
					out = c.append(out)
				case c.kind == boolKind:
					out = strconv.AppendBool(out, c.integer == 1)
				default:
					out = appendJSONText(out, c.text)
				}
			}
			out = append(out, "}\n"...)
		}
		return out
	})
}

func appendJSONText(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always marshals
	return append(out, quoted...)
}
