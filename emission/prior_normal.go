package emission

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// A normalPrior is the conjugate prior of one normal distribution, of any dimension d. Its log is
// -(weight log|cov| + trace(cov⁻¹ squaresAbout(mean)))/2.
type normalPrior struct {
	mean, squares      []float64 // d, and d × d
	meanWeight, weight float64
	fixedMean, oldMean bool
}

// squaresAbout gives the prior's sums of squares about a mean.
func (p *normalPrior) squaresAbout(mean []float64) []float64 {
	d := len(mean)
	squares := slices.Clone(p.squares)
	if p.meanWeight == 0 {
		return squares
	}
	for r := range d {
		for c := range d {
			squares[r*d+c] += p.meanWeight * (mean[r] - p.mean[r]) * (mean[c] - p.mean[c])
		}
	}
	return squares
}

// sumAbout gives the prior's sum of deviations from a mean.
func (p *normalPrior) sumAbout(mean []float64) []float64 {
	sum := make([]float64, len(mean))
	for i := range sum {
		sum[i] = p.meanWeight * (p.mean[i] - mean[i])
	}
	return sum
}

// adjustStats takes the lower half of the products of (1, x - mean) with itself. It leaves those of
// data whose own mean and covariance are the best under the prior.
func (p *normalPrior) adjustStats(sums, mean []float64) {
	d := len(mean)
	k := len(mean) + 1
	weight := sums[0]
	total := sums[0] + p.weight
	if total < prob.NoData {
		return
	}
	first := make([]float64, d)
	step := make([]float64, d)
	for i := range d {
		first[i] = sums[(i+1)*k]
		if !p.fixedMean && weight+p.meanWeight >= prob.NoData {
			step[i] = (first[i] + p.meanWeight*(p.mean[i]-mean[i])) / (weight + p.meanWeight)
		}
	}
	squares := p.squaresAbout(floats.AddTo(make([]float64, d), mean, step))
	sums[0] = total
	for r := range d {
		products := sums[(r+1)*k:]
		products[0] = total * step[r]
		for c := range r + 1 {
			if !p.oldMean {
				products[c+1] += weight*step[r]*step[c] - first[r]*step[c] - step[r]*first[c]
			}
			products[c+1] += squares[r*d+c] + total*step[r]*step[c]
		}
	}
}

// normalPriors gives one for each state, over all its columns, or for each state and column.
func (p *priorTables) normalPriors(columns int, joint, fixedMean bool) ([]normalPrior, error) {
	d := 1
	weights := columns
	entries := upTo(math.MaxFloat64)
	if joint {
		d = columns
		weights = 1
		entries = anyNumber
		p.Squares = matrices(p.Squares, columns)
	}
	if len(p.Mean) == 0 && len(p.MeanWeight) > 0 {
		return nil, fault("mean_weight", "needs the prior's mean too")
	}
	means, badMeans := p.take("mean", &p.Mean, columns, moderate)
	meanWeights, badMeanWeights := p.take("mean_weight", &p.MeanWeight, weights, priorWeight)
	squares, badSquares := p.take("squares", &p.Squares, columns*d, entries)
	squaresWeights, badWeights := p.take("squares_weight", &p.SquaresWeight, weights, priorWeight)
	if err := cmp.Or(badMeans, badMeanWeights, badSquares, badWeights); err != nil {
		return nil, err
	}
	priors := make([]normalPrior, len(meanWeights))
	for at := range priors {
		priors[at] = normalPrior{means[at*d:][:d], squares[at*d*d:][:d*d], meanWeights[at], squaresWeights[at], fixedMean, p.AboutOldMean}
		if joint && !semidefinite(priors[at].squares, d) {
			return nil, fault(fmt.Sprintf("squares[%d]", p.picks[at]), "must be a symmetric matrix with no negative variance in any direction")
		}
	}
	return priors, nil
}

// matrices turns the rows that are diagonals into whole matrices.
func matrices(rows [][]float64, d int) [][]float64 {
	rows = slices.Clone(rows)
	for j, diagonal := range rows {
		if len(diagonal) == 1 || len(diagonal) == d {
			rows[j] = make([]float64, d*d)
			for i := range d {
				rows[j][i*d+i] = diagonal[i%len(diagonal)]
			}
		}
	}
	return rows
}

func semidefinite(matrix []float64, d int) bool {
	const slack = 1e-9
	lifted := slices.Clone(matrix)
	for at, v := range matrix {
		r, c := at/d, at%d
		if math.Abs(v-matrix[c*d+r]) > slack*math.Sqrt(matrix[r*d+r])*math.Sqrt(matrix[c*d+c]) {
			return false
		}
		if r == c {
			lifted[at] += slack*v + tiny*tiny
		}
	}
	return factor(lifted, d)
}

// normalWorth makes a prior of observations that have a column's centre and spread.
func normalWorth(centre, spread func(series.Profile) float64) func(float64, Request) Prior {
	return func(observations float64, r Request) Prior {
		weight := [][]float64{{observations}}
		squares := r.each(func(p series.Profile) float64 { return observations * spread(p) * spread(p) })
		return Prior{Mean: r.each(centre), MeanWeight: weight, Squares: squares, SquaresWeight: weight}
	}
}
