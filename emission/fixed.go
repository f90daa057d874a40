package emission

import (
	"strings"

	"github.com/trellis-hmm/trellis/series"
)

// Coupled is a [Described] block in which the best value of one parameter depends on another, as a
// variance does on its mean. Any other block learns beside a fixed parameter by its plain Update, after
// which the fixed values are put back.
type Coupled interface {
	// UpdateGiven is Update for the parameters that are not named in fixed, given those that are.
	UpdateGiven(fixed map[string]bool, stats []float64, profiles []series.Profile) (next Block, collapsed []int)
}

// fixedParameters records which of a block's parameters keep their values.
type fixedParameters struct {
	fixed       map[string]bool // by name
	allFixed    bool
	spreadFixed bool
	fixedPlaces map[int]bool // among one state's free values
	initial     []Parameter  // the description that has the fixed values
	states      int          // of that description
}

func newFixedParameters(b Block, states int, names []string) (fixedParameters, error) {
	if len(names) == 0 {
		return fixedParameters{}, nil
	}
	f := fixedParameters{fixed: map[string]bool{}, fixedPlaces: map[int]bool{}, initial: description(b, states), states: states}
	known := ParameterNames(b)
	for _, name := range names {
		found := name == "all"
		for _, p := range f.initial {
			named := name == p.Name || name == p.Alias && name != ""
			if !p.auxiliary && (named || name == "all") {
				f.fix(p)
				found = true
			}
		}
		if !found {
			choices := strings.Join(append(known, "all"), ", ")
			return f, fault("hold", "%s has no parameter %s to hold; choose from %s", b.Spec().Family(), series.Quote(name), choices)
		}
	}
	f.allFixed = len(f.fixed) == len(known)
	for _, p := range f.initial {
		if p.Inseparable && f.fixed[p.Name] && !f.allFixed {
			return f, fault("hold", "%s cannot hold %s while it learns the rest; hold all, or another", b.Spec().Family(), p.Name)
		}
	}
	return f, nil
}

func (f *fixedParameters) fix(p Parameter) {
	f.fixed[p.Name] = true
	f.spreadFixed = f.spreadFixed || p.Spread
	for _, place := range p.Free {
		f.fixedPlaces[place] = true
	}
}

// restore gives state k of a block the fixed values of the initial state from[k]. It sets the values
// themselves, because a link would round them.
func (f *fixedParameters) restore(b Block, from []int) (Block, error) {
	if len(f.fixed) == 0 {
		return b, nil
	}
	described, ok := b.(Described)
	if !ok {
		return nil, fault("hold", "an updated %s block no longer describes its parameters", b.Spec().Family())
	}
	values := make([][]float64, len(f.initial))
	for k, p := range described.Description() {
		values[k] = p.Values
		if f.fixed[p.Name] {
			initial := f.initial[k].Values
			values[k] = picked(initial, len(initial)/f.states, from)
		}
	}
	return described.WithValues(values)
}
