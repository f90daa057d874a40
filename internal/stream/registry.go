// Package stream runs the engine on data that come in batches, where a sequence may go on in any later
// batch, between the rows of others. A Tracker answers as they come. An Archive keeps them, on disk if
// need be, for the questions that look back from the end.
package stream

import (
	"math"
	"strings"

	"github.com/trellis-hmm/trellis/series"
)

// A Registry numbers sequences by their names, in order of appearance.
type Registry struct {
	Names []string
	Steps []int // of each sequence so far
	Rows  int   // of all
	// Past holds that of each sequence, as a History lays it out.
	Past []float64

	ids   map[string]int32
	saved map[string]int32 // restored sequences that a boolean or a time names, by its one spelling
	piece []int32          // while grouping: each sequence's piece, plus one
}

// A Block is a batch with each sequence's rows brought together, as one piece.
type Block struct {
	Data    *series.Batch
	IDs     []int32 // each piece's sequence
	Offsets []int   // the steps of that sequence in earlier blocks
	Order   []int32 // for each row, where it was in the batch; nil if none moved
	Row     int     // the rows in earlier blocks
}

// index is needed once, for a registry that is new or restored.
func (r *Registry) index() {
	if r.ids == nil {
		r.ids, r.saved = make(map[string]int32, len(r.Names)), map[string]int32{}
		for id, known := range r.Names {
			r.ids[known] = int32(id)
			spelling, typed := series.Respell(known)
			if typed {
				r.saved[spelling] = int32(id)
			}
		}
	}
}

// resume finds a restored sequence that another program spelt in its own way, and renames it.
func (r *Registry) resume(name string) (id int32, found bool) {
	spelling, _ := series.Respell(name)
	id, found = r.saved[spelling]
	if found {
		r.Names[id] = strings.Clone(name)
		r.ids[r.Names[id]] = id
		delete(r.saved, spelling)
	}
	return id, found
}

// ID numbers a sequence.
func (r *Registry) ID(name string) int32 {
	r.index()
	id, known := r.ids[name]
	if !known && len(r.saved) > 0 {
		id, known = r.resume(name)
	}
	if !known {
		id, name = int32(len(r.Names)), strings.Clone(name) // the name may be part of a larger string
		r.ids[name] = id
		r.Names = append(r.Names, name)
		r.Steps = append(r.Steps, 0)
	}
	return id
}

// Find gives the number of a sequence that has had steps.
func (r *Registry) Find(name string) (id int, found bool) {
	r.index()
	number, known := r.ids[name]
	return int(number), known && r.Steps[number] > 0
}

// Sequences counts those so far.
func (r *Registry) Sequences() int { return len(r.Names) }

// identify gives the sequence and the length of each run of a valid batch.
func (r *Registry) identify(batch *series.Batch) (ids []int32, lengths []int) {
	ids = make([]int32, batch.Sequences())
	for i := range ids {
		ids[i] = r.ID(batch.Name(i))
	}
	if len(batch.Lengths) == 0 {
		return ids, []int{batch.Steps()}
	}
	return ids, batch.Lengths
}

// group makes a block of data whose runs belong to these sequences. It counts nothing until commit.
func (r *Registry) group(data *series.Batch, ids []int32, lengths []int) *Block {
	r.piece = append(r.piece, make([]int32, len(r.Names)-len(r.piece))...)
	b := &Block{Data: data.Slice(0, data.Steps()), Row: r.Rows}
	most, moved := min(len(ids), len(r.Names)), false
	b.IDs = make([]int32, 0, most)
	b.Offsets = make([]int, 0, most)
	b.Data.Lengths = make([]int, 0, most)
	for run, id := range ids {
		if r.piece[id] == 0 {
			b.IDs = append(b.IDs, id)
			b.Offsets = append(b.Offsets, r.Steps[id])
			b.Data.Lengths = append(b.Data.Lengths, 0)
			r.piece[id] = int32(len(b.IDs))
		}
		b.Data.Lengths[r.piece[id]-1] += lengths[run]
		moved = moved || int(r.piece[id]) < len(b.IDs)
	}
	if moved {
		next := append([]int{0}, b.Data.Ends(nil)...)
		row := int32(0)
		b.Order = make([]int32, data.Steps())
		for run, id := range ids {
			at := &next[r.piece[id]-1]
			for range lengths[run] {
				b.Order[*at] = row
				*at, row = *at+1, row+1
			}
		}
		b.Data.Numbers.Values = gather(data.Numbers.Values, b.Order)
		b.Data.Symbols.Codes = gather(data.Symbols.Codes, b.Order)
	}
	for _, id := range b.IDs {
		r.piece[id] = 0
	}
	return b
}

func gather[T any](values []T, order []int32) []T {
	width := len(values) / len(order)
	out := make([]T, 0, len(values))
	for _, row := range order {
		out = append(out, values[int(row)*width:][:width]...)
	}
	return out
}

// Scatter puts a block's results back in the order of its batch.
func Scatter[T any](values []T, order []int32) []T {
	if order == nil || values == nil {
		return values
	}
	width, out := len(values)/len(order), make([]T, len(values))
	for at, row := range order {
		copy(out[int(row)*width:][:width], values[at*width:])
	}
	return out
}

// arrange puts a block's columns as the schema wants them, with lags that reach into earlier blocks.
func (r *Registry) arrange(b *Block, schema *series.Schema) error {
	data, err := schema.Arrange(b.Data)
	if err != nil {
		return r.locate(err, b, 0)
	}
	b.Data = data
	r.eachPast(b, schema, (*History).continueRows)
	return nil
}

// remember keeps the end of each piece of an arranged block, for the lags of the next.
func (r *Registry) remember(b *Block, schema *series.Schema) {
	r.eachPast(b, schema, (*History).pushRows)
}

// eachPast visits the numbers of each piece of an arranged block with the past of its sequence, if the schema has lags.
func (r *Registry) eachPast(b *Block, schema *series.Schema, visit func(h *History, past, rows []float64)) {
	if schema.MaxLag() == 0 {
		return
	}
	history := NewHistory(schema)
	size, rest := history.Size(), b.Data.Numbers.Values
	for len(r.Past) < len(r.Names)*size {
		r.Past = append(r.Past, math.NaN())
	}
	for piece, id := range b.IDs {
		rows := shift(&rest, b.Data.Lengths[piece]*len(schema.Numbers))
		visit(history, r.Past[int(id)*size:][:size], rows)
	}
}

func (r *Registry) commit(b *Block) {
	for piece, id := range b.IDs {
		r.Steps[id] += b.Data.Lengths[piece]
	}
	r.Rows += b.Data.Steps()
}

// locate moves an error from its row in part of a block, which begins at row first, to its place in all the data.
func (r *Registry) locate(err error, b *Block, first int) error {
	if place := series.PlaceOf(err); place != nil {
		row, piece := first+place.Row, 0
		step := row
		for ; step >= b.Data.Lengths[piece]; piece++ {
			step -= b.Data.Lengths[piece]
		}
		if b.Order != nil {
			row = int(b.Order[row])
		}
		*place = series.Place{Sequence: r.Names[b.IDs[piece]], Step: b.Offsets[piece] + step + 1, Row: b.Row + row}
	}
	return err
}
