package dataset

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/trellis-hmm/trellis/internal/spill"
)

// origins has the file's row for each step that was handed over, where those are not the same.
// An absent step has that of the row after it.
type origins struct {
	store   spill.Store
	sorted  bool
	forgets bool // an endless stream keeps only its latest
	parts   []originsPart
	steps   int

	loaded      []int
	loadedFirst int
}

type originsPart struct {
	first int
	rows  spill.Slice[int]
}

func (o *origins) add(rows []int) error {
	const mostKept = 1 << 18
	kept, err := spill.Keep(&o.store, rows)
	o.parts = append(o.parts, originsPart{o.steps, kept})
	o.steps += len(rows)
	for o.forgets && len(o.parts) > 1 && o.steps-o.parts[1].first > mostKept {
		o.parts[0].rows.Drop()
		o.parts = o.parts[1:]
	}
	return err
}

// row gives a step's row, or -1 if it is not known.
func (o *origins) row(step int) (int, error) {
	if step < o.loadedFirst || step >= o.loadedFirst+len(o.loaded) {
		after, _ := slices.BinarySearchFunc(o.parts, step+1, func(p originsPart, step int) int { return p.first - step })
		if after == 0 || step >= o.steps {
			return -1, nil
		}
		rows, err := o.parts[after-1].rows.Load(new([]int))
		if err != nil {
			return -1, err
		}
		o.loaded, o.loadedFirst = rows, o.parts[after-1].first
	}
	return o.loaded[step-o.loadedFirst], nil
}

// InFileOrder runs produce, which emits a row of results for each step that [Reader.Chunks] yields, with its
// echo. It passes those on in the order of the file, and without the absent steps. Sorted rows go on only
// once produce has ended, whether it failed or not. The Values must have the same Texts in every call.
func (r *Reader) InFileOrder(produce func(emit func(Rows) error) error, emit func(Rows) error) (err error) {
	var sorter spill.Sorter
	defer func() { err = cmp.Or(err, sorter.Close()) }()
	var unpacked rowsBuilder
	steps := 0
	fault := produce(func(rows Rows) error {
		if r.origins == nil {
			return emit(rows)
		}
		first := steps
		steps += rows.Count
		unpacked.like = rows
		err := eachRecord(rows, func(i int, record []byte) error {
			if !r.origins.sorted {
				unpacked.add(record)
				return nil
			}
			row, err := r.origins.row(first + i)
			return cmp.Or(err, sorter.Add(spill.Key{Whole: int64(row)}, record))
		})
		if err != nil || r.origins.sorted {
			return err
		}
		return unpacked.flush(emit, rows.Written)
	})
	err = sorter.Each(func(_ spill.Key, record []byte) error {
		const bytesAtOnce = 256 << 10
		unpacked.add(record)
		if unpacked.bytes < bytesAtOnce {
			return nil
		}
		return unpacked.flush(emit, nil)
	})
	if err != nil {
		return err
	}
	return cmp.Or(unpacked.flush(emit, nil), fault)
}

// eachRecord packs each row that is not absent: its values, its sequence's name if the echo has one, and its echo.
func eachRecord(rows Rows, visit func(i int, record []byte) error) error {
	var record []byte
	name, run, left := "", 0, 0
	for i := range rows.Count {
		if left == 0 && run < len(rows.Echo.Names) {
			name, left = rows.Echo.Names[run], rows.Echo.Lengths[run]
			run++
		}
		left--
		if bytes.HasSuffix(rows.Echo.Row(i), []byte(absentMark)) {
			continue
		}
		record = record[:0]
		for _, v := range rows.Values {
			record = spill.AppendValues(record, rowOf(v.Numbers, i, rows.Count))
			record = spill.AppendValues(record, rowOf(v.Counts, i, rows.Count))
			record = spill.AppendValues(record, rowOf(v.Codes, i, rows.Count))
		}
		record = spill.AppendBytes(record, name)
		record = append(record, rows.Echo.Row(i)...)
		if err := visit(i, record); err != nil {
			return err
		}
	}
	return nil
}

func rowOf[T any](values []T, row, rows int) []T {
	width := len(values) / rows
	return values[row*width:][:width]
}

// A rowsBuilder unpacks such records into Rows.
type rowsBuilder struct {
	like  Rows
	rows  Rows
	bytes int
}

func (b *rowsBuilder) add(record []byte) {
	if b.rows.Echo == nil {
		b.rows = Rows{Echo: &Echo{}, Values: make([]Values, len(b.like.Values))}
	}
	b.rows.Count++
	b.bytes += len(record)
	for i, like := range b.like.Values {
		v := &b.rows.Values[i]
		v.Texts = like.Texts
		v.Numbers, record = spill.TakeValues(v.Numbers, record, len(like.Numbers)/b.like.Count)
		v.Counts, record = spill.TakeValues(v.Counts, record, len(like.Counts)/b.like.Count)
		v.Codes, record = spill.TakeValues(v.Codes, record, len(like.Codes)/b.like.Count)
	}
	name, cells := spill.TakeBytes(record)
	echo := b.rows.Echo
	echo.add(cells)
	last := len(echo.Names) - 1
	switch {
	case b.like.Echo.Names == nil:
	case last >= 0 && echo.Names[last] == string(name):
		echo.Lengths[last]++
	default:
		echo.Names = append(echo.Names, string(name))
		echo.Lengths = append(echo.Lengths, 1)
	}
}

func (b *rowsBuilder) flush(emit func(Rows) error, written func() error) error {
	rows := b.rows
	b.rows, b.bytes = Rows{}, 0
	if rows.Count == 0 {
		return nil
	}
	rows.Written = written
	return emit(rows)
}
