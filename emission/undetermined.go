package emission

import "github.com/trellis-hmm/trellis/series"

// Undetermined counts those of a block's free parameters that the data cannot speak to. profiles has an
// entry for each field, and aliased is how many features of the block's covariates follow from the others.
func Undetermined(b Block, profiles []series.Profile, aliased int) int {
	var held map[string]bool
	if g, ok := b.(interface{ guide() *guided }); ok {
		b, held = g.guide().learner, g.guide().rules.held
	}
	if u, ok := b.(undetermined); ok {
		return u.undetermined(profiles, aliased, held)
	}
	return 0
}

type undetermined interface {
	undetermined(profiles []series.Profile, aliased int, held map[string]bool) int
}

func (b *guided) guide() *guided { return b }

func (b *regression) undetermined(_ []series.Profile, aliased int, held map[string]bool) int {
	if held["effects"] {
		return 0
	}
	return len(b.effects) * aliased
}

// undetermined counts the masses at zero of columns that show no zero. A starting model has them from its floor.
func (b *columnwise) undetermined(profiles []series.Profile, _ int, held map[string]bool) (count int) {
	for at, value := range b.values {
		name, column := b.law.params[at%len(b.law.params)].name, at/len(b.law.params)%len(b.fields)
		if name == zeroMass && !held[name] && value > 0 && profiles[column].Min > 0 {
			count++
		}
	}
	return count
}
