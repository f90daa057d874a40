package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/reference"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// A long case is one sequence of a two-state model, with means 0 and 2 and sd 1, and its answers.
type longCase struct {
	model   *Model
	data    *series.Batch
	problem reference.Problem
	answer  reference.Answer
}

// newLongCase leaves steps from to to missing. Over such a gap a sticky chain forgets only slowly.
func newLongCase(t *testing.T, rows [][]float64, steps, from, to int) *longCase {
	block, err := emission.Gaussian{Columns: []string{"x"}, Mean: [][]float64{{0}, {2}}, SD: [][]float64{{1}, {1}}}.Build(2)
	if err != nil {
		t.Fatal(err)
	}
	c := &longCase{data: series.OfNumbers("x"), problem: reference.Problem{Start: []float64{0.6, 0.4}, Transition: rows}}
	c.model = NewModel(c.problem.Start, transition.FromRows(rows), []emission.Block{block})
	rng := rand.New(rand.NewPCG(1, 2))
	for step := range steps {
		x, peak := float64(step/97%2*2)+rng.NormFloat64(), -math.Log(2*math.Pi)/2
		densities := []float64{peak - x*x/2, peak - (x-2)*(x-2)/2}
		if from <= step && step < to {
			x, densities = math.NaN(), []float64{0, 0}
		}
		c.data.Numbers.Values, c.problem.Densities = append(c.data.Numbers.Values, x), append(c.problem.Densities, densities)
	}
	c.answer = c.problem.Solve()
	return c
}

// check runs every task on every path. took reports whether the runner went the way that the case is meant to force.
func (c *longCase) check(t *testing.T, took func(*Runner, *Query) bool) {
	defer func(active kernel.Path) { kernel.Active = active }(kernel.Active)
	for _, kernel.Active = range kernel.Supported() {
		for _, task := range []Task{Score, Filter, Smooth, Expect, Decode} {
			t.Run(fmt.Sprint(kernel.Active, "/", task), func(t *testing.T) {
				r, q := &Runner{Threads: 2}, &Query{Task: task, Model: c.model, Data: c.data}
				if err := r.Run(q); err != nil {
					t.Fatal(err)
				}
				if got, want := c.compared(q); !floats.EqualApprox(got, want, 1e-10) {
					t.Errorf("the answer is off by %v", floats.Distance(got, want, math.Inf(1)))
				}
				if !took(r, q) {
					t.Error("the case no longer reaches the code that it is for")
				}
			})
		}
	}
}

func (c *longCase) compared(q *Query) (got, want []float64) {
	got, want = append([]float64{q.Total}, q.Probs...), []float64{c.answer.LogLik}
	switch q.Task {
	case Filter:
		want = append(want, slices.Concat(c.answer.Filtered...)...)
	case Smooth:
		want = append(want, slices.Concat(c.answer.Smoothed...)...)
	case Decode:
		return append(got, c.problem.LogProb(q.Path)), []float64{c.answer.BestLogLik, c.answer.BestLogLik}
	case Expect:
		moves := make([]float64, 4)
		for _, pairs := range c.answer.Pairs {
			floats.Add(moves, slices.Concat(pairs...))
		}
		return append(got, q.Stats[:6]...), slices.Concat(want, c.answer.Smoothed[0], moves)
	case Score, BestScore:
	}
	return got, want
}

var sticky = [][]float64{{0.999, 0.001}, {0.002, 0.998}}

func TestMarginsWidenAtAGap(t *testing.T) {
	newLongCase(t, sticky, 16_000, 4700, 5200).check(t, func(r *Runner, _ *Query) bool {
		margin := r.spans[0].lead
		return kernel.Active == kernel.Portable || slices.ContainsFunc(r.spans, func(s span) bool { return s.lead > margin })
	})
}

func TestSeamsAreGivenUp(t *testing.T) {
	// The stretches that the margin is measured on have values, and nothing else has.
	c := newLongCase(t, [][]float64{{1 - 1e-6, 1e-6}, {2e-6, 1 - 2e-6}}, 16_000, 0, 0)
	for step := range c.problem.Densities {
		if step%3875 > 400 || step > 12_100 {
			c.data.Numbers.Values[step], c.problem.Densities[step] = math.NaN(), []float64{0, 0}
		}
	}
	c.answer = c.problem.Solve()
	c.check(t, func(r *Runner, q *Query) bool {
		widensBothWays := q.Task == Smooth || q.Task == Expect
		return kernel.Active == kernel.Portable || !widensBothWays || len(r.seams) > 0 && len(r.spans) == 1
	})
}

func TestLatticesInSections(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for name, rows := range map[string][][]float64{"never forgets": {{1, 0}, {0, 1}}, "left to right": {{0.999, 0.001}, {0, 1}}} {
		t.Run(name, func(t *testing.T) {
			newLongCase(t, rows, 200_000, 0, 0).check(t, func(r *Runner, q *Query) bool {
				return !q.Task.twoPass() || r.workers[0].sectionSteps < q.steps
			})
		})
	}
}

// Later evidence can raise the tiniest entry to the top, so beliefs must agree by ratio.
func TestATinyEntryCanSpoilASeam(t *testing.T) {
	belief := func(mantissa, exponent float64) Belief {
		return Belief{Mantissas: []float64{1, mantissa}, Exponents: []float64{0, exponent}}
	}
	neverMoves := newLongCase(t, [][]float64{{1, 0}, {0, 1}}, 2, 0, 0)
	q := &Query{Task: Score, Model: neverMoves.model, Data: neverMoves.data}
	for _, c := range []struct {
		estimate Belief
		agrees   bool
	}{{belief(1.5, -900), true}, {belief(0.75, -899), true}, {belief(1.5+1e-9, -900), false}, {belief(0, math.Inf(-1)), false}} {
		if s := (seam{belief: belief(1.5, -900), estimatedBelief: c.estimate}); q.agreesForwards(&s, 1) != c.agrees {
			t.Errorf("%v: agreement should be %v", c.estimate, c.agrees)
		}
	}
}

// A runner keeps its memory, and a state of an earlier, larger model must not reach a later path.
func TestAnEarlierQueryLeavesNoTrace(t *testing.T) {
	c := newLongCase(t, sticky, 2000, 0, 0)
	c.data.Lengths = slices.Repeat([]int{100}, 20)
	r, fresh := &Runner{}, &Query{Task: Decode, Model: c.model, Data: c.data}
	again := *fresh
	if err := r.Run(fresh); err != nil {
		t.Fatal(err)
	}
	for _, w := range r.workers {
		w.pass.Next = [kernel.Lanes]int64{9, 9, 9, 9, 9, 9, 9, 9}
	}
	if err := r.Run(&again); err != nil || !slices.Equal(again.Path, fresh.Path) {
		t.Errorf("the path differs, or: %v", err)
	}
}

// Whole numbers make many paths tie, so a bound that left out one move too many would show.
func TestBoundsChangeNoBitOfViterbi(t *testing.T) {
	const n, steps = 130, 2000
	rng := rand.New(rand.NewPCG(7, 7))
	spec, rows, data := emission.Gaussian{Columns: []string{"x"}}, make([][]float64, n), series.OfNumbers("x")
	for i := range rows {
		for range n {
			rows[i] = append(rows[i], float64(1+rng.IntN(4)))
		}
		rows[i][i], rows[i][(i+7)%n] = 200, 0
		floats.Scale(1/floats.Sum(rows[i]), rows[i])
		spec.Mean, spec.SD = append(spec.Mean, []float64{float64(i / 2)}), append(spec.SD, []float64{1})
	}
	for range steps {
		data.Numbers.Values = append(data.Numbers.Values, float64(rng.IntN(n/2)))
	}
	data.Lengths = slices.Repeat([]int{100}, steps/100)
	block, err := spec.Build(n)
	if err != nil {
		t.Fatal(err)
	}
	m := NewModel(rows[0], transition.FromRows(rows), []emission.Block{block})
	defer func(active kernel.Path) { kernel.Active = active }(kernel.Active)
	for _, kernel.Active = range kernel.Supported()[1:] {
		bounded, whole := &Query{Task: BestScores, Model: m, Data: data}, Query{Task: BestScores, Model: m, Data: data}
		r := &Runner{Threads: 1}
		if err := r.Run(bounded); err != nil || !bounded.alone || r.workers[0].pass.RowsRead > steps*n/4 {
			t.Fatalf("%v reads %d rows, %v", kernel.Active, r.workers[0].pass.RowsRead, err)
		}
		whole.prepare()
		if !r.worker(0, &whole).runCarefully([]*span{{to: steps, end: steps}}) || !slices.Equal(bounded.Probs, whole.Probs) {
			t.Errorf("%v gives other scores than the plain loop", kernel.Active)
		}
	}
}
