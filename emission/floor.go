package emission

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/trellis-hmm/trellis/internal/covariate"
	"github.com/trellis-hmm/trellis/internal/prob"
)

// Floored is a block in which an outcome that training never showed can end all but impossible.
type Floored interface {
	// Floor returns a block in which such an outcome is only rare. A declared zero stays.
	Floor(Evidence) Block
}

// Evidence is what the last E-step of a fit showed of a block.
type Evidence struct {
	Visits []float64 // each state's expected steps
	Stats  []float64 // the block's own

	held map[string]bool
}

// Floor is that of a [Floored] block, and any other as it is.
func Floor(b Block, e Evidence) Block {
	floored, ok := b.(Floored)
	if !ok {
		return b
	}
	return floored.Floor(e)
}

// Floor pools the visits of tied states, so that they stay alike.
func (b *guided) Floor(e Evidence) Block {
	g := b.rules
	if g.frozen {
		return b.unchanged()
	}
	pooled := make([]float64, len(g.leaders))
	for j, k := range g.shared {
		pooled[k] += e.Visits[j]
	}
	next, err := g.fromLearner(Floor(b.learner, Evidence{pooled, e.Stats, g.held}))
	if err != nil { // as in Update
		return b.unchanged()
	}
	return next
}

func (b *categorical) Floor(e Evidence) Block { return b.floored(e.Visits) }

func (b *word) Floor(e Evidence) Block { return &word{b.floored(e.Visits), b.lexicon} }

func (b *categorical) floored(visits []float64) *categorical {
	var probs []float64
	for j := range b.states {
		probs = append(probs, prob.Raised(b.probs(j), visits[j])...)
	}
	return newCategorical(b.fields, probs)
}

// Floor counts draws and not rows, since a few rows with large totals can measure a tiny probability.
func (b *multinomial) Floor(e Evidence) Block {
	var probs []float64
	for j, own := range b.probs {
		draws := floats.Sum(e.Stats[j*b.inputs:][:len(own)])
		probs = append(probs, prob.Raised(own, draws)...)
	}
	return newMultinomial(b.fields, probs)
}

func (b *columnwise) Floor(e Evidence) Block {
	if b.law.floor == nil {
		return b
	}
	values := slices.Clone(b.values)
	size := len(b.law.params)
	for column := range b.fields {
		states := make([][]float64, b.states)
		for j := range states {
			states[j] = values[(j*len(b.fields)+column)*size:][:size]
		}
		b.law.floor(states, e.Visits)
	}
	return b.law.block(b.fields, values)
}

// eachState is a law's floor that treats the states apart.
func eachState(floor func(p []float64, visits float64)) func([][]float64, []float64) {
	return func(states [][]float64, visits []float64) {
		for j, p := range states {
			floor(p, visits[j])
		}
	}
}

// leastRate is the floor of a chance or a rate that so many trials have measured.
func leastRate(trials float64) float64 { return prob.Least(2, trials) }

func flooredRate(rate, trials float64) float64 {
	if rate == 0 {
		return 0
	}
	return max(rate, leastRate(trials))
}

func flooredChance(p, trials float64) float64 {
	if p == 0 || p == 1 {
		return p
	}
	return clamp(p, leastRate(trials), min(1-leastRate(trials), almostOne))
}

// Floor holds at the centres of the covariates, as far as the data allow.
func (b *poissonRegression) Floor(e Evidence) Block {
	next, rates := b.regression, slices.Clone(b.rates)
	next.effects = slices.Clone(b.effects)
	for at := range rates {
		least := leastRate(e.Visits[at/b.columns])
		curvature := curvatureOf(b.products(e.Stats, at))
		if !e.held["rate"] {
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
	effects, events := slices.Clone(b.effects[at]), curvature.At(0, 0)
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
