package timeline

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Span is the distance between two rows. Its zero value is none.
type Span struct {
	count float64
	unit  unit
}

type unit int

const (
	bare unit = iota // that of a column of numbers
	seconds
	weekdays
	months
)

var spanUnits = map[string]Span{
	"": {1, bare}, "ms": {1e-3, seconds}, "s": {1, seconds}, "m": {60, seconds}, "min": {60, seconds}, "h": {secondsAnHour, seconds},
	"d": {secondsADay, seconds}, "w": {7 * secondsADay, seconds}, "wd": {1, weekdays}, "mo": {1, months}, "q": {3, months}, "y": {12, months},
}

// ParseSpan reads a number and a unit: ms, s, min, h, d, w, wd for weekdays, mo, q or y. For times that are
// bare numbers it has no unit.
func ParseSpan(text string) (Span, error) {
	digits := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
	name := text[len(digits):]
	one, known := spanUnits[strings.ToLower(name)]
	count, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	span := Span{count * one.count, one.unit}
	known = known && name != "M" // A capital M is a month to some and a minute to others.
	inRange := span.count > 0 && span.count < 1e18
	splitsAUnit := span.unit >= weekdays && span.count != math.Floor(span.count)
	if err != nil || !known || !inRange || splitsAUnit {
		return Span{}, fmt.Errorf("%q is no span; write a number above 0, and for dates one of the units ms, s, min, h, d, w, wd (weekdays), mo, q and y", text)
	}
	return span, nil
}

func (s Span) suits(kind Kind) bool {
	switch kind {
	case Numbers:
		return s.unit == bare
	case TimesOfDay:
		return s.unit == seconds
	}
	return s.unit != bare
}

// steps measures the way from one time to a later one. It is not whole where they are off the span's grid.
func (s Span) steps(from, to Time) float64 {
	switch s.unit {
	case weekdays:
		if isWeekend(from.day()) || isWeekend(to.day()) {
			return 0.5
		}
		return float64(weekdaysTo(to.day())-weekdaysTo(from.day())) / s.count
	case months:
		return float64(monthsTo(to)-monthsTo(from)) / s.count
	}
	return to.since(from) / s.count
}

// Day 0 was a Thursday.
func dayOfWeek(day int64) int64 { return day + 3 - floorTo(day+3, 7) }

func isWeekend(day int64) bool { return dayOfWeek(day) >= 5 }

// weekdaysTo counts the weekdays from the Monday before day 0 up to a day.
func weekdaysTo(day int64) int64 { return floorTo(day+3, 7)/7*5 + min(dayOfWeek(day), 5) }

func monthsTo(t Time) int {
	year, month, _ := t.calendar().Date()
	return 12*year + int(month)
}

// after is so many spans later.
func (s Span) after(t Time, steps int) Time {
	distance := s.count * float64(steps)
	switch s.unit {
	case weekdays:
		target := weekdaysTo(t.day()) + int64(distance)
		monday := floorTo(target, 5)
		day := monday/5*7 + (target - monday) - 3
		return t.plus(float64((day - t.day()) * secondsADay))
	case months:
		return t.plus(float64(daysOver(t.calendar(), int(distance)) * secondsADay))
	}
	return t.plus(distance)
}

// daysOver counts the days to the same day so many months on. The last day of a month leads to a last day.
func daysOver(from time.Time, months int) int64 {
	year, month, day := from.Date()
	date := func(months, day int) time.Time {
		return time.Date(year, month+time.Month(months), day, 0, 0, 0, 0, time.UTC)
	}
	to := date(months+1, 0)
	if day < to.Day() && day != date(1, 0).Day() {
		to = date(months, day)
	}
	return (to.Unix() - date(0, day).Unix()) / secondsADay
}

// spell writes a time on the span's grid. Midnight is left out only where every step has it.
func (s Span) spell(t Time) string {
	if t.form >= month && s.unit != months {
		t.form = local
	}
	return t.spell(s.unit != seconds || math.Mod(s.count, secondsADay) == 0)
}
