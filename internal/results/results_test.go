package results

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

func TestForecastRowsMatchTheirColumns(t *testing.T) {
	m, err := trellis.New(trellis.Spec{
		States: []string{"a", "b"}, Start: []float64{1, 0}, Transition: [][]float64{{0, 1}, {1, 0}},
		Emissions: []emission.Spec{emission.Gaussian{Columns: []string{"x"}, Mean: [][]float64{{3}, {7}}, SD: [][]float64{{1}, {1}}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	stream := m.NewStream(1)
	if err := stream.Score(series.OfNumbers("x", 3)); err != nil {
		t.Fatal(err)
	}
	table := ForecastTable{Model: m, Steps: 2, Levels: []float64{0.5}}
	if got := strings.Join(table.Columns(), ","); got != "sequence,ahead,p_a,p_b,mean_x,q50_x" {
		t.Errorf("columns %s", got)
	}
	var got []float64
	var last error
	for row, err := range table.Rows(stream, []string{"1", "unknown"}) {
		got = slices.Concat(got, row.Numbers)
		last = err
	}
	if want := []float64{0, 1, 7, 7, 1, 0, 3, 3}; !floats.EqualApprox(got, want, 1e-9) || last == nil {
		t.Errorf("numbers %v and then the error %v, want %v and an error", got, last, want)
	}
}

func TestIntervalDigitsFollowTheStandardError(t *testing.T) {
	format := func(x float64, digits int) string { return strconv.FormatFloat(x, 'g', digits, 64) }
	for want, interval := range map[string]trellis.Interval{
		"|918.1|14.9|888.9 to 947.3":      {Estimate: 918.123, SE: 14.912, Low: 888.895, High: 947.349},
		"|100.012|0.05|99.9143 to 100.11": {Estimate: 100.012345, SE: 0.05, Low: 99.914345, High: 100.110345},
		"|0.1235|not identified|":         {Estimate: 0.123456, Unidentified: true},
		"|1|0|1 to 1":                     {Estimate: 1, Low: 1, High: 1},
	} {
		if got := strings.Join(IntervalRow(interval, format), "|"); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
}
