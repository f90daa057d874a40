package emission

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/trellis-hmm/trellis/series"
)

// A wordClass is the words of one shape that end alike, whatever the ending's case.
type wordClass struct{ shape, suffix string }

const longestSuffix = 4 // in letters

var (
	anyWord = wordClass{shape: "any"}
	shapes  = []string{anyWord.shape, "lower", "capital", "upper", "hyphen", "number", "mixed", "address", "symbol"}
)

func shapeOf(word string) string {
	var capitals, others, digits int
	for _, r := range word {
		switch {
		case unicode.IsUpper(r):
			capitals++
		case unicode.IsLetter(r):
			others++
		case unicode.IsDigit(r):
			digits++
		}
	}
	first, _ := utf8.DecodeRuneInString(word)
	switch {
	case capitals+others+digits == 0:
		return "symbol"
	case capitals+others == 0:
		return "number"
	case strings.Contains(word, "@") || strings.Contains(word, "://") || strings.HasPrefix(word, "www."):
		return "address"
	case digits > 0:
		return "mixed"
	case others == 0 && capitals > 1:
		return "upper"
	case unicode.IsUpper(first):
		return "capital"
	case strings.Contains(word, "-"):
		return "hyphen"
	}
	return "lower"
}

func withoutFirst(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return text[size:]
}

// classOf is a word's narrowest class. lower is the word in lower case.
func classOf(word, lower string) wordClass {
	c := wordClass{shapeOf(word), withoutFirst(lower)}
	from := 0
	for range longestSuffix {
		_, size := utf8.DecodeLastRuneInString(c.suffix[:len(c.suffix)-from])
		from += size
	}
	c.suffix = c.suffix[len(c.suffix)-from:]
	if c.shape == "number" {
		c.suffix = ""
	}
	return c
}

// wider is the next class that holds this one.
func (c wordClass) wider() wordClass {
	if c.suffix == "" {
		return anyWord
	}
	return wordClass{c.shape, withoutFirst(c.suffix)}
}

func (c wordClass) String() string {
	if c.suffix == "" {
		return "[" + c.shape + "]"
	}
	return "[" + c.shape + " -" + c.suffix + "]"
}

// parseClass undoes String, for a class that can hold a word.
func parseClass(name string) (c wordClass, ok bool) {
	inside := strings.TrimSuffix(strings.TrimPrefix(name, "["), "]")
	c.shape, c.suffix, _ = strings.Cut(inside, " -")
	reachable := c.suffix == strings.ToLower(c.suffix) && utf8.RuneCountInString(c.suffix) <= longestSuffix
	return c, c.String() == name && slices.Contains(shapes, c.shape) && reachable
}

// classesFor names the classes that hold enough of some words to learn from.
func classesFor(words []string) []string {
	const fewestWords = 3
	sizes := map[wordClass]int{anyWord: fewestWords}
	for _, word := range words {
		for c := classOf(word, strings.ToLower(word)); c != anyWord; c = c.wider() {
			sizes[c]++
		}
	}
	var names []string
	for c, size := range sizes {
		if size >= fewestWords {
			names = append(names, c.String())
		}
	}
	slices.Sort(names)
	return names
}

// A lexicon gives every text an outcome: one of its words, or after those, one of its classes.
type lexicon struct {
	words   int
	folded  map[string]int32 // each word in lower case
	classes map[wordClass]int32
	// parents has each word's narrowest class, and each class's next wider one, or -1.
	parents []int32
	byWidth []int32 // the classes, each after its parent
}

func newLexicon(words, classes []string) (*lexicon, error) {
	x := &lexicon{words: len(words), folded: make(map[string]int32, len(words)), classes: make(map[wordClass]int32, len(classes))}
	parsed := make([]wordClass, len(classes))
	for k, name := range classes {
		var ok bool
		parsed[k], ok = parseClass(name)
		if !ok {
			return nil, fault(fmt.Sprintf("classes[%d]", k), "is %s, and must be like [lower] or [lower -ing]: one of the shapes %s, and up to %d letters in lower case",
				series.Quote(name), strings.Join(shapes, ", "), longestSuffix)
		}
		x.classes[parsed[k]] = int32(len(words) + k)
	}
	if _, found := x.classes[anyWord]; !found {
		return nil, fault("classes", "must have %s, for the words that fit no other", anyWord)
	}
	for code, word := range words {
		if _, isClass := parseClass(word); isClass {
			return nil, fault(fmt.Sprintf("words[%d]", code), "is %s, which is the name of a class; list it in classes", series.Quote(word))
		}
		lower := strings.ToLower(word)
		if _, taken := x.folded[lower]; !taken || word == lower {
			x.folded[lower] = int32(code)
		}
		x.parents = append(x.parents, x.find(classOf(word, lower)))
	}
	for _, c := range parsed {
		x.parents = append(x.parents, x.find(c.wider()))
		if c == anyWord {
			x.parents[len(x.parents)-1] = -1
		}
		x.byWidth = append(x.byWidth, x.classes[c])
	}
	slices.SortStableFunc(x.byWidth, func(a, b int32) int { return x.depth(a) - x.depth(b) })
	return x, nil
}

func (x *lexicon) depth(outcome int32) (depth int) {
	for ; outcome >= 0; outcome = x.parents[outcome] {
		depth++
	}
	return depth
}

// find is the narrowest of the lexicon's classes that holds c.
func (x *lexicon) find(c wordClass) int32 {
	for {
		if code, found := x.classes[c]; found {
			return code
		}
		c = c.wider()
	}
}

// backoff is the outcome of a word that the lexicon lacks.
func (x *lexicon) backoff(word string) int32 {
	lower := strings.ToLower(word)
	if code, found := x.folded[lower]; found {
		return code
	}
	return x.find(classOf(word, lower))
}
