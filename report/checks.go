package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"

	"github.com/trellis-hmm/trellis/internal/results"
	"github.com/trellis-hmm/trellis/series"
)

// A table is rows of text under a header.
type table struct {
	Header []string
	Rows   [][]string
}

// intervals lists the fit's intervals, or the first of them if they would swell the page.
func (a *analysis) intervals() table {
	const most = 200
	t := table{Header: results.IntervalColumns()}
	summary := a.model.Summary()
	if summary == nil {
		return t
	}
	format := func(x float64, digits int) string { return decimal(rounded(x, digits)) }
	for _, interval := range summary.Intervals[:min(len(summary.Intervals), most)] {
		interval.Parameter = clipTo(interval.Parameter, 100)
		t.Rows = append(t.Rows, results.IntervalRow(interval, format))
	}
	if rest := len(summary.Intervals) - most; rest > 0 {
		t.Rows = append(t.Rows, []string{fmt.Sprintf("and %s more, in the model file", grouped(rest))})
	}
	return t
}

// surprises lists the rows that the rows before them led the model to expect least.
func (a *analysis) surprises(columns []column) (table, error) {
	const most = 10
	type surprising struct {
		row      int
		surprise float64
	}
	var top []surprising
	stream := a.model.NewStream(a.Threads)
	threshold := math.Inf(-1)
	err := a.inParts(0, len(a.path), func(first int, batch *series.Batch) error {
		_, surprises, err := stream.Monitor(batch)
		for i, surprise := range surprises {
			// A row that is all gaps has a surprise of 0, which a sharp density can be below.
			if surprise > threshold && slices.ContainsFunc(columns, func(c column) bool { return c.text(first+i) != "" }) {
				top = append(top, surprising{first + i, surprise})
				slices.SortStableFunc(top, func(x, y surprising) int { return cmp.Compare(y.surprise, x.surprise) })
				if len(top) >= most {
					top = top[:most]
					threshold = top[most-1].surprise
				}
			}
		}
		return err
	})
	t := table{Rows: make([][]string, len(top))}
	states := a.model.States()
	add := func(name string, cell func(surprising) string) {
		t.Header = append(t.Header, name)
		for i, s := range top {
			t.Rows[i] = append(t.Rows[i], cell(s))
		}
	}
	if len(a.ends) > 1 {
		add("sequence", func(s surprising) string {
			sequence, _ := a.place(s.row)
			return clip(a.data.Name(sequence))
		})
	}
	add("at step", func(s surprising) string {
		_, step := a.place(s.row)
		return grouped(step)
	})
	if a.Label != nil {
		add(clip(a.Axis), func(s surprising) string { return clip(a.Label(s.row)) })
	}
	for _, c := range columns {
		add(c.name(), func(s surprising) string { return c.text(s.row) })
	}
	add("state", func(s surprising) string { return clip(states[a.path[s.row]]) })
	add("surprise", func(s surprising) string { return fmt.Sprintf("%#.4g", s.surprise) })
	return t, err
}

// A residualCheck sums up one column's pseudo-residuals.
type residualCheck struct {
	Name  string  `json:"name"`
	Count int     `json:"count"`
	Mean  float64 `json:"mean"`
	SD    float64 `json:"sd"`
	// Quantiles pairs those of the standard normal with the residuals'.
	Quantiles [][2]float64 `json:"quantiles"`
	// Correlations are those at lags 1, 2 and so on, each with its number of pairs.
	Correlations [][2]float64 `json:"correlations"`
}

// Longer data have their residuals taken in stretches, spread evenly. The rows between still inform them.
const stretches, stretchRows = 20, 1000

func (a *analysis) residuals() (checks []residualCheck, err error) {
	names := a.model.ResidualColumns()
	if len(names) == 0 {
		return nil, nil
	}
	var all []float64
	var rows []int
	stream := a.model.NewStream(a.Threads)
	steps := len(a.path)
	for k := range stretches {
		from := k * steps / stretches
		next := (k + 1) * steps / stretches
		to := min(from+stretchRows, next)
		err := a.inParts(from, to, func(_ int, batch *series.Batch) error {
			residuals, err := stream.Residuals(batch)
			all = append(all, residuals...)
			return err
		})
		if err != nil {
			return nil, err
		}
		err = a.inParts(to, next, func(_ int, batch *series.Batch) error { return stream.Score(batch) })
		if err != nil {
			return nil, err
		}
		for row := from; row < to; row++ {
			rows = append(rows, row)
		}
	}
	for i, name := range names[:min(len(names), mostColumns)] {
		var z []float64
		var at []int
		for k, row := range rows {
			if v := all[k*len(names)+i]; !math.IsNaN(v) {
				z = append(z, v)
				at = append(at, row)
			}
		}
		if len(z) > 2 {
			mean, sd := stat.PopMeanStdDev(z, nil)
			checks = append(checks, residualCheck{clip(name), len(z), mean, sd, quantilePairs(z), a.autocorrelations(z, at, mean, sd)})
		}
	}
	return checks, nil
}

// quantilePairs keeps every point in the tails, and thins those that would lie on top of each other.
func quantilePairs(z []float64) (pairs [][2]float64) {
	last := math.Inf(-1)
	for rank, v := range slices.Sorted(slices.Values(z)) {
		normal := mathext.NormalQuantile((float64(rank) + 0.5) / float64(len(z)))
		if normal-last > 0.02 {
			pairs = append(pairs, [2]float64{rounded(normal, 3), rounded(v, 3)})
			last = normal
		}
	}
	return pairs
}

// autocorrelations pairs only residuals of one sequence. rows says where each is from.
func (a *analysis) autocorrelations(z []float64, rows []int, mean, sd float64) [][2]float64 {
	lags := min(20, len(z)/3)
	sums := make([][2]float64, lags)
	for k, row := range rows {
		_, step := a.place(row)
		for before, earlier := range slices.Backward(rows[:k]) {
			lag := row - earlier
			if lag > min(lags, step-1) {
				break
			}
			sums[lag-1][0] += (z[k] - mean) * (z[before] - mean)
			sums[lag-1][1]++
		}
	}
	for lag, sum := range sums {
		sums[lag][0] = rounded(sum[0]/max(sum[1]*sd*sd, 1e-9), 3)
	}
	return sums
}
