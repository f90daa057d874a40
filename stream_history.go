package trellis

import (
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

// history keeps the latest numbers of a sequence, for the fields that look back on them.
type history struct {
	fields  []series.Field
	sources []int     // each field's place among the observed ones
	past    []float64 // lag × observed, the latest first
	width   int
	symbols []int // each observed column of symbols' first field
}

func newHistory(schema *series.Schema) *history {
	observed := schema.Observed().Empty()
	h := &history{fields: schema.Numbers, width: len(observed.Numbers.Columns)}
	for _, f := range h.fields {
		source, _ := observed.Find(f.Name, false)
		h.sources = append(h.sources, source)
	}
	for _, name := range observed.Symbols.Columns {
		h.symbols = append(h.symbols, slices.IndexFunc(schema.Symbols, func(f series.Field) bool { return f.Name == name }))
	}
	for range schema.MaxLag() * h.width {
		h.past = append(h.past, math.NaN())
	}
	return h
}

// fill sets every field from this step's observed numbers and the earlier ones.
func (h *history) fill(out, now []float64) {
	for i, source := range h.sources {
		if lag := h.fields[i].Lag; lag == 0 {
			out[i] = now[source]
		} else {
			out[i] = h.past[(lag-1)*h.width+source]
		}
	}
}

// observed picks the observed numbers out of all fields.
func (h *history) observed(out, fields []float64) {
	for i, source := range h.sources {
		if h.fields[i].Lag == 0 {
			out[source] = fields[i]
		}
	}
}

func (h *history) push(now []float64) {
	if len(h.past) > 0 {
		copy(h.past[h.width:], h.past)
		copy(h.past, now)
	}
}
