package trellis

import (
	"context"

	"github.com/trellis-hmm/trellis/internal/learn"
)

// LikelihoodOfSource is NewLikelihood for any source.
func LikelihoodOfSource(m *Model, source learn.Source, o LikelihoodOptions) (*Likelihood, error) {
	return m.likelihoodOfSource(o, func(*fitting) learn.Source { return source })
}

// LikelihoodOfRemote is NewLikelihood for remote data.
func LikelihoodOfRemote(ctx context.Context, m *Model, data Remote, o LikelihoodOptions) (*Likelihood, error) {
	return m.likelihoodOfSource(o, func(f *fitting) learn.Source { return f.remoteSource(ctx, data) })
}
