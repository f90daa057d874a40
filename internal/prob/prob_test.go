package prob

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestCheckedAllowsOnlyForRounding(t *testing.T) {
	for _, p := range [][]float64{{1}, {0.33, 0.33, 0.33}, {0.167, 0.167, 0.667}, {0.5, 0.4999999}} {
		if got, err := Checked(p); err != nil || math.Abs(floats.Sum(got)-1) > 1e-15 {
			t.Errorf("%v gives %v, %v", p, got, err)
		}
	}
	for _, p := range [][]float64{{}, {0, 0}, {0.3, 0.3, 0.3}, {0.5, 0.49}, {0.333, 0.333, 0.33}, {1.1, -0.1}, {math.NaN(), 1}} {
		if got, err := Checked(p); err == nil {
			t.Errorf("%v passes as %v", p, got)
		}
	}
}

func TestOnlyDeclaredZerosAreLearned(t *testing.T) {
	p, old := make([]float64, 3), []float64{0.5, 0.5, 0}
	Estimate(p, []float64{4, 0, 0}, old)
	if !slices.Equal(p, []float64{1, Floor, 0}) {
		t.Errorf("Estimate gives %v", p)
	}
	Estimate(p, []float64{0, 0, 0}, old)
	if !slices.Equal(p, old) {
		t.Errorf("Estimate without data gives %v", p)
	}
	Softmax(p, []float64{1000, -1000, math.Inf(-1)})
	if !slices.Equal(p, []float64{1, Floor, 0}) || Freedom(p) != 1 {
		t.Errorf("Softmax gives %v, with freedom %d", p, Freedom(p))
	}
}

func TestExtremeLogsAndSums(t *testing.T) {
	var sum Sum
	for _, x := range []float64{1, 1e100, 1, -1e100} {
		sum.Add(x)
	}
	never := math.Inf(-1)
	got := []float64{sum.Value(), Log(0x1p-1074), Log(0), LogSum([]float64{-1e4, -1e4}), LogSum([]float64{never, never})}
	if want := []float64{2, -1074 * math.Ln2, never, -1e4 + math.Ln2, never}; !floats.EqualApprox(got, want, 1e-15) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDrawFollowsTheWeights(t *testing.T) {
	rng, counts := rand.New(rand.NewPCG(1, 1)), make([]int, 4)
	for range 40_000 {
		counts[Draw(rng, []float64{0, 3, 1, 0})]++
	}
	if counts[0]+counts[3] > 0 || counts[2] < 9700 || counts[2] > 10_300 {
		t.Errorf("drew %v", counts)
	}
}

func TestRaisedKeepsEveryEntryAtItsFloor(t *testing.T) {
	// With four outcomes and four trials the floor is 0.05. Making room for the first pushes the second below it.
	got, want := Raised([]float64{1e-20, 0.051, 0, 0.349, 0.6}, 4), []float64{0.05, 0.05, 0, 0.9 * 0.349 / 0.949, 0.9 * 0.6 / 0.949}
	if !floats.EqualApprox(got, want, 1e-15) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := Raised([]float64{0.1, 0.2, 0.7}, 0); !floats.EqualApprox(got, []float64{1.0 / 3, 1.0 / 3, 1.0 / 3}, 1e-15) {
		t.Errorf("without trials: %v", got)
	}
}
