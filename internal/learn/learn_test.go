package learn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/series"
)

func TestASampleHoldsAShortRegimeAndCrossesNoBoundary(t *testing.T) {
	const steps, length, size = 500_000, 1000, 1 << 14
	data := series.OfNumbers("x", make([]float64, steps)...)
	data.Lengths = slices.Repeat([]int{length}, steps/length)
	for step := range steps {
		data.Numbers.Values[step] = float64(step / length)
		if step >= 123_400 && step < 123_440 {
			data.Numbers.Values[step] += 1e6
		}
	}
	got, err := sample(&Memory{Data: data}, &series.Schema{Numbers: []series.Field{{Name: "x"}}}, steps, size, 0.5, false)
	if err != nil || got.Validate() != nil || got.Steps() < size || got.Steps() > size*5/4 {
		t.Fatalf("%d steps, %v, %v", got.Steps(), err, got.Validate())
	}
	if slices.Max(got.Numbers.Values) < 1e6 {
		t.Error("the short regime is not in the sample")
	}
	begin := 0
	for _, end := range got.Ends(nil) {
		if first, last := got.Numbers.Values[begin], got.Numbers.Values[end-1]; math.Mod(first, 1e6) != math.Mod(last, 1e6) {
			t.Errorf("a window runs from sequence %v to %v", first, last)
		}
		begin = end
	}
}

// Steps that halve lead to a limit, which the parabola reaches at length 2.
func TestExtrapolationFindsAGeometricLimit(t *testing.T) {
	at := func(x float64) vector { return vector{values: []float64{x, math.Inf(-1)}} }
	for length, want := range map[float64]float64{0: 0, 1: 6, 2: 8} {
		if got := extrapolated(at(0), at(4), at(6), length); !slices.Equal(got, at(want).values) {
			t.Errorf("length %v gives %v, want %v", length, got, want)
		}
	}
}

func TestSmallGainsAloneAreNotConvergence(t *testing.T) {
	for ratio, want := range map[float64]Stop{0.1: Converged, 0.9999: running, 1.1: running} {
		run := &emRun{lastGain: math.Inf(1)}
		for cycle := range 6 {
			run.objective += 0.01 * math.Pow(ratio, float64(cycle))
			solver{tolerance: 0.1}.endCycle(run)
		}
		if run.stop != want {
			t.Errorf("gains in the ratio %v stop as %q, want %q", ratio, run.stop, want)
		}
	}
}

func TestKMeansSeparatesClusters(t *testing.T) {
	rng, points := rand.New(rand.NewPCG(1, 1)), make([][]float64, 90)
	for i := range points {
		points[i] = []float64{100*float64(i%3) + rng.NormFloat64(), rng.NormFloat64()}
	}
	got, _ := kMeans(rng, points, 3, 4)
	if !slices.Equal(got, slices.Repeat(got[:3], 30)) || !slices.Equal(slices.Sorted(slices.Values(got[:3])), []int{0, 1, 2}) {
		t.Errorf("got %v", got)
	}
}

func TestEvenedStart(t *testing.T) {
	if got := evenedStart([]float64{0.75, 0, 0.25}, 4); !floats.EqualApprox(got, []float64{0.7, 0, 0.3}, 1e-15) {
		t.Errorf("got %v", got)
	}
}

func TestAWobbleOfRoundingIsAMaximum(t *testing.T) {
	s, run := solver{tolerance: 1e-13}, &emRun{best: -701, lastGain: math.Inf(1)}
	for cycle := 0; run.stop == running; cycle++ {
		if cycle == 10 {
			t.Fatal("the run goes on for ever")
		}
		run.objective = -700 + 1e-12*float64(cycle%2)
		s.endCycle(run)
	}
}
