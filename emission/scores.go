package emission

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/trellis-hmm/trellis/series"
)

// Scores takes log-likelihoods that were worked out elsewhere, as by a neural network. It has a
// column for each state, in order. -Inf rules a state out, and a row with any NaN is a missing step.
type Scores struct {
	Columns []string `json:"columns"`
}

func init() {
	Register(Family{Name: "scores", Empty: func() Spec { return &Scores{} }, Blank: func(Request) (Spec, error) {
		return nil, errors.New("the scores family has nothing to learn; write it into a model, and fit the rest starting from that")
	}})
}

var logLikelihoods = &series.Domain{Min: math.Inf(-1), Max: huge, Wants: "a log-likelihood (from -Inf to 1e150)"}

// Family implements [Spec].
func (Scores) Family() string { return "scores" }

// Build implements [Spec].
func (s Scores) Build(states int) (Block, error) {
	if len(s.Columns) != states {
		return nil, fault("columns", "names %d columns, and needs %d: one for each state", len(s.Columns), states)
	}
	fields, err := numberFields(s.Columns, logLikelihoods)
	if err != nil {
		return nil, err
	}
	return &scores{fields}, nil
}

type scores struct{ fields []series.Field }

func (b *scores) Spec() Spec { return Scores{namesOf(b.fields)} }

func (b *scores) Fields() []series.Field { return b.fields }

func (b *scores) Describe(state int) string {
	return "log-likelihood in " + series.Quote(b.fields[state].Name)
}

func (b *scores) LogDensities(t *Tile, out []float64) {
	n := len(b.fields)
	t.copyNumbers(out, n)
	if !t.Gaps {
		return
	}
	for cell := range t.Cells() {
		if t.lacks(cell, 0, n) {
			t.erase(out, cell, n)
		}
	}
}

func (b *scores) Draw(_ *rand.Rand, _ int, numbers []float64, _ []int32) {
	for i := range b.fields {
		numbers[i] = math.NaN()
	}
}

func (*scores) StatsSize() int                                      { return 0 }
func (*scores) Accumulate(*Tile, []float64, []float64)              {}
func (b *scores) Update([]float64, []series.Profile) (Block, []int) { return b, nil }
func (*scores) Parameters() (values, scales []float64)              { return nil, nil }
func (b *scores) WithParameters([]float64) (Block, error)           { return b, nil }
func (*scores) Freedom() int                                        { return 0 }
func (*scores) Gradient([]float64) []float64                        { return nil }
