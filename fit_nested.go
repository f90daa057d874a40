package trellis

import (
	"context"
	"slices"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/learn"
)

// A model with covariates holds the same model without them, so it can be no less likely. A search does
// not know that, so a fit with covariates also fits the smaller models, and runs EM from each of them.

// prepareSmaller sets those fits up. It must see the source before that is arranged.
func (f *fitting) prepareSmaller(source learn.Source) error {
	onMoves := len(f.Covariates) > 0
	onBlocks := slices.ContainsFunc(f.blocks, func(b plannedBlock) bool { return len(b.Covariates) > 0 })
	counted := f.Labels != "" && !f.labels.hidden // which has one maximum
	if f.Init != nil || counted || !onMoves && !onBlocks {
		return nil
	}
	plain, err := f.without(source, true, true)
	if err != nil {
		return err
	}
	if !onMoves || !onBlocks {
		f.smaller = []*fitting{plain}
		return nil
	}
	for _, dropMoves := range []bool{true, false} {
		partial, err := f.without(source, dropMoves, !dropMoves)
		if err != nil {
			return err
		}
		partial.smaller = []*fitting{plain}
		f.smaller = append(f.smaller, partial)
	}
	return nil
}

// without prepares the same fit without the covariates of the moves, of the blocks, or of both.
func (f *fitting) without(source learn.Source, ofMoves, ofBlocks bool) (*fitting, error) {
	o := *f.FitOptions
	o.Blocks, o.Shared = nil, emission.Options{}
	if ofMoves {
		o.Covariates = nil
	}
	for _, block := range f.blocks {
		if ofBlocks {
			block.Covariates = nil
		}
		o.Blocks = append(o.Blocks, block.BlockOptions)
	}
	own, err := source.Copy()
	if err != nil {
		return nil, err
	}
	smaller := o.newFitting()
	f.nested = append(f.nested, smaller)
	f.cleanups = append(f.cleanups, own.Close, smaller.close)
	if err := smaller.survey(own); err != nil {
		return nil, err
	}
	return smaller, smaller.prepare(own)
}

// bestWithNested runs EM from the smaller models of so many states, and gives the best of those and a search's result.
func (f *fitting) bestWithNested(ctx context.Context, found *learn.Result, states int) (*learn.Result, error) {
	for _, smaller := range f.smaller {
		if ctx.Err() != nil {
			found.Stop = learn.Interrupted
			break
		}
		from, err := smaller.result(ctx, states)
		if err != nil {
			return nil, err
		}
		found, err = f.fitter.RefineNested(ctx, found, from.Maximiser)
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
