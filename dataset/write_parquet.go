package dataset

import (
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/trellis-hmm/trellis/internal/parallel"
)

// A columnType is the narrowest type that holds all of a column's cells unchanged.
type columnType struct {
	kind    kind
	gaps    bool // it has words such as NA, which among numbers are missing values
	inexact bool // it has an integer that a float cannot hold
}

func (t *columnType) admit(c *cell) {
	const mostExact = 1 << 53
	t.inexact = t.inexact || c.kind == integerKind && (c.integer > mostExact || c.integer < -mostExact)
	low, high := min(t.kind, c.kind), max(t.kind, c.kind)
	widens := low == integerKind && high == numberKind || low == dateKind && high == localTimeKind
	switch {
	case c.kind == textKind && isMissingWord(c.text):
		t.gaps = true
	case low == emptyKind || low == high || widens:
		t.kind = high
	default:
		t.kind = textKind
	}
}

func (t columnType) settled() kind {
	if t.kind == emptyKind && !t.gaps {
		return numberKind
	}
	if t.kind == emptyKind || t.kind == numberKind && t.inexact {
		return textKind
	}
	return t.kind
}

func parquetNode(k kind) parquet.Node {
	switch k {
	case integerKind:
		return parquet.Int(64)
	case numberKind:
		return parquet.Leaf(parquet.DoubleType)
	case boolKind:
		return parquet.Leaf(parquet.BooleanType)
	case dateKind:
		return parquet.Date()
	case localTimeKind, utcTimeKind:
		return parquet.TimestampAdjusted(parquet.Microsecond, k == utcTimeKind)
	}
	return parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
}

func parquetValue(c *cell, column kind) parquet.Value {
	switch {
	case c.kind == emptyKind || c.kind == textKind && column != textKind:
		return parquet.NullValue()
	case column == integerKind:
		return parquet.Int64Value(c.integer)
	case column == numberKind:
		return parquet.DoubleValue(c.number)
	case column == boolKind:
		return parquet.BooleanValue(c.integer == 1)
	case column == dateKind:
		return parquet.Int32Value(int32(c.moment.Unix() / secondsADay))
	case column == textKind:
		return parquet.ByteArrayValue([]byte(strings.ToValidUTF8(string(c.append(nil)), "\ufffd")))
	}
	return parquet.Int64Value(c.moment.UnixMicro())
}

// An orderedGroup keeps the table's order of columns, which a parquet.Group would sort.
type orderedGroup struct {
	parquet.Group
	order map[string]int
}

func (g orderedGroup) Fields() []parquet.Field {
	return slices.SortedFunc(slices.Values(g.Group.Fields()), func(a, b parquet.Field) int { return g.order[a.Name()] - g.order[b.Name()] })
}

func parquetRows(l Layout, rows Rows, types []columnType) []parquet.Row {
	values := make(parquet.Row, 0, rows.Count*len(types))
	for row := range l.cells(rows) {
		for i := range row {
			value := parquetValue(&row[i], types[i].settled())
			values = append(values, value.Level(0, oneIf(!value.IsNull()), i))
		}
	}
	return slices.AppendSeq(make([]parquet.Row, 0, rows.Count), slices.Chunk(values, len(types)))
}

func writeParquet(w io.Writer, l Layout, results iter.Seq[Rows]) error {
	names := l.names(true)
	types := make([]columnType, len(names))
	findTypes := func(rows Rows) {
		for row := range l.cells(rows) {
			for i := range row {
				c := &row[i]
				if c.moment.Nanosecond()%1000 != 0 { // finer than our timestamps
					c.kind = textKind
				}
				types[i].admit(c)
			}
		}
	}
	return l.scanThenWrite(results, findTypes, func(again iter.Seq[Rows]) error {
		group := orderedGroup{parquet.Group{}, map[string]int{}}
		for i, name := range names {
			group.Group[name] = parquet.Optional(parquetNode(types[i].settled()))
			group.order[name] = i
		}
		const groupValues = 1 << 22
		out := parquet.NewWriter(w, parquet.NewSchema("trellis", group), parquet.Compression(&parquet.Snappy),
			parquet.MaxRowsPerRowGroup(int64(max(groupValues/len(names), 1<<10))))
		convert := func(rows Rows) []parquet.Row { return parquetRows(l, rows, types) }
		for rows := range parallel.Map(nil, inFlight(l.Threads), again, convert) {
			if _, err := out.WriteRows(rows); err != nil {
				return err
			}
		}
		return out.Close()
	})
}
