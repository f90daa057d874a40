package trellis_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/binding"
	"github.com/trellis-hmm/trellis/series"
)

// levels is a model of one Gaussian column, with unit spread.
func levels(start []float64, transition [][]float64, means ...float64) trellis.Spec {
	n := len(means)
	block := emission.Gaussian{Columns: []string{"x"}, Mean: fill(n, 1, func(i, _ int) float64 { return means[i] }), SD: fill(n, 1, func(_, _ int) float64 { return 1 })}
	return trellis.Spec{States: names("s", n+1)[1:], Start: start, Transition: transition, Emissions: []emission.Spec{block}}
}

func twoLevels() trellis.Spec {
	return levels([]float64{0.6, 0.4}, [][]float64{{0.9, 0.1}, {0.2, 0.8}}, 0, 3)
}

func simulated(s trellis.Spec, seed, sequences, length int) (*series.Batch, []int32) {
	like := series.OfNumbers("z", fill(1, sequences*length, func(_, t int) float64 { return math.Sin(float64(t) * 0.7) })[0]...)
	like.Lengths = slices.Repeat([]int{length}, sequences)
	data, states, err := must(trellis.New(s)).Simulate(like, rand.New(rand.NewPCG(uint64(seed), 31)))
	return must(data, err), states
}

func levelsOf(m *trellis.Model) emission.Gaussian { return m.Spec().Emissions[0].(emission.Gaussian) }

func meansOf(m *trellis.Model) []float64 { return slices.Concat(levelsOf(m).Mean...) }

func TestLabelsAreCounted(t *testing.T) {
	data := must(series.OfSymbols("word", "a", "a", "b", "b", "a").Beside(series.OfSymbols("tag", "Y", "Y", "Y", "X", "X")))
	for pseudocount, c := range map[float64]float64{0: 0.1, 2: 2, -1: 0} {
		o := trellis.FitOptions{Labels: "tag", NoFloors: true}
		o.Priors.Pseudocount = pseudocount
		s := fitted(t, data, o).Spec()
		if !slices.Equal(s.States, []string{"X", "Y"}) {
			t.Fatalf("the states are %v", s.States)
		}
		near(t, "moves", slices.Concat(s.Transition...), slices.Concat(normalised([][]float64{{1 + c, c}, {1 + c, 2 + c}})...), 1e-12)
		near(t, "symbols", slices.Concat(s.Emissions[0].(emission.Categorical).Probs...), slices.Concat(normalised([][]float64{{1 + c, 1 + c}, {2 + c, 1 + c}})...), 1e-12)
		near(t, "start", s.Start, []float64{0.25, 0.75}, 1e-12)
	}
}

func TestAFewLabelsNameTheStates(t *testing.T) {
	truth := levels([]float64{1, 0, 0}, [][]float64{{0.9, 0.05, 0.05}, {0.05, 0.9, 0.05}, {0.05, 0.05, 0.9}}, 8, 0, 4)
	data, states := simulated(truth, 1, 1, 3000)
	labels := make([]string, len(states))
	for step := 0; step < len(labels); step += 100 {
		labels[step] = []string{"high", "low", ""}[states[step]]
	}
	m := fitted(t, must(data.Beside(series.OfSymbols("label", labels...))), trellis.FitOptions{Labels: "label", States: 3})
	if !slices.Equal(m.States(), []string{"high", "low", "s3"}) {
		t.Fatalf("the states are %v", m.States())
	}
	near(t, "means", meansOf(m), []float64{8, 0, 4}, 0.1)
}

func TestTopologiesAndEndStates(t *testing.T) {
	truth := levels([]float64{1, 0, 0, 0}, [][]float64{{0.9, 0.1, 0, 0}, {0, 0.9, 0.1, 0}, {0, 0, 0.9, 0.1}, {0, 0, 0, 1}}, 5, 0, 5, -4)
	truth.End = []string{"s4"}
	for _, sequences := range []int{60, 2500} { // the second is raced on a sample
		data, states := simulated(truth, 2, sequences, 40)
		if states[39] != 3 {
			t.Fatalf("a simulated sequence ends in %d", states[39])
		}
		m := fitted(t, data, trellis.FitOptions{States: 4, Structure: trellis.Structure{Topology: "left-to-right", End: truth.End}})
		near(t, "means", meansOf(m), []float64{5, 0, 5, -4}, 0.15)
		s := m.Spec()
		if !slices.Equal(s.Start, truth.Start) || !slices.Equal(s.End, truth.End) || s.Transition[0][2] != 0 || s.Transition[2][1] != 0 || len(s.Fit.Warnings) > 0 {
			t.Errorf("the fit is %+v, %v", s, s.Fit.Warnings)
		}
		if stream := m.NewStream(0); stream.Score(data.Slice(0, 3)) != nil || stream.Ended() == nil {
			t.Error("three steps reach the fourth state")
		}
	}
	ladder := levels([]float64{1, 0, 0, 0}, [][]float64{{0.8, 0.2, 0, 0}, {0.1, 0.8, 0.1, 0}, {0, 0.1, 0.8, 0.1}, {0, 0, 0.2, 0.8}}, 4, 0, 8, 12)
	data, _ := simulated(ladder, 3, 1, 2000)
	m := fitted(t, data, trellis.FitOptions{States: 4, Structure: trellis.Structure{Topology: "banded"}})
	if want := must(must(trellis.New(ladder)).Score(data)).Total; m.Summary().Maximum < want || m.Spec().Transition[0][2] != 0 || m.Summary().Parameters != 3+6+8 {
		t.Errorf("the banded fit is %+v, and the truth scores %v", m.Summary(), want)
	}
}

func TestHeldAndTiedParameters(t *testing.T) {
	data, _ := simulated(twoLevels(), 4, 5, 200)
	start := levels([]float64{0.5, 0.5}, [][]float64{{0.5, 0.5}, {0.5, 0.5}}, -0.5, 2)
	m := fitted(t, data, trellis.FitOptions{Init: must(trellis.New(start)), Structure: trellis.Structure{Hold: []string{"start", "transition", "x.mean"}}})
	if s := m.Spec(); !slices.Equal(s.Start, start.Start) || s.Transition[1][0] != 0.5 || !slices.Equal(meansOf(m), []float64{-0.5, 2}) || levelsOf(m).SD[0][0] == 1 || s.Fit.Parameters != 2 {
		t.Errorf("the fit is %+v", s)
	}
	m = fitted(t, data, trellis.FitOptions{States: 3, Structure: trellis.Structure{Ties: [][]string{{"s1", "s3"}}, Start: "uniform"}})
	if means := meansOf(m); means[0] != means[2] || math.Abs(math.Abs(means[0]-means[1])-3) > 0.3 || m.Summary().Parameters != 6+4 || m.Spec().Start[0] != 1.0/3 {
		t.Errorf("the means are %v, in %+v", means, m.Summary())
	}
}

// A general optimiser, which knows only the score, finds the same top.
func TestStationaryStartAndPriorsReachTheirMaximum(t *testing.T) {
	const pseudocount, sticky = 2, 15
	data, _ := simulated(levels([]float64{0.95, 0.05}, [][]float64{{0.7, 0.3}, {0.1, 0.9}}, 0, 3), 5, 80, 4)
	chain := func(x []float64) trellis.Spec {
		a, b := 1/(1+math.Exp(-x[0])), 1/(1+math.Exp(-x[1]))
		return levels([]float64{b / (a + b), a / (a + b)}, [][]float64{{1 - a, a}, {b, 1 - b}}, 0, 3)
	}
	best := must(optimize.Minimize(optimize.Problem{Func: func(x []float64) float64 {
		p := chain(x).Transition
		return -must(must(trellis.New(chain(x))).Score(data)).Total - pseudocount*math.Log(p[0][1]*p[1][0]) - (pseudocount+sticky)*math.Log(p[0][0]*p[1][1])
	}}, []float64{0, 0}, nil, nil))
	s := fitted(t, data, trellis.FitOptions{Init: must(trellis.New(chain([]float64{0, 0}))), Tolerance: 1e-10, Structure: trellis.Structure{
		Start: "stationary", Hold: []string{"emissions"}, Priors: trellis.Priors{Pseudocount: pseudocount, Sticky: sticky},
	}}).Spec()
	near(t, "start and moves", slices.Concat(append(s.Transition, s.Start)...), slices.Concat(append(chain(best.X).Transition, chain(best.X).Start)...), 1e-4)
}

func TestWeightsAreRepeats(t *testing.T) {
	data, _ := simulated(withCovariate(twoLevels()), 6, 12, 50)
	repeated, weights := data.Slice(0, 0), series.OfNumbers("w")
	repeated.Numbers.Values = nil
	for s := range 12 {
		weights.Numbers.Values = append(weights.Numbers.Values, slices.Repeat([]float64{float64(s % 4)}, 50)...)
		for range s % 4 {
			repeated.Append(data.Slice(50*s, 50*s+50))
			repeated.Lengths = append(repeated.Lengths, 50)
		}
	}
	o := trellis.FitOptions{Init: must(trellis.New(withCovariate(twoLevels()))), Plain: true, MaxIterations: 4}
	want := fitted(t, repeated, o)
	o.Weights = "w"
	got := fitted(t, must(data.Beside(weights)), o)
	numbers := func(m *trellis.Model) []float64 {
		s := m.Spec()
		return slices.Concat(s.Start, s.Transition[0], s.Effects[0][1], meansOf(m), []float64{s.Fit.Maximum, s.Fit.BIC})
	}
	near(t, "weighted fit", numbers(got), numbers(want), 1e-9)
	weights.Numbers.Values[77] = 9
	if place := series.PlaceOf(errorOf(trellis.Fit(t.Context(), must(data.Beside(weights)), o))); place == nil || place.Row != 77 {
		t.Errorf("a weight that changes is placed at %v", place)
	}
}

func withCovariate(s trellis.Spec) trellis.Spec {
	s.Covariates, s.Effects = []series.Covariate{{Column: "z"}}, [][][]float64{{{0, 1.5}, {-1, 0}}}
	return s
}

func TestCovariatesAreLearnedInAnyUnit(t *testing.T) {
	data, _ := simulated(withCovariate(twoLevels()), 7, 2, 6000)
	o := trellis.FitOptions{States: 2, Covariates: []string{"z"}}
	m := fitted(t, data, o)
	near(t, "effects", slices.Concat(m.Spec().Effects[0]...), []float64{0, 1.5, -1, 0}, 0.15)
	moves := must(m.Transitions(data, 2))
	for row := 1; row < len(data.Numbers.Values); row += 2 {
		data.Numbers.Values[row] = 1e9 - 1e4*data.Numbers.Values[row]
	}
	other := fitted(t, data, o)
	near(t, "maximum", []float64{other.Summary().Maximum}, []float64{m.Summary().Maximum}, 1e-8)
	near(t, "moves", slices.Concat(must(other.Transitions(data, 2))...), slices.Concat(moves...), 1e-3)

	data.Numbers.Values[2*41+1] = math.NaN()
	for _, err := range []error{errorOf(trellis.Fit(t.Context(), data, o)), errorOf(other.Score(data)), errorOf(other.Decode(data))} {
		if e, ok := errors.AsType[*series.ValueError](err); !ok || e.Row != 41 || e.Column != "z" {
			t.Errorf("a missing covariate gives %v", err)
		}
	}
}

// With every label known, a category's effect is the log of a ratio of odds.
func TestACategoryGivesItsOwnCounts(t *testing.T) {
	tags, seasons := strings.Fields("a a a b a b b a a b b b b a a a b"), strings.Fields("u u u u u u u u u v v v v v v v v")
	data := must(must(series.OfSymbols("tag", tags...).Beside(series.OfSymbols("season", seasons...))).Beside(series.OfSymbols("seen", tags...)))
	o := trellis.FitOptions{Labels: "tag", Covariates: []string{"season"}, Tolerance: 1e-12}
	o.Priors.Pseudocount = -1
	m := fitted(t, data, o)
	near(t, "in u", slices.Concat(must(m.Transitions(data, 1))...), []float64{3.0 / 5, 2.0 / 5, 2.0 / 3, 1.0 / 3}, 1e-6)
	near(t, "in v", slices.Concat(must(m.Transitions(data, 9))...), []float64{2.0 / 4, 2.0 / 4, 1.0 / 4, 3.0 / 4}, 1e-6)
}

func TestPerfectSeparationIsFiniteAndWarned(t *testing.T) {
	truth := withCovariate(twoLevels())
	floats.Scale(1e4, truth.Effects[0][0])
	data, _ := simulated(truth, 8, 1, 600)
	m := fitted(t, data, trellis.FitOptions{States: 2, Covariates: []string{"z"}, Intervals: "information"})
	if s := m.Spec(); len(s.Fit.Warnings) != 1 || !strings.Contains(s.Fit.Warnings[0], `"s1": the covariates predict`) || !(s.Effects[0][0][1] < 1e6) || !s.Fit.Converged {
		t.Errorf("the effects are %v, with %+v", s.Effects, s.Fit)
	}
}

func TestContradictoryOptionsAreRefused(t *testing.T) {
	data, _ := simulated(twoLevels(), 9, 1, 50)
	init := must(trellis.New(twoLevels()))
	for cause, o := range map[string]trellis.FitOptions{
		"starting model that": {States: 2, Structure: trellis.Structure{Hold: []string{"start"}}},
		`no "x.rate"`:         {Init: init, Structure: trellis.Structure{Hold: []string{"x.rate"}}},
		"own topology":        {Init: init, Structure: trellis.Structure{Topology: "banded"}},
		`has "s3"`:            {States: 2, Structure: trellis.Structure{End: []string{"s3"}}},
		`"s1" twice`:          {States: 2, Structure: trellis.Structure{Ties: [][]string{{"s1", "s1"}}}},
		"no one stationary":   {States: 2, Covariates: []string{"z"}, Structure: trellis.Structure{Start: "stationary"}},
		"each of the 2":       {States: 2, Structure: trellis.Structure{Priors: trellis.Priors{Start: []float64{1}}}},
		"must be from 0":      {States: 2, Structure: trellis.Structure{Priors: trellis.Priors{Sticky: math.NaN()}}},
		"weighted sequences":  {States: 2, Weights: "w", Intervals: "bootstrap"},
	} {
		if e, ok := errors.AsType[trellis.OptionError](errorOf(trellis.Fit(t.Context(), data, o))); !ok || !strings.Contains(e.Error(), cause) {
			t.Errorf("%q is refused with %q", cause, e)
		}
	}
}

func TestOneIterationObeysItsStructure(t *testing.T) {
	// The levels are so far apart that the path is certain: low, low, high, low.
	m := must(trellis.New(levels([]float64{0.5, 0.5}, [][]float64{{0.5, 0.5}, {0.5, 0.5}}, 0, 100)))
	structure := trellis.Structure{Hold: []string{"start", "sd"}, Priors: trellis.Priors{Sticky: 2}}
	next, _, err := binding.ReestimateUnder(new(trellis.Workspace), m, series.OfNumbers("x", 1, 2, 99, 6), structure)
	s := must(next, err).Spec()
	near(t, "chain", slices.Concat(s.Start, s.Transition[0], s.Transition[1]), []float64{0.5, 0.5, 0.75, 0.25, 1. / 3, 2. / 3}, 1e-12)
	near(t, "levels", slices.Concat(meansOf(next), slices.Concat(levelsOf(next).SD...)), []float64{3, 99, 1, 1}, 1e-12)
}
