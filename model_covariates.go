package trellis

import (
	"fmt"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/covariate"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// MaxCovariateStates is the most states whose moves can depend on covariates.
const MaxCovariateStates = 64

// varying makes the moves depend on the spec's covariates. Without Effects they begin at zero.
func (s *Spec) varying(moves *transition.Matrix) (transition.Moves, error) {
	if len(s.Covariates) == 0 && len(s.Effects) == 0 {
		return moves, nil
	}
	design, err := covariate.New(s.Covariates)
	if err != nil {
		return nil, fault("covariates", "%v", err)
	}
	n, features := len(s.States), design.Names[1:]
	if err := checkLogitSize(n, design); err != nil {
		return nil, err
	}
	if s.Effects == nil {
		return transition.NewLogit(moves, design, nil), nil
	}
	if len(s.Effects) != len(features) {
		return nil, fault("effects", "has %d tables, and needs %d: one for each feature of the covariates (%s)", len(s.Effects), len(features), series.List(features))
	}
	var effects []float64
	for f, table := range s.Effects {
		flat := slices.Concat(table...)
		if len(table) != n || slices.ContainsFunc(table, func(row []float64) bool { return len(row) != n }) {
			return nil, fault(fmt.Sprintf("effects[%d]", f), "needs %d rows of %[1]d values, as transition has", n)
		}
		if slices.ContainsFunc(flat, func(v float64) bool { return !(math.Abs(v) <= covariate.Largest) }) {
			return nil, fault(fmt.Sprintf("effects[%d]", f), "must hold numbers from -%g to %[1]g", covariate.Largest)
		}
		effects = append(effects, flat...)
	}
	return transition.NewLogit(moves, design, effects), nil
}

func checkLogitSize(states int, design *covariate.Design) error {
	const mostStats = 1 << 24
	if states > MaxCovariateStates || transition.LogitStatsSize(states, design.Features()) > mostStats {
		return fault("covariates", "%d features on %d states are too many; the limit is %d states, and fewer with many features", design.Features()-1, states, MaxCovariateStates)
	}
	return nil
}

// Features names those of the covariates that the moves depend on, in the order of [Spec] Effects.
func (m *Model) Features() []string {
	logit, ok := m.core.Moves.(*transition.Logit)
	if !ok {
		return nil
	}
	return slices.Clone(logit.Design.Names[1:])
}

func (m *Model) movesHaveCovariates() bool { return len(m.core.Moves.Fields()) > 0 }

// given lists the columns that the model is conditioned on.
func given(schema *series.Schema) []string {
	columns := schema.Given().Observed().Empty()
	return slices.Concat(columns.Numbers.Columns, columns.Symbols.Columns)
}

// checkGiven refuses a column that would explain itself.
func checkGiven(schema *series.Schema) error {
	covariates := given(schema)
	for _, f := range slices.Concat(schema.Numbers, schema.Symbols) {
		if f.Modelled() && slices.Contains(covariates, f.Name) {
			return fault("covariates", "column %s is modelled too; a column is either explained or given", series.Quote(f.Name))
		}
	}
	return nil
}

// Transitions gives P(next is j | now is i) at [i][j], for the move into a row of the data.
func (m *Model) Transitions(data *series.Batch, row int) ([][]float64, error) {
	if row < 0 || row >= data.Steps() {
		return nil, series.ShapeError(fmt.Sprintf("the data have %d rows, and no row %d", data.Steps(), row))
	}
	step, err := m.core.Schema.Arrange(data.Slice(row, row+1))
	if err == nil {
		err = m.core.Schema.Check(step)
	}
	if err != nil {
		return nil, err
	}
	return m.core.MovesInto(step, 0).Table(), nil
}
