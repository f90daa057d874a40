package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/timeline"
)

func forecastCommand(s *settings) *cobra.Command {
	c := &cobra.Command{
		Use:     "forecast MODEL DATA",
		Short:   "Say what is expected after the end of each sequence",
		Long:    "Forecast gives the state probabilities some steps ahead, with each number's mean and quantiles, and each symbol's probability.",
		Example: "  trellis forecast examples/umbrella.json examples/umbrella.csv --steps 3",
	}
	steps := c.Flags().Int("steps", 1, "how far ahead to go")
	levels := c.Flags().Float64Slice("quantiles", nil, "the `LEVELS` of the quantiles, between 0 and 1 (default: 0.05,0.5,0.95)")
	return s.asks(c, func(q *query) error {
		if *steps < 1 {
			return usagef("--steps must be at least 1")
		}
		if *levels == nil {
			*levels = []float64{0.05, 0.5, 0.95}
		}
		stream, err := q.scoreAll()
		if err != nil {
			return err
		}
		columns, calendar := q.forecastColumns(*levels), q.calendar()
		if calendar != nil {
			columns = append(columns, calendar.Column)
		}
		return q.writeTable(nil, columns, func(emit emit) error { return q.forecast(stream, calendar, *steps, *levels, emit) })
	})
}

// calendar gives the times of the steps ahead, or is nil if the data do not show them.
func (q *query) calendar() *timeline.Calendar {
	if q.Timeline() == nil {
		return nil
	}
	calendar := q.Timeline().Calendar()
	if calendar == nil {
		fmt.Fprintln(os.Stderr, "the forecast has no dates, because the data do not show their step; --dates or --every can settle it")
	}
	return calendar
}

func (q *query) forecastColumns(levels []float64) []string {
	columns := append([]string{"sequence", "ahead"}, q.probabilityColumns()...)
	schema := q.model.Schema()
	for _, f := range schema.Numbers {
		columns = append(columns, "mean_"+f.Name)
		for _, level := range levels {
			columns = append(columns, fmt.Sprintf("q%.10g_%s", 100*level, f.Name))
		}
	}
	for _, f := range schema.Symbols {
		for _, symbol := range f.Symbols {
			columns = append(columns, "p_"+f.Name+"_"+symbol)
		}
	}
	return columns
}

func (q *query) forecast(stream *trellis.Stream, calendar *timeline.Calendar, steps int, levels []float64, emit emit) error {
	const lotValues = 1 << 15
	var names, times []string
	var aheads []int
	var numbers []float64
	sequences, _ := stream.Scores()
	for i, name := range sequences {
		forecasts, err := stream.Forecast(name, levels...)
		if err != nil {
			return err
		}
		for f := range forecasts {
			names = append(names, name)
			aheads = append(aheads, f.Ahead)
			numbers = append(numbers, f.Probs...)
			for _, e := range f.Numbers {
				numbers = append(append(numbers, e.Mean), e.Quantiles...)
			}
			for _, p := range f.Symbols {
				numbers = append(numbers, p...)
			}
			if calendar != nil {
				times = append(times, calendar.Ahead(name, f.Ahead))
			}
			if len(numbers) >= lotValues || f.Ahead == steps && i == len(sequences)-1 {
				if err := q.ctx.Err(); err != nil {
					return err
				}
				values := []dataset.Values{texts(names), {Counts: aheads}, {Numbers: numbers}}
				if calendar != nil {
					values = append(values, texts(times))
				}
				if err := emit(dataset.Rows{Count: len(names), Values: values}); err != nil {
					return err
				}
				names, times, aheads, numbers = nil, nil, nil, nil
			}
			if f.Ahead == steps {
				break
			}
		}
	}
	return nil
}
