package emission

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/covariate"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/series"
)

var effect = bound{func(x float64) bool { return math.Abs(x) <= covariate.Largest }, "from -1e100 to 1e100", Identity, same, same}

// blankEffects describes a request's covariates, and gives them no effect.
func (r Request) blankEffects() ([]series.Covariate, [][][]float64, error) {
	if len(r.Given) == 0 {
		return nil, nil, nil
	}
	covariates, err := covariate.Survey(r.Given)
	if err != nil {
		return nil, nil, err
	}
	design, err := covariate.New(covariates)
	if err != nil {
		return nil, nil, fault("covariates", "%v", err)
	}
	inputs := design.Features() - 1
	return covariates, [][][]float64{rowsOf(make([]float64, len(r.Profiles)*inputs), inputs)}, nil
}

// A regression is what blocks with covariates have in common. Its fields are its columns, and then
// the covariates.
type regression struct {
	base            Block // the distribution where every feature is 0
	design          *covariate.Design
	fields          []series.Field
	states, columns int
	effects         [][]float64 // state × column, then feature
}

func newRegression(base Block, states int, domain *series.Domain, covariates []series.Covariate, effects [][][]float64) (regression, error) {
	columns := namesOf(base.Fields())
	b := regression{base: base, states: states, columns: len(columns)}
	if len(covariates) == 0 {
		return b, fault("covariates", "must list the columns that the effects are of")
	}
	var err error
	b.design, err = covariate.New(covariates)
	if err != nil {
		return b, fault("covariates", "%v", err)
	}
	for _, c := range covariates {
		if slices.Contains(columns, c.Column) {
			return b, fault("covariates", "has %s, and a column cannot depend on itself", series.Quote(c.Column))
		}
	}
	if len(effects) != states {
		return b, fault("effects", "has %d lists, and needs %d: one for each state", len(effects), states)
	}
	for j, table := range effects {
		flat, err := flatten(fmt.Sprintf("effects[%d]", j), table, b.columns, "column", b.inputs(), effect)
		if err != nil {
			return b, err
		}
		b.effects = append(b.effects, rowsOf(flat, b.inputs())...)
	}
	b.fields, err = numberFields(columns, domain)
	b.fields = append(b.fields, b.design.Fields...)
	return b, err
}

// inputs counts the features without the constant.
func (b *regression) inputs() int { return b.design.Features() - 1 }

func (b *regression) effectsSpec() [][][]float64 {
	return grouped(rowsOf(slices.Concat(b.effects...), b.inputs()), b.columns)
}

func (b *regression) Fields() []series.Field { return b.fields }

func (b *regression) Describe(state int) string {
	const most = 6
	return b.base.Describe(state) + "; effects of " + describeColumns(namesOf(b.fields), func(i int) string {
		var parts []string
		for f, v := range b.effects[state*b.columns+i][:min(most, b.inputs())] {
			parts = append(parts, fmt.Sprintf("%s %+.4g", b.design.Names[f+1], v))
		}
		if b.inputs() > most {
			parts = append(parts, "…")
		}
		return strings.Join(parts, ", ")
	})
}

// shifts gives what a row's covariates add to each column's level in a state, or nil if one is missing.
func (b *regression) shifts(state int, numbers []float64, codes []int32) []float64 {
	features := b.design.Row(nil, numbers[b.columns:], codes)[1:]
	shifts := make([]float64, b.columns)
	if floats.HasNaN(features) || slices.Contains(codes, series.Missing) {
		return nil
	}
	for i := range shifts {
		shifts[i] = floats.Dot(b.effects[state*b.columns+i], features)
	}
	return shifts
}

func (b *regression) featureTile(t *Tile) []float64 {
	features := t.buffer(b.design.Features())
	b.design.Tile(features, t.Numbers[b.columns*lanes:], t.Stride, t.Codes, t.Rows)
	return features
}

// effectMatrix is for kernel.Linear on a tile of features. Its first columns have these effects, and
// the rest of it is zeros.
func effectMatrix(effects [][]float64, columns int) []float64 {
	k := len(effects[0]) + 1
	matrix := kernel.NewMatrix(k, columns)
	for i, own := range effects {
		for f, v := range own {
			matrix[kernel.At(i, k)+(f+1)*lanes] = v
		}
	}
	return matrix
}

// parameters lists for each state the base's, and then the effects. scale is that of a column's level.
func (b *regression) parameters(scale func(state, column int) float64) (values, scales []float64) {
	own, ownScales := b.base.Parameters()
	size := len(own) / b.states
	for j := range b.states {
		values = append(values, own[j*size:][:size]...)
		scales = append(scales, ownScales[j*size:][:size]...)
		for i, effects := range b.effects[j*b.columns:][:b.columns] {
			values = append(values, effects...)
			for _, spread := range b.design.Spreads[1:] {
				scales = append(scales, scale(j, i)/spread)
			}
		}
	}
	return values, scales
}

// stateSize is the number of one state's free values.
func (b *regression) stateSize() int {
	values, _ := b.base.Parameters()
	return len(values)/b.states + b.columns*b.inputs()
}

func (b *regression) Description() []Parameter {
	axes := []Axis{columnAxis(b.fields), {"feature", b.design.Names[1:]}}
	effects := Parameter{Name: "effects", Axes: axes, Values: slices.Concat(b.effects...)}
	return append(b.base.(Described).Description(), effects)
}

func (b *regression) withValues(values [][]float64) (next regression, err error) {
	last := len(values) - 1
	next = *b
	next.effects = rowsOf(values[last], b.inputs())
	next.base, err = b.base.(Described).WithValues(values[:last])
	return next, err
}

// withBasePrior makes a constraint whose prior is the base's. That counts as observations where every feature is 0.
func withBasePrior(base constraint, adjustStats func(b Block, stats []float64)) constraint {
	regressionOf := func(b Block) *regression { return b.(interface{ common() *regression }).common() }
	return constraint{
		adjustStats: adjustStats,
		logPrior:    func(b Block) float64 { return base.logPrior(regressionOf(b).base) },
		priorGradient: func(block Block) []float64 {
			b := regressionOf(block)
			return joinStates(b.states, base.priorGradient(b.base), make([]float64, len(b.effects)*b.inputs()))
		},
	}
}

// common finds the regression in a block that is built on one.
func (b *regression) common() *regression { return b }

func (b *regression) withParameters(values []float64) (next regression, err error) {
	size := b.stateSize()
	split := size - b.columns*b.inputs()
	var own []float64
	next = *b
	next.states = len(values) / size
	next.effects = nil
	for state := range slices.Chunk(values, size) {
		if !allAllowed(effect, state[split:]) {
			return next, fault("effects", "must be %s", effect.wants)
		}
		own = append(own, state[:split]...)
		next.effects = append(next.effects, rowsOf(state[split:], b.inputs())...)
	}
	next.base, err = b.base.WithParameters(own)
	return next, err
}

func (b *regression) Freedom() int { return b.base.Freedom() + len(b.effects)*b.inputs() }

func (b *regression) FreeGroups() [][]int {
	size := b.stateSize()
	groups := FreeGroups(b.base)
	own := size - b.columns*b.inputs()
	for _, group := range groups {
		for i, at := range group {
			group[i] = at/own*size + at%own
		}
	}
	for at := range b.states * size {
		if at%size >= own {
			groups = append(groups, []int{at})
		}
	}
	return groups
}

func (b *regression) undetermined(_ []series.Profile, aliased int, fixed map[string]bool) int {
	if fixed["effects"] {
		return 0
	}
	return len(b.effects) * aliased
}
