// Package explain works through the algorithms on one sequence, with the numbers filled in, for
// checking by hand. The tables are those of [trellis.Model.Tables].
package explain

import (
	"cmp"
	"fmt"
	"math"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/binding"
	"github.com/trellis-hmm/trellis/series"
)

// The limits on a lesson. A table has a column for each state, and a row for each step of the window.
const (
	MaxStates = 32
	MaxSteps  = 1000
)

// Options pick what to show. The zero value is the beginning of the first sequence.
type Options struct {
	Sequence string
	// The window begins at step From, counted from 1, and has Steps steps: by default 12. Its numbers
	// are those of the whole sequence.
	From, Steps int
	// Digits is the number of significant digits, by default 5.
	Digits int
}

// A Lesson is the working for one sequence.
type Lesson struct {
	model         *trellis.Model
	spec          trellis.Spec
	data          *series.Batch // the one sequence
	sequences     int           // in all the data
	from          int           // the window, as rows from 0
	to            int
	digits        int
	tables        *trellis.Tables
	filter        trellis.Posteriors
	path          trellis.Path
	learned       *trellis.Model // by one iteration
	learnedLogLik float64
}

// New does the working. A bad option is a [trellis.OptionError].
func New(m *trellis.Model, data *series.Batch, o Options) (*Lesson, error) {
	l := &Lesson{model: m, spec: m.Spec(), sequences: data.Sequences(), digits: cmp.Or(o.Digits, 5)}
	if n := len(l.spec.States); n > MaxStates {
		return nil, fmt.Errorf("the model has %d states, and worked tables have room for %d", n, MaxStates)
	}
	if o.From < 0 || o.Steps < 0 || o.Steps > MaxSteps || o.Digits < 0 || o.Digits > 17 {
		return nil, trellis.OptionError(fmt.Sprintf("the window begins at step 1 or later and has at most %d steps, and numbers have at most 17 digits", MaxSteps))
	}
	data, err := m.Schema().Arrange(data)
	if err != nil {
		return nil, err
	}
	first, err := l.pick(data, o.Sequence)
	if err != nil {
		return nil, err
	}
	l.from = max(o.From, 1) - 1
	if l.from >= l.data.Steps() {
		return nil, trellis.OptionError(fmt.Sprintf("the window begins at step %d, and sequence %s ends at step %d", o.From, series.Quote(l.data.Name(0)), l.data.Steps()))
	}
	l.to = min(l.from+cmp.Or(o.Steps, 12), l.data.Steps())
	if err := l.solve(); err != nil {
		if place := series.PlaceOf(err); place != nil {
			place.Row += first
		}
		return nil, err
	}
	return l, nil
}

// pick takes a sequence out of the data, and gives its first row.
func (l *Lesson) pick(data *series.Batch, name string) (first int, err error) {
	var names []string
	for i, end := range data.Ends(nil) {
		if name == "" || name == data.Name(i) {
			l.data = data.Slice(first, end)
			l.data.Names = []string{data.Name(i)}
			return first, nil
		}
		names = append(names, data.Name(i))
		first = end
	}
	return 0, trellis.OptionError(fmt.Sprintf("there is no sequence %s; the data have %s", series.Quote(name), series.List(names)))
}

func (l *Lesson) solve() (err error) {
	l.tables, err = l.model.Tables(l.data)
	if err != nil {
		return err
	}
	l.filter, err = l.model.Filter(l.data)
	if err != nil {
		return err
	}
	l.path, err = l.model.Decode(l.data)
	if err != nil {
		return err
	}
	l.learned, _, err = binding.Reestimate(new(trellis.Workspace), l.model, l.data)
	if err != nil {
		return err
	}
	scores, err := l.learned.Score(l.data)
	l.learnedLogLik = scores.Total
	return err
}

// transition gives the matrix that leads into a step.
func (l *Lesson) transition(row int) [][]float64 {
	matrix, _ := l.model.Transitions(l.data, row) // This cannot fail, because solve has accepted the row.
	return matrix
}

// observed is what was seen at a step. A gap is a question mark.
func (l *Lesson) observed(row int) (values []string) {
	step := l.data.Slice(row, row+1)
	for _, x := range step.Numbers.Values {
		if math.IsNaN(x) {
			values = append(values, "?")
		} else {
			values = append(values, decimal(x))
		}
	}
	for i, code := range step.Symbols.Codes {
		alphabet := step.Symbols.Alphabets[i]
		switch {
		case code == series.Missing:
			values = append(values, "?")
		case alphabet[code] == " ":
			values = append(values, "␣")
		default:
			values = append(values, alphabet[code])
		}
	}
	return values
}
