package transition

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestLongRunAndForgets(t *testing.T) {
	const e = 1e-15
	for name, c := range map[string]struct {
		rows        [][]float64
		start, want []float64
		forgets     bool
	}{
		"one state":      {[][]float64{{1}}, []float64{1}, []float64{1}, true},
		"dense":          {[][]float64{{0.9, 0.1}, {0.4, 0.6}}, []float64{0, 1}, []float64{0.8, 0.2}, true},
		"very sticky":    {[][]float64{{1 - e, e}, {3 * e, 1 - 3*e}}, []float64{0, 1}, []float64{0.75, 0.25}, true},
		"periodic":       {[][]float64{{0, 0.5, 0.5}, {1, 0, 0}, {1, 0, 0}}, []float64{1, 0, 0}, []float64{0.5, 0.25, 0.25}, false},
		"cycles of 2, 3": {[][]float64{{0, 1, 0}, {0.5, 0, 0.5}, {1, 0, 0}}, []float64{1, 0, 0}, []float64{0.4, 0.4, 0.2}, true},
		"two traps":      {[][]float64{{1, 0, 0}, {0.1, 0.6, 0.3}, {0, 0, 1}}, []float64{0.2, 0.8, 0}, []float64{0.4, 0, 0.6}, false},
		"into state 0":   {[][]float64{{1, 0}, {0.5, 0.5}}, []float64{0, 1}, []float64{1, 0}, false},
		"out of state 0": {[][]float64{{0.5, 0.5}, {0, 1}}, []float64{1, 0}, []float64{0, 1}, false},
	} {
		m := FromRows(c.rows)
		if got := m.LongRun(c.start); !floats.EqualApprox(got, c.want, 1e-14) || m.Forgets() != c.forgets {
			t.Errorf("%s: shares %v and forgets %v, want %v and %v", name, got, m.Forgets(), c.want, c.forgets)
		}
	}
}

// A lazy chain has the same long run and no period, so its powers converge. A chain forgets if a high power has no zero.
func TestRandomChainsAgreeWithMatrixPowers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 400 {
		n := 1 + rng.IntN(24)
		rows := slices.Collect(slices.Chunk(make([]float64, n*n), n))
		for _, row := range rows {
			for range 1 + rng.IntN(1+rng.IntN(5)) {
				row[rng.IntN(n)] += 0.5 + rng.Float64()
			}
			floats.Scale(1/floats.Sum(row), row)
		}
		m, table, start := FromRows(rows), mat.NewDense(n, n, slices.Concat(rows...)), rows[0]
		var power mat.Dense
		power.Pow(table, 1024)
		if m.Forgets() != (mat.Min(&power) > 0) {
			t.Fatalf("%v: Forgets is %v", rows, m.Forgets())
		}
		table.Apply(func(i, j int, p float64) float64 { return (p + max(0, 1-math.Abs(float64(i-j)))) / 2 }, table)
		power.Pow(table, 1<<20)
		var want mat.VecDense
		want.MulVec(power.T(), mat.NewVecDense(n, start))
		if !floats.EqualApprox(m.LongRun(start), want.RawVector().Data, 1e-8) {
			t.Fatalf("%v: shares %v, want %v", rows, m.LongRun(start), want.RawVector().Data)
		}
	}
}

// The shares of a walk that drifts 9 to 1 span thousands of orders of magnitude.
func TestALongDriftDoesNotOverflow(t *testing.T) {
	const n = 3000
	for _, up := range []float64{0.1, 0.9} {
		m := New(n, func(from int) []Move { return []Move{{max(from-1, 0), 1 - up}, {min(from+1, n-1), up}} })
		shares := m.LongRun(append(make([]float64, n-1), 1))
		if up > 0.5 {
			slices.Reverse(shares)
		}
		if !m.Sparse() || m.Freedom() != n || !floats.EqualApprox(shares[:2], []float64{8. / 9, 8. / 81}, 1e-12) {
			t.Errorf("sparse %v, freedom %d, shares %v", m.Sparse(), m.Freedom(), shares[:2])
		}
	}
}
