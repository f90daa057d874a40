// Package transition holds the forms that the moves between states can take. A [Matrix] is the same at
// every step, and a [Logit] depends on covariates. The rest of the library sees either as [Moves].
package transition

import (
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

// Moves gives the probability of each move into a row of the data. It never changes. A form of moves
// is a [Matrix], or else it is [Varying].
type Moves interface {
	// Fields lists the columns that the moves depend on.
	Fields() []series.Field
	// Into gives the matrix into a row that has these values in those columns.
	Into(numbers []float64, codes []int32) *Matrix
	// Typical is the matrix where every covariate is at its centre.
	Typical() *Matrix
	// WithTypical returns moves of the same form that are this matrix in every row, for any number of states.
	WithTypical(*Matrix) Moves
	// Permuted returns moves whose state k is the state order[k] of these, which must be dense.
	Permuted(order []int) Moves

	// StatsSize is the length of an E-step's statistics. They begin with the expected count of each of
	// Typical's slots, and merge by addition.
	StatsSize() int
	// AddPriorCounts adds a count for each slot, as if those moves were seen in a typical row.
	AddPriorCounts(stats, counts []float64)
	// Update returns moves that explain the statistics better.
	Update(stats []float64) Moves
	// Floored returns moves of which one that training never showed is only rare. visits has each
	// state's expected steps.
	Floored(stats, visits []float64) Moves
	// Separated lists the states whose moves the covariates predict perfectly.
	Separated(stats []float64) []int
	// Gradient is that of the log-likelihood in Parameters, given the statistics of these very moves.
	Gradient(stats []float64) []float64

	// Description lists the tables of the model file, whose values the caller must not change. Their entries
	// stand in the order of Parameters, each for one free value.
	Description(states []string) []emission.Parameter
	// Parameters, WithParameters, FreeGroups and Freedom are as for an [emission.Block]. The free values
	// begin with the logs of Typical's slots.
	Parameters() (values, scales []float64)
	WithParameters(values []float64) Moves
	FreeGroups() [][]int
	Freedom() int
}

// Varying moves have a matrix for each row. They come a tile at a time, in which each cell holds the
// moves into its own row: that from i to j as its value i*states + j.
type Varying interface {
	Moves
	// Probs and LogProbs set such a tile, from one of the values in Fields.
	Probs(t *emission.Tile, s *Scratch, out []float64)
	LogProbs(t *emission.Tile, s *Scratch, out []float64)
	// Accumulate adds a tile of the moves' expected counts to the statistics that follow the counts
	// themselves. probs is what Probs gave.
	Accumulate(t *emission.Tile, s *Scratch, counts, probs, stats []float64)
}

// Scratch is one thread's working memory for [Varying] moves.
type Scratch struct{ features, derivatives, products []float64 }
