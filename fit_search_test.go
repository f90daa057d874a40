package trellis_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

func scatteredStates(rng *rand.Rand, states, columns int) *trellis.Model {
	return evenChain(states, 0.9, emission.Gaussian{
		Columns: names("x", columns),
		Mean:    fill(states, columns, func(_, _ int) float64 { return 2 * rng.NormFloat64() }),
		SD:      fill(states, columns, func(_, _ int) float64 { return 1 }),
	})
}

func TestSearchFindsManyStates(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	rng := rand.New(rand.NewPCG(3, 3))
	truth := scatteredStates(rng, 30, 8)
	data := simulate(rng, truth, 12_000, 0)
	want := fitted(t, data, trellis.FitOptions{Init: truth}).Summary().Maximum
	one, several := fitted(t, data, trellis.FitOptions{States: 30, Threads: 1}), fitted(t, data, trellis.FitOptions{States: 30, Threads: 5})
	if got := one.Summary(); got.Maximum < want-5 || got.Starts > 40 {
		t.Errorf("%d starts reach %v, and EM from the truth %v", got.Starts, got.Maximum, want)
	}
	if !bytes.Equal(saved(one).Bytes(), saved(several).Bytes()) {
		t.Error("the threads changed the model")
	}
}

// The three states of the cycle are alike but for a slight taste for one letter each.
func TestSearchFindsACycle(t *testing.T) {
	truth := must(trellis.New(trellis.Spec{
		States: names("s", 4), Start: []float64{1, 0, 0, 0},
		Transition: [][]float64{{0.995, 0.005, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}, {0.005, 0.995, 0, 0}},
		Emissions: []emission.Spec{emission.Categorical{
			Columns: []string{"letter"}, Symbols: names("l", 4),
			Probs: [][]float64{{0.2, 0.2, 0.2, 0.4}, {0.4, 0.2, 0.2, 0.2}, {0.2, 0.4, 0.2, 0.2}, {0.2, 0.2, 0.4, 0.2}},
		}},
	}))
	data := simulate(rand.New(rand.NewPCG(4, 4)), truth, 10_000, 0)
	if got, want := fitted(t, data, trellis.FitOptions{States: 4}).Summary().Maximum, must(truth.Score(data)).Total; got < want {
		t.Errorf("the search reaches %v, and the truth scores %v", got, want)
	}
}

// Noise has countless maxima of about one value, and two clear levels have one.
func TestSearchSaysWhenItIsInDoubt(t *testing.T) {
	doubts := func(m *trellis.Model) bool {
		return slices.ContainsFunc(m.Summary().Warnings, func(w string) bool { return strings.Contains(w, "a better fit may exist") })
	}
	rng := rand.New(rand.NewPCG(5, 5))
	noise := series.OfNumbers("x", valuesOf(600, func(int) float64 { return rng.NormFloat64() })...)
	if m := fitted(t, noise, trellis.FitOptions{States: 6}); !doubts(m) {
		t.Errorf("no doubt about %+v", m.Summary())
	}
	levels, _ := simulated(twoLevels(), 1, 1, 600)
	if m := fitted(t, levels, trellis.FitOptions{States: 2}); doubts(m) || m.Summary().Starts > 100 {
		t.Errorf("an easy fit ends as %+v", m.Summary())
	}
}

// One start cannot settle eight states, so the leaders are varied on further samples.
func TestSearchOfLongDataGoesOnToOtherSamples(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	rng := rand.New(rand.NewPCG(6, 6))
	truth := scatteredStates(rng, 8, 1)
	data := simulate(rng, truth, 200_000, 0)
	one := fitted(t, data, trellis.FitOptions{States: 8, Starts: 1, Threads: 1})
	several := fitted(t, data, trellis.FitOptions{States: 8, Starts: 1, Threads: 5})
	if got, want := one.Summary().Maximum, must(truth.Score(data)).Total; got < want {
		t.Errorf("the search reaches %v, and the truth scores %v", got, want)
	}
	if !bytes.Equal(saved(one).Bytes(), saved(several).Bytes()) {
		t.Error("the threads changed the model")
	}
}
