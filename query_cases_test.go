package trellis_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/series"
)

// A hardCase is a file of testdata/inference. Its answers were worked out to 60 digits.
type hardCase struct {
	Model    json.RawMessage
	Runs     [][2]any // a value, or null for a missing one, and how often it repeats
	Expected struct {
		LogLik     float64
		Impossible int               `json:"impossible_row"`
		BestLogLik float64           `json:"viterbi_logprob"`
		BestRuns   [][2]int          `json:"viterbi_runs"`
		Smoothed   map[int][]float64 `json:"smooth_at"`
		Filtered   map[int][]float64 `json:"filter_at"`
	}
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile(path)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func (c *hardCase) data(m *trellis.Model) *series.Batch {
	data := m.Schema().Empty()
	for _, run := range c.Runs {
		count, _ := run[1].(float64)
		number, code := math.NaN(), series.Missing
		switch value := run[0].(type) {
		case float64:
			number = value
		case string:
			code = int32(slices.Index(data.Symbols.Alphabets[0], value))
		}
		data.Numbers.Values = append(data.Numbers.Values, slices.Repeat([]float64{number}, int(count)*len(data.Numbers.Columns))...)
		data.Symbols.Codes = append(data.Symbols.Codes, slices.Repeat([]int32{code}, int(count)*len(data.Symbols.Columns))...)
	}
	return data
}

func TestHardInferenceCases(t *testing.T) {
	paths := must(filepath.Glob("testdata/inference/*.json"))
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			c := readJSON[hardCase](t, path)
			m := must(trellis.Load(bytes.NewReader(c.Model)))
			data := c.data(m)
			if testing.Short() && data.Steps() > 1e6 {
				t.Skip("slow")
			}
			onEveryPath(t, func(t *testing.T) {
				if c.Expected.Impossible > 0 {
					(&scenario{model: m, data: data}).checkRefusal(t, "1", c.Expected.Impossible)
				} else {
					c.check(t, m, data)
				}
			})
		})
	}
}

func (c *hardCase) check(t *testing.T, m *trellis.Model, data *series.Batch) {
	want, path := c.Expected, must(m.Decode(data))
	near(t, "score and best path", []float64{must(m.Score(data)).Total, path.Total}, []float64{want.LogLik, want.BestLogLik}, 1e-11)
	var runs [][2]int
	for s := range trellis.Segments(path.States, nil) {
		runs = append(runs, [2]int{s.State, s.Last - s.First + 1})
	}
	if want.BestRuns != nil && !slices.Equal(runs, want.BestRuns) {
		t.Errorf("the path is %v, want %v", runs, want.BestRuns)
	}
	smoothed := must(m.Smooth(data))
	for step, p := range want.Smoothed {
		near(t, fmt.Sprint("smoothed ", step), smoothed.At(step), p, 1e-9)
	}
	if want.Filtered != nil {
		filtered := must(m.Filter(data))
		for step, p := range want.Filtered {
			near(t, fmt.Sprint("filtered ", step), filtered.At(step), p, 1e-9)
		}
	}
}

func isA[T error](err error) bool {
	_, ok := errors.AsType[T](err)
	return ok
}
