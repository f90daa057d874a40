package timeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trellis-hmm/trellis/series"
)

func column(name string, cells ...string) Column {
	return Column{Name: name, Rows: len(cells), Text: func(row int) string { return cells[row] }}
}

// arranged takes cells with | between them, and gives each row its number as its value.
func arranged(cells string, o Options) (*Arrangement, *series.Batch, error) {
	c := column("date", strings.Split(cells, "|")...)
	values := make([]float64, c.Rows)
	for row := range values {
		values[row] = float64(row)
	}
	batch := series.OfNumbers("x", values...)
	a, err := Arrange(batch, c, o)
	return a, batch, err
}

func TestDatesAsPeopleWriteThem(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2024-01-31": {
			"2024-01-31", "2024-1-31", "2024/01/31", "01/31/2024", "1/31/24", "31.01.2024", "31. 1. 2024", "31-01-2024", "Jan 31, 2024", "31-Jan-2024",
			"31 January 2024", "31JAN2024", "20240131", "Wednesday, January 31, 2024", "2024-01-31/2024-02-06", " 2024-01-31 ",
		},
		"2024-01-31 21:30:00":       {"2024-01-31T21:30:00", "2024-01-31 21:30", "1/31/2024 9:30 PM", "1/31/2024, 9:30:00 PM", "31.01.2024 21:30:00", "2024-01-31 21:30:00 EST"},
		"2024-01-31 21:30:00.25":    {"2024-01-31 21:30:00.250"},
		"2024-01-31 21:30:00+00:00": {"2024-01-31T21:30:00Z", "2024-01-31 21:30:00+00:00", "Wed, 31 Jan 2024 21:30:00 GMT", "2024-01-31 21:30:00 UTC", "20240131T213000Z"},
		"2024-01-31 21:30:00-05:00": {"2024-01-31 21:30:00-05:00", "31/Jan/2024:21:30:00 -0500"},
		"2024-02":                   {"2024-02", "2024/02", "Feb 2024", "February 2024", "02/2024", "2024M02", "Feb-24"},
		"2024Q3":                    {"2024Q3", "2024-q3", "Q3 2024"},
		"2024-12-30":                {"2025-W01"},
		"1955-12-31":                {"12/31/55", "31-Dec-55"},
		"1659-03-01":                {"1659-03-01"},
		"":                          {"2024-02-30", "2024-13-01", "13/13/2024", "2024-01-31 25:00:00", "1.2.3", "2024", "3.5", "May", "10:30", "12345678", "20x4-01-01", ""},
	} {
		for _, text := range spellings {
			got, _ := (&parser{kind: Dates}).parse(text)
			if got.String() != want {
				t.Errorf("%q reads as %q, want %q", text, got, want)
			}
		}
	}
}

func TestOrderAndAbsentSteps(t *testing.T) {
	inferred := Options{Inferred: true}
	for _, c := range []struct {
		name, cells string
		o           Options
		want        string // the rows, or a part of the error
	}{
		{"forwards", "2024-01-01|2024-01-02", inferred, "[]"},
		{"ties keep their order", "2024-01-02|2024-01-02|2024-01-01", inferred, "[2 0 1]"},
		{"zones", "2024-01-01 10:00:00+02:00|2024-01-01 09:00:00+02:00|2024-01-01 08:00:00+03:00", inferred, "[2 1 0]"},
		{"both ways", "2024-01-02|2024-01-03|2024-01-01", inferred, "row 2, column \"date\": the dates go both ways"},
		{"both ways, named", "2024-01-02|2024-01-03|2024-01-01", Options{}, "[2 0 1]"},
		{"numbers that fall", "2003|2002|2002", inferred, `Request.Column = new("date")`},
		{"numbers both ways", "12|1|2", inferred, "[]"},
		{"nanoseconds", "1700000000000000002|1700000000000000001", Options{}, "[1 0]"},
		{"tiny numbers", "2e-15|1e-15|-0.5", Options{}, "[2 1 0]"},
		{"monthly either way", "03/01/2020|02/01/2020|01/01/2020", inferred, "[2 1 0]"},
		{"shuffled, but alike either way", "03/01/2020|01/01/2020|02/01/2020", Options{}, "[1 2 0]"},
		{"unclear order", "01/02/2024|02/01/2024", inferred, `changes the order; say which with Dates = "dmy"`},
		{"told", "01/02/2024|02/01/2024", Options{Dates: DayFirst}, "[1 0]"},
		{"shown late", "01/02/2024|02/01/2024|13/12/2023", inferred, "[2 1 0]"},
		{"shown both ways", "13/01/2024|01/14/2024", inferred, "row 1, column \"date\": \"01/14/2024\" cannot be read as dmy"},
		{"unclear gaps", "01/01/2020|03/01/2020", Options{Every: "1mo"}, "changes the gaps"},
		{"a blank among rows in order", "2024-01-01||2024-01-02|2024-01-03", inferred, "[]"},
		{"a blank among rows to sort", "2024-01-03||2024-01-02|2024-01-01", inferred, "row 1, column \"date\": \"\" is no time"},
		{"a pipe", "2024-01-02|2024-01-03|2024-01-01", Options{Live: true}, "row 2, column \"date\": \"2024-01-01\" is earlier"},
		{"the clock goes back", "2023-10-29 01:30|2023-10-29 02:00|2023-10-29 02:30|2023-10-29 02:00|2023-10-29 02:30|2023-10-29 03:00", Options{Every: "30min", Live: true}, "[]"},
		{"and newest first", "2023-11-05 02:00|2023-11-05 01:30|2023-11-05 01:00|2023-11-05 01:30|2023-11-05 01:00|2023-11-05 00:30", inferred, "[5 4 3 2 1 0]"},
		{"but not in January", "2024-01-07 01:00|2024-01-07 01:30|2024-01-07 01:00", inferred, "both ways"},
		{"days", "2024-02-28|2024-03-01|2024-03-01", Options{Every: "1d"}, "[0 -1 1 2]"},
		{"days across a change of zone", "2024-03-09 00:00:00-05:00|2024-03-11 00:00:00-04:00", Options{Every: "1d"}, "[0 -1 1]"},
		{"weekdays", "2024-01-04|2024-01-05|2024-01-09", Options{Every: "1wd"}, "[0 1 -1 2]"},
		{"month ends", "2024-01-31|2024-02-29|2024-04-30", Options{Every: "1mo"}, "[0 1 -1 2]"},
		{"quarters", "2024Q2|2023Q4", Options{Every: "1q"}, "[1 -1 0]"},
		{"tenths", "0.1|0.2|0.4", Options{Every: "0.1"}, "[0 1 -1 2]"},
		{"off the grid", "2024-01-01 00:00|2024-01-01 01:00", Options{Every: "1d"}, "not a whole number of steps"},
		{"a slip of the year", "2024-01-01|2204-01-01", Options{Every: "1s"}, "the limit"},
		{"no unit", "2024-01-01|2024-01-06", Options{Every: "5"}, "need a unit"},
	} {
		a, _, err := arranged(c.cells, c.o)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && fmt.Sprint(a.Rows) != c.want {
			t.Errorf("%s: got %+v, %v; want %s", c.name, a, err, c.want)
		}
	}
}

// spaced gives so many times from the first Monday of 2024, less those that are skipped.
func spaced(count int, gap time.Duration, skip func(k int, t time.Time) bool) string {
	var cells []string
	for k := range count {
		t := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(k) * gap)
		if !skip(k, t) {
			cells = append(cells, t.Format(time.DateTime))
		}
	}
	return strings.Join(cells, "|")
}

func TestHolesAndTheDatesAhead(t *testing.T) {
	const day = 24 * time.Hour
	weekend := func(_ int, t time.Time) bool { return t.Weekday()%6 == 0 }
	for _, c := range []struct{ cells, hole, ahead, tenSteps string }{
		{spaced(68, day, func(k int, t time.Time) bool { return weekend(k, t) || k == 14 }), "", "2024-03-11 2024-03-12", "14 days"},
		{spaced(100, day, func(k int, _ time.Time) bool { return k > 30 && k < 60 }), "a hole from 2024-01-31 to 2024-03-01", "2024-04-10 2024-04-11", "10 days"},
		{spaced(24*18+12, time.Hour, func(k int, t time.Time) bool { return weekend(k, t) || t.Hour() < 9 || t.Hour() > 16 }), "", "2024-01-19 12:00:00 2024-01-19 13:00:00", "1.59 days"},
		{"2023-11-30|2023-12-31|2024-01-31", "", "2024-02-29 2024-03-31", "10.2 months"},
		{"2023Q2|2023Q3|2023Q4", "", "2024Q1 2024Q2", "2.51 years"},
		{"2024-01-01 22:00|2024-01-01 23:00", "", "2024-01-02 00:00:00 2024-01-02 01:00:00", "10 hours"},
		{"1990|1995|2000", "", "2005 2010", "50 units of date"},
		{"0.1|0.2|0.3", "", "0.4 0.5", "1 units of date"},
	} {
		a, _, err := arranged(c.cells, Options{})
		if err != nil {
			t.Fatal(err)
		}
		hole := strings.Join(a.Warnings(), "")
		ahead := a.Calendar().Ahead("1", 1) + " " + a.Calendar().Ahead("1", 2)
		if !strings.Contains(hole, c.hole) || (hole == "") != (c.hole == "") || ahead != c.ahead || a.Timing().Duration(10) != c.tenSteps {
			t.Errorf("%.40s: %q, then %s, and ten steps take %s", c.cells, hole, ahead, a.Timing().Duration(10))
		}
	}
}

func TestTheTimeIsPickedByNameAndContent(t *testing.T) {
	dates, born, clock := []string{"2024-01-01", "2024-01-02"}, []string{"1970-05-05", "1970-05-05"}, []string{"09:30", "09:31"}
	for want, columns := range map[string][]Column{
		"visitDate":  {column("birth_date", born...), column("visitDate", dates...)},
		"Date":       {column("due date", dates...), column("year", "2024", "2025"), column("Date", dates...)},
		"Date,Time":  {column("Date", dates...), column("Time", clock...)},
		"created_at": {column("note", dates...), column("created_at", dates...)},
		"year":       {column("lifetime", "2", "1"), column("year", "2024", "2025")},
		"(none)":     {column("day", "Mon", "Tue"), column("format", dates...)},
		"Time (UTC)": {column("timezone", "UTC", "UTC"), column("Time (UTC)", dates...)},
	} {
		columns = slices.DeleteFunc(columns, func(c Column) bool { return !namedLikeATime(c.Name) })
		choice, got := &Choice{}, "(none)"
		if _, found, _ := choice.Pick(columns); found {
			got = choice.Column(columns).Name
		}
		if got != want {
			t.Errorf("picked %s, want %s", got, want)
		}
	}
	parts := Join(column("y", "2024"), column("m", "2"), column("d", "9"), column("h", "7"))
	if got, _ := (&parser{kind: Dates}).parse(parts.Cell(0)); got.String() != "2024-02-09 07:00:00" {
		t.Errorf("%q reads as %s", parts.Cell(0), got)
	}
}

// Each row is a day of January and a value.
func TestACoverageSkipsOldRowsAndNoNewOne(t *testing.T) {
	run := func(coverage *Coverage, rows string) (taken []float64) {
		var cells []string
		var values []float64
		for row := range strings.FieldsSeq(rows) {
			cells, values = append(cells, "2024-01-0"+row[:1]), append(values, float64(row[1]))
		}
		batch := series.OfNumbers("x", values...)
		a, err := Arrange(batch, column("date", cells...), Options{Coverage: coverage})
		if err != nil {
			t.Fatal(err)
		}
		batch = a.Apply(batch, nil)
		if batch.Steps() > 0 {
			coverage.Note(a.Timeline, batch, a.Times)
		}
		return batch.Numbers.Values
	}
	for _, c := range []struct {
		before, now string
		taken       int
	}{
		{"1a 2b", "1a 2b 3c", 1},
		{"1a 2b", "1a 2b", 0},
		{"1a 2b", "3c", 1},
		{"1a 2b", "2b 3c", 1},
		{"1a 2b", "2c 3c", 2},
		{"1a 2b", "1a 2b 2b 3c", 2},
		{"1a 2b 2b", "1a 2b 2b 2b", 1},
		{"1a 2b 2b", "2b 3c", 2},
		{"1a 1a", "1a 1a 1a", 1},
	} {
		var first, restored Coverage
		run(&first, c.before)
		saved, err := json.Marshal(&first)
		if err := errors.Join(err, json.Unmarshal(saved, &restored)); err != nil {
			t.Fatal(err)
		}
		if got := len(run(&restored, c.now)); got != c.taken {
			t.Errorf("after %s, %d rows of %s are new; want %d", c.before, got, c.now, c.taken)
		}
	}
}

func FuzzTimes(f *testing.F) {
	for _, seed := range []string{"2024-01-31|2024-02-02", "01/02/24 9:30 PM|Jan 3, 2024", "2024Q1|2025-W01", "2024-01-31T09:30:00.25+01:00|2024-01-31 9:31", "1|2.5", "10:30|11:00"} {
		f.Add(seed, "1d")
		f.Add(seed, "")
	}
	f.Fuzz(func(t *testing.T, cells, every string) {
		shared := parser{kind: Dates}
		for text := range strings.SplitSeq(cells, "|") {
			fast, _ := shared.parse(text)
			general, _ := parseDate(strings.TrimSpace(text))
			if fast.form != 0 && general.form != 0 && fast.Key() != general.Key() {
				t.Fatalf("%q is %v the short way, and %v the long", text, fast, general)
			}
		}
		span, _ := ParseSpan(every)
		if span.unit != months && span.count < secondsADay { // too many steps to be quick
			every = ""
		}
		a, _, err := arranged(cells, Options{Every: every})
		if err != nil {
			return
		}
		if !slices.IsSortedFunc(a.Times, func(a, b Time) int { return a.Key().Compare(b.Key()) }) || !slices.Equal(Decode(nil, Encode(nil, a.Times...)), a.Times) {
			t.Fatalf("%q gives %v", cells, a.Times)
		}
		a.Warnings()
		if calendar := a.Calendar(); calendar != nil {
			calendar.Ahead("1", 1)
		}
	})
}
