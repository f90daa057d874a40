package trellis

import (
	"fmt"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/learn"
	"github.com/trellis-hmm/trellis/series"
)

// HeldTo returns the model with one more column of symbols, which names each step's state where that
// is known. Its queries allow only the paths that agree, and its scores are those of the data and the
// labels together. Its Spec and its file are the same as m's.
func (m *Model) HeldTo(column string) (*Model, error) {
	if err := unused(column, "labels", m.free().Schema); err != nil {
		return nil, err
	}
	held := m.core.Annotated(engine.Annotations{Labels: column, LabelNames: m.states})
	return &Model{held, m.states, m.sequence, m.timing, m.fit}, nil
}

// free is the model without the columns of labels and weights.
func (m *Model) free() *engine.Model { return freed(m.core) }

func freed(core *engine.Model) *engine.Model { return core.Annotated(engine.Annotations{}) }

func unused(column, role string, schema series.Schema) error {
	if slices.ContainsFunc(slices.Concat(schema.Numbers, schema.Symbols), func(f series.Field) bool { return f.Name == column }) {
		return &series.ColumnError{Column: column, Reason: "is part of the model, so it cannot hold the " + role + " too"}
	}
	return nil
}

// labels is what a column of them shows.
type labels struct {
	names  []string // in order of appearance
	hidden bool     // some steps have none
}

func surveyLabels(source learn.Source, column string) (l labels, err error) {
	var seen []bool
	err = source.Each(func(data *series.Batch) error {
		at, err := data.Find(column, true)
		if err != nil {
			return err
		}
		alphabet := data.Symbols.Alphabets[at]
		seen = append(seen, make([]bool, len(alphabet)-len(seen))...)
		for row := range data.Steps() {
			code := data.Symbols.Codes[row*len(data.Symbols.Columns)+at]
			if code < 0 || int(code) >= len(alphabet) || alphabet[code] == "" {
				l.hidden = true
			} else if !seen[code] {
				seen[code] = true
				l.names = append(l.names, alphabet[code])
			}
		}
		return nil
	})
	if err != nil {
		return l, err
	}
	for _, name := range source.UnseenSymbols(column) {
		if len(l.names) <= MaxFitStates && !slices.Contains(l.names, name) {
			l.names = append(l.names, name)
		}
	}
	switch {
	case len(l.names) == 0:
		err = &series.ColumnError{Column: column, Reason: "has no labels; leave it out, and give a number of states"}
	case len(l.names) > MaxFitStates:
		err = &series.ColumnError{Column: column, Reason: fmt.Sprintf("has %d different labels, and a fit can have %d states", len(l.names), MaxFitStates)}
	}
	return l, err
}

// states names n states: by the labels, and the rest by number.
func (l labels) states(n int) []string {
	states := slices.Clone(l.names)
	for number := len(states) + 1; len(states) < n; number++ {
		if name := fmt.Sprint("s", number); !slices.Contains(l.names, name) {
			states = append(states, name)
		}
	}
	return states
}
