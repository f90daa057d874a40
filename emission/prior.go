package emission

import (
	"fmt"
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

// A Prior is a set of prior counts and observations, which learning adds to the data. [Worth] makes a simple one.
//
// Each table has a row for each state, or one row for all. A row has a value for each column, or
// one for all. A table that is absent is zeros, and one that a family cannot use is an error.
//
// The priors of hmmlearn map as follows, for d columns and k components. Its tables are first
// broadcast to their whole shape, so a scalar covars_prior fills a matrix, not only its diagonal.
//
//	emissionprob_prior, weights_prior   Counts = prior - 1
//	means_prior, means_weight           Mean, MeanWeight
//	lambdas_prior, lambdas_weight       Events, Exposure, with Apportioned
//	GaussianHMM   diag, spherical       Squares = covars_prior      SquaresWeight = max(covars_weight - 1, 0)
//	              full, tied            Squares = covars_prior      SquaresWeight = max(covars_weight - d, 0)
//	GMMHMM, with  diag                  Squares = 2 covars_weight   SquaresWeight = 2 covars_prior + 3
//	AboutOldMean  spherical             Squares = 2 covars_weight/d SquaresWeight = 2 (covars_prior + 1)/d + 1
//	              full                  Squares = covars_prior      SquaresWeight = covars_weight + d + 2
//	              tied                  Squares = covars_prior      SquaresWeight = covars_weight + d + k + 1
type Prior struct {
	// Pseudocount is added to the count of each outcome of categorical, multinomial, bernoulli and
	// binomial, and of each component of a mixture. Other families ignore it.
	Pseudocount float64 `json:"pseudocount,omitempty"`
	// Counts is added likewise, and is state × outcome; bernoulli's and binomial's outcomes are failure
	// and success. A value can be as low as -1, and a count that would end below 0 is 0.
	Counts [][]float64 `json:"counts,omitempty"`

	// Mean draws a Gaussian mean towards it, as MeanWeight observations would. For a mixture, the rows
	// of these four tables are the components of one state after another; lognormal's are in logs.
	// With cov, the columns of a state have one weight.
	Mean       [][]float64 `json:"mean,omitempty"`
	MeanWeight [][]float64 `json:"mean_weight,omitempty"`
	// A variance is (Squares + MeanWeight (mean - Mean)² + Σ (x - mean)²) / (SquaresWeight + Σ 1).
	// With cov, a row of Squares is a diagonal, or a whole matrix row by row. A tied covariance takes
	// these two once, from the first of the rows that share it. A spherical one adds up its columns'.
	Squares       [][]float64 `json:"squares,omitempty"`
	SquaresWeight [][]float64 `json:"squares_weight,omitempty"`
	// AboutOldMean measures the data's spread from the mean before the update, not after. It ends at
	// the same place, but beside a MeanWeight a single step may lower the objective.
	AboutOldMean bool `json:"about_old_mean,omitempty"`

	// A Poisson rate is (Events + Σ x) / (Exposure + Σ 1).
	Events   [][]float64 `json:"events,omitempty"`
	Exposure [][]float64 `json:"exposure,omitempty"`
	// Apportioned multiplies both by the state's share of the data. No fixed prior does that, so
	// LogPrior leaves them out, and an update may lower the objective.
	Apportioned bool `json:"apportioned,omitempty"`
}

// Worth is a prior that gives each state so many more observations that are typical of the data, so that
// units change nothing. profiles has an entry for each of the block's fields. The prior is zero for a
// [Family] that has no Worth.
func Worth(observations float64, b Block, profiles []series.Profile) Prior {
	family, err := Lookup(b.Spec().Family())
	if err != nil || family.Worth == nil || observations == 0 || len(profiles) < len(b.Fields()) {
		return Prior{}
	}
	return family.Worth(observations, Request{Profiles: profiles[:len(namesOf(b.Fields()))]})
}

// A constraint makes a family's own Update obey a prior and fixed parameters. Its functions may be nil.
type constraint struct {
	// adjustStats rewrites statistics so that Update gives the best values for the parameters not fixed.
	adjustStats func(b Block, stats []float64)
	logPrior    func(b Block) float64
	// priorGradient is the gradient of logPrior, laid out as b.Parameters().
	priorGradient func(b Block) []float64
}

// A constrainable block can take a prior, or needs other statistics when a parameter is fixed.
type constrainable interface {
	// constrain reads the tables that it can use, which takes them out of p.
	constrain(fixed map[string]bool, p *priorTables) (constraint, error)
}

func newConstraint(b Block, fixed map[string]bool, p priorTables) (c constraint, err error) {
	if !priorWeight.allows(p.Pseudocount) {
		return c, fault("pseudocount", "is %v, and must be %s", p.Pseudocount, priorWeight.wants)
	}
	if own, ok := b.(constrainable); ok {
		c, err = own.constrain(fixed, &p)
		if err != nil {
			return c, err
		}
	}
	if left := p.firstTable(); left != "" {
		return c, fault(left, "is a prior that this %s block cannot take", b.Spec().Family())
	}
	return c, nil
}

// firstTable names the first of a prior's tables that has any rows, and is empty if none has.
func (p *Prior) firstTable() string {
	names := []string{"counts", "mean", "mean_weight", "squares", "squares_weight", "events", "exposure"}
	for i, table := range [][][]float64{p.Counts, p.Mean, p.MeanWeight, p.Squares, p.SquaresWeight, p.Events, p.Exposure} {
		if len(table) > 0 {
			return names[i]
		}
	}
	return ""
}

func (p *Prior) isZero() bool {
	return p.Pseudocount == 0 && !p.AboutOldMean && !p.Apportioned && p.firstTable() == ""
}

var (
	priorWeight = upTo(1e100)
	priorCount  = bound{allows: func(x float64) bool { return x >= -1 && x <= 1e100 }, wants: "from -1 to 1e100"}
)

// priorTables reads a prior for the states that learn.
type priorTables struct {
	Prior
	rows  int   // of a whole table
	picks []int // the rows wanted
}

// take checks one of p's tables and removes it. It gives the wanted rows in full, end to end.
func (p *priorTables) take(field string, table *[][]float64, columns int, b bound) ([]float64, error) {
	rows := slices.Clone(*table)
	*table = nil
	switch len(rows) {
	case 0:
		return make([]float64, len(p.picks)*columns), nil
	case 1:
		rows = slices.Repeat(rows, p.rows)
	}
	for j, values := range rows {
		if len(values) == 1 {
			rows[j] = slices.Repeat(values, columns)
		}
	}
	flat, err := flatten(field, rows, p.rows, "state (in a mixture's Gaussian tables, each component), or one for all", columns, b)
	if err != nil {
		return nil, fmt.Errorf("the prior's %w", err)
	}
	return picked(flat, columns, p.picks), nil
}
