package emission

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// A law is a family of distributions over one number. In a block of it, the columns are
// independent and each has parameters of its own. In its functions, p is the parameters of one state and column.
type law struct {
	domain *series.Domain
	params []param
	spec   func(columns []string, tables [][][]float64) Spec
	draw   func(rng *rand.Rand, p []float64) float64
	mean   func(p []float64) float64
	// cdf gets only numbers within the domain's range, and whole ones if the domain is of those.
	cdf func(x float64, p []float64) float64

	// A law of angles sets resultant, the length of the mean unit vector, and turn, a full circle in its unit.
	resultant func(p []float64) float64
	turn      float64

	// sums is the number of statistics for one state and column. The first is the weight of the data.
	sums int
	// estimate improves p from them, and reports whether it had to raise the spread to its floor. spread is the
	// column's, or 0 if unknown.
	estimate func(p, sums []float64, spread float64) (collapsed bool)
	// gradient sets out to the derivatives of the weighted log-density in each free value, from the sums.
	gradient func(p, sums, out []float64)
	// floor, if set, raises those of one column's parameters that make an outcome all but impossible. It
	// gets each state's p, and its visits.
	floor func(states [][]float64, visits []float64)
	// evaluator prepares a block's densities and statistics.
	evaluator func(*columnwise) evaluator
	// prior, if set, reads the prior of a law that has one parameter.
	prior func(p *priorTables, columns int) (constraint, error)
}

// level is the mean of a law whose first parameter is just that.
func level(p []float64) float64 { return p[0] }

// A param describes one parameter of a law.
type param struct {
	name string
	bound
	// scale is that of Block.Parameters. Nil means 1.
	scale func(p []float64) float64
	// spread and inseparable are as in Parameter.
	spread, inseparable bool
	// whenFixed, if set, adjusts the sums so that estimate finds the best values of the rest given this one.
	whenFixed func(p, sums []float64)
	// massAtZero marks the probability of exactly 0. A model file omits it if no state has any.
	massAtZero bool
}

// An evaluator computes a columnwise block's densities and statistics. The latter are state × column × sums.
type evaluator interface {
	LogDensities(t *Tile, out []float64)
	Accumulate(t *Tile, weights, stats []float64)
}

// A columnwise block gives each of its columns a distribution from one law.
type columnwise struct {
	evaluator
	law    *law
	fields []series.Field
	states int
	values []float64 // state × column × parameter
}

// build takes a table of state × column for each parameter.
func (l *law) build(states int, columns []string, tables ...[][]float64) (Block, error) {
	fields, err := numberFields(columns, l.domain)
	if err != nil {
		return nil, err
	}
	flats := make([][]float64, len(tables))
	for k, p := range l.params {
		flats[k], err = flatten(p.name, tables[k], states, "state", len(columns), p.bound)
		if err != nil {
			return nil, err
		}
	}
	return l.block(fields, interleaved(flats, states*len(columns)*len(tables))), nil
}

func (l *law) block(fields []series.Field, values []float64) *columnwise {
	b := &columnwise{law: l, fields: fields, states: len(values) / len(fields) / len(l.params), values: values}
	b.evaluator = l.evaluator(b)
	return b
}

func (b *columnwise) at(state, column int) []float64 {
	k := len(b.law.params)
	return b.values[(state*len(b.fields)+column)*k:][:k]
}

// table gives the k-th parameter as state × column, or nil if a model file omits it.
func (b *columnwise) table(k int) []float64 {
	table := make([]float64, 0, b.states*len(b.fields))
	for p := range slices.Chunk(b.values, len(b.law.params)) {
		table = append(table, p[k])
	}
	if b.law.params[k].massAtZero && floats.Sum(table) == 0 {
		return nil
	}
	return table
}

func (b *columnwise) Spec() Spec {
	tables := make([][][]float64, len(b.law.params))
	for k := range tables {
		tables[k] = rowsOf(b.table(k), len(b.fields))
	}
	return b.law.spec(namesOf(b.fields), tables)
}

func (b *columnwise) Description() []Parameter {
	axes := []Axis{columnAxis(b.fields)}
	parameters := make([]Parameter, len(b.law.params))
	for k, p := range b.law.params {
		parameters[k] = Parameter{
			Name: p.name, Axes: axes, Link: p.link, Spread: p.spread, Inseparable: p.inseparable,
			Values: b.table(k), Free: strided(k, len(b.fields), len(parameters)),
		}
	}
	return parameters
}

func (b *columnwise) WithValues(tables [][]float64) (Block, error) {
	return b.law.block(b.fields, interleaved(tables, len(b.values))), nil
}

// interleaved turns a flat table for each parameter into a block's values. An empty table gives zeros.
func interleaved(tables [][]float64, size int) []float64 {
	values := make([]float64, size)
	for k, table := range tables {
		for at, v := range table {
			values[at*len(tables)+k] = v
		}
	}
	return values
}

func (b *columnwise) Fields() []series.Field { return b.fields }

func (b *columnwise) Describe(state int) string {
	return describeColumns(namesOf(b.fields), func(i int) string {
		var parts []string
		for k, v := range b.at(state, i) {
			parts = append(parts, fmt.Sprintf("%s %.4g", b.law.params[k].name, v))
		}
		return strings.Join(parts, ", ")
	})
}

func (b *columnwise) Draw(rng *rand.Rand, state int, numbers []float64, _ []int32) {
	for i := range b.fields {
		numbers[i] = b.law.draw(rng, b.at(state, i))
		if d := b.law.domain; d != nil { // a draw can round to an end that is left out
			numbers[i] = clamp(numbers[i], d.Min, d.Max)
		}
	}
}

func (b *columnwise) Marginal(state, field int) Marginal {
	p := b.at(state, field)
	m := marginal{b.law.mean(p), b.law.domain, func(x float64) float64 { return b.law.cdf(x, p) }}
	if b.law.resultant != nil {
		return direction{m, b.law.resultant(p), b.law.turn}
	}
	return m
}

func (b *columnwise) StatsSize() int { return b.states * len(b.fields) * b.law.sums }

func (b *columnwise) Update(stats []float64, profiles []series.Profile) (Block, []int) {
	values := slices.Clone(b.values)
	k := len(b.law.params)
	var collapsed []int
	for at := range b.states * len(b.fields) {
		state := at / len(b.fields)
		sums := stats[at*b.law.sums:][:b.law.sums]
		spread := 0.0
		if profiles != nil {
			spread = profiles[at%len(b.fields)].Spread
		}
		if sums[0] >= prob.NoData {
			floored := b.law.estimate(values[at*k:][:k], sums, spread)
			if floored {
				collapsed = append(collapsed, state)
			}
		}
	}
	return b.law.block(b.fields, values), slices.Compact(collapsed)
}

func (b *columnwise) Parameters() (values, scales []float64) {
	for p := range slices.Chunk(b.values, len(b.law.params)) {
		for k, param := range b.law.params {
			scale := 1.0
			if param.scale != nil {
				scale = param.scale(p)
			}
			values = append(values, param.free(p[k]))
			scales = append(scales, scale)
		}
	}
	return values, scales
}

func (b *columnwise) WithParameters(free []float64) (Block, error) {
	values := make([]float64, len(free))
	for at, v := range free {
		p := &b.law.params[at%len(b.law.params)]
		values[at] = p.back(v)
		if !p.allows(values[at]) {
			return nil, fault(p.name, "must be %s", p.wants)
		}
	}
	return b.law.block(b.fields, values), nil
}

func (b *columnwise) Freedom() int {
	values, _ := b.Parameters()
	return len(slices.DeleteFunc(values, func(v float64) bool { return math.IsInf(v, 0) }))
}

func (b *columnwise) Floor(e Evidence) Block {
	if b.law.floor == nil {
		return b
	}
	values := slices.Clone(b.values)
	size := len(b.law.params)
	for column := range b.fields {
		states := make([][]float64, b.states)
		for j := range states {
			states[j] = values[(j*len(b.fields)+column)*size:][:size]
		}
		b.law.floor(states, e.Visits)
	}
	return b.law.block(b.fields, values)
}

// eachState is a law's floor that treats the states apart.
func eachState(floor func(p []float64, visits float64)) func([][]float64, []float64) {
	return func(states [][]float64, visits []float64) {
		for j, p := range states {
			floor(p, visits[j])
		}
	}
}

func (b *columnwise) Gradient(stats []float64) []float64 {
	k := len(b.law.params)
	gradient := make([]float64, len(b.values))
	for at := range b.states * len(b.fields) {
		b.law.gradient(b.values[at*k:][:k], stats[at*b.law.sums:][:b.law.sums], gradient[at*k:][:k])
	}
	for at, v := range b.values {
		if math.IsInf(b.law.params[at%k].free(v), 0) {
			gradient[at] = 0
		}
	}
	return gradient
}

func (b *columnwise) constrain(fixed map[string]bool, p *priorTables) (constraint, error) {
	if b.law.prior != nil {
		return b.law.prior(p, len(b.fields))
	}
	adjustStats := func(block Block, stats []float64) {
		values := block.(*columnwise).values
		k := len(b.law.params)
		for at := range len(values) / k {
			for _, param := range b.law.params {
				if fixed[param.name] && param.whenFixed != nil {
					param.whenFixed(values[at*k:][:k], stats[at*b.law.sums:])
				}
			}
		}
	}
	return constraint{adjustStats: adjustStats}, nil
}

// undetermined counts the masses at zero of columns that show no zero. A starting model has them from its floor.
func (b *columnwise) undetermined(profiles []series.Profile, _ int, fixed map[string]bool) (count int) {
	for k, p := range b.law.params {
		if !p.massAtZero || fixed[p.name] {
			continue
		}
		for at, mass := range b.table(k) {
			if mass > 0 && profiles[at%len(b.fields)].Min > 0 {
				count++
			}
		}
	}
	return count
}
