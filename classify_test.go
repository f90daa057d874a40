package trellis_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

func oneState(block emission.Spec) *trellis.Model {
	return must(trellis.New(trellis.Spec{States: []string{"s"}, Start: []float64{1}, Transition: [][]float64{{1}}, Emissions: []emission.Spec{block}}))
}

func die(faces string, probs ...float64) *trellis.Model {
	return oneState(emission.Categorical{Columns: []string{"x"}, Symbols: strings.Split(faces, ""), Probs: [][]float64{probs}})
}

// The sequences come mixed, in many batches, and two of the dice each rule out many of them.
func TestClassifierFollowsBayesRule(t *testing.T) {
	chances := []map[string]float64{{"a": 0.7, "b": 0.3}, {"a": 0.2, "b": 0.5, "c": 0.3}, {"a": 0.5, "c": 0.5}}
	classes := []trellis.Class{{Name: "ab", Model: die("ab", 0.7, 0.3), Prior: 3}, {Name: "abc", Model: die("cba", 0.3, 0.5, 0.2), Prior: 1}, {Name: "ac", Model: die("abc", 0.5, 0, 0.5), Prior: 2}}
	rng, c, joint := rand.New(rand.NewPCG(1, 14)), must(trellis.NewClassifier(classes, 1)), map[string][]float64{}
	for range 6 {
		var symbols, owners []string
		var lengths []int
		for range 40 {
			owner, length := fmt.Sprint("q", rng.IntN(90)), 1+rng.IntN(2)
			owners, lengths = append(owners, owner), append(lengths, length)
			if joint[owner] == nil {
				joint[owner] = []float64{3, 1, 2}
			}
			for range length {
				symbol := string("aaaabc"[rng.IntN(6)])
				symbols = append(symbols, symbol)
				floats.Mul(joint[owner], []float64{chances[0][symbol], chances[1][symbol], chances[2][symbol]})
			}
		}
		batch := series.OfSymbols("x", symbols...)
		batch.Names, batch.Lengths = owners, lengths
		if err := c.Add(batch); err != nil {
			t.Fatal(err)
		}
	}
	got := must(c.Classification())
	if len(got.Sequences) != len(joint) {
		t.Fatalf("got %d sequences, want %d", len(got.Sequences), len(joint))
	}
	for i, name := range got.Sequences {
		want := joint[name]
		near(t, "the second likelihood", []float64{math.Exp(got.LogLiks[3*i+1])}, want[1:2], 1e-12)
		near(t, "the probabilities", got.Probs[3*i:][:3], floats.ScaleTo(make([]float64, 3), 1/floats.Sum(want), want), 1e-12)
		if int(got.Best[i]) != floats.MaxIdx(want) {
			t.Errorf("%s is of class %d, from %v", name, got.Best[i], want)
		}
	}
}

func TestClassifyPlacesASequenceThatFitsNoClass(t *testing.T) {
	data := series.OfSymbols("x", strings.Split("abacabc", "")...)
	data.Lengths = []int{2, 2, 3}
	_, err := trellis.Classify([]trellis.Class{{Name: "ab", Model: die("ab", 0.5, 0.5)}, {Name: "ac", Model: die("ac", 0.5, 0.5)}}, data)
	if place := series.PlaceOf(err); place == nil || *place != (series.Place{Sequence: "3", Step: 2, Row: 5}) {
		t.Errorf("got %v, at %+v", err, place)
	}
}

func TestClassifyRefusesWhatDoesNotCompare(t *testing.T) {
	x, one, coin := []string{"x"}, [][]float64{{1}}, die("ab", 0.5, 0.5)
	counts := oneState(emission.Poisson{Columns: x, Rate: one})
	for want, second := range map[string]trellis.Class{
		"the same columns":     {Name: "b", Model: oneState(emission.Poisson{Columns: []string{"y"}, Rate: one})},
		"numbers in one model": {Name: "b", Model: counts},
		"have the name":        {Name: "a", Model: coin},
		"0 or more":            {Name: "b", Model: coin, Prior: math.NaN()},
		"has no model":         {Name: "b"},
	} {
		if _, err := trellis.NewClassifier([]trellis.Class{{Name: "a", Model: coin}, second}, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	given := oneState(emission.Poisson{Columns: x, Rate: one, Covariates: []series.Covariate{{Column: "u"}}, Effects: [][][]float64{one}})
	data := must(series.OfNumbers("x", 1, 2).Beside(series.OfNumbers("u", 0, math.NaN())))
	_, err := trellis.Classify([]trellis.Class{{Name: "a", Model: counts}, {Name: "b", Model: given}}, data)
	if e, ok := errors.AsType[*series.ValueError](err); !ok || e.Column != "u" || e.Step != 2 {
		t.Errorf("a missing covariate gives %v", err)
	}
}

func TestEvaluateCountsEachPairOfLabelAndState(t *testing.T) {
	m := evenChain(2, 0.5, emission.Gaussian{Columns: []string{"x"}, Mean: [][]float64{{0}, {10}}, SD: [][]float64{{1}, {1}}})
	a, b := m.States()[0], m.States()[1]
	data := must(series.OfNumbers("x", 0, 0, 10, 10, 10, 0, 10).Beside(series.OfSymbols("truth", a, a, a, b, "", "other", b)))
	e := must(m.Evaluate(data, "truth"))
	if !slices.Equal(slices.Concat(e.Confusion...), []int{2, 1, 0, 2, 1, 0}) || !slices.Equal(e.Labels, []string{a, b, "other"}) || e.Unlabelled != 1 {
		t.Errorf("got %+v", e)
	}
	near(t, "the shares", []float64{e.Accuracy, e.Recall(0), e.Recall(1), e.Recall(2), e.Precision(0)}, []float64{4.0 / 6, 2.0 / 3, 1, 0, 2.0 / 3}, 1e-15)
	data.Symbols.Codes[0] = 9
	for _, column := range []string{"truth", "x", "absent"} {
		if _, err := m.Evaluate(data, column); err == nil {
			t.Errorf("the column %s is accepted", column)
		}
	}
}

func TestASymbolThatOneClassNeverShowedIsRareInIt(t *testing.T) {
	class := func(letters string) trellis.Class {
		return trellis.Class{Name: letters, Model: fitted(t, series.OfSymbols("x", strings.Split(strings.Repeat(letters, 20), "")...), trellis.FitOptions{States: 1})}
	}
	got := must(trellis.Classify([]trellis.Class{class("aaaab"), class("abbbz")}, series.OfSymbols("x", strings.Split("aaaaaaaaz", "")...)))
	const floor = 1.0 / (3 * 101)
	near(t, "log-likelihoods", got.LogLiks, []float64{8*math.Log(0.8*(1-floor)) + math.Log(floor), 9 * math.Log(0.2)}, 1e-9)
}

// A model that knows few words must not win by giving all its unseen words' probability to each of them.
func TestASmallVocabularyIsNoAdvantage(t *testing.T) {
	words := strings.Fields(string(must(os.ReadFile("examples/opticks_50k.txt"))))
	for _, block := range []trellis.BlockOptions{{Family: "word"}, {Options: emission.Options{Unknown: "?"}}} {
		block.Columns = []string{"x"}
		var classes []trellis.Class
		for _, size := range []int{100, 8000} {
			o := trellis.FitOptions{States: 1, Blocks: []trellis.BlockOptions{block}}
			classes = append(classes, trellis.Class{Name: fmt.Sprint(size), Model: fitted(t, series.OfSymbols("x", words[:size]...), o)})
		}
		c := must(trellis.NewClassifier(classes, 1))
		check(t, c.Add(series.OfSymbols("x", words[8000:8300]...)))
		if got := must(c.Classification()); got.Best[0] != 1 || c.Warnings() != nil {
			t.Errorf("%q: %v, with the warnings %q", block.Family, got.LogLiks, c.Warnings())
		}
	}
}
