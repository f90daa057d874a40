package learn

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
)

// A Result is one fitted model.
type Result struct {
	// Model is ready for use. Top is the maximum itself: still under its rules, and without floors.
	Model, Top *engine.Model
	// LogLik is Model's, of the data without their labels and weights. Maximum is Top's, with them.
	LogLik, Maximum float64
	// Parameters counts those that the data can speak to.
	Parameters int
	// Steps counts the rows that add to the likelihood, and Weight adds up their weights.
	Steps            int
	Weight           float64
	Iterations       int
	Stop             Stop
	Starts, Agreeing int
	Shares           []float64 // of the steps, for each state
	Findings
	rules Rules
	// height is Maximum with the prior.
	height float64
}

// Findings lists the states that the user should hear of.
type Findings struct {
	Collapsed, Unvisited, NeverLeft, Separated []int
	Identical                                  []int // two that started alike
}

// unvisited is the expected number of steps below which a state counts as unused.
const unvisited = 1e-6

// finish climbs to the top on all the data, and prepares the model for use. With sorted, it orders the
// states by their emissions.
func (f *Fitter) finish(ctx context.Context, c *climb, sorted bool) (*Result, error) {
	s := f.whole()
	if c.stop == Converged {
		c.stop, c.quiet = running, 0
	}
	s.ascend(ctx, f.runner, c, math.MaxInt, func(c *climb) { f.report("finishing", c) })
	if c.err != nil {
		return nil, c.err
	}
	r := &Result{rules: f.rules, height: c.logLik, Top: c.model, Maximum: c.logLik - c.prior, Iterations: c.iterations, Stop: c.stop}
	if c.stop == running {
		r.Stop = Capped
	}
	if ctx.Err() != nil {
		r.Stop = Interrupted
	}
	ready, separated, err := s.readied(f.runner, c)
	if err != nil {
		return nil, err
	}
	r.Model = ready
	order := upTo[int](c.model.States)
	if sorted {
		order, _ = sortStates(c.model)
		if err := r.reorder(order); err != nil {
			return nil, err
		}
	}
	f.inspect(r, c, order, separated)
	return r, f.measure(r, c, sorted)
}

func (r *Result) reorder(order []int) (err error) {
	r.Top, err = permuted(r.Top, order)
	if err != nil {
		return err
	}
	r.Model, err = permuted(r.Model, order)
	return err
}

// readied is a climb's model as it is used on new data: free of the rules and the labels, with its floors.
// It also lists the states whose moves the covariates predict perfectly.
func (s slope) readied(runner *engine.Runner, c *climb) (ready *engine.Model, separated []int, err error) {
	ready = c.model
	floors := s.rules.Floors && c.iterations > 0
	if floors || ready.Varies() {
		m, stats, _, err := s.expect(runner, c.model)
		if err != nil {
			return nil, nil, err
		}
		if !s.rules.HoldMoves {
			_, moves, _ := m.Split(stats)
			separated = m.Moves.Separated(moves)
		}
		if floors {
			ready = s.rules.started(m.Floored(stats, c.visits), c.model)
		}
	}
	start := ready.Start
	if s.rules.Start == Evened && c.iterations > 0 {
		start = evenedStart(start, c.sequences)
	}
	layout := ready.Under(engine.Conditions{End: ready.End})
	return unguided(layout.With(start, ready.Moves, ready.Blocks)), separated, nil
}

// evenedStart adds one sequence, spread evenly over the states that may start. One sequence cannot
// teach where others begin.
func evenedStart(start []float64, sequences float64) []float64 {
	allowed, evened := float64(prob.Freedom(start)+1), make([]float64, len(start))
	for j, p := range start {
		if p > 0 {
			evened[j] = (p*sequences + 1/allowed) / (sequences + 1)
		}
	}
	return evened
}

// inspect notes the findings of a climb, whose state order[k] is the result's state k.
func (f *Fitter) inspect(r *Result, c *climb, order, separated []int) {
	collapsed, weight := f.collapsed(c), floats.Sum(c.visits)
	for k, j := range order {
		r.Shares = append(r.Shares, c.visits[j]/weight)
		if slices.Contains(collapsed, j) {
			r.Collapsed = append(r.Collapsed, k)
		}
		if slices.Contains(separated, j) {
			r.Separated = append(r.Separated, k)
		}
		if c.visits[j] <= unvisited {
			r.Unvisited = append(r.Unvisited, k)
		} else if c.departures[j] <= unvisited && len(order) > 1 && !f.rules.HoldMoves && !f.rules.Labelled && r.Top.Moves.Typical().At(k, k) < 1 {
			r.NeverLeft = append(r.NeverLeft, k)
		}
	}
}

// measure counts a result's rows and parameters, and scores its finished model.
func (f *Fitter) measure(r *Result, c *climb, reordered bool) (err error) {
	census := f.census
	if remote, ok := f.source.(*Remote); ok && remote.census.Rows > 0 { // until now it was a sample's
		census = remote.census
		f.Weight = census.Weight / census.Rows
	}
	r.Steps, r.Weight = census.Counted(f.unlabelled)
	r.Parameters, err = f.determined(&c.point)
	if err != nil {
		return err
	}
	r.LogLik = r.Maximum
	changed := c.iterations > 0 && (f.rules.Floors || f.rules.Start == Evened)
	if reordered || changed || r.Top.Labelled || r.Top.Weighted {
		_, r.LogLik, err = f.source.Expect(f.runner, r.Model)
	}
	return err
}
