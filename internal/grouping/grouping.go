// Package grouping notices data whose sequence column may have been renamed.
package grouping

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

// MostRows is how many rows of a column are looked at.
const MostRows = 1 << 18

// A Suspect is an unmodelled column that could name sequences: one of text or whole numbers that repeat.
type Suspect struct {
	seen    map[string]bool
	rows    int
	cleared bool
}

// Cleared reports whether the column has shown that it names no sequences, or has been looked at enough.
func (s *Suspect) Cleared() bool { return s.cleared || s.rows >= MostRows }

// Add takes the column's next rows, and reports whether it could name sequences.
func (s *Suspect) Add(c timeline.Column) (could bool) {
	if s.seen == nil {
		s.seen = map[string]bool{}
		s.cleared = c.Name == "true_state" || timeline.IsTime(c)
	}
	for row := 0; row < c.Rows && !s.Cleared(); row++ {
		s.rows++
		text := c.Cell(row)
		if slices.Contains([]string{"", "NA", "NaN", "nan", "null"}, text) {
			continue
		}
		x, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
		s.cleared = err == nil && x != math.Floor(x)
		could = could || s.seen[text]
		s.seen[strings.Clone(text)] = true
	}
	return could && !s.cleared
}

// Doubt is the error for data that lack a model's sequence column, and have a suspect. spell writes an
// option as the user would.
func Doubt(recorded, suspect string, spell func(option, value string) string) error {
	return &series.ColumnError{Column: recorded, Reason: fmt.Sprintf(
		"told the model's sequences apart, and the data lack it, but have %s; if that names them give %s, and if the rows are one sequence, %s",
		series.Quote(suspect), spell("sequence", suspect), spell("sequence", ""))}
}
