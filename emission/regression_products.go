package emission

import (
	"github.com/trellis-hmm/trellis/internal/covariate"
	"github.com/trellis-hmm/trellis/internal/kernel"
)

// products is the statistics of one regression, of a few responses on k features with the constant first.
type products struct {
	responses, k int
	features     []float64 // the lower half of k × k
	cross        []float64 // response × feature
	own          []float64 // the lower half of the products of (1, responses) with itself
}

func productsSize(responses, k int) int { return (k+responses)*k + (responses+1)*(responses+1) }

// productsAt finds one among statistics that hold nothing else.
func productsAt(stats []float64, at, responses, k int) products {
	stats = stats[at*productsSize(responses, k):][:productsSize(responses, k)]
	return products{responses, k, stats[:k*k], stats[k*k:][:responses*k], stats[(k+responses)*k:]}
}

// add takes a tile of features, and one with each cell's weight and then its weighted responses.
func (p products) add(t *Tile, features, weighted []float64) {
	defer t.release(t.mark())
	unused := t.buffer(p.k)
	weightedFeatures := t.buffer(p.k)
	kernel.Centre(unused, weightedFeatures, features[lanes:], weighted, noMeans[:p.k-1], t.Rows, p.k, p.responses+1)
	addProducts(p.features, weightedFeatures, features, t.Rows, p.k)
	kernel.Dot(p.cross, weighted[lanes:], features, t.Rows, p.responses, p.k, p.responses+1, p.k)
}

var noMeans [covariate.MostFeatures]float64

// fix keeps a feature's effect as it is, by zeroing all its products. The constant keeps its weight.
func (p products) fix(feature int) {
	for other := range p.k {
		if other > 0 || feature > 0 {
			p.features[max(feature, other)*p.k+min(feature, other)] = 0
		}
	}
	for r := range p.responses {
		p.cross[r*p.k+feature] = 0
	}
}

// fixTerms fixes the constant, all the other features, both or neither.
func (p products) fixTerms(constant, effects bool) {
	for f := range p.k {
		if f == 0 && constant || f > 0 && effects {
			p.fix(f)
		}
	}
}

func (p products) regress() leastSquares {
	m := p.responses
	size := p.responses + p.k
	sums := make([]float64, size*size)
	sums[0] = p.features[0]
	for r := range m {
		copy(sums[(r+1)*size:], p.own[(r+1)*(m+1):][:r+2])
		sums[(r+1)*size] = p.cross[r*p.k]
	}
	for f := 1; f < p.k; f++ {
		line := sums[(m+f)*size:]
		copy(line[m:], p.features[f*p.k:][:f+1])
		line[0] = p.features[f*p.k]
		for r := range m {
			line[r+1] = p.cross[r*p.k+f]
		}
	}
	return regress(sums, m, p.k-1)
}
