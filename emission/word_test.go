package emission_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

func evenWords(words []string, classes ...string) emission.Word {
	n := len(words) + len(classes)
	return emission.Word{Columns: xy[:1], Words: words, Classes: classes, Probs: slices.Repeat(table{slices.Repeat([]float64{1 / float64(n)}, n)}, 2)}
}

func TestWordsBackOff(t *testing.T) {
	spec := evenWords([]string{"The", "the", "Paris"}, "[any]", "[lower]", "[lower -g]", "[lower -ing]", "[lower -ée]", "[capital]",
		"[upper -s]", "[number]", "[mixed]", "[hyphen]", "[address]")
	field := must(spec.Build(2)).Fields()[0]
	for word, want := range map[string]string{
		"The": "The", "THE": "the", "paris": "Paris", "singing": "[lower -ing]", "ing": "[lower -g]", "cat": "[lower]", "fiancée": "[lower -ée]",
		"Émile": "[capital]", "I": "[capital]", "GPS": "[upper -s]", "NATO": "[any]", "3.14": "[number]", "B52": "[mixed]",
		"well-being": "[hyphen]", "me@example.org": "[address]", "?!": "[any]", "猫": "[lower]", "[number]": "[number]", "\xff": "[any]",
	} {
		if code, known := field.Coder()(word); !known || field.Symbols[code] != want {
			t.Errorf("%q counts as %q, want %q", word, field.Symbols[code], want)
		}
	}
	if got := must(spec.Build(2)).Spec(); !reflect.DeepEqual(got, spec) {
		t.Errorf("the spec comes back as %v", got)
	}
}

// rowsFor gives each word's code.
func rowsFor(b emission.Block, words []string) (rows table) {
	coder := b.Fields()[0].Coder()
	for _, word := range words {
		code, _ := coder(word)
		rows = append(rows, []float64{float64(code)})
	}
	return rows
}

// blankWords has two like states.
func blankWords(text []string) emission.Block {
	blank, _ := blankFor(familyCase{spec: emission.Word{}}, series.OfSymbols("x", text...))
	return must(blank.WithParameters(slices.Repeat(parameters(blank), 2)))
}

func TestWordsLearnFromEndingsAndShapes(t *testing.T) {
	text := strings.Fields("walking Ann talking Bob singing Carl eating Dora jumping quickly hoping slowly is sadly is [any] is gladly")
	parity := func(step int) int { return step % 2 }
	b, _ := update(must(emission.Guide(blankWords(text), 2, emission.Rules{Prior: emission.Prior{Pseudocount: 100}})), 2, 1, rowsFor(blankWords(text), text), parity, nil)
	for _, p := range b.Spec().(emission.Word).Probs {
		expect(t, "the sum of a state's probabilities", floats.Sum(p), 1, 1e-14)
		if floats.Min(p) < 1e-4 {
			t.Errorf("an outcome has only the probability %v", floats.Min(p))
		}
	}
	for word, state := range map[string]int{"running": 0, "IS": 0, "Zoe": 1, "badly": 1, "Ann": 1} {
		if got := logDensities(b, 2, rowsFor(b, []string{word}))[0]; got[state]-got[1-state] < math.Log(2) {
			t.Errorf("%q has the log-densities %v, and belongs to state %d", word, got, state)
		}
	}
	// What a state keeps for unseen words follows its share of words seen once: 6 of 9, and 8 of 9.
	spec := b.Spec().(emission.Word)
	if a, b := floats.Sum(spec.Probs[0][len(spec.Words):]), floats.Sum(spec.Probs[1][len(spec.Words):]); a < 0.3 || a > b || b > 0.6 {
		t.Errorf("unseen words have the probabilities %v and %v", a, b)
	}
}

func TestWordsNeverLoseLikelihood(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	var text []string
	for range 300 {
		text = append(text, string(rune('a'+rng.IntN(20)))+[]string{"ed", "ing", "s", "7"}[rng.IntN(4)])
	}
	b := blankWords(text)
	rows := rowsFor(b, text)
	sharp := b.Spec().(emission.Word) // as counted, with zeros
	for j := range sharp.Probs {
		clear(sharp.Probs[j])
	}
	for step, x := range rows[:280] {
		sharp.Probs[stateAt(step)][int(x[0])] += 1.0 / 140
	}
	for _, b := range []emission.Block{b, must(sharp.Build(2))} {
		for _, rows := range []table{rows[:280], rows[:40], rows[:20], rows[:280]} {
			next, _ := update(b, 2, 1, rows, stateAt, nil)
			if before, after := objective(b, 2, rows, stateAt), objective(next, 2, rows, stateAt); !(after >= before-1e-9) {
				t.Fatalf("the log-likelihood fell from %v to %v", before, after)
			}
			expect(t, "freedom, which counts the declared zeros out,", float64(next.Freedom()), float64(b.Freedom()), 0)
			b = must(next.Spec().Build(2))
		}
	}
}

func TestBadWordSpecsNameTheirField(t *testing.T) {
	for field, spec := range map[string]emission.Word{
		"classes":    evenWords(xy, "[lower]"),
		"classes[1]": evenWords(xy, "[any]", "[lower -ING]"),
		"classes[0]": evenWords(xy, "lower", "[any]"),
		"words[0]":   evenWords([]string{"[any]"}, "[any]"),
		"words":      evenWords([]string{"a", "a"}, "[any]"),
	} {
		_, err := spec.Build(2)
		if e, ok := errors.AsType[*emission.SpecError](err); !ok || e.Field != field {
			t.Errorf("%v gives the error %v, want one in %s", spec, err, field)
		}
	}
}
