package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// All scores and all moves are much alike, so the bounds spare nothing.
func TestBoundsThatSpareNothingAreSetAside(t *testing.T) {
	const n, steps = 72, 200
	rng := rand.New(rand.NewPCG(1, 1))
	p := &Pass{States: n, Moves: NewMatrix(n, n), Bounds: &Bounds{Stays: make([]float64, n), BestExits: make([]float64, n)}}
	move := func(from, to int) *float64 { return &p.Moves[At(to, n)+from*Lanes] }
	for from := range n {
		for to := range n {
			*move(from, to) = -rng.Float64()
		}
		p.Bounds.Stays[from] = *move(from, from)
	}
	setAside := 0
	for step := range steps {
		scores, got, want := make([]float64, n), make([]float64, n), slices.Repeat([]float64{math.Inf(-1)}, n)
		for from := range scores {
			scores[from] = -rng.Float64()
			for to := range want {
				want[to] = max(want[to], scores[from]+*move(from, to))
			}
		}
		before := p.RowsWasted
		p.maxOverOriginsTheCheaperWay(step, got, scores)
		if !slices.Equal(got, want) {
			t.Fatalf("step %d gives %v, want %v", step, got, want)
		}
		if p.RowsWasted < before {
			setAside++
		}
	}
	if setAside < steps*3/4 {
		t.Errorf("the bounds were set aside for %d of %d steps", setAside, steps)
	}
}
