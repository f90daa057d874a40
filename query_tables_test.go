package trellis_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/reference"
	"github.com/trellis-hmm/trellis/series"
)

func umbrellaModel() *trellis.Model {
	return must(trellis.Load(bytes.NewReader(must(os.ReadFile("examples/umbrella.json")))))
}

func exponentials(logs []float64) []float64 {
	return fill(1, len(logs), func(_, j int) float64 { return math.Exp(logs[j]) })[0]
}

func TestUmbrellaFigures(t *testing.T) {
	m, days := umbrellaModel(), series.OfSymbols("umbrella", "yes", "yes", "yes")
	onEveryPath(t, func(t *testing.T) {
		filtered, smoothed, tables, filter := must(m.Filter(days)), must(m.Smooth(days)), must(m.Tables(days)), m.NewFilter()
		for day, want := range [][2]float64{{0.8182, 0.8945}, {0.8834, 0.9272}} {
			if err := filter.Observe(nil, "yes"); err != nil {
				t.Fatal(err)
			}
			near(t, "filtered", []float64{filtered.At(day)[0], filter.Belief()[0]}, []float64{want[0], want[0]}, 5e-5)
			near(t, "smoothed", []float64{smoothed.At(day)[0], tables.At(day)[0]}, []float64{want[1], want[1]}, 5e-5)
		}
		for day, want := range [][]float64{{0.4593, 0.2437}, {0.69, 0.41}, {1, 1}} {
			near(t, "backward", exponentials(tables.Backward(day)), want, 1e-12)
		}
		near(t, "forward", exponentials(tables.Forward(1)), []float64{0.3105, 0.041}, 1e-12)
	})
}

// A forward value is the likelihood of a sequence's head, shared out as the filter does. A backward
// value is the likelihood of its tail, begun from that state's row of the matrix.
func TestTablesAgreeWithTheReference(t *testing.T) {
	for trial := range trials(60) {
		rng := rand.New(rand.NewPCG(uint64(trial), 7))
		s := randomShape(rng)
		s.states, s.lengths, s.lost, s.outliers = min(s.states, 9), randomLengths(rng, 3, 12), 0, 0
		c := s.scenario(rng)
		tables, row := must(c.model.Tables(c.data)), 0
		for _, p := range c.problems {
			whole := p.Solve()
			for step := range p.Densities {
				head := reference.Problem{Start: p.Start, Transition: p.Transition, Densities: p.Densities[:step+1]}.Solve()
				forward := tables.Forward(row)
				floats.AddConst(-head.LogLik, forward)
				near(t, "forward", exponentials(forward), whole.Filtered[step], 1e-9)
				predicted := slices.Clone(p.Start)
				for j := 0; step > 0 && j < len(predicted); j++ {
					predicted[j] = floats.Dot(whole.Filtered[step-1], fill(1, len(predicted), func(_, i int) float64 { return p.Transition[i][j] })[0])
				}
				near(t, "predicted", tables.Predicted(row), predicted, 1e-9)
				scores, _ := tables.Viterbi(row)
				path := []int32{int32(floats.MaxIdx(scores))}
				for back := range step {
					_, from := tables.Viterbi(row - back)
					path = slices.Insert(path, 0, from[path[0]])
				}
				near(t, "viterbi", []float64{floats.Max(scores), p.LogProb(path)}, []float64{head.BestLogLik, head.BestLogLik}, 1e-9)
				near(t, "densities", tables.Densities(row), p.Densities[step], 1e-10)
				near(t, "backward", tables.Backward(row), tailLikelihoods(p, step), 1e-10)
				var pairs []float64
				if step+1 < len(p.Densities) {
					pairs = slices.Concat(whole.Pairs[step]...)
				}
				near(t, "pairwise", slices.Concat(tables.Pairwise(row)...), pairs, 1e-9)
				row++
			}
		}
	}
}

func tailLikelihoods(p reference.Problem, step int) []float64 {
	logs := make([]float64, len(p.Start))
	for i := 0; i < len(logs) && step+1 < len(p.Densities); i++ {
		tail := reference.Problem{Start: p.Transition[i], Transition: p.Transition, Densities: p.Densities[step+1:]}.Solve()
		logs[i] = tail.LogLik
		if tail.Impossible > 0 {
			logs[i] = math.Inf(-1)
		}
	}
	return logs
}
