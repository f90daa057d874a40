package emission_test

import (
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

var twoStates = []string{"s", "t"}

func caseNamed(name string) emission.Block {
	cases := familyCases()
	at := slices.IndexFunc(cases, func(c familyCase) bool { return c.name == name })
	return must(cases[at].spec.Build(2))
}

func entriesOf(b emission.Block) (entries []string) {
	for _, p := range emission.Parameters(b, twoStates) {
		for i := range p.Values {
			entries = append(entries, p.Entry(i))
		}
	}
	return entries
}

func TestParametersAreThoseOfTheModelFile(t *testing.T) {
	forEachCase(t, func(t *testing.T, _ familyCase, block emission.Block, _ *rand.Rand) {
		guided := must(emission.Guide(block, 2, emission.Rules{Hold: []string{"all"}}))
		got := emission.Parameters(guided, twoStates)
		want := emission.Parameters(opaque{block}, twoStates)
		expect(t, "the number of tables", float64(len(got)), float64(len(want)), 0)
		for k, p := range got {
			if p.Name != want[k].Name || !slices.Equal(p.Values, want[k].Values) || len(p.Axes) != len(want[k].Axes) {
				t.Errorf("the description has %+v, and the file %+v", p, want[k])
			}
		}
		for _, names := range [][]string{entriesOf(block), emission.FreeNames(block, twoStates)} {
			distinct := slices.Compact(slices.Sorted(slices.Values(names)))
			if len(distinct) != len(names) || strings.Contains(fmt.Sprint(names), "parameter") {
				t.Errorf("some of %q are repeated or only numbered", names)
			}
		}
	})
}

// A free value that is named after an entry must be that entry, through its link.
func TestFreeNamesFollowTheLinks(t *testing.T) {
	links := map[string]func(float64) float64{
		"":         func(x float64) float64 { return x },
		"radians ": func(x float64) float64 { return x },
		"log ":     math.Log,
		"logit ":   func(p float64) float64 { return math.Log(p / (1 - p)) },
	}
	forEachCase(t, func(t *testing.T, _ familyCase, block emission.Block, _ *rand.Rand) {
		want := map[string]float64{}
		for _, p := range emission.Parameters(block, twoStates) {
			for i, v := range p.Values {
				for prefix, link := range links {
					want[prefix+p.Entry(i)] = link(v)
				}
			}
		}
		derived := func(name string) bool {
			return slices.ContainsFunc([]string{"chol ", "level[", "centre[", "drift["}, func(part string) bool { return strings.Contains(name, part) })
		}
		values := parameters(block)
		for at, name := range emission.FreeNames(block, twoStates) {
			if !derived(name) {
				expect(t, name, values[at], want[name], 1e-14)
			}
		}
	})
}

func TestNames(t *testing.T) {
	x, ones := xy[:1], table{{1}, {1}}
	kind := []series.Covariate{{Column: "k", Symbols: []string{"a", "b"}}}
	for _, c := range []struct {
		block         emission.Block
		entries, free string // of the first state
	}{
		{caseNamed("gaussian full"), "mean[s][x] mean[s][y] cov[s][x][x] cov[s][x][y] cov[s][y][x] cov[s][y][y]",
			"mean[s][x] mean[s][y] log chol cov[s][x][x] chol cov[s][x][y] log chol cov[s][y][y]"},
		{caseNamed("categorical"), "x.probs[s][a] x.probs[s][b] x.probs[s][c]", "log x.probs[s][a] log x.probs[s][b] log x.probs[s][c]"},
		{must(emission.Gamma{Columns: x, Mean: ones, Shape: ones}.Build(2)), "x.mean[s] x.shape[s]", "log x.mean[s] log x.shape[s] logit x.zero[s]"},
		{must(emission.AR{Columns: x, Intercept: ones, SD: ones, Coefficients: cube{{{0, 0}}, {{0, 0}}}}.Build(2)),
			"x.intercept[s] x.coefficients[s][1] x.coefficients[s][2] x.sd[s]", "x.centre[s] x.drift[s] log x.sd[s] x.coefficients[s][1] x.coefficients[s][2]"},
		{must(emission.Mixture{Columns: x, Weights: ones, Mean: cube{{{0}}, {{0}}}, SD: cube{{{1}}, {{1}}}}.Build(2)),
			"x.weights[s][1] x.mean[s][1] x.sd[s][1]", "x.level[s] log x.weights[s][1] x.mean[s][1] log x.sd[s][1]"},
		{must(emission.Poisson{Columns: x, Rate: ones, Covariates: kind, Effects: cube{{{0}}, {{0}}}}.Build(2)),
			"x.rate[s] x.effects[s][k=b]", "log x.rate[s] x.effects[s][k=b]"},
		{Geometric{"x", []float64{1, 2}}, "x.mean[s]", "x.parameter[s][1]"},
		{opaque{caseNamed("poisson")}, "rate[s][1] rate[s][2]", "parameter[s][1] parameter[s][2]"},
		{Wald{"x", []float64{1, 2}, []float64{1, 2}}, "x.mean[s] x.shape[s]", "log x.mean[s] log x.shape[s]"},
	} {
		for want, names := range map[*string][]string{&c.entries: entriesOf(c.block), &c.free: emission.FreeNames(c.block, twoStates)} {
			names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, "[t]") })
			if got := strings.Join(names, " "); got != *want {
				t.Errorf("the names are %q, want %q", got, *want)
			}
		}
	}
}

func TestASparseTableNamesItsEntries(t *testing.T) {
	axes := []emission.Axis{{Name: "from", Labels: twoStates}, {Name: "to", Labels: twoStates}}
	p := emission.Parameter{Name: "transition", Axes: axes, Values: []float64{1, 1}, Indices: [][]int{{0, 1}, {1, 0}}}
	if got := p.Entry(1); got != "transition[t][s]" {
		t.Errorf("the second entry is %s", got)
	}
}

func TestTiedStatesKeepEveryBitOfHeldValues(t *testing.T) {
	forEachCase(t, func(t *testing.T, _ familyCase, block emission.Block, rng *rand.Rand) {
		rows := draw(rng, block, 60, 0.1)
		for _, name := range append(emission.ParameterNames(block), "all") {
			before := emission.Parameters(block, twoStates)
			if slices.ContainsFunc(before, func(p emission.Parameter) bool { return p.Name == name && p.Inseparable }) {
				continue
			}
			guided := must(emission.Guide(block, 2, emission.Rules{Hold: []string{name}, Ties: [][]int{{1, 0}}}))
			next, _ := update(guided, 2, 2, rows, stateAt, nil)
			for k, p := range emission.Parameters(next, twoStates) {
				want := slices.Repeat(before[k].Values[len(p.Values)/2:], 2)
				if (name == "all" || name == p.Name) && !slices.Equal(p.Values, want) {
					t.Errorf("holding %s leaves %s as %v, want %v", name, p.Name, p.Values, want)
				}
			}
		}
	})
}

func TestAFamilyOfOnesOwnHoldsOneParameter(t *testing.T) {
	truth := Wald{"x", []float64{1, 7}, []float64{3, 20}}
	rows := draw(rand.New(rand.NewPCG(1, 2)), truth, 240, 0.1)
	start := Wald{"x", []float64{1.3, 5.1}, []float64{1.7, 11.3}}
	for name, other := range map[string]string{"mean": "shape", "shape": "mean"} {
		fitted := expectMaximum(t, must(emission.Guide(start, 2, emission.Rules{Hold: []string{name}})), 2, rows, stateAt)
		expect(t, "freedom", float64(fitted.Freedom()), 2, 0)
		if !reflect.DeepEqual(fieldOf(fitted, name), fieldOf(start, name)) || reflect.DeepEqual(fieldOf(fitted, other), fieldOf(start, other)) {
			t.Errorf("holding %s leads from %v to %v", name, start, fitted.Spec())
		}
	}
}
