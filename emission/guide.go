package emission

import (
	"fmt"
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

// Rules say how a block may learn.
type Rules struct {
	// Hold lists the parameters that keep their values: "all", or some of [ParameterNames].
	Hold []string `json:"hold,omitempty"`
	// Ties lists groups of states, counted from 0, that share one distribution. A group begins with
	// its first state's, and has that state's prior, once.
	Ties [][]int `json:"ties,omitempty"`
	Prior
}

// Penalised is a block whose Update maximises the expected log-likelihood plus LogPrior.
type Penalised interface {
	// LogPrior is the log of the prior density of the parameters, up to a constant.
	LogPrior() float64
}

// LogPrior is that of a [Penalised] block, and 0 for any other.
func LogPrior(b Block) float64 {
	if p, ok := b.(Penalised); ok {
		return p.LogPrior()
	}
	return 0
}

// Guide returns a block that learns by the rules, and so do the blocks that its Update makes. It is
// [Penalised], and a [Table] if b is; ask [Unguided] for anything else. Its statistics are its own.
// WithParameters leaves the rules behind if it changes the number of states. Zero rules give b.
func Guide(b Block, states int, r Rules) (Block, error) {
	if len(r.Hold) == 0 && len(r.Ties) == 0 && r.isZero() {
		return b, nil
	}
	b = Unguided(b)
	values, _ := b.Parameters()
	if states < 1 || len(values)%states != 0 {
		return nil, fmt.Errorf("the block does not have %d states", states)
	}
	g := &guide{size: len(values) / states}
	var err error
	g.tying, err = newTying(r.Ties, states)
	if err != nil {
		return nil, err
	}
	g.fixedParameters, err = newFixedParameters(b, states, r.Hold)
	if err != nil {
		return nil, err
	}
	g.constraint, err = newConstraint(b, g.fixed, priorTables{r.Prior, states, g.leaders})
	if err != nil {
		return nil, err
	}
	if !g.tied() || g.size == 0 {
		g.tying, _ = newTying(nil, states)
		return g.wrap(b, b), nil
	}
	return g.fromParameters(b, values)
}

// Unguided gives the plain block that a guided one stands for, and any other as it is.
func Unguided(b Block) Block {
	if g, ok := b.(interface{ unguided() Block }); ok {
		return g.unguided()
	}
	return b
}

// A guide is [Rules] that have been checked against a block.
type guide struct {
	tying
	fixedParameters
	constraint
	size int // of a state's parameters
}

// A guided block computes with one block and learns with another, which has a state for each
// distinct distribution. So ties need nothing of a family.
type guided struct {
	Block
	learner Block
	rules   *guide
}

type guidedTable struct {
	*guided
	Table
}

func (g *guide) wrap(whole, learner Block) Block {
	b := &guided{whole, learner, g}
	if table, ok := whole.(Table); ok {
		return guidedTable{b, table}
	}
	return b
}

// fromParameters makes a guided block from free values for every state, of which it reads the leaders'.
func (g *guide) fromParameters(like Block, values []float64) (Block, error) {
	learner, err := like.WithParameters(picked(values, g.size, g.leaders))
	if err != nil {
		return nil, err
	}
	return g.fromLearner(learner)
}

// fromLearner makes a guided block from the distinct distributions, with the fixed values put back.
func (g *guide) fromLearner(learner Block) (Block, error) {
	learner, err := g.restore(learner, g.leaders)
	if err != nil {
		return nil, err
	}
	if !g.tied() {
		return g.wrap(learner, learner), nil
	}
	values, _ := learner.Parameters()
	whole, err := learner.WithParameters(picked(values, g.size, g.shared))
	if err != nil {
		return nil, err
	}
	whole, err = g.restore(whole, picked(g.leaders, 1, g.shared))
	if err != nil {
		return nil, err
	}
	return g.wrap(whole, learner), nil
}

// update is the M-step under the prior. The caller puts the fixed values back.
func (g *guide) update(learner Block, stats []float64, profiles []series.Profile) (Block, []int) {
	if g.adjustStats != nil {
		stats = slices.Clone(stats)
		g.adjustStats(learner, stats)
	}
	if coupled, ok := learner.(Coupled); ok && len(g.fixed) > 0 {
		return coupled.UpdateGiven(g.fixed, stats, profiles)
	}
	return learner.Update(stats, profiles)
}

func asGuided(b Block) (*guided, bool) {
	switch b := b.(type) {
	case *guided:
		return b, true
	case guidedTable:
		return b.guided, true
	}
	return nil, false
}

func (b *guided) unguided() Block { return b.Block }

func (b *guided) unchanged() Block { return b.rules.wrap(b.Block, b.learner) }

func (b *guided) StatsSize() int {
	if b.rules.allFixed {
		return 0
	}
	return b.learner.StatsSize()
}

func (b *guided) Accumulate(t *Tile, weights, stats []float64) {
	g := b.rules
	if g.allFixed {
		return
	}
	if g.tied() {
		defer t.release(t.mark())
		weights = g.pool(t, weights)
	}
	b.learner.Accumulate(t, weights, stats)
}

func (b *guided) Update(stats []float64, profiles []series.Profile) (Block, []int) {
	g := b.rules
	if g.allFixed {
		return b.unchanged(), nil
	}
	learner, floored := g.update(b.learner, stats, profiles)
	next, err := g.fromLearner(learner)
	if err != nil { // a covariance so near to singular that rounding tipped it over
		return b.unchanged(), slices.Clone(g.leaders)
	}
	var collapsed []int
	for j, k := range g.shared {
		if slices.Contains(floored, k) && !g.spreadFixed {
			collapsed = append(collapsed, j)
		}
	}
	return next, collapsed
}

func (b *guided) WithParameters(values []float64) (Block, error) {
	g := b.rules
	switch {
	case len(values) != g.size*len(g.shared):
		return b.Block.WithParameters(values)
	case g.allFixed:
		return b.unchanged(), nil
	default:
		return g.fromParameters(b.learner, values)
	}
}

func (b *guided) LogPrior() float64 {
	g := b.rules
	switch {
	case g.allFixed:
		return 0
	case g.logPrior == nil:
		return LogPrior(b.learner)
	}
	return LogPrior(b.learner) + g.logPrior(b.learner)
}

func (b *guided) Freedom() int {
	if b.rules.allFixed || len(b.rules.fixed) > 0 {
		return len(b.FreeGroups())
	}
	return b.learner.Freedom()
}

func (b *guided) FreeGroups() (groups [][]int) {
	g := b.rules
	if g.allFixed {
		return nil
	}
	sharers := make([][]int, len(g.leaders))
	for j, k := range g.shared {
		sharers[k] = append(sharers[k], j)
	}
	for _, group := range FreeGroups(b.learner) {
		if g.fixedPlaces[group[0]%g.size] {
			continue
		}
		var whole []int
		for _, at := range group {
			for _, j := range sharers[at/g.size] {
				whole = append(whole, j*g.size+at%g.size)
			}
		}
		groups = append(groups, whole)
	}
	return groups
}

// Floor pools the visits of tied states, so that they stay alike.
func (b *guided) Floor(e Evidence) Block {
	g := b.rules
	if g.allFixed {
		return b.unchanged()
	}
	pooled := make([]float64, len(g.leaders))
	for j, k := range g.shared {
		pooled[k] += e.Visits[j]
	}
	next, err := g.fromLearner(Floor(b.learner, Evidence{pooled, e.Stats, g.fixed}))
	if err != nil { // as in Update
		return b.unchanged()
	}
	return next
}
