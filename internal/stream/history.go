package stream

import (
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

// A History lays out the past of a sequence, for the fields of a schema that look back on it. A past
// holds the observed numbers of the latest steps, the latest first.
type History struct {
	Width   int // the observed numbers of one step
	Lags    int // the steps in a past
	fields  []series.Field
	sources []int // each field's place among the observed numbers
}

// NewHistory returns the layout for a schema.
func NewHistory(schema *series.Schema) *History {
	observed := schema.Observed().Empty()
	h := &History{Width: len(observed.Numbers.Columns), Lags: schema.MaxLag(), fields: schema.Numbers}
	for _, f := range h.fields {
		source, _ := observed.Find(f.Name, false)
		h.sources = append(h.sources, source)
	}
	return h
}

// Size is the length of a past.
func (h *History) Size() int { return h.Lags * h.Width }

// Empty is the past of a sequence that has not begun.
func (h *History) Empty() []float64 { return slices.Repeat([]float64{math.NaN()}, h.Size()) }

// Fill sets the fields of a row from its observed numbers and the past.
func (h *History) Fill(row, observed, past []float64) {
	for i, source := range h.sources {
		if lag := h.fields[i].Lag; lag == 0 {
			row[i] = observed[source]
		} else {
			row[i] = past[(lag-1)*h.Width+source]
		}
	}
}

// Observed picks the observed numbers out of the fields of a row.
func (h *History) Observed(observed, row []float64) {
	for i, source := range h.sources {
		if h.fields[i].Lag == 0 {
			observed[source] = row[i]
		}
	}
}

// Push makes the observed numbers of a step the latest of a past.
func (h *History) Push(past, observed []float64) {
	if len(past) > 0 {
		copy(past[h.Width:], past)
		copy(past, observed)
	}
}

// continueRows sets the lags that reach from the first of a sequence's next rows into its past.
func (h *History) continueRows(past, rows []float64) {
	d := len(h.fields)
	for i, f := range h.fields {
		for t := range min(f.Lag, len(rows)/d) {
			rows[t*d+i] = past[(f.Lag-t-1)*h.Width+h.sources[i]]
		}
	}
}

// pushRows is Push for all of a sequence's next rows.
func (h *History) pushRows(past, rows []float64) {
	d := len(h.fields)
	fresh := min(h.Lags, len(rows)/d)
	copy(past[fresh*h.Width:], past)
	for lag := range fresh {
		h.Observed(past[lag*h.Width:], rows[len(rows)-(lag+1)*d:])
	}
}
