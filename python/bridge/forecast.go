package main

import "github.com/trellis-hmm/trellis/internal/results"

// forecastWidth replies with the count of numbers in a row of the forecast, so that Python can make room for them.
func forecastWidth(s *stream, c *call) (any, error) {
	table := results.ForecastTable{Model: s.model}
	if err := c.parse(&table.Levels); err != nil {
		return nil, err
	}
	return len(table.NumberColumns()), nil
}

// forecast fills the numbers of the table. It replies with the names of all its columns, and with each row's
// time if that is known.
func forecast(s *stream, c *call) (any, error) {
	var args struct {
		Names  []string
		Steps  int
		Levels []float64
	}
	if err := c.parse(&args); err != nil {
		return nil, err
	}
	table := results.ForecastTable{Model: s.model, Steps: args.Steps, Levels: args.Levels, Calendar: s.coverage.Calendar()}
	numbers := output[float64](c, len(args.Names)*args.Steps*len(table.NumberColumns()))
	var times []string
	for row, err := range table.Rows(s.Stream, args.Names) {
		if err != nil {
			return nil, err
		}
		copy(numbers, row.Numbers)
		numbers = numbers[len(row.Numbers):]
		if table.Calendar != nil {
			times = append(times, row.Time)
		}
	}
	return map[string]any{"columns": table.Columns(), "times": times}, nil
}
