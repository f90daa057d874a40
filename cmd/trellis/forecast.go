package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/internal/results"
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
		table := results.ForecastTable{Model: q.model, Steps: *steps, Levels: *levels, Calendar: q.calendar()}
		return q.writeTable(nil, table.Columns(), func(emit emit) error { return q.forecast(stream, table, emit) })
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

// forecast writes the table a part at a time, so that a long one needs little memory and can be interrupted.
func (q *query) forecast(stream *trellis.Stream, table results.ForecastTable, emit emit) error {
	const partValues = 1 << 15
	var names, times []string
	var aheads []int
	var numbers []float64
	sequences, _ := stream.Scores()
	for row, err := range table.Rows(stream, sequences) {
		if err != nil {
			return err
		}
		names = append(names, row.Sequence)
		aheads = append(aheads, row.Ahead)
		numbers = append(numbers, row.Numbers...)
		times = append(times, row.Time)
		isLast := row.Ahead == table.Steps && row.Sequence == sequences[len(sequences)-1]
		if len(numbers) < partValues && !isLast {
			continue
		}
		if err := q.ctx.Err(); err != nil {
			return err
		}
		values := []dataset.Values{texts(names), {Counts: aheads}, {Numbers: numbers}}
		if table.Calendar != nil {
			values = append(values, texts(times))
		}
		if err := emit(dataset.Rows{Count: len(names), Values: values}); err != nil {
			return err
		}
		names, times, aheads, numbers = nil, nil, nil, nil
	}
	return nil
}
