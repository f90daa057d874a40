package timeline

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/trellis-hmm/trellis/series"
)

// Options say how a column of times is to be taken.
type Options struct {
	// Inferred says that nobody named the column. Its dates may then run forwards or backwards, but not both
	// ways, and bare numbers only raise a doubt.
	Inferred bool
	// Dates settles the order of day and month.
	Dates DayOrder
	// Every, if set, is the span between rows, so that an absent row is a missing step. See [ParseSpan].
	Every string
	// Live says that the rows cannot be sorted, because more are on their way.
	Live bool
	// Coverage, if set, is what a filter has taken in so far.
	Coverage *Coverage

	// Number, if set, reads a number that is not written as in Go.
	Number func(text string) (float64, bool)
	// BadRow, if set, is told of a row without a time, or of one that comes late where rows are Live. It
	// then has no time, and stays where it is.
	BadRow func(*RowError)
	// Spell, if set, writes the options that errors and warnings name. By default they name the fields of Go.
	Spell Speller
}

// A RowError reports a fault in the times. Its Row counts all that were read, from 0.
type RowError struct {
	Row            int
	Column, Reason string
}

func (e *RowError) Error() string {
	return fmt.Sprintf("row %d, column %s: %s", e.Row, series.Quote(e.Column), e.Reason)
}

// An OptionError reports options that do not suit the times.
type OptionError string

func (e OptionError) Error() string { return string(e) }

// A Timeline follows one column of times through some data, in bounded memory. [Timeline.Read] takes the
// rows as they stand, [Timeline.Verdict] says whether they must be sorted, and [Timeline.Walk] takes them
// in the order of time.
type Timeline struct {
	Options
	column string
	parser parser
	every  Span

	ids       map[string]int32
	sequences []sequence
	rows      int
	survey
	gaps gapTally
	// replayed says that the rows began before a saved time, so they repeat old ones.
	replayed bool
	skipped  int
}

type sequence struct {
	name string
	trend
	skipping
	walked Time // the latest in the order of time
}

// New returns the timeline of a column, given its first rows.
func New(first Column, o Options) (*Timeline, error) {
	t := &Timeline{Options: o, column: first.Name, parser: parser{kind: first.Kind(o), number: o.Number}, ids: map[string]int32{}}
	t.dayOrder = o.Dates
	t.swaps = map[int64]int16{}
	if o.Coverage != nil {
		t.dayOrder = cmp.Or(o.Dates, o.Coverage.dayOrder)
		t.replayed = o.Coverage.replayed
	}
	if o.Dates != "" && o.Dates != DayFirst && o.Dates != MonthFirst {
		return nil, OptionError(fmt.Sprintf("the order of dates is %s, and must be dmy or mdy", series.Quote(string(o.Dates))))
	}
	if t.parser.kind == 0 {
		return nil, t.fault(0, "%s is no date, time or number; write dates as 2024-01-31", series.Quote(first.Cell(0)))
	}
	if o.Every == "" {
		return t, nil
	}
	var err error
	t.every, err = ParseSpan(o.Every)
	switch {
	case err != nil:
		return nil, OptionError(err.Error())
	case !t.every.suits(t.parser.kind):
		return nil, OptionError(fmt.Sprintf("%s does not suit column %s: dates need a unit, as in 1d, and bare numbers take none", o.Spell.Set(everyOption, o.Every), series.Quote(t.column)))
	}
	return t, nil
}

func (t *Timeline) fault(row int, format string, args ...any) *RowError {
	return &RowError{row, t.column, fmt.Sprintf(format, args...)}
}

// onlyWatched reports whether the column is no more than a guess at a time, which orders nothing.
func (t *Timeline) onlyWatched() bool { return t.Inferred && t.parser.kind != Dates }

// Orders reports whether the column is taken as the time. Otherwise it is only watched for a doubt.
func (t *Timeline) Orders() bool { return !t.onlyWatched() }

// ID numbers a sequence, in order of appearance.
func (t *Timeline) ID(name string) int32 {
	id, known := t.ids[name]
	if !known {
		id = int32(len(t.sequences))
		name = strings.Clone(name)
		t.ids[name] = id
		saved := t.Coverage.of(name)
		t.sequences = append(t.sequences, sequence{name: name, skipping: saved.skipping, walked: saved.last})
	}
	return id
}

// Name is that of a numbered sequence.
func (t *Timeline) Name(id int32) string { return t.sequences[id].name }
