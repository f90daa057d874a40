package trellis_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

// halves has x near 0 for so many rows and then near 100 for as many, so that the states are certain.
func halves(rows int) *series.Batch {
	rng := rand.New(rand.NewPCG(1, 1))
	return series.OfNumbers("x", valuesOf(2*rows, func(t int) float64 { return float64(100*(t/rows)) + rng.NormFloat64() })...)
}

func valuesOf[T any](rows int, value func(t int) T) []T {
	values := make([]T, rows)
	for t := range values {
		values[t] = value(t)
	}
	return values
}

func beside(batches ...*series.Batch) *series.Batch {
	all := batches[0]
	for _, b := range batches[1:] {
		all = must(all.Beside(b))
	}
	return all
}

func withY(y trellis.BlockOptions) trellis.FitOptions {
	if y.Columns == nil {
		y.Columns = []string{"y"}
	}
	return trellis.FitOptions{States: 2, Blocks: []trellis.BlockOptions{{Columns: []string{"x"}}, y}}
}

// Each state has 99 visits, so a chance's floor is 1/200.
func TestWhatTrainingNeverShowedGetsItsFloor(t *testing.T) {
	counts := series.OfNumbers("y", valuesOf(198, func(t int) float64 { return float64(t / 99 * (t % 2)) })...)
	amounts := series.OfNumbers("y", valuesOf(198, func(t int) float64 { return float64(1 + t%3) })...)
	letters := series.OfSymbols("y", valuesOf(198, func(t int) string { return string("abcd"[t/99*(t%4)]) })...)
	tens := series.OfNumbers("tens", slices.Repeat([]float64{10}, 198)...)
	for _, c := range []struct {
		block      trellis.BlockOptions
		data       *series.Batch
		read       func(emission.Spec) []float64
		want       []float64
		parameters int
	}{
		{trellis.BlockOptions{Family: "poisson"}, counts, func(s emission.Spec) []float64 { return s.(emission.Poisson).Rate[0] }, []float64{0.005}, 2},
		{trellis.BlockOptions{Family: "negbinomial"}, counts, func(s emission.Spec) []float64 { return s.(emission.NegBinomial).Mean[0] }, []float64{0.005}, 4},
		{trellis.BlockOptions{Family: "bernoulli"}, counts, func(s emission.Spec) []float64 { return s.(emission.Bernoulli).P[0] }, []float64{0.005}, 2},
		{
			trellis.BlockOptions{Family: "binomial", Options: emission.Options{Trials: 10}}, counts,
			func(s emission.Spec) []float64 { return s.(emission.Binomial).P[0] }, []float64{0.5 / 991}, 2,
		},
		{trellis.BlockOptions{Family: "gamma"}, amounts, func(s emission.Spec) []float64 { return s.(emission.Gamma).Zero[1] }, []float64{0.005}, 4},
		{trellis.BlockOptions{}, letters, func(s emission.Spec) []float64 { return s.(emission.Categorical).Probs[0] }, []float64{0.9925, 0.0025, 0.0025, 0.0025}, 6},
		{
			trellis.BlockOptions{Family: "multinomial", Columns: []string{"y", "tens"}}, beside(counts, tens),
			func(s emission.Spec) []float64 { return s.(emission.Multinomial).Probs[0][:1] }, []float64{0.5 / 991}, 2,
		},
	} {
		data, o := beside(halves(99), c.data), withY(c.block)
		m := fitted(t, data, o)
		near(t, c.block.Family, c.read(m.Spec().Emissions[1]), c.want, 1e-9)
		near(t, "moves", slices.Concat(m.Spec().Transition...), []float64{98.0 / 99, 1.0 / 99, 0.005, 0.995}, 1e-9)
		near(t, "claimed", []float64{m.Summary().LogLik}, []float64{must(m.Score(data)).Total}, 1e-12)
		again := fitted(t, data, trellis.FitOptions{Init: m})
		if m.Summary().Parameters != 7+c.parameters || again.Summary().Parameters != 7+c.parameters {
			t.Errorf("%s: %d parameters, and %d from that model", c.block.Family, m.Summary().Parameters, again.Summary().Parameters)
		}
		o.Start = "free"
		free := fitted(t, data, o)
		near(t, "maximum", []float64{m.Summary().Maximum}, []float64{free.Summary().LogLik}, 1e-8)
		if back := free.Spec().Transition[1][0]; back > 1e-12 {
			t.Errorf("a free fit goes back with probability %v", back)
		}
	}
}

func TestFloorsSpareWhatIsDeclaredHeldOrTied(t *testing.T) {
	s := levels([]float64{1, 0, 0}, [][]float64{{0.8, 0.2, 0}, {1e-9, 0.9, 0.1}, {0, 0.5, 0.5}}, 0, 100, 100)
	s.Emissions = append(s.Emissions,
		emission.Poisson{Columns: []string{"y"}, Rate: [][]float64{{0}, {1}, {1}}},
		emission.Bernoulli{Columns: []string{"held"}, P: [][]float64{{1e-9}, {1e-9}, {1e-9}}},
		emission.Gamma{Columns: []string{"g"}, Mean: [][]float64{{1}, {1}, {1}}, Shape: [][]float64{{1}, {1}, {1}}, Zero: [][]float64{{0}, {0}, {0}}})
	zeros := make([]float64, 198)
	amounts := series.OfNumbers("g", valuesOf(198, func(t int) float64 { return float64(1 + t%3) })...)
	data := beside(halves(99), series.OfNumbers("y", zeros...), series.OfNumbers("held", zeros...), amounts)
	o := trellis.FitOptions{Init: must(trellis.New(s))}
	o.Hold, o.Ties = []string{"held"}, [][]string{s.States[1:]}
	got := fitted(t, data, o).Spec()
	near(t, "rates", slices.Concat(got.Emissions[1].(emission.Poisson).Rate...), []float64{0, 0.005, 0.005}, 1e-9)
	if got.Transition[0][2] != 0 || got.Transition[1][0] < 1.0/300 || got.Emissions[2].(emission.Bernoulli).P[0][0] != 1e-9 || got.Emissions[3].(emission.Gamma).Zero != nil {
		t.Errorf("%+v", got)
	}
	o.Hold = []string{"transition"}
	near(t, "held moves", fitted(t, data, o).Spec().Transition[1], must(trellis.New(s)).Spec().Transition[1], 0)
}

// The chain goes up just when z is above 1, and y counts only then, so both are all but 0 at the centre.
func TestAFloorAtTheCentreLeavesTheOtherRowsAlone(t *testing.T) {
	const rows = 2000
	rng := rand.New(rand.NewPCG(2, 2))
	z := valuesOf(rows, func(int) float64 { return rng.NormFloat64() })
	high := false
	x := valuesOf(rows, func(t int) float64 {
		high = high && rng.Float64() < 0.5 || !high && z[t] > 1
		return map[bool]float64{true: 100}[high] + rng.NormFloat64()
	})
	y := valuesOf(rows, func(t int) float64 { return math.Round(math.Exp(8 * (min(z[t], 3) - 2))) })
	data := beside(series.OfNumbers("x", x...), series.OfNumbers("y", y...), series.OfNumbers("z", z...))
	o := withY(trellis.BlockOptions{Family: "poisson", Options: emission.Options{Covariates: []string{"z"}}})
	o.Covariates = []string{"z"}
	m := fitted(t, data, o)
	least := 1 / (2 * (m.Summary().Shares[0]*rows + 1))
	near(t, "floor", m.Spec().Transition[0][1:], []float64{least}, 1e-6)
	for _, c := range [][3]float64{{0.5, 0, 0.05}, {1.5, 0.95, 1}} {
		row := beside(series.OfNumbers("x", 0), series.OfNumbers("y", 0), series.OfNumbers("z", c[0]))
		if up := must(m.Transitions(row, 0))[0][1]; up < c[1] || up > c[2] {
			t.Errorf("at z = %v the chain goes up with probability %v", c[0], up)
		}
	}
}

// Each of these is far below its floor at the centre, and the data show that it is.
func TestAFloorKeepsASteepEffectThatIsWellMeasured(t *testing.T) {
	const rows, rateSlope, moveSlope = 20000, 8, 15
	rng := rand.New(rand.NewPCG(4, 4))
	z := valuesOf(rows, func(int) float64 { return min(rng.NormFloat64(), 3) })
	high := false
	x := valuesOf(rows, func(t int) float64 {
		up := 1 / (1 + math.Exp(-moveSlope*(z[t]-1.5)))
		high = high && rng.Float64() < 0.5 || !high && rng.Float64() < up
		return map[bool]float64{true: 100}[high] + rng.NormFloat64()
	})
	y := valuesOf(rows, func(t int) float64 { return distuv.Poisson{Lambda: math.Exp(rateSlope * (z[t] - 2)), Src: rng}.Rand() })
	o := withY(trellis.BlockOptions{Family: "poisson", Options: emission.Options{Covariates: []string{"z"}}})
	o.Covariates, o.Starts = []string{"z"}, 4
	m := fitted(t, beside(series.OfNumbers("x", x...), series.OfNumbers("y", y...), series.OfNumbers("z", z...)), o)
	spec := m.Spec()
	shares := []float64{spec.Emissions[1].(emission.Poisson).Effects[1][0][0] / rateSlope, spec.Effects[0][0][1] / moveSlope}
	if slices.Min(shares) < 0.75 || slices.Max(shares) > 1.25 {
		t.Errorf("the effects are %v of the true ones", shares)
	}
	if cost := m.Summary().Maximum - m.Summary().LogLik; cost > 20 {
		t.Errorf("the floors cost %v", cost)
	}
}

func TestEachCategoryGetsAFloor(t *testing.T) {
	const rows = 400
	// The chain changes state only on a "b" day, and y counts only on a "c" day.
	day := series.OfSymbols("day", valuesOf(rows, func(t int) string { return string("baac"[t%4]) })...)
	rng := rand.New(rand.NewPCG(3, 3))
	x := series.OfNumbers("x", valuesOf(rows, func(t int) float64 { return float64(100*(t/8%2)) + rng.NormFloat64() })...)
	y := series.OfNumbers("y", valuesOf(rows, func(t int) float64 { return float64(t % 4 / 3 * 7) })...)
	o := withY(trellis.BlockOptions{Family: "poisson", Options: emission.Options{Covariates: []string{"day"}}})
	o.Covariates = []string{"day"}
	data := beside(x, y, day)
	m := fitted(t, data, o)
	const least = 1.0 / 402
	poisson := m.Spec().Emissions[1].(emission.Poisson)
	rate, effects := poisson.Rate[0][0], poisson.Effects[0][0]
	near(t, "rates", []float64{rate, rate * math.Exp(effects[0]), rate * math.Exp(effects[1])}, []float64{least, least, 7}, 1e-5)
	var ups []float64
	for row := range 4 {
		ups = append(ups, must(m.Transitions(data, row))[0][1])
	}
	near(t, "moves", ups, []float64{0.5, least, least, least}, 1e-4)
}

func TestAPriorProtectsSparseCounts(t *testing.T) {
	y := series.OfNumbers("y", valuesOf(200, func(t int) float64 { return float64(t / 150 * 2) })...)
	o := withY(trellis.BlockOptions{Family: "poisson"})
	o.Priors.Worth, o.Start = 4, "free"
	rates := fitted(t, beside(halves(100), y), o).Spec().Emissions[1].(emission.Poisson).Rate
	near(t, "rates", slices.Concat(rates...), []float64{2.0 / 104, 102.0 / 104}, 1e-3) // the prior widens x too, which blurs the states a little
}
