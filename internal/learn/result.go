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
	// Model is ready for use. Maximiser is the maximum itself: still under its rules, and without floors.
	Model, Maximiser *engine.Model
	// LogLik is Model's, of the data without their labels and weights. Maximum is Maximiser's, with them.
	LogLik, Maximum float64
	// Parameters counts those that the data can determine.
	Parameters int
	// Steps counts the rows that add to the likelihood, and Weight adds up their weights.
	Steps            int
	Weight           float64
	Iterations       int
	Stop             Stop
	Starts, Agreeing int
	// Doubtful marks a search that had to stop while hardly any starts agreed.
	Doubtful bool
	Shares   []float64 // of the steps, for each state
	Findings
	rules Rules
	// objective is Maximum plus the log of the prior.
	objective float64
}

// Findings lists the states that the user should hear of.
type Findings struct {
	Collapsed, Unvisited, NeverLeft, Separated []int
	Identical                                  []int // two that started alike
}

// unvisited is the expected number of steps below which a state counts as unused.
const unvisited = 1e-6

// finish runs EM to convergence on all the data, and prepares the model for use. With sorted, it orders the
// states by their emissions.
func (f *Fitter) finish(ctx context.Context, run *emRun, sorted bool) (*Result, error) {
	s := f.allData()
	if run.stop == Converged {
		run.stop, run.smallGains = running, 0
	}
	s.iterate(ctx, f.runner, run, math.MaxInt, func(run *emRun) { f.report("finishing", run) })
	if run.err != nil {
		return nil, run.err
	}
	r := &Result{rules: f.rules, objective: run.objective, Maximiser: run.model, Maximum: run.objective - run.logPrior, Iterations: run.iterations, Stop: run.stop}
	if run.stop == running {
		r.Stop = Capped
	}
	if ctx.Err() != nil {
		r.Stop = Interrupted
	}
	final, separated, err := s.finalModel(f.runner, run)
	if err != nil {
		return nil, err
	}
	r.Model = final
	order := upTo[int](run.model.States)
	if sorted {
		order, _ = sortStates(run.model)
		if err := r.reorder(order); err != nil {
			return nil, err
		}
	}
	f.inspect(r, run, order, separated)
	return r, f.measure(r, run, sorted)
}

func (r *Result) reorder(order []int) (err error) {
	r.Maximiser, err = permuted(r.Maximiser, order)
	if err != nil {
		return err
	}
	r.Model, err = permuted(r.Model, order)
	return err
}

// finalModel is a run's model as it is used on new data: free of the rules and the labels, with its floors.
// It also lists the states whose moves the covariates predict perfectly.
func (s solver) finalModel(runner *engine.Runner, run *emRun) (final *engine.Model, separated []int, err error) {
	final = run.model
	floors := s.rules.Floors && run.iterations > 0
	hasCovariates := len(final.Moves.Fields()) > 0
	if floors || hasCovariates {
		expected, err := s.expect(runner, run.model)
		if err != nil {
			return nil, nil, err
		}
		m, stats := expected.Model, expected.Stats
		if !s.rules.HoldMoves {
			_, moves, _ := m.Split(stats)
			separated = m.Moves.Separated(moves)
		}
		if floors {
			final = s.rules.constrained(m.Floored(stats, run.visits), run.model)
		}
	}
	start := final.Start
	if s.rules.Start == Evened && run.iterations > 0 {
		start = evenedStart(start, run.sequences)
	}
	layout := final.Under(engine.Conditions{End: final.End})
	return unguided(layout.With(start, final.Moves, final.Blocks)), separated, nil
}

// evenedStart adds one sequence, spread evenly over the states that may start. One sequence cannot
// teach where others begin.
func evenedStart(start []float64, sequences float64) []float64 {
	allowed := float64(prob.Freedom(start) + 1)
	evened := make([]float64, len(start))
	for j, p := range start {
		if p > 0 {
			evened[j] = (p*sequences + 1/allowed) / (sequences + 1)
		}
	}
	return evened
}

// inspect notes the findings of a run, whose state order[k] is the result's state k.
func (f *Fitter) inspect(r *Result, run *emRun, order, separated []int) {
	collapsed := f.collapsed(run)
	weight := floats.Sum(run.visits)
	reportsExits := len(order) > 1 && !f.rules.HoldMoves && !f.rules.Labelled
	for k, j := range order {
		r.Shares = append(r.Shares, run.visits[j]/weight)
		if slices.Contains(collapsed, j) {
			r.Collapsed = append(r.Collapsed, k)
		}
		if slices.Contains(separated, j) {
			r.Separated = append(r.Separated, k)
		}
		if run.visits[j] <= unvisited {
			r.Unvisited = append(r.Unvisited, k)
		} else if run.departures[j] <= unvisited && reportsExits && r.Maximiser.Moves.Typical().At(k, k) < 1 {
			r.NeverLeft = append(r.NeverLeft, k)
		}
	}
}

// measure counts a result's rows and parameters, and scores its finished model.
func (f *Fitter) measure(r *Result, run *emRun, reordered bool) (err error) {
	census := f.census
	if all, taken := f.weightedSource.Census(); taken { // the fitter's own is that of a sample
		census = all
		f.Weight = census.Weight / census.Rows
	}
	r.Steps, r.Weight = census.Counted(f.unlabelled)
	r.Parameters, err = f.determined(&run.evaluation)
	if err != nil {
		return err
	}
	r.LogLik = r.Maximum
	changed := run.iterations > 0 && (f.rules.Floors || f.rules.Start == Evened)
	if reordered || changed || r.Maximiser.Labelled || r.Maximiser.Weighted {
		expected, err := f.source.Expect(f.runner, r.Model, Request{})
		r.LogLik = expected.LogLik
		return err
	}
	return nil
}
