package emission

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// Mixture gives each state a weighted sum of Gaussian components. Set either SD or Cov.
type Mixture struct {
	Columns []string        `json:"columns"`
	Weights [][]float64     `json:"weights"`       // state × component
	Mean    [][][]float64   `json:"mean"`          // state × component × column
	SD      [][][]float64   `json:"sd,omitempty"`  // state × component × column
	Cov     [][][][]float64 `json:"cov,omitempty"` // state × component × column × column
	// Covariance is as in [Gaussian], except that "tied" gives one Cov to the components of each state.
	Covariance string `json:"covariance,omitempty"`
}

func init() {
	Register(Family{
		Name:  "mixture",
		Empty: func() Spec { return &Mixture{} },
		Blank: blankMixture,
		Takes: []Option{CovarianceOption, ComponentsOption},
		Worth: normalWorth(centreOf, spreadOf),
	})
}

// mostTerms caps the components or lags that a request may ask for.
const mostTerms = 1000

// blankMixture spreads the components over each column, because EM cannot part equal ones.
func blankMixture(r Request) (Spec, error) {
	k := cmp.Or(r.Components, 2)
	if k < 1 || k > mostTerms {
		return nil, fault("components", "is %d, and must be from 1 to %d", k, mostTerms)
	}
	g, err := blankGaussian(r)
	if err != nil {
		return nil, err
	}
	g.Mean = nil
	for c := range k {
		z := mathext.NormalQuantile((float64(c) + 0.5) / float64(k))
		g.Mean = append(g.Mean, r.each(func(p series.Profile) float64 { return p.Centre + z*p.Spread })...)
	}
	g.SD = slices.Repeat(g.SD, k)
	g.Cov = slices.Repeat(g.Cov, k)
	return mixtureOf(g, [][]float64{prob.Uniform(k)}), nil
}

// mixtureOf groups the states of a Gaussian spec as components.
func mixtureOf(g Gaussian, weights [][]float64) Mixture {
	k := len(weights[0])
	return Mixture{g.Columns, weights, grouped(g.Mean, k), grouped(g.SD, k), grouped(g.Cov, k), g.Covariance}
}

// ungrouped undoes grouped, and checks the shape. A table that is absent stays so.
func ungrouped[T any](field string, table [][]T, states, k int) ([]T, error) {
	if table == nil {
		return nil, nil
	}
	if len(table) != states || slices.ContainsFunc(table, func(components []T) bool { return len(components) != k }) {
		return nil, fault(field, "needs %d lists, one for each state, and in each %d entries, one for each component", states, k)
	}
	return slices.Concat(table...), nil
}

// Family implements [Spec].
func (Mixture) Family() string { return "mixture" }

// Build implements [Spec].
func (s Mixture) Build(states int) (Block, error) {
	if len(s.Weights) == 0 || len(s.Weights[0]) == 0 {
		return nil, fault("weights", "is empty, and needs a weight for each state and component")
	}
	k := len(s.Weights[0])
	weights, badWeights := distributions("weights", s.Weights, states, k)
	mean, badMean := ungrouped("mean", s.Mean, states, k)
	sd, badSD := ungrouped("sd", s.SD, states, k)
	cov, badCov := ungrouped("cov", s.Cov, states, k)
	if err := cmp.Or(badWeights, badMean, badSD, badCov); err != nil {
		return nil, err
	}
	components, err := Gaussian{Columns: s.Columns, Mean: mean, SD: sd, Cov: cov, Covariance: s.Covariance}.build(states*k, k)
	if err != nil {
		return nil, byComponent(err, k)
	}
	return newMixture(components, weights, k), nil
}

// byComponent splits the first index in an error's field into a state and a component.
func byComponent(err error, k int) error {
	if e, ok := errors.AsType[*SpecError](err); ok {
		name, indices, _ := strings.Cut(e.Field, "[")
		first, rest, _ := strings.Cut(indices, "]")
		at, notIndex := strconv.Atoi(first)
		if notIndex == nil {
			e.Field = fmt.Sprintf("%s[%d][%d]%s", name, at/k, at%k, rest)
		}
	}
	return err
}

type mixture struct {
	components Block // Gaussian, with a state for each state × component
	states, k  int
	weights    [][]float64
	logWeights []float64 // state × component
	adder      []float64 // a matrix that sums k values
}

func newMixture(components Block, weights []float64, k int) *mixture {
	adder := slices.Repeat([]float64{1}, k*lanes)
	return &mixture{components, len(weights) / k, k, rowsOf(weights, k), prob.Logs(nil, weights), adder}
}

func (b *mixture) Spec() Spec {
	return mixtureOf(b.components.Spec().(Gaussian), rowsOf(slices.Concat(b.weights...), b.k))
}

func (b *mixture) Fields() []series.Field { return b.components.Fields() }

func (b *mixture) Describe(state int) string {
	parts := make([]string, b.k)
	for c, weight := range b.weights[state] {
		parts[c] = fmt.Sprintf("%.3f × (%s)", weight, b.components.Describe(state*b.k+c))
	}
	return strings.Join(parts, " + ")
}

// terms gives each component's part of each state's density, and their sums, both over exp(shift).
// A tile of states × k values is also one of k values, with a cell for each cell and state.
func (b *mixture) terms(t *Tile, shift []float64) (terms, sums []float64) {
	terms = t.buffer(b.states * b.k)
	sums = t.buffer(b.states)
	b.components.LogDensities(t, terms)
	for r := range t.Rows {
		for at, logWeight := range b.logWeights {
			values := row(terms, r*len(b.logWeights)+at)
			for l := range values {
				values[l] += logWeight
			}
		}
	}
	clear(shift)
	kernel.Exp(terms, shift, b.k)
	kernel.Linear(sums, terms, b.adder, t.Rows*b.states, b.k, 1)
	return terms, sums
}

func (b *mixture) LogDensities(t *Tile, out []float64) {
	defer t.release(t.mark())
	out = out[:t.Cells()*b.states]
	_, sums := b.terms(t, out)
	logRows(sums)
	floats.Add(out, sums)
}

func (b *mixture) Draw(rng *rand.Rand, state int, numbers []float64, _ []int32) {
	b.components.Draw(rng, state*b.k+prob.Draw(rng, b.weights[state]), numbers, nil)
}

func (b *mixture) Marginal(state, field int) Marginal {
	average := func(of func(Marginal) float64) (sum float64) {
		for c, weight := range b.weights[state] {
			sum += weight * of(b.components.(Marginals).Marginal(state*b.k+c, field))
		}
		return sum
	}
	return marginal{mean: average(Marginal.Mean), cdf: func(x float64) float64 {
		return average(func(m Marginal) float64 { return m.CDF(x) })
	}}
}

// The statistics are each component's weight, then the components' own.
func (b *mixture) StatsSize() int { return len(b.logWeights) + b.components.StatsSize() }

func (b *mixture) Accumulate(t *Tile, weights, stats []float64) {
	defer t.release(t.mark())
	all := len(b.logWeights)
	shift := t.buffer(b.states)
	terms, divisors := b.terms(t, shift)
	for at, sum := range divisors {
		divisors[at] = max(sum, 1) / weights[at] // a sum is below 1 only if all its terms are 0
	}
	shares := t.buffer(all)
	present := t.buffer(1)
	kernel.Divide(shares, terms, divisors, b.k)
	for cell := range present {
		present[cell] = 1
		if t.Gaps && t.blank(cell, len(b.Fields())) {
			present[cell] = 0
		}
	}
	kernel.Dot(stats[:all], present, shares, t.Rows, 1, all, 1, all)
	b.components.Accumulate(t, shares, stats[all:])
}

func (b *mixture) Update(stats []float64, profiles []series.Profile) (Block, []int) {
	weights := make([]float64, len(b.logWeights))
	for j, old := range b.weights {
		prob.Estimate(weights[j*b.k:][:b.k], stats[j*b.k:][:b.k], old)
	}
	components, collapsed := b.components.Update(stats[len(weights):], profiles)
	for i := range collapsed {
		collapsed[i] /= b.k
	}
	return newMixture(components, weights, b.k), slices.Compact(collapsed)
}

// A state's parameters are its mean, which serves only to order it, its log weights, and its components'.
func (b *mixture) Parameters() (values, scales []float64) {
	own, ownScales := b.components.Parameters()
	size := len(own) / b.states
	for j, weights := range b.weights {
		values = append(values, b.Marginal(j, 0).Mean())
		scales = append(scales, ownScales[j*size])
		values, scales = logParameters(values, scales, weights)
		values = append(values, own[j*size:][:size]...)
		for at, scale := range ownScales[j*size:][:size] {
			scales = append(scales, scale/math.Sqrt(max(weights[at*b.k/size], prob.Floor)))
		}
	}
	return values, scales
}

func (b *mixture) WithParameters(values []float64) (Block, error) {
	var logWeights, own []float64
	size := 1 + b.k + b.k*b.componentSize()
	for state := range slices.Chunk(values, size) {
		logWeights = append(logWeights, state[1:1+b.k]...)
		own = append(own, state[1+b.k:]...)
	}
	components, err := b.components.WithParameters(own)
	if err != nil {
		return nil, err
	}
	return newMixture(components, softmaxRows(logWeights, b.k), b.k), nil
}

func (b *mixture) Freedom() int { return freedomOf(b.weights) + b.components.Freedom() }

func (b *mixture) FreeGroups() (groups [][]int) {
	own := b.k * b.componentSize()
	size := 1 + b.k + own
	for j, weights := range b.weights {
		groups = singletons(groups, b.logWeights[j*b.k:][:b.k], j*size+1, floats.MaxIdx(weights))
	}
	for _, group := range FreeGroups(b.components) {
		for i, at := range group {
			group[i] = at/own*size + 1 + b.k + at%own
		}
		groups = append(groups, group)
	}
	return groups
}

// componentSize is the number of one component's free values.
func (b *mixture) componentSize() int {
	values, _ := b.components.Parameters()
	return len(values) / len(b.logWeights)
}

func (b *mixture) Description() []Parameter {
	component := Axis{Name: "component"}
	size := b.componentSize()
	parameters := []Parameter{{Name: "weights", Axes: []Axis{component}, Link: Softmax, Values: slices.Concat(b.weights...), Free: strided(1, b.k, 1)}}
	for _, p := range description(b.components, len(b.logWeights)) {
		var free []int
		for c := range b.k {
			for _, place := range p.Free {
				if place >= 0 {
					place += 1 + b.k + c*size
				}
				free = append(free, place)
			}
		}
		p.Axes = append([]Axis{component}, p.Axes...)
		p.Free = free
		parameters = append(parameters, p)
	}
	return append(parameters, Parameter{Name: "level", Free: []int{0}, auxiliary: true})
}

func (b *mixture) WithValues(values [][]float64) (Block, error) {
	components, err := b.components.(Described).WithValues(values[1:])
	if err != nil {
		return nil, err
	}
	return newMixture(components, values[0], b.k), nil
}

func (b *mixture) Gradient(stats []float64) []float64 {
	var byWeights []float64
	for j, weights := range b.weights {
		byWeights = append(byWeights, softmaxGradient(stats[j*b.k:], weights)...)
	}
	return b.joinGradients(byWeights, b.components.(Differentiable).Gradient(stats[len(b.logWeights):]))
}

// joinGradients lays those of the weights and of the components out as Parameters. No density depends on a state's mean.
func (b *mixture) joinGradients(byWeights, byComponents []float64) []float64 {
	return joinStates(b.states, make([]float64, b.states), byWeights, byComponents)
}

func (b *mixture) constrain(fixed map[string]bool, p *priorTables) (constraint, error) {
	weights, err := dirichletConstraint(p, b.k,
		func(b Block, j int) []float64 { return b.(*mixture).weights[j] },
		func(stats []float64, j int) ([]float64, int) { return stats[j*b.k:], 1 })
	if err != nil {
		return weights, err
	}
	// The other tables have a row for each component.
	p.rows *= b.k
	p.picks = picked(strided(0, p.rows, 1), b.k, p.picks)
	components, err := b.components.(constrainable).constrain(fixed, p)
	return constraint{
		adjustStats: func(block Block, stats []float64) {
			b := block.(*mixture)
			components.adjustStats(b.components, stats[len(b.logWeights):])
			if weights.adjustStats != nil {
				weights.adjustStats(b, stats)
			}
		},
		logPrior: func(block Block) float64 {
			sum := components.logPrior(block.(*mixture).components)
			if weights.logPrior != nil {
				sum += weights.logPrior(block)
			}
			return sum
		},
		priorGradient: func(block Block) []float64 {
			b := block.(*mixture)
			byWeights := make([]float64, len(b.logWeights))
			if weights.priorGradient != nil {
				byWeights = weights.priorGradient(b)
			}
			return b.joinGradients(byWeights, components.priorGradient(b.components))
		},
	}, err
}
