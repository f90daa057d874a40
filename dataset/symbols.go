package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

// fold takes case, padding, a full stop and the typing of accents out of a symbol.
func fold(symbol string) string {
	bare := strings.TrimSuffix(strings.TrimSpace(symbol), ".")
	return strings.ToLower(norm.NFKC.String(cmp.Or(bare, symbol)))
}

// foldName is fold for a column's name, which may begin as a comment does.
func foldName(name string) string { return fold(strings.TrimPrefix(name, "#")) }

// An alphabet is the symbols that a model knows in one column.
type alphabet struct {
	series.Field
	codes  map[string]int32
	folded func() map[string]int32
	finder func() func(symbol string) (int32, bool)
}

func (a *alphabet) foldedCodes() map[string]int32 {
	codes := map[string]int32{}
	for code, symbol := range slices.Backward(a.Symbols) {
		codes[fold(symbol)] = int32(code)
	}
	return codes
}

// code finds a symbol in the i-th alphabet, or adds it if that takes any.
func (b *builder) code(i int, symbol []byte) (code int32, reason string) {
	codes := b.seen[i]
	if codes == nil {
		codes = b.alphabets[i].codes
	}
	if code, known := codes[string(symbol)]; known {
		return code, ""
	}
	switch text := view(symbol); {
	case text == "" || slices.Contains(b.Missing, text):
		return series.Missing, ""
	case !utf8.ValidString(text):
		return series.Missing, series.Quote(text) + " is not UTF-8; save the file in that encoding"
	case b.seen[i] != nil:
		return b.learn(i, string(symbol)), ""
	default:
		return b.respell(&b.alphabets[i], text)
	}
}

func (b *builder) learn(i int, spelling string) int32 {
	seen := b.seen[i]
	symbol := norm.NFC.String(spelling)
	if b.Symbols == "fold" {
		symbol = fold(symbol)
	}
	code, known := seen[symbol]
	if !known {
		alphabet := &b.Batch.Symbols.Alphabets[i]
		code = int32(len(*alphabet))
		*alphabet = append(*alphabet, symbol)
	}
	seen[symbol], seen[spelling] = code, code
	return code
}

// respell looks for a symbol that the model does not know as it is written.
func (b *builder) respell(a *alphabet, text string) (code int32, reason string) {
	for _, form := range []norm.Form{norm.NFC, norm.NFD} {
		if code, known := a.codes[form.String(text)]; known {
			return code, ""
		}
	}
	code, found := a.finder()(text)
	if found && slices.Contains(b.Missing, a.Symbols[code]) {
		return series.Missing, ""
	}
	if found {
		return code, ""
	}
	if a.Backoff != nil {
		if b.Symbols == "fold" {
			text = fold(text)
		}
		return a.Backoff(norm.NFC.String(text)), ""
	}
	code, alike := a.folded()[fold(text)]
	switch {
	case alike && b.Symbols == "fold":
		return code, ""
	case a.Unknown != "":
		return a.codes[a.Unknown], ""
	case alike:
		return code, fmt.Sprintf("%s; if case and padding mean nothing, give %s", a.Refusal(text), b.Spell.Set(symbolsOption, "fold"))
	case !b.prose && isMissingWord(text):
		return series.Missing, ""
	}
	return code, a.Refusal(text)
}

// seenSymbols gathers, across chunks, the symbols of a column whose alphabet takes any.
type seenSymbols struct {
	column string
	rows   map[string]int // where each symbol is first seen
}

func (c *seenSymbols) add(batch *series.Batch, i, before int) error {
	alphabet := batch.Symbols.Alphabets[i]
	width := len(batch.Symbols.Columns)
	next := int32(0)
	for row := 0; row < batch.Steps() && int(next) < len(alphabet); row++ {
		for ; next <= batch.Symbols.Codes[row*width+i]; next++ { // codes are given out in order of appearance
			if _, known := c.rows[alphabet[next]]; !known {
				c.rows[alphabet[next]] = before + row
			}
		}
	}
	if len(c.rows) > MaxSymbols {
		return &series.ColumnError{Column: c.column, Reason: fmt.Sprintf("has more than %d different values, which is the limit; if it is an identifier, leave it out", MaxSymbols)}
	}
	return nil
}

// doubt finds a category that is probably a slip, and the row where it begins. In a vocabulary,
// "The" beside "the" is none.
func (c *seenSymbols) doubt(spell timeline.Speller) (row int, reason string) {
	const mostCategories = 20
	if len(c.rows) > mostCategories {
		return 0, ""
	}
	symbols := slices.SortedFunc(maps.Keys(c.rows), func(a, b string) int { return c.rows[a] - c.rows[b] })
	for k, symbol := range symbols {
		if isMissingWord(symbol) {
			return c.rows[symbol], fmt.Sprintf("%s could be a missing value or a symbol; say which with %s or %s",
				series.Quote(symbol), spell.Set(missingOption, symbol), spell.Set(symbolsOption, "exact"))
		}
		if like := slices.IndexFunc(symbols[:k], func(other string) bool { return fold(other) == fold(symbol) }); like >= 0 {
			return c.rows[symbol], fmt.Sprintf("%s and %s differ only in case or padding; make them one with %s, or keep both with %s",
				series.Quote(symbol), series.Quote(symbols[like]), spell.Set(symbolsOption, "fold"), spell.Set(symbolsOption, "exact"))
		}
	}
	return 0, ""
}
