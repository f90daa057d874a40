package emission

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// Word is for one column of running text. A word that is not among Words counts as one that differs
// only in case, or else as the narrowest of Classes that holds it.
type Word struct {
	Columns []string `json:"columns"`
	Words   []string `json:"words"`
	// Classes name a shape and perhaps an ending, as "[capital]" and "[lower -ing]". One is "[any]".
	Classes []string    `json:"classes"`
	Probs   [][]float64 `json:"probs"` // state × the words and then the classes
}

func init() {
	Register(Family{Name: "word", Symbolic: true, Empty: func() Spec { return &Word{} }, Blank: blankWord})
}

func blankWord(r Request) (Spec, error) {
	words := slices.DeleteFunc(slices.Sorted(slices.Values(r.Profiles[0].Symbols)), func(word string) bool {
		_, isClass := parseClass(word)
		return isClass
	})
	classes := classesFor(words)
	outcomes := len(words) + len(classes)
	return Word{r.columns(), words, classes, [][]float64{prob.Uniform(outcomes)}}, nil
}

// Family implements [Spec].
func (Word) Family() string { return "word" }

// Build implements [Spec].
func (s Word) Build(states int) (Block, error) {
	if len(s.Columns) != 1 {
		return nil, fault("columns", "names %d columns, and a word block takes one; give each column its own block", len(s.Columns))
	}
	if err := cmp.Or(CheckNames("words", s.Words), CheckNames("classes", s.Classes)); err != nil {
		return nil, err
	}
	lexicon, err := newLexicon(s.Words, s.Classes)
	if err != nil {
		return nil, err
	}
	field := series.Field{Name: s.Columns[0], Symbols: slices.Concat(s.Words, s.Classes), Backoff: lexicon.backoff}
	probs, err := distributions("probs", s.Probs, states, len(field.Symbols))
	if err != nil {
		return nil, err
	}
	return &word{newCategorical([]series.Field{field}, probs), lexicon}, nil
}

// A word block is a categorical one whose outcomes learn from each other.
type word struct {
	*categorical
	lexicon *lexicon
}

func (b *word) Spec() Spec {
	s := b.categorical.Spec().(Categorical)
	return Word{s.Columns, slices.Clip(s.Symbols[:b.lexicon.words]), s.Symbols[b.lexicon.words:], s.Probs}
}

func (b *word) WithParameters(values []float64) (Block, error) {
	return &word{newCategorical(b.fields, softmaxRows(values, b.symbols)), b.lexicon}, nil
}

func (b *word) WithValues(values [][]float64) (Block, error) {
	return &word{newCategorical(b.fields, values[0]), b.lexicon}, nil
}

// constrain takes no pseudo-counts, because the block has its own.
func (*word) constrain(map[string]bool, *priorTables) (constraint, error) { return constraint{}, nil }

// Update smooths by the data themselves, which no fixed prior does. So that the likelihood still never
// falls, it keeps the old probabilities where they explain the counts better.
func (b *word) Update(stats []float64, _ []series.Profile) (Block, []int) {
	updated, _ := b.categorical.Update(b.smoothed(stats), nil)
	next := updated.(*categorical)
	gain := 0.0
	for at, count := range stats[:b.symbols*b.states] {
		if count > 0 && b.table[at] > 0 {
			gain += count * (math.Log(next.table[at]) - prob.Log(b.table[at]))
		}
	}
	if gain < 0 {
		return b, nil
	}
	return &word{next, b.lexicon}, nil
}

// The weights of smoothing, from cross-validation on tagged English.
const (
	rareCount   = 10   // a word seen more often than this says little of unseen ones
	widerWeight = 5    // a class counts its wider one as so many words
	wordExtra   = 0.25 // what each word's count gains, shared among the states as its class is
	classExtra  = 0.1  // the same for a class
)

// smoothed adds to each word's counts a little of its class's. A class gains a count for each of its
// words that was seen once, since those stand for the ones never seen.
func (b *word) smoothed(stats []float64) []float64 {
	n := b.states
	x := b.lexicon
	of := func(table []float64, outcome int32) []float64 { return table[int(outcome)*n:][:n] }
	shares := make([]float64, len(stats))
	extra := make([]float64, b.symbols)
	visits := make([]float64, n)
	for k := range int32(b.symbols) {
		counts := of(stats, k)
		class := k
		weight := 1.0
		total := floats.Sum(counts)
		floats.Add(visits, counts)
		if int(k) < x.words {
			class = x.parents[k]
			weight = 1 / max(total, 1)
			if total > rareCount+0.5 { // the halves allow for rounding
				continue
			}
			if total < 1.5 {
				extra[class] += total
			}
		}
		for ; class >= 0; class = x.parents[class] {
			floats.AddScaled(of(shares, class), weight, counts)
		}
	}
	out := slices.Clone(stats)
	overall := floats.ScaleTo(make([]float64, n), 1/max(floats.Sum(visits), prob.NoData), visits)
	for _, class := range x.byWidth {
		own := of(shares, class)
		wider := overall
		if x.parents[class] >= 0 {
			wider = of(shares, x.parents[class])
		}
		total := floats.Sum(own) + widerWeight
		floats.AddScaled(own, widerWeight, wider)
		floats.Scale(1/total, own)
		floats.AddScaled(of(out, class), extra[class]+classExtra, own)
	}
	for k := range int32(x.words) {
		floats.AddScaled(of(out, k), wordExtra, of(shares, x.parents[k]))
	}
	for at, p := range b.table {
		if p == 0 || visits[at%n] < prob.NoData {
			out[at] = 0
		}
	}
	return out
}

func (b *word) Floor(e Evidence) Block { return &word{b.floored(e.Visits), b.lexicon} }
