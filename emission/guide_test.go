package emission_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

// objective is what learning maximises when each row's state is known.
func objective(b emission.Block, states int, rows table, state func(int) int) float64 {
	sum := emission.LogPrior(b)
	for step, densities := range logDensities(b, states, rows) {
		sum += densities[state(step)]
	}
	return sum
}

// expectMaximum learns, and checks that no step falls and that no free direction gains at the end.
func expectMaximum(t *testing.T, b emission.Block, states int, rows table, state func(int) int) emission.Block {
	t.Helper()
	best := objective(b, states, rows, state)
	for range 400 {
		b, _ = update(b, states, 1, rows, state, nil)
		last := best
		best = objective(b, states, rows, state)
		if !(best > last-1e-9) {
			t.Fatalf("a step fell from %v to %v, at %v", last, best, b.Spec())
		}
		if best < last+1e-12 {
			break
		}
	}
	values, scales := b.Parameters()
	groups := emission.FreeGroups(b)
	expect(t, "the number of free directions", float64(len(groups)), float64(b.Freedom()), 0)
	for at := range 2 * len(groups) {
		moved := slices.Clone(values)
		for _, i := range groups[at/2] {
			moved[i] += 1e-4 * min(scales[groups[at/2][0]], 10) * float64(at%2*2-1)
		}
		if got := objective(must(b.WithParameters(moved)), states, rows, state); got > best+1e-8 {
			t.Fatalf("moving %v of %v gains %v", groups[at/2], b.Spec(), got-best)
		}
	}
	return b
}

func fieldOf(b emission.Block, name string) any {
	var fields map[string]any
	if err := json.Unmarshal(must(json.Marshal(b.Spec())), &fields); err != nil {
		panic(err)
	}
	return fields[name]
}

func TestHeldParametersStayAndTheRestReachTheMaximum(t *testing.T) {
	refused := []string{"negbinomial mean", "beta mean", "beta precision", "ar intercept", "ar coefficients"}
	forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand) {
		rows := draw(rng, block, 240, 0.1)
		for _, name := range append(emission.ParameterNames(block), "all") {
			guided, err := emission.Guide(block, 2, emission.Rules{Hold: []string{name}})
			if (err != nil) != slices.Contains(refused, c.name+" "+name) {
				t.Fatalf("holding %s gives the error %v", name, err)
			}
			if err != nil {
				continue
			}
			fitted := expectMaximum(t, guided, 2, rows, stateAt)
			values := parameters(fitted)
			for i := range values {
				values[i] += 0.01
			}
			for _, b := range []emission.Block{fitted, must(fitted.WithParameters(values))} {
				if !reflect.DeepEqual(fieldOf(b, name), fieldOf(block, name)) || name == "all" && !reflect.DeepEqual(b.Spec(), c.spec) {
					t.Errorf("%s moved from %v to %v", name, c.spec, b.Spec())
				}
			}
		}
	})
}

func TestTiedStatesLearnAsOne(t *testing.T) {
	forEachCase(t, func(t *testing.T, _ familyCase, block emission.Block, rng *rand.Rand) {
		rows, values := draw(rng, block, 240, 0.1), parameters(block)
		size := len(values) / 2
		three := must(block.WithParameters(slices.Concat(values[size:], values[size:], values[:size])))
		guided := must(emission.Guide(three, 3, emission.Rules{Ties: [][]int{{2, 0}}}))
		got, _ := update(guided, 3, 2, rows, func(step int) int { return max(stateAt(step), 2*(1-stateAt(step))*(step%2)) }, nil)
		two, _ := update(block, 2, 2, rows, stateAt, nil)
		want := parameters(two)
		expectSpec(t, got.Spec(), must(block.WithParameters(append(want, want[:size]...))).Spec(), 1e-9)
		expect(t, "freedom", float64(got.Freedom()), float64(block.Freedom()), 0)
		_, wasTable := block.(emission.Table)
		if _, isTable := got.(emission.Table); isTable != wasTable || reflect.TypeOf(emission.Unguided(got)) != reflect.TypeOf(block) {
			t.Errorf("a guided %T is a %T", block, got)
		}
	})
}

func TestPriorsLeadToTheirMaximum(t *testing.T) {
	forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand) {
		rows := draw(rng, block, 120, 0.1)
		_, profiles := blankFor(c, batchOf(block, rows))
		r := emission.Rules{Prior: emission.Worth(3, block, profiles)}
		r.Pseudocount = 2.5
		if r.Mean != nil {
			r.SquaresWeight = table{{1.5}}
		}
		expectMaximum(t, must(emission.Guide(block, 2, r)), 2, rows, stateAt)
		if r.Mean != nil {
			for _, name := range emission.ParameterNames(block) {
				r.Hold = []string{name}
				expectMaximum(t, must(emission.Guide(block, 2, r)), 2, rows, stateAt)
			}
			r.Hold, r.Ties = nil, [][]int{{1, 0}}
			expectMaximum(t, must(emission.Guide(block, 2, r)), 2, rows, stateAt)
		}
	})
}

func TestPriorsWorkedOnPaper(t *testing.T) {
	x, abc := xy[:1], []string{"a", "b", "c"}
	normal := func(mean, variance float64) emission.Spec {
		return emission.Gaussian{Columns: x, Mean: table{{mean}, {9}}, SD: table{{math.Sqrt(variance)}, {1}}}
	}
	rates := func(a, b float64) emission.Spec { return emission.Poisson{Columns: x, Rate: table{{a}, {b}}} }
	symbols := func(a, b []float64) emission.Spec {
		return emission.Categorical{Columns: x, Symbols: abc, Probs: table{a, b}}
	}
	bell := emission.Prior{Mean: table{{6}}, MeanWeight: table{{1}, {0}}, Squares: table{{2}, {0}}, SquaresWeight: table{{2}, {0}}}
	lagging := bell
	lagging.AboutOldMean = true
	for i, c := range []struct {
		from, want emission.Spec
		prior      emission.Prior
	}{
		{normal(0, 1), normal(2, (2+16+6)/5.0), bell},
		{normal(0, 1), normal(2, (2+16+2)/5.0), lagging},
		{rates(1, 1), rates(5.0/7, 0.75), emission.Prior{Events: table{{3}}, Exposure: table{{4}}}},
		{rates(1, 1), rates(5.0/7, 1), emission.Prior{Events: table{{3}}, Exposure: table{{4}}, Apportioned: true}},
		{symbols([]float64{0.5, 0.5, 0}, []float64{0.8, 0.1, 0.1}), symbols([]float64{0.4, 0.6, 0}, []float64{0.25, 0.25, 0.5}),
			emission.Prior{Pseudocount: 1, Counts: table{{0}, {0, 0, 1}}}},
		{emission.Bernoulli{Columns: x, P: table{{0.1}, {0.1}}}, emission.Bernoulli{Columns: x, P: table{{5.0 / 7}, {0.75}}}, emission.Prior{Counts: table{{1, 3}}}},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			got, _ := update(must(emission.Guide(must(c.from.Build(2)), 2, emission.Rules{Prior: c.prior})), 2, 1, table{{0}, {1}, {1}}, first, nil)
			expectSpec(t, got.Spec(), c.want, 1e-14)
		})
	}
}

func TestAHeldSpreadIsNoCollapse(t *testing.T) {
	block := must(emission.Gaussian{Columns: xy[:1], Mean: table{{0}}, SD: table{{1}}}.Build(1))
	_, collapsed := update(must(emission.Guide(block, 1, emission.Rules{Hold: []string{"cov"}})), 1, 1, table{{3}, {3}}, first, []series.Profile{{Spread: 1}})
	expect(t, "the number of collapsed states", float64(len(collapsed)), 0, 0)
}

func TestBadRulesAreRefused(t *testing.T) {
	block := must(emission.Gaussian{Columns: xy, Mean: table{{0, 0}, {1, 1}}, Cov: cube{{{1, 0}, {0, 1}}, {{1, 0}, {0, 1}}}}.Build(2))
	for text, want := range map[string]string{
		`{"hold": ["rate"]}`:            "choose from mean, cov, all",
		`{"ties": [[0, 2]]}`:            "ties[0]: has state 2",
		`{"ties": [[0, 1], [1]]}`:       "ties[1]: has state 1 again",
		`{"pseudocount": -1}`:           "pseudocount: is -1",
		`{"events": [[1]]}`:             "gaussian block cannot take",
		`{"mean_weight": [[1]]}`:        "needs the prior's mean",
		`{"mean": [[1], [1], [1]]}`:     "mean: has 3 rows",
		`{"squares": [[1, 2, 2, 1]]}`:   "no negative variance",
		`{"squares": [[1, 0, 0.5, 1]]}`: "symmetric",
		`{"squares_weight": [[-1]]}`:    "squares_weight[0][0]: is -1",
	} {
		var r emission.Rules
		if err := json.Unmarshal([]byte(text), &r); err != nil {
			t.Fatal(err)
		}
		if _, err := emission.Guide(block, 2, r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want %q", text, err, want)
		}
	}
	if must(emission.Guide(block, 2, emission.Rules{})) != block {
		t.Error("zero rules changed the block")
	}
}

func TestAFamilyOfOnesOwnCanBeTiedAndHeld(t *testing.T) {
	block, rows := must(Geometric{"x", []float64{1, 2, 4}}.Build(3)), table{{3}, {10}, {8}}
	for _, c := range []struct {
		hold []string
		want []float64
		free [][]int
	}{{nil, []float64{5.5, 10, 5.5}, [][]int{{1}, {0, 2}}}, {[]string{"all"}, []float64{4, 2, 4}, nil}} {
		got, _ := update(must(emission.Guide(block, 3, emission.Rules{Hold: c.hold, Ties: [][]int{{2, 0}}})), 3, 1, rows, func(step int) int { return step }, nil)
		expectSpec(t, got.Spec(), Geometric{"x", c.want}, 1e-14)
		if !reflect.DeepEqual(emission.FreeGroups(got), c.free) {
			t.Errorf("the free groups are %v, want %v", emission.FreeGroups(got), c.free)
		}
	}
}

func TestWildPriorsGiveNoNaN(t *testing.T) {
	sizes := []float64{0, 1e-300, 1e-9, 1, 1e9, 1e100}
	forEachCase(t, func(t *testing.T, c familyCase, block emission.Block, rng *rand.Rand) {
		rows := draw(rng, block, 48, 0.1)
		_, profiles := blankFor(c, batchOf(block, rows))
		for range 40 {
			r := emission.Rules{Prior: emission.Worth(1, block, profiles)}
			r.Pseudocount = sizes[rng.IntN(len(sizes))]
			for _, field := range []*table{&r.Mean, &r.MeanWeight, &r.Squares, &r.SquaresWeight, &r.Events, &r.Exposure} {
				if *field != nil {
					*field = table{{sizes[rng.IntN(len(sizes))]}}
				}
			}
			next, _ := update(must(emission.Guide(block, 2, r)), 2, 3, rows, []func(int) int{stateAt, first}[rng.IntN(2)], profiles)
			expectSound(t, rng, next, rows)
			if !(emission.LogPrior(next) < inf) {
				t.Fatalf("%+v leads to %v, where its log is %v", r, next.Spec(), emission.LogPrior(next))
			}
		}
	})
}
