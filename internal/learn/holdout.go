package learn

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/parallel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// A holdout finds the weight of unlabelled rows by cross-validation: it hides some labels, fits under
// each weight, and sees how well the fits predict those labels from the data alone.
type holdout struct {
	*Fitter
	data   *series.Batch
	labels []int32
	folds  [][]int // the rows whose labels each one hides
	states int
	// thinning is how many times fewer unlabelled rows the sample has for each label than all the data have.
	thinning float64
}

// HasUnlabelled reports whether any row that adds to the likelihood lacks a label.
func (f *Fitter) HasUnlabelled() bool { return f.census.Labelled < f.census.Rows }

// CanHoldOut reports whether there is a weight to choose, and labels enough to judge it: those of two or
// more states, with two for each on average.
func (f *Fitter) CanHoldOut() bool {
	return f.HasUnlabelled() && len(f.named) > 1 && f.census.Labelled >= 2*float64(len(f.named))
}

// ChooseWeight gives the weight of unlabelled rows under which fits of so many states best predict
// held-out labels. They start from the given model, or if that is nil, from the labels.
func (f *Fitter) ChooseWeight(ctx context.Context, states int, from *engine.Model, rules Rules) (float64, error) {
	f.rules = rules
	h, err := f.newHoldout(states)
	if err != nil {
		return 0, err
	}
	var blank *engine.Model
	if from == nil {
		blank, err = f.pooled(h.data, states)
	}
	if err != nil {
		return 0, err
	}
	if !f.isWhole(h.data) { // a window may begin and end anywhere
		rules.Start, rules.End = Held, nil
	}
	f.rules = rules
	weights := h.candidates()
	folds := len(h.folds)
	trials := make([]trial, len(weights)*folds)
	parallel.For(len(f.runners), len(trials), func(thread, i int) {
		trials[i] = h.try(ctx, f.runners[thread], blank, from, weights[i/folds], h.folds[i%folds])
	})
	totals := make([]prediction, len(weights))
	for i, t := range trials {
		if t.err != nil {
			return 0, t.err
		}
		h.addTrial(&totals[i/folds], t, trials[i%folds], h.folds[i%folds])
	}
	return min(weights[bestPrediction(totals)]/h.thinning, 1), nil
}

func (f *Fitter) newHoldout(states int) (*holdout, error) {
	const size, mostFolds, stretchesPerFold = 1 << 15, 5, 8
	h := &holdout{Fitter: f, states: states}
	var err error
	h.data, h.thinning, err = f.labelledSample(size)
	if err != nil {
		return nil, err
	}
	h.labels = labelsOf(f.like.Layout, h.data)
	var rows []int
	for t, label := range h.labels {
		if label != series.Missing {
			rows = append(rows, t)
		}
	}
	// Neighbours are hidden together, or each label would give the next one away.
	h.folds = make([][]int, min(mostFolds, len(rows)))
	stretch := max(len(rows)/(mostFolds*stretchesPerFold), 1)
	for i, row := range rows {
		fold := i / stretch % len(h.folds)
		h.folds[fold] = append(h.folds[fold], row)
	}
	return h, nil
}

// labelledSample is a sample that has plenty of the labels, however rare they are, and its thinning.
func (f *Fitter) labelledSample(size int) (data *series.Batch, thinning float64, err error) {
	data, err = f.sample(size)
	if err != nil {
		return nil, 0, err
	}
	var even Census
	even.Add(f.like.Layout, data)
	wanted := min(float64(size)/8, f.census.Labelled)
	if even.Labelled >= wanted {
		return data, 1, nil
	}
	// A window around every so many labels takes the place of those that the even sample has.
	const width = 32
	labelled := 0
	every := int(f.census.Labelled / wanted)
	data = withoutLabels(f.like.Layout, data, upTo[int](data.Steps()))
	err = f.source.Each(func(part *series.Batch) error {
		ends := part.Ends(nil)
		for from := 0; from < part.Steps() && data.Steps() < 4*size; from += width {
			window := part.Slice(from, min(from+width, part.Steps()))
			if labelledLength(f.like.Layout, window) == 0 {
				continue
			}
			if labelled%every == 0 {
				appendWindow(data, part, ends, from, from+window.Steps())
			}
			labelled++
		}
		return nil
	})
	var own Census
	own.Add(f.like.Layout, data)
	return data, max(f.census.unlabelledPerLabel()/own.unlabelledPerLabel(), 1), err
}

func (c Census) unlabelledPerLabel() float64 { return max(c.Rows-c.Labelled, 1) / max(c.Labelled, 1) }

// candidates rise to 1, from a weight at which all unlabelled rows together count for little beside the
// labelled ones. A state without labels can learn only from unlabelled rows, so then 0 is not among them.
func (h *holdout) candidates() []float64 {
	const little = 0.05
	var census Census
	census.Add(h.like.Layout, h.data)
	weights := []float64{1}
	for power := 1.0; weights[len(weights)-1]*census.unlabelledPerLabel() > 10*little; power *= 10 {
		weights = append(weights, 0.3/power, 0.1/power)
	}
	if len(h.named) == h.states {
		weights = append(weights, 0)
	}
	slices.Reverse(weights)
	return weights
}

// try fits without the labels of some rows, and predicts those.
func (h *holdout) try(ctx context.Context, runner *engine.Runner, blank, from *engine.Model, weight float64, hidden []int) trial {
	const iterations = 100
	training := withoutLabels(h.like.Layout, h.data, hidden)
	if from == nil {
		from = h.startFromLabels(runner, blank, training)
	}
	if !h.isWhole(h.data) {
		from = from.With(prob.Uniform(from.States), from.Moves, from.Blocks)
	}
	m, err := h.rules.Guided(unguided(from))
	if err != nil {
		return trial{err: err}
	}
	// Predictions settle long before the likelihood does.
	tolerance := (0.01 + 1e-5*float64(training.Steps())*weight) * h.Weight
	s := solver{h.Fitter, Weigh(training, h.like.Layout, weight), tolerance}
	run := s.newRun(runner, m)
	s.iterate(ctx, runner, run, iterations, nil)
	if run.err != nil {
		return trial{err: run.err}
	}
	m, _, err = s.finalModel(runner, run)
	if err != nil {
		return trial{err: err}
	}
	return h.predict(runner, m, hidden)
}

// startFromLabels is a start from the labelled rows of some data. Each state also gets one row's worth of
// all the data, so that a few labels cannot make it collapse.
func (f *Fitter) startFromLabels(runner *engine.Runner, blank *engine.Model, data *series.Batch) *engine.Model {
	n := blank.States
	labels := labelsOf(f.like.Layout, data)
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = slices.Repeat([]float64{0.5 / float64(n)}, n)
		rows[i][i] += 0.5
	}
	begin := 0
	for _, end := range data.Ends(nil) {
		for t := begin + 1; t < end; t++ {
			if labels[t-1] != series.Missing && labels[t] != series.Missing {
				rows[labels[t-1]][labels[t]]++
			}
		}
		begin = end
	}
	for _, row := range rows {
		floats.Scale(1/floats.Sum(row), row)
	}
	stats := runner.Assign(blank, data, labels, 1/float64(len(labels)))
	m, _ := blank.Update(stats, f.profiles)
	return f.rules.shaped(m.With(blank.Start, transition.FromRows(rows), m.Blocks), f.like)
}

// FromLabels runs EM from what the labelled rows show. A search could find a likelier model whose states
// are not those that the labels mean.
func (f *Fitter) FromLabels(ctx context.Context, states int, rules Rules) (*Result, error) {
	f.rules = rules
	data, _, err := f.labelledSample(f.sampleSize(states))
	if err != nil {
		return nil, err
	}
	blank, err := f.pooled(data, states)
	if err != nil {
		return nil, err
	}
	f.rules = rules
	return f.Refine(ctx, f.startFromLabels(f.runner, blank, data), rules)
}
