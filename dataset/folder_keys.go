package dataset

import (
	"errors"
	"iter"
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

// keyed adds to a file the columns that its key=value folders stand for, after its own.
type keyed struct {
	format
	options Options
	names   []string
	cells   [][]byte
}

// withKeys leaves out a key that the file has as a column already.
func withKeys(f format, keys []key, o Options) format {
	k := &keyed{format: f, options: o}
	for _, key := range keys {
		if !hasColumn(f.columns(), key.column) {
			k.names = append(k.names, key.column)
			k.cells = append(k.cells, appendCell(nil, key.value, ','))
		}
	}
	if k.names == nil {
		return f
	}
	return k
}

func (k *keyed) columns() []string { return slices.Concat(k.format.columns(), k.names) }
func (k *keyed) header() []string  { return slices.Concat(k.format.header(), k.names) }

func (k *keyed) numeric(column int) bool {
	own := len(k.format.columns())
	if column < own {
		return k.format.numeric(column)
	}
	return !isText(view(unquote(k.cells[column-own])))
}

func (k *keyed) chunks(s Selection) (iter.Seq[func() *Chunk], error) {
	if _, err := newPlan(s, k.columns(), k.options); err != nil {
		return nil, err
	}
	ofFile, ofKeys := k.divide(s)
	keys, err := k.keyRow(ofKeys)
	if err != nil {
		return nil, err
	}
	work, err := k.format.chunks(ofFile)
	return withLastStep(work, func(c *Chunk) { k.widen(c, keys, s) }), err
}

// divide parts a selection into what the file has and what the keys have.
func (k *keyed) divide(s Selection) (ofFile, ofKeys Selection) {
	ofFile = s
	ofFile.Schema = &series.Schema{}
	ofKeys.Schema = &series.Schema{}
	for _, field := range slices.Concat(s.Schema.Numbers, s.Schema.Symbols) {
		if hasColumn(k.names, field.Name) {
			ofKeys.Schema.Add(field)
		} else {
			ofFile.Schema.Add(field)
		}
	}
	if k.namesSequence(s) {
		ofFile.Sequence, ofKeys.Sequence = "", s.Sequence
	}
	if len(ofFile.Schema.Numbers)+len(ofFile.Schema.Symbols) == 0 {
		ofFile.Echo = true // a file counts its rows only if something is wanted of them
	}
	return ofFile, ofKeys
}

func (k *keyed) namesSequence(s Selection) bool {
	return s.Sequence != "" && hasColumn(k.names, s.Sequence)
}

// keyRow reads the keys as a batch of one row.
func (k *keyed) keyRow(s Selection) (*series.Batch, error) {
	p, err := newPlan(s, k.names, k.options)
	if err != nil {
		return nil, err
	}
	b := p.builder(1)
	b.record(k.cells, nil, 1, nil)
	if fault, ok := errors.AsType[*LineError](b.err); ok {
		return nil, &series.ColumnError{Column: fault.Column, Reason: "in the folder's name: " + fault.Reason}
	}
	return b.Batch, nil
}

// widen gives each row of a chunk the keys.
func (k *keyed) widen(c *Chunk, keys *series.Batch, s Selection) {
	own, wide := c.Batch, s.Schema.Empty()
	rows := 0
	for _, length := range own.Lengths { // it may have no columns to count
		rows += length
	}
	wide.Numbers.Values = interleave(wide.Numbers.Columns, keys.Numbers.Columns, own.Numbers.Values, keys.Numbers.Values, rows)
	wide.Symbols.Codes = interleave(wide.Symbols.Columns, keys.Symbols.Columns, own.Symbols.Codes, keys.Symbols.Codes, rows)
	wide.Symbols.Alphabets = interleave(wide.Symbols.Columns, keys.Symbols.Columns, own.Symbols.Alphabets, keys.Symbols.Alphabets, 1)
	wide.Names, wide.Lengths = own.Names, own.Lengths
	if k.namesSequence(s) {
		wide.Names = slices.Clone(keys.Names)
		wide.Lengths = []int{rows}
	}
	for index, w := range s.watched {
		if key := columnIndex(k.names, w.name); key >= 0 {
			cells := watchedCells{index: index}
			for range rows {
				cells.texts.add(unquote(k.cells[key]))
			}
			c.cells = append(c.cells, cells)
		}
	}
	narrow := c.Echo
	c.Batch, c.Echo = wide, nil
	if !s.Echo {
		return
	}
	c.Echo = &Echo{}
	if narrow.Names != nil {
		c.nameEcho()
	}
	tail := appendRecord([]byte{','}, k.cells)
	for row := range rows {
		c.Echo.Text = append(c.Echo.Text, narrow.Row(row)...)
		c.Echo.add(tail)
	}
}

// interleave puts the keys' values among each row's own, in the order of columns.
func interleave[T any](columns, keyColumns []string, own, keys []T, rows int) []T {
	if len(keys) == 0 {
		return own
	}
	indexes := make([]int, len(columns))
	for i, column := range columns {
		indexes[i] = slices.Index(keyColumns, column)
	}
	all := make([]T, 0, rows*len(columns))
	for range rows {
		for _, index := range indexes {
			if index >= 0 {
				all = append(all, keys[index])
			} else {
				all = append(all, own[0])
				own = own[1:]
			}
		}
	}
	return all
}
