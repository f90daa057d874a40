package emission

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/series"
)

// Binomial is for the number of successes in a fixed number of trials.
type Binomial struct {
	Columns []string    `json:"columns"`
	Trials  int         `json:"trials"`
	P       [][]float64 `json:"p"` // state × column: the probability of success
}

func init() {
	Register(Family{
		Name:  "binomial",
		Empty: func() Spec { return &Binomial{} },
		Blank: func(r Request) (Spec, error) {
			return Binomial{r.columns(), r.Trials, r.all(0.5)}, checkTrials(r.Trials)
		},
		Takes: []Option{TrialsOption},
	})
}

func checkTrials(trials int) error {
	if trials < 1 || float64(trials) > counts.Max {
		return fault("trials", "is %d; give the number of trials that each count is out of, from 1 to 2^53", trials)
	}
	return nil
}

// Family implements [Spec].
func (Binomial) Family() string { return "binomial" }

// Build implements [Spec].
func (s Binomial) Build(states int) (Block, error) {
	if err := checkTrials(s.Trials); err != nil {
		return nil, err
	}
	trials := s.Trials
	spec := func(columns []string, t [][][]float64) Spec { return Binomial{columns, trials, t[0]} }
	return binomialLaw(float64(trials), fmt.Sprintf("a whole number from 0 to %d", trials), spec).build(states, s.Columns, s.P)
}

func binomialLaw(n float64, wants string, spec func([]string, [][][]float64) Spec) *law {
	return &law{
		domain: &series.Domain{Max: n, Whole: true, Wants: wants},
		params: []param{{name: "p", bound: probability, scale: func(p []float64) float64 { return 1 / math.Sqrt(n*p[0]*(1-p[0])) }}},
		spec:   spec,
		draw:   func(rng *rand.Rand, p []float64) float64 { return distuv.Binomial{N: n, P: p[0], Src: rng}.Rand() },
		mean:   func(p []float64) float64 { return n * p[0] },
		cdf:    func(x float64, p []float64) float64 { return betaCDF(n-x, x+1, 1-p[0]) },
		sums:   4,
		prior:  binomialPrior,
		floor:  eachState(func(p []float64, visits float64) { p[0] = flooredChance(p[0], n*visits) }),
		estimate: func(p, sums []float64, _ float64) bool {
			p[0] = learnedChance(sums[1]/(sums[1]+sums[2]), p[0])
			return false
		},
		gradient: func(p, sums, out []float64) { out[0] = logitGradient(sums[1], sums[2], p[0]) },
		// The features are 1, the hits, the misses, and the log of the binomial coefficient.
		evaluator: countEvaluatorOf(&linearForm{
			features: func(x *[lanes]float64, out []float64) {
				table := logFactorials()
				misses := row(out, 2)
				ways := row(out, 3)
				*row(out, 1) = *x
				for l, v := range x {
					misses[l] = n - v
					ways[l] = 0
					if n <= smallCount {
						ways[l] = table[int(n)] - table[int(v)] - table[int(n-v)]
					}
				}
			},
			weights: func(p, out []float64) {
				out[0] = 0
				out[1] = math.Log(p[0])
				out[2] = math.Log1p(-p[0])
				out[3] = 1
			},
			exact: func(x float64, p []float64) float64 { return logBinomial(x, n-x, p[0], 1-p[0]) },
			sharp: func([]float64) bool { return n > smallCount },
		}, n),
	}
}

// logitGradient is the derivative of hits × log p + misses × log(1-p) in the logit of p.
func logitGradient(hits, misses, p float64) float64 { return hits*(1-p) - misses*p }

// binomialPrior adds pseudo-counts of failures and successes.
func binomialPrior(p *priorTables, columns int) (constraint, error) {
	extra, err := p.pseudocounts(2)
	outcomes := func(chance float64) []float64 { return []float64{1 - chance, chance} }
	return constraint{
		adjustStats: func(b Block, stats []float64) {
			for at, chance := range b.(*columnwise).values {
				sums := stats[4*at:]
				counts := []float64{sums[2], sums[1]}
				extra.add(at/columns, outcomes(chance), counts, 1)
				sums[0] = counts[0] + counts[1]
				sums[1] = counts[1]
				sums[2] = counts[0]
			}
		},
		logPrior: func(b Block) (sum float64) {
			for at, chance := range b.(*columnwise).values {
				sum += extra.logPrior(at/columns, outcomes(chance))
			}
			return sum
		},
		priorGradient: func(b Block) (gradient []float64) {
			for at, chance := range b.(*columnwise).values {
				// The logit is the log-probability of success, with that of failure kept at 0.
				gradient = append(gradient, extra.gradient(at/columns, outcomes(chance))[1])
			}
			return gradient
		},
	}, err
}
