package trellis_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/binding"
	"github.com/trellis-hmm/trellis/internal/reference"
)

func trials(full int) int {
	if testing.Short() {
		return full / 6
	}
	return full
}

func TestQueriesAgreeWithTheReference(t *testing.T) {
	for trial := range trials(240) {
		rng := rand.New(rand.NewPCG(uint64(trial), 2))
		s := randomShape(rng)
		t.Run(fmt.Sprint(trial, s.states, s.topology, s.families), s.scenario(rng).check)
	}
}

// check runs every query on every path.
func (c *scenario) check(t *testing.T) {
	c.checkAgainst(t, reference.Problem.Solve)
}

func (c *scenario) checkAgainst(t *testing.T, solve func(reference.Problem) reference.Answer) {
	var answers []reference.Answer
	for i, p := range c.problems {
		answers = append(answers, solve(p))
		if c.open != nil && answers[i].Impossible == 0 {
			answers[i].Filtered = solve(c.open[i]).Filtered
		}
	}
	onEveryPath(t, func(t *testing.T) {
		if first := slices.IndexFunc(answers, func(a reference.Answer) bool { return a.Impossible > 0 }); first >= 0 {
			c.checkRefusal(t, c.data.Name(first), answers[first].Impossible)
			return
		}
		c.checkPosteriors(t, answers)
		c.checkPaths(t, answers)
		c.checkCounts(t, answers)
		c.checkFilter(t, answers[0])
	})
}

func errorOf[T any](_ T, err error) error { return err }

func (c *scenario) checkRefusal(t *testing.T, sequence string, step int) {
	m := c.model
	for i, err := range []error{errorOf(m.Score(c.data)), errorOf(m.Decode(c.data)), errorOf(m.Smooth(c.data)), errorOf(m.Filter(c.data))} {
		if i == 3 && c.open != nil {
			break
		}
		if e, ok := errors.AsType[*trellis.ImpossibleError](err); !ok || e.Sequence != sequence || e.Step != step {
			t.Fatalf("query %d gives %v, want sequence %s impossible at step %d", i, err, sequence, step)
		}
	}
}

func (c *scenario) checkPosteriors(t *testing.T, answers []reference.Answer) {
	var logLiks, filtered, smoothed []float64
	for _, a := range answers {
		logLiks = append(logLiks, a.LogLik)
		filtered, smoothed = append(filtered, slices.Concat(a.Filtered...)...), append(smoothed, slices.Concat(a.Smoothed...)...)
	}
	filter, smooth := must(c.model.Filter(c.data)), must(c.model.Smooth(c.data))
	for i, scores := range []trellis.Scores{must(c.model.Score(c.data)), smooth.Scores, filter.Scores} {
		if i == 2 && c.open != nil {
			break
		}
		near(t, "scores", append(scores.Sequences, scores.Total), append(logLiks, floats.Sum(logLiks)), 1e-11)
	}
	near(t, "filtered", filter.Probs, filtered, 1e-9)
	near(t, "smoothed", smooth.Probs, smoothed, 1e-9)
}

// checkPaths scores the decoded paths again, so that a tie may go either way.
func (c *scenario) checkPaths(t *testing.T, answers []reference.Answer) {
	path := must(c.model.Decode(c.data))
	states := path.States
	for i, p := range c.problems {
		got, best := []float64{path.Sequences[i], p.LogProb(states[:len(p.Densities)])}, answers[i].BestLogLik
		near(t, "claimed and true score of the path", got, []float64{best, best}, 1e-11)
		states = states[len(p.Densities):]
	}
}

func (c *scenario) checkCounts(t *testing.T, answers []reference.Answer) {
	n := len(c.spec.States)
	start, moves := make([]float64, n), fill(n, n, func(_, _ int) float64 { return 0 })
	for _, a := range answers {
		floats.AddScaled(start, 1/float64(len(answers)), a.Smoothed[0])
		for _, pairs := range a.Pairs {
			for i := range n {
				floats.Add(moves[i], pairs[i])
			}
		}
	}
	next, before, err := binding.Reestimate(new(trellis.Workspace), c.model, c.data)
	if err != nil {
		t.Fatal(err)
	}
	spec := next.Spec()
	near(t, "start", spec.Start, start, 1e-9)
	if c.spec.Covariates != nil { // whose step is Newton's
		return
	}
	for i, row := range moves {
		if sum := floats.Sum(row); sum > 1e-6 {
			floats.Scale(1/sum, row)
			near(t, "transition", spec.Transition[i], row, 1e-8)
		}
	}
	if after := must(next.Score(c.data)).Total; after < before-1e-7 {
		t.Fatalf("an iteration lowers the log-likelihood from %v to %v", before, after)
	}
}

func (c *scenario) checkFilter(t *testing.T, want reference.Answer) {
	filter := c.model.NewFilter()
	for step, belief := range want.Filtered {
		row, symbols := c.data.Slice(step, step+1), []string{}
		for i, code := range row.Symbols.Codes {
			symbols = append(symbols, append([]string{""}, row.Symbols.Alphabets[i]...)[code+1])
		}
		if err := filter.Observe(row.Numbers.Values, symbols...); err != nil {
			t.Fatal(err)
		}
		near(t, "belief", filter.Belief(), belief, 1e-9)
	}
	if c.open == nil {
		near(t, "running log-likelihood", []float64{filter.LogLikelihood()}, []float64{want.LogLik}, 1e-11)
	}
}

// These reach what small random cases do not: seams that must be run again or given up, lattices in
// sections, and matrices of many panels.
func TestLargeShapes(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for i, s := range []shape{
		{states: 2, topology: "sticky", families: []string{"categorical"}, lengths: []int{150_000}},
		{states: 4, topology: "sticky", families: []string{"diag"}, lengths: []int{40_000, 7, 25_000}, missing: 0.6},
		{states: 3, topology: "onward", families: []string{"diag"}, lengths: []int{20_000}, lost: 0.001},
		{states: 26, topology: "banded", families: []string{"diag"}, lengths: []int{6000}, outliers: 0.001},
		{states: 70, topology: "dense", families: []string{"categorical"}, lengths: slices.Repeat([]int{30}, 17)},
	} {
		t.Run(fmt.Sprint(s.states, s.topology), s.scenario(rand.New(rand.NewPCG(uint64(i), 3))).check)
	}
}

func TestThreadsChangeNoBit(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for _, lengths := range [][]int{{30_000}, randomLengths(rng, 900, 60)} {
		c := shape{states: 5, topology: "dense", families: []string{"diag", "categorical"}, lengths: lengths, missing: 0.1}.scenario(rng)
		results := func(threads int) []any {
			fresh := func() *trellis.Workspace { return &trellis.Workspace{Threads: threads} }
			next, _, err := binding.Reestimate(fresh(), c.model, c.data)
			return []any{must(fresh().Score(c.model, c.data)), must(fresh().Decode(c.model, c.data)), must(fresh().Smooth(c.model, c.data)), must(next, err).Spec()}
		}
		if !reflect.DeepEqual(results(1), results(3)) {
			t.Errorf("%d sequences: one thread and three differ", len(lengths))
		}
	}
}

func TestShortQueriesAllocateNothing(t *testing.T) {
	c := shape{states: 3, topology: "dense", families: []string{"diag"}, lengths: []int{100}}.scenario(rand.New(rand.NewPCG(5, 5)))
	var w trellis.Workspace
	filter, step := c.model.NewFilter(), c.data.Slice(0, 1).Numbers.Values
	allocations := testing.AllocsPerRun(20, func() {
		err := errors.Join(errorOf(w.Score(c.model, c.data)), errorOf(w.Decode(c.model, c.data)), errorOf(w.Smooth(c.model, c.data)), filter.Observe(step))
		if err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
