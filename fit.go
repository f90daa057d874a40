package trellis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/learn"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// FitOptions say what to fit. Set States, Labels or Init; every other zero value is a sound default.
type FitOptions struct {
	// States is the number of states. With MaxStates, each number from States to that is fitted, and
	// the one with the lowest BIC wins.
	States    int `json:"states,omitempty"`
	MaxStates int `json:"max_states,omitempty"`
	// Blocks says how the columns are modelled. By default each has a block of its own.
	Blocks []BlockOptions `json:"blocks,omitempty"`
	// Shared has options for each block whose family takes them, unless the block has its own. One that no
	// block takes is an error, and one that only some take gets a warning.
	Shared emission.Options `json:"shared,omitzero"`
	// Keep lists numbers that are data, though they look like codes for a missing value. See [CodeError].
	Keep []float64 `json:"keep,omitempty"`
	// Init starts from exactly this model instead, and keeps its states' order and its zeros.
	Init *Model `json:"-"`

	// Labels is a column of symbols that names each step's state, where that is known. The states are
	// then its labels, and as many hidden ones as States asks for beyond those.
	Labels string `json:"labels,omitempty"`
	// UnlabelledWeight, from 0 to 1, is how much a row without a label counts. By default it is the one under
	// which fits best predict held-out labels, or 1 if Start is "free".
	UnlabelledWeight *float64 `json:"unlabelled_weight,omitempty"`
	// Covariates are columns that the move into each row depends on, by multinomial logit.
	Covariates []string `json:"covariates,omitempty"`
	// Weights is a column that says, in all the rows of a sequence, how many times it counts.
	Weights string `json:"weights,omitempty"`
	Structure

	// Intervals asks for those of [FitSummary], from the observed "information" or by parametric
	// "bootstrap", with 400 Replicates by default.
	Intervals  string `json:"intervals,omitempty"`
	Replicates int    `json:"replicates,omitempty"`

	// MaxIterations caps each run, by default at 5,000. [NoIterations] only scores the start.
	MaxIterations int `json:"max_iterations,omitempty"`
	// Tolerance is the log-likelihood still to be gained at which a run has converged. By default it
	// is 1e-6, plus 2e-9 for each step of the data.
	Tolerance float64 `json:"tolerance,omitempty"`
	// Plain turns acceleration off, so that each iteration is the textbook's.
	Plain bool `json:"plain,omitempty"`
	// NoFloors leaves out the floors that make what training never showed rare, as a Start of "free" does.
	NoFloors bool `json:"no_floors,omitempty"`
	// Starts is the number of fresh starts. By default the search makes as many as the evidence asks for.
	Starts int `json:"starts,omitempty"`
	// Seed picks the starts. The same seed gives the same model, whatever Threads is.
	Seed    uint64 `json:"seed,omitempty"`
	Threads int    `json:"threads,omitempty"`

	// Sequence is recorded in the model, as the column that tells sequences apart.
	Sequence string `json:"sequence,omitempty"`
	// Progress is called after each round of the search, and each iteration of the final run.
	Progress func(Progress) `json:"-"`
}

// NoIterations is the [FitOptions] MaxIterations that means none.
const NoIterations = -1

// BlockOptions ask for one emission block.
type BlockOptions struct {
	Columns []string `json:"columns"`
	// Family is one of [emission.Names]. By default numbers are gaussian, and symbols categorical.
	Family string `json:"family,omitempty"`
	// An option that the family does not take is an error.
	emission.Options
}

// Progress is how far a fit has come.
type Progress struct {
	States    int
	Stage     string // "searching", "comparing" or "finishing"
	Iteration int
	LogLik    float64 // until the last stage, perhaps of a sample
}

// An OptionError reports options that make no sense.
type OptionError string

func (e OptionError) Error() string { return string(e) }

// MaxFitStates is the most states that [Fit] searches for. A model from Init may have more.
const MaxFitStates = 2000

// Fit learns a model by Baum-Welch. [Model.Summary] says how that went.
//
// If ctx ends first, Fit returns the best model so far, marked as not converged, with ctx's error.
func Fit(ctx context.Context, data *series.Batch, o FitOptions) (*Model, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	return o.newFitting().fit(ctx, &learn.Memory{Data: data})
}

// FitBatches is [Fit] for data of any size, in batches that are named as for a [Stream]. It reads
// them once, and keeps what does not fit in memory in a temporary file.
func FitBatches(ctx context.Context, batches iter.Seq2[*series.Batch, error], o FitOptions) (m *Model, err error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	archive := stream.NewArchive(math.MaxInt)
	defer func() { err = errors.Join(err, archive.Close()) }()
	for batch, err := range batches {
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return nil, err
		}
		if err := archive.Add(batch); err != nil {
			return nil, err
		}
	}
	return o.newFitting().fit(ctx, &learn.Archive{Archive: archive})
}

// Carried is [Model.Carried] for the data of this fit, with its weights.
func (o *FitOptions) Carried() []string {
	columns := slices.Concat(o.Shared.Covariates, []string{o.Weights})
	for _, block := range o.Blocks {
		columns = append(columns, block.Covariates...)
	}
	if o.Init != nil {
		columns = append(columns, o.Init.Carried()...)
	}
	return slices.DeleteFunc(columns, func(name string) bool { return name == "" || slices.Contains(o.Covariates, name) })
}

func (o *FitOptions) check() error {
	if err := o.checkInit(); err != nil {
		return err
	}
	switch {
	case o.UnlabelledWeight != nil && (o.Labels == "" || !(*o.UnlabelledWeight >= 0 && *o.UnlabelledWeight <= 1)):
		return OptionError("the weight of unlabelled rows needs a column of labels, and must be from 0 to 1")
	case o.Init == nil && o.Labels == "" && o.States < 1 || o.States < 0:
		return OptionError("give a number of states, at least 1, or labels, or a starting model")
	case o.MaxStates != 0 && o.MaxStates < o.States:
		return OptionError(fmt.Sprintf("the range of states %d-%d is empty", o.States, o.MaxStates))
	case max(o.States, o.MaxStates) > MaxFitStates:
		return OptionError(fmt.Sprintf("a search can have at most %d states; for more, start from a model with sparse edges", MaxFitStates))
	case !(o.Tolerance >= 0) || o.Starts < 0 || o.Starts > 1e6:
		return OptionError("the tolerance must be 0 or more, and the starts from 0 to a million")
	}
	return cmp.Or(o.checkStructure(), o.checkHeld(), o.checkIntervals())
}

// checkInit refuses the options that a starting model settles.
func (o *FitOptions) checkInit() error {
	switch {
	case o.Init == nil:
		return nil
	case o.States != 0 || o.MaxStates != 0 || o.Blocks != nil:
		return OptionError("a starting model fixes the states and the columns; give it or them, not both")
	case o.Shared.Chosen() != nil:
		return optionf("a starting model fixes its blocks, so the option %s cannot go with it", o.Shared.Chosen()[0])
	case o.Starts > 0:
		return OptionError("a starting model is the only start, so the option starts cannot go with it")
	case o.Init.movesHaveCovariates() && len(o.Covariates) > 0:
		return OptionError("the starting model has its covariates already; give it or them, not both")
	}
	return nil
}

func (o *FitOptions) learning() learn.Options {
	l := learn.Options{
		MaxIterations: max(cmp.Or(o.MaxIterations, 5000), 0), Tolerance: o.Tolerance, Plain: o.Plain,
		Starts: o.Starts, Seed: o.Seed, Threads: o.Threads,
	}
	if o.Progress != nil {
		l.Progress = func(states int, stage string, iteration int, logLik float64) {
			o.Progress(Progress{states, stage, iteration, logLik})
		}
	}
	return l
}
