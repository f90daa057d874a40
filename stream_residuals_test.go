package trellis_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/modeltest"
	"github.com/trellis-hmm/trellis/series"
)

func twoRegimes(blocks ...emission.Spec) *trellis.Model {
	return must(trellis.New(trellis.Spec{
		States: []string{"a", "b"}, Start: []float64{0.3, 0.7}, Transition: [][]float64{{0.9, 0.1}, {0.25, 0.75}}, Emissions: blocks,
	}))
}

// Three sequences arrive mixed, in uneven batches, beside the textbook's recursion on each.
func TestResidualsMatchThePlainFormula(t *testing.T) {
	intercepts, slopes, sds, rates, heads := []float64{0, 2}, []float64{0.5, -0.3}, []float64{1, 2}, []float64{2, 6}, []float64{0.2, 0.7}
	m := twoRegimes(
		emission.Categorical{Columns: []string{"coin"}, Symbols: []string{"h", "t"}, Probs: [][]float64{{0.2, 0.8}, {0.7, 0.3}}},
		emission.Poisson{Columns: []string{"n"}, Rate: [][]float64{{2}, {6}}},
		emission.AR{Columns: []string{"x"}, Intercept: [][]float64{{0}, {2}}, Coefficients: [][][]float64{{{0.5}}, {{-0.3}}}, SD: [][]float64{{1}, {2}}},
	)
	if got := m.ResidualColumns(); !slices.Equal(got, []string{"n", "x"}) {
		t.Fatalf("columns %v", got)
	}
	rng, stream, moves := rand.New(rand.NewPCG(1, 2)), m.NewStream(0), m.Spec().Transition
	priors, last := [][]float64{{0.3, 0.7}, {0.3, 0.7}, {0.3, 0.7}}, []float64{math.NaN(), math.NaN(), math.NaN()}
	for range 30 {
		batch := m.Schema().Empty()
		var want []float64
		for range 1 + rng.IntN(20) {
			id, count, x, coin := rng.IntN(3), float64(rng.IntN(9)), 2*rng.NormFloat64(), rng.IntN(2)
			if rng.IntN(8) == 0 {
				x = math.NaN()
			}
			batch.Names, batch.Lengths = append(batch.Names, string(rune('p'+id))), append(batch.Lengths, 1)
			batch.Numbers.Values, batch.Symbols.Codes = append(batch.Numbers.Values, count, x), append(batch.Symbols.Codes, int32(coin))
			var countLevel, xLevel float64
			next := make([]float64, 2)
			for j, p := range priors[id] {
				counts, normal := distuv.Poisson{Lambda: rates[j]}, distuv.Normal{Mu: intercepts[j] + slopes[j]*last[id], Sigma: sds[j]}
				for k := range int(count) {
					countLevel += p * counts.Prob(float64(k))
				}
				countLevel, xLevel = countLevel+p*counts.Prob(count)/2, xLevel+p*normal.CDF(x)
				p *= counts.Prob(count) * math.Abs(float64(coin)-heads[j])
				if !math.IsNaN(xLevel) {
					p *= normal.Prob(x)
				}
				floats.AddScaled(next, p, moves[j])
			}
			floats.Scale(1/floats.Sum(next), next)
			priors[id], last[id] = next, x
			want = append(want, math.Sqrt2*math.Erfinv(2*countLevel-1), math.Sqrt2*math.Erfinv(2*xLevel-1))
		}
		same := func(a, b float64) bool { return math.Abs(a-b) < 1e-8 || math.IsNaN(a) && math.IsNaN(b) }
		if got := must(stream.Residuals(batch)); !slices.EqualFunc(got, want, same) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	}
}

func TestResidualsOfSimulatedDataAreStandardNormal(t *testing.T) {
	const steps = 4000
	for _, family := range []string{"ar", "beta", "exponential", "gaussian", "gaussian_covariates", "lognormal", "mixture", "student", "vonmises"} {
		file := must(os.Open("testdata/models/" + family + ".json"))
		m := must(trellis.Load(file))
		if err := file.Close(); err != nil {
			t.Fatal(err)
		}
		all, columns := must(m.NewStream(0).Residuals(modeltest.Sample(m, steps))), m.ResidualColumns()
		for i, column := range columns {
			var z []float64
			for row := 10; row < steps; row++ { // past any lags
				z = append(z, all[row*len(columns)+i])
			}
			memory, distance := stat.Correlation(z[1:], z[:len(z)-1], nil), 0.0
			for rank, v := range slices.Sorted(slices.Values(z)) {
				distance = max(distance, math.Abs(distuv.UnitNormal.CDF(v)-(float64(rank)+0.5)/float64(len(z))))
			}
			// Chance passes each bound about once in a thousand times.
			if root := math.Sqrt(steps); !(distance < 1.95/root && math.Abs(memory) < 3.3/root) {
				t.Errorf("%s, %s: Kolmogorov distance %.4f, autocorrelation %.4f", family, column, distance, memory)
			}
		}
	}
}

// With a covariate that swings the moves, only each row's own matrix leaves no trace of it in the residuals.
func TestResidualsFollowMovesThatVary(t *testing.T) {
	const steps = 5000
	spec := twoRegimes(emission.Gaussian{Columns: []string{"x"}, Mean: [][]float64{{0}, {4}}, SD: [][]float64{{1}, {1}}}).Spec()
	spec.Covariates, spec.Effects = []series.Covariate{{Column: "wind"}}, [][][]float64{{{0, 3}, {0, 3}}}
	m, rng := must(trellis.New(spec)), rand.New(rand.NewPCG(5, 6))
	wind := fill(1, steps, func(_, _ int) float64 { return rng.NormFloat64() })[0]
	data, _, err := m.Simulate(series.OfNumbers("wind", wind...), rng)
	if err != nil {
		t.Fatal(err)
	}
	var z []float64
	for stream := m.NewStream(0); len(z) < steps; {
		z = append(z, must(stream.Residuals(data.Slice(len(z), len(z)+2)))...)
	}
	if mean, sd := stat.MeanStdDev(z, nil); !(math.Abs(mean) < 0.05 && math.Abs(sd-1) < 0.04 && math.Abs(stat.Correlation(z, wind, nil)) < 0.05) {
		t.Errorf("mean %v, sd %v, correlation %v", mean, sd, stat.Correlation(z, wind, nil))
	}
}

func TestResidualsAtTheEdges(t *testing.T) {
	x, both := []string{"x"}, func(v float64) [][]float64 { return [][]float64{{v}, {v}} }
	normal, counts := emission.Gaussian{Columns: x, Mean: both(0), SD: both(1)}, emission.Poisson{Columns: x, Rate: both(900)}
	for _, c := range []struct {
		block       emission.Spec
		value, want float64
	}{
		{normal, 30, 30}, {normal, -30, -30}, {normal, 1e100, 37.047}, {normal, -1e100, -37.047},
		{counts, 1e6, 8.210}, {counts, 0, -37.047},
		{emission.Gamma{Columns: x, Mean: both(1), Shape: both(2), Zero: both(0.05)}, 0, -1.960},
		{emission.VonMises{Columns: x, Mean: both(0), Concentration: both(0)}, 1.5 * math.Pi, -0.674},
	} {
		got := must(twoRegimes(c.block).NewStream(0).Residuals(series.OfNumbers("x", c.value)))
		if !(math.Abs(got[0]-c.want) < 1e-3) {
			t.Errorf("%s at %v: got %v, want %v", c.block.Family(), c.value, got, c.want)
		}
	}
	turns := twoRegimes(emission.VonMises{Columns: x, Mean: both(0), Concentration: both(1)})
	if got := must(turns.NewStream(0).Residuals(series.OfNumbers("x", math.Pi))); !math.IsNaN(got[0]) {
		t.Errorf("an about-turn has the residual %v", got)
	}
	coin := twoRegimes(emission.Categorical{Columns: x, Symbols: []string{"h"}, Probs: both(1)})
	if _, err := coin.NewStream(0).Residuals(series.OfSymbols("x", "h")); !errors.Is(err, trellis.ErrNoResiduals) {
		t.Errorf("symbols: %v", err)
	}
}
