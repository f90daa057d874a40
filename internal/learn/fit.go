package learn

import (
	"context"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/parallel"
	"github.com/trellis-hmm/trellis/series"
)

// Options steer a fit. Zero Tolerance and Starts pick values that suit the data.
type Options struct {
	MaxIterations int
	Tolerance     float64
	Plain         bool
	Starts        int
	Seed          uint64
	Threads       int
	Progress      func(states int, stage string, iteration int, logLik float64)
}

// A Fitter fits models of one layout to one source.
type Fitter struct {
	Options
	// Weight is that of the average step.
	Weight float64
	source Source
	// weightedSource is the source with unlabelled rows at their weight, which is unlabelled.
	weightedSource Source
	unlabelled     float64
	census         Census
	named          map[int32]bool // the states that have labels
	like           *engine.Model
	rules          Rules         // of the latest fit
	latest         *engine.Model // the result of the latest search
	profiles       [][]series.Profile
	steps          int // of all the data
	localSteps     int // of those on this machine
	fewestVisits   float64
	runners        []*engine.Runner // one thread each
	runner         *engine.Runner   // all threads
}

// New arranges the source for models like this one. profiles has those of each block's fields.
func New(source Source, like *engine.Model, profiles [][]series.Profile, o Options) (*Fitter, error) {
	f := &Fitter{Options: o, Weight: 1, source: source, weightedSource: source, unlabelled: 1, like: like, profiles: profiles}
	f.named = map[int32]bool{}
	f.runner = &engine.Runner{Threads: o.Threads}
	if err := source.Arrange(&like.Schema); err != nil {
		return nil, err
	}
	err := source.Each(func(data *series.Batch) error {
		f.localSteps += data.Steps()
		f.census.Add(like.Layout, data)
		f.noteLabels(data)
		return like.Schema.Check(data)
	})
	if err != nil {
		return nil, err
	}
	if like.Weighted {
		f.Weight, err = meanWeight(source, like.Layout)
		if err != nil {
			return nil, err
		}
	}
	f.steps = f.localSteps + source.UnseenSteps()
	f.source, err = withPatterns(source, like, f.steps)
	if err != nil {
		return nil, err
	}
	f.weightedSource = f.source
	for range min(parallel.Threads(o.Threads), 64) {
		f.runners = append(f.runners, &engine.Runner{Threads: 1})
	}
	const visitsPerParameter = 2.5 // in one column of real numbers
	for _, block := range like.Blocks {
		values, _ := block.Parameters()
		observed := slices.DeleteFunc(slices.Clone(block.Fields()), func(f series.Field) bool { return !f.Modelled() })
		field := observed[0]
		if field.Symbols == nil && (field.Domain == nil || !field.Domain.Whole) {
			f.fewestVisits = max(f.fewestVisits, visitsPerParameter*float64(len(values)/like.States)/float64(len(observed)))
		}
	}
	return f, nil
}

// meanWeight checks the weights of an arranged source, and gives that of the average step.
func meanWeight(source Source, layout *engine.Layout) (float64, error) {
	var sum, steps float64
	err := source.Each(func(data *series.Batch) error {
		for row := range data.Steps() {
			sum += layout.Weight(data, row)
		}
		steps += float64(data.Steps())
		return checkWeights(layout, data)
	})
	if err == nil && sum < 1e-6 {
		column := layout.Schema.Numbers[layout.WeightField].Name
		err = &series.ColumnError{Column: column, Reason: "gives the data no weight; a weight counts how often its sequence was seen"}
	}
	return sum / steps, err
}

// Steps counts the steps of the data.
func (f *Fitter) Steps() int { return f.steps }

// UsableSteps counts those that add to the likelihood. Of data that lie elsewhere, it is at most so many.
func (f *Fitter) UsableSteps() int { return f.steps - f.localSteps + int(f.census.Rows) }

// Local reports whether all the data are at hand.
func (f *Fitter) Local() bool { return f.localSteps == f.steps }

// Freedom counts the free parameters that a fit of so many states will have, or one from the fitter's own model.
func (f *Fitter) Freedom(states int, rules Rules) (int, error) {
	m := f.like
	if m.States != states {
		even, err := f.replicated(m, states)
		if err != nil {
			return 0, err
		}
		m = rules.shaped(even, f.like)
	}
	m, err := rules.Guided(m)
	if err != nil {
		return 0, err
	}
	return rules.freedom(m), nil
}

func (f *Fitter) report(stage string, run *emRun) {
	if f.Progress != nil && run.err == nil {
		f.Progress(run.model.States, stage, run.iterations, run.objective-run.logPrior)
	}
}

// allData is the solver for all the data. The default tolerance has no unit, so that units change nothing.
func (f *Fitter) allData() solver {
	tolerance := f.Tolerance
	if tolerance == 0 {
		tolerance = (1e-6 + 2e-9*float64(f.steps)) * f.Weight
	}
	return solver{f, f.weightedSource, tolerance}
}

// Refine runs EM from exactly this model.
func (f *Fitter) Refine(ctx context.Context, m *engine.Model, rules Rules) (*Result, error) {
	f.rules = rules
	guided, err := rules.Guided(unguided(m))
	if err != nil {
		return nil, err
	}
	result, err := f.finish(ctx, f.allData().newRun(f.runner, guided), false)
	if err != nil {
		return nil, err
	}
	result.Starts, result.Agreeing = 1, 1
	if !rules.Labelled && !rules.Named {
		result.Identical = identicalStates(m)
	}
	return result, nil
}

// RefineNested also runs EM from a model that lacks some of the covariates, and returns the better of the two fits.
func (f *Fitter) RefineNested(ctx context.Context, found *Result, smaller *engine.Model) (*Result, error) {
	f.rules = found.rules
	from, err := f.withEffects(unguided(smaller))
	if err != nil {
		return nil, err
	}
	guided, err := f.rules.Guided(from)
	if err != nil {
		return nil, err
	}
	other, err := f.finish(ctx, f.allData().newRun(f.runner, guided), !f.rules.Named)
	if err != nil {
		return nil, err
	}
	found.Starts++
	other.Starts, other.Agreeing = found.Starts, 1
	gain := other.objective - found.objective
	alike := max(0.01, 20*f.allData().tolerance)
	if math.Abs(gain) <= alike {
		found.Agreeing++
		other.Agreeing = found.Agreeing
	}
	sound := len(found.Collapsed) == 0
	otherSound := len(other.Collapsed) == 0
	if otherSound && !sound || otherSound == sound && gain > 0 {
		return other, nil
	}
	return found, nil
}

// withEffects gives a model the covariates that it lacks, with no effect. A block lists those last.
func (f *Fitter) withEffects(m *engine.Model) (*engine.Model, error) {
	moves := m.Moves
	blocks := slices.Clone(m.Blocks)
	if len(moves.Fields()) < len(f.like.Moves.Fields()) {
		moves = f.like.Moves.WithTypical(moves.Typical())
	}
	for b, like := range f.like.Blocks {
		if len(like.Fields()) == len(blocks[b].Fields()) {
			continue
		}
		oneState, _ := like.Parameters()
		values, _ := blocks[b].Parameters()
		var padded []float64
		for own := range slices.Chunk(values, len(values)/m.States) {
			padded = append(padded, own...)
			padded = append(padded, make([]float64, len(oneState)-len(own))...)
		}
		var err error
		blocks[b], err = like.WithParameters(padded)
		if err != nil {
			return nil, err
		}
	}
	return f.like.With(m.Start, moves, blocks), nil
}

// identicalStates finds two states that nothing can tell apart, so that EM keeps them alike for ever.
func identicalStates(m *engine.Model) []int {
	order, keys := sortStates(m)
	sorted := func(state int) []float64 {
		begin, end := m.Moves.Typical().Slots(state)
		return slices.Sorted(slices.Values(m.Moves.Typical().Probs[begin:end]))
	}
	for k := 1; k < len(order); k++ {
		a, b := order[k-1], order[k]
		if len(keys[a]) > 0 && slices.Equal(keys[a], keys[b]) && m.Start[a] == m.Start[b] && slices.Equal(sorted(a), sorted(b)) {
			return []int{a, b}
		}
	}
	return nil
}
