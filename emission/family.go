package emission

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/trellis-hmm/trellis/series"
)

// A Family lets model files and fitting make blocks by name.
type Family struct {
	Name     string
	Symbolic bool // its columns hold symbols, not numbers
	// Empty returns a pointer to a zero spec, for a model file to be decoded into.
	Empty func() Spec
	// Blank returns a spec of one state that allows all the data. Fitting makes its starts from it.
	Blank func(Request) (Spec, error)
	// Takes lists the options that Blank reads. Fitting refuses any other.
	Takes []Option
	// Worth, if the family takes a prior, makes one of so many observations that are typical of its columns.
	Worth func(observations float64, r Request) Prior
}

// A Request asks a family for a block.
type Request struct {
	Profiles []series.Profile // of its columns
	Given    []series.Profile // of its Covariates
	Options
}

func (r Request) columns() []string {
	names := make([]string, len(r.Profiles))
	for i, p := range r.Profiles {
		names[i] = p.Name
	}
	return names
}

// each makes one state's row of a table, with a value for each column.
func (r Request) each(value func(series.Profile) float64) [][]float64 {
	values := make([]float64, len(r.Profiles))
	for i, p := range r.Profiles {
		values[i] = value(p)
	}
	return [][]float64{values}
}

func (r Request) all(value float64) [][]float64 {
	return r.each(func(series.Profile) float64 { return value })
}

func centreOf(p series.Profile) float64 { return p.Centre }
func spreadOf(p series.Profile) float64 { return p.Spread }

// typicalOf is a positive number of the column's size. It is one even for data that a family must
// refuse, so that the error names the value and not a parameter.
func typicalOf(p series.Profile) float64 { return clamp(max(p.Centre, p.Spread), tiny, huge) }

// varying refuses a constant column, for a family that must estimate a spread.
func (r Request) varying() error {
	for _, p := range r.Profiles {
		if p.Spread == 0 {
			return &series.ColumnError{Column: p.Name, Reason: fmt.Sprintf("is constant (always %v), so it has no spread to fit; leave it out", p.Centre)}
		}
	}
	return nil
}

var registry = struct {
	sync.RWMutex
	families map[string]Family
}{families: map[string]Family{}}

// Register makes a family known. Call it from an init function. It panics if the name is taken.
func Register(f Family) {
	registry.Lock()
	defer registry.Unlock()
	if _, taken := registry.families[f.Name]; taken {
		panic("emission: family " + f.Name + " is registered twice")
	}
	registry.families[f.Name] = f
}

// Names lists the known families.
func Names() []string {
	registry.RLock()
	defer registry.RUnlock()
	return slices.Sorted(maps.Keys(registry.families))
}

// Lookup finds a family by name.
func Lookup(name string) (Family, error) {
	registry.RLock()
	f, known := registry.families[name]
	registry.RUnlock()
	if !known {
		return f, fmt.Errorf("%s is not a family; choose from %s", series.Quote(name), strings.Join(Names(), ", "))
	}
	return f, nil
}
