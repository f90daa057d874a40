package emission

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/trellis-hmm/trellis/internal/prob"
)

// A normalPrior is the conjugate prior of one normal distribution, of any dimension d. Its log is
// -(weight log|cov| + trace(cov⁻¹ pull))/2.
type normalPrior struct {
	mean, squares      []float64 // d, and d × d
	meanWeight, weight float64
	heldMean, oldMean  bool
}

// pull is the prior's sums of squares about a mean.
func (p *normalPrior) pull(mean []float64) []float64 {
	d, out := len(mean), slices.Clone(p.squares)
	for at := 0; p.meanWeight > 0 && at < len(out); at++ {
		out[at] += p.meanWeight * (mean[at/d] - p.mean[at/d]) * (mean[at%d] - p.mean[at%d])
	}
	return out
}

// amend takes the lower half of the products of (1, x - mean) with itself. It leaves those of
// imagined data, whose own mean and covariance are the best under the prior.
func (p *normalPrior) amend(sums, mean []float64) {
	d, k := len(mean), len(mean)+1
	weight, imagined := sums[0], sums[0]+p.weight
	if imagined < prob.NoData {
		return
	}
	first, step := make([]float64, d), make([]float64, d)
	for i := range d {
		first[i] = sums[(i+1)*k]
		if !p.heldMean && weight+p.meanWeight >= prob.NoData {
			step[i] = (first[i] + p.meanWeight*(p.mean[i]-mean[i])) / (weight + p.meanWeight)
		}
	}
	pull := p.pull(floats.AddTo(make([]float64, d), mean, step))
	sums[0] = imagined
	for r := range d {
		products := sums[(r+1)*k:]
		products[0] = imagined * step[r]
		for c := range r + 1 {
			if !p.oldMean {
				products[c+1] += weight*step[r]*step[c] - first[r]*step[c] - step[r]*first[c]
			}
			products[c+1] += pull[r*d+c] + imagined*step[r]*step[c]
		}
	}
}

// normalPriors gives one for each state, over all its columns, or for each state and column.
func (p *priorTables) normalPriors(columns int, joint, heldMean bool) ([]normalPrior, error) {
	d, weights, entries := 1, columns, upTo(math.MaxFloat64)
	if joint {
		d, weights, entries, p.Squares = columns, 1, anyNumber, matrices(p.Squares, columns)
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
		priors[at] = normalPrior{means[at*d:][:d], squares[at*d*d:][:d*d], meanWeights[at], squaresWeights[at], heldMean, p.AboutOldMean}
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

func (b *diagonal) steer(held map[string]bool, p *priorTables) (steering, error) {
	d := len(b.fields)
	priors, err := p.normalPriors(d, false, held["mean"] || held["meanlog"])
	return steering{
		func(block Block, stats []float64) {
			b := block.(interface{ normals() *diagonal }).normals()
			for at := range priors {
				s := stats[3*(at%d*b.states+at/d):]
				sums := [4]float64{s[0], 0, s[1], s[2]}
				priors[at].amend(sums[:], b.means[at:at+1])
				s[0], s[1], s[2] = sums[0], sums[2], sums[3]
			}
		},
		func(block Block) (sum float64) {
			b := block.(interface{ normals() *diagonal }).normals()
			for at, sd := range b.sds {
				sum -= priors[at].weight*math.Log(sd) + priors[at].pull(b.means[at : at+1])[0]/sd/sd/2
			}
			return sum
		},
	}, err
}

// normals finds the Gaussian block in a family that is built on one.
func (b *diagonal) normals() *diagonal { return b }

func (b *full) steer(held map[string]bool, p *priorTables) (steering, error) {
	d := len(b.fields)
	size := (d + 1) * (d + 1)
	priors, err := p.normalPriors(d, true, held["mean"])
	// prior is a state's. Only one bearer among those that share a covariance has the part for that.
	prior := func(b *full, state, bearer int) *normalPrior {
		own, first := priors[state], priors[state-state%b.sharing()]
		own.squares, own.weight = first.squares, first.weight
		if state != bearer {
			own.squares, own.weight = make([]float64, d*d), 0
		}
		return &own
	}
	return steering{
		func(block Block, stats []float64) {
			b := block.(*full)
			for first := 0; first < len(priors); first += b.sharing() {
				group := strided(first, b.sharing(), 1)
				heaviest := slices.MaxFunc(group, func(i, j int) int { return cmp.Compare(stats[i*size], stats[j*size]) })
				for _, j := range group {
					if priors[j].meanWeight > 0 && stats[heaviest*size] >= prob.NoData { // even a state without data pulls on the covariance
						stats[j*size] = max(stats[j*size], prob.NoData)
					}
					prior(b, j, heaviest).amend(stats[j*size:], b.normals[j].mean)
				}
			}
		},
		func(block Block) (sum float64) {
			b := block.(*full)
			for j, g := range b.normals {
				own := prior(b, j, j-j%b.sharing())
				pull := own.pull(g.mean)
				lapack64.Potrs(upper(g.root, d, d), blas64.General{Rows: d, Cols: d, Stride: d, Data: pull})
				for i := range d {
					sum -= own.weight*math.Log(g.root[i*d+i]) + pull[i*d+i]/2
				}
			}
			return sum
		},
	}, err
}

func (b *mixture) steer(held map[string]bool, p *priorTables) (steering, error) {
	weights, err := steerCounts(p, b.k,
		func(b Block, j int) []float64 { return b.(*mixture).weights[j] },
		func(stats []float64, j int) ([]float64, int) { return stats[j*b.k:], 1 })
	if err != nil {
		return weights, err
	}
	p.rows, p.picks = p.rows*b.k, picked(strided(0, p.rows*b.k, 1), b.k, p.picks)
	components, err := b.components.(steerable).steer(held, p)
	return steering{
		func(block Block, stats []float64) {
			b := block.(*mixture)
			components.amend(b.components, stats[len(b.logWeights):])
			if weights.amend != nil {
				weights.amend(b, stats)
			}
		},
		func(block Block) float64 {
			sum := components.logPrior(block.(*mixture).components)
			if weights.logPrior != nil {
				sum += weights.logPrior(block)
			}
			return sum
		},
	}, err
}
