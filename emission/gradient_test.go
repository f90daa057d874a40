package emission_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/emission"
)

// expectGradient compares a block's gradient with differences of the weighted log-density plus the log of
// the prior. It does so away from the block's own values, where WithParameters may have to renormalise.
func expectGradient(t *testing.T, rng *rand.Rand, like emission.Block, states int, rows table) {
	t.Helper()
	values, scales := like.Parameters()
	for at := range values {
		scales[at] = min(scales[at], 10)
	}
	alone := make([][]int, len(values))
	for at := range values {
		alone[at] = []int{at}
		values[at] += 0.01
	}
	tile := tileOf(rows)
	weights := make([]float64, tile.Cells()*states)
	for cell, densities := range logDensities(like, states, rows) {
		for j, density := range densities {
			if density > -200 {
				weights[tile.At(cell, j, states)] = rng.Float64()
			}
		}
	}
	objectiveAt := func(values []float64) float64 {
		b := must(like.WithParameters(values))
		sum := emission.LogPrior(b)
		for cell, densities := range logDensities(b, states, rows) {
			for j, density := range densities {
				if weight := weights[tile.At(cell, j, states)]; weight > 0 {
					sum += weight * density
				}
			}
		}
		return sum
	}

	block := must(like.WithParameters(values))
	d := emission.Differentiate(block, states)
	stats := make([]float64, d.StatsSize())
	half := floats.ScaleTo(make([]float64, len(weights)), 0.5, weights)
	d.Accumulate(tile, half, stats)
	d.Accumulate(tile, half, stats)
	gradient := d.Gradient(stats)
	expect(t, "the length of the gradient", float64(len(gradient)), float64(len(values)), 0)
	for _, group := range append(emission.FreeGroups(block), alone...) {
		const step = 1e-5
		scale := scales[group[0]]
		above, below := slices.Clone(values), slices.Clone(values)
		got := 0.0
		for _, at := range group {
			above[at] += step * scale
			below[at] -= step * scale
			got += gradient[at] * scale
		}
		want := (objectiveAt(above) - objectiveAt(below)) / (2 * step)
		expect(t, fmt.Sprint("the derivative along ", group, " of ", block.Spec()), got, want, 2e-6)
	}

	_, wasTable := block.(emission.Table)
	_, isTable := d.(emission.Table)
	if isTable != wasTable || !reflect.DeepEqual(logDensities(d, states, rows), logDensities(block, states, rows)) {
		t.Errorf("a differentiated %T has other densities", block)
	}
	got, _ := update(d, states, 1, rows, stateAt, nil)
	want, _ := update(block, states, 1, rows, stateAt, nil)
	expectSpec(t, got.Spec(), want.Spec(), 0)
	expect(t, "the log of the prior", emission.LogPrior(d), emission.LogPrior(block), 0)
}

func TestGradients(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		forEachCase(t, func(t *testing.T, _ familyCase, block emission.Block, rng *rand.Rand) {
			if _, analytic := block.(emission.Differentiable); !analytic {
				t.Error("the family has no gradient of its own")
			}
			for _, missing := range []float64{0, 0.2} {
				expectGradient(t, rng, block, 2, draw(rng, block, 60, missing))
			}
		})
	})
}

func TestGradientsByDifferences(t *testing.T) {
	forEachCase(t, func(t *testing.T, _ familyCase, block emission.Block, rng *rand.Rand) {
		expectGradient(t, rng, opaque{block}, 2, draw(rng, block, 60, 0.2))
	})
}

func TestGuidedGradients(t *testing.T) {
	forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand) {
		rows := draw(rng, block, 60, 0.2)
		_, profiles := blankFor(c, batchOf(block, rows))
		prior := emission.Worth(3, block, profiles)
		prior.Pseudocount = 2.5
		holds := [][]string{nil, {"all"}}
		for _, p := range emission.Parameters(block, twoStates) {
			if !p.Inseparable {
				holds = append(holds, []string{p.Name})
			}
		}
		values := parameters(block)
		three := must(block.WithParameters(slices.Concat(values[len(values)/2:], values)))
		for _, hold := range holds {
			for _, ties := range [][][]int{nil, {{2, 0}}} {
				guided := must(emission.Guide(three, 3, emission.Rules{Hold: hold, Ties: ties, Prior: prior}))
				expectGradient(t, rng, guided, 3, rows)
				if emission.Differentiate(guided, 3).StatsSize() != guided.StatsSize() {
					t.Error("the gradient needs other statistics than learning does")
				}
			}
		}
	})
}

// shrunk is a family of one's own that has a prior.
type shrunk struct{ Geometric }

func (b shrunk) LogPrior() float64 { return -floats.Sum(b.Mean) }

func (b shrunk) WithParameters(values []float64) (emission.Block, error) {
	next, err := b.Geometric.WithParameters(values)
	if err != nil {
		return nil, err
	}
	return shrunk{next.(Geometric)}, nil
}

func TestGradientsOfOtherBlocks(t *testing.T) {
	x := xy[:1]
	wald := Wald{"x", []float64{1, 7}, []float64{3, 20}}
	geometric := Geometric{"x", []float64{1, 5}}
	zeros := emission.Categorical{Columns: x, Symbols: []string{"a", "b", "c"}, Probs: table{{0.5, 0.5, 0}, {0.1, 0.3, 0.6}}}
	cov := table{{2, 0.5, -0.3}, {0.5, 1, 0.2}, {-0.3, 0.2, 3}}
	for name, block := range map[string]emission.Block{
		"own":             geometric,
		"own with prior":  shrunk{geometric},
		"own, tied":       must(emission.Guide(shrunk{geometric}, 2, emission.Rules{Ties: [][]int{{1, 0}}})),
		"own, held":       must(emission.Guide(wald, 2, emission.Rules{Hold: []string{"mean"}})),
		"declared zeros":  must(emission.Guide(must(zeros.Build(2)), 2, emission.Rules{Prior: emission.Prior{Counts: table{{-0.5, 2, 3}}}})),
		"declared rate":   must(emission.Poisson{Columns: x, Rate: table{{0}, {2000}}}.Build(2)),
		"declared chance": must(emission.Bernoulli{Columns: x, P: table{{1}, {0.3}}}.Build(2)),
		"degrees":         must(emission.VonMises{Columns: x, Mean: table{{179.9}, {20}}, Concentration: table{{2}, {0}}, Unit: "degrees"}.Build(2)),
		"three columns":   must(emission.Gaussian{Columns: []string{"x", "y", "z"}, Mean: table{{0, 1, 2}, {1, 1, 1}}, Cov: cube{cov, cov}}.Build(2)),
		"word":            must(emission.Word{Columns: x, Words: xy, Classes: []string{"[any]"}, Probs: zeros.Probs}.Build(2)),
		"scores":          must(emission.Scores{Columns: xy}.Build(2)),
	} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			expectGradient(t, rng, block, 2, draw(rng, block, 60, 0.2))
		})
	}
}

func TestAccumulatingAllocatesNothing(t *testing.T) {
	forEachCase(t, func(t *testing.T, _ familyCase, block emission.Block, rng *rand.Rand) {
		tile := tileOf(draw(rng, block, 60, 0.2))
		weights := slices.Repeat([]float64{0.5}, 2*tile.Cells())
		tied := must(emission.Guide(block, 2, emission.Rules{Ties: [][]int{{0, 1}}}))
		for _, b := range []emission.Block{block, tied, emission.Differentiate(opaque{block}, 2)} {
			stats := make([]float64, b.StatsSize())
			expect(t, "the number of allocations", testing.AllocsPerRun(3, func() { b.Accumulate(tile, weights, stats) }), 0, 0)
		}
	})
}
