// Package timeline knows when each row is. It reads dates and time stamps, finds the order of each
// sequence's rows, and counts the steps that are absent between them.
//
// For a batch in memory, call [Arrange]. Package dataset does the same for files of any size, with a [Timeline].
package timeline

import (
	"cmp"
	"encoding/binary"
	"math"
	"strconv"
	"time"
)

// A Kind is what a column of times holds.
type Kind uint8

// The kinds. The zero value marks a cell that holds no time.
const (
	Numbers Kind = iota + 1
	TimesOfDay
	Dates // with or without a time of day
)

const (
	secondsAnHour = 60 * 60
	secondsADay   = 24 * secondsAnHour
)

// A Time is a date, a time of day or a bare number. Its zero value is none.
type Time struct {
	// The value is whole + fraction, so that a count of nanoseconds keeps all its digits. A date is in
	// seconds from 1970: in UTC if it has a zone, and otherwise by its own clock.
	whole    int64
	fraction float64
	details
}

// details seldom change from one row to the next.
type details struct {
	offset int32 // of the zone, in seconds
	// swap is the days to add if the day comes before the month, while that is not known.
	swap int16
	// fold orders the two passes through an hour that a clock repeats: 1 is after the rows without it, and -1 before.
	fold int8
	form form
}

// A form is how a time was written.
type form uint8

const (
	number form = iota + 1
	timeOfDay
	local
	zoned
	month
	quarter
)

// Number is a time that is a bare number: whole + fraction, with the fraction from 0 up to 1.
func Number(whole int64, fraction float64) Time {
	return Time{whole, fraction, details{form: number}}
}

// Date is a time with a zone, or without one the time that t's clock shows.
func Date(t time.Time, hasZone bool) Time {
	_, offset := t.Zone()
	fraction := float64(t.Nanosecond()) / 1e9
	if hasZone {
		return Time{t.Unix(), fraction, details{offset: int32(offset), form: zoned}}
	}
	return Time{t.Unix() + int64(offset), fraction, details{form: local}}
}

// Kind is that of the time, or 0 if it is none.
func (t Time) Kind() Kind {
	switch t.form {
	case 0:
		return 0
	case number:
		return Numbers
	case timeOfDay:
		return TimesOfDay
	}
	return Dates
}

// A Key orders times. Its first part decides, and then its second.
type Key struct {
	Whole    int64
	Fraction float64
}

// Key places a pass through a repeated hour just before or just after the hour.
func (t Time) Key() Key {
	if t.fold == 0 {
		return Key{t.whole, t.fraction}
	}
	hour := floorTo(t.whole, secondsAnHour)
	beyond := 1 + float64(t.whole-hour) + t.fraction
	if t.fold > 0 {
		return Key{hour + secondsAnHour - 1, beyond}
	}
	return Key{hour - 1, beyond}
}

// Compare is -1 if k is earlier than the other, 1 if it is later, and otherwise 0.
func (k Key) Compare(other Key) int {
	switch {
	case k.Whole < other.Whole:
		return -1
	case k.Whole > other.Whole:
		return 1
	}
	return cmp.Compare(k.Fraction, other.Fraction)
}

func floorTo(x, unit int64) int64 {
	return x - ((x%unit)+unit)%unit
}

// since is the time from an earlier one, in seconds or in the numbers' own unit.
func (t Time) since(earlier Time) float64 {
	gap := float64(t.whole-earlier.whole) + (t.fraction - earlier.fraction)
	if t.fold > earlier.fold && gap < 0 { // the clock went back in between
		gap += secondsAnHour
	}
	return gap
}

// plus is so many seconds or units later.
func (t Time) plus(gap float64) Time {
	whole, fraction := math.Modf(t.fraction + gap)
	t.whole += int64(whole)
	t.fraction, t.fold = fraction, 0
	return t
}

// dayFirst reads an unclear date with its day before its month.
func (t Time) dayFirst() Time {
	t.whole += int64(t.swap) * secondsADay
	t.swap = 0
	return t
}

// day counts the days from 1970 on the time's own clock.
func (t Time) day() int64 {
	return floorTo(t.whole+int64(t.offset), secondsADay) / secondsADay
}

func (t Time) calendar() time.Time {
	return time.Unix(t.whole, int64(math.Round(t.fraction*1e6))*1e3).In(time.FixedZone("", int(t.offset)))
}

// String spells a date in the manner of ISO 8601, and leaves out a time of midnight.
func (t Time) String() string { return t.spell(true) }

func (t Time) spell(dropMidnight bool) string {
	const clock = "15:04:05.999999"
	switch t.form {
	case 0:
		return ""
	case number:
		return t.spellNumber()
	case timeOfDay:
		return t.calendar().Format(clock)
	case quarter:
		return t.calendar().Format("2006Q") + strconv.Itoa(int(t.calendar().Month()+2)/3)
	case month:
		return t.calendar().Format("2006-01")
	case zoned:
		return t.calendar().Format(time.DateOnly + " " + clock + "-07:00")
	}
	if dropMidnight && t.whole%secondsADay == 0 && t.fraction == 0 {
		return t.calendar().Format(time.DateOnly)
	}
	return t.calendar().Format(time.DateOnly + " " + clock)
}

func (t Time) spellNumber() string {
	const digits = 15 // so that three steps of 0.1 make 0.3
	if t.fraction == 0 {
		return strconv.FormatInt(t.whole, 10)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(t.whole)+t.fraction, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Encode appends times in a form that [Decode] reads. Evenly spaced ones take a few bytes each.
func Encode(out []byte, times ...Time) []byte {
	var last Time
	for _, t := range times {
		out = binary.AppendVarint(out, t.whole-last.whole)
		if t.fraction == last.fraction && t.details == last.details {
			out = append(out, 0)
		} else {
			out = append(out, 1, byte(t.fold), byte(t.form))
			out = binary.LittleEndian.AppendUint16(out, uint16(t.swap))
			out = binary.LittleEndian.AppendUint32(out, uint32(t.offset))
			out = binary.LittleEndian.AppendUint64(out, math.Float64bits(t.fraction))
		}
		last = t
	}
	return out
}

// Decode appends the times that one call of [Encode] wrote.
func Decode(times []Time, encoded []byte) []Time {
	var t Time
	for len(encoded) > 0 {
		step, size := binary.Varint(encoded)
		t.whole += step
		changed := encoded[size] == 1
		encoded = encoded[size+1:]
		if changed {
			t.fold, t.form = int8(encoded[0]), form(encoded[1])
			t.swap = int16(binary.LittleEndian.Uint16(encoded[2:]))
			t.offset = int32(binary.LittleEndian.Uint32(encoded[4:]))
			t.fraction = math.Float64frombits(binary.LittleEndian.Uint64(encoded[8:]))
			encoded = encoded[16:]
		}
		times = append(times, t)
	}
	return times
}
