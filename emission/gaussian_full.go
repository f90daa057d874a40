package emission

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// full is a Gaussian block with a covariance matrix in each state.
type full struct {
	fullShape
	normals []normal
}

type fullShape struct {
	fields []series.Field
	tied   bool
	group  int // if above 0, each run of this many states shares a tied covariance, and not all of them
}

// A normal is one multivariate normal distribution. Its matrices are d × d, row by row.
type normal struct {
	mean, cov []float64
	root      []float64 // upper triangular, with rootᵀ root = cov
	whiten    []float64 // the inverse of root over √2, for kernel.Quadratic
	peak      float64   // the log-density at the mean
}

func upper(data []float64, d, stride int) blas64.Triangular {
	return blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: d, Stride: stride, Data: data}
}

// factor overwrites the upper half of a covariance matrix with its root, if it is positive definite.
func factor(data []float64, d int) bool {
	_, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: d, Stride: d, Data: data})
	return ok
}

// logPeak is the log-density at the mean of the first k columns, from a root.
func logPeak(root []float64, k, stride int) float64 {
	peak := -float64(k) * logSqrt2Pi
	for i := range k {
		peak -= math.Log(root[i*stride+i])
	}
	return peak
}

// newNormal keeps its arguments. It refuses a matrix so near to singular that its root is rounding noise.
func newNormal(mean, cov []float64) (normal, bool) {
	d := len(mean)
	g := normal{mean: mean, cov: cov, root: slices.Clone(cov), whiten: kernel.NewMatrix(d, d)}
	definite := factor(g.root, d)
	if !definite {
		return g, false
	}
	for i := range d {
		pivot := g.root[i*d+i]
		if !positive.allows(pivot) || pivot*pivot < 1e-14*cov[i*d+i] {
			return g, false
		}
		clear(g.root[i*d:][:i])
	}
	inverse := slices.Clone(g.root)
	lapack64.Trtri(upper(inverse, d, d))
	for k, v := range inverse {
		g.whiten[kernel.At(k%d, d)+k/d*lanes] = v / math.Sqrt2
	}
	g.peak = logPeak(g.root, d, d)
	return g, true
}

// univariate is newNormal for one column, whose sd is known to be in range.
func univariate(mean, sd float64) normal {
	g := normal{[]float64{mean}, []float64{sd * sd}, []float64{sd}, kernel.NewMatrix(1, 1), -math.Log(sd) - logSqrt2Pi}
	g.whiten[0] = 1 / (math.Sqrt2 * sd)
	return g
}

func buildFull(shape fullShape, means []float64, covs [][][]float64) (Block, error) {
	d := len(shape.fields)
	if len(covs) != len(means)/d {
		return nil, fault("cov", "has %d matrices, and needs %d: one for each state", len(covs), len(means)/d)
	}
	b := &full{fullShape: shape}
	for j, matrix := range covs {
		field := fmt.Sprintf("cov[%d]", j)
		cov, err := flatten(field, matrix, d, "column", d, anyNumber)
		if err != nil {
			return nil, err
		}
		for k, v := range cov {
			r, c := k/d, k%d
			if math.Abs(v-matrix[c][r]) > 1e-9*math.Sqrt(math.Abs(matrix[r][r]))*math.Sqrt(math.Abs(matrix[c][c])) {
				return nil, fault(field, "must be symmetric, but [%d][%d] is %v and [%d][%d] is %v", r, c, v, c, r, matrix[c][r])
			}
			cov[k] = matrix[min(r, c)][max(r, c)]
		}
		g, ok := newNormal(means[j*d:][:d], cov)
		if !ok {
			return nil, fault(field, "is not positive definite; each variance must be above 0, and no column a combination of the others")
		}
		b.normals = append(b.normals, g)
	}
	return b, nil
}

func (b *full) Spec() Spec {
	s := Gaussian{Columns: namesOf(b.fields)}
	for _, g := range b.normals {
		s.Mean = append(s.Mean, slices.Clone(g.mean))
		s.Cov = append(s.Cov, rowsOf(g.cov, len(g.mean)))
	}
	if b.tied {
		s.Covariance = "tied"
	}
	return s
}

func (b *full) Fields() []series.Field { return b.fields }

func (g *normal) sd(i int) float64 { return math.Sqrt(g.cov[i*len(g.mean)+i]) }

func (b *full) Describe(state int) string {
	g := &b.normals[state]
	text := describeColumns(namesOf(b.fields), func(i int) string { return meanAndSD(g.mean[i], g.sd(i)) })
	if len(g.mean) == 2 {
		text += fmt.Sprintf("; correlation %.3f", g.cov[1]/g.sd(0)/g.sd(1))
	}
	return text
}

func (b *full) Marginal(state, field int) Marginal {
	return distuv.Normal{Mu: b.normals[state].mean[field], Sigma: b.normals[state].sd(field)}
}

func (b *full) LogDensities(t *Tile, out []float64) {
	n := len(b.normals)
	d := len(b.fields)
	out = out[:t.Cells()*n]
	t.patterns.find(t, d)
	for j := range b.normals {
		g := &b.normals[j]
		kernel.Quadratic(out[j*lanes:], t.numbers(d), g.mean, g.whiten, &g.peak, t.Rows, t.Stride, n)
		for p := range t.patterns.each(g) {
			for _, cell := range p.cells {
				z := p.whitened(t, cell)
				out[t.At(cell, j, n)] = p.peak - floats.Dot(z, z)/2
			}
		}
	}
	// Far enough from the mean, terms of opposite sign overflow to NaN. Such a density is 0.
	var taint float64
	kernel.NonFinite(&taint, out)
	if math.IsNaN(taint) {
		for at, v := range out {
			if math.IsNaN(v) {
				out[at] = math.Inf(-1)
			}
		}
	}
}

func (b *full) Draw(rng *rand.Rand, state int, numbers []float64, _ []int32) {
	g := &b.normals[state]
	d := len(g.mean)
	copy(numbers, g.mean)
	for i := range d {
		floats.AddScaled(numbers[:d], rng.NormFloat64(), g.root[i*d:][:d])
	}
}

// A state's statistics are the lower half of the weighted products of (1, x - mean) with itself.
func (b *full) StatsSize() int { return len(b.normals) * (len(b.fields) + 1) * (len(b.fields) + 1) }

func (b *full) Accumulate(t *Tile, weights, stats []float64) {
	n := len(b.normals)
	k := len(b.fields) + 1
	t.patterns.find(t, k-1)
	for j := range b.normals {
		mark := t.mark()
		b.normals[j].accumulate(t, weights[j*lanes:t.Cells()*n], n, stats[j*k*k:][:k*k])
		t.release(mark)
	}
}

// accumulate weights each cell by the first of its n weights. It returns the tile of weighted
// (1, x - mean), with expected values for the missing. The tile's patterns must have been found.
func (g *normal) accumulate(t *Tile, weights []float64, n int, sums []float64) (weighted []float64) {
	k := len(g.mean) + 1
	gaps := t.buffer(k)
	weighted = t.buffer(k)
	kernel.Centre(gaps, weighted, t.numbers(k-1), weights, g.mean, t.Rows, t.Stride, n)
	for p := range t.patterns.each(g) {
		p.complete(t, gaps, weighted, sums)
	}
	addProducts(sums, weighted, gaps, t.Rows, k)
	return weighted
}

// addProducts adds at least the lower half of the k × k products of two tiles to sums.
func addProducts(sums, left, right []float64, rows, k int) {
	const stripe = 4
	for i := 0; i < k; i += stripe {
		m := min(stripe, k-i)
		kernel.Dot(sums[i*k:], left[i*lanes:], right, rows, m, i+m, k, k)
	}
}

// scatter turns such products about mean into the new mean, and the weighted sums of squares about that.
// Products that overflowed count as no data.
func scatter(sums, mean []float64) (weight float64, next, squares []float64) {
	d := len(mean)
	k := len(mean) + 1
	weight = sums[0]
	next = slices.Clone(mean)
	squares = make([]float64, d*d)
	if weight < prob.NoData || !anyNumber.allows(floats.Sum(sums[:k*k])) {
		return 0, next, squares
	}
	for r := range d {
		products := sums[(r+1)*k:]
		step, variance := recentred(weight, products[0], products[r+1])
		next[r] = mean[r] + step
		squares[r*d+r] = weight * variance
		for c := range r {
			v := products[c+1] - step*sums[(c+1)*k]
			squares[r*d+c] = v
			squares[c*d+r] = v
		}
	}
	return weight, next, squares
}

// sharing is how many states in a row have one covariance.
func (b *full) sharing() int {
	switch {
	case !b.tied:
		return 1
	case b.group > 0:
		return b.group
	}
	return len(b.normals)
}

func (b *full) Update(stats []float64, profiles []series.Profile) (Block, []int) {
	d := len(b.fields)
	size := len(stats) / len(b.normals)
	next := &full{b.fullShape, slices.Clone(b.normals)}
	var collapsed []int
	for first := 0; first < len(b.normals); first += b.sharing() {
		group := next.normals[first:][:b.sharing()]
		total := 0.0
		cov := make([]float64, d*d)
		for j := range group {
			weight, mean, squares := scatter(stats[(first+j)*size:], group[j].mean)
			total += weight
			group[j].mean = mean
			floats.Add(cov, squares)
		}
		if total == 0 {
			continue
		}
		floats.Scale(1/total, cov)
		shared, floored := group[0].refit(cov, profiles)
		for j := range group {
			shared.mean = group[j].mean
			group[j] = shared
			if floored {
				collapsed = append(collapsed, first+j)
			}
		}
	}
	return next, collapsed
}

// refit gives g a new covariance. Where some direction has too little spread, it adds the floor.
func (g *normal) refit(cov []float64, profiles []series.Profile) (next normal, floored bool) {
	const leastShare = 1e-12 // of a column's variance that the others must leave unexplained
	d := len(g.mean)
	floor := func(i int) float64 {
		sd := leastSpread(profiles, i, g.sd(i))
		return sd*sd + leastShare*cov[i*d+i]
	}
	next, ok := newNormal(g.mean, cov)
	for i := range d {
		ok = ok && next.root[i*d+i] >= math.Sqrt(floor(i))
	}
	if ok {
		return next, false
	}
	for i := range d {
		cov[i*d+i] += floor(i)
	}
	next, ok = newNormal(g.mean, cov)
	if !ok {
		return *g, true
	}
	return next, true
}

// The parameters are the mean, then the upper half of the root with its diagonal in logs.
func (b *full) Parameters() (values, scales []float64) {
	d := len(b.fields)
	for j := range b.normals {
		g := &b.normals[j]
		for i, mean := range g.mean {
			values = append(values, mean)
			scales = append(scales, g.sd(i))
		}
		for r := range d {
			values = append(values, math.Log(g.root[r*d+r]))
			scales = append(scales, 1/math.Sqrt2)
			for c := r + 1; c < d; c++ {
				values = append(values, g.root[r*d+c])
				scales = append(scales, g.sd(c))
			}
		}
	}
	return values, scales
}

func (b *full) WithParameters(values []float64) (Block, error) {
	d := len(b.fields)
	next := &full{fullShape: b.fullShape}
	root := make([]float64, d)
	for len(values) > 0 {
		mean := slices.Clone(values[:d])
		cov := make([]float64, d*d)
		values = values[d:]
		for r := range d {
			clear(root)
			copy(root[r:], values)
			values = values[d-r:]
			root[r] = math.Exp(root[r])
			for i, v := range root {
				floats.AddScaled(cov[i*d:][:d], v, root)
			}
		}
		g, ok := newNormal(mean, cov)
		if !ok {
			return nil, fault("cov", "is not positive definite")
		}
		next.normals = append(next.normals, g)
	}
	return next, nil
}

func (b *full) Freedom() int {
	n := len(b.normals)
	d := len(b.fields)
	return n*d + n/b.sharing()*d*(d+1)/2
}

func (b *full) FreeGroups() (groups [][]int) {
	size := b.stateSize()
	for at := range size * len(b.normals) {
		if at%size < len(b.fields) {
			groups = append(groups, []int{at})
		} else if at/size%b.sharing() == 0 {
			groups = append(groups, strided(at, b.sharing(), size))
		}
	}
	return groups
}

// stateSize is the number of one state's free values.
func (b *full) stateSize() int {
	d := len(b.fields)
	return d + d*(d+1)/2
}

func (b *full) Description() []Parameter {
	var means, covs []float64
	for _, g := range b.normals {
		means = append(means, g.mean...)
		covs = append(covs, g.cov...)
	}
	d := len(b.fields)
	free := slices.Repeat([]int{-1}, d*d)
	place := d
	for r := range d {
		for c := r; c < d; c++ {
			free[r*d+c] = place
			place++
		}
	}
	column := columnAxis(b.fields)
	return []Parameter{
		{Name: "mean", Axes: []Axis{column}, Values: means},
		{Name: "cov", Alias: "sd", Axes: []Axis{column, column}, Link: Cholesky, Spread: true, Values: covs, Free: free},
	}
}

func (b *full) WithValues(values [][]float64) (Block, error) {
	d := len(b.fields)
	return buildFull(b.fullShape, values[0], grouped(rowsOf(values[1], d), d))
}

func (b *full) Gradient(stats []float64) (gradient []float64) {
	d := len(b.fields)
	k := d + 1
	for j := range b.normals {
		sums := stats[j*k*k:]
		first := make([]float64, d)
		squares := make([]float64, d*d)
		for r := range d {
			first[r] = sums[(r+1)*k]
			for c := range d {
				squares[r*d+c] = sums[(max(r, c)+1)*k+min(r, c)+1]
			}
		}
		gradient = append(gradient, b.normals[j].gradient(sums[0], first, squares)...)
	}
	return gradient
}

// solve multiplies a matrix of d rows by the inverse of the covariance, in place.
func (g *normal) solve(matrix []float64) blas64.General {
	d := len(g.mean)
	columns := len(matrix) / d
	general := blas64.General{Rows: d, Cols: columns, Stride: columns, Data: matrix}
	lapack64.Potrs(upper(g.root, d, d), general)
	return general
}

// gradient gives one state's, from the weight of its data and their sums and sums of squares about the
// mean, which it overwrites. In the root it is root⁻ᵀ (squares cov⁻¹ - weight I).
func (g *normal) gradient(weight float64, first, squares []float64) []float64 {
	d := len(g.mean)
	g.solve(first)
	blas64.Trsm(blas.Right, blas.NoTrans, 1, upper(g.root, d, d), g.solve(squares))
	gradient := first
	for r := range d {
		gradient = append(gradient, squares[r*d+r]*g.root[r*d+r]-weight)
		for c := r + 1; c < d; c++ {
			gradient = append(gradient, squares[c*d+r])
		}
	}
	return gradient
}

func (b *full) constrain(fixed map[string]bool, p *priorTables) (constraint, error) {
	d := len(b.fields)
	size := (d + 1) * (d + 1)
	priors, err := p.normalPriors(d, true, fixed["mean"])
	// priorOf gives a state's prior. Of the states that share a covariance, only the owner has the part for that.
	priorOf := func(b *full, state, owner int) *normalPrior {
		prior := priors[state]
		first := priors[state-state%b.sharing()]
		prior.squares = first.squares
		prior.weight = first.weight
		if state != owner {
			prior.squares = make([]float64, d*d)
			prior.weight = 0
		}
		return &prior
	}
	return constraint{
		adjustStats: func(block Block, stats []float64) {
			b := block.(*full)
			for first := 0; first < len(priors); first += b.sharing() {
				group := strided(first, b.sharing(), 1)
				heaviest := slices.MaxFunc(group, func(i, j int) int { return cmp.Compare(stats[i*size], stats[j*size]) })
				for _, j := range group {
					// The prior on the mean of a state without data still bears on the shared covariance.
					if priors[j].meanWeight > 0 && stats[heaviest*size] >= prob.NoData {
						stats[j*size] = max(stats[j*size], prob.NoData)
					}
					priorOf(b, j, heaviest).adjustStats(stats[j*size:], b.normals[j].mean)
				}
			}
		},
		logPrior: func(block Block) (sum float64) {
			b := block.(*full)
			for j, g := range b.normals {
				prior := priorOf(b, j, j-j%b.sharing())
				squares := prior.squaresAbout(g.mean)
				g.solve(squares)
				for i := range d {
					sum -= prior.weight*math.Log(g.root[i*d+i]) + squares[i*d+i]/2
				}
			}
			return sum
		},
		priorGradient: func(block Block) (gradient []float64) {
			b := block.(*full)
			for j, g := range b.normals {
				prior := priorOf(b, j, j-j%b.sharing())
				gradient = append(gradient, g.gradient(prior.weight, prior.sumAbout(g.mean), prior.squaresAbout(g.mean))...)
			}
			return gradient
		},
	}, err
}
