package emission

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/prob"
)

// pseudocounts is a Dirichlet prior, state × outcome.
type pseudocounts []float64

func (p *priorTables) pseudocounts(outcomes int) (pseudocounts, error) {
	extra, err := p.take("counts", &p.Counts, outcomes, priorCount)
	floats.AddConst(p.Pseudocount, extra)
	return extra, err
}

// add adds a state's prior counts to its expected counts, which lie stride apart. A declared zero gets none.
func (c pseudocounts) add(state int, probs, counts []float64, stride int) {
	for k, p := range probs {
		if p > 0 {
			counts[k*stride] = max(counts[k*stride]+c[state*len(probs)+k], 0)
		}
	}
}

func (c pseudocounts) logPrior(state int, probs []float64) (sum float64) {
	for k, p := range probs {
		count := c[state*len(probs)+k]
		if p > 0 && count != 0 {
			sum += count * prob.Log(p)
		}
	}
	return sum
}

// gradient is that of logPrior in a state's log-probabilities.
func (c pseudocounts) gradient(state int, probs []float64) []float64 {
	return softmaxGradient(c[state*len(probs):][:len(probs)], probs)
}

// dirichletConstraint serves a block that has one distribution for each state. counts finds a state's
// among the statistics. The prior's gradient is state × outcome.
func dirichletConstraint(p *priorTables, outcomes int, probs func(b Block, state int) []float64, counts func(stats []float64, state int) (from []float64, stride int)) (constraint, error) {
	extra, err := p.pseudocounts(outcomes)
	if err != nil || !slices.ContainsFunc(extra, func(c float64) bool { return c != 0 }) {
		return constraint{}, err
	}
	states := len(p.picks)
	return constraint{
		adjustStats: func(b Block, stats []float64) {
			for j := range states {
				from, stride := counts(stats, j)
				extra.add(j, probs(b, j), from, stride)
			}
		},
		logPrior: func(b Block) (sum float64) {
			for j := range states {
				sum += extra.logPrior(j, probs(b, j))
			}
			return sum
		},
		priorGradient: func(b Block) (gradient []float64) {
			for j := range states {
				gradient = append(gradient, extra.gradient(j, probs(b, j))...)
			}
			return gradient
		},
	}, nil
}
