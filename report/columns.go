package report

import (
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

const mostColumns = 8

// A column gathers what the page shows of one column.
type column interface {
	name() string
	// text is a row's value, or "" if it is missing.
	text(row int) string
	// add takes the posteriors of the rows from first on.
	add(first int, weights []float64)
	// finish gives the panels, once all rows are added, and adds to each group's traits.
	finish() fit
	// track sums up the rows between each edge and the next.
	track(edges []int) track
}

// A fit is each group's distribution of one column, beside its data.
type fit struct {
	Name       string      `json:"name"`
	Histograms []histogram `json:"histograms,omitempty"`
	Bars       [][]bar     `json:"bars,omitempty"`
}

// A source is where a column lies in the model and in the data.
type source struct {
	*analysis
	field   series.Field
	block   emission.Block // nil for a covariate
	inBlock int
	at      int // among the data's numbers, or its symbols
}

func (s *source) name() string { return clip(s.field.Name) }

// modelled lists the columns that the states give, in the model's order.
func (a *analysis) modelled() (sources []source) {
	for _, block := range a.model.Blocks() {
		for i, field := range block.Fields() {
			if field.Modelled() {
				sources = append(sources, source{analysis: a, field: field, block: block, inBlock: i})
			}
		}
	}
	return sources
}

func (a *analysis) columns() (columns []column) {
	sources := a.modelled()
	for _, s := range sources[:min(len(sources), mostColumns)] {
		columns = append(columns, newColumn(s))
	}
	return columns
}

func newColumn(s source) column {
	s.at, _ = s.data.Find(s.field.Name, s.field.Symbols != nil) // the data are arranged, so it is there
	if s.field.Symbols != nil {
		return newSymbols(s)
	}
	return newNumbers(s)
}
