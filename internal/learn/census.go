package learn

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/covariate"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// A Census counts the rows that add to the likelihood: those with a label, or with a modelled value and
// all its lags. Those of different data merge by addition.
type Census struct {
	Rows, Weight             float64
	Labelled, LabelledWeight float64 // the part of those that has a label
}

// censusSize is the length of what values gives.
const censusSize = 4

// values lists the counts, to be sent with statistics.
func (c Census) values() []float64 { return []float64{c.Rows, c.Weight, c.Labelled, c.LabelledWeight} }

// Add counts the rows of arranged data.
func (c *Census) Add(layout *engine.Layout, data *series.Batch) {
	columns := modelledColumns(layout)
	for t := range data.Steps() {
		numbers, codes := rowOf(data, t)
		weight := layout.Weight(data, t)
		labelled := layout.Labelled && layout.Label(data, t) != series.Missing
		if weight == 0 || !labelled && !anyPresent(columns, numbers, codes) {
			continue
		}
		c.Rows++
		c.Weight += weight
		if labelled {
			c.Labelled++
			c.LabelledWeight += weight
		}
	}
}

// Counted gives the rows and their weight, where an unlabelled one counts for so much.
func (c Census) Counted(unlabelled float64) (rows int, weight float64) {
	if unlabelled == 0 {
		return int(c.Labelled), c.LabelledWeight
	}
	return int(c.Rows), c.LabelledWeight + unlabelled*(c.Weight-c.LabelledWeight)
}

// rowOf gives the values of one row.
func rowOf(data *series.Batch, row int) (numbers []float64, codes []int32) {
	d, k := len(data.Numbers.Columns), len(data.Symbols.Columns)
	return data.Numbers.Values[row*d:][:d], data.Symbols.Codes[row*k:][:k]
}

// A modelledColumn says where a column and its lags lie in an arranged row.
type modelledColumn struct {
	name    string
	numbers []int
	symbol  int // if it has no numbers
}

func modelledColumns(layout *engine.Layout) (columns []modelledColumn) {
	schema := &layout.Schema
	fields := map[string][]int{}
	for i, f := range schema.Numbers {
		fields[f.Name] = append(fields[f.Name], i)
	}
	for _, f := range schema.Numbers {
		if f.Modelled() {
			columns = append(columns, modelledColumn{name: f.Name, numbers: fields[f.Name]})
		}
	}
	for i, f := range schema.Symbols {
		if f.Modelled() && i != layout.LabelField {
			columns = append(columns, modelledColumn{name: f.Name, symbol: i})
		}
	}
	return columns
}

func (c *modelledColumn) present(numbers []float64, codes []int32) bool {
	for _, i := range c.numbers {
		if math.IsNaN(numbers[i]) {
			return false
		}
	}
	return c.numbers != nil || codes[c.symbol] != series.Missing
}

func anyPresent(columns []modelledColumn, numbers []float64, codes []int32) bool {
	for i := range columns {
		if columns[i].present(numbers, codes) {
			return true
		}
	}
	return false
}

var errEnough = errors.New("the rest of the data can change nothing")

// CheckUsable refuses a column of which no row adds to the likelihood.
func (f *Fitter) CheckUsable() error {
	unused := modelledColumns(f.like.Layout)
	err := f.source.Each(func(data *series.Batch) error {
		for t := range data.Steps() {
			if f.like.Weight(data, t) == 0 {
				continue
			}
			numbers, codes := rowOf(data, t)
			unused = slices.DeleteFunc(unused, func(c modelledColumn) bool { return c.present(numbers, codes) })
			if len(unused) == 0 {
				return errEnough
			}
		}
		return nil
	})
	switch {
	case errors.Is(err, errEnough):
		return nil
	case err != nil:
		return err
	case len(unused[0].numbers) > 1:
		return &series.ColumnError{Column: unused[0].name, Reason: "has no row with all the earlier values that its family needs; lower the order, or take a family without lags"}
	}
	return &series.ColumnError{Column: unused[0].name, Reason: "has no values to learn from in the rows that have any weight"}
}

// aliased counts the features of some covariates that follow from the others in all the data. Of data
// that lie elsewhere, a sample cannot tell.
func (f *Fitter) aliased(fields []series.Field) (count int, err error) {
	design, numbers, symbols := f.designOf(fields)
	if design == nil || !f.Local() {
		return 0, nil
	}
	products := mat.NewSymDense(design.Features(), nil)
	var origin, features, values []float64
	var codes []int32
	rows := 0
	due := 4 * design.Features() // the rows after which to look again
	err = f.source.Each(func(data *series.Batch) error {
		for t := range data.Steps() {
			allNumbers, allCodes := rowOf(data, t)
			values = pick(values[:0], allNumbers, numbers)
			codes = pick(codes[:0], allCodes, symbols)
			features = design.Row(features[:0], values, codes)
			if origin == nil {
				origin = slices.Clone(features)
			}
			for i := 1; i < len(features); i++ { // so that a large offset cannot pass for the constant
				features[i] -= origin[i]
			}
			products.SymRankOne(products, 1, mat.NewVecDense(len(features), features))
			rows++
			if rows < due {
				continue
			}
			if covariate.Aliased(products) == 0 {
				return errEnough
			}
			due *= 4
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return 0, nil
	}
	return covariate.Aliased(products), err
}

// designOf gives the design of the covariates among some fields, if there are any, and their places in a row.
func (f *Fitter) designOf(fields []series.Field) (design *covariate.Design, numbers, symbols []int) {
	var covariates []series.Covariate
	for _, field := range fields {
		if !field.Given {
			continue
		}
		covariates = append(covariates, series.Covariate{Column: field.Name, Symbols: field.Symbols})
		same := func(other series.Field) bool {
			return other.Name == field.Name && slices.Equal(other.Symbols, field.Symbols)
		}
		if field.Symbols == nil {
			numbers = append(numbers, slices.IndexFunc(f.like.Schema.Numbers, same))
		} else {
			symbols = append(symbols, slices.IndexFunc(f.like.Schema.Symbols, same))
		}
	}
	if covariates != nil {
		design, _ = covariate.New(covariates) // the model has checked them
	}
	return design, numbers, symbols
}

func pick[T any](out, row []T, places []int) []T {
	for _, i := range places {
		out = append(out, row[i])
	}
	return out
}

// determined counts the free parameters of an evaluated model that the data can determine.
func (f *Fitter) determined(e *evaluation) (int, error) {
	m := e.model
	count := f.rules.freedom(m)
	for b, block := range m.Blocks {
		aliased, err := f.aliased(block.Fields())
		if err != nil {
			return 0, err
		}
		count -= emission.Undetermined(block, f.profiles[b], aliased)
	}
	if f.rules.HoldMoves {
		return count, nil
	}
	aliased, err := f.aliased(m.Moves.Fields())
	if err != nil {
		return 0, err
	}
	features := m.Moves.Freedom()/max(m.Moves.Typical().Freedom(), 1) - aliased
	moves := 0
	for from := range m.States {
		begin, end := m.Moves.Typical().Slots(from)
		if e.couldLeave(from) {
			moves += features * prob.Freedom(m.Moves.Typical().Probs[begin:end])
		}
	}
	if f.rules.Start == Stationary { // the first rows are evidence of the stationary distribution
		moves = max(moves, min(m.Moves.Freedom(), m.States-1))
	}
	return count - m.Moves.Freedom() + moves, nil
}

// couldLeave reports whether the data could show a state's moves. They cannot if it only ends sequences.
// A state that a fit leaves unvisited is no saving, so it counts unless no state has a move.
func (e *evaluation) couldLeave(state int) bool {
	if e.visits[state] <= unvisited {
		return slices.Max(e.departures) > unvisited
	}
	return e.departures[state] > unvisited
}
