package emission

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// Poisson is for counts of independent events.
type Poisson struct {
	Columns []string    `json:"columns"`
	Rate    [][]float64 `json:"rate"` // state × column
	// With Covariates, each of their features times its effect is added to the log of the rate.
	Covariates []series.Covariate `json:"covariates,omitempty"`
	Effects    [][][]float64      `json:"effects,omitempty"` // state × column × feature
}

func init() {
	Register(Family{
		Name:  "poisson",
		Empty: func() Spec { return &Poisson{} },
		Blank: func(r Request) (Spec, error) {
			covariates, effects, err := r.blankEffects()
			return Poisson{r.columns(), r.all(1), covariates, effects}, err
		},
		Takes: []Option{CovariatesOption},
		Worth: poissonWorth,
	})
}

// Family implements [Spec].
func (Poisson) Family() string { return "poisson" }

// Build implements [Spec].
func (s Poisson) Build(states int) (Block, error) {
	base, err := poisson.build(states, s.Columns, s.Rate)
	if err != nil || len(s.Covariates)+len(s.Effects) == 0 {
		return base, err
	}
	if _, err := flatten("rate", s.Rate, states, "state", len(s.Columns), positive); err != nil {
		return nil, err
	}
	r, err := newRegression(base, states, counts, s.Covariates, s.Effects)
	if err != nil {
		return nil, err
	}
	return newPoissonRegression(r), nil
}

var poisson = &law{
	domain: counts,
	params: []param{{name: "rate", bound: nonNegative, scale: func(p []float64) float64 { return 1 / math.Sqrt(p[0]) }}},
	spec:   func(columns []string, t [][][]float64) Spec { return Poisson{Columns: columns, Rate: t[0]} },
	draw:   func(rng *rand.Rand, p []float64) float64 { return distuv.Poisson{Lambda: p[0], Src: rng}.Rand() },
	mean:   level,
	cdf:    func(x float64, p []float64) float64 { return distuv.Poisson{Lambda: p[0]}.CDF(x) },
	sums:   3,
	prior:  poissonPrior,
	floor:  eachState(func(p []float64, visits float64) { p[0] = flooredRate(p[0], visits) }),
	estimate: func(p, sums []float64, _ float64) bool {
		p[0] = prob.Floored(sums[1]/sums[0], p[0])
		return false
	},
	gradient: func(p, sums, out []float64) { out[0] = sums[1] - sums[0]*p[0] },
	// The features are 1, x and log x!.
	evaluator: countEvaluatorOf(&linearForm{
		features: func(x *[lanes]float64, out []float64) {
			table := logFactorials()
			factorials := row(out, 2)
			for l, v := range x {
				factorials[l] = table[min(int64(v), smallCount)]
			}
			*row(out, 1) = *x
		},
		weights: func(p, out []float64) {
			out[0] = -p[0]
			out[1] = math.Log(p[0])
			out[2] = -1
		},
		exact: func(x float64, p []float64) float64 { return logPoisson(x, p[0]) },
		large: smallCount,
	}, 0),
}

// poissonWorth takes the mean count. The median of sparse counts is 0, which would protect nothing.
func poissonWorth(observations float64, r Request) Prior {
	events := r.each(func(p series.Profile) float64 { return observations * p.Mean })
	return Prior{Events: events, Exposure: [][]float64{{observations}}}
}

func (p *priorTables) gamma(columns int) (events, exposure []float64, err error) {
	events, badEvents := p.take("events", &p.Events, columns, priorWeight)
	exposure, badExposure := p.take("exposure", &p.Exposure, columns, priorWeight)
	return events, exposure, cmp.Or(badEvents, badExposure)
}

// poissonPrior is a gamma prior on each rate.
func poissonPrior(p *priorTables, columns int) (constraint, error) {
	events, exposure, err := p.gamma(columns)
	apportioned := p.Apportioned
	c := constraint{adjustStats: func(_ Block, stats []float64) {
		totals := make([]float64, columns)
		for at := range events {
			totals[at%columns] += stats[3*at]
		}
		for at := range events {
			sums := stats[3*at:]
			share := 1.0
			if apportioned {
				share = sums[0] / max(totals[at%columns], prob.NoData)
			}
			sums[0] += share * exposure[at]
			sums[1] += share * events[at]
		}
	}}
	if apportioned {
		return c, err
	}
	c.logPrior = func(b Block) (sum float64) {
		for at, rate := range b.(*columnwise).values {
			if rate > 0 {
				sum += events[at]*math.Log(rate) - exposure[at]*rate
			}
		}
		return sum
	}
	c.priorGradient = func(b Block) []float64 {
		gradient := make([]float64, len(events))
		for at, rate := range b.(*columnwise).values {
			if rate > 0 {
				gradient[at] = events[at] - exposure[at]*rate
			}
		}
		return gradient
	}
	return c, err
}
