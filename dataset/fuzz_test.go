package dataset

import (
	"bytes"
	"encoding/csv"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// FuzzText wants no panic, the same rows however a file is cut up, and an echo for every row.
func FuzzText(f *testing.F) {
	for _, content := range tables {
		f.Add(content, uint8(0))
	}
	f.Add(">one x\nACGT\nnn\n>two\nA\n", uint8(0))
	f.Add("a \"b\", c\n\nd\n", uint8(1))
	f.Add("a b\n", uint8(2))
	f.Fuzz(func(t *testing.T, content string, tokens uint8) {
		path, o := saved(t, "data", content), Options{Tokens: []string{"", "chars", "words"}[tokens%3], Symbols: "exact", Totals: "keep"}
		if strings.HasPrefix(content, "PK") || strings.HasPrefix(content, "PAR1") || strings.HasPrefix(content, "\x93") {
			t.Skip("not text")
		}
		r, err := Open(path, o)
		if err != nil {
			if strings.Contains(err.Error(), "runtime error") {
				t.Fatal(err)
			}
			return
		}
		s := symbolsOf(r.Columns()[0])
		if _, isFASTA := r.format.(*fasta); isFASTA {
			s = symbolsOf("letter", "A", "C", "G", "T") // or else the first piece decides between DNA and protein
		}
		if err := r.Close(); err != nil {
			t.Fatal(err)
		}
		whole, wholeErr := read(t, path, o, s)
		s.ChunkBytes = 3
		cut, cutErr := read(t, path, o, s)
		if (wholeErr == nil) != (cutErr == nil) || !slices.Equal(whole.values, cut.values) || wholeErr != nil && strings.Contains(wholeErr.Error(), "runtime error") {
			t.Fatalf("whole: %v, %v; cut up: %v, %v", whole, wholeErr, cut, cutErr)
		}
		if lines := strings.Count(cut.as(t, "o.jsonl"), "\n"); lines != len(cut.values) {
			t.Fatalf("%d rows are echoed as %d", len(cut.values), lines)
		}
	})
}

// FuzzRecords wants whatever encoding/csv writes to be split into the same cells.
func FuzzRecords(f *testing.F) {
	f.Add("a,\"b\"\n", "c")
	f.Fuzz(func(t *testing.T, first, second string) {
		var text bytes.Buffer
		want := []string{strings.TrimSpace(first), strings.TrimSpace(second)}
		if err := csv.NewWriter(&text).WriteAll([][]string{want}); err != nil {
			t.Fatal(err)
		}
		r := records{separator: ',', rest: text.Bytes()}
		if !r.scan() || r.fault != nil || len(r.rest) > 0 || wholeRecords(text.Bytes(), ',', quoting{}) != text.Len() ||
			!slices.EqualFunc(r.cells, want, func(cell []byte, value string) bool { return string(unquote(cell)) == value }) {
			t.Fatalf("%q is split as %q, %v", text.String(), r.cells, r.fault)
		}
	})
}

// FuzzNumbers wants a guessed notation never to contradict both declared ones.
func FuzzNumbers(f *testing.F) {
	for _, text := range []string{"1,234", "1.234,5", "-1 234.5e3", "NA", "0,125"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spelt := func(n notation) string {
			x, reason := n.parse(text)
			return strconv.FormatUint(math.Float64bits(x), 16) + reason
		}
		for _, mark := range []byte{0, '.', ','} {
			guessed := notation{mark: mark}
			if _, reason := guessed.parse(text); reason == "" && spelt(guessed) != spelt(notation{'.', true}) && spelt(guessed) != spelt(notation{',', true}) {
				t.Fatalf("%q with the mark %q is %s", text, mark, spelt(guessed))
			}
		}
	})
}

// FuzzShortNumbers wants the very bits that strconv gives.
func FuzzShortNumbers(f *testing.F) {
	for _, text := range []string{"-0", ".5", "1.", "-", "1.2.3", "999999999999999", "0.1234567890123", "-8.41"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseFloat(text, 64)
		if got, short := parseShort(text, '.'); short && (err != nil || math.Float64bits(got) != math.Float64bits(want)) {
			t.Fatalf("%q is read as %v, and by strconv as %v, %v", text, got, want, err)
		}
	})
}

// FuzzArray wants an array to be refused, or to give as many rows as it declares.
func FuzzArray(f *testing.F) {
	f.Add("<i2", 2, 2, false, "12345678")
	f.Add(">f2", 2, 2, true, "12345678")
	f.Fuzz(func(t *testing.T, dtype string, rows, columns int, fortran bool, values string) {
		header := string(arrayHeader(dtype[:min(len(dtype), 3)], rows, columns))
		if fortran {
			header = strings.Replace(strings.Replace(header, "False", "True", 1), "}", "} ", 1)
		}
		if got, err := read(t, saved(t, "a.npy", header+values), Options{}, numbersOf("0")); err == nil && len(got.values) != rows {
			t.Fatalf("%d rows are read as %d", rows, len(got.values))
		}
	})
}
