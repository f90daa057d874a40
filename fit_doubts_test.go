package trellis_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

func wantError[E error](t *testing.T, err error, words ...string) {
	t.Helper()
	_, typed := errors.AsType[E](err)
	if !typed || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		t.Errorf("got %v; want a %T with %q", err, *new(E), words)
	}
}

// Each family must take an option and be changed by it, or refuse it by name.
func TestNoOptionIsIgnored(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	column := func(name string, value func() float64) *series.Batch {
		return series.OfNumbers(name, valuesOf(60, func(int) float64 { return value() })...)
	}
	bit := func() float64 { return float64(rng.IntN(2)) }
	data := beside(column("u", rng.Float64), column("v", rng.Float64), column("a", bit), column("b", bit), column("z", rng.NormFloat64),
		series.OfSymbols("s", valuesOf(60, func(int) string { return pick(rng, "on", "off") })...))
	columns := map[string][]string{"categorical": {"s"}, "word": {"s"}}
	for _, name := range []string{"bernoulli", "binomial", "multinomial", "poisson", "negbinomial"} {
		columns[name] = []string{"a", "b"}
	}
	for _, name := range slices.DeleteFunc(emission.Names(), func(name string) bool { return name == "scores" }) {
		base := trellis.FitOptions{States: 2, Starts: 1, MaxIterations: 3, Blocks: []trellis.BlockOptions{{Columns: columns[name], Family: name}}}
		if columns[name] == nil {
			base.Blocks[0].Columns = []string{"u", "v"}
		}
		if name == "binomial" {
			base.Shared.Trials = 2
		}
		plain := saved(fitted(t, data, base)).String()
		for option, set := range map[string]func(*emission.Options, *trellis.Priors){
			"covariance": func(o *emission.Options, _ *trellis.Priors) { o.Covariance = "full" },
			"components": func(o *emission.Options, _ *trellis.Priors) { o.Components = 3 },
			"order":      func(o *emission.Options, _ *trellis.Priors) { o.Order = 2 },
			"trials":     func(o *emission.Options, _ *trellis.Priors) { o.Trials = 5 },
			"unknown":    func(o *emission.Options, _ *trellis.Priors) { o.Unknown = "?" },
			"unit":       func(o *emission.Options, _ *trellis.Priors) { o.Unit = "degrees" },
			"covariates": func(o *emission.Options, _ *trellis.Priors) { o.Covariates = []string{"z"} },
			"prior":      func(_ *emission.Options, p *trellis.Priors) { p.Worth = 5 },
		} {
			shared, own := base, base
			own.Blocks = slices.Clone(base.Blocks)
			set(&shared.Shared, &shared.Priors)
			set(&own.Blocks[0].Options, &own.Priors)
			for word, o := range map[string]trellis.FitOptions{"option " + strings.Replace(option, "covariates", "regress", 1): shared, option: own} {
				m, err := trellis.Fit(t.Context(), data, o)
				if err != nil {
					wantError[trellis.OptionError](t, err, word)
				} else if saved(m).String() == plain {
					t.Errorf("%s ignores %s", name, option)
				}
			}
		}
	}
	o := trellis.FitOptions{States: 1, Blocks: []trellis.BlockOptions{{Columns: []string{"u"}}, {Columns: []string{"v"}, Family: "gamma"}}}
	o.Shared.Covariates = []string{"z"}
	if w := fitted(t, data, o).Summary().Warnings; len(w) != 1 || !strings.Contains(w[0], `regress skips "v"`) {
		t.Errorf("warnings %q", w)
	}
}

func TestACodeForAMissingValueStopsTheFit(t *testing.T) {
	for _, c := range []struct {
		low, high, value float64
		stops            bool
	}{
		{15, 35, -999, true},
		{15, 35, 99, true},
		{15, 35, float64(float32(999.9)), true},
		{-3, 3, -99.99, true},
		{0, 5, -9, true},
		{0, 50000, -999, true},
		{15, 35, -32768, true},
		{15, 35, 1e9, true},
		{15, 35, 9.969209968386869e36, true},
		{200, 600, 999, false},
		{1010, 1020, 999, false},
		{15, 35, 998, false},
		{15, 35, 990, false},
		{0, 2, 9, false},
		{-800, 800, -999, false},
	} {
		x := valuesOf(100, func(t int) float64 { return c.low + (c.high-c.low)*float64(t*37%100)/99 })
		x[40] = c.value
		o := trellis.FitOptions{States: 1}
		_, err := trellis.Fit(t.Context(), series.OfNumbers("x", x...), o)
		doubt, stopped := errors.AsType[*trellis.CodeError](err)
		if stopped != c.stops || stopped && (doubt.Code != c.value || series.PlaceOf(err).Step != 41) {
			t.Errorf("%v among %v to %v: %v", c.value, c.low, c.high, err)
		}
		o.Keep = []float64{c.value}
		fitted(t, series.OfNumbers("x", x...), o)
	}
}

func TestDegreesAreRefusedUntilNamedAndThenUsed(t *testing.T) {
	const degree = math.Pi / 180
	rng := rand.New(rand.NewPCG(5, 5))
	inDegrees := valuesOf(300, func(t int) float64 { return float64(100+150*(t/50%2)) + 20*rng.NormFloat64() })
	degrees := series.OfNumbers("x", inDegrees...)
	radians := series.OfNumbers("x", valuesOf(300, func(t int) float64 { return inDegrees[t] * degree })...)
	o := trellis.FitOptions{States: 2, Blocks: blockOfX("vonmises"), Tolerance: 1e-10}
	_, err := trellis.Fit(t.Context(), degrees, o)
	wantError[*series.ValueError](t, err, "degrees")
	want := fitted(t, radians, o)
	_, err = want.Score(degrees)
	wantError[*series.ValueError](t, err, "degrees")

	o.Shared.Unit = "degrees"
	got := must(trellis.Load(saved(fitted(t, degrees, o))))
	results := func(m *trellis.Model, data *series.Batch, unit float64) []float64 {
		spec, stream := m.Spec().Emissions[0].(emission.VonMises), m.NewStream(1)
		values := must(stream.Residuals(data))
		for f := range must(stream.Forecast("1", 0.3)) {
			values = append(values, f.Numbers[0].Mean*unit, f.Numbers[0].Quantiles[0]*unit)
			break
		}
		sample, _ := must(m.NewSampler(rand.New(rand.NewPCG(1, 1)))).Next(1)
		return append(values, spec.Mean[0][0]*unit, spec.Concentration[0][0], sample.Numbers.Values[0]*unit, m.Summary().Maximum-300*math.Log(unit))
	}
	near(t, "results", results(got, degrees, degree), results(want, radians, 1), 1e-6)
}

func TestImpossibleNamesTheColumnAndTheValue(t *testing.T) {
	s := levels([]float64{1, 0}, [][]float64{{1, 0}, {0, 1}}, 0, 1)
	s.Emissions = append(s.Emissions,
		emission.Poisson{Columns: []string{"a", "b"}, Rate: [][]float64{{1, 0}, {1, 0}}},
		emission.Categorical{Columns: []string{"c"}, Symbols: []string{"yes", "no"}, Probs: [][]float64{{1, 0}, {0.5, 0.5}}})
	m := must(trellis.New(s))
	for want, row := range map[string]struct {
		b float64
		c string
	}{`gives 3 in column "b"`: {3, "no"}, `gives "no" in column "c"`: {0, "no"}} {
		data := beside(series.OfNumbers("x", 0, 0), series.OfNumbers("a", 1, 2), series.OfNumbers("b", 0, row.b), series.OfSymbols("c", "yes", row.c))
		_, err := m.Decode(data)
		for _, err := range []error{err, m.NewFilter().Observe([]float64{0, 2, row.b}, row.c)} {
			if err == nil || !strings.HasSuffix(err.Error(), want) {
				t.Errorf("%v; want %s", err, want)
			}
		}
	}
}

func TestOnlyWhatTheDataSpeakToIsCounted(t *testing.T) {
	gappy := halves(50)
	gappy.Numbers.Values[10] = math.NaN()
	o := trellis.FitOptions{States: 1, Blocks: []trellis.BlockOptions{{Columns: []string{"x"}, Family: "ar", Options: emission.Options{Order: 3}}}}
	s := fitted(t, gappy, o).Summary()
	near(t, "steps and BIC", []float64{float64(s.Steps), s.BIC}, []float64{93, 5*math.Log(93) - 2*s.Maximum}, 1e-12)
	gappy.Lengths = slices.Repeat([]int{2}, 50)
	_, err := trellis.Fit(t.Context(), gappy, o)
	wantError[*series.ColumnError](t, err, `"x"`, "no row")

	singles := halves(50)
	singles.Lengths = slices.Repeat([]int{1}, 100)
	s = fitted(t, singles, trellis.FitOptions{States: 2, Intervals: "information"}).Summary()
	for _, i := range s.Intervals {
		if i.Unidentified != strings.HasPrefix(i.Parameter, "transition") || i.Boundary {
			t.Errorf("%+v", i)
		}
	}
	if s.Parameters != 5 || len(s.Intervals) != 10 {
		t.Errorf("%d parameters, %d intervals", s.Parameters, len(s.Intervals))
	}

	z := valuesOf(100, func(t int) float64 { return math.Sin(float64(t)) })
	twice := beside(halves(50), series.OfNumbers("z", z...), series.OfNumbers("far", valuesOf(100, func(t int) float64 { return 1e6 + 2*z[t] })...))
	o = trellis.FitOptions{States: 2, Covariates: []string{"z", "far"}, Shared: emission.Options{Covariates: []string{"z", "far"}}}
	if got := fitted(t, twice, o).Summary().Parameters; got != 1+2*2+2*3 {
		t.Errorf("a covariate given twice over makes %d parameters", got)
	}
}

func TestIntervalsBeyondTheLimitAreRefusedBeforeTheFit(t *testing.T) {
	o := trellis.FitOptions{States: 2, MaxStates: 45, Intervals: "information"}
	o.Progress = func(trellis.Progress) { t.Fatal("the fit has begun") }
	_, err := trellis.Fit(t.Context(), halves(100), o)
	wantError[trellis.OptionError](t, err, "2114 free parameters")
}

func TestTheBootstrapDropsCollapsedRefits(t *testing.T) {
	for _, i := range fitted(t, lastColumn("examples/nile.csv"), trellis.FitOptions{States: 2, Intervals: "bootstrap"}).Summary().Intervals {
		if strings.Contains(i.Parameter, ".sd") && !(i.Low > i.Estimate/3 && i.High < 2*i.Estimate) {
			t.Errorf("%+v", i)
		}
	}
}

func TestTheBootstrapKeepsAMultinomialsTotals(t *testing.T) {
	data := beside(series.OfNumbers("a", slices.Repeat([]float64{30, 0}, 25)...), series.OfNumbers("b", slices.Repeat([]float64{70, 0}, 25)...))
	o := trellis.FitOptions{States: 1, Intervals: "bootstrap", Blocks: []trellis.BlockOptions{{Columns: []string{"a", "b"}, Family: "multinomial"}}}
	if ratio := fitted(t, data, o).Summary().Intervals[0].SE / math.Sqrt(0.3*0.7/2500); math.Abs(ratio-1) > 0.1 {
		t.Errorf("the standard error is %v times the true one", ratio)
	}
}

// With one start a search seldom finds the best of four states, so only EM from the smaller models keeps the order.
func TestCovariatesNeverLowerTheMaximum(t *testing.T) {
	data := lastColumn("examples/gnp.csv")
	blocks := []trellis.BlockOptions{{Columns: data.Numbers.Columns}}
	data = beside(data, series.OfNumbers("z", valuesOf(data.Steps(), func(t int) float64 { return math.Sin(float64(t * t)) })...))
	for seed := range uint64(3) {
		maximum := func(onMoves, onBlocks []string) float64 {
			o := trellis.FitOptions{States: 3, Blocks: blocks, Starts: 1, Seed: seed, MaxIterations: 15, Covariates: onMoves}
			o.Shared.Covariates = onBlocks
			return fitted(t, data, o).Summary().Maximum
		}
		z := []string{"z"}
		plain, moves, means, both := maximum(nil, nil), maximum(z, nil), maximum(nil, z), maximum(z, z)
		if min(moves, means) < plain-1e-9 || both < max(moves, means)-1e-9 {
			t.Errorf("seed %d: %v without, %v and %v with one, %v with both", seed, plain, moves, means, both)
		}
	}
}
