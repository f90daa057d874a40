package main

import "github.com/trellis-hmm/trellis"

// newLikelihood replies with a handle, and the names and values of the free parameters. The data must outlive the handle.
func newLikelihood(m *trellis.Model, c *call) (any, error) {
	var args struct {
		layout
		Options trellis.LikelihoodOptions
	}
	data, err := c.batch(m, &args)
	if err != nil {
		return nil, err
	}
	l, err := m.NewLikelihood(data, args.Options)
	if err != nil {
		return nil, err
	}
	return []any{keep(l), l.Names(), l.Values()}, nil
}

// gradient takes values, fills their gradient, and replies with the log-likelihood.
func gradient(l *trellis.Likelihood, c *call) (any, error) {
	logLik, derivatives, err := l.Gradient(next[float64](c))
	if err != nil {
		return nil, err
	}
	give(c, derivatives)
	return logLik, nil
}

func modelAt(l *trellis.Likelihood, c *call) (any, error) {
	return kept(l.Model(next[float64](c)))
}
