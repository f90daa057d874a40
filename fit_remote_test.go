package trellis_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/series"
)

// far serves data of equally long sequences as if from elsewhere, one sequence at a time.
type far struct {
	data                  *series.Batch
	passes, widest, tasks int
}

func (f *far) remote(sampled int) trellis.Remote {
	return trellis.Remote{Sample: f.data.Head(sampled), Steps: f.data.Steps(), Sequences: f.data.Sequences(), Expect: f.expect}
}

func (f *far) expect(_ context.Context, tasks [][]byte) (all []float64, err error) {
	f.passes++
	f.tasks += len(tasks)
	f.widest = max(f.widest, len(tasks))
	sequences := func(yield func(*series.Batch, error) bool) {
		for _, end := range f.data.Ends(nil) {
			if !yield(f.data.Slice(end-f.data.Lengths[0], end), nil) {
				return
			}
		}
	}
	for _, task := range tasks {
		sums, err := trellis.RunTask(task, sequences, 0)
		if err != nil {
			return nil, err
		}
		all = append(all, sums...)
	}
	return all, nil
}

// farData has x from three levels, a covariate z, weights w, and labels for some steps.
func farData() *series.Batch {
	moves := [][]float64{{0.8, 0.1, 0.1}, {0.1, 0.8, 0.1}, {0.1, 0.2, 0.7}}
	data, states := simulated(levels([]float64{0.4, 0.3, 0.3}, moves, 10, 13, 16), 1, 20, 100)
	var z, w []float64
	labels := make([]string, len(states))
	for t, state := range states {
		z, w = append(z, math.Sin(float64(t))), append(w, float64(1+t/500))
		if t%7 == 0 {
			labels[t] = names("s", 4)[1+state]
		}
	}
	for _, column := range []*series.Batch{series.OfNumbers("z", z...), series.OfNumbers("w", w...), series.OfSymbols("label", labels...)} {
		data = must(data.Beside(column))
	}
	return data
}

func blockOfX(family string) []trellis.BlockOptions {
	return []trellis.BlockOptions{{Columns: []string{"x"}, Family: family}}
}

func TestRemoteIterationsAreLocalOnes(t *testing.T) {
	f := &far{data: farData()}
	for _, family := range []string{"gaussian", "mixture", "ar", "student", "gamma", "lognormal", "exponential", "vonmises"} {
		blocks := blockOfX(family)
		if family == "vonmises" {
			blocks[0].Unit = "radians"
		}
		init := must(trellis.Fit(t.Context(), f.data, trellis.FitOptions{States: 3, Blocks: blocks, Starts: 1, MaxIterations: 1}))
		for name, o := range map[string]trellis.FitOptions{
			"plain":              {},
			"labels and weights": {Labels: "label", Weights: "w", UnlabelledWeight: new(0.4)},
			"covariates":         {Covariates: []string{"z"}},
			"ties and priors":    {Structure: trellis.Structure{Ties: [][]string{{"s1", "s3"}}, Priors: trellis.Priors{Sticky: 3}, End: []string{"s2"}}},
			"held":               {Structure: trellis.Structure{Hold: []string{"emissions"}, Start: "stationary"}},
		} {
			o.Init, o.Plain, o.MaxIterations = init, true, 5
			if o.Covariates != nil { // their centres belong to the starting model; a sample would give others
				o.Init, o.Covariates = fitted(t, f.data, o), nil
			}
			got, want := must(trellis.FitRemote(t.Context(), f.remote(300), o)).Summary(), fitted(t, f.data, o).Summary()
			near(t, family+", "+name, append(got.Shares, got.LogLik, got.Maximum, got.BIC, float64(got.Steps)), append(want.Shares, want.LogLik, want.Maximum, want.BIC, float64(want.Steps)), 1e-9)
		}
	}
}

func TestARemoteSearchSharesItsPasses(t *testing.T) {
	f, o := &far{data: farData()}, trellis.FitOptions{States: 3, Blocks: blockOfX("")}
	got, want := must(trellis.FitRemote(t.Context(), f.remote(300), o)), fitted(t, f.data, o)
	near(t, "means", meansOf(got), meansOf(want), 1e-3)
	o.States = 4 // the spare state leaves several leaders to compare
	must(trellis.FitRemote(t.Context(), f.remote(300), o))
	if f.widest < 2 {
		t.Errorf("no pass of the %d had more than one model", f.passes)
	}
}

func TestRemoteIntervals(t *testing.T) {
	errorsOf := func(m *trellis.Model) (errors []float64) {
		for _, interval := range m.Summary().Intervals {
			errors = append(errors, interval.SE)
		}
		return errors
	}
	f, o := &far{data: farData()}, trellis.FitOptions{States: 2, Blocks: blockOfX(""), Intervals: "information"}
	near(t, "standard errors", errorsOf(must(trellis.FitRemote(t.Context(), f.remote(300), o))), errorsOf(fitted(t, f.data, o)), 1e-3)
	o.Intervals = "bootstrap"
	_, err := trellis.FitRemote(t.Context(), f.remote(300), o)
	wantError[trellis.OptionError](t, err, "one machine")
}

func TestRemoteDataBeyondTheSample(t *testing.T) {
	f, o := &far{data: farData()}, trellis.FitOptions{Labels: "label", Weights: "w", Blocks: blockOfX("")}
	for row, code := range f.data.Symbols.Codes[:300] {
		f.data.Symbols.Codes[row] = min(code, 1)
	}
	if states := must(trellis.FitRemote(t.Context(), f.remote(300), o)).States(); !slices.Equal(states, []string{"s1", "s2", "s3"}) {
		t.Errorf("the states are %v", states)
	}
	f.data.Numbers.Values[len(f.data.Numbers.Values)-1]++
	if _, err := trellis.FitRemote(t.Context(), f.remote(300), o); err == nil || !strings.Contains(err.Error(), "the weight changes") {
		t.Errorf("a weight that changes gave %v", err)
	}
	lost, remote := errors.New("lost"), f.remote(300)
	remote.Expect = func(context.Context, [][]byte) ([]float64, error) { return nil, lost }
	if _, err := trellis.FitRemote(t.Context(), remote, o); !errors.Is(err, lost) {
		t.Errorf("a failed pass gave %v", err)
	}
}

func TestIntervalsTakeAboutOneEStepForEachParameter(t *testing.T) {
	const n, parameters = 8, 79
	moves := fill(n, n, func(i, j int) float64 { return map[bool]float64{true: 0.65, false: 0.05}[i == j] })
	s := levels(slices.Repeat([]float64{1.0 / n}, n), moves, 0, 4, 8, 12, 16, 20, 24, 28)
	data, _ := simulated(s, 1, 2, 2000)
	eSteps := func(intervals string) int {
		f := &far{data: data}
		o := trellis.FitOptions{Init: must(trellis.New(s)), Intervals: intervals}
		if got := must(trellis.FitRemote(t.Context(), f.remote(300), o)).Summary(); got.Parameters != parameters || got.Warnings != nil {
			t.Fatalf("%d parameters, with the warnings %v", got.Parameters, got.Warnings)
		}
		return f.tasks
	}
	extra := eSteps("information") - eSteps("")
	t.Log(extra, "E-steps")
	if extra < parameters || extra > parameters*3/2 {
		t.Errorf("the intervals of %d parameters take %d E-steps", parameters, extra)
	}
}
