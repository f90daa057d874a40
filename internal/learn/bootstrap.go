package learn

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/parallel"
	"github.com/trellis-hmm/trellis/series"
)

// A Simulation makes up data like the given ones, which are arranged, from a model.
type Simulation func(m *engine.Model, like *series.Batch, rng *rand.Rand) (*series.Batch, error)

// Bootstrap is Estimates with standard errors and 95% percentile intervals from refitting so many
// simulations. Each refit starts from the model itself, so the states keep their names.
func (s *Maximum) Bootstrap(ctx context.Context, replicates int, simulate Simulation, read func(*engine.Model) []float64) ([]Estimate, error) {
	like, err := s.sample(s.steps)
	if err != nil {
		return nil, err
	}
	refits := make([][]float64, replicates)
	faults := make([]error, replicates)
	parallel.For(len(s.runners), replicates, func(thread, i int) {
		var m *engine.Model
		rng := rand.New(rand.NewPCG(s.Seed, 1<<63|uint64(i)))
		m, faults[i] = s.refit(ctx, s.runners[thread], like, simulate, rng)
		if faults[i] == nil {
			refits[i] = read(unguided(m))
		}
	})
	if err := cmp.Or(faults...); err != nil {
		return nil, err
	}
	estimates := s.Estimates(read)
	values := make([]float64, replicates)
	for k := range estimates {
		for i, refit := range refits {
			values[i] = refit[k]
		}
		slices.Sort(values)
		e := &estimates[k]
		if !e.Boundary && !e.Unidentified && values[replicates-1]-values[0] > 1e-12*math.Abs(e.Value) {
			e.SE = stat.StdDev(values, nil)
			e.Low = stat.Quantile(0.025, stat.LinInterp, values, nil)
			e.High = stat.Quantile(0.975, stat.LinInterp, values, nil)
		}
	}
	return estimates, nil
}

// refit fits a simulation. A refit that loses a state, or in which one collapses, is none that a search
// would have chosen, so it draws again.
func (s *Maximum) refit(ctx context.Context, runner *engine.Runner, like *series.Batch, simulate Simulation, rng *rand.Rand) (*engine.Model, error) {
	const mostDraws = 25
	for range mostDraws {
		data, err := simulate(unguided(s.model), like, rng)
		if err != nil {
			return nil, err
		}
		own := solver{s.Fitter, s.inMemory(data), 100 * s.tolerance}
		run := own.newRun(runner, s.model)
		own.iterate(ctx, runner, run, math.MaxInt, nil)
		if err := cmp.Or(run.err, ctx.Err()); err != nil {
			return nil, err
		}
		if s.isSound(run) {
			return run.model, nil
		}
	}
	return nil, errors.New("most refits lose a state or collapse, so the data are too few for a bootstrap; use fewer states")
}

// isSound reports whether a refit has no fault that the fit itself lacks.
func (s *Maximum) isSound(run *emRun) bool {
	collapsed := s.Fitter.collapsed(run)
	for j, visits := range run.visits {
		if slices.Contains(collapsed, j) && !slices.Contains(s.collapsed, j) {
			return false
		}
		if visits <= unvisited && !slices.Contains(s.unvisited, j) {
			return false
		}
	}
	return true
}
