package dataset

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/trellis-hmm/trellis/series"
)

// workbookOf saves a workbook whose sheet has these rows of XML. The styles 1, 2 and 3 are a time stamp, elapsed hours and 000.
func workbookOf(t *testing.T, rows string) string {
	book := excelize.NewFile()
	for _, format := range []string{"yyyy-mm-dd hh:mm:ss.000", "[h]:mm", "000"} {
		if _, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format}); err != nil {
			t.Fatal(err)
		}
	}
	empty, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	parts, err := zip.NewReader(bytes.NewReader(empty.Bytes()), int64(empty.Len()))
	if err != nil {
		t.Fatal(err)
	}
	const sheetPart = "xl/worksheets/sheet1.xml"
	var content strings.Builder
	archive := zip.NewWriter(&content)
	for _, part := range parts.File {
		if part.Name != sheetPart {
			err = cmp.Or(err, archive.Copy(part))
		}
	}
	sheet, sheetErr := archive.Create(sheetPart)
	if err := cmp.Or(err, sheetErr); err != nil {
		t.Fatal(err)
	}
	_, err = io.WriteString(sheet, "<worksheet><sheetData>"+rows+"</sheetData></worksheet>")
	if err := cmp.Or(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return saved(t, "book.xlsx", content.String())
}

// columnOf saves a workbook with the column x, which is all ones, and the column v of these cells.
func columnOf(t *testing.T, cells ...string) string {
	rows := "<row>" + inlineText("x") + inlineText("v") + "</row>"
	for _, cell := range cells {
		rows += "<row><c><v>1</v></c>" + cell + "</row>"
	}
	return workbookOf(t, rows)
}

func inlineText(text string) string { return `<c t="inlineStr"><is><t>` + text + `</t></is></c>` }

func TestTypedValuesAsSymbols(t *testing.T) {
	for _, c := range []struct{ file, column, want string }{
		{"text_codes.xlsx", "code", "250.00|250.0|250|1.10|1.1|2E10"},
		{"milliseconds.xlsx", "t", "2024-01-01 12:00:00|2024-01-01 12:00:00.25|2024-01-01 12:00:00.5|2024-01-01 12:00:00.75"},
		{"spark_int96.parquet", "t", "2024-01-01T12:00:00Z|2024-01-01T13:00:00Z|2024-01-01T14:00:00Z|2024-01-01T15:00:00Z"},
		{"nested_f16.parquet", "s.h", "0.5|10.25|9.5"},
		{"shadowed_f16.parquet", "s.x", "0.5|10.25|9.5"},
		{"shadowed_f16.parquet", "x", "0.5|10.25|9.5"},
		{"period.parquet", "p", "2020Q1|2020Q2|2020Q3"},
		{"bool.npy", "0", "true|false|true"},
		{"version3.npy", "0", "1.5|3"},
	} {
		got, err := read(t, "testdata/"+c.file, Options{}, symbolsOf(c.column))
		if err != nil || strings.Join(got.values, "|") != c.want {
			t.Errorf("%s: got %q, %v, want %s", c.file, got.values, err, c.want)
		}
	}
}

func TestEachKindOfCell(t *testing.T) {
	for cell, want := range map[string]string{
		inlineText("250"):                               `"250"`,
		inlineText("TRUE"):                              `"TRUE"`,
		`<c t="str"><f>A2</f><v>1.10</v></c>`:           `"1.10"`,
		`<c t="str"><f>""</f><v></v></c>`:               `null`,
		`<c><f>A2-1</f><v>0</v></c>`:                    `0`,
		`<c><v>1.1000000000000001</v></c>`:              `1.1`,
		`<c><v>-9007199254740993</v></c>`:               `-9007199254740993`,
		`<c t="b"><v>1</v></c>`:                         `true`,
		`<c s="1"><v>45292.99999999999</v></c>`:         `"2024-01-02"`,
		`<c s="1"><v>0.50000289352</v></c>`:             `"12:00:00.25"`,
		`<c s="2"><v>1.5</v></c>`:                       `"36:00:00"`,
		`<c s="3"><v>7</v></c>`:                         `"007"`,
		`<c t="d"><v>2024-01-01T12:00:00.250</v></c>`:   `"2024-01-01 12:00:00.25"`,
		`<c t="d"><v>2024-01-01T12:00:00+01:00</v></c>`: `"2024-01-01T11:00:00Z"`,
	} {
		got, err := read(t, columnOf(t, cell), Options{}, numbersOf("x"))
		if err != nil {
			t.Fatalf("%s: %v", cell, err)
		}
		line := got.as(t, "o.jsonl")
		if line != `{"x":1,"v":`+want+`,"n":0}`+"\n" {
			t.Errorf("%s: got %s, want %s", cell, line, want)
		}
	}
}

func TestTypesStayWithTheirCellsAcrossGaps(t *testing.T) {
	path := workbookOf(t, `<row r="2"><c r="B2" t="str"><v>x</v></c><c r="D2" t="str"><v>v</v></c></row>`+
		`<row r="5"><c r="A5" s="1"/><c r="B5"><v>1.50</v></c><c r="D5" t="str"><v>1.50</v></c></row><row r="6"/>`+
		`<row r="7"><c r="D7"><v>2.50</v></c></row>`)
	got, err := read(t, path, Options{}, symbolsOf("v"))
	if err != nil || got.String() != "1.50 2.5" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTheDecimalMarkIsOnlyForText(t *testing.T) {
	lines := saved(t, "data.jsonl", `{"x":"0,5"}`+"\n"+`{"x":10.125}`+"\n"+`{"x":"9,5"}`)
	points := columnOf(t, "<c><v>1.5</v></c>", "<c><v>2.5</v></c>", inlineText("0,5"))
	for _, c := range []struct{ path, column, want string }{
		{"testdata/mixed_comma.xlsx", "x", "0.5 10.125 9.5"},
		{lines, "x", "0.5 10.125 9.5"},
		{points, "v", "1.5 2.5 0.5"},
		{"testdata/pandas.parquet", "price", "-1.5 -1.5 -1.5"},
	} {
		for _, decimal := range []string{"", "comma"} {
			got, err := read(t, c.path, Options{Decimal: decimal}, numbersOf(c.column))
			if err != nil || got.String() != c.want {
				t.Errorf("%s with the mark %q: got %v, %v", c.path, decimal, got, err)
			}
		}
	}
	got, err := read(t, columnOf(t, inlineText("10.125")), Options{Decimal: "comma"}, numbersOf("v"))
	if err != nil || got.String() != "10125" {
		t.Errorf("text with thousands: got %v, %v", got, err)
	}
}

func TestAnUncalculatedFormulaIsNamed(t *testing.T) {
	alone := workbookOf(t, "<row>"+inlineText("x")+`</row><row><c t="str"><f>1+1</f></c></row>`)
	for path, cell := range map[string]string{"testdata/formula_no_value.xlsx": "B2", "testdata/formula_placeholder.xlsx": "B2", alone: "A2"} {
		_, err := read(t, path, Options{}, numbersOf("x"))
		if err == nil || !strings.Contains(err.Error(), "cell "+cell+" has a formula") {
			t.Errorf("%s: got %v", path, err)
		}
	}
	unread := Selection{Schema: numbersOf("a").Schema}
	got, err := read(t, "testdata/formula_no_value.xlsx", Options{}, unread)
	if err != nil || got.String() != "1 1 0" {
		t.Errorf("beside formulas that are not read: got %v, %v", got, err)
	}
}

func TestBooleansMatchUnderAnySpelling(t *testing.T) {
	paths := []string{
		"testdata/bool.parquet",
		saved(t, "pandas.csv", "s\nTrue\nTrue\nTrue\nFalse\n"),
		saved(t, "r.csv", "s\nTRUE\nTRUE\nTRUE\nFALSE\n"),
		saved(t, "data.jsonl", strings.Repeat(`{"s":true}`+"\n", 3)+`{"s":false}`),
	}
	for _, pair := range [][2]string{{"true", "false"}, {"True", "False"}, {"TRUE", "FALSE"}, {"1", "0"}} {
		s := symbolsOf("s", pair[0], pair[1], "other")
		s.Schema.Symbols[0].Unknown = "other"
		for _, path := range paths {
			got, err := read(t, path, Options{}, s)
			if err != nil || !slices.Equal(got.values[2:4], pair[:]) {
				t.Errorf("%s under %v: got %v, %v", path, pair, got, err)
			}
		}
	}
}

func TestOtherSymbolsStayApart(t *testing.T) {
	field := series.Field{Name: "s", Symbols: []string{"True", "TRUE", "1.1", "1", "-2.0", "other"}, Unknown: "other"}
	path := saved(t, "data.csv", "s\nTRUE\nTrue\n1.10\n01\n1.00\ntRuE\n-2\n")
	got, err := read(t, path, Options{}, Selection{Schema: &series.Schema{Symbols: []series.Field{field}}})
	if err != nil || got.String() != "TRUE True other other other other -2.0" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAWholeFloatNamesTheSameSequenceAsItsInteger(t *testing.T) {
	var lines string
	for _, id := range []string{"1", "1.0", `"1.0"`} {
		lines += fmt.Sprintf(`{"id":%s,"x":0}`+"\n", id)
	}
	s := numbersOf("x")
	s.Sequence = "id"
	got, err := read(t, saved(t, "data.jsonl", lines), Options{}, s)
	if err != nil || !slices.Equal(got.sequences, []string{"1", "1", "1.0"}) {
		t.Errorf("got %q, %v", got.sequences, err)
	}
}

func TestBusinessDaysSkipWeekends(t *testing.T) {
	for count, want := range map[int64]string{-2371: "1960-11-30", 1: "1970-01-02", 2: "1970-01-05", 13069: "2020-02-05"} {
		got := string(spellingOfPeriods("B")(nil, count))
		if got != want {
			t.Errorf("day %d: got %s, want %s", count, got, want)
		}
	}
}
