package timeline

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"
	"slices"
	"strings"

	"github.com/trellis-hmm/trellis/series"
)

// A Coverage is how far in time a filter has come in each sequence. Saved with its checkpoint, it lets a
// later run skip the rows that it has had. Its zero value has seen nothing.
type Coverage struct {
	sequences map[string]*covered
	dayOrder  DayOrder
	replayed  bool // as a timeline last committed it

	column string
	every  Span
	kind   Kind
	gaps   gapTally
}

type covered struct {
	last Time
	// rows counts all that were taken in, and ties those of the last time. checksums has one for each of the first ties.
	rows, ties int
	checksums  []uint32
	// repeats says that two rows have had the same time and the same values.
	repeats bool

	skipping
}

// skipping is how far a restored sequence has come through its old rows. It skips until its first new one.
type skipping struct {
	restored                 bool
	skippedRows, skippedTies int
}

const mostChecksums = 64

// of gives what is known of a sequence, which may be nothing.
func (c *Coverage) of(sequence string) covered {
	if c == nil || c.sequences[sequence] == nil {
		return covered{}
	}
	return *c.sequences[sequence]
}

// IsEmpty reports whether no row with a time has been taken in.
func (c *Coverage) IsEmpty() bool { return len(c.sequences) == 0 }

// Skipped counts the rows that [Timeline.Covers] has found to be old.
func (t *Timeline) Skipped() int { return t.skipped }

// Commit passes on to the coverage which rows were skipped, so that a timeline for the next batch goes on from there.
func (t *Timeline) Commit() {
	t.Coverage.replayed = t.replayed
	for _, s := range t.sequences {
		if saved := t.Coverage.sequences[s.name]; saved != nil {
			saved.skipping = s.skipping
		}
	}
}

// Note records a batch that the filter has taken in, with the times that a timeline gave it.
func (c *Coverage) Note(t *Timeline, batch *series.Batch, times []Time) {
	if c.sequences == nil {
		c.sequences = map[string]*covered{}
	}
	c.dayOrder = t.dayOrder
	c.column = t.column
	c.every = t.every
	c.kind = t.parser.kind
	row := 0
	for run, end := range batch.Ends(nil) {
		name := batch.Name(run)
		s := c.sequences[name]
		if s == nil {
			s = &covered{}
			c.sequences[strings.Clone(name)] = s
		}
		for ; row < end; row++ {
			last, now := t.Settled(s.last), times[row]
			if last.form != 0 && now.form != 0 {
				c.gaps.add("", last, now)
			}
			s.note(last, now, checksum(batch, row))
		}
	}
}

func (s *covered) note(last, now Time, sum uint32) {
	s.restored = false
	s.rows++
	if now.form != 0 && (last.form == 0 || now.Key() != last.Key()) {
		s.last = now
		s.ties = 0
		s.checksums = s.checksums[:0]
	}
	s.ties++
	s.repeats = s.repeats || slices.Contains(s.checksums, sum)
	if len(s.checksums) < mostChecksums {
		s.checksums = append(s.checksums, sum)
	}
}

// checksum is of a row's values, however they were spelt.
func checksum(batch *series.Batch, row int) uint32 {
	var room [128]byte
	content := room[:0]
	step := batch.Slice(row, row+1)
	for _, x := range step.Numbers.Values {
		if math.IsNaN(x) {
			x = math.NaN()
		}
		content = binary.LittleEndian.AppendUint64(content, math.Float64bits(x))
	}
	for i, code := range step.Symbols.Codes {
		if code != series.Missing {
			content = append(content, step.Symbols.Alphabets[i][code]...)
		}
		content = append(content, 0)
	}
	return crc32.ChecksumIEEE(content)
}

// Covers reports whether a restored filter has had a row of a batch already. Ask it of each row in the
// order of time, before [Timeline.Walk]. line is for an error to name.
//
// A row of the last saved time is old if it is the next of those that were saved, and otherwise new.
func (t *Timeline) Covers(id int32, now Time, batch *series.Batch, row, line int) (bool, error) {
	s := &t.sequences[id]
	if !s.restored {
		return false, nil
	}
	saved := t.Coverage.sequences[s.name]
	last := t.Settled(saved.last)
	direction := now.Key().Compare(last.Key())
	switch {
	case now.form == 0 && s.skippedTies == 0 && s.skippedRows > 0: // it stands among old rows
		direction = -1
	case now.form == 0:
		direction = 0
	case direction != now.dayFirst().Key().Compare(last.dayFirst().Key()):
		return false, t.fault(line, "the checkpoint covers this row or not, as day or month comes first; say which with %s or %s", t.Spell.Set(datesOption, "dmy"), t.Spell.Set(datesOption, "mdy"))
	}
	old := direction < 0
	if direction == 0 {
		old = saved.isNextTie(s.skippedTies, t.replayed, checksum(batch, row))
	}
	if !old {
		s.restored = false
		return false, nil
	}
	t.replayed = t.replayed || direction < 0
	s.skippedTies += oneIf(direction == 0)
	s.skippedRows++
	t.skipped++
	return true, nil
}

func (s *covered) isNextTie(skipped int, replayed bool, sum uint32) bool {
	if skipped == s.ties || skipped < len(s.checksums) && s.checksums[skipped] != sum {
		return false
	}
	// Where equal rows are known to come, one alone shows nothing, unless the input starts from before it.
	return !s.repeats || replayed || s.rows == s.ties
}

// Calendar is [Timeline.Calendar] for all that was noted.
func (c *Coverage) Calendar() *Calendar {
	for _, s := range c.sequences {
		if settled(s.last, c.dayOrder).swap != 0 {
			return nil
		}
	}
	return newCalendar(c.column, c.every, &c.gaps, c.kind, func(name string) Time { return settled(c.of(name).last, c.dayOrder) })
}

type savedCoverage struct {
	Dates     DayOrder                `json:"dates,omitempty"`
	Sequences map[string]savedCovered `json:"sequences"`
}

type savedCovered struct {
	Whole     int64    `json:"whole"`
	Fraction  float64  `json:"fraction,omitempty"`
	Form      form     `json:"form"`
	Offset    int32    `json:"offset,omitempty"`
	Swap      int16    `json:"swap,omitempty"`
	Fold      int8     `json:"fold,omitempty"`
	Rows      int      `json:"rows"`
	Ties      int      `json:"ties"`
	Checksums []uint32 `json:"marks"`
	Repeats   bool     `json:"repeats,omitempty"`
}

// MarshalJSON saves what was noted, or null.
func (c *Coverage) MarshalJSON() ([]byte, error) {
	if c.IsEmpty() {
		return []byte("null"), nil
	}
	saved := savedCoverage{c.dayOrder, map[string]savedCovered{}}
	for name, s := range c.sequences {
		t := s.last
		saved.Sequences[name] = savedCovered{t.whole, t.fraction, t.form, t.offset, t.swap, t.fold, s.rows, s.ties, s.checksums, s.repeats}
	}
	return json.Marshal(saved)
}

// UnmarshalJSON restores it, so that old rows will be skipped.
func (c *Coverage) UnmarshalJSON(text []byte) error {
	var saved savedCoverage
	if err := json.Unmarshal(text, &saved); err != nil {
		return errDamaged
	}
	*c = Coverage{dayOrder: saved.Dates, sequences: map[string]*covered{}}
	for name, s := range saved.Sequences {
		if s.Form > quarter || s.Ties < len(s.Checksums) || s.Rows < s.Ties {
			return errDamaged
		}
		last := Time{s.Whole, s.Fraction, details{s.Offset, s.Swap, s.Fold, s.Form}}
		c.sequences[name] = &covered{last: last, rows: s.Rows, ties: s.Ties, checksums: s.Checksums, repeats: s.Repeats, skipping: skipping{restored: last.form != 0}}
	}
	return nil
}

var errDamaged = errors.New("the checkpoint's times are damaged")
