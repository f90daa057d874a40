package trellis_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/series"
)

func runsOf(rng *rand.Rand, rows, length int) []float64 {
	state := 0.0
	return valuesOf(rows, func(t int) float64 {
		if t%length == 0 {
			state = float64(rng.IntN(2))
		}
		return state
	})
}

// labelsOf names the states of the rows that are known.
func labelsOf(column string, on []float64, known func(t int) bool) *series.Batch {
	return series.OfSymbols(column, valuesOf(len(on), func(t int) string {
		if !known(t) {
			return ""
		}
		return []string{"off", "on"}[int(on[t])]
	})...)
}

func noisy(rng *rand.Rand, column string, states []float64, gap float64) *series.Batch {
	return series.OfNumbers(column, valuesOf(len(states), func(t int) float64 { return gap*states[t] + rng.NormFloat64() })...)
}

func accuracyOf(m *trellis.Model, data *series.Batch, on []float64) float64 {
	return must(m.Evaluate(beside(data, labelsOf("truth", on, func(int) bool { return true })), "truth")).Accuracy
}

// A season in y is a stronger pattern than the labelled one in x.
func TestUnlabelledRowsDoNotTakeTheStatesOver(t *testing.T) {
	for name, c := range map[string]struct {
		rows  int
		known func(t int) bool
	}{
		"first":     {4000, func(t int) bool { return t < 800 }},
		"last":      {4000, func(t int) bool { return t >= 3200 }},
		"scattered": {4000, func(t int) bool { return t%13 == 0 }},
		"rare":      {80000, func(t int) bool { return t%8000 < 60 }},
	} {
		if testing.Short() && name != "first" {
			continue
		}
		rng := rand.New(rand.NewPCG(6, 6))
		on := runsOf(rng, c.rows, 10)
		data := beside(noisy(rng, "x", on, 2), noisy(rng, "y", runsOf(rng, c.rows, 100), 6))
		labelled := beside(data, labelsOf("label", on, c.known))
		accuracy := func(weight *float64) float64 {
			return accuracyOf(fitted(t, labelled, trellis.FitOptions{Labels: "label", UnlabelledWeight: weight, Starts: 12}), data, on)
		}
		chosen, without, whole := accuracy(nil), accuracy(new(0.0)), accuracy(new(1.0))
		if chosen < without-0.01 || without < 0.85 || whole > 0.8 {
			t.Errorf("%s: %.3f by default, %.3f without unlabelled rows, %.3f with their whole weight", name, chosen, without, whole)
		}
	}
}

func TestUnlabelledRowsHelpAFewLabels(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	on := runsOf(rng, 3000, 6)
	data := noisy(rng, "x", on, 0.7)
	for _, name := range names("x", 11) {
		data = beside(data, noisy(rng, name, on, 0.7))
	}
	labelled := beside(data, labelsOf("label", on, func(t int) bool { return t%200 == 0 }))
	m := fitted(t, labelled, trellis.FitOptions{Labels: "label"})
	alone := fitted(t, labelled, trellis.FitOptions{Labels: "label", UnlabelledWeight: new(0.0)})
	if got, without := accuracyOf(m, data, on), accuracyOf(alone, data, on); got < 0.95 || without > got-0.05 {
		t.Errorf("%.3f, against %.3f without them", got, without)
	}
}

// In sequences of one row, with states far apart, a weight is that of a weighted mean.
func TestAnUnlabelledRowCountsForItsWeight(t *testing.T) {
	data := beside(series.OfNumbers("x", 1, 3, 1001, 1003, 4, 6), series.OfSymbols("label", "a", "a", "b", "b", "", ""))
	data.Lengths = []int{1, 1, 1, 1, 1, 1}
	for weight, mean := range map[float64]float64{0: 2, 0.25: 2.6, 0.5: 3} {
		m := fitted(t, data, trellis.FitOptions{Labels: "label", UnlabelledWeight: &weight})
		s := m.Summary()
		near(t, "means", meansOf(m), []float64{mean, 1002}, 1e-9)
		near(t, "weight and BIC", []float64{*s.UnlabelledWeight, s.BIC}, []float64{weight, 5*math.Log(4+2*weight) - 2*s.Maximum}, 1e-12)
	}
}
