package emission

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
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
	Register(Family{Name: "categorical", Symbolic: true, Empty: func() Spec { return &Categorical{} }, Blank: blankCategorical, Takes: []Option{UnknownOption}})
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

// CheckNames checks that a field lists at least one name, and none that is empty or repeated.
func CheckNames(field string, names []string) error {
	if len(names) == 0 {
		return fault(field, "is empty, and must list at least one name")
	}
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		if name == "" {
			return fault(fmt.Sprintf("%s[%d]", field, i), "is empty, and must be a name")
		}
		if seen[name] {
			return fault(field, "has %s twice; each name must differ", series.Quote(name))
		}
		seen[name] = true
	}
	return nil
}

// distributions checks a table that has a distribution for each state, and joins its rows.
func distributions(field string, table [][]float64, states, columns int) ([]float64, error) {
	flat, err := flatten(field, table, states, "state", columns, anyNumber)
	for j := 0; j < states && err == nil; j++ {
		p, wrong := prob.Checked(table[j])
		if wrong != nil {
			return nil, fault(fmt.Sprintf("%s[%d]", field, j), "%v", wrong)
		}
		copy(flat[j*columns:], p)
	}
	return flat, err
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

// likeliest lists a few outcomes in their own order, and of many only the most probable.
func likeliest(names []string, p []float64) string {
	const most = 6
	order := make([]int, len(p))
	for k := range order {
		order[k] = k
	}
	var parts []string
	if len(p) > most {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p[b], p[a]) })
	}
	for _, k := range order[:min(most, len(p))] {
		parts = append(parts, fmt.Sprintf("%s %.3f", series.Quote(names[k]), p[k]))
	}
	if len(p) > most {
		parts = append(parts, "…")
	}
	return strings.Join(parts, ", ")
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
		if p := b.table[k*b.states+state]; p > 0 {
			codes[0], u = int32(k), u-p
			if u < 0 {
				return
			}
		}
	}
}

func (b *categorical) StatsSize() int { return len(b.table) }

func (b *categorical) Accumulate(t *Tile, weights, stats []float64) {
	kernel.Tally(weights[:t.Cells()*b.states], stats[:len(b.table)], t.Codes[0][:t.Cells()], b.symbols, b.states)
}

func (b *categorical) Update(stats []float64, _ []series.Profile) (Block, []int) {
	n, next := b.states, emptyCategorical(b.fields, b.states)
	sums := make([]float64, n)
	for k := range b.symbols {
		for j, count := range stats[k*n:][:n] {
			sums[j] += count
		}
	}
	for j, sum := range sums {
		sums[j] = 1 / sum
	}
	for k := range b.symbols {
		counts, old, out := stats[k*n:][:n], b.table[k*n:][:n], next.table[k*n:][:n]
		for j, inverse := range sums {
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

// logParameters appends a distribution as Block.Parameters lists it.
func logParameters(values, scales, p []float64) ([]float64, []float64) {
	for _, v := range p {
		values = append(values, math.Log(v))
		scales = append(scales, 1/math.Sqrt(v))
	}
	return values, scales
}

func softmaxRows(values []float64, columns int) []float64 {
	probs := make([]float64, len(values))
	for at := 0; at < len(values); at += columns {
		prob.Softmax(probs[at:][:columns], values[at:][:columns])
	}
	return probs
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
