package emission

import "github.com/trellis-hmm/trellis/series"

// Undetermined counts those of a block's free parameters that the data cannot speak to. profiles has an
// entry for each field, and aliased is how many features of the block's covariates follow from the others.
func Undetermined(b Block, profiles []series.Profile, aliased int) int {
	var fixed map[string]bool
	if g, ok := asGuided(b); ok {
		b = g.learner
		fixed = g.rules.fixed
	}
	if u, ok := b.(undetermined); ok {
		return u.undetermined(profiles, aliased, fixed)
	}
	return 0
}

type undetermined interface {
	undetermined(profiles []series.Profile, aliased int, fixed map[string]bool) int
}
