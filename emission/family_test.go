package emission_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/binding"
	"github.com/trellis-hmm/trellis/series"
)

func TestEveryFamilyHasACase(t *testing.T) {
	tested := []string{"scores", "word", "geometric", "wald"} // by their own tests, and the examples
	for _, c := range familyCases() {
		tested = append(tested, c.spec.Family())
	}
	slices.Sort(tested)
	if !slices.Equal(slices.Compact(tested), emission.Names()) {
		t.Errorf("the families are %v, and the cases cover %v", emission.Names(), tested)
	}
}

func TestDensities(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand) {
			for _, missing := range []float64{0, 0.3} {
				rows := draw(rng, block, 90, missing)[2:]
				for step, got := range logDensities(block, 2, rows) {
					for j := range got {
						expect(t, fmt.Sprint("the log-density of ", rows[step]), got[j], c.density(j, rows[step]), 1e-11)
					}
				}
				tile := tileOf(rows)
				out := make([]float64, 2*tile.Cells())
				expect(t, "the number of allocations", testing.AllocsPerRun(3, func() { block.LogDensities(tile, out) }), 0, 0)
			}
		})
	})
}

// numbersIn lists all the parameters of a spec.
func numbersIn(v reflect.Value) (numbers []float64) {
	switch v.Kind() {
	case reflect.Float64:
		return []float64{v.Float()}
	case reflect.Slice:
		for i := range v.Len() {
			numbers = append(numbers, numbersIn(v.Index(i))...)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			numbers = append(numbers, numbersIn(v.Field(i))...)
		}
	default:
	}
	return numbers
}

func expectSpec(t *testing.T, got, want emission.Spec, tolerance float64) {
	t.Helper()
	have, wanted := numbersIn(reflect.ValueOf(got)), numbersIn(reflect.ValueOf(want))
	expect(t, "the number of parameters", float64(len(have)), float64(len(wanted)), 0)
	for i := range wanted {
		if !(math.Abs(have[i]-wanted[i]) <= tolerance*max(math.Abs(wanted[i]), 0.25)) {
			t.Fatalf("parameter %d differs between\n%v and\n%v", i, got, want)
		}
	}
}

// startFor goes from a blank block to a start that has a third of its states wrong.
func startFor(rng *rand.Rand, c familyCase, block emission.Block, rows table) emission.Block {
	blank, profiles := blankFor(c, batchOf(block, rows))
	if c.options.Covariates != nil { // with the case's own centres, so that the parameters compare
		blank = must(block.WithParameters(parameters(blank)))
	}
	pooled, _ := update(blank, 1, 1, rows, first, profiles)
	start, _ := update(must(pooled.WithParameters(slices.Repeat(parameters(pooled), 2))), 2, 1, rows, func(step int) int {
		return stateAt(step) ^ rng.IntN(3)/2
	}, profiles)
	if c.options.Components > 1 { // which has local optima that only a search escapes
		start, _ = update(block, 2, 1, rows, func(step int) int { return stateAt(step) ^ rng.IntN(20)/19 }, profiles)
	}
	return start
}

func TestEMRecoversParameters(t *testing.T) {
	forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand) {
		for _, missing := range []float64{0, 0.15} {
			rows := draw(rng, block, 24000, missing)
			data, model := batchOf(block, rows), modelOf(startFor(rng, c, block, rows[:1000]).Spec())
			var w trellis.Workspace
			for iteration, last := 0, -inf; ; iteration++ {
				next, loglik, err := binding.Reestimate(&w, model, data)
				if err != nil || !(loglik > last-1e-7) || iteration > 80 {
					t.Fatalf("iteration %d went from %v to %v: %v", iteration, last, loglik, err)
				}
				if loglik < last+1e-2 {
					break
				}
				model, last = next, loglik
			}
			expectSpec(t, model.Blocks()[0].Spec(), c.spec, 0.15)
		}
	})
}

// Learning must end where no parameter can be bettered, and at the same place on every path.
func TestUpdateFindsTheMaximum(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand) {
			rows := draw(rng, block, 400, 0.1)
			likelihood := func(b emission.Block) (sum float64) {
				for step, densities := range logDensities(b, 2, rows) {
					sum += densities[stateAt(step)]
				}
				return sum
			}
			fitted, collapsed := update(block, 2, 70, rows, stateAt, nil)
			expect(t, "the number of collapsed states", float64(len(collapsed)), 0, 0)
			best := likelihood(fitted)
			if best < likelihood(block) {
				t.Fatalf("the fit has %v, and the truth %v", best, likelihood(block))
			}
			values, scales := fitted.Parameters()
			for at := range 2 * len(values) {
				moved := slices.Clone(values)
				if c.options.Covariance == "tied" || c.options.Covariance == "spherical" || math.IsInf(moved[at/2], 0) {
					continue // a move would break the tie or the zero
				}
				moved[at/2] += 1e-5 * scales[at/2] * float64(at%2*2-1)
				if got := likelihood(must(fitted.WithParameters(moved))); got > best+1e-10 {
					t.Errorf("moving parameter %d of %v gains %v", at/2, fitted.Spec(), got-best)
				}
			}
		})
	})
}

func TestStateWithoutDataStays(t *testing.T) {
	forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand) {
		unmoved, _ := update(block, 2, 1, draw(rng, block, 50, 1), stateAt, nil)
		expectSpec(t, unmoved.Spec(), c.spec, 0)
		next, _ := update(block, 2, 1, draw(rng, block, 50, 0), first, nil)
		if before, after := block.Describe(1), next.Describe(1); after != before && !strings.HasPrefix(c.name, "gaussian tied") || next.Describe(0) == block.Describe(0) {
			t.Errorf("only the first state should change, from %v to %v", c.spec, next.Spec())
		}
	})
}

func TestRoundTrips(t *testing.T) {
	forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, _ *rand.Rand) {
		var file bytes.Buffer
		if err := modelOf(c.spec).Save(&file); err != nil {
			t.Fatal(err)
		}
		if got := must(trellis.Load(&file)).Spec().Emissions[0]; !reflect.DeepEqual(got, c.spec) {
			t.Errorf("loaded %#v, want %#v", got, c.spec)
		}
		values, scales := block.Parameters()
		expectSpec(t, must(block.WithParameters(values)).Spec(), c.spec, 1e-13)
		expect(t, "the number of scales", float64(len(scales)), float64(len(values)), 0)
		expect(t, "freedom", float64(block.Freedom()), float64(c.freedom), 0)
		if ordered := values[0] < values[len(values)/2]; !ordered && c.name != "categorical" && c.name != "multinomial" {
			t.Errorf("the lower state does not come first by %v", values)
		}
	})
}

func TestWildParametersAndDataGiveNoNaN(t *testing.T) {
	sizes := []float64{0, 5e-324, 1e-200, 1e-9, 0.5, 1 - 0x1p-53, 1, 12, 30, 345, 2000, 1e9, 1 << 53, 1e150, math.MaxFloat64}
	onEveryPath(t, func(t *testing.T) {
		forEachCase(t, func(t *testing.T, _ familyCase, block emission.Block, rng *rand.Rand) {
			wild := func() float64 { return sizes[rng.IntN(len(sizes))] * float64(rng.IntN(2)*2-1) }
			rows := draw(rng, block, 64, 0.1)
			for _, x := range rows {
				for i, f := range block.Fields() {
					if v := wild(); f.Symbols == nil && block.Fields()[i-f.Lag].Domain.Allows(v) && !math.IsNaN(x[i]) {
						x[i] = v
					}
				}
			}
			for range 150 {
				values := parameters(block)
				for range 3 {
					values[rng.IntN(len(values))] = wild()
				}
				b, err := block.WithParameters(values)
				if err != nil {
					continue
				}
				next, _ := update(b, 2, 1, rows, stateAt, nil)
				expectSound(t, rng, b, rows)
				expectSound(t, rng, next, rows)
			}
		})
	})
}

func expectSound(t *testing.T, rng *rand.Rand, b emission.Block, rows table) {
	t.Helper()
	if _, err := b.Spec().Build(2); err != nil {
		t.Fatalf("%v is not valid: %v", b.Spec(), err)
	}
	for step, got := range logDensities(b, 2, rows) {
		if !(got[0] < inf && got[1] < inf) {
			t.Fatalf("%v gives %v for %v", b.Spec(), got, rows[step])
		}
	}
	if x := draw(rng, b, 1, 0)[0][0]; math.IsNaN(x) || !b.Fields()[0].Domain.Allows(x) {
		t.Fatalf("%v draws %v", b.Spec(), x)
	}
	if m, ok := b.(emission.Marginals); ok {
		if x := rows[rng.IntN(len(rows))][0]; !math.IsNaN(x) {
			expect(t, fmt.Sprint("the CDF of ", b.Spec(), " at ", x), m.Marginal(0, 0).CDF(x), 0.5, 0.5)
		}
	}
}

func TestMarginalsMatchSamples(t *testing.T) {
	forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand) {
		marginals, ok := block.(emission.Marginals)
		if ok == slices.Contains([]string{"categorical", "multinomial", "ar"}, c.name) && c.options.Covariates == nil || ok && c.options.Covariates != nil {
			t.Fatalf("having marginals is %v", ok)
		}
		const n = 4000
		rows := draw(rng, block, 2*n, 0)
		for at := 0; ok && at < 4; at++ {
			var sample []float64
			for step, x := range rows {
				if stateAt(step) == at/2 {
					sample = append(sample, x[at%2])
				}
			}
			slices.Sort(sample)
			m := marginals.Marginal(at/2, at%2)
			mean, sd := stat.MeanStdDev(sample, nil)
			if c.name == "vonmises" {
				mean = stat.CircularMean(sample, nil)
			}
			expect(t, "the mean's error, in standard errors", (m.Mean()-mean)/sd*math.Sqrt(n), 0, 4)
			for k := 0; k < n; k += n / 20 {
				expect(t, fmt.Sprint("the CDF at ", sample[k]), m.CDF(sample[k]), stat.CDF(sample[k], stat.Empirical, sample, nil), 2/math.Sqrt(n))
			}
			expect(t, "the CDF at -Inf", m.CDF(-inf), 0, 1e-14)
			expect(t, "the CDF at +Inf", m.CDF(inf), 1, 1e-14)
		}
	})
}

func TestValuesOutsideTheSupportAreRefused(t *testing.T) {
	forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand) {
		for _, x := range c.outside {
			rows := draw(rng, block, 30, 0)
			rows[16][0] = x
			data := batchOf(block, rows)
			blankFor(c, data) // must leave the value for the query to name
			_, err := modelOf(c.spec).Score(data)
			if e, ok := errors.AsType[*series.ValueError](err); !ok || e.Step != 17 || e.Column != "x" {
				t.Errorf("%v gives the error %v", x, err)
			}
		}
	})
}

func TestBadSpecsNameTheirField(t *testing.T) {
	x, one, bad := xy[:1], table{{1}}, table{{-1}}
	half := table{{0.5, 0.5}}
	for _, c := range []struct {
		field string
		spec  emission.Spec
	}{
		{"probs[0]", emission.Categorical{Columns: x, Symbols: xy, Probs: table{{1, 1}}}},
		{"sd[0][0]", emission.Gaussian{Columns: x, Mean: one, SD: bad}},
		{"rate[0][0]", emission.Poisson{Columns: x, Rate: bad}},
		{"p[0][0]", emission.Bernoulli{Columns: x, P: table{{2}}}},
		{"trials", emission.Binomial{Columns: x, P: one}},
		{"columns", emission.Multinomial{Columns: x, Probs: one}},
		{"size", emission.NegBinomial{Columns: x, Mean: one}},
		{"df[0][0]", emission.Student{Columns: x, Location: one, Scale: one, DF: table{{1e9}}}},
		{"zero[0]", emission.Gamma{Columns: x, Mean: one, Shape: one, Zero: half}},
		{"sdlog[0][0]", emission.LogNormal{Columns: x, MeanLog: bad, SDLog: bad}},
		{"mean[0][0]", emission.Exponential{Columns: x, Mean: table{{0}}}},
		{"mean[0][0]", emission.Beta{Columns: x, Mean: one, Precision: one}},
		{"concentration[0][0]", emission.VonMises{Columns: x, Mean: bad, Concentration: bad}},
		{"weights", emission.Mixture{Columns: x}},
		{"mean", emission.Mixture{Columns: x, Weights: half, Mean: cube{one}}},
		{"sd[0][1][0]", emission.Mixture{Columns: x, Weights: half, Mean: cube{{{0}, {1}}}, SD: cube{{{1}, {0}}}}},
		{"coefficients", emission.AR{Columns: x, Intercept: one, SD: one}},
		{"coefficients[0][1]", emission.AR{Columns: xy, Intercept: half, SD: half, Coefficients: cube{{{1}, {1, 2}}}}},
		{"columns", emission.Scores{Columns: xy}},
	} {
		_, err := c.spec.Build(1)
		if e, ok := errors.AsType[*emission.SpecError](err); !ok || e.Field != c.field {
			t.Errorf("%#v gives the error %v, want one in %s", c.spec, err, c.field)
		}
	}
}
