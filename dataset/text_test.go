package dataset

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/parquet-go/parquet-go"
)

// eachWay reads a text whole, cut into pieces, and byte by byte from a pipe.
func eachWay(t *testing.T, name, content string, o Options, s Selection, check func(got result, err error)) {
	t.Helper()
	path := saved(t, name, content)
	for _, s.ChunkBytes = range []int{0, 1, 16} {
		check(read(t, path, o, s))
	}
	piped := &source{name: name, live: true}
	var err error
	piped.own, err = piped.openText(bufio.NewReader(iotest.OneByteReader(strings.NewReader(content))), o)
	if err != nil {
		check(result{}, err)
		return
	}
	piped.format = piped.own
	check(drain(t, &Reader{source: piped, options: o, opened: []*source{piped}}, s))
}

func reads(t *testing.T, name, content string, o Options, s Selection, want string) {
	t.Helper()
	eachWay(t, name, content, o, s, func(got result, err error) {
		t.Helper()
		if err != nil || got.String() != want {
			t.Errorf("%q: got %q, %v, want %q", content, got, err, want)
		}
	})
}

func refuses(t *testing.T, name, content string, o Options, s Selection, words ...string) {
	t.Helper()
	eachWay(t, name, content, o, s, func(_ result, err error) {
		t.Helper()
		if err == nil || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
			t.Errorf("%q: got %v, want %q", content, err, words)
		}
	})
}

func TestNoRowIsLostToAStrayQuote(t *testing.T) {
	for _, separator := range []string{"\t", ",", ";", "|", " "} {
		for rows, want := range map[string]string{
			`word:tag "go:A home:A`:                    `"go home`,
			`word:tag ":P go:A ":P .:P`:                `" go " .`,
			`word:tag ":P ":P ":P`:                     `" " "`,
			`tag:word P:" A:go P:"`:                    `" go "`,
			`word:tag ":P a:A b:A c:A d:A e:A 5":N`:    `" a b c d e 5"`,
			`word:tag "a"b:A "c:A "d:A`:                `"a"b "c "d`,
			`word:lemma:tag ":":P go:go:A ":":P`:       `" go "`,
			`n:word:tag 1:":P 2:go:" 3:"a":A 4:"""":P`: `" go a "`,
			`word:lemma:tag ":":P ":":P`:               `" "`,
			`word " go "`:                              `" go "`,
		} {
			content := strings.ReplaceAll(strings.ReplaceAll(rows, " ", "\n"), ":", separator) + "\n"
			reads(t, "data", content, Options{}, symbolsOf("word"), want)
		}
	}
	reads(t, "data", "word,tag\n\",\",P\n\",P\n\",\",P\n\",P\n", Options{}, symbolsOf("word"), `, " , "`)
}

func TestQuotedCellsMayHaveSeveralLines(t *testing.T) {
	for _, content := range []string{
		"note\tflow\n\"a \"\"b\"\"\nc\"\t1\nd\t2\n",
		"flow,note\n1,\"12 Main St\nSpringfield, IL\"\n2,d\n",
		"flow,note\n1,\"\nsome, text\n\"\n2,d\n",
		"note,flow\n\"a, b\nc, d\ne, f\",1\nd,2\n",
		"\"the\nnote\",flow\na,1\nb,2\n",
	} {
		reads(t, "data", content, Options{}, numbersOf("flow"), "1 2")
	}
	reads(t, "data", "note,sky\n\"a, b\nc\",wet\n", Options{}, symbolsOf("sky", "wet"), "wet")
}

func TestQuotesInDoubtNameTheWayOut(t *testing.T) {
	const content = "n,word\n1,a\n2,\"go\n3,home\"\n"
	words, lenient := symbolsOf("word"), symbolsOf("word")
	lenient.BadRow = func(err error) { t.Errorf("rows were taken as one bad row: %v", err) }
	refuses(t, "data", content, Options{}, words, "line 3", "line 4", "Options.Quotes")
	refuses(t, "data", content, Options{}, lenient, "line 3", "Options.Quotes")
	reads(t, "data", content, Options{Quotes: "strict"}, words, "a go\n3,home")
	reads(t, "data", content, Options{Quotes: "none"}, words, `a "go home"`)
	refuses(t, "data", "n,word\n1,\"a\n", Options{Quotes: "strict"}, words, "line 2: opens a quote")
	refuses(t, "data", "n,word\n1,\"a\"b\n", Options{Quotes: "strict"}, words, "line 2: has text after")
	refuses(t, "data", "name,n,word\na,1,b\n\"c,d\",e\n", Options{}, words, "line 3: has 2 cells")
}

func TestABadRowTakesNoOthersWithIt(t *testing.T) {
	s := numbersOf("flow")
	s.BadRow = func(error) {}
	reads(t, "data", "note,flow\na,1\n\"b,c,2\nd,3\ne,4\n", Options{}, s, "1 NaN 3 4")
}

func TestAPipeAnswersPastAStrayQuote(t *testing.T) {
	text := []byte("\"\tP\na\tA\nb\tA\nc\tA\n")
	if got := wholeRecords(text, '\t', quoting{rule: judged, width: 2, widest: 2}); got != len(text) {
		t.Errorf("%d of %d bytes are settled", got, len(text))
	}
}

func TestUnits(t *testing.T) {
	flow := numbersOf("flow")
	for cells, want := range map[string]string{
		"$10.50|-$3|$-2|NA|($4.25)": "10.5 -3 -2 NaN -4.25",
		"€4|4,5 €|-1\u00a0234,5 €":  "4 4.5 -1234.5",
		"1.9%||-0.25 %|+3%":         "1.9 NaN -0.25 3",
		"£1,234.50|£2":              "1234.5 2",
	} {
		reads(t, "data", "n;flow\n1;"+strings.ReplaceAll(cells, "|", "\n1;")+"\n", Options{}, flow, want)
	}
	reads(t, "data", "flow\n-999\n$2\n", Options{Missing: []string{"-999"}}, flow, "NaN 2")
	for _, cells := range []string{"$1|$2|€3", "5%|NA|0.05", "1|2|$3", "$1|$2|$3%", "$1|$2|$ -", "$1|$2|1$2"} {
		refuses(t, "data", "flow\n"+strings.ReplaceAll(cells, "|", "\n")+"\n", Options{}, flow, `line 4, column "flow"`)
	}
	reads(t, "data.jsonl", `{"flow":"$1"}`+"\n"+`{"flow":"$2"}`, Options{}, flow, "1 2")
	refuses(t, "data.jsonl", `{"flow":"5%"}`+"\n"+`{"flow":0.05}`, Options{}, flow, "line 2", "one unit")
	flow.BadRow = func(error) {}
	reads(t, "data", "flow\n$1\n€2\n$3\n", Options{}, flow, "1 NaN 3")
}

func TestAHashMayBeginAName(t *testing.T) {
	for content, want := range map[string]string{
		"# of visits,flow\n1,2\n": "# of visits|flow",
		"# of visits\n1\n2\n":     "# of visits",
		"# sold\tsky\n1\twet\n":   "# sold|sky",
		"# year,flow\n1,2\n":      "year|flow",
	} {
		r, err := Open(saved(t, "data", content), Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(r.Columns(), "|"); r.Close() != nil || got != want {
			t.Errorf("%q has the columns %s", content, got)
		}
	}
}

func conlluLine(id, form, upos string) string {
	return strings.Join([]string{id, form, form, upos, "_", "_", "0", "root", "_", "_"}, "\t") + "\n"
}

var corpus = "# text = \"Don't\n" + conlluLine("1-2", "Don't", "_") + conlluLine("1", "Do", "AUX") + conlluLine("2", "n't", "PART") + "\n" +
	conlluLine("0.1", "is", "AUX") + conlluLine("1", `"`, "PUNCT") + conlluLine("2", "_", "SYM") + conlluLine("3", "# a", "_") + conlluLine("4", "NA", "X")

func TestCoNLLU(t *testing.T) {
	for _, content := range []string{corpus, strings.ReplaceAll(corpus, "\n", "\r\n") + "\r\n"} {
		path := saved(t, "corpus", content)
		for column, want := range map[string]string{"form": `Do n't " _ # a NA`, "lemma": `Do n't " _ # a NA`, "upos": "AUX PART PUNCT SYM ∅ X", "misc": "∅ ∅ ∅ ∅ ∅ ∅"} {
			reads(t, "c.conllu", content, Options{}, symbolsOf(column), want)
			if got, err := read(t, path, Options{}, symbolsOf(column)); err != nil || strings.Join(got.sequences, "") != "112222" {
				t.Errorf("the sentences are %v, %v", got.sequences, err)
			}
		}
	}
	one := conlluLine("1", "a", "X")
	refuses(t, "c.conllu", one+one, Options{}, symbolsOf("form"), "line 2", "blank line")
	refuses(t, "c.conllu", one+"2 b b X\n", Options{}, symbolsOf("form"), "line 2", "has 1 fields")
}

var tracks = []string{
	"chr1\t0\t10\t1.5\nchr1\t20\t25\t.\nchr2\t5\t10\t-3\n",
	"browser position chr1:1-20\n# a note\ntrack type=bedGraph name=\"a b\nX 0 10 1.5\n\nX 20 25 NA\ntrack name=more\nY 5 10 -3",
	"#chrom\tchromStart\tchromEnd\tname\tvalue\r\nchr1\t0\t10\t\"\t1.5\r\nchr1\t20\t25\t\"\t\r\nchr2\t5\t1e+01\tc\t-3\r\n",
	"value,Chrom,Start,End\n1.5,a,0,10\n,a,20,25\n-3,b,5.0,10.0\n",
}

func TestEachChromosomeIsASequence(t *testing.T) {
	for _, content := range tracks {
		eachWay(t, "track", content, Options{}, numbersOf("value"), func(got result, err error) {
			if err != nil || got.String() != "1.5 NaN -3" || got.sequences[0] != got.sequences[1] || got.sequences[1] == got.sequences[2] {
				t.Errorf("%q: got %v in %v, %v", content, got, got.sequences, err)
			}
		})
	}
	refuses(t, "a.bg", "1\t10\t20\t1\n2\t0\t5\t1\n1\t0\t10\t1\n", Options{}, numbersOf("value"), "line 3", "sort")
	refuses(t, "a.bg", "1\t20\t10\t1\n", Options{}, numbersOf("value"), "line 1", "start first")
	refuses(t, "a.bg", "1\t0\t10\t1\n1\t10\t20\n", Options{}, numbersOf("value"), "line 2", "3 fields")
	refuses(t, "a.bg", "track type=bedGraph\n", Options{}, numbersOf("value"), "no rows")
}

func TestTablesThatResembleTracks(t *testing.T) {
	for content, column := range map[string]string{
		"track\tx\ty\na\t1\t2\n":       "y",
		"site\t2019\t2020\na\t1\t2\n":  "2020",
		"cell\tchr\n1\t2\n":            "chr",
		"Site\tA1\n\nx\ty\tz\n0\t2\t1": "y",
	} {
		got, err := read(t, saved(t, "data", content), Options{Expected: []string{column}}, numbersOf(column))
		if err != nil || got.String() != "2" || got.layout.Typed {
			t.Errorf("%q: got %v, %v", content, got, err)
		}
	}
}

func TestChromHMM(t *testing.T) {
	const content = "K562\tchr11\nCTCF\tWCE\n0\t1\n2\t0\n"
	reads(t, "K562_chr11_binary.txt", content, Options{}, numbersOf("CTCF"), "0 NaN")
	reads(t, "K562_chr11_signal.txt", content, Options{}, numbersOf("CTCF"), "0 2")
}

func TestFAAIsProtein(t *testing.T) {
	reads(t, "a.faa", ">p\nGATNAC\n", Options{}, symbolsOf("letter"), "G A T N A C")
	reads(t, "a.fa", ">p\nGATNAC\n", Options{}, symbolsOf("letter"), "G A T ∅ A C")
}

func TestAnArchiveOfArraysIsNamed(t *testing.T) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	_, err := w.Create("arr_0.npy")
	if err := cmp.Or(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(saved(t, "data", archive.String()), Options{}); err == nil || !strings.Contains(err.Error(), ".npz") {
		t.Errorf("got %v", err)
	}
}

func savedFolder(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func parquetOf(t *testing.T, flows ...float64) string {
	type row struct {
		Flow float64 `parquet:"flow"`
	}
	var rows []row
	for _, x := range flows {
		rows = append(rows, row{x})
	}
	var out bytes.Buffer
	if err := parquet.Write(&out, rows); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAFolderIsOneTable(t *testing.T) {
	for format, parts := range map[string][3]string{
		"csv":     {"flow\n", "flow\n1.5\n2.5\n", "flow\n3.5\n"},
		"json":    {"", "{\"flow\":1.5}\n{\"flow\":2.5}\n", "{\"flow\":3.5}\n"},
		"parquet": {parquetOf(t), parquetOf(t, 1.5, 2.5), parquetOf(t, 3.5)},
	} {
		folder := savedFolder(t, map[string]string{
			"_SUCCESS": "", ".part-0.crc": "\x00", "_temporary/part-0": "x\n1\n",
			"month=2/site=a%2Cb/part-0." + format:  parts[0],
			"month=2/site=a%2Cb/part-1." + format:  parts[1],
			"month=3/site=c/part-0." + format:      parts[2],
			"month=3/site=c/part-1." + format:      parts[0],
			"month=10/site=a%2Cb/part-0." + format: parts[2],
		})
		s := numbersOf("month", "flow")
		s.Sequence = "site"
		got, err := read(t, folder, Options{Warn: func(text string) { t.Error(text) }}, s)
		if err != nil || got.String() != "2 1.5 2 2.5 3 3.5 10 3.5" || fmt.Sprint(got.sequences) != "[a,b a,b c a,b]" {
			t.Fatalf("%s: got %v in %v, %v", format, got, got.sequences, err)
		}
		if table := got.as(t, ""); !strings.HasPrefix(table, "flow,month,site,n\n1.5,2,\"a,b\",0\n") {
			t.Errorf("%s: got %s", format, table)
		}
		got, err = read(t, folder, Options{}, Selection{Schema: symbolsOf("site").Schema})
		if err != nil || got.String() != "a,b a,b c a,b" || fmt.Sprint(got.sequences) != "[1 1 1 1]" {
			t.Errorf("%s, keys alone: got %v in %v, %v", format, got, got.sequences, err)
		}
	}
}

func TestSparksNullsAreSteps(t *testing.T) {
	const id = "-3f3df072-3dcb-42a1-b8a3-5a3bacafe295-c000"
	for _, files := range []map[string]string{
		{"part-0.json": "{}\n", "part-1.json": `{"flow":1}`, "part-2.json": `{"id":"a"}`},
		{"part-0" + id + ".csv": "n,flow\n,\n", "part-1" + id + ".csv": "n,flow\n0,1\n,\n"},
	} {
		if got, err := read(t, savedFolder(t, files), Options{}, numbersOf("flow")); err != nil || got.String() != "NaN 1 NaN" {
			t.Errorf("%q: got %v, %v", files, got, err)
		}
	}
	reads(t, "a.jsonl", "{}\n{\"flow\":1}\n", Options{}, numbersOf("flow"), "NaN 1")
}

// The parts are as Spark writes them by default, and with escape='"'.
func TestSparksQuotesReadInBothItsWays(t *testing.T) {
	const name = "part-00000-5166dfb8-5e2e-435f-8fa4-8497e5295022-c000.csv"
	for _, cells := range [][]string{
		{`"\""`, `"a\""`, `"said \"hi\", ok"`, `C:\dir\`, `"\\\""`, `"\"\""`},
		{`""""`, `"a"""`, `"said ""hi"", ok"`, `C:\dir\`, `"\"""`, `""""""`},
	} {
		folder := savedFolder(t, map[string]string{name: "note,n\n" + strings.Join(cells, ",1\n") + ",1\n"})
		got, err := read(t, folder, Options{}, symbolsOf("note"))
		if err != nil || got.String() != `" a" said "hi", ok C:\dir\ \" ""` {
			t.Errorf("%s: got %v, %v", cells, got, err)
		}
	}
}

func TestFoldersInDoubt(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"Options.Join":          {"a.csv": "flow\n1\n", "b.csv": "flow\n2\n"},
		"no data files":         {"_SUCCESS": ""},
		"no rows":               {"part-0.csv": "flow\n", "part-1.csv": ""},
		"only its log":          {"_delta_log/0.json": "{}", "part-0.csv": "flow\n1\n"},
		"part-1.csv: line 2":    {"part-0.csv": "flow\n$1\n", "part-1.csv": "flow\n€1\n"},
		"in the folder's name:": {"flow=high/part-0.csv": "n\n1\n"},
	} {
		if _, err := read(t, savedFolder(t, files), Options{}, numbersOf("flow")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBEDNeedsPositions(t *testing.T) {
	got, err := read(t, saved(t, "data", "flow\n1\n"), Options{}, numbersOf("flow"))
	if err != nil {
		t.Fatal(err)
	}
	layout := Layout{Format: "bed", Columns: []string{"state"}, Positions: &Positions{}}
	if err := Write(io.Discard, layout, slices.Values(got.results)); !errors.Is(err, errNoPositions) {
		t.Errorf("got %v", err)
	}
}
