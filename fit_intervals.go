package trellis

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/learn"
	"github.com/trellis-hmm/trellis/series"
)

// An Interval says how well the data determine one parameter, such as "volume.mean[s1]".
type Interval struct {
	Parameter string  `json:"parameter"`
	Estimate  float64 `json:"estimate"`
	SE        float64 `json:"se"`
	// Low and High bound its 95% interval.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Boundary marks a parameter at the end of its range, and Unidentified one that the data do not
	// determine. Neither has a standard error, and the others are reckoned as if it were known.
	Boundary     bool `json:"boundary,omitempty"`
	Unidentified bool `json:"unidentified,omitempty"`
}

// Lack says why the parameter has no interval, or is empty if it has one.
func (i Interval) Lack() string {
	switch {
	case i.Unidentified:
		return "not identified"
	case i.Boundary:
		return "on its boundary"
	}
	return ""
}

// MaxBootstrapSteps bounds the data of a bootstrap, which holds them in memory.
const MaxBootstrapSteps = 1 << 24

func (o *FitOptions) checkIntervals() error {
	switch {
	case !slices.Contains([]string{"", "information", "bootstrap"}, o.Intervals):
		return optionf("the intervals are %s, and must be information or bootstrap", series.Quote(o.Intervals))
	case o.Replicates != 0 && (o.Intervals != "bootstrap" || o.Replicates < 20 || o.Replicates > 1e5):
		return OptionError("replicates are for a bootstrap, which takes from 20 to 100,000")
	case o.Intervals == "bootstrap" && o.Weights != "":
		return OptionError("a bootstrap cannot make up weighted sequences; take the intervals from the information")
	}
	return nil
}

// checkIntervalLimits refuses, before the fit, intervals that could not be had after it.
func (f *fitting) checkIntervalLimits() error {
	const mostBootstrapped = 5000
	if f.Intervals == "" {
		return nil
	}
	_, most := f.stateRange()
	rules, err := f.rulesFor(most)
	if err != nil {
		return err
	}
	free, err := f.fitter.Freedom(most, rules)
	bootstrap := f.Intervals == "bootstrap"
	switch {
	case err != nil:
		return err
	case free > mostBootstrapped || !bootstrap && free > learn.MostDirections:
		return optionf("a model of %d states has %d free parameters; intervals take at most %d, or %d by bootstrap", most, free, learn.MostDirections, mostBootstrapped)
	case bootstrap && !f.fitter.Local():
		return OptionError("a bootstrap needs all the data on one machine; take the intervals from the information")
	case bootstrap && f.fitter.Steps() > MaxBootstrapSteps:
		return optionf("a bootstrap takes at most %d rows; take the intervals from the information", MaxBootstrapSteps)
	case f.MaxIterations == NoIterations:
		return OptionError("intervals hold only at a maximum, so they need iterations")
	}
	return nil
}

// addIntervals gives them to the model of the fitter's latest result. Where they cannot be had it
// says why in a warning, because the fit itself is good.
func (o *FitOptions) addIntervals(ctx context.Context, fitter *learn.Fitter, r *learn.Result, m *Model) {
	read := func(core *engine.Model) (values []float64) {
		for _, p := range learn.Parameters(core, m.states) {
			values = append(values, p.Values...)
		}
		return values
	}
	var names []string
	for _, p := range learn.Parameters(r.Maximiser, m.states) { // the final model may have more, for its floors
		for i := range p.Values {
			names = append(names, p.Entry(i))
		}
	}
	estimates, err := o.estimates(ctx, fitter, r, read)
	s := m.fit
	switch {
	case err != nil:
		s.Warnings = append(s.Warnings, "no intervals: "+err.Error())
	case slices.ContainsFunc(estimates, func(e learn.Estimate) bool { return e.Unidentified }):
		s.Warnings = append(s.Warnings, "the data cannot tell some parameters apart, so those have no interval; use fewer states or parameters")
	}
	for i, e := range estimates {
		if e.SE > 0 || e.Boundary || e.Unidentified { // the others are held, or declared
			s.Intervals = append(s.Intervals, Interval{names[i], e.Value, e.SE, e.Low, e.High, e.Boundary, e.Unidentified})
		}
	}
}

func (o *FitOptions) estimates(ctx context.Context, fitter *learn.Fitter, r *learn.Result, read func(*engine.Model) []float64) ([]learn.Estimate, error) {
	if r.Stop != learn.Converged {
		return nil, OptionError("they hold only at a maximum, and the fit has not converged")
	}
	maximum, err := fitter.Maximum(ctx, r, o.Intervals == "information")
	if err != nil {
		return nil, err
	}
	if o.Intervals == "information" {
		return maximum.Information(ctx, read)
	}
	return maximum.Bootstrap(ctx, cmp.Or(o.Replicates, 400), func(m *engine.Model, like *series.Batch, rng *rand.Rand) (*series.Batch, error) {
		data, _, err := simulate(m, like, rng, m.Redraw)
		if err != nil {
			return nil, err
		}
		return m.Schema.Arrange(data)
	}, read)
}
