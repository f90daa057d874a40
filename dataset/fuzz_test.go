package dataset

import (
	"bytes"
	"encoding/csv"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/trellis-hmm/trellis/series"
)

// FuzzText wants no panic, the same rows however a file is cut up, and an echo for every row.
func FuzzText(f *testing.F) {
	for _, content := range tables {
		f.Add(content, uint8(0))
	}
	for _, content := range slices.Concat(tracks, []string{corpus, "K562\tchr1\na\tb\n0\t1\n", "a\tb\n\"\tP\nx\tA\n\"\tP\n"}) {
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

// FuzzStrayQuotes wants every line of a table without quoting to be a row, or else an error.
func FuzzStrayQuotes(f *testing.F) {
	f.Add([]byte{1, 0, 0, 0, 1, 0}, uint8(0), uint8(0))
	f.Add([]byte{0, 2, 0, 0, 0, 3, 1, 1}, uint8(1), uint8(9))
	f.Fuzz(func(t *testing.T, picks []byte, shape, size uint8) {
		words := []string{"a", `"`, `"b`, `c"`, `""`, `"d"`, `"""`}
		separator, width := string("\t,;| "[shape%5]), 2+int(shape/5%3)
		lines := []string{strings.Join([]string{"w", "x", "y", "z"}[:width], separator)}
		for row := range slices.Chunk(picks[:len(picks)/width*width], width) {
			var cells []string
			for _, pick := range row {
				cells = append(cells, words[int(pick)%len(words)])
			}
			lines = append(lines, strings.Join(cells, separator))
		}
		s := symbolsOf("w")
		s.ChunkBytes = int(size)
		got, err := read(t, saved(t, "data", strings.Join(lines, "\n")), Options{Expected: []string{"w"}}, s)
		_, headerLost := errors.AsType[*series.ColumnError](err) // most rows have another width by the rules of CSV
		if err == nil && len(got.values) != len(lines)-1 || err != nil && len(lines) > 1 && !headerLost && !strings.Contains(err.Error(), "Options.Quotes") {
			t.Fatalf("%q is read as %q, %v", lines, got.values, err)
		}
	})
}

// FuzzUnits wants a number to read the same with a unit as without.
func FuzzUnits(f *testing.F) {
	for _, text := range []string{"10.50", "-3", "1,234.5", "($4)", "5%"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		number, unit := cutUnit(text)
		if unit == noUnit && number != text {
			t.Fatalf("%q has no unit, and becomes %q", text, number)
		}
		if _, err := strconv.ParseFloat(text, 64); err != nil || !looksNumeric(text) {
			return
		}
		for spelt, want := range map[string]rune{"$" + text: '$', text + "%": '%', text + " €": '€'} {
			if number, unit := cutUnit(spelt); number != text || unit != want {
				t.Fatalf("%q is %q of %q", spelt, number, unit)
			}
		}
	})
}

// FuzzTracks wants a BED result to cover as many bases as the rows do.
func FuzzTracks(f *testing.F) {
	for _, content := range tracks {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		bases := func(got result) (total float64) {
			for ends := range slices.Chunk(got.values, 2) {
				start, _ := strconv.ParseFloat(ends[0], 64)
				end, _ := strconv.ParseFloat(ends[1], 64)
				total += end - start
			}
			return total
		}
		s := numbersOf("start", "end")
		s.Positions = &Positions{}
		rows, err := read(t, saved(t, "in.bed", content), Options{}, s)
		if err != nil {
			if strings.Contains(err.Error(), "runtime error") {
				t.Fatal(err)
			}
			return
		}
		rows.layout = Layout{Columns: []string{"state"}, Positions: s.Positions}
		runs, err := read(t, saved(t, "out.bed", rows.as(t, "out.bed")), Options{}, s)
		if err != nil || bases(runs) != bases(rows) {
			t.Fatalf("%v is written as %v, %v", rows, runs, err)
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
			x, fault := n.parse(text)
			return strconv.FormatUint(math.Float64bits(x), 16) + " " + strconv.Itoa(int(fault))
		}
		for _, mark := range []byte{0, '.', ','} {
			guessed := notation{mark: mark}
			if _, fault := guessed.parse(text); fault == noFault && spelt(guessed) != spelt(notation{'.', true}) && spelt(guessed) != spelt(notation{',', true}) {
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

func FuzzBackslashes(f *testing.F) {
	f.Add(`a\`, `\"`)
	f.Fuzz(func(t *testing.T, first, second string) {
		if strings.ContainsAny(first+second, "\r\n") {
			t.Skip("not one line")
		}
		var line bytes.Buffer
		if err := csv.NewWriter(&line).WriteAll([][]string{{first, second}}); err != nil {
			t.Fatal(err)
		}
		if got := standardLines(line.Bytes()); !bytes.Equal(got, line.Bytes()) {
			t.Fatalf("the standard line %q becomes %q", line.String(), got)
		}
	})
}
