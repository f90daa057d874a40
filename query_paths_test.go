package trellis_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

func smallScenario(rng *rand.Rand) *scenario {
	return shape{
		states: 1 + rng.IntN(3), topology: pick(rng, "dense", "holes", "onward", "cycle"),
		families: []string{pick(rng, "diag", "picky")}, lengths: []int{1 + rng.IntN(6)}, missing: 0.1,
	}.scenario(rng)
}

func TestBestPathsAgreeWithEnumeration(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for range 150 {
		c, k := smallScenario(rng), pick(rng, 1, 4, 30, 1000)
		_, logs := c.problems[0].Paths(c.data.Steps())
		logs = slices.DeleteFunc(logs, func(log float64) bool { return math.IsInf(log, -1) })
		slices.Sort(logs)
		slices.Reverse(logs)
		var claimed, rescored []float64
		seen := map[string]bool{}
		for _, path := range must(c.model.BestPaths(c.data, k)) {
			claimed, rescored, seen[fmt.Sprint(path.States)] = append(claimed, path.Total), append(rescored, c.problems[0].LogProb(path.States)), true
		}
		near(t, "claimed", claimed, logs[:min(k, len(logs))], 1e-11)
		near(t, "rescored", rescored, claimed, 1e-11)
		if len(seen) != len(claimed) {
			t.Fatalf("%d of %d paths differ", len(seen), len(claimed))
		}
	}
}

func TestDrawnPathsFollowThePosterior(t *testing.T) {
	const draws = 3000
	rng := rand.New(rand.NewPCG(7, 7))
	for range 15 {
		c, counts := smallScenario(rng), map[string]float64{}
		for _, path := range must(c.model.DrawPaths(c.data, draws, rng)) {
			counts[fmt.Sprint(path)]++
		}
		paths, logs := c.problems[0].Paths(c.data.Steps())
		for i, path := range paths {
			want := draws * math.Exp(logs[i]-floats.LogSumExp(logs))
			if got := counts[fmt.Sprint(path)]; math.Abs(got-want) > 5*math.Sqrt(want)+2*math.Ceil(min(want, 1)) {
				t.Fatalf("%v is drawn %v times, want about %.1f", path, got, want)
			}
		}
	}
}

// The first state underflows in the excursion, and yet is the only one that explains the end.
func TestDrawnPathsReviveAState(t *testing.T) {
	model := must(trellis.New(trellis.Spec{
		States: []string{"a", "b"}, Start: []float64{1, 0}, Transition: [][]float64{{0.99, 0.01}, {0, 1}},
		Emissions: []emission.Spec{emission.Gaussian{Columns: []string{"x"}, Mean: [][]float64{{0}, {10}}, SD: [][]float64{{1}, {1}}}},
	}))
	data := series.OfNumbers("x", slices.Concat(make([]float64, 5), slices.Repeat([]float64{10}, 30), make([]float64, 100))...)
	if path := must(model.DrawPaths(data, 1, rand.New(rand.NewPCG(1, 1))))[0]; slices.Contains(path, 1) {
		t.Errorf("the path is %v", path)
	}
}

// The first state is certain, so fresh samples go on from the same belief as the forecast.
func TestForecastsAgreeWithSamples(t *testing.T) {
	const samples, ahead = 20000, 3
	model := must(trellis.New(trellis.Spec{
		States: []string{"a", "b"}, Start: []float64{1, 0}, Transition: [][]float64{{0.6, 0.4}, {0.3, 0.7}},
		Emissions: []emission.Spec{
			emission.Gaussian{Columns: []string{"x"}, Mean: [][]float64{{-2}, {3}}, SD: [][]float64{{1}, {2}}},
			emission.Poisson{Columns: []string{"k"}, Rate: [][]float64{{1}, {9}}},
			emission.VonMises{Columns: []string{"angle"}, Mean: [][]float64{{3}, {-2.6}}, Concentration: [][]float64{{2}, {9}}},
			emission.Categorical{Columns: []string{"c"}, Symbols: []string{"u", "v"}, Probs: [][]float64{{0.9, 0.1}, {0.2, 0.8}}},
		},
	}))
	rng, columns, second := rand.New(rand.NewPCG(8, 8)), make([][]float64, 3), 0.0
	for range samples {
		data, _ := must(model.NewSampler(rng)).Next(1 + ahead)
		for i := range columns {
			columns[i] = append(columns[i], data.Numbers.Values[3*ahead+i])
		}
		second += float64(data.Symbols.Codes[ahead]) / samples
	}
	first, _ := must(model.NewSampler(rng)).Next(1)
	s := model.NewStream(0)
	check(t, s.Score(first))
	for f := range must(s.Forecast("1", 0.1, 0.9)) {
		if f.Ahead < ahead {
			continue
		}
		near(t, "states", f.Probs, []float64{0.444, 0.556}, 1e-12)
		near(t, "symbol", f.Symbols[0][1:], []float64{second}, 0.015)
		near(t, "direction", []float64{f.Numbers[2].Mean}, []float64{stat.CircularMean(columns[2], nil)}, 0.01)
		for i, x := range columns[:2] {
			slices.Sort(x)
			near(t, "mean and quantiles", append(f.Numbers[i].Quantiles, f.Numbers[i].Mean), []float64{x[samples/10], x[samples*9/10], stat.Mean(x, nil)}, 0.05)
		}
		break
	}
}

func TestLagsCrossBatches(t *testing.T) {
	model := must(trellis.Load(strings.NewReader(`{"format": "trellis/1", "states": ["a", "b"], "start": [0.5, 0.5],
		"transition": [[0.9, 0.1], [0.2, 0.8]],
		"emissions": [{"family": "ar", "columns": ["x"], "intercept": [[1], [-1]], "coefficients": [[[0.5, 0.2]], [[-0.4, 0.1]]], "sd": [[1], [0.5]]}]}`)))
	rng := rand.New(rand.NewPCG(9, 9))
	data, _ := must(model.NewSampler(rng)).Next(200)
	data.Lengths = []int{120, 1, 79}
	want, f := must(model.Smooth(data)), interleaved(rng, data)
	s, a := model.NewStream(0), model.NewArchive(0)
	for _, batch := range f.batches {
		check(t, errors.Join(s.Score(batch), a.Add(batch), s.UnmarshalBinary(must(s.MarshalBinary()))))
	}
	names, scores := s.Scores()
	near(t, "stream", byName(data, names, scores), want.Sequences, 1e-12)
	names, scores, err := a.Smooth(func([]float64) error { return nil })
	check(t, errors.Join(err, a.Close()))
	near(t, "archive", byName(data, names, scores), want.Sequences, 1e-12)

	// Two steps ahead, by summing over both pairs of states.
	x, spec, mean := data.Numbers.Values, model.Spec(), 0.0
	step := func(state int, latest, before float64) float64 {
		return []float64{1 + 0.5*latest + 0.2*before, -1 - 0.4*latest + 0.1*before}[state]
	}
	for path := range 8 {
		now, next, last := path&1, path>>1&1, path>>2
		mean += want.At(199)[now] * spec.Transition[now][next] * spec.Transition[next][last] * step(last, step(next, x[199], x[198]), x[199])
	}
	for f := range must(s.Forecast("3", 0.5)) {
		if f.Ahead == 2 {
			near(t, "mean", []float64{f.Numbers[0].Mean}, []float64{mean}, 1e-12)
			break
		}
	}
}
