package dataset

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strings"
)

// writeArray writes our own columns alone, with a state as its index from 0. The header is written
// here because npyio can only write an array that is whole in memory.
func writeArray(w io.Writer, l Layout, results iter.Seq[Rows]) error {
	skipped := oneIf(l.Columns[0] == "sequence")
	if skipped == 1 && len(l.Columns) > 2 {
		return errors.New("this table names sequences, and a .npy array has only numbers; choose another format, such as .parquet")
	}
	count, dtype := 0, "<i8"
	bare := func(yield func(Rows) bool) {
		for rows := range results {
			if !yield(Rows{Count: rows.Count, Values: rows.Values}) {
				return
			}
		}
	}
	measure := func(rows Rows) {
		count += rows.Count
		for _, values := range rows.Values {
			if values.Numbers != nil {
				dtype = "<f8"
			}
		}
	}
	format := func(out []byte, rows Rows) []byte {
		for row := range l.cells(rows) {
			for _, c := range row[skipped:] {
				word := uint64(c.integer)
				if dtype == "<f8" && c.kind == emptyKind {
					word = math.Float64bits(math.NaN())
				} else if dtype == "<f8" {
					word = math.Float64bits(c.number)
				}
				out = binary.LittleEndian.AppendUint64(out, word)
			}
		}
		return out
	}
	return l.scanThenWrite(bare, measure, func(again iter.Seq[Rows]) error {
		header := arrayHeader(dtype, count, len(l.Columns)-skipped)
		return writePieces(w, header, l.Threads, again, format)
	})
}

func arrayHeader(dtype string, rows, columns int) []byte {
	const magic, size = "\x93NUMPY\x01\x00", 128
	shape := fmt.Sprintf("%d, %d", rows, columns)
	if columns == 1 {
		shape = fmt.Sprintf("%d,", rows)
	}
	header := binary.LittleEndian.AppendUint16([]byte(magic), uint16(size-len(magic)-2))
	header = fmt.Appendf(header, "{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", dtype, shape)
	return append(append(header, strings.Repeat(" ", size-1-len(header))...), '\n')
}
