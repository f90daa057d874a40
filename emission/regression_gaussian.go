package emission

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// A gaussianRegression takes the covariates' effects out of the numbers, and shows a Gaussian block the rest.
type gaussianRegression struct {
	regression
	width int // of a part
	parts []regressionPart
}

// A regressionPart is the columns that go together in one state: all with a covariance matrix, else one.
type regressionPart struct {
	*full            // of one state
	matrix []float64 // gives the effects
}

func newGaussianRegression(r regression) *gaussianRegression {
	b := &gaussianRegression{regression: r, width: r.columns}
	var normals []normal
	switch base := r.base.(type) {
	case *full:
		normals = base.normals
	case *diagonal:
		b.width = 1
		for at, sd := range base.sds {
			normals = append(normals, univariate(base.means[at], sd))
		}
	}
	for at := range normals {
		own := &full{fullShape{fields: r.fields[:b.width]}, normals[at : at+1]}
		b.parts = append(b.parts, regressionPart{own, effectMatrix(r.effects[at*b.width:][:b.width], b.width)})
	}
	return b
}

// place is a part's state and first column.
func (b *gaussianRegression) place(part int) (state, column int) {
	return part * b.width / b.columns, part * b.width % b.columns
}

func (b *gaussianRegression) Spec() Spec {
	s := b.base.Spec().(Gaussian)
	s.Covariates = b.design.Covariates()
	s.Effects = b.effectsSpec()
	return s
}

// adjusted is a part's numbers without the effects.
func (b *gaussianRegression) adjusted(t *Tile, features []float64, part int) *Tile {
	_, column := b.place(part)
	numbers := t.buffer(b.width)
	kernel.Linear(numbers, features, b.parts[part].matrix, t.Rows, b.design.Features(), b.width)
	for i := range b.width {
		for r := range t.Rows {
			x := t.field(r, column+i)
			v := row(numbers, r*b.width+i)
			v[0] = x[0] - v[0]
			v[1] = x[1] - v[1]
			v[2] = x[2] - v[2]
			v[3] = x[3] - v[3]
			v[4] = x[4] - v[4]
			v[5] = x[5] - v[5]
			v[6] = x[6] - v[6]
			v[7] = x[7] - v[7]
		}
	}
	return t.derive(numbers, b.width)
}

func (b *gaussianRegression) LogDensities(t *Tile, out []float64) {
	defer t.release(t.mark())
	features := b.featureTile(t)
	own := t.buffer(1)
	clear(out[:t.Cells()*b.states])
	for at, part := range b.parts {
		mark := t.mark()
		part.LogDensities(b.adjusted(t, features, at), own)
		t.release(mark)
		state, _ := b.place(at)
		for r := range t.Rows {
			addRow(row(out, r*b.states+state), row(own, r))
		}
	}
}

func (b *gaussianRegression) Draw(rng *rand.Rand, state int, numbers []float64, codes []int32) {
	b.base.Draw(rng, state, numbers, nil)
	for i, shift := range b.shifts(state, numbers, codes) {
		numbers[i] = clamp(numbers[i]+shift, -huge, huge)
	}
}

func (b *gaussianRegression) normal(state, column int) distuv.Normal {
	return b.base.(Marginals).Marginal(state, column).(distuv.Normal)
}

func (b *gaussianRegression) Conditional(state, field int, numbers []float64, codes []int32) Marginal {
	shifts := b.shifts(state, numbers, codes)
	if shifts == nil {
		return nil
	}
	d := b.normal(state, field)
	d.Mu += shifts[field]
	return d
}

// The statistics are each part's products. The first of a part's own is the weight that counts for its spread.
func (b *gaussianRegression) StatsSize() int {
	return len(b.parts) * productsSize(b.width, b.design.Features())
}

func (b *gaussianRegression) products(stats []float64, part int) products {
	return productsAt(stats, part, b.width, b.design.Features())
}

func (b *gaussianRegression) Accumulate(t *Tile, weights, stats []float64) {
	defer t.release(t.mark())
	features := b.featureTile(t)
	for at, part := range b.parts {
		state, _ := b.place(at)
		p := b.products(stats, at)
		mark := t.mark()
		adjusted := b.adjusted(t, features, at)
		adjusted.patterns.find(adjusted, b.width)
		weighted := part.normals[0].accumulate(adjusted, weights[state*lanes:t.Cells()*b.states], b.states, p.own)
		p.add(t, features, weighted)
		t.release(mark)
	}
}

// Update finds the effects, and gives the base the statistics of what they leave.
func (b *gaussianRegression) Update(stats []float64, profiles []series.Profile) (Block, []int) {
	next := b.regression
	baseStats := make([]float64, b.base.StatsSize())
	next.effects = slices.Clone(b.effects)
	for at := range b.parts {
		p := b.products(stats, at)
		fit := p.regress()
		effects := make([][]float64, b.width)
		for i, slopes := range fit.slopes {
			effects[i] = floats.AddTo(make([]float64, len(slopes)), b.effects[at*b.width+i], slopes)
		}
		if fit.weight > 0 && p.own[0] >= prob.NoData && allAllowed(effect, slices.Concat(effects...)) {
			copy(next.effects[at*b.width:], effects)
			b.setBaseStats(baseStats, at, residualProducts(&fit, p.own[0]))
		}
	}
	var collapsed []int
	next.base, collapsed = b.base.Update(baseStats, profiles)
	return newGaussianRegression(next), collapsed
}

// residualProducts gives the lower half of the products of (1, residuals) with itself, for data of this weight.
func residualProducts(fit *leastSquares, weight float64) []float64 {
	k := len(fit.slopes) + 1
	sums := make([]float64, k*k)
	sums[0] = weight
	for r := range k - 1 {
		sums[(r+1)*k] = weight * fit.intercept(r)
		for c := range r + 1 {
			sums[(r+1)*k+c+1] = fit.left[r][c] + sums[(r+1)*k]*fit.intercept(c)
		}
	}
	return sums
}

// setBaseStats writes a part's products of (1, residuals) as the base would have accumulated them.
func (b *gaussianRegression) setBaseStats(baseStats []float64, part int, sums []float64) {
	if base, ok := b.base.(*diagonal); ok {
		state, column := b.place(part)
		copy(base.moments(baseStats, state, column), []float64{sums[0], sums[2], sums[3]})
	} else {
		copy(baseStats[part*len(sums):], sums)
	}
}

func (b *gaussianRegression) Parameters() (values, scales []float64) {
	return b.parameters(func(state, column int) float64 { return b.normal(state, column).Sigma })
}

func (b *gaussianRegression) WithParameters(values []float64) (Block, error) {
	next, err := b.withParameters(values)
	if err != nil {
		return nil, err
	}
	return newGaussianRegression(next), nil
}

func (b *gaussianRegression) WithValues(values [][]float64) (Block, error) {
	next, err := b.withValues(values)
	if err != nil {
		return nil, err
	}
	return newGaussianRegression(next), nil
}

func (b *gaussianRegression) Gradient(stats []float64) []float64 {
	baseStats := make([]float64, b.base.StatsSize())
	var byEffects []float64
	for at, part := range b.parts {
		p := b.products(stats, at)
		b.setBaseStats(baseStats, at, p.own)
		byFeatures := slices.Clone(p.cross)
		part.normals[0].solve(byFeatures)
		for column := range slices.Chunk(byFeatures, p.k) {
			byEffects = append(byEffects, column[1:]...)
		}
	}
	return joinStates(b.states, b.base.(Differentiable).Gradient(baseStats), byEffects)
}

func (b *gaussianRegression) constrain(fixed map[string]bool, p *priorTables) (constraint, error) {
	again := *p
	base, err := b.base.(constrainable).constrain(fixed, &again)
	if err != nil {
		return base, err
	}
	joint, isJoint := b.base.(*full)
	priors, err := p.normalPriors(b.columns, isJoint, false)
	if err != nil {
		return base, err
	}
	if isJoint && joint.tied { // the shared covariance takes its prior once
		for at := 1; at < len(priors); at++ {
			priors[at].squares = make([]float64, len(priors[at].squares))
			priors[at].weight = 0
		}
	}
	return withBasePrior(base, func(block Block, stats []float64) {
		b := block.(*gaussianRegression)
		d := b.width
		for at, prior := range priors {
			p := b.products(stats, at)
			mean := b.parts[at].normals[0].mean
			squares := prior.squaresAbout(mean)
			for r, sum := range prior.sumAbout(mean) {
				p.cross[r*p.k] += sum
				floats.Add(p.own[(r+1)*(d+1)+1:][:d], squares[r*d:][:d])
			}
			p.features[0] = max(p.features[0]+prior.meanWeight, prob.NoData)
			p.own[0] += prior.weight
			p.fixTerms(fixed["mean"], fixed["effects"])
		}
	}), nil
}
