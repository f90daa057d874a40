package reference

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestRecursionsAgreeWithEnumeration(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	distribution := func(n int) []float64 {
		p := make([]float64, n)
		for range n {
			p[rng.IntN(n)] += rng.Float64()
		}
		floats.Scale(1/floats.Sum(p), p)
		return p
	}
	flat := func(a Answer) []float64 {
		return slices.Concat([]float64{float64(a.Impossible), a.LogLik, a.BestLogLik},
			slices.Concat(a.Filtered...), slices.Concat(a.Smoothed...), slices.Concat(slices.Concat(a.Pairs...)...))
	}
	impossible := 0
	for trial := range 300 {
		n := 1 + rng.IntN(3)
		p := Problem{Start: distribution(n), Densities: table(1+rng.IntN(6), n)}
		for range n {
			p.Transition = append(p.Transition, distribution(n))
		}
		for _, step := range p.Densities {
			for j := range step {
				step[j] = []float64{-1, -1, -3, -3, -900, math.Inf(-1)}[rng.IntN(6)] * (0.5 + rng.Float64())
			}
		}
		got, want := p.Solve(), p.Enumerate()
		impossible += min(want.Impossible, 1)
		if !floats.EqualApprox(flat(got), flat(want), 1e-11) {
			t.Fatalf("trial %d: recursions give %v, enumeration %v", trial, got, want)
		}
	}
	if impossible == 0 || impossible > 200 {
		t.Errorf("%d of 300 problems are impossible: the test must see both kinds", impossible)
	}
}
