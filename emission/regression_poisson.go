package emission

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/trellis-hmm/trellis/internal/covariate"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// A poissonRegression adds the covariates' effects to the log of each rate.
type poissonRegression struct {
	regression
	rates    []float64   // the base's, state × column
	matrices [][]float64 // give the log of a rate, and 0
}

func newPoissonRegression(r regression) *poissonRegression {
	b := &poissonRegression{regression: r, rates: r.base.(*columnwise).values}
	for at, rate := range b.rates {
		b.matrices = append(b.matrices, effectMatrix(r.effects[at:at+1], 2))
		b.matrices[at][0] = math.Log(rate)
	}
	return b
}

func (b *poissonRegression) Spec() Spec {
	s := b.base.Spec().(Poisson)
	s.Covariates = b.design.Covariates()
	s.Effects = b.effectsSpec()
	return s
}

// setRates gives a state and column two values for each cell, whose ratio is the rate.
// kernel.Exp scales each cell's values, and the second records by how much.
func (b *poissonRegression) setRates(t *Tile, features []float64, at int, pairs []float64) {
	defer t.release(t.mark())
	shift := t.buffer(1)
	kernel.Linear(pairs, features, b.matrices[at], t.Rows, b.design.Features(), 2)
	clear(shift)
	kernel.Exp(pairs, shift, 2)
}

func (b *poissonRegression) LogDensities(t *Tile, out []float64) {
	defer t.release(t.mark())
	features := b.featureTile(t)
	logs := t.buffer(1)
	pairs := t.buffer(2)
	factorials := logFactorials()
	clear(out[:t.Cells()*b.states])
	for at, matrix := range b.matrices {
		kernel.Linear(logs, features, matrix, t.Rows, b.design.Features(), 1)
		b.setRates(t, features, at, pairs)
		state, column := at/b.columns, at%b.columns
		for r := range t.Rows {
			sums := row(out, r*b.states+state)
			logRates := row(logs, r)
			above := row(pairs, 2*r)
			below := row(pairs, 2*r+1)
			for l, x := range t.field(r, column) {
				rate := above[l] / below[l]
				switch {
				case x <= smallCount:
					sums[l] += x*logRates[l] - rate - factorials[int(x)]
				case math.IsNaN(x):
				case positive.allows(rate):
					sums[l] += logPoisson(x, rate)
				default:
					sums[l] += x*logRates[l] - rate - logGamma(x+1)
				}
			}
		}
	}
}

// given is a state's rates at a row's covariates, or nil if one is missing.
func (b *poissonRegression) given(state int, numbers []float64, codes []int32) []float64 {
	rates := b.shifts(state, numbers, codes)
	for i, shift := range rates {
		rates[i] = nonNegative.back(math.Log(b.rates[state*b.columns+i]) + shift)
	}
	return rates
}

func (b *poissonRegression) Draw(rng *rand.Rand, state int, numbers []float64, codes []int32) {
	rates := b.given(state, numbers, codes)
	if rates == nil {
		rates = b.rates[state*b.columns:][:b.columns]
	}
	for i := range rates {
		numbers[i] = min(poisson.draw(rng, rates[i:]), counts.Max)
	}
}

func (b *poissonRegression) Conditional(state, field int, numbers []float64, codes []int32) Marginal {
	rates := b.given(state, numbers, codes)
	if rates == nil {
		return nil
	}
	return marginal{rates[field], counts, func(x float64) float64 { return poisson.cdf(x, rates[field:]) }}
}

// The statistics of a state and column are the curvature and the slope of its log-likelihood.
func (b *poissonRegression) StatsSize() int {
	return len(b.rates) * productsSize(1, b.design.Features())
}

func (b *poissonRegression) products(stats []float64, at int) products {
	return productsAt(stats, at, 1, b.design.Features())
}

func (b *poissonRegression) Accumulate(t *Tile, weights, stats []float64) {
	defer t.release(t.mark())
	features := b.featureTile(t)
	pairs := t.buffer(2)
	for at := range b.rates {
		b.setRates(t, features, at, pairs)
		state, column := at/b.columns, at%b.columns
		for r := range t.Rows {
			w := row(weights, r*b.states+state)
			first := row(pairs, 2*r)
			second := row(pairs, 2*r+1)
			for l, x := range t.field(r, column) {
				rate := first[l] / second[l]
				if rate > huge {
					rate = huge
				}
				first[l] = w[l] * rate
				second[l] = w[l] * (x - rate)
				if math.IsNaN(x) {
					first[l] = 0
					second[l] = 0
				}
			}
		}
		b.products(stats, at).add(t, features, pairs)
	}
}

func (b *poissonRegression) Update(stats []float64, profiles []series.Profile) (Block, []int) {
	next := b.regression
	rates := slices.Clone(b.rates)
	next.effects = slices.Clone(b.effects)
	stats = slices.Clone(stats)
	for at := range rates {
		rates[at], next.effects[at] = b.step(b.products(stats, at), at, profiles)
	}
	next.base = poisson.block(b.base.Fields(), rates)
	return newPoissonRegression(next), nil
}

// step scales the rate to the total count, which is exact, and then takes a Newton step in the effects.
// A step that changes no row's log-rate by more than m is sure to raise the likelihood if cut to log(1+m)/m of its length.
func (b *poissonRegression) step(p products, at int, profiles []series.Profile) (rate float64, effects []float64) {
	const leastRatio = 1e-6 // below it the surplus has lost the total's digits
	expected := p.features[0]
	surplus := p.cross[0]
	if !(expected > 0 && max(expected, surplus) >= prob.NoData) {
		return b.rates[at], b.effects[at]
	}
	ratio := max(1+surplus/expected, leastRatio)
	rate = clamp(b.rates[at]*ratio, tiny, huge)
	if ratio == leastRatio {
		return rate, b.effects[at]
	}
	for f := 1; f < p.k; f++ { // an effect that drives its rows' rates to 0 has gone far enough
		spread := b.design.Spreads[f]
		evidence := max(p.features[f*p.k+f]/spread, math.Abs(p.cross[f])) / spread
		if evidence < prob.NoData {
			p.fix(f)
		}
	}
	fit := p.regress()
	if fit.weight == 0 {
		return rate, b.effects[at]
	}
	slopes := fit.slopes[0]
	most := tiny
	for f, reach := range b.reaches(&fit, profiles) {
		most += math.Abs(slopes[f]) * reach / ratio
	}
	floats.Scale(math.Log1p(most)/most/ratio, slopes)
	moved := rate * math.Exp(-floats.Dot(slopes, fit.inputMeans()))
	floats.Add(slopes, b.effects[at])
	if !positive.allows(moved) || !allAllowed(effect, slopes) {
		return rate, b.effects[at]
	}
	return moved, slopes
}

// reaches is how far each feature gets from its mean. It leaves a number's wildest values out, because
// they may be another state's; fitting halves the rare step that then falls.
func (b *poissonRegression) reaches(fit *leastSquares, profiles []series.Profile) (reaches []float64) {
	const deviations = 30
	for i, c := range b.design.Covariates() {
		if c.Symbols != nil {
			reaches = append(reaches, slices.Repeat([]float64{1}, len(c.Symbols)-1)...)
			continue
		}
		mean := c.Centre + fit.inputMeans()[len(reaches)]
		reach := deviations * math.Sqrt(fit.total[1+len(reaches)]/fit.weight)
		if profiles != nil {
			reach = min(reach, max(profiles[b.columns+i].Max-mean, mean-profiles[b.columns+i].Min))
		}
		reaches = append(reaches, reach)
	}
	return reaches
}

func (b *poissonRegression) Parameters() (values, scales []float64) {
	return b.parameters(func(state, column int) float64 { return 1 / math.Sqrt(b.rates[state*b.columns+column]) })
}

func (b *poissonRegression) WithParameters(values []float64) (Block, error) {
	next, err := b.withParameters(values)
	if err != nil {
		return nil, err
	}
	if !allAllowed(positive, next.base.(*columnwise).values) {
		return nil, fault("rate", "must be %s", positive.wants)
	}
	return newPoissonRegression(next), nil
}

func (b *poissonRegression) WithValues(values [][]float64) (Block, error) {
	next, err := b.withValues(values)
	if err != nil {
		return nil, err
	}
	return newPoissonRegression(next), nil
}

func (b *poissonRegression) Gradient(stats []float64) []float64 {
	var byRates, byEffects []float64
	for at := range b.rates {
		byFeatures := b.products(stats, at).cross
		byRates = append(byRates, byFeatures[0])
		byEffects = append(byEffects, byFeatures[1:]...)
	}
	return joinStates(b.states, byRates, byEffects)
}

func (b *poissonRegression) constrain(fixed map[string]bool, p *priorTables) (constraint, error) {
	if p.Apportioned {
		return constraint{}, fault("apportioned", "cannot go with covariates")
	}
	again := *p
	base, badBase := poissonPrior(&again, b.columns)
	events, exposure, err := p.gamma(b.columns)
	return withBasePrior(base, func(block Block, stats []float64) {
		b := block.(*poissonRegression)
		for at, rate := range b.rates {
			p := b.products(stats, at)
			p.features[0] += exposure[at] * rate
			p.cross[0] = p.cross[0] + events[at] - exposure[at]*rate
			p.fixTerms(fixed["rate"], fixed["effects"])
		}
	}), cmp.Or(badBase, err)
}

// Floor raises the rates at the centres of the covariates, as far as the data allow.
func (b *poissonRegression) Floor(e Evidence) Block {
	next := b.regression
	rates := slices.Clone(b.rates)
	next.effects = slices.Clone(b.effects)
	for at := range rates {
		least := leastRate(e.Visits[at/b.columns])
		curvature := curvatureOf(b.products(e.Stats, at))
		if !e.fixed["rate"] {
			most := rates[at] * covariate.Leeway(curvature, 1)[0]
			rates[at] = max(rates[at], min(least, most))
		}
		next.effects[at] = b.flooredEffects(curvature, at, rates[at], least)
	}
	next.base = poisson.block(b.base.Fields(), rates)
	return newPoissonRegression(next)
}

func curvatureOf(p products) *mat.SymDense {
	curvature := mat.NewSymDense(p.k, nil)
	for f := range p.k {
		for g := range f + 1 {
			curvature.SetSym(f, g, p.features[f*p.k+g])
		}
	}
	return curvature
}

// flooredEffects go with a rate at the centre that may have been raised. Left as they were, they would
// raise the rate of every other row by the same factor.
func (b *poissonRegression) flooredEffects(curvature *mat.SymDense, at int, rate, least float64) []float64 {
	effects := slices.Clone(b.effects[at])
	events := curvature.At(0, 0)
	raised := math.Log(rate) - math.Log(b.rates[at])
	if raised > 0 && events < prob.Unseen {
		clear(effects)
		return effects
	}
	floats.Add(effects, covariate.Offset(curvature, []float64{raised})[1:])
	for f := 1; f <= len(effects); f++ {
		if b.design.IsCategory(f) && curvature.At(f, f) < prob.Unseen {
			effects[f-1] = max(effects[f-1], math.Log(least/rate))
		}
	}
	return effects
}
