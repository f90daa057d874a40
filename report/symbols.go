package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

// fewSymbols is the largest alphabet that is shown whole.
const fewSymbols = 8

// symbols is a column of symbols.
type symbols struct {
	source
	alphabet []string
	spelling func(row int) string
	counts   []float64 // symbol × group
}

// A bar is one symbol in one state.
type bar struct {
	Symbol   string   `json:"symbol"`
	Observed float64  `json:"observed"`
	Overall  float64  `json:"overall"` // in all states together
	Fitted   *float64 `json:"fitted"`
}

func newSymbols(s source) *symbols {
	alphabet := s.data.Symbols.Alphabets[s.at]
	spelling := s.Spellings[s.field.Name]
	if spelling == nil {
		own := &s.given.Symbols
		at := slices.Index(own.Columns, s.field.Name)
		spelling = func(row int) string { return own.Alphabets[at][own.Codes[row*len(own.Columns)+at]] }
	}
	return &symbols{s, alphabet, spelling, make([]float64, len(alphabet)*len(s.groups))}
}

func (c *symbols) code(row int) int32 {
	return c.data.Symbols.Codes[row*len(c.data.Symbols.Columns)+c.at]
}

func (c *symbols) text(row int) string {
	if c.code(row) == series.Missing {
		return ""
	}
	if len(c.alphabet) <= fewSymbols { // the page counts these by their text
		return c.shown(int(c.code(row)))
	}
	return visible(c.spelling(row))
}

func (c *symbols) shown(code int) string { return visible(c.alphabet[code]) }

func visible(symbol string) string {
	if symbol == " " {
		return "␣"
	}
	return clip(symbol)
}

func (c *symbols) add(first int, weights []float64) {
	n := len(c.groups)
	for i := range len(weights) / n {
		code := c.code(first + i)
		if code != series.Missing {
			counts := c.counts[int(code)*n:][:n]
			for j, w := range weights[i*n:][:n] {
				counts[j] += w
			}
		}
	}
}

func (c *symbols) finish() fit {
	out := fit{Name: c.name()}
	n := len(c.groups)
	all := max(floats.Sum(c.counts), leastWeight)
	overall := make([]float64, len(c.alphabet))
	for code := range overall {
		overall[code] = floats.Sum(c.counts[code*n:][:n]) / all
	}
	for j := range c.groups {
		shares := make([]float64, len(overall))
		divergence := make([]float64, len(overall))
		for code := range shares {
			shares[code] = c.counts[code*n+j]
		}
		weight := floats.Sum(shares)
		for code := range shares {
			// A symbol's term in the Kullback-Leibler divergence is large if it is common in this state, and less so overall.
			shares[code] /= max(weight, leastWeight)
			if shares[code] > 1e-9 {
				divergence[code] = shares[code] * math.Log(shares[code]/overall[code])
			}
		}
		best := largest(divergence, fewSymbols)
		if weight >= leastWeight {
			c.describe(&c.groups[j], best, shares, overall)
		}
		if len(c.alphabet) <= fewSymbols {
			slices.Sort(best)
		} else {
			best = slices.DeleteFunc(best, func(code int) bool { return divergence[code] <= 0 && n > 1 })
		}
		out.Bars = append(out.Bars, c.bars(c.groups[j].state, best, shares, overall))
	}
	return out
}

func (c *symbols) describe(l *group, best []int, shares, overall []float64) {
	var names []string
	for _, code := range best[:min(3, len(best))] {
		if shares[code] > 1.03*overall[code] && shares[code] > 1e-3 {
			names = append(names, "“"+c.shown(code)+"”")
		}
	}
	if len(names) > 0 {
		l.Traits = append(l.Traits, c.name()+" more often "+listed(names, "or"))
	}
}

func (c *symbols) bars(state int, codes []int, shares, overall []float64) []bar {
	var fitted []float64
	if block, ok := c.block.(emission.Outcomes); ok && state != others {
		fitted = block.Outcomes(state, c.inBlock)
	}
	bars := make([]bar, len(codes))
	for i, code := range codes {
		bars[i] = bar{Symbol: c.shown(code), Observed: rounded(shares[code], 3), Overall: rounded(overall[code], 3)}
		if code < len(fitted) {
			bars[i].Fitted = new(rounded(fitted[code], 3))
		}
	}
	return bars
}

func (c *symbols) track(edges []int) track {
	t := track{Name: c.name()}
	if len(c.alphabet) <= fewSymbols {
		for code := range c.alphabet {
			t.Symbols = append(t.Symbols, c.shown(code))
		}
	}
	thinned := len(edges) <= len(c.path)
	for i, from := range edges[:len(edges)-1] {
		if !thinned {
			t.Texts = append(t.Texts, c.text(from))
		} else if t.Symbols != nil {
			counts := make([]int, 1+len(t.Symbols)) // the missing ones first
			for row := from; row < edges[i+1]; row++ {
				counts[c.code(row)-series.Missing]++
			}
			t.Counts = append(t.Counts, counts[1:])
		}
	}
	return t
}
