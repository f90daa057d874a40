package timeline

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/itlightning/dateparse"
)

// A DayOrder says which of day and month comes first in a date such as 01/02/2024.
type DayOrder string

// The orders. The zero value is not known.
const (
	DayFirst   DayOrder = "dmy"
	MonthFirst DayOrder = "mdy"

	eitherFirst DayOrder = "either"
)

// A parser reads the cells of one column.
type parser struct {
	kind Kind
	// number, if set, reads the numbers that strconv cannot.
	number func(string) (float64, bool)
	// Rows share their dates, so the library reads each only once. latest is the last that was looked up.
	days   map[string]*day
	latest *day
}

// A day is the part of a cell before its time of day.
type day struct {
	text     string
	midnight Time
	shown    DayOrder
}

// parse gives no time for a cell of another kind. For a day and a month in numbers, it also gives the order that fits.
func (p *parser) parse(text string) (Time, DayOrder) {
	switch p.kind {
	case Numbers:
		return p.parseNumber(text), ""
	case TimesOfDay:
		return parseTimeOfDay(text), ""
	}
	d := p.latest
	if d == nil || !d.begins(text) {
		d = p.lookUp(text[:clockIndex(text)])
	}
	t, plain := withClock(d.midnight, text[len(d.text):])
	if plain {
		return t, d.shown
	}
	return parseDate(strings.TrimSpace(text))
}

func (p *parser) parseNumber(text string) Time {
	whole, err := strconv.ParseInt(text, 10, 64)
	if err == nil {
		return Number(whole, 0)
	}
	x, err := strconv.ParseFloat(text, 64)
	read := err == nil
	if !read && p.number != nil {
		x, read = p.number(text)
	}
	if !read {
		return Time{}
	}
	return Real(x)
}

// Real is [Number] for a float. It is no time if that is NaN, or beyond the range of an int64.
func Real(x float64) Time {
	if !(math.Abs(x) < math.MaxInt64) {
		return Time{}
	}
	return Number(int64(math.Floor(x)), x-math.Floor(x))
}

// begins reports whether a cell is this day, or this day and then a time of day.
func (d *day) begins(text string) bool {
	size := len(d.text)
	clockFollows := len(text) > size+2 && size > 0 && isClockSeparator(d.text[size-1])
	return strings.HasPrefix(text, d.text) && (len(text) == size || clockFollows)
}

func isClockSeparator(c byte) bool { return c == ' ' || c == 'T' }

// clockIndex is where a cell's time of day begins, after a space or a T, or else its end.
func clockIndex(text string) int {
	colon := strings.IndexByte(text, ':')
	for at := colon - 1; at > 0 && at >= colon-2; at-- {
		if isClockSeparator(text[at-1]) {
			return at
		}
	}
	return len(text)
}

func (p *parser) lookUp(text string) *day {
	const mostDays = 1 << 16
	d := p.days[text]
	if d == nil {
		if p.days == nil || len(p.days) == mostDays {
			p.days = map[string]*day{}
		}
		d = &day{text: strings.Clone(text)}
		d.midnight, d.shown = parseDate(strings.TrimSpace(withoutClockSeparator(d.text)))
		p.days[d.text] = d
	}
	p.latest = d
	return d
}

// withoutClockSeparator leaves the T that ends a word such as GMT or OCT.
func withoutClockSeparator(text string) string {
	last := len(text) - 1
	if last > 0 && text[last] == 'T' && text[last-1]-'0' <= 9 {
		return text[:last]
	}
	return strings.TrimRight(text, ", ")
}

// withClock adds a time of day in one of its usual forms, from 9:30 to 09:30:00.25+01:00 and 9:30 PM. These
// fill most large tables, and it reads them many times faster than the library.
func withClock(t Time, clock string) (sum Time, plain bool) {
	if clock == "" {
		return t, true
	}
	if t.form != local || len(clock) < len("9:30") {
		return t, false
	}
	hour := twoDigits(clock, 0)
	rest := clock[2:]
	if clock[1] == ':' && clock[0]-'0' <= 9 {
		hour = int(clock[0] - '0')
		rest = clock[1:]
	}
	minute, rest := afterColon(rest)
	second := 0
	if rest != "" && rest[0] == ':' {
		second, rest = afterColon(rest)
		t.fraction, rest = afterPoint(rest)
	}
	if min(hour, minute, second) < 0 || hour > 23 || max(minute, second) > 59 {
		return t, false
	}
	t.whole += int64(hour*secondsAnHour + minute*60 + second)
	if rest == "" {
		return t, true
	}
	return withEnding(t, hour, rest)
}

// afterColon reads a colon and two digits, or gives -1.
func afterColon(text string) (number int, rest string) {
	if len(text) < 3 || text[0] != ':' {
		return -1, ""
	}
	return twoDigits(text, 1), text[3:]
}

// afterPoint reads a fraction of a second, if there is one.
func afterPoint(text string) (fraction float64, rest string) {
	if len(text) < 2 || text[0] != '.' {
		return 0, text
	}
	nanoseconds, at := 0, 1
	for scale := int(1e8); at < len(text) && text[at]-'0' <= 9; at++ {
		nanoseconds += int(text[at]-'0') * scale
		scale /= 10
	}
	return float64(nanoseconds) / 1e9, text[at:]
}

// withEnding applies what follows a time of day: a half of the day, or a zone.
func withEnding(t Time, hour int, ending string) (sum Time, plain bool) {
	switch {
	case ending == " AM" || ending == " PM":
		t.whole += int64(hour%12-hour+12*oneIf(ending == " PM")) * secondsAnHour
		return t, hour >= 1 && hour <= 12
	case ending == "Z":
		t.form = zoned
		return t, true
	case len(ending) != len("+01:00") || ending[0] != '+' && ending[0] != '-':
		return t, false
	}
	hours := twoDigits(ending, 1)
	minutes, _ := afterColon(ending[3:])
	t.form = zoned
	t.offset = int32(hours*secondsAnHour + minutes*60)
	if ending[0] == '-' {
		t.offset = -t.offset
	}
	t.whole -= int64(t.offset)
	return t, min(hours, minutes) >= 0 && hours < 24 && minutes < 60
}

// twoDigits is their number, or -1.
func twoDigits(text string, at int) int {
	tens, ones := text[at]-'0', text[at+1]-'0'
	if tens > 9 || ones > 9 {
		return -1
	}
	return int(tens)*10 + int(ones)
}

// These patterns are compiled when they are first needed, so that a program starts no later for them.
var (
	quarterPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(?:(\d{4})[ :/-]?Q([1-4])|Q([1-4])[ /-]?(\d{4}))$`)
	})
	weekPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{4})-?W(\d\d)$`) })
)

func parseDate(text string) (Time, DayOrder) {
	const mostBytes = 64
	if len(text) > mostBytes {
		return Time{}, ""
	}
	first, second, rest, numeric := cutDayAndMonth(text)
	if !numeric {
		return parseUnambiguous(text), ""
	}
	monthFirst := parseGeneral(first + "/" + second + "/" + rest)
	dayFirst := parseGeneral(second + "/" + first + "/" + rest)
	switch {
	case monthFirst.form == 0 && dayFirst.form == 0:
		return Time{}, ""
	case dayFirst.form == 0:
		return monthFirst, MonthFirst
	case monthFirst.form == 0:
		return dayFirst, DayFirst
	}
	monthFirst.swap = int16((dayFirst.whole - monthFirst.whole) / secondsADay)
	return monthFirst, eitherFirst
}

// cutDayAndMonth splits a date that begins with two short numbers, as 31.01.2024 and 1/31/24 do.
func cutDayAndMonth(text string) (first, second, rest string, found bool) {
	at := strings.IndexAny(text, "/.-")
	if at < 1 {
		return "", "", "", false
	}
	first = text[:at]
	second, rest, found = strings.Cut(text[at+1:], text[at:at+1])
	second = strings.TrimSpace(second)
	rest = strings.Replace(strings.TrimSpace(rest), ", ", " ", 1)
	return first, second, rest, found && isShortNumber(first) && isShortNumber(second)
}

func isShortNumber(text string) bool {
	return len(text) > 0 && len(text) <= 2 && strings.Trim(text, "0123456789") == ""
}

func parseUnambiguous(text string) Time {
	const date = len(time.DateOnly)
	if len(text) == 2*date+1 && text[date] == '/' && text[4] == '-' { // a week, as pandas prints it
		text = text[:date]
	}
	if t := parseGeneral(text); t.form != 0 {
		return t
	}
	if parts := quarterPattern().FindStringSubmatch(text); parts != nil {
		year, _ := strconv.Atoi(parts[1] + parts[4])
		index, _ := strconv.Atoi(parts[2] + parts[3])
		return inForm(time.Date(year, time.Month(3*index-2), 1, 0, 0, 0, 0, time.UTC), quarter)
	}
	if parts := weekPattern().FindStringSubmatch(text); parts != nil {
		year, _ := strconv.Atoi(parts[1])
		week, _ := strconv.Atoi(parts[2])
		fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC) // which is always in week 1
		sinceMonday := int(fourth.Weekday()+6) % 7
		return inForm(fourth.AddDate(0, 0, 7*(week-1)-sinceMonday), local)
	}
	return parseByLayouts(strings.Replace(text, "Sept ", "Sep ", 1))
}

func inForm(t time.Time, f form) Time {
	out := Date(t, f == zoned)
	out.form = f
	return out
}

// parseGeneral asks the library, which takes the month first.
func parseGeneral(text string) Time {
	_, err := strconv.ParseFloat(text, 64)
	if err == nil { // which the library would take for a year, or for seconds from 1970
		return Time{}
	}
	t, err := dateparse.ParseIn(text, noZone)
	if err != nil || t.Year() == 0 {
		return Time{}
	}
	t = inRightCentury(t, text)
	yearAndMonth := len(text) == len("2024-01") && !strings.ContainsAny(text[:4], "-/. ") && isShortNumber(text[5:])
	if yearAndMonth && t.Day() == 1 {
		return inForm(t, month)
	}
	// A name such as EST does not say its offset, so such a time is taken by its clock.
	name, offset := t.Zone()
	offsetIsKnown := offset != 0 || name == "" || name == "UTC" || name == "GMT"
	return Date(t, t.Location() != noZone && offsetIsKnown)
}

// noZone marks the times that the library found no zone in. No real zone has its offset.
var noZone = time.FixedZone("", 1)

// inRightCentury takes a year of two digits to be from 1950 to 2049.
func inRightCentury(t time.Time, text string) time.Time {
	if t.Year() >= 2050 && !strings.Contains(text, strconv.Itoa(t.Year())) {
		return t.AddDate(-100, 0, 0)
	}
	return t
}

// layouts are the common ones that the library lacks.
var layouts = []struct {
	layout string
	form   form
}{
	{"20060102", local},
	{"20060102 15:04", local},
	{"20060102 15:04:05", local},
	{"20060102T150405", local},
	{"20060102T150405Z0700", zoned},
	{"2006-01-02T15", local},
	{"2006-1-2 15", local},
	{"2006-01-02, 15:04:05", local},
	{"2Jan2006", local},
	{"2Jan2006:15:04:05", local},
	{"2. Jan 2006", local},
	{"Jan 2, 2006", local},
	{"2 Jan 2006", local},
	{"Jan 2006", month},
	{"January 2006", month},
	{"Jan-2006", month},
	{"2006 Jan", month},
	{"2006-Jan", month},
	{"2006-1", month},
	{"1/2006", month},
	{"2006M01", month},
	{"Jan-06", month},
}

func parseByLayouts(text string) Time {
	for _, l := range layouts {
		t, err := time.Parse(l.layout, text)
		// A number of eight digits is a date only if its year is likely.
		if err == nil && (l.layout != "20060102" || t.Year() >= 1800 && t.Year() < 2200) {
			return inForm(inRightCentury(t, text), l.form)
		}
	}
	return Time{}
}

func parseTimeOfDay(text string) Time {
	for _, layout := range []string{time.TimeOnly, "15:04", "3:04:05 PM", "3:04 PM"} {
		t, err := time.Parse(layout, strings.ToUpper(text))
		if err == nil {
			return inForm(t.AddDate(1970, 0, 0), timeOfDay)
		}
	}
	return Time{}
}
