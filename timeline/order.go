package timeline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

// A survey is what the rows have shown so far, in the order of the file.
type survey struct {
	dayOrder DayOrder
	// While that is not known there are two readings, with the month first and with the day first.
	readings [2]reading
	// unclear is the first row on which they differ. swaps has how far they do for each day that can be read
	// both ways, of which a year has at most 144.
	unclear *citedRow
	swaps   map[int64]int16

	absent *citedRow // the first row without a time
	tied   bool
}

// A citedRow is a row to name in a message.
type citedRow struct {
	row  int
	text string
}

// A reading has the first row at which a sequence goes forwards, backwards, and both ways.
type reading struct{ rises, falls, turns *citedRow }

// A trend is the same for one sequence.
type trend struct {
	last         Time
	direction    int // of the latest step that moved
	rises, falls [2]bool
}

// Read takes the next rows of the file, whose sequences the batch gives, and appends their times. After a
// fault it gives those of the rows before it.
func (t *Timeline) Read(times []Time, c Column, batch *series.Batch) ([]Time, error) {
	first, before := t.rows, len(times)
	row := 0
	var fault *RowError
	for run, end := range batch.Ends(nil) {
		s := &t.sequences[t.ID(batch.Name(run))]
		for ; row < end && fault == nil; row++ {
			var now Time
			now, fault = t.timeOf(c, row)
			if t.BadRow != nil && t.isLate(&s.trend, now) {
				t.BadRow(t.fault(t.rows, "%s is earlier than the row before it", series.Quote(c.Cell(row))))
				now = Time{}
			}
			if now.form != 0 {
				now = t.follow(&s.trend, now, c, row)
			}
			times = append(times, now)
			t.rows++
		}
	}
	if t.Live && !t.onlyWatched() {
		fault = earliest(fault, t.liveFault())
	}
	if fault != nil {
		return times[:before+max(fault.Row-first, 0)], fault
	}
	return times, nil
}

func earliest(a, b *RowError) *RowError {
	if a == nil || b != nil && b.Row < a.Row {
		return b
	}
	return a
}

func (t *Timeline) cite(c Column, row int) *citedRow {
	return &citedRow{t.rows, series.Quote(c.Cell(row))}
}

func (t *Timeline) timeOf(c Column, row int) (now Time, fault *RowError) {
	var shown DayOrder
	if c.Text == nil {
		now = c.Times[row]
	} else {
		now, shown = t.parser.parse(c.Text(row))
	}
	if now.form == 0 && t.absent == nil {
		t.absent = t.cite(c, row)
	}
	switch {
	case now.form == 0 && (!t.Inferred || t.Every != ""):
		fault = t.absentFault(t.cite(c, row))
		if t.BadRow == nil {
			return now, fault
		}
		t.BadRow(fault)
	case shown == "" || shown == eitherFirst:
	case t.dayOrder == "":
		t.dayOrder = shown
	case shown != t.dayOrder:
		return Time{}, t.fault(t.rows, "%s cannot be read as %s, which the other dates are; write them all one way", series.Quote(c.Cell(row)), t.dayOrder)
	}
	if now.swap != 0 && t.unclear == nil {
		t.unclear = t.cite(c, row)
	}
	if t.dayOrder == "" && shown == eitherFirst {
		t.swaps[now.day()] = now.swap
	}
	return now, nil
}

// isLate reports whether a row of a pipe lies before the last of its sequence.
func (t *Timeline) isLate(s *trend, now Time) bool {
	if !t.Live || t.onlyWatched() || t.inDoubt() || now.form == 0 || s.last.form == 0 {
		return false
	}
	now.fold = foldOf(s.last, now, s.direction)
	return t.Settled(now).Key().Compare(t.Settled(s.last).Key()) < 0
}

func (t *Timeline) absentFault(at *citedRow) *RowError {
	return t.fault(at.row, "%s is no time like the others, so the row has no place; correct it, or keep the rows' order with %s", at.text, t.Spell.Set(timeOption, ""))
}

// follow notes which way a sequence goes from its last row to this one, and gives the time with its fold.
func (t *Timeline) follow(s *trend, now Time, c Column, row int) Time {
	last := s.last
	if last.form == 0 {
		s.last = now
		return now
	}
	now.fold = foldOf(last, now, s.direction)
	s.last = now
	directions := [2]int{now.Key().Compare(last.Key())}
	directions[1] = directions[0]
	if now.swap != last.swap {
		directions[1] = now.dayFirst().Key().Compare(last.dayFirst().Key())
	}
	s.direction = cmp.Or(directions[oneIf(t.dayOrder == DayFirst)], s.direction)
	t.tied = t.tied || directions[0] == 0
	for i, direction := range directions {
		isNew := direction > 0 && !s.rises[i] || direction < 0 && !s.falls[i]
		if isNew {
			s.rises[i] = s.rises[i] || direction > 0
			s.falls[i] = s.falls[i] || direction < 0
			t.readings[i].note(s.rises[i], s.falls[i], t.cite(c, row))
		}
	}
	return now
}

func (r *reading) note(rises, falls bool, at *citedRow) {
	if rises {
		r.rises = cmp.Or(r.rises, at)
	}
	if falls {
		r.falls = cmp.Or(r.falls, at)
	}
	if rises && falls {
		r.turns = cmp.Or(r.turns, at)
	}
}

// inDoubt reports whether some dates can still be read in two ways.
func (s *survey) inDoubt() bool { return s.dayOrder == "" && s.unclear != nil }

func (s *survey) reading() *reading { return &s.readings[oneIf(s.dayOrder == DayFirst)] }

// Settled is a time as the column's order of day and month has it. It is unchanged while that is in doubt.
func (t *Timeline) Settled(now Time) Time { return settled(now, t.dayOrder) }

func settled(now Time, order DayOrder) Time {
	switch order {
	case DayFirst:
		return now.dayFirst()
	case MonthFirst:
		now.swap = 0
	}
	return now
}

func (t *Timeline) doubt(row int, what string) *RowError {
	return t.fault(row, "%s could have its day or its month first, and that changes %s; say which with %s or %s",
		t.unclear.text, what, t.Spell.Set(datesOption, "dmy"), t.Spell.Set(datesOption, "mdy"))
}

// liveFault finds the first row that cannot be answered as it comes.
func (t *Timeline) liveFault() (fault *RowError) {
	falls := t.reading().falls
	if t.inDoubt() {
		first, second := t.readings[0].falls, t.readings[1].falls
		switch {
		case t.Every != "":
			return t.doubt(t.unclear.row, "the gaps")
		case first == nil && second == nil:
			return nil
		case first == nil || second == nil:
			return t.doubt(cmp.Or(first, second).row, "the order")
		case second.row < first.row:
			falls = second
		}
	}
	if falls == nil {
		return nil
	}
	return t.fault(falls.row, "%s is earlier than the row before it, and a pipe cannot be sorted; give a file, name a forgotten %s, or keep the rows' order with %s",
		falls.text, t.Spell.Set(sequenceOption, "COLUMN"), t.Spell.Set(timeOption, ""))
}

// Cleared reports whether a column that is only watched can no longer raise a doubt.
func (t *Timeline) Cleared() bool { return t.onlyWatched() && t.readings[0].rises != nil }

// InOrder reports whether the rows so far need no sorting, however their dates are read.
func (t *Timeline) InOrder() bool {
	if t.inDoubt() {
		return t.Every == "" && t.readings[0].falls == nil && t.readings[1].falls == nil
	}
	return t.reading().falls == nil
}

// Verdict says, once all rows are read, whether they must be sorted by [Time.Key], with equal keys in the
// order of the file. Where their order is in doubt it gives an error.
func (t *Timeline) Verdict() (sort bool, err error) {
	r := t.reading()
	switch {
	case t.onlyWatched() && r.falls != nil && r.rises == nil:
		return false, t.fault(r.falls.row, "falls from here to the end, so the newest row may come first; if this is the time give %s, and otherwise %s",
			t.Spell.Set(timeOption, t.column), t.Spell.Set(timeOption, ""))
	case t.onlyWatched() || t.InOrder():
		return false, nil
	case t.inDoubt() && t.Every != "":
		return false, t.doubt(t.unclear.row, "the gaps")
	case t.inDoubt() && !t.readingsAgree():
		return false, t.doubt(t.unclear.row, "the order")
	case t.Inferred && r.turns != nil:
		return false, t.fault(r.turns.row, "the dates go both ways, and turn at %s; if the rows are of several sequences give %s, to sort them %s, and to keep their order %s",
			r.turns.text, t.Spell.Set(sequenceOption, "COLUMN"), t.Spell.Set(timeOption, t.column), t.Spell.Set(timeOption, ""))
	case t.absent != nil:
		return false, t.absentFault(t.absent)
	}
	return true, nil
}

// readingsAgree reports whether the rows sort alike with the day first and with the month first.
func (s *survey) readingsAgree() bool {
	if s.readings[0].rises == nil && s.readings[1].rises == nil {
		return true
	}
	var others []int64
	for _, day := range slices.Sorted(maps.Keys(s.swaps)) {
		others = append(others, day+int64(s.swaps[day]))
	}
	return slices.IsSorted(others)
}
