package emission

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// Align gives a categorical or word block the outcomes of all its peers, which are the blocks of the same
// family and column in all the models, its own among them, so that their likelihoods compare. It returns any other block's spec as it is.
//
// An outcome that the block pooled with others gets a part of the pool's probability. One that it did not
// know at all gets the floor for each state's visits. Without visits, the block's alphabet is taken as
// declared, and it gains no such outcome.
func Align(b Block, peers []Block, visits []float64) Spec {
	switch own := b.(type) {
	case *categorical:
		return own.aligned(peersOf[*categorical](b, peers), visits)
	case *word:
		return own.aligned(peersOf[*word](b, peers))
	}
	return b.Spec()
}

func peersOf[T Block](b Block, others []Block) (peers []T) {
	for _, other := range others {
		peer, ok := other.(T)
		if ok && peer.Fields()[0].Name == b.Fields()[0].Name {
			peers = append(peers, peer)
		}
	}
	return peers
}

// withNew adds the symbols that an alphabet lacks in every spelling.
func withNew(alphabet, symbols []string) []string {
	find := series.Field{Symbols: alphabet}.Coder()
	for _, symbol := range symbols {
		_, known := find(symbol)
		if !known {
			alphabet = append(alphabet, symbol)
		}
	}
	return alphabet
}

// A part says which old outcome a new one comes from, if any, and its weight among those that share it.
type part struct {
	from   int32
	weight float64
}

const noOutcome = -1

// divided shares a state's probabilities out among the parts.
func divided(old []float64, parts []part) []float64 {
	totals := make([]float64, len(old))
	probs := make([]float64, len(parts))
	for _, p := range parts {
		if p.from != noOutcome {
			totals[p.from] += p.weight
		}
	}
	for k, p := range parts {
		probs[k] = prob.Floor
		if p.from != noOutcome {
			probs[k] = old[p.from] * p.weight / totals[p.from]
		}
	}
	floats.Scale(1/floats.Sum(probs), probs)
	return probs
}

func (b *categorical) aligned(peers []*categorical, visits []float64) Spec {
	field := b.fields[0]
	if field.Unknown == "" && visits == nil {
		return b.Spec()
	}
	s := Categorical{Columns: []string{field.Name}, Unknown: field.Unknown}
	for _, peer := range peers {
		theirs := peer.fields[0]
		s.Unknown = cmp.Or(s.Unknown, theirs.Unknown)
		named := slices.DeleteFunc(slices.Clone(theirs.Symbols), func(symbol string) bool { return symbol == theirs.Unknown })
		s.Symbols = withNew(s.Symbols, named)
	}
	if s.Unknown != "" {
		s.Symbols = withNew(s.Symbols, []string{s.Unknown})
	}
	// Half of the unknown class goes to the symbols that only the peers know.
	parts := make([]part, len(s.Symbols))
	find := field.Coder()
	gained := float64(len(s.Symbols) - b.symbols)
	for k, symbol := range s.Symbols {
		code, known := find(symbol)
		switch {
		case !known:
			parts[k] = part{from: noOutcome}
		case symbol == field.Unknown:
			parts[k] = part{code, max(gained, 1)}
		default:
			parts[k] = part{code, 1}
		}
	}
	for j := range b.states {
		probs := divided(b.probs(j), parts)
		if field.Unknown == "" && gained > 0 {
			probs = prob.Raised(probs, visits[j])
		}
		s.Probs = append(s.Probs, probs)
	}
	return s
}

func (b *word) aligned(peers []*word) Spec {
	const otherCase = 0.1 // the weight of a word's other spellings, beside its own
	s := Word{Columns: []string{b.fields[0].Name}}
	for _, peer := range peers {
		symbols := peer.fields[0].Symbols
		s.Words = append(s.Words, symbols[:peer.lexicon.words]...)
		s.Classes = append(s.Classes, symbols[peer.lexicon.words:]...)
	}
	s.Words = slices.Compact(slices.Sorted(slices.Values(s.Words)))
	s.Classes = slices.Compact(slices.Sorted(slices.Values(s.Classes)))
	// Half of a class goes to the words that only the peers know, and half to itself and their narrower classes.
	var parts []part
	find := b.fields[0].Coder()
	for _, text := range s.Words {
		code, _ := find(text)
		weight := 1.0
		if int(code) < b.lexicon.words && b.fields[0].Symbols[code] != text {
			weight = otherCase
		}
		parts = append(parts, part{code, weight})
	}
	for _, name := range s.Classes {
		class, _ := parseClass(name)
		parts = append(parts, part{b.lexicon.find(class), 1})
	}
	for _, half := range [][]part{parts[:len(s.Words)], parts[len(s.Words):]} {
		sharing := make([]float64, b.symbols)
		for _, p := range half {
			sharing[p.from]++
		}
		for k, p := range half {
			if int(p.from) >= b.lexicon.words {
				half[k].weight /= sharing[p.from]
			}
		}
	}
	for j := range b.states {
		s.Probs = append(s.Probs, divided(b.probs(j), parts))
	}
	return s
}
