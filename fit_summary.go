package trellis

import (
	"fmt"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/learn"
	"github.com/trellis-hmm/trellis/series"
)

// A FitSummary says how a model was fitted. It is saved with the model.
type FitSummary struct {
	// LogLik is that of the training data under this very model, without their labels and weights.
	LogLik     float64 `json:"loglik"`
	Iterations int     `json:"iterations"`
	Converged  bool    `json:"converged"`
	// Stopped is "converged", "iteration cap", "stalled" or "interrupted".
	Stopped string `json:"stopped"`
	Candidate
	// Steps counts the rows that add to the likelihood.
	Steps int `json:"steps"`
	// UnlabelledWeight is how much a row without a label counted, if there were both kinds.
	UnlabelledWeight *float64  `json:"unlabelled_weight,omitempty"`
	Shares           []float64 `json:"shares,omitempty"` // of the training steps, for each state
	// Agreeing of the Starts reached the best value. Most of the others were dropped before their end.
	Starts    int         `json:"starts"`
	Agreeing  int         `json:"agreeing"`
	Warnings  []string    `json:"warnings,omitempty"`
	Compared  []Candidate `json:"compared,omitempty"`  // for a range of states
	Intervals []Interval  `json:"intervals,omitempty"` // if they were asked for
}

// A Candidate is the best fit for one number of states.
type Candidate struct {
	States int `json:"states"`
	// Maximum is the log-likelihood reached, with any labels and weights, before the floors and the evened start.
	Maximum float64 `json:"maximum"`
	// Parameters counts those that the data can determine.
	Parameters int     `json:"parameters"`
	AIC        float64 `json:"aic"`
	BIC        float64 `json:"bic"`
	// Collapsed marks a fit with a state that sits on one value, or on too few.
	Collapsed bool `json:"collapsed,omitempty"`
}

// Summary says how the model was fitted. It is nil for one that was not.
func (m *Model) Summary() *FitSummary { return m.fit.clone() }

func (s *FitSummary) clone() *FitSummary {
	if s == nil {
		return nil
	}
	c := *s
	c.Shares = slices.Clone(s.Shares)
	c.Warnings = slices.Clone(s.Warnings)
	c.Compared = slices.Clone(s.Compared)
	c.Intervals = slices.Clone(s.Intervals)
	if s.UnlabelledWeight != nil {
		c.UnlabelledWeight = new(*s.UnlabelledWeight)
	}
	return &c
}

func summarise(r *learn.Result, states []string) *FitSummary {
	free := r.Parameters
	s := &FitSummary{
		LogLik: r.LogLik, Iterations: r.Iterations, Converged: r.Stop == learn.Converged, Stopped: string(r.Stop),
		Steps: r.Steps, Shares: r.Shares, Starts: r.Starts, Agreeing: r.Agreeing,
		Candidate: Candidate{
			States: len(states), Maximum: r.Maximum, Parameters: free, Collapsed: len(r.Collapsed) > 0,
			AIC: 2*float64(free) - 2*r.Maximum, BIC: math.Log(max(r.Weight, 1))*float64(free) - 2*r.Maximum,
		},
	}
	warn := func(about []int, text string) {
		names := make([]string, len(about))
		for i, j := range about {
			names[i] = states[j]
		}
		if len(about) > 0 {
			s.Warnings = append(s.Warnings, fmt.Sprintf("state %s: %s", series.List(names), text))
		}
	}
	warn(r.Identical, "identical in the starting model, and EM cannot tell them apart; give them different emissions, or search by a number of states")
	warn(r.Unvisited, "never visited, so its parameters are not learned; use fewer states, or start it nearer the data")
	warn(r.NeverLeft, "never left, for want of data, so its transitions are not learned; give longer sequences, or use fewer states")
	warn(r.Collapsed, "collapsed onto one value or a few points, so its spread is floored or unreliable and the likelihood is inflated; "+
		"use fewer states, mark sentinel values as missing, or take a family that allows repeats, such as gamma for zeros")
	warn(r.Separated, "the covariates predict its moves perfectly, so their effects are only large, not known; use fewer covariates, or more data")
	if r.Doubtful {
		s.Warnings = append(s.Warnings, "the search had to stop before its restarts agreed, so a better fit may exist; try another seed, more starts or fewer states")
	}
	switch {
	case r.Stop == learn.Capped && r.Iterations > 0:
		s.Warnings = append(s.Warnings, fmt.Sprintf("not converged after %d iterations; raise the cap, or fit again from this model", r.Iterations))
	case r.Stop == learn.Stalled:
		s.Warnings = append(s.Warnings, "not converged: no update raised the likelihood any further; use fewer states, or another seed")
	}
	return s
}
