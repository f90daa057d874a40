package dataset

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// bed reads BED and bedGraph: intervals of a genome, without a header and without quotes.
type bed struct {
	Options
	text      *pieceReader
	separator byte
	names     []string
}

var (
	bedExtensions      = []string{".bed", ".narrowpeak", ".broadpeak"}
	bedGraphExtensions = []string{".bedgraph", ".bg", ".bdg"}
	bedColumns         = []string{"chrom", "start", "end", "name", "score", "strand", "thickStart", "thickEnd", "itemRgb", "blockCount", "blockSizes", "blockStarts"}
	peakColumns        = []string{"chrom", "start", "end", "name", "score", "strand", "signalValue", "pValue", "qValue", "peak"}

	// A table may well begin with a column that is named track, so the word alone is not enough.
	browserLine = pattern(`^(track\s+\w+=|browser\s+(position|hide|dense|pack|squish|full|pix)\s)`)
)

func isBrowserLine(line []byte) bool {
	return (bytes.HasPrefix(line, []byte("track")) || bytes.HasPrefix(line, []byte("browser"))) && browserLine().Match(line)
}

func isInterval(row []string) bool {
	if len(row) < len(positionColumns) || row[0] == "" {
		return false
	}
	start, isStart := parsePosition(row[1])
	end, isEnd := parsePosition(row[2])
	return isStart && isEnd && start <= end
}

// isBED wants more than one row's shape, which the header "site 2019 2020" has too. A file that says
// it is BED is taken at its word, unless it has a header.
func isBED(t firstLines, kind string) bool {
	hasSettings := slices.ContainsFunc(t.notes, func(note string) bool { return isBrowserLine([]byte(note)) })
	declared := hasSettings || slices.Contains(bedExtensions, kind) || slices.Contains(bedGraphExtensions, kind)
	if len(t.rows) == 0 {
		return declared
	}
	first := t.rows[0]
	if declared {
		return len(first) >= len(positionColumns) && slices.ContainsFunc(first[1:3], looksNumeric)
	}
	if !isInterval(first) {
		return false
	}
	if isChromosome(first[0]) {
		return true
	}
	if len(t.notes) > 0 && !isText(first[0]) { // numpy.savetxt writes a table's header as a comment
		return false
	}
	if len(t.rows) == 1 || !isInterval(t.rows[1]) {
		return false
	}
	second := t.rows[1]
	sameChromosome := second[0] == first[0]
	adjacent := second[1] == first[2]
	return sameChromosome && (isText(first[0]) || adjacent)
}

var chromosomeName = pattern(`^[Cc]hr[0-9A-Z_]`)

func isChromosome(name string) bool { return chromosomeName().MatchString(name) }

// commentedHeader gives the names in a comment just above the rows, as bedtools and the UCSC tables write it.
func (t firstLines) commentedHeader() []string {
	if len(t.notes) == 0 {
		return nil
	}
	note, isComment := strings.CutPrefix(t.notes[len(t.notes)-1], "#")
	names := strings.Split(note, "\t")
	if len(names) == 1 {
		names = strings.Fields(note)
	}
	if !isComment || len(names) != len(t.rows[0]) || isInterval(names) {
		return nil
	}
	if !strings.Contains(note, "\t") && !strings.HasPrefix(fold(names[0]), "chr") { // a remark can have as many words
		return nil
	}
	return names
}

func openBED(text *pieceReader, t firstLines, kind string, o Options) (*bed, error) {
	if len(t.rows) == 0 {
		return nil, errNoRows
	}
	b := &bed{Options: o, text: text, separator: aligned, names: bedNames(t, kind, o.Expected)}
	if t.tabbed {
		b.separator = '\t'
	}
	return b, nil
}

// bedNames gives the standard names, and to any further column its number from 1.
func bedNames(t firstLines, kind string, expected []string) []string {
	first, known := t.rows[0], bedColumns
	header := t.commentedHeader()
	switch {
	case header != nil:
		known = slices.Concat(positionColumns, header[len(positionColumns):])
	case strings.HasSuffix(kind, "peak"):
		known = peakColumns
	case holdsValues(t, kind, expected):
		known = slices.Concat(positionColumns, []string{"value"})
	}
	names := numbered(len(first) + 1)[1:]
	copy(names, known)
	return names
}

// holdsValues tells bedGraph from BED, whose fourth column is a name.
func holdsValues(t firstLines, kind string, expected []string) bool {
	declares := func(note string) bool { return strings.Contains(strings.ToLower(note), "type=bedgraph") }
	if slices.Contains(bedGraphExtensions, kind) || slices.ContainsFunc(t.notes, declares) {
		return true
	}
	return len(t.rows[0]) == 4 && !isText(t.rows[0][3]) && !hasColumn(expected, "name")
}

func (f *bed) columns() []string { return f.names }
func (f *bed) header() []string  { return f.names }

func (f *bed) numeric(column int) bool {
	var sample [][]string
	for _, cells := range f.rows(f.text.peek(true, wholeLines), 0) {
		sample = append(sample, cellTexts(cells))
	}
	return mostlyNumbers(sample, column)
}

// rows yields the intervals of a piece, each with its line.
func (f *bed) rows(piece []byte, line int) iter.Seq2[int, [][]byte] {
	return func(yield func(int, [][]byte) bool) {
		r := records{separator: f.separator, quotes: quoting{rule: ignored}, rest: piece, next: line}
		for r.scan() {
			if isBlank(r.raw, f.separator) || isNote(r.raw) {
				continue
			}
			if !yield(r.line, r.cells) {
				return
			}
		}
	}
}

func (f *bed) chunks(s Selection) (iter.Seq[func() *Chunk], error) {
	p, err := newPlan(s, f.names, f.Options)
	return f.text.each(s.ChunkBytes, wholeLines, func(piece []byte, line int) func() *Chunk {
		return func() *Chunk { return f.parse(p, piece, line) }
	}), err
}

func (f *bed) parse(p *plan, piece []byte, first int) *Chunk {
	b := p.builder(min(bytes.Count(piece, newline), len(piece)/len(f.names)))
	for line, cells := range f.rows(piece, first) {
		var fault *LineError
		if len(cells) != len(f.names) {
			fault = &LineError{Line: line, Reason: fmt.Sprintf("has %d fields, and the first interval has %d", len(cells), len(f.names))}
		}
		if !b.record(resized(cells, len(f.names)), nil, line, fault) {
			break
		}
	}
	return &b.Chunk
}
