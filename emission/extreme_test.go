package emission_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/binding"
	"github.com/trellis-hmm/trellis/series"
)

// The long constants in this file are the textbook formulae, worked to 60 digits by mpmath.

func TestExtremeDensities(t *testing.T) {
	x := xy[:1]
	onEveryPath(t, func(t *testing.T) {
		for _, c := range []struct {
			spec emission.Spec
			x    []float64
			want float64
		}{
			{emission.Poisson{Columns: x, Rate: table{{1e9}}}, []float64{1000030000}, -11.730581951603712},
			{emission.Poisson{Columns: x, Rate: table{{3}}}, []float64{1e9}, -18624653562.558872},
			{emission.Binomial{Columns: x, Trials: 1e9, P: table{{0.3}}}, []float64{300020000}, -11.452635483351232},
			{emission.Binomial{Columns: x, Trials: 1e9, P: table{{1e-9}}}, []float64{0}, -1.0000000005},
			{emission.Binomial{Columns: x, Trials: 1024, P: table{{0.5}}}, []float64{500}, -3.9727725961408282},
			{emission.NegBinomial{Columns: x, Mean: table{{2}}, Size: table{{3}}}, []float64{1e9}, -916290692.6532475},
			{emission.NegBinomial{Columns: x, Mean: table{{1e9}}, Size: table{{1e8}}}, []float64{1000100000}, -12.93413106989544},
			{emission.NegBinomial{Columns: x, Mean: table{{250}}, Size: table{{1e8}}}, []float64{255}, -3.7395682135265016},
			{emission.NegBinomial{Columns: x, Mean: table{{250}}, Size: table{{1e8}}}, []float64{256}, -3.763284690143944},
			{emission.NegBinomial{Columns: x, Mean: table{{5}}, Size: table{{1e-8}}}, []float64{900}, -25.223077433787314},
			{emission.Student{Columns: x, Location: table{{0}}, Scale: table{{1}}, DF: table{{3}}}, []float64{1e9}, -81.69672762007293},
			{emission.Student{Columns: x, Location: table{{0}}, Scale: table{{1e-150}}, DF: table{{2}}}, []float64{1e150}, -1726.9388197455344},
			{emission.Student{Columns: x, Location: table{{1e9}}, Scale: table{{2}}, DF: table{{1e4}}}, []float64{1000000001}, -1.7371216511343701},
			{emission.Gamma{Columns: x, Mean: table{{1e9}}, Shape: table{{1e10}}}, []float64{1000010000}, -10.629285571830856},
			{emission.Gamma{Columns: x, Mean: table{{1e9}}, Shape: table{{300}}}, []float64{1.01e9}, -18.815441985400625},
			{emission.Gamma{Columns: x, Mean: table{{1}}, Shape: table{{2}}}, []float64{1e9}, -1999999977.8904397},
			{emission.Gamma{Columns: x, Mean: table{{1}}, Shape: table{{0.01}}}, []float64{5e-324}, 732.3501396222656},
			{emission.Gamma{Columns: x, Mean: table{{1e-100}}, Shape: table{{5000}}}, []float64{2e-100}, -1301.359093685592},
			{emission.Beta{Columns: x, Mean: table{{0.3}}, Precision: table{{1e9}}}, []float64{0.30001}, 9.984906997361914},
			{emission.Beta{Columns: x, Mean: table{{1e-9}}, Precision: table{{1e9}}}, []float64{2e-9}, 18.72326583794641},
			{emission.Beta{Columns: x, Mean: table{{0.5}}, Precision: table{{1}}}, []float64{1e-320}, 367.26889055963755},
			{emission.Beta{Columns: x, Mean: table{{0.4}}, Precision: table{{1000}}}, []float64{0.41}, 3.0331219473169364},
			{emission.VonMises{Columns: x, Mean: table{{1}}, Concentration: table{{2}}}, []float64{1e9}, -0.8378230056786835},
			{emission.VonMises{Columns: x, Mean: table{{1}}, Concentration: table{{1e10}}}, []float64{1.00001}, 10.09398693175067},
			{emission.VonMises{Columns: x, Mean: table{{-3.1}}, Concentration: table{{800}}}, []float64{3.1}, -0.3431113985803724},
			{emission.VonMises{Columns: x, Mean: table{{0}}, Concentration: table{{19.9}}}, []float64{0.2}, 0.17329801401001094},
			{emission.VonMises{Columns: x, Mean: table{{0}}, Concentration: table{{20}}}, []float64{0.2}, 0.17384406217121282},
			{emission.LogNormal{Columns: x, MeanLog: table{{0}}, SDLog: table{{100}}}, []float64{5e-324}, 711.2064121680729},
			{emission.Multinomial{Columns: xy, Probs: table{{0.25, 0.75}}}, []float64{250010000, 75e7}, -10.59359573493065},
			{emission.AR{Columns: x, Intercept: table{{3e8}}, Coefficients: cube{{{0.9, -0.2}}}, SD: table{{1}}}, []float64{1e9 + 1, 1e9 - 2, 1e9 + 0.5}, -5.1239385010082055},
			{emission.Gamma{Columns: x, Mean: table{{1}}, Shape: table{{0.5}}}, []float64{0}, -inf},
			{emission.Bernoulli{Columns: xy, P: table{{0, 1}}}, []float64{0, 1}, 0},
			{emission.Bernoulli{Columns: x, P: table{{1}}}, []float64{0}, -inf},
			{emission.NegBinomial{Columns: x, Mean: table{{0}}, Size: table{{1}}}, []float64{300}, -inf},
			{emission.Multinomial{Columns: xy, Probs: table{{0, 1}}}, []float64{0, nan}, 0},
			{emission.Multinomial{Columns: xy, Probs: table{{0, 1}}}, []float64{1, 3}, -inf},
		} {
			block := must(c.spec.Build(1))
			expect(t, c.spec.Family()+" "+block.Describe(0), logDensities(block, 1, table{c.x})[0][0], c.want, 1e-11)
		}
	})
}

func TestOneUpdateSolvesTheLikelihoodEquations(t *testing.T) {
	rows, x := table{{0.1}, {0.25}, {0.3}, {0.45}, {0.9}}, xy[:1]
	for _, want := range []emission.Spec{
		emission.Gamma{Columns: x, Mean: table{{0.4}}, Shape: table{{2.2094233160982673}}},
		emission.Beta{Columns: x, Mean: table{{0.42844074316399994}}, Precision: table{{2.5682819277252102}}},
		emission.VonMises{Columns: x, Mean: table{{0.396804657313785}}, Concentration: table{{13.813202120977566}}},
	} {
		blank, profiles := blankFor(familyCase{spec: want}, series.OfNumbers("x", slices.Concat(rows...)...))
		got, _ := update(blank, 1, 1, rows, first, profiles)
		expectSpec(t, got.Spec(), want, 1e-13)
	}
}

func TestUnitsAndOffsetsChangeNothing(t *testing.T) {
	forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand) {
		rows := draw(rng, block, 400, 0.05)
		fit := func(scale, offset float64) table {
			var moved table
			for _, x := range rows {
				moved = append(moved, slices.Clone(x))
				for i, v := range x {
					moved[len(moved)-1][i] = v*scale + offset
				}
			}
			blank, profiles := blankFor(c, batchOf(block, moved))
			fitted, _ := update(must(blank.WithParameters(slices.Repeat(parameters(blank), 2))), 2, 5, moved, stateAt, profiles)
			return logDensities(fitted, 2, moved)
		}
		same := func(got, want table, tolerance float64) {
			for step := range want {
				expect(t, "the log-odds of the states", got[step][0]-got[step][1], want[step][0]-want[step][1], tolerance)
			}
		}
		switch c.spec.Family() {
		case "gaussian", "mixture", "ar", "student":
			same(fit(1, 1e9), fit(1, 0), 1e-4) // the data themselves round by 1e-7
			fallthrough
		case "gamma", "lognormal", "exponential":
			same(fit(1e-30, 0), fit(1, 0), 1e-9)
		}
	})
}

func TestRandomWalkFarFromZeroIsLearned(t *testing.T) {
	ar := func(intercept, coefficient, sd float64) emission.Block {
		return must(emission.AR{Columns: xy[:1], Intercept: table{{intercept}}, Coefficients: cube{{{coefficient}}}, SD: table{{sd}}}.Build(1))
	}
	rng, x := rand.New(rand.NewPCG(3, 4)), 1e9
	var rows table
	for range 4000 {
		next := 1e8 + 0.9*x + rng.NormFloat64()
		rows, x = append(rows, []float64{next, x}), next
	}
	fitted, _ := update(ar(0, 1, 5), 1, 2, rows, first, nil)
	intercept, coefficients, sd := fitted.(emission.Autoregression).Recurrence(0, 0)
	expect(t, "the coefficient", coefficients[0], 0.9, 0.02)
	expect(t, "the level", intercept/(1-coefficients[0]), 1e9, 1e-9)
	expect(t, "the sd", sd, 1, 0.04)
}

func TestStateOnOneValue(t *testing.T) {
	forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand) {
		rows := draw(rng, block, 200, 0)
		_, profiles := blankFor(c, batchOf(block, rows))
		value, want := 0.0, []int(nil)
		spread := slices.Contains([]string{"gaussian", "mixture", "ar", "student", "gamma", "lognormal", "exponential", "beta", "vonmises"}, c.spec.Family())
		if spread && c.name != "exponential" {
			value = 0.3
		}
		if spread && !strings.HasPrefix(c.name, "gaussian tied") {
			want = []int{1}
		}
		stuck := slices.Repeat(table{slices.Repeat([]float64{value}, len(rows[0]))}, 200)
		fitted, collapsed := update(block, 2, 4, slices.Concat(rows, stuck), func(step int) int { return step / 200 }, profiles)
		if !slices.Equal(collapsed, want) {
			t.Errorf("the collapsed states are %v, want %v", collapsed, want)
		}
		for step, densities := range logDensities(fitted, 2, rows) {
			if !(densities[1] > -inf) {
				t.Fatalf("%v rules out %v", fitted.Spec(), rows[step])
			}
		}
		request := emission.Request{Profiles: []series.Profile{{Name: "x", Symbols: xy, Min: 1, Max: 1, Centre: 1}}, Options: c.options}
		if _, err := must(emission.Lookup(c.spec.Family())).Blank(request); spread != (err != nil && strings.Contains(err.Error(), "constant")) {
			t.Errorf("a constant column gives the error %v", err)
		}
	})
}

func TestLightTailsReachTheCapSoon(t *testing.T) {
	rows, x := table{{3}, {4}, {5}, {4}, {3}, {5}}, xy[:1]
	for _, want := range []emission.Spec{
		emission.NegBinomial{Columns: x, Mean: table{{4}}, Size: table{{1e8}}},
		emission.Student{Columns: x, Location: table{{4}}, Scale: table{{math.Sqrt(2.0 / 3)}}, DF: table{{1e4}}},
	} {
		blank, profiles := blankFor(familyCase{spec: want}, series.OfNumbers("x", slices.Concat(rows...)...))
		got, collapsed := update(blank, 1, 25, rows, first, profiles)
		expectSpec(t, got.Spec(), want, 1e-4)
		expect(t, "the number of collapsed states", float64(len(collapsed)), 0, 0)
	}
}

func TestBlankMixtureFindsClusters(t *testing.T) {
	rows := table{{-1}, {1}, {19}, {21}, {39}, {41}}
	want := emission.Mixture{Weights: table{{1.0 / 3, 1.0 / 3, 1.0 / 3}}, Mean: cube{{{0}, {20}, {40}}}, SD: cube{{{1}, {1}, {1}}}}
	blank, profiles := blankFor(familyCase{spec: want, options: emission.Options{Components: 3}}, series.OfNumbers("x", slices.Concat(rows...)...))
	got, _ := update(blank, 1, 100, rows, first, profiles)
	expectSpec(t, got.Spec(), want, 1e-12)
}

// Such narrow distributions are normal to within their skewness.
func TestNarrowMarginals(t *testing.T) {
	x := xy[:1]
	for _, c := range []struct {
		spec emission.Spec
		sd   float64
	}{
		{emission.Poisson{Columns: x, Rate: table{{1e10}}}, 1e5},
		{emission.Binomial{Columns: x, Trials: 1e9, P: table{{0.1}}}, math.Sqrt(9e7)},
		{emission.NegBinomial{Columns: x, Mean: table{{1e8}}, Size: table{{1e8}}}, math.Sqrt(2e8)},
		{emission.Gamma{Columns: x, Mean: table{{1}}, Shape: table{{1e10}}}, 1e-5},
		{emission.Beta{Columns: x, Mean: table{{0.2}}, Precision: table{{1e10}}}, 0.4e-5},
		{emission.VonMises{Columns: x, Mean: table{{3}}, Concentration: table{{1e10}}}, 1e-5},
	} {
		m := must(c.spec.Build(1)).(emission.Marginals).Marginal(0, 0)
		for _, z := range []float64{-2, -0.3, -0.01, 0, 0.1, 1, 3} {
			expect(t, "the CDF of "+c.spec.Family(), m.CDF(m.Mean()+z*c.sd), math.Erfc(-z/math.Sqrt2)/2, 1e-4)
		}
	}
}

func TestBlankSaysWhatItLacks(t *testing.T) {
	for family, want := range map[string]string{"binomial": "give the number of trials", "scores": "nothing to learn", "ar": "order", "mixture": "components"} {
		request := emission.Request{Profiles: []series.Profile{{Name: "x", Spread: 1}}, Options: emission.Options{Order: -1, Components: -1}}
		if _, err := must(emission.Lookup(family)).Blank(request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want %q in it", family, err, want)
		}
	}
}

func TestScores(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		model := modelOf(emission.Scores{Columns: xy})
		block := model.Blocks()[0]
		next, loglik, err := binding.Reestimate(new(trellis.Workspace), model, batchOf(block, table{{-1, -inf}, {nan, -7}, {-inf, 2}}))
		if err != nil {
			t.Fatal(err)
		}
		expect(t, "the log-likelihood", loglik, math.Log(0.5*2*0.95*0.05)-1+2, 1e-13)
		expect(t, "the learned move", next.Spec().Transition[0][1], 2.0/3, 1e-13)
		_, err = model.Score(batchOf(block, table{{0, inf}}))
		if _, ok := errors.AsType[*series.ValueError](err); !ok {
			t.Errorf("+Inf gives the error %v", err)
		}
		x := make([]float64, 2)
		block.Draw(nil, 0, x, nil)
		if !math.IsNaN(x[0]) || !math.IsNaN(x[1]) {
			t.Errorf("a draw is %v", x)
		}
	})
}

// Large counts, small ones, zeros and gaps share a tile, and each takes its own way through the families.
func TestMixedCountsMatchTheirFormulas(t *testing.T) {
	lgamma := func(x float64) float64 { v, _ := math.Lgamma(x); return v }
	rows := table{{0, 3}, {5, 0}, {19, 20}, {255, 256}, {1024, 1025}, {49_000, 51_000}, {50_000, 7}, {0, 0}, {60_000, 40_000}}
	onEveryPath(t, func(t *testing.T) {
		for _, p := range []table{{{2, 30}, {0.1, 400}}, {{50_000, 4}, {0.1, 48_000}}} {
			chances := table{{p[0][0] / 1e5, p[0][1] / 1e5}, {p[1][0] / 1e5, p[1][1] / 1e5}}
			for _, c := range []struct {
				spec    emission.Spec
				density func(x, mean float64) float64
			}{
				{emission.Poisson{Columns: xy, Rate: p}, func(x, mean float64) float64 { return x*math.Log(mean) - mean - lgamma(x+1) }},
				{emission.Binomial{Columns: xy, Trials: 1e5, P: chances}, func(x, mean float64) float64 {
					return lgamma(1e5+1) - lgamma(x+1) - lgamma(1e5-x+1) + x*math.Log(mean/1e5) + (1e5-x)*math.Log1p(-mean/1e5)
				}},
				{emission.NegBinomial{Columns: xy, Mean: p, Size: table{{7, 7}, {7, 7}}}, func(x, mean float64) float64 {
					return lgamma(x+7) - lgamma(7) - lgamma(x+1) + 7*math.Log(7/(7+mean)) + x*math.Log(mean/(7+mean))
				}},
			} {
				for _, rows := range []table{rows, rows[:4], append(rows[:9:9], []float64{nan, 45_000})} {
					for step, got := range logDensities(must(c.spec.Build(2)), 2, rows) {
						for j := range got {
							want := c.density(rows[step][1], p[j][1])
							if !math.IsNaN(rows[step][0]) {
								want += c.density(rows[step][0], p[j][0])
							}
							expect(t, c.spec.Family(), got[j], want, 1e-9)
						}
					}
				}
			}
		}
		block := must(emission.Multinomial{Columns: xy, Probs: table{{0.49, 0.51}, {0.9, 0.1}}}.Build(2))
		for step, got := range logDensities(block, 2, rows) {
			x, y := rows[step][0], rows[step][1]
			expect(t, "multinomial", got[1], lgamma(x+y+1)-lgamma(x+1)-lgamma(y+1)+x*math.Log(0.9)+y*math.Log(0.1), 1e-9)
		}
	})
}
