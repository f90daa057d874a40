package trellis_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/modeltest"
	"github.com/trellis-hmm/trellis/series"
)

func intervalsOf(m *trellis.Model) map[string]trellis.Interval {
	byName := map[string]trellis.Interval{}
	for _, i := range m.Summary().Intervals {
		byName[i.Parameter] = i
	}
	return byName
}

// With the states known, the standard errors are the textbook's.
func TestIntervalsOfKnownStates(t *testing.T) {
	data, states := simulated(twoLevels(), 1, 1, 2000)
	labels, visits := make([]string, len(states)), 0.0
	for step, state := range states {
		labels[step], visits = []string{"a", "b"}[state], visits+float64(1-state)
	}
	departures := visits - float64(1-states[len(states)-1])
	for method, tolerance := range map[string]float64{"information": 1e-3, "bootstrap": 0.12} {
		o := trellis.FitOptions{Labels: "label", Intervals: method}
		o.Priors.Pseudocount = -1
		got := intervalsOf(fitted(t, must(data.Beside(series.OfSymbols("label", labels...))), o))
		mean, sd, leave := got["x.mean[a]"], got["x.sd[a]"], got["transition[a][b]"]
		ratios := []float64{
			mean.SE / (sd.Estimate / math.Sqrt(visits)), sd.SE / (sd.Estimate / math.Sqrt(2*visits)),
			leave.SE / math.Sqrt(leave.Estimate*(1-leave.Estimate)/departures), (mean.High - mean.Low) / (2 * 1.96 * mean.SE),
		}
		near(t, method, ratios, []float64{1, 1, 1, 1}, tolerance)
		if !got["start[a]"].Boundary || !got["start[b]"].Boundary || leave.Boundary {
			t.Errorf("by %s, one sequence gives the start as %+v and %+v", method, got["start[a]"], got["start[b]"])
		}
	}
}

func TestIntervalsCover(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	const fits = 1000
	truth := withCovariate(twoLevels())
	values := map[string]float64{
		"transition[s1][s2]": 0.1, "transition[s2][s2]": 0.8, "effects[z][s1][s2]": 1.5, "effects[z][s2][s1]": -1,
		"x.mean[s1]": 0, "x.mean[s2]": 3, "x.sd[s1]": 1, "x.sd[s2]": 1,
	}
	covered, o := map[string]int{}, trellis.FitOptions{Init: must(trellis.New(truth)), Intervals: "information", Threads: 1}
	for seed := range fits {
		data, _ := simulated(truth, seed, 1, 800)
		for name, i := range intervalsOf(must(trellis.Fit(t.Context(), data, o))) {
			if i.Low < values[name] && values[name] < i.High {
				covered[name]++
			}
		}
	}
	for name := range values {
		t.Log(name, covered[name])
		if covered[name] < 920 || covered[name] > 980 {
			t.Errorf("%s is covered %d times in %d", name, covered[name], fits)
		}
	}
}

// The two methods share no arithmetic but the fit, so they check each other.
func TestEveryFamilyHasIntervals(t *testing.T) {
	paths := must(filepath.Glob("testdata/models/*.json"))
	for _, path := range paths[:trials(len(paths))] {
		if name := filepath.Base(path); name != "scores.json" && name != "word.json" {
			t.Run(name, func(t *testing.T) {
				compareIntervals(t, must(trellis.Load(strings.NewReader(string(must(os.ReadFile(path)))))))
			})
		}
	}
}

func compareIntervals(t *testing.T, truth *trellis.Model) {
	data, states, err := truth.Simulate(modeltest.Sample(truth, 1500), rand.New(rand.NewPCG(1, 1)))
	check(t, err)
	labels := series.OfSymbols("label")
	labels.Symbols.Alphabets[0], labels.Symbols.Codes = truth.States(), states
	data = must(data.Beside(labels))
	o := trellis.FitOptions{Init: truth, Labels: "label", Intervals: "information"}
	observed := fitted(t, data, o).Summary()
	o.Intervals, o.Replicates = "bootstrap", 60
	resampled := intervalsOf(fitted(t, data, o))
	var ratios []float64
	for _, i := range observed.Intervals {
		if !(i.Low <= i.Estimate && i.Estimate <= i.High) {
			t.Errorf("%+v", i)
		}
		if other := resampled[i.Parameter]; !i.Boundary && !strings.HasPrefix(i.Parameter, "transition") {
			ratios = append(ratios, i.SE/other.SE)
		}
	}
	slices.Sort(ratios)
	if len(ratios) == 0 || math.Abs(math.Log(ratios[len(ratios)/2])) > 0.3 {
		t.Errorf("the standard errors are in the ratios %.2f, with the warnings %v", ratios, observed.Warnings)
	}
}
