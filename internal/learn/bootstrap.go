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
// simulations. Each refit climbs from the model itself, so the states keep their names.
func (s *Summit) Bootstrap(ctx context.Context, replicates int, simulate Simulation, read func(*engine.Model) []float64) ([]Estimate, error) {
	like, err := s.sample(s.steps)
	if err != nil {
		return nil, err
	}
	refits, faults := make([][]float64, replicates), make([]error, replicates)
	parallel.For(len(s.runners), replicates, func(thread, i int) {
		var m *engine.Model
		m, faults[i] = s.refit(ctx, s.runners[thread], like, simulate, rand.New(rand.NewPCG(s.Seed, 1<<63|uint64(i))))
		if faults[i] == nil {
			refits[i] = read(unguided(m))
		}
	})
	if err := cmp.Or(faults...); err != nil {
		return nil, err
	}
	estimates, values := s.Estimates(read), make([]float64, replicates)
	for k := range estimates {
		for i, refit := range refits {
			values[i] = refit[k]
		}
		slices.Sort(values)
		if e := &estimates[k]; !e.Boundary && !e.Unidentified && values[replicates-1]-values[0] > 1e-12*math.Abs(e.Value) {
			e.SE = stat.StdDev(values, nil)
			e.Low = stat.Quantile(0.025, stat.LinInterp, values, nil)
			e.High = stat.Quantile(0.975, stat.LinInterp, values, nil)
		}
	}
	return estimates, nil
}

// refit fits a simulation. A refit that loses a state, or in which one collapses, is none that a search
// would have chosen, so it draws again.
func (s *Summit) refit(ctx context.Context, runner *engine.Runner, like *series.Batch, simulate Simulation, rng *rand.Rand) (*engine.Model, error) {
	const mostDraws = 25
	for range mostDraws {
		data, err := simulate(unguided(s.model), like, rng)
		if err != nil {
			return nil, err
		}
		own := slope{s.Fitter, s.inMemory(data), 100 * s.tolerance}
		c := own.begin(runner, s.model)
		own.ascend(ctx, runner, c, math.MaxInt, nil)
		if err := cmp.Or(c.err, ctx.Err()); err != nil {
			return nil, err
		}
		if s.isSound(c) {
			return c.model, nil
		}
	}
	return nil, errors.New("most refits lose a state or collapse, so the data are too few for a bootstrap; use fewer states")
}

// isSound reports whether a refit has no fault that the fit itself lacks.
func (s *Summit) isSound(c *climb) bool {
	collapsed := s.Fitter.collapsed(c)
	for j, visits := range c.visits {
		if slices.Contains(collapsed, j) && !slices.Contains(s.collapsed, j) {
			return false
		}
		if visits <= unvisited && !slices.Contains(s.unvisited, j) {
			return false
		}
	}
	return true
}
