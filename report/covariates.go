package report

import (
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

const mostCovariates = 4

// covariates lists the first columns that the model is conditioned on. They have tracks, but no fit.
func (a *analysis) covariates() (columns []column) {
	given := a.model.Schema().Given()
	for _, field := range slices.Concat(given.Numbers, given.Symbols) {
		if len(columns) < mostCovariates {
			columns = append(columns, newColumn(source{analysis: a, field: field}))
		}
	}
	return columns
}

// An effect is how the transitions change along one covariate, with any others at their centres.
type effect struct {
	Name        string        `json:"name"`
	Values      []float64     `json:"values,omitempty"`
	Symbols     []string      `json:"symbols,omitempty"`
	Transitions [][][]float64 `json:"transitions"` // a matrix for each of those
}

func (a *analysis) effects() (effects []effect, err error) {
	const mostStates, mostSymbols, points = 8, 12, 40
	if len(a.groupOf) > mostStates {
		return nil, nil
	}
	covariates := a.model.Spec().Covariates
	for _, c := range covariates[:min(len(covariates), mostCovariates)] {
		e := effect{Name: clip(c.Column)}
		row := a.centredRow(covariates)
		at, _ := row.Find(c.Column, c.Symbols != nil)
		count := points + 1
		var least, most float64
		if c.Symbols != nil {
			count = min(len(c.Symbols), mostSymbols)
		} else {
			least, most = extent(&a.data.Numbers, at)
		}
		for k := range count {
			if c.Symbols != nil {
				row.Symbols.Codes[at] = int32(slices.Index(row.Symbols.Alphabets[at], c.Symbols[k]))
				e.Symbols = append(e.Symbols, clip(c.Symbols[k]))
			} else {
				row.Numbers.Values[at] = least + (most-least)*float64(k)/points
				e.Values = append(e.Values, row.Numbers.Values[at])
			}
			matrix, err := a.model.Transitions(row, 0)
			if err != nil {
				return nil, err
			}
			for _, probs := range matrix {
				for j, p := range probs {
					probs[j] = rounded(p, 4)
				}
			}
			e.Transitions = append(e.Transitions, matrix)
		}
		effects = append(effects, e)
	}
	return effects, nil
}

// centredRow is a copy of the first row, with every feature at 0.
func (a *analysis) centredRow(covariates []series.Covariate) *series.Batch {
	row := a.model.Schema().Empty()
	row.Append(a.data.Slice(0, 1))
	for _, c := range covariates {
		at, _ := row.Find(c.Column, c.Symbols != nil)
		if c.Symbols != nil {
			row.Symbols.Codes[at] = int32(slices.Index(row.Symbols.Alphabets[at], c.Symbols[0]))
		} else {
			row.Numbers.Values[at] = c.Centre
		}
	}
	return row
}

func extent(numbers *series.Numbers, column int) (least, most float64) {
	least, most = numbers.Values[column], numbers.Values[column]
	for at := column; at < len(numbers.Values); at += len(numbers.Columns) {
		least = min(least, numbers.Values[at])
		most = max(most, numbers.Values[at])
	}
	return least, most
}

// conditions says at which covariates the transitions on the page apply, and where a sequence must end.
func (a *analysis) conditions() (sentences []string) {
	spec := a.model.Spec()
	var centres []string
	for _, c := range spec.Covariates {
		if c.Symbols != nil {
			centres = append(centres, clip(c.Column)+" is "+clip(c.Symbols[0]))
		} else {
			centres = append(centres, clip(c.Column)+" is "+decimal(rounded(c.Centre, 6)))
		}
	}
	if centres != nil {
		sentences = append(sentences, "These chances, and the expected stays, hold where "+listed(centres, "and")+".")
	}
	if spec.End != nil {
		sentences = append(sentences, "A sequence must end in "+series.List(spec.End)+".")
	}
	return sentences
}
