package dataset

import (
	"slices"
	"sync/atomic"

	"github.com/trellis-hmm/trellis/timeline"
)

// A watched column is read beside the schema's, as its cells stand: for the time, or for a doubt.
type watched struct {
	name string
	// done tells the parsers that no more of it is wanted.
	done atomic.Bool
}

// watchedCells are one chunk's part of a watched column.
type watchedCells struct {
	index int // in the selection's list
	from  int // among the file's columns
	texts Echo
	times []timeline.Time // in place of the texts, for typed dates
}

// startWatching prepares a builder for the watched columns that its file has.
func (b *builder) startWatching() {
	for index, from := range b.watchedColumns {
		if from >= 0 && !b.watched[index].done.Load() {
			b.cells = append(b.cells, watchedCells{index: index, from: from})
		}
	}
}

// watches reports whether one of the file's columns is still watched.
func (p *plan) watches(column int) bool {
	for index, from := range p.watchedColumns {
		if from == column && !p.watched[index].done.Load() {
			return true
		}
	}
	return false
}

func (b *builder) watchRecord(cells [][]byte) {
	for i := range b.cells {
		w := &b.cells[i]
		text := unquote(cells[w.from])
		if w.texts.Ends == nil {
			w.texts.reserve(min(len(text), 32)*b.expected, b.expected)
		}
		w.texts.add(text)
	}
}

func (b *builder) watchVectors(columns []vector, from, to int) {
	for i := range b.cells {
		w := &b.cells[i]
		v := &columns[w.from]
		if v.time != nil && w.times == nil {
			w.times = make([]timeline.Time, 0, b.expected)
		}
		for row := from; row < to; row++ {
			if v.time != nil {
				w.times = append(w.times, v.time(row))
				continue
			}
			w.texts.Text = v.text(w.texts.Text, row)
			w.texts.add(nil)
		}
	}
}

// column gives a chunk's cells of a watched column. They are empty if its file lacks the column.
func (c *Chunk) column(watched []*watched, index int) timeline.Column {
	column := timeline.Column{Name: watched[index].name, Rows: c.Batch.Steps(), Text: func(int) string { return "" }}
	for i := range c.cells {
		w := &c.cells[i]
		switch {
		case w.index != index:
		case w.times != nil:
			column.Text, column.Times = nil, w.times[:column.Rows]
		default:
			column.Text = func(row int) string { return view(w.texts.Row(row)) }
		}
	}
	return column
}

// columnIndex gives the first column of a name, in any case if need be, or -1.
func columnIndex(columns []string, name string) int {
	exact := slices.Index(columns, name)
	if exact >= 0 {
		return exact
	}
	return slices.IndexFunc(columns, func(column string) bool { return foldName(column) == foldName(name) })
}
