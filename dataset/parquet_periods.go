package dataset

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A periodSpelling prints one of pandas' periods as pandas does. A file holds only its count from 1970.
type periodSpelling func(out []byte, count int64) []byte

// periodColumns finds the columns of periods in the metadata that pandas adds to a Parquet file.
func periodColumns(metadata string) map[string]periodSpelling {
	periods := map[string]periodSpelling{}
	for _, column := range gjson.Get(metadata, "columns").Array() {
		frequency, isPeriod := strings.CutPrefix(column.Get("numpy_type").Str, "period[")
		if isPeriod {
			periods[column.Get("field_name").Str] = spellingOfPeriods(strings.TrimSuffix(frequency, "]"))
		}
	}
	return periods
}

// spellingOfPeriods takes a frequency such as Q-DEC or 15min, under its name before pandas 2.2 too. For others it is nil.
func spellingOfPeriods(frequency string) periodSpelling {
	// The count is of single units, whatever their multiple.
	unit, anchor, _ := strings.Cut(strings.TrimLeft(frequency, "0123456789"), "-")
	switch unit {
	case "Y", "A":
		return func(out []byte, count int64) []byte { return monthsFrom1970(12*count).AppendFormat(out, "2006") }
	case "Q":
		return appendQuarter
	case "M":
		return func(out []byte, count int64) []byte { return monthsFrom1970(count).AppendFormat(out, "2006-01") }
	case "W":
		return weeksEndingOn(anchor)
	case "B":
		return appendBusinessDay
	case "D":
		return appendDay
	case "h", "H":
		return clockPeriods(time.Hour, "2006-01-02 15:04")
	case "min", "T":
		return clockPeriods(time.Minute, "2006-01-02 15:04")
	case "s", "S":
		return clockPeriods(time.Second, time.DateTime)
	case "ms", "L":
		return clockPeriods(time.Millisecond, time.DateTime+".000")
	case "us", "U":
		return clockPeriods(time.Microsecond, time.DateTime+".000000")
	case "ns", "N":
		return clockPeriods(time.Nanosecond, time.DateTime+".000000000")
	}
	return nil
}

func monthsFrom1970(months int64) time.Time { return time.Unix(0, 0).UTC().AddDate(0, int(months), 0) }

// unitsFrom1970 reaches further than a time.Duration can.
func unitsFrom1970(count int64, unit time.Duration) time.Time {
	if unit >= time.Second {
		return time.Unix(count*int64(unit/time.Second), 0).UTC()
	}
	perSecond := int64(time.Second / unit)
	return time.Unix(count/perSecond, count%perSecond*int64(unit)).UTC()
}

func clockPeriods(unit time.Duration, layout string) periodSpelling {
	return func(out []byte, count int64) []byte { return unitsFrom1970(count, unit).AppendFormat(out, layout) }
}

func appendDay(out []byte, days int64) []byte {
	return unitsFrom1970(days, 24*time.Hour).AppendFormat(out, time.DateOnly)
}

// appendQuarter needs no anchor, since pandas both counts and prints in fiscal years.
func appendQuarter(out []byte, count int64) []byte {
	start := monthsFrom1970(3 * count)
	return fmt.Appendf(out, "%dQ%d", start.Year(), (start.Month()+2)/3)
}

func appendBusinessDay(out []byte, count int64) []byte {
	const monday = -3 // before 1 January 1970
	weekday := ((count-monday)%5 + 5) % 5
	weeks := (count - monday - weekday) / 5
	return appendDay(out, monday+7*weeks+weekday)
}

// weeksEndingOn prints a week as its first and last days.
func weeksEndingOn(weekday string) periodSpelling {
	const sunday = -4 // before 1 January 1970
	offset := max(slices.Index([]string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}, weekday), 0)
	return func(out []byte, count int64) []byte {
		last := sunday + 7*count + int64(offset)
		out = append(appendDay(out, last-6), '/')
		return appendDay(out, last)
	}
}
