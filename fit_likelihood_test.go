package trellis_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/learn"
	"github.com/trellis-hmm/trellis/internal/modeltest"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// nearby gives values a little way from the model's own, so that no term of the gradient vanishes.
func nearby(l *trellis.Likelihood) []float64 {
	values := l.Values()
	for k := range values {
		values[k] += 0.05 * math.Sin(float64(k+1))
	}
	return values
}

// checkGradient compares the gradient with central differences.
func checkGradient(t *testing.T, l *trellis.Likelihood) {
	t.Helper()
	const h = 1e-5
	values := nearby(l)
	_, gradient, err := l.Gradient(values)
	check(t, err)
	at := func(k int, offset float64) float64 {
		moved := slices.Clone(values)
		moved[k] += offset
		logLik, _, err := l.Gradient(moved)
		check(t, err)
		return logLik
	}
	names := l.Names()
	for k, got := range gradient {
		want := (at(k, h) - at(k, -h)) / (2 * h)
		if !(math.Abs(got-want) < 2e-6*(1+math.Abs(want))) {
			t.Errorf("the derivative in %s is %v, and differences give %v", names[k], got, want)
		}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(gradient) {
		t.Errorf("the names of %d parameters are %v", len(gradient), names)
	}
}

// checkPlainLikelihood also compares the value with the score of the model at the same values.
func checkPlainLikelihood(t *testing.T, m *trellis.Model, data *series.Batch, o trellis.LikelihoodOptions) {
	t.Helper()
	l := must(m.NewLikelihood(data, o))
	checkGradient(t, l)
	logLik, _, err := l.Gradient(nearby(l))
	check(t, err)
	near(t, "the log-likelihood", []float64{logLik}, []float64{must(must(l.Model(nearby(l))).Score(data)).Total}, 1e-10)
}

// sampleOf draws data from a model. Bare scores cannot be drawn, so it makes those up.
func sampleOf(m *trellis.Model) *series.Batch {
	data := modeltest.Sample(m, 120)
	if m.Blocks()[0].Spec().Family() == "scores" {
		for i := range data.Numbers.Values {
			data.Numbers.Values[i] = math.Sin(float64(i))
		}
	}
	return data
}

func TestTheGradientOfEveryFamily(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/models/*.json")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			m := must(trellis.Load(bytes.NewReader(must(os.ReadFile(path)))))
			data := sampleOf(m)
			checkPlainLikelihood(t, m, data, trellis.LikelihoodOptions{})
			l := must(m.NewLikelihood(data, trellis.LikelihoodOptions{}))
			logLik, _, err := l.Gradient(l.Values())
			check(t, err)
			near(t, "the model's own log-likelihood", []float64{logLik}, []float64{must(m.Score(data)).Total}, 1e-10)
		})
	}
	for _, c := range truths() {
		t.Run(fmt.Sprint(c.spec.Family(), c.options.Covariance), func(t *testing.T) {
			m := evenChain(3, 0.8, c.spec)
			data := simulate(rand.New(rand.NewPCG(1, 2)), m, 120, 0.1)
			checkPlainLikelihood(t, m, data, trellis.LikelihoodOptions{})
			o := trellis.LikelihoodOptions{Structure: trellis.Structure{Ties: [][]string{{"s2", "s1"}}, Priors: trellis.Priors{Pseudocount: 0.7}}}
			checkGradient(t, must(m.NewLikelihood(data, o)))
		})
	}
}

// ring is a sparse chain that stays, or goes on to the next state.
func ring(n int) trellis.Spec {
	moves := fill(n, n, func(i, j int) float64 { return map[int]float64{0: 0.7, 1: 0.3}[(j-i+n)%n] })
	means := fill(1, n, func(_, j int) float64 { return float64(j % 5) })[0]
	return levels(slices.Repeat([]float64{1 / float64(n)}, n), moves, means...)
}

func TestTheGradientOfEveryFormOfMoves(t *testing.T) {
	even := []float64{0.25, 0.25, 0.25, 0.25}
	twoClasses := [][]float64{{0.4, 0.3, 0.1, 0.2}, {0, 1, 0, 0}, {0, 0, 0.6, 0.4}, {0, 0, 0.3, 0.7}}
	withZeros := [][]float64{{0.2, 0.7, 0.1, 0}, {0.1, 0.8, 0, 0.1}, {0.5, 0, 0, 0.5}, {0.1, 0.2, 0.3, 0.4}}
	logitWithZeros := levels(even, withZeros, 0, 1, 2, 3)
	logitWithZeros.Covariates = []series.Covariate{{Column: "z", Centre: 0.2}}
	for name, s := range map[string]trellis.Spec{
		"dense": twoLevels(), "zeros": levels(even, withZeros, 0, 1, 2, 3), "sparse": ring(40),
		"two closed classes": levels(even, twoClasses, 0, 1, 2, 3),
		"logit":              withCovariate(twoLevels()), "logit with zeros": logitWithZeros,
	} {
		t.Run(name, func(t *testing.T) {
			m := must(trellis.New(s))
			data, _ := simulated(s, 1, 12, 10)
			checkPlainLikelihood(t, m, data, trellis.LikelihoodOptions{})
			o := trellis.LikelihoodOptions{Structure: trellis.Structure{Priors: trellis.Priors{Pseudocount: 0.5, Sticky: 2}}}
			checkGradient(t, must(m.NewLikelihood(data, o)))
			if s.Covariates == nil {
				checkPlainLikelihood(t, m, data, trellis.LikelihoodOptions{Structure: trellis.Structure{Start: "stationary"}})
			}
		})
	}
}

func TestTheGradientUnderEveryRuleAndOnEverySource(t *testing.T) {
	defer func(rows int) { stream.MostRows = rows }(stream.MostRows)
	stream.MostRows = 250
	f := &far{data: farData().Head(700)}
	tables := trellis.Priors{Start: []float64{2, -0.5, 1}, Transition: [][]float64{{1, 2, -0.5}, {0, 3, 1}, {2, 0, 1}}}
	for _, family := range []string{"gaussian", "ar", "mixture", "student"} {
		o := trellis.FitOptions{States: 3, Blocks: blockOfX(family), Starts: 1, MaxIterations: 1}
		spread := map[bool]string{false: "sd", true: "scale"}[family == "student"]
		cases := map[string]trellis.LikelihoodOptions{
			"labels and weights": {Labels: "label", Weights: "w"},
			"unlabelled weight":  {Labels: "label", Weights: "w", UnlabelledWeight: new(0.3), Structure: trellis.Structure{End: []string{"s1", "s2", "s3"}}},
			"end and ties":       {Structure: trellis.Structure{End: []string{"s2"}, Ties: [][]string{{"s3", "s1"}}, Start: "uniform"}},
			"held spread":        {Structure: trellis.Structure{Hold: []string{spread, "start"}}},
			"held moves":         {Structure: trellis.Structure{Hold: []string{"transition"}, Start: "stationary"}},
			"tables":             {Structure: trellis.Structure{Hold: []string{"emissions"}, Priors: tables}},
			"stationary":         {Weights: "w", Structure: trellis.Structure{Start: "stationary", Priors: tables}},
		}
		if family == "gaussian" || family == "mixture" {
			cases["worth"] = trellis.LikelihoodOptions{Structure: trellis.Structure{Priors: trellis.Priors{Worth: 3}}}
		}
		if family == "ar" {
			o.Covariates = []string{"z"}
			delete(cases, "held moves")
			delete(cases, "stationary")
		}
		m := must(trellis.Fit(t.Context(), f.data, o))
		for name, o := range cases {
			t.Run(family+", "+name, func(t *testing.T) {
				inMemory := must(m.NewLikelihood(f.data, o))
				checkGradient(t, inMemory)
				for source, l := range map[string]*trellis.Likelihood{
					"archive": must(trellis.LikelihoodOfSource(m, archiveOf(t, f.data), o)),
					"remote":  must(trellis.LikelihoodOfRemote(t.Context(), m, f.remote(700), o)),
				} {
					near(t, source, valueAndGradient(t, l), valueAndGradient(t, inMemory), 1e-7)
				}
			})
		}
	}
}

func valueAndGradient(t *testing.T, l *trellis.Likelihood) []float64 {
	logLik, gradient, err := l.Gradient(nearby(l))
	check(t, err)
	return append(gradient, logLik)
}

// archiveOf adds sequences of 100 steps in halves, so that some of them cross from one block to the next.
func archiveOf(t *testing.T, data *series.Batch) learn.Source {
	archive := stream.NewArchive(math.MaxInt)
	t.Cleanup(func() { check(t, archive.Close()) })
	for from := 0; from < data.Steps(); from += 50 {
		half := data.Slice(from, from+50)
		half.Names = []string{fmt.Sprint(from / 100)}
		check(t, archive.Add(half))
	}
	return &learn.Archive{Archive: archive}
}

func TestALikelihoodListsOnlyWhatIsFree(t *testing.T) {
	s := levels([]float64{1, 0}, [][]float64{{0.9, 0.1}, {0, 1}}, 0, 3)
	data, states := simulated(s, 1, 1, 30)
	m := must(trellis.New(s))
	l := must(m.NewLikelihood(data, trellis.LikelihoodOptions{Structure: trellis.Structure{Hold: []string{"sd"}}}))
	if want := []string{"log transition[s1][s2]", "x.mean[s1]", "x.mean[s2]"}; !slices.Equal(l.Names(), want) {
		t.Errorf("the names are %q", l.Names())
	}
	near(t, "values", l.Values(), []float64{math.Log(0.1), 0, 3}, 1e-15)

	labels := series.OfSymbols("label")
	labels.Symbols.Alphabets[0], labels.Symbols.Codes = m.States(), states
	data = must(data.Beside(labels))
	held := must(m.HeldTo("label"))
	l = must(held.NewLikelihood(data, trellis.LikelihoodOptions{}))
	logLik, _, err := l.Gradient(l.Values())
	check(t, err)
	near(t, "with labels", []float64{logLik}, []float64{must(held.Score(data)).Total}, 1e-12)
}

func TestALikelihoodRefusesBadInput(t *testing.T) {
	m := must(trellis.New(twoLevels()))
	data, _ := simulated(twoLevels(), 1, 1, 30)
	_, err := m.NewLikelihood(series.OfNumbers("y", 1, 2), trellis.LikelihoodOptions{})
	wantError[*series.ColumnError](t, err, `"x"`)
	_, err = m.NewLikelihood(nil, trellis.LikelihoodOptions{})
	wantError[series.ShapeError](t, err, "no rows")
	_, err = m.NewLikelihood(data, trellis.LikelihoodOptions{Structure: trellis.Structure{Hold: []string{"rate"}}})
	wantError[trellis.OptionError](t, err, "to hold")
	l := must(m.NewLikelihood(data, trellis.LikelihoodOptions{}))
	_, _, err = l.Gradient([]float64{1})
	wantError[trellis.OptionError](t, err, "1 values for the 7")
	values := l.Values()
	values[3] = math.NaN()
	_, err = l.Model(values)
	wantError[trellis.OptionError](t, err, "x.mean[s1] is NaN")
}

func TestExtremeValuesGiveAnErrorOrFiniteNumbers(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/models/*.json")) {
		m := must(trellis.Load(bytes.NewReader(must(os.ReadFile(path)))))
		l := must(m.NewLikelihood(sampleOf(m), trellis.LikelihoodOptions{}))
		for k, name := range l.Names() {
			for _, extreme := range []float64{-1e300, -800, -50, 50, 800, 1e300} {
				values := l.Values()
				values[k] = extreme
				logLik, gradient, err := l.Gradient(values)
				if err != nil {
					continue
				}
				if slices.ContainsFunc(append(gradient, logLik), func(v float64) bool { return math.IsNaN(v - v) }) {
					t.Errorf("%s with %s at %v gives %v and %v", path, name, extreme, logLik, gradient)
				}
				if _, err := l.Model(values); err != nil {
					t.Errorf("%s with %s at %v has a likelihood, and no model: %v", path, name, extreme, err)
				}
			}
		}
	}
}
