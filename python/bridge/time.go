package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/grouping"
	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

// keyword writes an option as Python takes it.
func keyword(option, value string) string { return fmt.Sprintf("%s=%q", option, value) }

// A columnHead describes a column that comes as four arrays: whole numbers, fractions, the offsets of
// zones, and text with a NUL after each cell. Its Kind, "number", "local", "zoned" or "text", says which are used.
type columnHead struct {
	Name, Kind string
}

// column takes the next four arrays. order, if set, gives the row that stands at each place.
func (c *call) column(head columnHead, order []int) timeline.Column {
	wholes := next[int](c)
	fractions := next[float64](c)
	offsets := next[int32](c)
	text := next[byte](c)
	if head.Kind == "text" {
		cells := strings.Split(string(text), "\x00")
		cells = permuted(cells[:len(cells)-1], order)
		return timeline.Column{Name: head.Name, Rows: len(cells), Text: func(row int) string { return cells[row] }}
	}
	times := make([]timeline.Time, len(wholes))
	zones := map[int32]*time.Location{}
	for row, whole := range wholes {
		instant := time.Unix(int64(whole), int64(math.Round(fractions[row]*1e9)))
		switch {
		case math.IsNaN(fractions[row]):
		case head.Kind == "number":
			times[row] = timeline.Number(int64(whole), fractions[row])
		case head.Kind == "local":
			times[row] = timeline.Date(instant.UTC(), false)
		default:
			if zones[offsets[row]] == nil {
				zones[offsets[row]] = time.FixedZone("", int(offsets[row]))
			}
			times[row] = timeline.Date(instant.In(zones[offsets[row]]), true)
		}
	}
	return timeline.Column{Name: head.Name, Rows: len(times), Times: permuted(times, order)}
}

func permuted[T any](values []T, order []int) []T {
	if order == nil {
		return values
	}
	out := make([]T, len(order))
	for at, row := range order {
		out[at] = values[row]
	}
	return out
}

// suspectRows tells Python how much of a column checkSuspect reads, so that it need convert no more.
func suspectRows(*call) (any, error) { return grouping.MostRows, nil }

// checkSuspect refuses a column that may have taken the place of a model's sequence column.
func checkSuspect(c *call) (any, error) {
	var args struct {
		columnHead
		Lost string
	}
	if err := c.parse(&args); err != nil {
		return nil, err
	}
	var suspect grouping.Suspect
	couldNameSequences := suspect.Add(c.column(args.columnHead, nil))
	if couldNameSequences {
		return nil, grouping.Doubt(args.Lost, args.Name, keyword)
	}
	return nil, nil
}

// timeArgs say what orders a table's rows.
type timeArgs struct {
	Time, Every     *string
	Dates           timeline.DayOrder
	Columns, Unused []string
	// Option is the keyword that names the time.
	Option string
}

// choose takes what the arguments leave out from a model, which may be nil.
func (a *timeArgs) choose(m *trellis.Model) (*timeline.Choice, error) {
	r := timeline.Request{Column: a.Time, Every: a.Every, Dates: a.Dates}
	r.Spell = func(option, value string) string {
		if option == "time" {
			option = a.Option
		}
		return keyword(option, value)
	}
	if m != nil {
		r.Recorded = m.Timing()
	}
	return r.Choose(func(name string) bool { return slices.Contains(a.Columns, name) }, a.Unused)
}

// modelOf gives the model of a handle, if it has one, and the stream if it is that.
func modelOf(handle uint64) (*trellis.Model, *stream) {
	s, err := find[*stream](handle)
	if err == nil {
		return s.model, s
	}
	m, _ := find[*trellis.Model](handle)
	return m, nil
}

// timeCandidates lists the columns that arrange needs.
func timeCandidates(c *call) (any, error) {
	var args timeArgs
	if err := c.parse(&args); err != nil {
		return nil, err
	}
	m, _ := modelOf(c.handle)
	choice, err := args.choose(m)
	if err != nil {
		return nil, err
	}
	return append([]string{}, choice.Candidates...), nil
}

// arranged is a batch in the order of time.
type arranged struct {
	*timeline.Arrangement
	data *series.Batch // nil if it is the caller's own
}

type arrangeArgs struct {
	layout
	When       timeArgs
	Candidates []columnHead
	Fit        trellis.FitOptions // for its carried columns
	// OnlyDates leaves alone a column that holds anything else.
	OnlyDates bool
}

// arrange takes a batch, the row that each of its steps came from, and the candidates. If they have a time, it
// replies with a handle for fillArranged, and the sizes that this needs.
func arrange(c *call) (any, error) {
	var args arrangeArgs
	data, err := c.batch(nil, &args)
	if err != nil {
		return nil, err
	}
	order := next[int](c)
	var columns []timeline.Column
	for _, head := range args.Candidates {
		columns = append(columns, c.column(head, order))
	}
	m, s := modelOf(c.handle)
	choice, err := args.When.choose(m)
	if err != nil {
		return nil, err
	}
	o, found, err := choice.Pick(columns)
	reply := map[string]any{"warnings": []string{}}
	if choice.Warning != "" {
		reply["warnings"] = []string{choice.Warning}
	}
	if err != nil || !found || args.OnlyDates && choice.Column(columns).Kind(o) != timeline.Dates {
		return reply, err
	}
	if s != nil {
		s.Lock()
		defer s.Unlock()
		o.Coverage = &s.coverage
	}
	a, err := timeline.Arrange(data, choice.Column(columns), o)
	if fault, ok := errors.AsType[*timeline.RowError](err); ok && order != nil {
		fault.Row = order[fault.Row]
	}
	if err != nil || !a.Orders() {
		return reply, err
	}
	result := &arranged{Arrangement: a}
	if a.Rows != nil {
		args.Fit.Init = m
		result.data = a.Apply(data, args.Fit.Carried())
		reply["steps"] = len(a.Rows)
		reply["sequences"] = len(a.Sequences)
	}
	reply["handle"] = keep(result)
	reply["warnings"] = append([]string{}, a.Warnings()...)
	reply["timing"] = timingOf(a.Timing())
	return reply, nil
}

// fillArranged fills each step's row, the sequences that have steps, and the batch's three arrays.
func fillArranged(a *arranged, c *call) (any, error) {
	give(c, a.Rows)
	give(c, a.Sequences)
	give(c, a.data.Numbers.Values)
	give(c, a.data.Symbols.Codes)
	give(c, a.data.Lengths)
	return nil, nil
}

// timing is a model's, with its column.
type timing struct {
	series.Timing
	Time string `json:"time"`
}

func timingOf(t series.Timing) timing { return timing{t, t.Column} }

func withTiming(m *trellis.Model, c *call) (any, error) {
	var args struct {
		Timing   timing
		Warnings []string
	}
	if err := c.parse(&args); err != nil {
		return nil, err
	}
	args.Timing.Column = args.Timing.Time
	return keep(m.WithTiming(args.Timing.Timing, args.Warnings...)), nil
}

// noteTimes records the times of a batch that the stream has taken in. Where it was all skipped, there is none.
func noteTimes(s *stream, c *call) (any, error) {
	var args struct {
		layout
		Arranged uint64
	}
	data, invalid := c.batch(s.model, &args)
	a, err := find[*arranged](args.Arranged)
	if err != nil {
		return nil, err
	}
	a.Commit()
	if len(a.Times) == 0 {
		return nil, nil
	}
	if invalid == nil {
		s.coverage.Note(a.Timeline, data, a.Times)
	}
	return nil, invalid
}
