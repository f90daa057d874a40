// Package emission holds the families of distributions that a state can give its observations from.
//
// A family has three parts. Its [Spec] is plain numbers, as they stand in a model file. Its [Block]
// is those numbers checked and ready to compute with. Its [Family] makes both known by name. To add a
// family of your own, write the three and call [Register]. A block may also be [Described], so that its
// parameters have names and can be fixed one by one, and [Differentiable].
package emission

import (
	"math/rand/v2"

	"github.com/trellis-hmm/trellis/series"
)

// A Spec is the parameters of one block. Its JSON form is the block's entry in a model file, less
// the "family" field.
type Spec interface {
	Family() string
	// Build checks the parameters for this many states. The block shares no memory with the spec.
	Build(states int) (Block, error)
}

// A Block gives some columns a distribution in each state. It never changes, and may be used by
// many goroutines at once.
type Block interface {
	// Spec returns a copy of the parameters.
	Spec() Spec
	// Fields lists the columns.
	Fields() []series.Field
	// Describe says in a line what a state gives.
	Describe(state int) string

	// LogDensities sets out[t.At(cell, state, states)] for every cell and state. A missing value adds
	// nothing, and an impossible one gives -Inf.
	LogDensities(t *Tile, out []float64)
	// Draw sets the block's numbers and codes to a random observation. Lagged and given fields are already set.
	Draw(rng *rand.Rand, state int, numbers []float64, codes []int32)

	// StatsSize is the length of the statistics. They begin as zeros, and merge by addition.
	StatsSize() int
	// Accumulate adds each cell to each state's statistics, with weights laid out as LogDensities' results.
	Accumulate(t *Tile, weights, stats []float64)
	// Update returns a block that explains the statistics better. A state without data stays as it
	// is. collapsed lists the states whose spread had to be raised to its floor, because the likelihood would
	// grow without end. profiles has an entry for each field, or is nil.
	Update(stats []float64, profiles []series.Profile) (next Block, collapsed []int)

	// Parameters lists the same number of values for each state, state after state, in a form that
	// is free of constraints; one that is infinite is fixed. Fitted states are ordered by them. Beside
	// each is its scale: about its standard error if there were a single observation.
	Parameters() (values, scales []float64)
	// WithParameters returns a like block with other values, for any number of states.
	WithParameters(values []float64) (Block, error)
	// Freedom is the number of free parameters, for AIC and BIC.
	Freedom() int
}

// A Table is a block that can give its likelihoods as cheaply as their logs.
type Table interface {
	// Likelihoods is LogDensities without the logs. No result is above 1.
	Likelihoods(t *Tile, out []float64)
}

// Totalled is a block that takes the total of each row's counts as given.
type Totalled interface {
	// Redraw replaces the counts of a row that are not missing with random ones of the same total.
	Redraw(rng *rand.Rand, state int, numbers []float64)
}

// Pointwise is a block of numbers that can take one observation faster than as a tile, for a live filter.
type Pointwise interface {
	// LogDensitiesOf sets the log-density under each state, of which there are at most eight. They may be
	// NaN or -Inf if a number is missing or out of range; the caller then asks LogDensities.
	LogDensitiesOf(numbers []float64, out *[8]float64)
}
