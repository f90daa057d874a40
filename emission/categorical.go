package emission

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// Categorical gives one column of symbols a probability for each.
type Categorical struct {
	Columns []string    `json:"columns"`
	Symbols []string    `json:"symbols"`
	Unknown string      `json:"unknown,omitempty"` // the symbol, if any, that stands for all others
	Probs   [][]float64 `json:"probs"`             // state × symbol
}

func init() {
	Register(Family{
		Name:     "categorical",
		Symbolic: true,
		Empty:    func() Spec { return &Categorical{} },
		Blank:    blankCategorical,
		Takes:    []Option{UnknownOption},
	})
}

func blankCategorical(r Request) (Spec, error) {
	symbols := slices.Sorted(slices.Values(r.Profiles[0].Symbols))
	if r.Unknown != "" && !slices.Contains(symbols, r.Unknown) {
		symbols = append(symbols, r.Unknown)
	}
	even := prob.Uniform(len(symbols))
	return Categorical{r.columns(), symbols, r.Unknown, [][]float64{even}}, nil
}

// Family implements [Spec].
func (Categorical) Family() string { return "categorical" }

// Build implements [Spec].
func (s Categorical) Build(states int) (Block, error) {
	if len(s.Columns) != 1 {
		return nil, fault("columns", "names %d columns, and a categorical block takes one; give each column its own block", len(s.Columns))
	}
	if err := CheckNames("symbols", s.Symbols); err != nil {
		return nil, err
	}
	if s.Unknown != "" && !slices.Contains(s.Symbols, s.Unknown) {
		return nil, fault("unknown", "is %s, and must be one of the symbols", series.Quote(s.Unknown))
	}
	probs, err := distributions("probs", s.Probs, states, len(s.Symbols))
	if err != nil {
		return nil, err
	}
	return newCategorical([]series.Field{{Name: s.Columns[0], Symbols: slices.Clone(s.Symbols), Unknown: s.Unknown}}, probs), nil
}

type categorical struct {
	fields             []series.Field
	states, symbols    int
	table              []float64 // symbol × state, then ones for a missing value
	plainOnce, logOnce sync.Once
	plain, logs        kernel.Table
}

func emptyCategorical(fields []series.Field, states int) *categorical {
	symbols := len(fields[0].Symbols)
	b := &categorical{fields: fields, states: states, symbols: symbols, table: kernel.Aligned(kernel.TableSize(symbols, states))}
	for j := range states {
		b.table[symbols*states+j] = 1
	}
	return b
}

func newCategorical(fields []series.Field, probs []float64) *categorical {
	b := emptyCategorical(fields, len(probs)/len(fields[0].Symbols))
	for j := range b.states {
		for k, p := range probs[j*b.symbols:][:b.symbols] {
			b.table[k*b.states+j] = p
		}
	}
	return b
}

func (b *categorical) probs(state int) []float64 {
	p := make([]float64, b.symbols)
	for k := range p {
		p[k] = b.table[k*b.states+state]
	}
	return p
}

func (b *categorical) Outcomes(state, _ int) []float64 { return b.probs(state) }

func (b *categorical) Spec() Spec {
	s := Categorical{Columns: namesOf(b.fields), Symbols: slices.Clone(b.fields[0].Symbols), Unknown: b.fields[0].Unknown}
	for j := range b.states {
		s.Probs = append(s.Probs, b.probs(j))
	}
	return s
}

func (b *categorical) Fields() []series.Field { return b.fields }

func (b *categorical) Describe(state int) string {
	return likeliest(b.fields[0].Symbols, b.probs(state))
}

func (b *categorical) Likelihoods(t *Tile, out []float64) {
	b.plainOnce.Do(func() { b.plain = kernel.NewTable(b.table, b.symbols, b.states) })
	b.plain.Fill(out, t.Codes[0][:t.Cells()])
}

func (b *categorical) LogDensities(t *Tile, out []float64) {
	b.logOnce.Do(func() {
		b.logs = kernel.NewTable(prob.Logs(kernel.Aligned(len(b.table))[:0], b.table), b.symbols, b.states)
	})
	b.logs.Fill(out, t.Codes[0][:t.Cells()])
}

func (b *categorical) Draw(rng *rand.Rand, state int, _ []float64, codes []int32) {
	u := rng.Float64()
	for k := range b.symbols {
		p := b.table[k*b.states+state]
		if p == 0 {
			continue
		}
		codes[0] = int32(k)
		u -= p
		if u < 0 {
			return
		}
	}
}

func (b *categorical) StatsSize() int { return len(b.table) }

func (b *categorical) Accumulate(t *Tile, weights, stats []float64) {
	kernel.Tally(weights[:t.Cells()*b.states], stats[:len(b.table)], t.Codes[0][:t.Cells()], b.symbols, b.states)
}

func (b *categorical) Update(stats []float64, _ []series.Profile) (Block, []int) {
	n := b.states
	next := emptyCategorical(b.fields, b.states)
	sums := make([]float64, n)
	for k := range b.symbols {
		for j, count := range stats[k*n:][:n] {
			sums[j] += count
		}
	}
	inverses := sums
	for j, sum := range sums {
		inverses[j] = 1 / sum
	}
	for k := range b.symbols {
		counts := stats[k*n:][:n]
		old := b.table[k*n:][:n]
		out := next.table[k*n:][:n]
		for j, inverse := range inverses {
			out[j] = prob.Floored(counts[j]*inverse, old[j])
			if inverse > 1/prob.NoData {
				out[j] = old[j]
			}
		}
	}
	return next, nil
}

func (b *categorical) Parameters() (values, scales []float64) {
	for j := range b.states {
		values, scales = logParameters(values, scales, b.probs(j))
	}
	return values, scales
}

func (b *categorical) WithParameters(values []float64) (Block, error) {
	return newCategorical(b.fields, softmaxRows(values, b.symbols)), nil
}

func (b *categorical) Freedom() int {
	free := 0
	for j := range b.states {
		free += prob.Freedom(b.probs(j))
	}
	return free
}

func (b *categorical) FreeGroups() [][]int { return softmaxGroups(b, b.symbols) }

func (b *categorical) Floor(e Evidence) Block { return b.floored(e.Visits) }

func (b *categorical) floored(visits []float64) *categorical {
	var probs []float64
	for j := range b.states {
		probs = append(probs, prob.Raised(b.probs(j), visits[j])...)
	}
	return newCategorical(b.fields, probs)
}

func (b *categorical) Description() []Parameter {
	var probs []float64
	for j := range b.states {
		probs = append(probs, b.probs(j)...)
	}
	return []Parameter{{Name: "probs", Axes: []Axis{{"symbol", b.fields[0].Symbols}}, Link: Softmax, Values: probs}}
}

func (b *categorical) WithValues(values [][]float64) (Block, error) {
	return newCategorical(b.fields, values[0]), nil
}

func (b *categorical) Gradient(stats []float64) (gradient []float64) {
	counts := make([]float64, b.symbols)
	for j := range b.states {
		for k := range counts {
			counts[k] = stats[k*b.states+j]
		}
		gradient = append(gradient, softmaxGradient(counts, b.probs(j))...)
	}
	return gradient
}

func (b *categorical) constrain(_ map[string]bool, p *priorTables) (constraint, error) {
	states := len(p.picks)
	return dirichletConstraint(p, b.symbols,
		func(b Block, j int) []float64 { return b.(*categorical).probs(j) },
		func(stats []float64, j int) ([]float64, int) { return stats[j:], states })
}
