package dataset

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/trellis-hmm/trellis/series"
)

func saved(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func numbersOf(names ...string) Selection {
	s := Selection{Schema: &series.Schema{}, Echo: true}
	for _, name := range names {
		s.Schema.Add(series.Field{Name: name})
	}
	return s
}

func symbolsOf(name string, alphabet ...string) Selection {
	return Selection{Schema: &series.Schema{Symbols: []series.Field{{Name: name, Symbols: append([]string{}, alphabet...)}}}, Echo: true}
}

// A result is all that a file gave.
type result struct {
	values, sequences []string
	layout            Layout
	results           []Rows
}

func (r result) String() string { return strings.Join(r.values, " ") }

func read(t *testing.T, path string, o Options, s Selection) (got result, err error) {
	r, err := Open(path, o)
	if err != nil {
		return got, err
	}
	defer func() { err = cmp.Or(err, r.Close()) }()
	return drain(t, r, s)
}

func drain(t *testing.T, r *Reader, s Selection) (got result, err error) {
	got.layout = Layout{Echoed: r.Header(), Columns: []string{"n"}, Typed: r.Typed()}
	for chunk, err := range r.Chunks(t.Context(), s) {
		if err != nil {
			return got, err
		}
		b := chunk.Batch
		if err := b.Validate(); err != nil {
			t.Fatal(err)
		}
		for _, x := range b.Numbers.Values {
			got.values = append(got.values, fmt.Sprint(x))
		}
		for _, code := range b.Symbols.Codes {
			got.values = append(got.values, slices.Concat([]string{"∅"}, b.Symbols.Alphabets[0])[code+1])
		}
		for row := range b.Steps() {
			got.sequences = append(got.sequences, b.Locate(row).Sequence)
		}
		got.results = append(got.results, Rows{Count: b.Steps(), Echo: chunk.Echo, Values: []Values{{Counts: make([]int, b.Steps())}}})
	}
	return got, nil
}

func (r result) as(t *testing.T, path string) string {
	var out bytes.Buffer
	r.layout.Path = path
	if err := Write(&out, r.layout, slices.Values(r.results)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var tables = map[string]string{
	"clean":           "year,flow\n1,1.25\n2,\n3,-3\n",
	"mac":             "year,flow\r1,1.25\r2,\r3,-3\r",
	"mark":            "\ufeffFLOW ,year\r\n1.25,1\r\nN/A,2\r\n−3,3",
	"german":          "year;flow\n1;1,25\n2;\n3;-3\n",
	"one german":      "flow\n1,25\nNA\n-3\n",
	"quoted commas":   "year,flow\n1,\"1,25\"\n2,\n3,-3\n",
	"excel's hint":    "sep=;\nyear;flow\n1;1.25\n2;\n3;-3\n",
	"pipes":           "year|flow\n1|1.25\n2|null\n3|-3\n",
	"aligned":         " year   flow\n    1   1.25\n    2     NA\n    3\t-3  \n",
	"write.csv":       "\"\",\"flow\"\n\"1\",1.25\n\"2\",NA\n\"3\",-3\n",
	"write.table":     "\"site\" \"flow\"\n\"1\" \"a b\" 1.25\n\"2\" \"c\" NA\n\"3\" \"d\" -3\n",
	"savetxt":         "# year flow\n1 1.25\n2 nan\n3 -3\n",
	"title":           "Flow, by year; all sites\n\nyear,flow,site\n1,1.25,a\n2,,b\n3,-3,c\n",
	"title in cells":  "Flows,\n,\nyear,flow\n1,1.25\n,\n2,\n3,-3\n,\n",
	"title over one":  "River flow\n\nflow\n1.25\nNA\n-3\n\n",
	"comments":        "# a, b\n# 5\" gauge\nyear,flow\n1,1.25\n2,\n3,-3\n",
	"trailing":        "year,flow,,\n1,1.25,,\n2,,,\n3,-3,,\n",
	"trailing below":  "year,flow\n1,1.25,\n2,,\n3,-3,\n",
	"quotes in cells": "note,flow\n5\" pipe,1.25\n\"a,\"\"b\"\"\nc\",\n \"d\" , -3\n",
	"json":            "{\"flow\":1.25,\"a\":[1]}\n\n{\"a\":\"NaN\",\"flow\":NaN}\n{\"flow\":\"-3\"}",
}

func TestEachWayToSaveATableReadsAlike(t *testing.T) {
	for name, content := range tables {
		for _, o := range []Options{{}, {Expected: []string{"flow"}}} {
			for _, size := range []int{1, 0} {
				s := numbersOf("flow")
				s.ChunkBytes = size
				if got, err := read(t, saved(t, "data.txt", content), o, s); err != nil || got.String() != "1.25 NaN -3" {
					t.Errorf("%s, expecting %v: got %v, %v", name, o.Expected, got, err)
				}
			}
		}
	}
}

func TestDoubtsNameTheLineAndTheOption(t *testing.T) {
	flow, sky := numbersOf("flow"), symbolsOf("sky")
	for _, c := range []struct {
		content      string
		s            Selection
		line, option string
		settled      Options
		want         string
	}{
		{"a,flow\n1,\"1,234\"\n", flow, "line 2", "Options.Decimal", Options{Decimal: "point"}, "1234"},
		{"a;flow\n1;1,234\n", flow, "line 2", "Options.Decimal", Options{Decimal: "comma"}, "1.234"},
		{"a;flow\n1;2,5\n2;1.234\n", flow, "line 3", "Options.Decimal", Options{Decimal: "comma"}, "2.5 1234"},
		{"a;flow\n2,5;1.234\n", flow, "line 2", "Options.Decimal", Options{Decimal: "point"}, "1.234"},
		{"flow\n1\n\n3\n", flow, "line 3", "Options.EmptyRows", Options{EmptyRows: "missing"}, "1 NaN 3"},
		{"0\n1\n1\n", numbersOf("0"), "line 1", "Options.HeaderLine = NoHeader", Options{HeaderLine: NoHeader}, "0 1 1"},
		{"0\n1\n1\n", numbersOf("0"), "line 1", "Options.HeaderLine = 1", Options{HeaderLine: 1}, "1 1"},
		{"1.5,2\n3,4\n", numbersOf("1"), "line 1", "Options.HeaderLine = NoHeader", Options{HeaderLine: NoHeader}, "2 4"},
		{"a,flow\n,-\n1,2\n", flow, "line 2", "Options.UnitsRow", Options{UnitsRow: true}, "2"},
		{"a,flow\n-,\n1,2\n", flow, "line 2", "Options.UnitsRow", Options{UnitsRow: true}, "2"},
		{"flow\n-\n2\n", flow, "line 2", "Options.UnitsRow", Options{UnitsRow: true}, "2"},
		{"a,flow\n1,2\nTotal,2\n", flow, "line 3", "Options.Totals", Options{Totals: "skip"}, "2"},
		{"a,flow\n1,lost\n2,-999.0\n3,4\n", flow, "line 2", "Options.Missing", Options{Missing: []string{"lost", "-999"}}, "NaN NaN 4"},
		{"sky\nwet\nWet\n", sky, "line 3", `Options.Symbols = "fold"`, Options{Symbols: "fold"}, "wet wet"},
		{"sky\nwet\n\"wet \"\n", sky, "line 3", `Options.Symbols = "exact"`, Options{Symbols: "exact"}, "wet wet "},
		{"sky\nwet\nNA\n", sky, "line 3", "Options.Missing", Options{Missing: []string{"NA"}}, "wet ∅"},
		{"sky\nNA\n1.0\nWET\n", symbolsOf("sky", "wet", "1"), "line 4", `Options.Symbols = "fold"`, Options{Symbols: "fold"}, "∅ 1 wet"},
	} {
		path := saved(t, "data.csv", c.content)
		if _, err := read(t, path, Options{}, c.s); err == nil || !strings.Contains(err.Error(), c.line) || !strings.Contains(err.Error(), c.option) {
			t.Errorf("%q: got %v, want %s and %s", c.content, err, c.line, c.option)
		}
		if got, err := read(t, path, c.settled, c.s); err != nil || got.String() != c.want {
			t.Errorf("%q, settled: got %v, %v, want %s", c.content, got, err, c.want)
		}
	}
}

func TestAccentsMatchHoweverTheyAreTyped(t *testing.T) {
	for _, known := range []string{"\u00e9", "e\u0301"} {
		if got, err := read(t, saved(t, "data.csv", "sky\n\u00e9\ne\u0301\n"), Options{}, symbolsOf("sky", known)); err != nil || got.String() != known+" "+known {
			t.Errorf("%+q: got %v, %v", known, got, err)
		}
	}
}

func TestBrokenFilesAreRefused(t *testing.T) {
	book := excelize.NewFile()
	err := book.SetCellInt("Sheet1", "XFD4000", 1)
	strayCell, bookErr := book.WriteToBuffer()
	if err := cmp.Or(err, bookErr); err != nil {
		t.Fatal(err)
	}
	array := string(arrayHeader("<f8", 1<<39, 1))
	for content, want := range map[string]string{
		"a,0\n1,2\n\"3,4,5\n":                                  "line 3: opens a quote",
		"a,0\n1,2\n\"3,3\"x,4\n":                               "line 3: has text after",
		"a,0\n1,2\n3,4,\n5,6\n":                                "line 3: has 3 cells",
		"a\x00,\x000\x00\n\x00":                                "not UTF-8",
		"{\"0\":1}\n{\"0\":\n":                                 "line 2: is not valid JSON",
		"{\"0\":" + strings.Repeat("[", 20_000):                "depth",
		strings.Repeat("a,", MaxColumns) + "0":                 "more than 100000 columns",
		strings.Repeat("a", MaxLine+1):                         "64 MB",
		array:                                                  "ends before its last row",
		"a,0\n1,2\n3,4\n" + strings.Repeat("5,", 2*MaxColumns): "line 4: has more than 100000 cells",
		strayCell.String():                                     "row 4000 and column 16384",
		array[:40]:                                             "damaged",
		string(arrayHeader("<c8", 1, 1)):                       "integers or floats",
		"PAR1\x15 and no more":                                 "damaged",
		"PK\x03\x04 and no more":                               "workbook",
	} {
		if _, err := read(t, saved(t, "data", content), Options{}, numbersOf("0")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", content, err, want)
		}
	}
}

func TestIdentifiersAreRefusedAtTheLimit(t *testing.T) {
	c := seenSymbols{"id", map[string]int{}}
	if err := c.add(series.OfSymbols("id", numbered(MaxSymbols+1)...), 0, 0); err == nil || !strings.Contains(err.Error(), "identifier") {
		t.Errorf("got %v", err)
	}
}

// The files in testdata were written by NumPy, pandas and openpyxl.
func TestArrays(t *testing.T) {
	for _, name := range []string{"c_f8", "big_f4", "fortran_big_i2"} {
		for _, s := range []Selection{numbersOf("1", "0"), {Schema: numbersOf("1", "0").Schema, ChunkBytes: 32}} {
			got, err := read(t, "testdata/"+name+".npy", Options{Lengths: "testdata/lengths.npy"}, s)
			if err != nil || got.String() != "-2 1 4 3 6 -5" || !slices.Equal(got.sequences, []string{"1", "2", "2"}) {
				t.Errorf("%s: got %v in %v, %v", name, got, got.sequences, err)
			}
		}
	}
	if _, err := read(t, "testdata/c_f8.npy", Options{}, symbolsOf("0", "1", "3")); err == nil || !strings.Contains(err.Error(), "row 3") {
		t.Errorf("got %v, want a fault in row 3", err)
	}
}

func TestTypedColumnsComeBackUnchanged(t *testing.T) {
	for path, want := range map[string]string{
		"testdata/pandas.parquet": "id,big,half,day,at,price,flow,kind,n\n" +
			"007,4611686018427387905,0.5,2020-01-01,2020-01-01 10:00:00,-1.50,1.25,wet,0\n" +
			"'=1+1,-5,2.0,2020-01-02,2020-01-02 00:00:00,-1.50,,dry,0\n12,3,3.0,2020-01-03,,-1.50,-3.0,,0\n",
		"testdata/openpyxl.xlsx": "id,day,flow,note,n\n007,2020-01-01,1.2345678,\"two\nlines\",0\n008,2020-01-02 10:30:00,,x,0\n009,2020-01-03,-3,high,0\n",
	} {
		if got, err := read(t, path, Options{Expected: []string{"flow"}}, numbersOf("flow")); err != nil || got.as(t, "") != want {
			t.Errorf("%s: got %s, %v", path, got.as(t, ""), err)
		}
	}
}

// Without an echo, sound rows are read a column at a time.
func TestTypedSymbolsWithoutAnEcho(t *testing.T) {
	s := Selection{Schema: symbolsOf("kind", "dry", "wet").Schema}
	if got, err := read(t, "testdata/pandas.parquet", Options{}, s); err != nil || got.String() != "wet dry ∅" {
		t.Errorf("got %v, %v", got, err)
	}
	s.Schema = symbolsOf("kind", "wet").Schema
	if got, err := read(t, "testdata/pandas.parquet", Options{}, s); err == nil || !strings.Contains(err.Error(), "row 2") || got.String() != "wet" {
		t.Errorf("got %v, %v, want one row and a fault in row 2", got, err)
	}
}

func TestWorkbookFaultsNameTheSheet(t *testing.T) {
	if _, err := read(t, "testdata/openpyxl.xlsx", Options{}, numbersOf("flow")); err == nil || !strings.Contains(err.Error(), "Options.Sheet") {
		t.Errorf("got %v, want to be asked for Options.Sheet", err)
	}
	_, err := read(t, "testdata/openpyxl.xlsx", Options{Sheet: "Data"}, symbolsOf("note", "two\nlines", "x"))
	if err == nil || !strings.Contains(err.Error(), `sheet "data", row 6`) {
		t.Errorf("got %v, want a fault in row 6", err)
	}
}

func TestWhatWeWriteReadsBack(t *testing.T) {
	const rows = "007,9007199254740993,2020-01-31,\"a,\"\"b\"\"\",1.5%[1]s\n12,-4,2020-02-01,-,%[1]s\n"
	first, err := read(t, saved(t, "in.csv", "id,big,day,n,flow\n"+fmt.Sprintf(rows, "")), Options{}, numbersOf("flow"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"o.csv", "o.tsv", "o.jsonl", "o.parquet", "o.xlsx", "o.csv.gz", "o.parquet.zst"} {
		again, err := read(t, saved(t, name, first.as(t, name)), Options{}, numbersOf("flow"))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := again.as(t, ""); got != "id,big,day,n,flow,n_2,n_3\n"+fmt.Sprintf(rows, ",0,0") {
			t.Errorf("%s: got %s", name, got)
		}
	}
	if got, err := read(t, saved(t, "o.npy", first.as(t, "o.npy")), Options{}, numbersOf("0")); err != nil || got.String() != "0 0" {
		t.Errorf("o.npy: got %v, %v", got, err)
	}
}

func TestAnAbandonedTableIsNotWrittenOut(t *testing.T) {
	results := slices.Values([]Rows{{Count: 1, Values: []Values{{Counts: []int{1}}}}})
	for _, format := range []string{"parquet", "npy"} {
		layout := Layout{Columns: []string{"n"}, Format: format, Abandoned: func() error { return context.Canceled }}
		if err := Write(io.Discard, layout, results); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func TestAPipeAnswersItsFirstRow(t *testing.T) {
	for _, first := range []string{"flow\n1.5\n", "a;flow\r\n1;1,5\r\n", "# note\n\"a\",\"flow\"\n5\" x,1.5\n", "{\"flow\":1.5}\n"} {
		from, to, err := os.Pipe()
		if err == nil {
			_, err = io.WriteString(to, first)
		}
		s := &source{file: from, live: true}
		if err := cmp.Or(err, s.openFormat(Options{})); err != nil {
			t.Fatal(err)
		}
		r := &Reader{source: s, opened: []*source{s}}
		for chunk, err := range r.Chunks(t.Context(), numbersOf("flow")) {
			if err != nil || !slices.Equal(chunk.Batch.Numbers.Values, []float64{1.5}) {
				t.Errorf("%q: got %v, %v", first, chunk, err)
			}
			break
		}
		if err := cmp.Or(to.Close(), r.Close()); err != nil {
			t.Fatal(err)
		}
	}
}
