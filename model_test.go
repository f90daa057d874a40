package trellis_test

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/binding"
	"github.com/trellis-hmm/trellis/series"
)

func TestBadSpecsNameTheirField(t *testing.T) {
	edges := func(list ...trellis.Edge) func(*trellis.Spec) {
		return func(s *trellis.Spec) { s.Transition, s.Edges = nil, list }
	}
	stay := trellis.Edge{From: "rain", To: "rain", P: 0.5}
	for _, c := range []struct {
		field string
		spoil func(*trellis.Spec)
	}{
		{"states", func(s *trellis.Spec) { s.States[1] = "rain" }},
		{"start", func(s *trellis.Spec) { s.Start = []float64{1} }},
		{"start", func(s *trellis.Spec) { s.Start[0] = math.NaN() }},
		{"transition", func(s *trellis.Spec) { s.Transition = s.Transition[:1] }},
		{"transition[1]", func(s *trellis.Spec) { s.Transition[1][0] = 0.4 }},
		{"transition[0]", func(s *trellis.Spec) { s.Transition[0] = []float64{1.5, -0.5} }},
		{"edges", func(s *trellis.Spec) { s.Edges = []trellis.Edge{stay} }},
		{"edges[1]", edges(stay, trellis.Edge{From: "rain", To: "snow", P: 0.5})},
		{`edges from "rain"`, edges(stay, stay)},
		{`edges from "dry"`, edges(trellis.Edge{From: "rain", To: "dry", P: 1})},
		{"emissions", func(s *trellis.Spec) { s.Emissions = nil }},
		{"emissions[0]", func(s *trellis.Spec) { s.Emissions[0] = nil }},
		{"emissions[1].columns", func(s *trellis.Spec) { s.Emissions = append(s.Emissions, s.Emissions[0]) }},
	} {
		spec := umbrellaModel().Spec()
		c.spoil(&spec)
		_, err := trellis.New(spec)
		if e, ok := errors.AsType[*trellis.ModelError](err); !ok || e.Field != c.field {
			t.Errorf("got %v, want a fault in %s", err, c.field)
		}
	}
}

func TestBadDataGiveTypedErrors(t *testing.T) {
	spec := umbrellaModel().Spec()
	spec.Emissions = []emission.Spec{emission.Poisson{Columns: []string{"n"}, Rate: [][]float64{{1}, {5}}}}
	umbrella, counts := umbrellaModel(), must(trellis.New(spec))
	cut := func(b *series.Batch, lengths ...int) *series.Batch { b.Lengths = lengths; return b }
	at := func(sequence string, step int) func(error) bool {
		return func(err error) bool {
			e, ok := errors.AsType[*series.ValueError](err)
			return ok && e.Sequence == sequence && e.Step == step
		}
	}
	for name, c := range map[string]struct {
		model *trellis.Model
		data  *series.Batch
		is    func(error) bool
	}{
		"unknown symbol": {umbrella, cut(series.OfSymbols("umbrella", "yes", "no", "maybe"), 1, 2), at("2", 2)},
		"fraction":       {counts, series.OfNumbers("n", 1, 2.5), at("1", 2)},
		"negative":       {counts, series.OfNumbers("n", -1), at("1", 1)},
		"infinite":       {counts, series.OfNumbers("n", 1, 1, math.Inf(1)), at("1", 3)},
		"no column":      {counts, series.OfNumbers("m", 1), isA[*series.ColumnError]},
		"wrong kind":     {umbrella, series.OfNumbers("umbrella", 1), isA[*series.ColumnError]},
		"no rows":        {counts, series.OfNumbers("n"), isA[series.ShapeError]},
		"wrong lengths":  {counts, cut(series.OfNumbers("n", 1, 2, 3), 1, 1), isA[series.ShapeError]},
	} {
		m, data := c.model, c.data
		for i, err := range []error{
			errorOf(m.Score(data)), errorOf(m.Decode(data)), errorOf(m.Filter(data)), errorOf(m.Smooth(data)), errorOf(m.Tables(data)),
			errorOf(trellis.Fit(t.Context(), data, trellis.FitOptions{Init: m})),
		} {
			if !c.is(err) {
				t.Errorf("%s: call %d gives %#v", name, i, err)
			}
		}
	}
}

func TestARefusedStepLeavesTheFilterAsItWas(t *testing.T) {
	f := umbrellaModel().NewFilter()
	if !isA[*series.ValueError](f.Observe(nil, "maybe")) || !isA[series.ShapeError](f.Observe([]float64{1})) || f.Observe(nil, "yes") != nil {
		t.Fatal("want two refusals, and then a step")
	}
	near(t, "steps, belief and likelihood", []float64{float64(f.Steps()), f.Belief()[0], f.LogLikelihood()}, []float64{1, 9. / 11, math.Log(0.55)}, 1e-14)
}

func TestTheFilterFollowsDensitiesThatLeap(t *testing.T) {
	m, values := must(trellis.New(twoLevels())), []float64{1, 8.5, 1, 9, 14, 2, -50, -50.1, 1.5, 1e4, math.NaN(), 0, 1e9, 3, 1}
	onEveryPath(t, func(t *testing.T) {
		f := m.NewFilter()
		for step := range values {
			check(t, f.Observe(values[step:][:1]))
			whole := must(m.Filter(series.OfNumbers("x", values[:step+1]...)))
			near(t, "belief", f.Belief(), whole.At(step), 1e-13)
			near(t, "likelihood", []float64{f.LogLikelihood() / whole.Total}, []float64{1}, 1e-13)
		}
	})
}

// Each state of a ring emits its own number, so the only plausible path is known. A table of moves would take 80 GB.
func TestAHundredThousandStates(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	const n, sd = 100_000, 0.05
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	spec := trellis.Spec{States: names("s", n), Start: slices.Repeat([]float64{1. / n}, n)}
	for i, from := range spec.States {
		for ahead, p := range []float64{0.5, 0.3, 0.2} {
			spec.Edges = append(spec.Edges, trellis.Edge{From: from, To: spec.States[(i+ahead)%n], P: p})
		}
	}
	spec.Emissions = []emission.Spec{emission.Gaussian{
		Columns: []string{"x"}, Mean: fill(n, 1, func(i, _ int) float64 { return float64(i) }), SD: slices.Repeat([][]float64{{sd}}, n),
	}}
	m := must(trellis.Load(saved(must(trellis.New(spec)))))
	want := []int32{n - 3, n - 3, n - 1, 0, 2}
	data := series.OfNumbers("x", n-3, n-3, n-1, 0, 2)
	logLik := math.Log(0.5*0.2*0.3*0.2/n) - 5*math.Log(sd*math.Sqrt(2*math.Pi))

	path, smoothed := must(m.Decode(data)), must(m.Smooth(data))
	if !slices.Equal(path.States, want) || !slices.Equal(smoothed.Best(), want) {
		t.Errorf("the paths are %v and %v, want %v", path.States, smoothed.Best(), want)
	}
	next, old, err := binding.Reestimate(new(trellis.Workspace), m, data)
	near(t, "scores", []float64{must(m.Score(data)).Total, path.Total, smoothed.Total, old}, slices.Repeat([]float64{logLik}, 4), 1e-11)
	learned := must(next, err).Spec().Edges[3*(n-3):]
	near(t, "learned moves", []float64{learned[0].P, learned[1].P, learned[2].P}, []float64{0.5, 0, 0.5}, 1e-12)
	runtime.ReadMemStats(&after)
	if after.TotalAlloc-before.TotalAlloc > 2<<30 {
		t.Errorf("allocated %d MB in all", (after.TotalAlloc-before.TotalAlloc)>>20)
	}
}

func TestStaysAndShares(t *testing.T) {
	spec := umbrellaModel().Spec()
	spec.Transition = [][]float64{{0.9, 0.1}, {0.4, 0.6}}
	m := must(trellis.New(spec))
	near(t, "stays", m.ExpectedStays(), []float64{10, 2.5}, 1e-14)
	near(t, "shares", m.LongRunShares(), []float64{0.8, 0.2}, 1e-14)
	spec.Transition[1] = []float64{0, 1}
	near(t, "stays with a trap", must(trellis.New(spec)).ExpectedStays(), []float64{10, math.Inf(1)}, 1e-14)
}
