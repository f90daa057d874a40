package trellis_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

func saved(m *trellis.Model) *bytes.Buffer {
	var file bytes.Buffer
	return must(&file, m.Save(&file))
}

// lastColumn reads a table's last column as "x". A first column called seq tells sequences apart.
func lastColumn(path string) *series.Batch {
	rows, data := must(csv.NewReader(bytes.NewReader(must(os.ReadFile(path)))).ReadAll()), series.OfNumbers("x")
	for i, row := range rows[1:] {
		data.Numbers.Values = append(data.Numbers.Values, must(strconv.ParseFloat(row[len(row)-1], 64)))
		if i == 0 || rows[0][0] == "seq" && row[0] != rows[i][0] {
			data.Lengths = append(data.Lengths, 0)
		}
		data.Lengths[len(data.Lengths)-1]++
	}
	return data
}

// fitted also checks what holds for every fit: its file scores the data as its summary says.
func fitted(t *testing.T, data *series.Batch, o trellis.FitOptions) *trellis.Model {
	t.Helper()
	m, err := trellis.Fit(t.Context(), data, o)
	if err != nil {
		t.Fatal(err)
	}
	near(t, "score of the saved model", []float64{must(must(trellis.Load(saved(m))).Score(data)).Total}, []float64{m.Summary().LogLik}, 1e-9)
	return m
}

func wantSound(t *testing.T, m *trellis.Model) {
	t.Helper()
	if s := m.Summary(); !s.Converged || len(s.Warnings) > 0 {
		t.Errorf("stopped as %q, with the warnings %q", s.Stopped, s.Warnings)
	}
}

func wantMaximum(t *testing.T, m *trellis.Model, want float64) {
	t.Helper()
	if got := m.Summary().Maximum; !(math.Abs(got-want) < 1e-3) {
		t.Errorf("reached %.4f, want %.4f", got, want)
	}
}

func gaussianOf(m *trellis.Model) (means, sds []float64) {
	var block struct{ Mean, SD [][]float64 }
	must(0, json.Unmarshal(must(json.Marshal(m.Spec().Emissions[0])), &block))
	return slices.Concat(block.Mean...), slices.Concat(block.SD...)
}

func TestFitReachesKnownOptima(t *testing.T) {
	for path, want := range map[string]float64{"examples/nile.csv": -629.8045, "examples/gnp.csv": -190.3116} {
		for seed := range uint64(trials(6)) {
			m := fitted(t, lastColumn(path), trellis.FitOptions{States: 2, Seed: seed})
			wantMaximum(t, m, want)
			wantSound(t, m)
		}
	}
	wantMaximum(t, fitted(t, lastColumn("testdata/fit/local_optima.csv"), trellis.FitOptions{States: 3}), -409.395)
}

func TestFitFindsLambdasSegments(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	_, bases, _ := strings.Cut(string(must(os.ReadFile("examples/lambda.fa"))), "\n")
	data := series.OfSymbols("letter", strings.Split(strings.ReplaceAll(bases, "\n", ""), "")...)
	m := fitted(t, data, trellis.FitOptions{States: 2, Structure: freeStart})
	wantMaximum(t, m, -66678.0713)
	var firsts []int
	for s := range trellis.Segments(must(m.Decode(data)).States, nil) {
		firsts = append(firsts, s.First)
	}
	if want := []int{1, 177, 22500, 31225, 33187, 38366, 46494}; !slices.Equal(firsts, want) {
		t.Errorf("segments begin at %v, want %v", firsts, want)
	}
}

type fitCase struct {
	Init     json.RawMessage
	Expected struct {
		Mean, SD   []float64
		Transition [][]float64
		LogLik     float64
	}
}

func fitHardCase(t *testing.T, name string, o trellis.FitOptions) (fitCase, *trellis.Model) {
	t.Helper()
	c := readJSON[fitCase](t, "testdata/fit/"+name+".json")
	o.Init, o.Start = must(trellis.Load(bytes.NewReader(c.Init))), "free"
	return c, fitted(t, lastColumn("testdata/fit/"+name+".csv"), o)
}

func TestUnitsAndOffsetsChangeNoFit(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		for _, name := range []string{"baseline", "offset_1e9", "scale_1e-3", "scale_1e-8"} {
			c, refined := fitHardCase(t, name, trellis.FitOptions{})
			for _, m := range []*trellis.Model{refined, fitted(t, lastColumn("testdata/fit/"+name+".csv"), trellis.FitOptions{States: 2, Starts: 12})} {
				wantMaximum(t, m, c.Expected.LogLik)
				wantSound(t, m)
				means, sds := gaussianOf(m)
				for j, sd := range c.Expected.SD {
					near(t, name, []float64{(means[j] - c.Expected.Mean[j]) / sd, sds[j] / sd}, []float64{0, 1}, 1e-3)
					near(t, name, m.Spec().Transition[j], c.Expected.Transition[j], 1e-4)
				}
			}
		}
	})
}

func TestFitWarns(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		for name, want := range map[string]string{
			"unvisited_state": `"s2": never visited`, "state_only_at_end": `"s2": never left`, "all_length_one": `"s0", "s1": never left`,
			"collapse_repeats": `"s0": collapsed`, "symmetric_start": `"s0", "s1": identical`,
		} {
			if _, m := fitHardCase(t, name, trellis.FitOptions{}); !strings.Contains(fmt.Sprint(m.Summary().Warnings), want) {
				t.Errorf("%s warns %q, want %s", name, m.Summary().Warnings, want)
			}
		}
		_, m := fitHardCase(t, "iteration_cap", trellis.FitOptions{MaxIterations: 2})
		if s := m.Summary(); s.Converged || s.Iterations != 2 || s.Stopped != "iteration cap" || !strings.Contains(fmt.Sprint(s.Warnings), "not converged") {
			t.Errorf("a capped fit says %+v", s)
		}
	})
}

func TestNothingCrossesASequenceBoundary(t *testing.T) {
	o := trellis.FitOptions{States: 2, Structure: freeStart, Blocks: []trellis.BlockOptions{{Columns: []string{"x"}, Family: "bernoulli"}}}
	m := fitted(t, lastColumn("testdata/fit/sequence_boundary.csv"), o)
	wantMaximum(t, m, 2*math.Log(0.5))
	near(t, "transition", slices.Concat(m.Spec().Transition...), []float64{1, 0, 0, 1}, 1e-4)
}

func TestPlainEMIsTheTextbooks(t *testing.T) {
	c := shape{states: 3, topology: "holes", families: []string{"diag"}, lengths: []int{60, 1, 90}}.scenario(rand.New(rand.NewPCG(1, 8)))
	d := len(c.data.Numbers.Columns)
	var smoothed [][]float64
	start, moves := make([]float64, 3), fill(3, 3, func(_, _ int) float64 { return 0 })
	for _, p := range c.problems {
		a := p.Solve()
		smoothed = append(smoothed, a.Smoothed...)
		floats.AddScaled(start, 1./3, a.Smoothed[0])
		for _, pairs := range a.Pairs {
			for i := range moves {
				floats.Add(moves[i], pairs[i])
			}
		}
	}
	m := fitted(t, c.data, trellis.FitOptions{Init: c.model, Plain: true, Structure: freeStart, MaxIterations: 1})
	near(t, "start", m.Spec().Start, start, 1e-10)
	near(t, "transition", slices.Concat(m.Spec().Transition...), slices.Concat(normalised(moves)...), 1e-10)
	means, sds := gaussianOf(m)
	for k := range means {
		weights := fill(1, len(smoothed), func(_, t int) float64 { return smoothed[t][k/d] })[0]
		mean, sd := stat.PopMeanStdDev(fill(1, len(smoothed), func(_, t int) float64 { return c.data.Numbers.Values[t*d+k%d] })[0], weights)
		near(t, "mean and sd", []float64{means[k], sds[k]}, []float64{mean, sd}, 1e-10)
	}
	for i, p := range slices.Concat(c.spec.Transition...) {
		if learned := slices.Concat(fitted(t, c.data, trellis.FitOptions{Init: c.model}).Spec().Transition...)[i]; (p == 0) != (learned == 0) {
			t.Errorf("move %d goes from %v to %v", i, p, learned)
		}
	}
}

func TestAccelerationNeverFallsAndSavesIterations(t *testing.T) {
	var fast, plain int
	for trial := range trials(24) {
		rng := rand.New(rand.NewPCG(uint64(trial), 9))
		s := shape{states: 3, topology: "dense", families: []string{"categorical"}, lengths: []int{300, 200}, missing: 0.1}
		s.families = append(s.families, []string{"diag", "full", "poisson"}[:trial%2*(1+trial%3)]...)
		c, last := s.scenario(rng), math.Inf(-1)
		o := trellis.FitOptions{Init: c.model, Progress: func(p trellis.Progress) {
			if p.LogLik < last-1e-8 {
				t.Errorf("trial %d falls from %v to %v", trial, last, p.LogLik)
			}
			last = p.LogLik
		}}
		fast += fitted(t, c.data, o).Summary().Iterations
		o.Plain, last = true, math.Inf(-1)
		plain += fitted(t, c.data, o).Summary().Iterations
	}
	if 2*fast > plain {
		t.Errorf("%d accelerated iterations, and %d plain ones", fast, plain)
	}
}

func TestThreadsChangeNoFit(t *testing.T) {
	for _, steps := range []int{400, trials(90_000)} { // the longer one is sampled
		c := shape{states: 3, topology: "dense", families: []string{"poisson"}, lengths: []int{steps}}.scenario(rand.New(rand.NewPCG(3, 10)))
		file := func(threads int) string {
			return saved(fitted(t, c.data, trellis.FitOptions{States: 3, Starts: 6, Seed: 5, Threads: threads})).String()
		}
		if file(1) != file(3) {
			t.Errorf("%d steps: one thread and three give different files", steps)
		}
	}
}

func TestARangeOfStatesIsJudgedByBIC(t *testing.T) {
	s := fitted(t, lastColumn("examples/nile.csv"), trellis.FitOptions{States: 1, MaxStates: 3}).Summary()
	if s.States != 2 || len(s.Compared) != 3 {
		t.Fatalf("chose %d states among %d", s.States, len(s.Compared))
	}
	for i, free := range []float64{2, 7, 14} {
		c := s.Compared[i]
		near(t, "parameters, AIC and BIC", []float64{float64(c.Parameters), c.AIC, c.BIC}, []float64{free, 2*free - 2*c.Maximum, free*math.Log(100) - 2*c.Maximum}, 1e-12)
	}
}

func TestACancelledFitGivesTheBestSoFar(t *testing.T) {
	data := lastColumn("examples/gnp.csv")
	for _, stage := range []string{"at once", "searching", "finishing"} {
		ctx, cancel := context.WithCancel(t.Context())
		if stage == "at once" {
			cancel()
		}
		m, err := trellis.Fit(ctx, data, trellis.FitOptions{States: 2, MaxStates: 4, Progress: func(p trellis.Progress) {
			if p.Stage == stage {
				cancel()
			}
		}})
		cancel()
		if m == nil || !errors.Is(err, context.Canceled) {
			t.Fatalf("%s: got %v, %v", stage, m, err)
		}
		if s := m.Summary(); s.Converged || s.Stopped != "interrupted" {
			t.Errorf("%s: stopped as %q", stage, s.Stopped)
		}
		near(t, "score", []float64{must(m.Score(data)).Total}, []float64{m.Summary().LogLik}, 1e-10)
	}
}

func TestTheStartIsEvened(t *testing.T) {
	data := lastColumn("examples/nile.csv")
	near(t, "free start", fitted(t, data, trellis.FitOptions{States: 2, Structure: freeStart}).Spec().Start, []float64{0, 1}, 1e-6)
	spec := fitted(t, data, trellis.FitOptions{States: 2}).Spec()
	near(t, "evened start", spec.Start, []float64{0.25, 0.75}, 1e-6)
	spec.Start = []float64{0, 1}
	near(t, "declared start", fitted(t, data, trellis.FitOptions{Init: must(trellis.New(spec))}).Spec().Start, spec.Start, 0)
}

func TestSymbolsNeverSeenInTraining(t *testing.T) {
	data, later := series.OfSymbols("x", strings.Split("aaaaaaaabbbbbbbb", "")...), series.OfSymbols("x", "b", "a", "z")
	m := fitted(t, data, trellis.FitOptions{States: 2})
	if _, err := m.Score(later); !isA[*series.ValueError](err) || !strings.Contains(err.Error(), `"z"`) {
		t.Errorf("without a class: %v", err)
	}
	if _, err := m.Score(series.OfSymbols("x", "b", "a")); err != nil {
		t.Errorf("an order never seen: %v", err)
	}
	m = fitted(t, data, trellis.FitOptions{States: 2, Blocks: []trellis.BlockOptions{{Columns: []string{"x"}, Options: emission.Options{Unknown: "?"}}}})
	near(t, "with a class", must(m.Score(later)).Sequences, must(m.Score(series.OfSymbols("x", "b", "a", "?"))).Sequences, 0)
}

func TestFitRefuses(t *testing.T) {
	nile := lastColumn("examples/nile.csv")
	block := func(column, family string) trellis.FitOptions {
		return trellis.FitOptions{States: 2, Blocks: []trellis.BlockOptions{{Columns: []string{column}, Family: family}}}
	}
	for name, c := range map[string]struct {
		data    *series.Batch
		options trellis.FitOptions
		is      func(error) bool
	}{
		"no states":       {nile, trellis.FitOptions{}, isA[trellis.OptionError]},
		"empty range":     {nile, trellis.FitOptions{States: 3, MaxStates: 2}, isA[trellis.OptionError]},
		"states and init": {nile, trellis.FitOptions{States: 2, Init: umbrellaModel()}, isA[trellis.OptionError]},
		"NaN tolerance":   {nile, trellis.FitOptions{States: 2, Tolerance: math.NaN()}, isA[trellis.OptionError]},
		"no such family":  {nile, block("x", "cauchy"), isA[trellis.OptionError]},
		"no such column":  {nile, block("y", ""), isA[*series.ColumnError]},
		"wrong kind":      {nile, block("x", "categorical"), isA[*series.ColumnError]},
		"outside support": {nile, block("x", "beta"), isA[*series.ValueError]},
		"too few rows":    {nile, trellis.FitOptions{States: 101}, isA[series.ShapeError]},
		"no rows":         {series.OfNumbers("x"), block("x", ""), isA[series.ShapeError]},
		"no columns":      {&series.Batch{}, trellis.FitOptions{States: 2}, isA[series.ShapeError]},
		"constant":        {lastColumn("testdata/fit/constant.csv"), block("x", ""), isA[*series.ColumnError]},
		"all missing":     {series.OfNumbers("x", math.NaN(), math.NaN()), block("x", ""), isA[*series.ColumnError]},
		"identifiers":     {series.OfSymbols("x", names("id", 99)...), block("x", ""), isA[*series.ColumnError]},
	} {
		if _, err := trellis.Fit(t.Context(), c.data, c.options); !c.is(err) {
			t.Errorf("%s gives %#v", name, err)
		}
	}
}

var freeStart = trellis.Structure{Start: "free"}
