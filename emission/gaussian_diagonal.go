package emission

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// diagonal is a Gaussian block whose columns are independent.
type diagonal struct {
	fields     []series.Field
	spherical  bool
	states     int
	means, sds []float64 // state × column
	centres    []float64 // the means, column × state
	params     []float64 // for kernel.Diagonal
}

func newDiagonal(fields []series.Field, spherical bool, means, sds []float64) *diagonal {
	d := len(fields)
	n := len(means) / d
	b := &diagonal{fields, spherical, n, means, sds, make([]float64, n*d), kernel.NewMatrix(3*d+1, n)}
	for j := range n {
		p := b.params[kernel.At(j, 3*d+1):]
		for i := range d {
			mean := means[j*d+i]
			sd := sds[j*d+i]
			norm := math.Log(sd) + logSqrt2Pi
			p[0] += norm
			p[(3*i+1)*lanes] = mean
			p[(3*i+2)*lanes] = 1 / (math.Sqrt2 * sd)
			p[(3*i+3)*lanes] = norm
			b.centres[i*n+j] = mean
		}
	}
	return b
}

func (b *diagonal) Spec() Spec {
	s := Gaussian{Columns: namesOf(b.fields), Mean: rowsOf(b.means, len(b.fields)), SD: rowsOf(b.sds, len(b.fields))}
	if b.spherical {
		s.Covariance = "spherical"
	}
	return s
}

func (b *diagonal) Fields() []series.Field { return b.fields }

func (b *diagonal) Describe(state int) string {
	at := state * len(b.fields)
	return describeColumns(namesOf(b.fields), func(i int) string { return meanAndSD(b.means[at+i], b.sds[at+i]) })
}

func (b *diagonal) Marginal(state, field int) Marginal {
	at := state*len(b.fields) + field
	return distuv.Normal{Mu: b.means[at], Sigma: b.sds[at]}
}

func (b *diagonal) LogDensities(t *Tile, out []float64) {
	density := kernel.Diagonal
	if t.Gaps {
		density = kernel.DiagonalGaps
	}
	density(out[:t.Cells()*b.states], t.numbers(len(b.fields)), b.params, t.Rows, t.Stride, len(b.fields), b.states)
}

func (b *diagonal) LogDensitiesOf(numbers []float64, out *[lanes]float64) {
	kernel.DiagonalAcross(out, numbers[:len(b.fields)], b.params)
}

func (b *diagonal) Draw(rng *rand.Rand, state int, numbers []float64, _ []int32) {
	for i := range b.fields {
		numbers[i] = b.means[state*len(b.fields)+i] + b.sds[state*len(b.fields)+i]*rng.NormFloat64()
	}
}

func (b *diagonal) StatsSize() int { return 3 * len(b.means) }

func (b *diagonal) Accumulate(t *Tile, weights, stats []float64) {
	moments := kernel.Moments
	if t.Gaps {
		moments = kernel.MomentsGaps
	}
	moments(stats[:b.StatsSize()], t.numbers(len(b.fields)), weights[:t.Cells()*b.states], b.centres, t.Rows, t.Stride, len(b.fields), b.states)
}

func (b *diagonal) Update(stats []float64, profiles []series.Profile) (Block, []int) {
	d := len(b.fields)
	both := slices.Concat(b.means, b.sds)
	means, sds := both[:len(b.means)], both[len(b.means):]
	var collapsed []int
	for j := range b.states {
		var weight, squares, highestFloor float64 // over the columns, for a spherical block
		floored := false
		for i := range d {
			at := j*d + i
			moments := b.moments(stats, j, i)
			if moments[0] < prob.NoData {
				continue
			}
			step, variance := recentred(moments[0], moments[1], moments[2])
			if !anyNumber.allows(variance) { // the squares overflowed
				floored = true
				continue
			}
			sd := min(math.Sqrt(variance), huge)
			floor := leastSpread(profiles, i, sds[at])
			means[at] += step
			sds[at] = max(sd, floor)
			floored = floored || sd < floor
			weight += moments[0]
			squares += moments[0] * variance
			highestFloor = max(highestFloor, floor)
		}
		if b.spherical && weight > 0 {
			sd := min(math.Sqrt(squares/weight), huge)
			floored = sd < highestFloor
			for i := range d {
				sds[j*d+i] = max(sd, highestFloor)
			}
		}
		if floored {
			collapsed = append(collapsed, j)
		}
	}
	return newDiagonal(b.fields, b.spherical, means, sds), collapsed
}

func (b *diagonal) Parameters() (values, scales []float64) {
	d := len(b.fields)
	for at := 0; at < len(b.means); at += d {
		values = append(values, b.means[at:at+d]...)
		scales = append(scales, b.sds[at:at+d]...)
		for _, sd := range b.sds[at : at+d] {
			values = append(values, math.Log(sd))
			scales = append(scales, 1/math.Sqrt2)
		}
	}
	return values, scales
}

func (b *diagonal) WithParameters(values []float64) (Block, error) {
	d := len(b.fields)
	means := make([]float64, 0, len(values)/2)
	sds := make([]float64, 0, len(values)/2)
	for state := range slices.Chunk(values, 2*d) {
		means = append(means, state[:d]...)
		for _, v := range state[d:] {
			sds = append(sds, positive.back(v))
		}
	}
	return newDiagonal(b.fields, b.spherical, means, sds), nil
}

func (b *diagonal) Freedom() int {
	if b.spherical {
		return len(b.means) + b.states
	}
	return 2 * len(b.means)
}

func (b *diagonal) FreeGroups() (groups [][]int) {
	d := len(b.fields)
	for at := range 2 * len(b.means) {
		i := at % (2 * d)
		if i < d || !b.spherical {
			groups = append(groups, []int{at})
		} else if i == d {
			groups = append(groups, strided(at, d, 1))
		}
	}
	return groups
}

func (b *diagonal) Description() []Parameter {
	axes := []Axis{columnAxis(b.fields)}
	return []Parameter{
		{Name: "mean", Axes: axes, Values: b.means},
		{Name: "sd", Alias: "cov", Axes: axes, Link: Log, Spread: true, Values: b.sds},
	}
}

func (b *diagonal) WithValues(values [][]float64) (Block, error) {
	return newDiagonal(b.fields, b.spherical, values[0], values[1]), nil
}

// moments finds the statistics of a state and column: the weight, and the first and second moments about the mean.
func (b *diagonal) moments(stats []float64, state, column int) []float64 {
	return stats[3*(column*b.states+state):][:3]
}

func (b *diagonal) Gradient(stats []float64) []float64 {
	d := len(b.fields)
	gradient := make([]float64, 2*len(b.means))
	for at, sd := range b.sds {
		j, i := at/d, at%d
		moments := b.moments(stats, j, i)
		gradient[2*d*j+i] = moments[1] / sd / sd
		gradient[2*d*j+d+i] = moments[2]/sd/sd - moments[0]
	}
	return gradient
}

// gaussian finds the Gaussian block in a family that is built on one.
func (b *diagonal) gaussian() *diagonal { return b }

func (b *diagonal) constrain(fixed map[string]bool, p *priorTables) (constraint, error) {
	return diagonalConstraint(p, len(b.fields), fixed["mean"])
}

func diagonalConstraint(p *priorTables, columns int, fixedMean bool) (constraint, error) {
	priors, err := p.normalPriors(columns, false, fixedMean)
	gaussianOf := func(b Block) *diagonal { return b.(interface{ gaussian() *diagonal }).gaussian() }
	return constraint{
		adjustStats: func(block Block, stats []float64) {
			b := gaussianOf(block)
			for at := range priors {
				moments := b.moments(stats, at/columns, at%columns)
				sums := [4]float64{moments[0], 0, moments[1], moments[2]}
				priors[at].adjustStats(sums[:], b.means[at:at+1])
				moments[0] = sums[0]
				moments[1] = sums[2]
				moments[2] = sums[3]
			}
		},
		logPrior: func(block Block) (sum float64) {
			b := gaussianOf(block)
			for at, sd := range b.sds {
				squares := priors[at].squaresAbout(b.means[at : at+1])[0]
				sum -= priors[at].weight*math.Log(sd) + squares/sd/sd/2
			}
			return sum
		},
		priorGradient: func(block Block) []float64 {
			b := gaussianOf(block)
			stats := make([]float64, b.StatsSize())
			for at, prior := range priors {
				mean := b.means[at : at+1]
				moments := b.moments(stats, at/columns, at%columns)
				moments[0] = prior.weight
				moments[1] = prior.sumAbout(mean)[0]
				moments[2] = prior.squaresAbout(mean)[0]
			}
			return b.Gradient(stats)
		},
	}, err
}
