// Package results lays out the tables that several front ends show, so that they all show the same.
package results

import (
	"fmt"
	"iter"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/timeline"
)

// A ForecastTable has a row for each sequence and each step ahead.
type ForecastTable struct {
	Model    *trellis.Model
	Steps    int
	Levels   []float64          // of the quantiles
	Calendar *timeline.Calendar // nil if the times of the steps ahead are not known
}

// A ForecastRow has its fields in the order of the table's columns.
type ForecastRow struct {
	Sequence string
	Ahead    int
	Numbers  []float64
	Time     string // empty without a calendar
}

// Columns names all the table's columns.
func (t ForecastTable) Columns() []string {
	columns := append([]string{"sequence", "ahead"}, t.NumberColumns()...)
	if t.Calendar != nil {
		columns = append(columns, t.Calendar.Column)
	}
	return columns
}

// NumberColumns names a row's Numbers: the states' probabilities, each number's mean and quantiles, and the
// symbols' probabilities.
func (t ForecastTable) NumberColumns() []string {
	var columns []string
	for _, state := range t.Model.States() {
		columns = append(columns, "p_"+state)
	}
	schema := t.Model.Schema()
	for _, field := range schema.Numbers {
		columns = append(columns, "mean_"+field.Name)
		for _, level := range t.Levels {
			columns = append(columns, fmt.Sprintf("q%.10g_%s", 100*level, field.Name))
		}
	}
	for _, field := range schema.Symbols {
		for _, symbol := range field.Symbols {
			columns = append(columns, "p_"+field.Name+"_"+symbol)
		}
	}
	return columns
}

// Rows yields the rows for some of the sequences of a stream of the table's model. An error ends them.
func (t ForecastTable) Rows(stream *trellis.Stream, sequences []string) iter.Seq2[ForecastRow, error] {
	return func(yield func(ForecastRow, error) bool) {
		for _, sequence := range sequences {
			forecasts, err := stream.Forecast(sequence, t.Levels...)
			if err != nil {
				yield(ForecastRow{}, err)
				return
			}
			for forecast := range forecasts {
				if !yield(t.row(sequence, forecast), nil) {
					return
				}
				if forecast.Ahead >= t.Steps {
					break
				}
			}
		}
	}
}

func (t ForecastTable) row(sequence string, forecast trellis.Forecast) ForecastRow {
	row := ForecastRow{Sequence: sequence, Ahead: forecast.Ahead}
	row.Numbers = append(row.Numbers, forecast.Probs...)
	for _, expected := range forecast.Numbers {
		row.Numbers = append(row.Numbers, expected.Mean)
		row.Numbers = append(row.Numbers, expected.Quantiles...)
	}
	for _, probs := range forecast.Symbols {
		row.Numbers = append(row.Numbers, probs...)
	}
	if t.Calendar != nil {
		row.Time = t.Calendar.Ahead(sequence, forecast.Ahead)
	}
	return row
}
