package timeline_test

import (
	"fmt"
	"log"

	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

func ExampleArrange() {
	prices := series.OfNumbers("price", 50.25, 49.5, 48)
	days := []string{"Feb 2, 2024", "Jan 31, 2024", "Jan 30, 2024"}
	dates := timeline.Column{Name: "date", Rows: len(days), Text: func(row int) string { return days[row] }}
	steps, err := timeline.Arrange(prices, dates, timeline.Options{Every: "1d"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(steps.Apply(prices, nil).Numbers.Values, steps.Calendar().Ahead("1", 1))
	// Output: [48 49.5 NaN 50.25] 2024-02-03
}
