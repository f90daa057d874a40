package trellis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/learn"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// A fitting is the options at work on one source.
type fitting struct {
	*FitOptions
	blocks   []plannedBlock
	like     *Model // the starting model, or a blank one of one state
	profiles [][]series.Profile
	labels   labels
	warnings []string // of the options
	fitter   *learn.Fitter
	// fromLabels says that fits start from what the labels show, and do not search.
	fromLabels bool
	// These are by the number of states. A search's result is kept, since choosing a weight may need it too.
	results, searched map[int]*learn.Result

	// smaller are the fits of the models just below this one, and nested those of all below it.
	smaller, nested []*fitting
	cleanups        []func() error
}

func (o *FitOptions) newFitting() *fitting {
	return &fitting{FitOptions: o, results: map[int]*learn.Result{}, searched: map[int]*learn.Result{}}
}

func (f *fitting) close() (err error) {
	if f.fitter != nil {
		err = f.fitter.Close()
	}
	for _, cleanup := range f.cleanups {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (f *fitting) fit(ctx context.Context, source learn.Source) (best *Model, err error) {
	defer func() {
		closeErr := f.close()
		err = cmp.Or(err, closeErr)
	}()
	if err := f.survey(source); err != nil {
		return nil, err
	}
	if err := f.prepareSmaller(source); err != nil {
		return nil, err
	}
	if err := f.prepare(source); err != nil {
		return nil, err
	}
	if err := f.checkIntervalLimits(); err != nil {
		return nil, err
	}
	if err := f.weighUnlabelled(ctx); err != nil {
		return nil, err
	}
	var fits []*Model
	least, most := f.stateRange()
	for n := least; n == least || n <= most && ctx.Err() == nil; n++ {
		result, err := f.result(ctx, n)
		if err != nil {
			return nil, err
		}
		fits = append(fits, f.model(result))
	}
	best = chooseByBIC(fits)
	if f.Intervals != "" && ctx.Err() == nil {
		f.addIntervals(ctx, f.fitter, f.results[len(best.states)], best)
	}
	return best, ctx.Err()
}

// stateRange gives the fewest and the most states to fit.
func (f *fitting) stateRange() (least, most int) {
	if f.Init != nil {
		return len(f.Init.states), len(f.Init.states)
	}
	return cmp.Or(f.States, len(f.labels.names)), max(f.States, f.MaxStates, len(f.labels.names))
}

// prepare arranges the source, with any columns of labels and weights.
func (f *fitting) prepare(source learn.Source) (err error) {
	core := f.like.core
	if f.Labels != "" {
		err = unused(f.Labels, "labels", core.Schema)
	}
	if f.Weights != "" {
		err = cmp.Or(err, unused(f.Weights, "weights", core.Schema))
	}
	if err != nil {
		return err
	}
	f.like = f.like.withCore(core.Annotated(f.annotations()))
	f.fitter, err = learn.New(source, f.like.core, f.profiles, f.learning())
	if err != nil {
		return err
	}
	if err := f.fitter.CheckUsable(); err != nil {
		return err
	}
	return f.checkStateRange()
}

func (f *fitting) annotations() engine.Annotations {
	return engine.Annotations{Labels: f.Labels, LabelNames: f.labels.names, Weights: f.Weights}
}

func (f *fitting) checkStateRange() error {
	least, most := f.stateRange()
	named := len(f.labels.names)
	rows := f.fitter.UsableSteps()
	switch {
	case most == 1 && len(f.Covariates) > 0:
		return OptionError("one state has no moves for a covariate to steer; ask for more states, or regress the emissions on it")
	case f.Init != nil:
		return nil
	case most > rows:
		return series.ShapeError(fmt.Sprintf("%d rows cannot teach %d states; ask for fewer", rows, most))
	case least < named || f.Labels != "" && most > named && !f.labels.hidden:
		return optionf("the labels name %d states; ask for no fewer, and for more only where some labels are empty", named)
	}
	if logit, ok := f.like.core.Moves.(*transition.Logit); ok {
		return checkLogitSize(most, logit.Design)
	}
	return nil
}

func (f *fitting) stateNames(n int) []string {
	if f.Init != nil {
		return f.like.states
	}
	return f.labels.states(n)
}

func (f *fitting) rulesFor(n int) (learn.Rules, error) {
	rules, err := f.rules(f.stateNames(n), f.like.core, f.profiles)
	rules.Counted = rules.Labelled && !f.labels.hidden
	return rules, err
}

// result fits one number of states, unless that is done already.
func (f *fitting) result(ctx context.Context, n int) (*learn.Result, error) {
	if f.results[n] != nil {
		return f.results[n], nil
	}
	rules, err := f.rulesFor(n)
	if err != nil {
		return nil, err
	}
	var found *learn.Result
	switch {
	case f.Init != nil:
		found, err = f.fitter.Refine(ctx, f.startingModel(), rules)
	case f.fromLabels && n == len(f.labels.names):
		found, err = f.fitter.FromLabels(ctx, n, rules)
	case f.searched[n] != nil:
		found, err = f.fitter.Refine(ctx, f.searched[n].Maximiser, rules)
		if err == nil {
			found.Starts, found.Agreeing = f.searched[n].Starts, f.searched[n].Agreeing
		}
	default:
		found, err = f.fitter.Search(ctx, n, rules)
	}
	if err != nil {
		return nil, err
	}
	f.results[n], err = f.bestWithNested(ctx, found, n)
	return f.results[n], err
}

func (f *fitting) startingModel() *engine.Model {
	core := f.like.core
	if f.Start != "uniform" {
		return core
	}
	return core.With(prob.Uniform(core.States), core.Moves, core.Blocks)
}

// weighUnlabelled settles how much an unlabelled row counts, for every number of states alike.
func (f *fitting) weighUnlabelled(ctx context.Context) error {
	weight, err := f.unlabelledWeight(ctx)
	if err != nil {
		return err
	}
	searches := f.Init == nil && (f.Labels == "" || f.labels.hidden && !f.fromLabels)
	_, most := f.stateRange()
	if f.Starts > 0 && !searches && most == len(f.labels.names) {
		f.warnings = append(f.warnings, "the option starts has no effect, because the fit starts from the labels and makes no search")
	}
	for _, each := range append([]*fitting{f}, f.nested...) {
		each.fromLabels = f.fromLabels
		if err := each.fitter.WeighUnlabelled(weight); err != nil {
			return err
		}
	}
	return nil
}

func (f *fitting) unlabelledWeight(ctx context.Context) (float64, error) {
	_, most := f.stateRange()
	unnamed := most > len(f.labels.names)
	if f.UnlabelledWeight != nil {
		weight := *f.UnlabelledWeight
		if weight == 0 && unnamed {
			return 0, OptionError("states that no label names can learn only from unlabelled rows; give those a weight above 0")
		}
		f.fromLabels = weight < 1
		return weight, nil
	}
	if f.Labels == "" || f.Start == "free" || f.MaxIterations == NoIterations || !f.fitter.CanHoldOut() {
		return 1, nil
	}
	rules, err := f.rulesFor(most)
	if err != nil {
		return 0, err
	}
	var from *engine.Model
	switch {
	case f.Init != nil:
		from = f.startingModel()
	case unnamed:
		f.searched[most], err = f.fitter.Search(ctx, most, rules)
		if err != nil {
			return 0, err
		}
		from = f.searched[most].Maximiser
	}
	f.fromLabels = true
	return f.fitter.ChooseWeight(ctx, most, from, rules)
}

func (f *fitting) model(r *learn.Result) *Model {
	states := f.stateNames(r.Model.States)
	summary := summarise(r, states)
	summary.Warnings = slices.Concat(f.warnings, summary.Warnings)
	if f.Labels != "" && f.fitter.HasUnlabelled() {
		summary.UnlabelledWeight = new(f.fitter.UnlabelledWeight())
	}
	var timing series.Timing
	if f.Init != nil {
		timing = f.Init.timing
	}
	return &Model{freed(r.Model), states, cmp.Or(f.Sequence, f.like.sequence), timing, summary}
}

// chooseByBIC takes a sound fit over any that collapsed.
func chooseByBIC(fits []*Model) *Model {
	if len(fits) == 1 {
		return fits[0]
	}
	best := fits[0]
	var compared []Candidate
	for _, m := range fits {
		compared = append(compared, m.fit.Candidate)
		if m.fit.Collapsed == best.fit.Collapsed && m.fit.BIC < best.fit.BIC || best.fit.Collapsed && !m.fit.Collapsed {
			best = m
		}
	}
	best.fit.Compared = compared
	if fits[len(fits)-1].fit.Stopped == string(learn.Interrupted) {
		best.fit.Converged = false
		best.fit.Stopped = string(learn.Interrupted)
	}
	return best
}
