package emission

import (
	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/series"
)

// Differentiable is a block whose statistics give its gradient. A family implements it where its ordinary
// statistics suffice, and [Differentiate] makes one of any block.
type Differentiable interface {
	Block
	// Gradient is that of the weighted sum of log-densities which Accumulate saw, plus that of [LogPrior].
	// It is taken in the values of Parameters and has their layout, with 0 for each infinite one.
	Gradient(stats []float64) []float64
}

// Differentiate returns a block that has b's densities and a gradient. It is a [Table] if b is, and its
// statistics begin with b's. With posteriors for weights, the gradient is that of the log-likelihood.
//
// The sum of the gradient over each of [FreeGroups] is the derivative along that group. In a guided block
// a fixed value gets 0, and the first of some tied states gets the gradient of them all, since
// WithParameters reads no other. A family that is not [Differentiable] gets central differences.
func Differentiate(b Block, states int) Differentiable {
	if d, ok := b.(Differentiable); ok {
		return d
	}
	d := &differentiated{Block: b}
	if g, ok := asGuided(b); ok {
		d.source = newGuidedGradient(g)
	} else {
		d.source = newDifferences(b, states)
	}
	if table, ok := b.(Table); ok {
		return differentiatedTable{d, table}
	}
	return d
}

// A gradientSource gathers statistics and turns them into a gradient.
type gradientSource interface {
	StatsSize() int
	Accumulate(t *Tile, weights, stats []float64)
	Gradient(stats []float64) []float64
}

// A differentiated block takes its statistics from a source, and all else from the block that it wraps.
type differentiated struct {
	Block
	source gradientSource
}

type differentiatedTable struct {
	*differentiated
	Table
}

func (d *differentiated) StatsSize() int { return d.source.StatsSize() }

func (d *differentiated) Accumulate(t *Tile, weights, stats []float64) {
	d.source.Accumulate(t, weights, stats)
}

func (d *differentiated) Gradient(stats []float64) []float64 { return d.source.Gradient(stats) }

func (d *differentiated) Update(stats []float64, profiles []series.Profile) (Block, []int) {
	return d.Block.Update(stats[:d.Block.StatsSize()], profiles)
}

func (d *differentiated) LogPrior() float64   { return LogPrior(d.Block) }
func (d *differentiated) FreeGroups() [][]int { return FreeGroups(d.Block) }
func (d *differentiated) unguided() Block     { return Unguided(d.Block) }

// A guidedGradient is a guided block whose learner is differentiable.
type guidedGradient struct {
	guided
	plainLearner Block
}

func newGuidedGradient(b *guided) *guidedGradient {
	d := &guidedGradient{*b, b.learner}
	if !b.rules.allFixed {
		d.learner = Differentiate(b.learner, len(b.rules.leaders))
	}
	return d
}

func (d *guidedGradient) Gradient(stats []float64) []float64 {
	g := d.rules
	gradient := make([]float64, g.size*len(g.shared))
	if g.allFixed {
		return gradient
	}
	learned := d.learner.(Differentiable).Gradient(stats)
	if g.priorGradient != nil {
		floats.Add(learned, g.priorGradient(d.plainLearner))
	}
	for k, leader := range g.leaders {
		for place := range g.size {
			if !g.fixedPlaces[place] {
				gradient[leader*g.size+place] = learned[k*g.size+place]
			}
		}
	}
	return gradient
}
