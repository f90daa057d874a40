package emission

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// Multinomial is for rows of counts, with a column for each category. It takes each row's total as
// given. A row with some counts missing is a multinomial over the other categories.
type Multinomial struct {
	Columns []string    `json:"columns"`
	Probs   [][]float64 `json:"probs"` // state × column
}

func init() {
	Register(Family{
		Name:  "multinomial",
		Empty: func() Spec { return &Multinomial{} },
		Blank: func(r Request) (Spec, error) {
			return Multinomial{Columns: r.columns(), Probs: r.all(1 / float64(len(r.Profiles)))}, nil
		},
	})
}

// Family implements [Spec].
func (Multinomial) Family() string { return "multinomial" }

// Build implements [Spec].
func (s Multinomial) Build(states int) (Block, error) {
	if len(s.Columns) < 2 {
		return nil, fault("columns", "must name at least two: one for the count of each category")
	}
	fields, err := numberFields(s.Columns, counts)
	if err != nil {
		return nil, err
	}
	probs, err := distributions("probs", s.Probs, states, len(fields))
	if err != nil {
		return nil, err
	}
	return newMultinomial(fields, probs), nil
}

// A multinomial's features are the counts, then the log of the number of orders they can come in.
type multinomial struct {
	weighting
	fields []series.Field
	probs  [][]float64
}

func newMultinomial(fields []series.Field, probs []float64) *multinomial {
	d := len(fields)
	b := &multinomial{newWeighting(d+1, len(probs)/d), fields, rowsOf(probs, d)}
	for j, own := range b.probs {
		for i, p := range own {
			b.set(i, j, math.Log(p))
		}
		b.set(d, j, 1)
	}
	return b
}

func (b *multinomial) Spec() Spec {
	return Multinomial{namesOf(b.fields), rowsOf(slices.Concat(b.probs...), len(b.fields))}
}

func (b *multinomial) Fields() []series.Field { return b.fields }

func (b *multinomial) Describe(state int) string { return likeliest(namesOf(b.fields), b.probs[state]) }

// featureTile counts a missing value as 0, and makes that cell's total NaN.
func (b *multinomial) featureTile(t *Tile) (features, totals []float64) {
	d := len(b.fields)
	table := logFactorials()
	features = t.buffer(d + 1)
	totals = t.buffer(1)
	for cell := range totals {
		var total, repeats float64
		for i := range d {
			x := t.Number(cell, i)
			total += x
			if math.IsNaN(x) {
				x = 0
			}
			features[t.At(cell, i, d+1)] = x
			repeats += table[int(min(x, smallCount))]
		}
		totals[cell] = total
		features[t.At(cell, d, d+1)] = 0
		if total <= smallCount {
			features[t.At(cell, d, d+1)] = table[int(total)] - repeats
		}
	}
	return features, totals
}

// observed sums a cell's counts that are not missing, and the probabilities of their categories.
func observed(t *Tile, cell int, probs []float64) (total, mass float64) {
	for i, p := range probs {
		if x := t.Number(cell, i); !math.IsNaN(x) {
			total += x
			mass += p
		}
	}
	return total, mass
}

// exactMultinomial serves large and incomplete rows, as Poisson counts given their total.
func exactMultinomial(t *Tile, cell int, probs []float64) float64 {
	total, mass := observed(t, cell, probs)
	sum := -logPoisson(total, total)
	for i, p := range probs {
		if x := t.Number(cell, i); !math.IsNaN(x) {
			sum += logPoisson(x, p/cmp.Or(mass, 1)*total)
		}
	}
	return sum
}

func (b *multinomial) LogDensities(t *Tile, out []float64) {
	defer t.release(t.mark())
	features, totals := b.featureTile(t)
	b.apply(t, features, out)
	isLarge := func(total float64) bool { return total > smallCount }
	if b.forbidden == nil && !t.Gaps && slices.ContainsFunc(totals, isLarge) {
		b.byDeviances(t, totals, out[:t.Cells()*b.states])
		return
	}
	for cell, total := range totals {
		if total <= smallCount {
			continue
		}
		for j := range b.states {
			out[t.At(cell, j, b.states)] = exactMultinomial(t, cell, b.probs[j])
		}
	}
}

// byDeviances is exactMultinomial for a whole tile with nothing missing. A count's deviance from its mean is the total
// times that of its share from its probability.
func (b *multinomial) byDeviances(t *Tile, totals, out []float64) {
	x, peaks, weights := t.buffer(1), t.buffer(1), t.buffer(1)
	means := t.buffer(2*b.states/t.Cells() + 1)
	clear(out)
	clear(peaks)
	for r := range t.Rows {
		*row(weights, r) = ones
	}
	addPoissonPeaks(t, peaks, totals, weights)
	floats.Scale(-1, peaks)
	for i := range b.fields {
		gather(x, t.Numbers, i, t.Stride, t, i)
		addPoissonPeaks(t, peaks, x, weights)
		for cell, total := range totals {
			x[cell] /= max(total, 1)
		}
		for j, probs := range b.probs {
			means[2*j], means[2*j+1] = probs[i], b.weight(i, j)
		}
		subtractDeviances(t, out, x, totals, means[:2*b.states])
	}
	addToEachState(out, peaks)
}

func (b *multinomial) Draw(rng *rand.Rand, state int, numbers []float64, _ []int32) {
	clear(numbers[:len(b.fields)])
	numbers[prob.Draw(rng, b.probs[state])] = 1
}

// Redraw gives each category in turn a binomial share of what is left.
func (b *multinomial) Redraw(rng *rand.Rand, state int, numbers []float64) {
	probs := b.probs[state]
	masses := make([]float64, len(probs)+1) // of the categories from each one on
	left := 0.0
	for i, p := range slices.Backward(probs) {
		masses[i] = masses[i+1]
		if !math.IsNaN(numbers[i]) {
			masses[i] += p
			left += numbers[i]
		}
	}
	for i, p := range probs {
		switch {
		case math.IsNaN(numbers[i]):
			continue
		case left == 0 || p == 0:
			numbers[i] = 0
		case p == masses[i]:
			numbers[i] = left
		default:
			numbers[i] = distuv.Binomial{N: left, P: p / masses[i], Src: rng}.Rand()
		}
		left -= numbers[i]
	}
}

func (b *multinomial) StatsSize() int { return b.states * b.inputs }

// Accumulate gives a missing category the count that is expected beside the observed ones.
func (b *multinomial) Accumulate(t *Tile, weights, stats []float64) {
	defer t.release(t.mark())
	features, totals := b.featureTile(t)
	n := b.states
	k := b.inputs
	kernel.Dot(stats[:n*k], weights[:t.Cells()*n], features, t.Rows, n, k, n, k)
	for cell := range totals {
		if !math.IsNaN(totals[cell]) {
			continue
		}
		for j := range n {
			total, mass := observed(t, cell, b.probs[j])
			for i, p := range b.probs[j] {
				if math.IsNaN(t.Number(cell, i)) {
					stats[j*k+i] += weights[t.At(cell, j, n)] * total * p / max(mass, tiny)
				}
			}
		}
	}
}

func (b *multinomial) Update(stats []float64, _ []series.Profile) (Block, []int) {
	d := len(b.fields)
	probs := make([]float64, b.states*d)
	for j, old := range b.probs {
		prob.Estimate(probs[j*d:][:d], stats[j*b.inputs:][:d], old)
	}
	return newMultinomial(b.fields, probs), nil
}

func (b *multinomial) Parameters() (values, scales []float64) {
	return logParameters(nil, nil, slices.Concat(b.probs...))
}

func (b *multinomial) WithParameters(values []float64) (Block, error) {
	return newMultinomial(b.fields, softmaxRows(values, len(b.fields))), nil
}

func (b *multinomial) Freedom() int { return freedomOf(b.probs) }

func (b *multinomial) FreeGroups() [][]int { return softmaxGroups(b, len(b.fields)) }

// Floor counts draws and not rows, since a few rows with large totals can measure a tiny probability.
func (b *multinomial) Floor(e Evidence) Block {
	var probs []float64
	for j, own := range b.probs {
		draws := floats.Sum(e.Stats[j*b.inputs:][:len(own)])
		probs = append(probs, prob.Raised(own, draws)...)
	}
	return newMultinomial(b.fields, probs)
}

func (b *multinomial) Description() []Parameter {
	return []Parameter{{Name: "probs", Axes: []Axis{columnAxis(b.fields)}, Link: Softmax, Values: slices.Concat(b.probs...)}}
}

func (b *multinomial) WithValues(values [][]float64) (Block, error) {
	return newMultinomial(b.fields, values[0]), nil
}

func (b *multinomial) Gradient(stats []float64) (gradient []float64) {
	for j, probs := range b.probs {
		gradient = append(gradient, softmaxGradient(stats[j*b.inputs:], probs)...)
	}
	return gradient
}

func (b *multinomial) constrain(_ map[string]bool, p *priorTables) (constraint, error) {
	return dirichletConstraint(p, len(b.fields),
		func(b Block, j int) []float64 { return b.(*multinomial).probs[j] },
		func(stats []float64, j int) ([]float64, int) { return stats[j*b.inputs:], 1 })
}
