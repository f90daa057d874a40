package emission_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/series"
)

type (
	table = [][]float64
	cube  = [][][]float64
)

var (
	xy       = []string{"x", "y"}
	nan, inf = math.NaN(), math.Inf(1)
)

// A density is an independent answer for a state, from the block's numbers or else its one code.
type density func(state int, x []float64) float64

// A familyCase is a block of two states that lie well apart.
type familyCase struct {
	name    string
	spec    emission.Spec
	options emission.Options
	freedom int
	outside []float64 // the support
	density density
}

func eachColumn(logDensity func(state, column int, x float64) float64) density {
	return func(state int, x []float64) (sum float64) {
		for i, v := range x {
			if !math.IsNaN(v) {
				sum += logDensity(state, i, v)
			}
		}
		return sum
	}
}

func normalDensity(mean, sd table, cov cube) density {
	if cov == nil {
		return eachColumn(func(j, i int, x float64) float64 { return distuv.Normal{Mu: mean[j][i], Sigma: sd[j][i]}.LogProb(x) })
	}
	return func(j int, x []float64) float64 {
		if floats.HasNaN(x) {
			return normalDensity(mean[j:], table{{math.Sqrt(cov[j][0][0]), math.Sqrt(cov[j][1][1])}}, nil)(0, x)
		}
		d, _ := distmv.NewNormal(mean[j], mat.NewSymDense(2, slices.Concat(cov[j]...)), nil)
		return d.LogProb(x)
	}
}

func gaussianCase(covariance string, sd table, cov cube, freedom int) familyCase {
	mean := table{{-2, 1}, {3, 5}}
	return familyCase{
		"gaussian " + covariance, emission.Gaussian{Columns: xy, Mean: mean, SD: sd, Cov: cov, Covariance: map[string]string{"tied": "tied", "spherical": "spherical"}[covariance]},
		emission.Options{Covariance: covariance}, freedom, []float64{inf}, normalDensity(mean, sd, cov),
	}
}

func mixtureCase(name string, s emission.Mixture, freedom int) familyCase {
	s.Columns = xy
	if s.Weights == nil {
		s.Weights, s.Mean = table{{0.3, 0.7}, {0.6, 0.4}}, cube{{{-9, -5}, {-3, 1}}, {{4, 5}, {10, 11}}}
	}
	options := emission.Options{Covariance: s.Covariance, Components: len(s.Weights[0])}
	if name == "full" {
		options.Covariance = name
	}
	return familyCase{"mixture " + name, s, options, freedom, []float64{-inf}, func(j int, x []float64) float64 {
		var terms []float64
		for c, w := range s.Weights[j] {
			if s.Cov == nil {
				terms = append(terms, math.Log(w)+normalDensity(s.Mean[j], s.SD[j], nil)(c, x))
			} else {
				terms = append(terms, math.Log(w)+normalDensity(s.Mean[j], nil, s.Cov[j])(c, x))
			}
		}
		return floats.LogSumExp(terms)
	}}
}

func familyCases() []familyCase {
	var none emission.Options
	level, spread, shape := table{{2, 1}, {30, 300}}, table{{0.5, 0.3}, {2, 1}}, table{{3, 2.5}, {5, 4}}
	chance, zero, angle := table{{0.1, 0.2}, {0.9, 0.7}}, table{{0.2, 0}, {0.05, 0}}, table{{-2.8, 2}, {0.5, -1}}
	kappa, probs := table{{3, 0.8}, {30, 4}}, table{{0.7, 0.2, 0.1}, {0.1, 0.3, 0.6}}
	lags := cube{{{0.5, -0.3}, {0.2, 0.1}}, {{-0.4, 0.2}, {0.6, 0.2}}}
	intercept := table{{-1, -1}, {4, 2}}
	up, down := table{{1, 0.6}, {0.6, 2}}, table{{1.5, -0.5}, {-0.5, 0.8}}
	notCounts := []float64{-1, 0.5, inf}
	given, effects := []series.Covariate{{Column: "u", Centre: 0.5, Spread: 1}, {Column: "v", Spread: 1}}, cube{{{0.5, -0.3}, {0.7, 0.4}}, {{-0.4, 0.3}, {0.6, 0}}}
	shift := func(j, i int, x []float64) float64 { return effects[j][i][0]*(x[2]-0.5) + effects[j][i][1]*x[3] }
	regressed := func(c familyCase) familyCase {
		s, plain := c.spec.(emission.Gaussian), c.density
		s.Covariates, s.Effects, c.options.Covariates = given, effects, []string{"u", "v"}
		c.name, c.spec, c.freedom = c.name+" regression", s, c.freedom+8
		c.density = func(j int, x []float64) float64 {
			return plain(j, []float64{x[0] - shift(j, 0, x), x[1] - shift(j, 1, x)})
		}
		return c
	}
	return []familyCase{
		gaussianCase("diag", spread, nil, 8),
		gaussianCase("spherical", table{{0.5, 0.5}, {2, 2}}, nil, 6),
		gaussianCase("full", nil, cube{up, down}, 10),
		gaussianCase("tied", nil, cube{up, up}, 7),
		regressed(gaussianCase("diag", spread, nil, 8)),
		regressed(gaussianCase("spherical", table{{0.5, 0.5}, {2, 2}}, nil, 6)),
		regressed(gaussianCase("full", nil, cube{up, down}, 10)),
		regressed(gaussianCase("tied", nil, cube{up, up}, 7)),
		{"poisson regression", emission.Poisson{Columns: xy, Rate: level, Covariates: given, Effects: effects}, emission.Options{Covariates: []string{"u", "v"}}, 12, notCounts,
			func(j int, x []float64) float64 {
				return eachColumn(func(_, i int, v float64) float64 {
					return distuv.Poisson{Lambda: level[j][i] * math.Exp(shift(j, i, x))}.LogProb(v)
				})(j, x[:2])
			}},
		mixtureCase("diag", emission.Mixture{SD: cube{spread, spread}}, 18),
		mixtureCase("spherical", emission.Mixture{SD: cube{{{1, 1}, {0.5, 0.5}}, {{2, 2}, {1, 1}}}, Covariance: "spherical"}, 14),
		mixtureCase("full", emission.Mixture{Cov: []cube{{up, down}, {down, up}}}, 22),
		mixtureCase("tied", emission.Mixture{Cov: []cube{{up, up}, {down, down}}, Covariance: "tied"}, 16),
		mixtureCase("of one, tied", emission.Mixture{Weights: table{{1}, {1}}, Mean: cube{{{-2, 1}}, {{3, 5}}}, Cov: []cube{{up}, {down}}, Covariance: "tied"}, 10),
		{"categorical", emission.Categorical{Columns: xy[:1], Symbols: []string{"a", "b", "c"}, Probs: probs}, none, 4, nil,
			eachColumn(func(j, _ int, x float64) float64 { return math.Log(probs[j][int(x)]) })},
		{"poisson", emission.Poisson{Columns: xy, Rate: level}, none, 4, notCounts,
			eachColumn(func(j, i int, x float64) float64 { return distuv.Poisson{Lambda: level[j][i]}.LogProb(x) })},
		{"bernoulli", emission.Bernoulli{Columns: xy, P: chance}, none, 4, []float64{-1, 0.5, 2},
			eachColumn(func(j, i int, x float64) float64 { return distuv.Bernoulli{P: chance[j][i]}.LogProb(x) })},
		{"binomial", emission.Binomial{Columns: xy, Trials: 12, P: chance}, emission.Options{Trials: 12}, 4, []float64{-1, 0.5, 13},
			eachColumn(func(j, i int, x float64) float64 { return distuv.Binomial{N: 12, P: chance[j][i]}.LogProb(x) })},
		{"negbinomial", emission.NegBinomial{Columns: xy, Mean: level, Size: table{{1, 0.7}, {5, 4}}}, none, 8, notCounts,
			eachColumn(func(j, i int, x float64) float64 {
				m, r := level[j][i], table{{1, 0.7}, {5, 4}}[j][i]
				return combin.LogGeneralizedBinomial(x+r+1, x) - math.Log((x+r)*(x+r+1)/(r*(r+1))) + r*math.Log(r/(r+m)) + x*math.Log(m/(r+m))
			})},
		{"multinomial", emission.Multinomial{Columns: []string{"x", "y", "z"}, Probs: probs}, none, 4, notCounts,
			func(j int, x []float64) float64 { // a chain of binomials
				total, mass := 0.0, 0.0
				return eachColumn(func(_, i int, v float64) float64 {
					total, mass = total+v, mass+probs[j][i]
					if mass == probs[j][i] {
						return 0
					}
					return distuv.Binomial{N: total, P: probs[j][i] / mass}.LogProb(v)
				})(j, x)
			}},
		{"student", emission.Student{Columns: xy, Location: intercept, Scale: spread, DF: shape}, none, 12, []float64{inf},
			eachColumn(func(j, i int, x float64) float64 {
				return distuv.StudentsT{Mu: intercept[j][i], Sigma: spread[j][i], Nu: shape[j][i]}.LogProb(x)
			})},
		{"gamma", emission.Gamma{Columns: xy, Mean: level, Shape: shape, Zero: zero}, none, 10, []float64{-1, inf},
			eachColumn(func(j, i int, x float64) float64 {
				if x == 0 {
					return math.Log(zero[j][i])
				}
				return math.Log(1-zero[j][i]) + distuv.Gamma{Alpha: shape[j][i], Beta: shape[j][i] / level[j][i]}.LogProb(x)
			})},
		{"lognormal", emission.LogNormal{Columns: xy, MeanLog: intercept, SDLog: spread}, none, 8, []float64{0, -1, inf},
			eachColumn(func(j, i int, x float64) float64 {
				return distuv.LogNormal{Mu: intercept[j][i], Sigma: spread[j][i]}.LogProb(x)
			})},
		{"exponential", emission.Exponential{Columns: xy, Mean: level}, none, 4, []float64{-1, inf},
			eachColumn(func(j, i int, x float64) float64 { return distuv.Exponential{Rate: 1 / level[j][i]}.LogProb(x) })},
		{"beta", emission.Beta{Columns: xy, Mean: chance, Precision: table{{6, 2}, {20, 300}}}, none, 8, []float64{0, 1, -1},
			eachColumn(func(j, i int, x float64) float64 {
				n := table{{6, 2}, {20, 300}}[j][i]
				return distuv.Beta{Alpha: n * chance[j][i], Beta: n * (1 - chance[j][i])}.LogProb(x)
			})},
		{"vonmises", emission.VonMises{Columns: xy, Mean: angle, Concentration: kappa}, none, 8, []float64{inf},
			eachColumn(func(j, i int, x float64) float64 {
				half := quad.Fixed(func(a float64) float64 { return math.Exp(kappa[j][i] * math.Cos(a)) }, 0, math.Pi, 60, nil, 0)
				return kappa[j][i]*math.Cos(x-angle[j][i]) - math.Log(2*half)
			})},
		{"ar", emission.AR{Columns: xy, Intercept: intercept, Coefficients: lags, SD: spread}, emission.Options{Order: 2}, 16, []float64{inf},
			func(j int, x []float64) float64 {
				noise := []float64{x[0] - floats.Dot(lags[j][0], x[1:3]), x[3] - floats.Dot(lags[j][1], x[4:])}
				return normalDensity(intercept, spread, nil)(j, noise)
			}},
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func onEveryPath(t *testing.T, test func(t *testing.T)) {
	defer func(active kernel.Path) { kernel.Active = active }(kernel.Active)
	for _, kernel.Active = range kernel.Supported() {
		t.Run(kernel.Active.String(), test)
	}
}

// forEachCase runs a test with its own seeded generator.
func forEachCase(t *testing.T, test func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand)) {
	for _, c := range familyCases() {
		t.Run(c.name, func(t *testing.T) { test(t, c, must(c.spec.Build(2)), rand.New(rand.NewPCG(1, 2))) })
	}
}

func expect(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if got != want && !(math.Abs(got-want) <= tolerance*max(1, math.Abs(want)) && !math.IsInf(want, 0)) {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func modelOf(spec emission.Spec) *trellis.Model {
	return must(trellis.New(trellis.Spec{
		States: []string{"a", "b"}, Start: []float64{0.5, 0.5}, Transition: table{{0.95, 0.05}, {0.05, 0.95}}, Emissions: []emission.Spec{spec},
	}))
}

// stateAt is the true state of drawn data.
func stateAt(step int) int { return step / 20 % 2 }

// draw gives a row of the block's fields for each step. A symbol comes as its code.
func draw(rng *rand.Rand, block emission.Block, steps int, missing float64) table {
	fields, rows := block.Fields(), make(table, steps)
	repeats := 1
	if block.Spec().Family() == "multinomial" {
		repeats = 9
	}
	for step := range rows {
		rows[step] = make([]float64, len(fields))
		for range repeats {
			x, code := lagged(fields, rows, step), []int32{0}
			for i, f := range fields {
				if f.Given {
					x[i] = rng.NormFloat64()
				}
			}
			block.Draw(rng, stateAt(step), x, code)
			if fields[0].Symbols != nil {
				x[0] = float64(code[0])
			}
			floats.Add(rows[step], x)
		}
	}
	for step, x := range rows {
		for i := range x {
			if fields[i].Lag > 0 {
				x[i] = lagged(fields, rows, step)[i]
			} else if !fields[i].Given && rng.Float64() < missing {
				x[i] = nan
			}
		}
	}
	return rows
}

func lagged(fields []series.Field, rows table, step int) []float64 {
	x := slices.Repeat([]float64{nan}, len(fields))
	for i, f := range fields {
		if f.Lag > 0 && f.Lag <= step {
			x[i] = rows[step-f.Lag][i-f.Lag]
		}
	}
	return x
}

func codesOf(rows table) (codes []int32) {
	for _, x := range rows {
		codes = append(codes, series.Missing)
		if !math.IsNaN(x[0]) {
			codes[len(codes)-1] = int32(x[0])
		}
	}
	return codes
}

func batchOf(block emission.Block, rows table) *series.Batch {
	var schema series.Schema
	schema.Add(block.Fields()...)
	b := schema.Empty()
	if schema.Symbols != nil {
		b.Symbols.Codes = codesOf(rows)
	} else {
		b.Numbers.Values = slices.Concat(rows...)
	}
	return must(schema.Observed().Arrange(b))
}

// tileOf repeats the rows to fill a tile, which also has a field that is another block's.
func tileOf(rows table) *emission.Tile {
	t := &emission.Tile{Rows: kernel.Rows(len(rows)), Stride: len(rows[0]) + 1, Gaps: slices.ContainsFunc(rows, floats.HasNaN)}
	rows = slices.Repeat(rows, (t.Cells()+len(rows)-1)/len(rows))[:t.Cells()]
	t.Numbers, t.Codes = slices.Repeat([]float64{nan}, t.Cells()*t.Stride), [][]int32{codesOf(rows)}
	for cell, x := range rows {
		for i, v := range x {
			t.Numbers[t.At(cell, i, t.Stride)] = v
		}
	}
	return t
}

// logDensities gives row × state.
func logDensities(block emission.Block, states int, rows table) table {
	t := tileOf(rows)
	out, result := slices.Repeat([]float64{nan}, t.Cells()*states), make(table, len(rows))
	block.LogDensities(t, out)
	for cell := range rows {
		for j := range states {
			result[cell] = append(result[cell], out[t.At(cell, j, states)])
		}
	}
	return result
}

// update takes steps of learning, with each row given wholly to one state.
func update(block emission.Block, states, steps int, rows table, state func(row int) int, profiles []series.Profile) (next emission.Block, collapsed []int) {
	t := tileOf(rows)
	weights := make([]float64, t.Cells()*states)
	for cell := range rows {
		weights[t.At(cell, state(cell), states)] = 1
	}
	for range steps {
		stats := make([]float64, block.StatsSize())
		block.Accumulate(t, weights, stats)
		block, collapsed = block.Update(stats, profiles)
	}
	return block, collapsed
}

func first(int) int { return 0 }

// blankFor begins as fitting does. The profiles are those of the block's fields.
func blankFor(c familyCase, data *series.Batch) (blank emission.Block, profiles []series.Profile) {
	request := emission.Request{Options: c.options}
	for _, name := range slices.Concat(data.Numbers.Columns, data.Symbols.Columns) {
		if slices.Contains(c.options.Covariates, name) {
			request.Given = append(request.Given, must(data.Profile(name)))
		} else {
			request.Profiles = append(request.Profiles, must(data.Profile(name)))
		}
	}
	blank = must(must(must(emission.Lookup(c.spec.Family())).Blank(request)).Build(1))
	for _, f := range blank.Fields() {
		profiles = append(profiles, must(data.Profile(f.Name)))
	}
	return blank, profiles
}

func parameters(block emission.Block) []float64 {
	values, _ := block.Parameters()
	return values
}

// opaque hides a block's optional interfaces, in the blocks that it makes too.
type opaque struct{ emission.Block }

func (b opaque) WithParameters(values []float64) (emission.Block, error) {
	next, err := b.Block.WithParameters(values)
	return opaque{next}, err
}
