package trellis

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/trellis-hmm/trellis/internal/learn"
	"github.com/trellis-hmm/trellis/series"
)

// LikelihoodOptions say what is known of the data and the model. Each is as in [FitOptions], except that
// labels bring no default pseudocount, and an unlabelled row has the weight 1 by default.
type LikelihoodOptions struct {
	Labels           string    `json:"labels,omitempty"`
	UnlabelledWeight *float64  `json:"unlabelled_weight,omitempty"`
	Weights          string    `json:"weights,omitempty"`
	Keep             []float64 `json:"keep,omitempty"`
	Structure
	Threads int `json:"threads,omitempty"`
}

// A Likelihood is the log-likelihood of some data as a function of a model's free parameters, for an
// optimiser or a sampler. Their list never changes, and they have no constraints: a positive number
// appears as its log, for example. Declared zeros and held parameters are not among them.
//
// Many goroutines may use it, and their calls of Gradient take turns.
type Likelihood struct {
	model     *Model
	objective *learn.Objective
	names     []string
	values    []float64
	turn      sync.Mutex
}

// NewLikelihood returns the likelihood of data, around this model. It may read the data in place, so they
// must not change while it is in use.
func (m *Model) NewLikelihood(data *series.Batch, options LikelihoodOptions) (*Likelihood, error) {
	if data == nil {
		return nil, series.ShapeError("the data have no rows")
	}
	return m.likelihoodOfSource(options, func(*fitting) learn.Source { return &learn.Memory{Data: data} })
}

func (m *Model) likelihoodOfSource(options LikelihoodOptions, open func(*fitting) learn.Source) (*Likelihood, error) {
	o := FitOptions{
		Init: m, Labels: options.Labels, UnlabelledWeight: options.UnlabelledWeight, Weights: options.Weights,
		Keep: options.Keep, Structure: options.Structure, Threads: options.Threads,
	}
	if o.Labels == "" && m.core.Labelled {
		o.Labels = m.core.Schema.Symbols[m.core.LabelField].Name
	}
	o.Priors.Pseudocount = cmp.Or(o.Priors.Pseudocount, -1)
	if err := o.check(); err != nil {
		return nil, err
	}
	f := o.newFitting()
	source := open(f)
	if err := f.survey(source); err != nil {
		return nil, err
	}
	if err := f.prepare(source); err != nil {
		return nil, err
	}
	if o.UnlabelledWeight != nil {
		if err := f.fitter.WeighUnlabelled(*o.UnlabelledWeight); err != nil {
			return nil, err
		}
	}
	rules, err := f.rulesFor(len(m.states))
	if err != nil {
		return nil, err
	}
	objective, err := f.fitter.Objective(f.startingModel(), rules)
	if err != nil {
		return nil, err
	}
	return &Likelihood{model: m, objective: objective, names: objective.Names(m.states), values: objective.Values()}, nil
}

// Names names the free parameters, as in "volume.mean[s1]" or "log transition[s1][s2]".
func (l *Likelihood) Names() []string { return slices.Clone(l.names) }

// Values gives the free parameters of the model that the likelihood was made from.
func (l *Likelihood) Values() []float64 { return slices.Clone(l.values) }

// Gradient gives the log-likelihood at some values of the free parameters, and its gradient in them, from
// one pass of forward-backward. Both include the log of any prior.
func (l *Likelihood) Gradient(values []float64) (logLik float64, gradient []float64, err error) {
	offsets, err := l.offsets(values)
	if err != nil {
		return 0, nil, err
	}
	l.turn.Lock()
	defer l.turn.Unlock()
	logLik, gradient, err = l.objective.Gradient(offsets)
	if errors.Is(err, learn.ErrNotFinite) {
		err = OptionError(err.Error())
	}
	return logLik, gradient, err
}

// Model gives the model at some values of the free parameters.
func (l *Likelihood) Model(values []float64) (*Model, error) {
	offsets, err := l.offsets(values)
	if err != nil {
		return nil, err
	}
	core, err := l.objective.Model(offsets)
	if err != nil {
		return nil, err
	}
	return New(l.model.withCore(core).Spec())
}

// offsets checks values, and gives their distances from the model's own.
func (l *Likelihood) offsets(values []float64) ([]float64, error) {
	const largest = 1e300
	if len(values) != len(l.values) {
		return nil, optionf("there are %d values for the %d free parameters", len(values), len(l.values))
	}
	offsets := make([]float64, len(values))
	for k, v := range values {
		if !(math.Abs(v) <= largest) {
			return nil, optionf("%s is %v, and must be a number from -%g to %[3]g", l.names[k], v, largest)
		}
		offsets[k] = v - l.values[k]
	}
	return offsets, nil
}
