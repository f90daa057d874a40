package dataset

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"codeberg.org/sbinet/npyio/npy/float16"
	"github.com/parquet-go/parquet-go"
	logical "github.com/parquet-go/parquet-go/format"

	"github.com/trellis-hmm/trellis/internal/parallel"
	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

// parquetFile reads a Parquet file page by page, and only the columns that are needed.
type parquetFile struct {
	rowPlaces
	Options
	file    *parquet.File
	names   []string
	leaves  []parquet.LeafColumn
	halves  []bool                    // by ColumnIndex: 16-bit floats, which the library takes for plain bytes
	periods map[string]periodSpelling // by name
}

func openParquet(whole func() (*io.SectionReader, error), o Options) (*parquetFile, error) {
	content, err := whole()
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return nil, fmt.Errorf("the Parquet file is damaged or cut short: %w", err)
	}
	pandasMetadata, _ := file.Lookup("pandas")
	f := &parquetFile{Options: o, file: file, periods: periodColumns(pandasMetadata)}
	for _, element := range file.Metadata().Schema {
		if element.Type.Valid { // only leaves have a type
			_, half := element.LogicalType.Value.(*logical.Float16Type)
			f.halves = append(f.halves, half)
		}
	}
	for _, path := range file.Schema().Columns() {
		if leaf, _ := file.Schema().Lookup(path...); leaf.MaxRepetitionLevel > 0 {
			o.warn(fmt.Sprintf("column %s holds lists, and is left out", series.Quote(path[0])))
		} else {
			f.names = append(f.names, strings.Join(path, "."))
			f.leaves = append(f.leaves, leaf)
		}
	}
	return f, nil
}

func (f *parquetFile) columns() []string { return f.names }
func (f *parquetFile) header() []string  { return f.names }

func (f *parquetFile) numeric(column int) bool {
	kind := f.leaves[column].Node.Type()
	_, decimal := annotation(kind).(*logical.DecimalType)
	return decimal || kind.Kind() != parquet.Boolean && f.vector(column, nil).numbers != nil
}

// A cursor reads one column of a row group.
type cursor struct {
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
}

func (c *cursor) read(rows int) ([]parquet.Value, error) {
	values := make([]parquet.Value, rows)
	for filled := 0; filled < rows; {
		if c.values == nil {
			var err error
			c.page, err = c.pages.ReadPage()
			if errors.Is(err, io.EOF) {
				return nil, errCutShort
			} else if err != nil {
				return nil, err
			}
			c.values = c.page.Values()
		}
		n, err := c.values.ReadValues(values[filled:])
		filled += n
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if err != nil || n == 0 {
			kind := c.page.Type().Kind()
			valuesPointIntoPage := kind == parquet.ByteArray || kind == parquet.FixedLenByteArray || kind == parquet.Int96
			if !valuesPointIntoPage {
				parquet.Release(c.page)
			}
			c.values = nil
		}
	}
	return values, nil
}

func (f *parquetFile) chunks(s Selection) (iter.Seq[func() *Chunk], error) {
	p, err := newPlan(s, f.names, f.Options)
	return func(yield func(func() *Chunk) bool) {
		first := 0
		for _, group := range f.file.RowGroups() {
			if !f.groupChunks(p, group, first, yield) {
				return
			}
			first += int(group.NumRows())
		}
	}, err
}

func (f *parquetFile) groupChunks(p *plan, group parquet.RowGroup, first int, yield func(func() *Chunk) bool) bool {
	var needed []int
	for column := range f.names {
		if p.needs(column) {
			needed = append(needed, column)
		}
	}
	cursors := make([]cursor, len(needed))
	for left := int(group.NumRows()); left > 0; {
		rows := min(left, p.typedRows(len(needed)))
		before := first // The chunk is parsed after first has moved on.
		values := make([][]parquet.Value, len(needed))
		faults := make([]error, len(needed))
		parallel.For(parallel.Threads(f.Threads), len(needed), func(_, k int) {
			faults[k] = catchingPanics(func() (err error) {
				if cursors[k].pages == nil {
					cursors[k].pages = group.ColumnChunks()[f.leaves[needed[k]].ColumnIndex].Pages()
				}
				values[k], err = cursors[k].read(rows)
				return err
			})
		})
		if err := errors.Join(faults...); err != nil {
			yield(alreadyParsed(&Chunk{err: &LineError{Line: first + 1, Reason: "cannot be read from here on: " + err.Error()}}))
			return false
		}
		parse := func() *Chunk {
			b := p.builder(rows)
			columns := make([]vector, len(f.names))
			for k, column := range needed {
				columns[column] = f.vector(column, values[k])
			}
			b.vectors(columns, 0, rows, before, onlySequence)
			return &b.Chunk
		}
		if !yield(parse) {
			return false
		}
		left -= rows
		first += rows
	}
	return true
}

func annotation(kind parquet.Type) any {
	if t := kind.LogicalType(); t != nil {
		return t.Value
	}
	return nil
}

func (f *parquetFile) vector(column int, values []parquet.Value) vector {
	kind := f.leaves[column].Node.Type()
	numbers := func(number func(parquet.Value) float64) []float64 {
		out := make([]float64, len(values))
		for row, v := range values {
			out[row] = math.NaN()
			if !v.IsNull() {
				out[row] = number(v)
			}
		}
		return out
	}
	spelt := func(spell func(out []byte, v parquet.Value) []byte) vector {
		return vector{text: func(out []byte, row int) []byte {
			if values[row].IsNull() {
				return out
			}
			return spell(out, values[row])
		}}
	}
	if spell := parquetSpelling(kind); spell != nil {
		out := spelt(spell)
		out.time = parquetTimes(kind, values)
		return out
	}
	period := f.periods[f.names[column]]
	if period != nil && kind.Kind() == parquet.Int64 {
		return spelt(func(out []byte, v parquet.Value) []byte { return period(out, v.Int64()) })
	}
	if f.halves[f.leaves[column].ColumnIndex] {
		return realVector(numbers(func(v parquet.Value) float64 {
			return float64(float16.Float16Frombits(uint16(v.ByteArray()[0]) | uint16(v.ByteArray()[1])<<8).Float32())
		}), 16)
	}
	var out vector
	switch integer, _ := annotation(kind).(*logical.IntType); {
	case kind.Kind() == parquet.Double:
		return realVector(numbers(parquet.Value.Double), 64)
	case kind.Kind() == parquet.Float:
		return realVector(numbers(func(v parquet.Value) float64 { return float64(v.Float()) }), 32)
	case kind.Kind() == parquet.Boolean:
		out = spelt(func(out []byte, v parquet.Value) []byte { return strconv.AppendBool(out, v.Boolean()) })
		out.numbers = numbers(func(v parquet.Value) float64 { return float64(oneIf(v.Boolean())) })
	case integer != nil && !integer.IsSigned:
		mask := uint64(math.MaxUint64) >> (64 - uint8(integer.BitWidth))
		out = spelt(func(out []byte, v parquet.Value) []byte { return strconv.AppendUint(out, v.Uint64()&mask, 10) })
		out.numbers = numbers(func(v parquet.Value) float64 { return float64(v.Uint64() & mask) })
	case kind.Kind() == parquet.Int32 || kind.Kind() == parquet.Int64:
		out = spelt(func(out []byte, v parquet.Value) []byte { return strconv.AppendInt(out, signed(v), 10) })
		out.numbers = numbers(func(v parquet.Value) float64 { return float64(signed(v)) })
	default:
		out = spelt(func(out []byte, v parquet.Value) []byte { return append(out, v.ByteArray()...) })
		out.stored = func(row int) []byte { return values[row].ByteArray() }
	}
	return out
}

func signed(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

// parquetTimes gives the way to each row's time, for dates and time stamps. For other types it is nil.
func parquetTimes(kind parquet.Type, values []parquet.Value) func(row int) timeline.Time {
	var moment func(count int64) time.Time
	hasZone := false
	switch t := annotation(kind).(type) {
	case *logical.DateType:
		moment = func(days int64) time.Time { return time.Unix(days*secondsADay, 0).UTC() }
	case *logical.TimestampType:
		unit := t.Unit.Value.Duration()
		moment = func(count int64) time.Time { return unitsFrom1970(count, unit) }
		hasZone = t.IsAdjustedToUTC
	default:
		return nil
	}
	return func(row int) timeline.Time {
		if values[row].IsNull() {
			return timeline.Time{}
		}
		return timeline.Date(moment(signed(values[row])), hasZone)
	}
}

// parquetSpelling is for the types whose stored value is not what they mean. For others it is nil.
func parquetSpelling(kind parquet.Type) func(out []byte, v parquet.Value) []byte {
	instant := func(v parquet.Value, unit logical.TimeUnit) time.Time {
		return unitsFrom1970(signed(v), unit.Value.Duration())
	}
	switch t := annotation(kind).(type) {
	case *logical.DateType:
		return func(out []byte, v parquet.Value) []byte { return appendDay(out, signed(v)) }
	case *logical.TimestampType:
		layout := series.LocalTime
		if t.IsAdjustedToUTC {
			layout = time.RFC3339Nano
		}
		return func(out []byte, v parquet.Value) []byte { return instant(v, t.Unit).AppendFormat(out, layout) }
	case *logical.TimeType:
		return func(out []byte, v parquet.Value) []byte {
			return instant(v, t.Unit).AppendFormat(out, series.TimeOfDay)
		}
	case *logical.UUIDType:
		return func(out []byte, v parquet.Value) []byte {
			id := v.ByteArray()
			return fmt.Appendf(out, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		}
	case *logical.DecimalType:
		const mostDecimals = 100
		return func(out []byte, v parquet.Value) []byte {
			return appendDecimal(out, v, min(int(t.Scale), mostDecimals))
		}
	}
	if kind.Kind() != parquet.Int96 {
		return nil
	}
	return func(out []byte, v parquet.Value) []byte { // Spark's instant: nanoseconds, then a Julian day
		const julianEpoch = 2440588
		parts := v.Int96()
		nanoseconds := int64(parts[1])<<32 | int64(parts[0])
		days := int64(parts[2]) - julianEpoch
		return time.Unix(days*secondsADay, nanoseconds).UTC().AppendFormat(out, time.RFC3339Nano)
	}
}

func appendDecimal(out []byte, v parquet.Value, scale int) []byte {
	units := new(big.Int)
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		units.SetInt64(signed(v))
	} else if stored := v.ByteArray(); len(stored) > 0 {
		units.SetBytes(stored)
		if stored[0] >= 0x80 { // two's complement
			units.Sub(units, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
		}
	}
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	value := new(big.Rat).SetFrac(units, divisor)
	return append(out, value.FloatString(scale)...)
}
