package dataset

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// separators names what can part a table's cells.
var separators = map[string]byte{"comma": ',', "tab": '\t', "semicolon": ';', "pipe": '|', "space": aligned}

// A sampled row is one of a table's first, with its cells unquoted.
type sampled struct {
	cells           []string
	line, next      int
	from, to        int // in the piece
	comment, quoted bool
	hashed          bool // it began with "# ", which its first cell lacks
	doubt           *LineError
}

// sampleRows splits the first rows that are not blank.
func sampleRows(r records, most int) (rows []sampled) {
	piece := r.rest
	for len(rows) < most {
		row := sampled{from: len(piece) - len(r.rest), comment: isComment(r.rest)}
		r.rest, row.hashed = bytes.CutPrefix(r.rest, []byte("# "))
		before := r
		if !r.scan() {
			break
		}
		if r.quotes.width == 0 && len(rows) > 0 {
			r = likeRowAbove(r, before, len(rows[len(rows)-1].cells))
		}
		if isBlank(r.raw, r.separator) {
			continue
		}
		row.line, row.next = r.line, r.next
		row.to = len(piece) - len(r.rest)
		row.quoted = r.outcome == asWritten && len(r.cells) > 0 && isQuoted(r.cells[0])
		if r.outcome == inDoubt {
			row.doubt = r.fault
		}
		row.cells = cellTexts(r.cells)
		rows = append(rows, row)
	}
	return rows
}

// likeRowAbove scans a record again if its quotes may have given it another width than the row above,
// which is all that tells of the table's shape until the header is known.
func likeRowAbove(scanned, again records, width int) records {
	if len(scanned.cells) == width {
		return scanned
	}
	again.cells = nil
	again.quotes.width, again.quotes.widest = width, width
	again.scan()
	if len(again.cells) != width || width == 1 {
		return scanned
	}
	again.quotes = scanned.quotes
	return again
}

// isComment also holds for the line that tells Excel the separator.
func isComment(line []byte) bool {
	return bytes.HasPrefix(line, []byte("#")) && !bytes.HasPrefix(line, []byte("#N/A")) || bytes.HasPrefix(line, []byte("sep="))
}

func count[T any](items []T, holds func(T) bool) (n int) {
	for _, item := range items {
		if holds(item) {
			n++
		}
	}
	return n
}

func (s sampled) filled() int      { return count(s.cells, func(cell string) bool { return cell != "" }) }
func (s sampled) hasNumbers() bool { return slices.ContainsFunc(s.cells, looksNumeric) }

// filledWidth is the number of cells up to the last that is filled.
func (s sampled) filledWidth() int {
	n := len(s.cells)
	for n > 0 && s.cells[n-1] == "" {
		n--
	}
	return n
}

// A tableGuess is one way to take a table's first rows: with one separator, and the header that suits it.
type tableGuess struct {
	separator byte
	rows      []sampled
	width     int // of most rows
	agreeing  int // rows of that width
	header    int // among rows
	matches   int // names that the caller expects
}

// bestGuess tries each separator. It returns nil if the piece has only comments and blank rows.
func bestGuess(piece []byte, line int, o Options) (best *tableGuess) {
	tried := []byte{'\t', ';', ',', '|', aligned}
	if o.Separator != "" {
		tried = []byte{separators[o.Separator]}
	}
	expected := map[string]bool{}
	for _, name := range o.Expected {
		expected[foldName(name)] = true
	}
	for _, separator := range tried {
		const mostRows = 60
		text := records{separator: separator, quotes: o.quoting(), rest: piece, next: line}
		r := &tableGuess{separator: separator, rows: sampleRows(text, mostRows)}
		if !r.measure(o.HeaderLine > 0) {
			return nil
		}
		if o.HeaderLine == 0 {
			r.findHeader(expected)
		}
		r.matches = r.matching(r.header, expected)
		if best == nil || slices.Compare(r.rank(), best.rank()) > 0 {
			best = r
		}
	}
	return best
}

// measure finds the usual width, and reports whether there are any rows to have one.
func (r *tableGuess) measure(withComments bool) bool {
	widths := map[int]int{}
	r.header = slices.IndexFunc(r.rows, func(row sampled) bool { return withComments || !row.comment })
	if r.header < 0 {
		return false
	}
	for _, row := range r.rows[r.header:] {
		width := len(row.cells)
		widths[width]++
		if widths[width] > r.agreeing {
			r.width, r.agreeing = width, widths[width]
		}
	}
	return true
}

func (r *tableGuess) matching(i int, expected map[string]bool) int {
	if len(expected) == 0 {
		return 0
	}
	return count(r.rows[i].cells, func(cell string) bool { return expected[foldName(cell)] })
}

// lacksRowName reports whether a row is a header as R's write.table leaves it: one cell short.
func (r *tableGuess) lacksRowName(i int) bool {
	row, last := r.rows[i], r.rows[len(r.rows)-1]
	if len(row.cells) != r.width-1 || last.filledWidth() <= 1 {
		return false
	}
	bothQuoted := row.quoted && last.quoted
	fullRowOfTabs := r.separator == '\t' && r.width > 2 && last.filledWidth() == r.width
	return bothQuoted || fullRowOfTabs
}

// couldHead reports whether a row is as wide as the table, trailing separators aside.
func (r *tableGuess) couldHead(i int) bool {
	row, last := r.rows[i], r.rows[len(r.rows)-1]
	onlyBodyTrails := len(row.cells) == r.width-1 && last.filledWidth() < r.width && row.filledWidth() > 1
	return len(row.cells) == r.width || row.filledWidth() == r.width || onlyBodyTrails
}

// isTitle reports whether a row only stands above the header.
func (r *tableGuess) isTitle(i int) bool {
	if i+1 == len(r.rows) {
		return false
	}
	row, below, last := r.rows[i], r.rows[i+1], r.rows[len(r.rows)-1]
	switch {
	case row.comment:
		return below.comment || !below.hasNumbers()
	case below.hasNumbers():
		return false
	case r.width == 1:
		blankBetween := below.line > row.next
		return blankBetween && !isMissingNumber(strings.Join(below.cells, "")) && last.hasNumbers()
	case row.filled() != 1:
		return false
	case row.cells[0] != "":
		return below.filled() > 1
	}
	return below.filled() > 2
}

// findHeader takes the row that has most of the expected names, or else the first that is no title.
func (r *tableGuess) findHeader(expected map[string]bool) {
	first, best := r.header, []int{0, 0}
	for i := range r.rows {
		matches := r.matching(i, expected)
		plainlyNamed := i == first && matches >= 2
		if !r.couldHead(i) && !r.lacksRowName(i) && !plainlyNamed {
			continue
		}
		if rank := []int{matches, oneIf(!r.isTitle(i))}; slices.Compare(rank, best) > 0 {
			r.header, best = i, rank
		}
	}
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// rank orders guesses. The cells of a single column may hold spaces and decimal commas, so a
// separator counts only if the header has it too.
func (r *tableGuess) rank() []int {
	header, bottom := r.rows[r.header], r.rows[len(r.rows)-1]
	onTop := r.header == 0 || r.rows[r.header-1].comment
	looksLikeNames := !header.hasNumbers() && (r.separator != aligned || bottom.hasNumbers())
	splits := r.width > 1 && len(header.cells) > 1 && (onTop || looksLikeNames)
	if splits || r.lacksRowName(r.header) && header.quoted {
		return []int{r.matches, 1, oneIf(r.separator != aligned), -header.line}
	}
	return []int{r.matches, 0, oneIf(r.width == 1), r.agreeing, oneIf(r.separator == ',')}
}

// names gives the header's names, without those that only trailing separators made.
func (r *tableGuess) names(expected []string) []string {
	header := r.rows[r.header]
	width := header.filledWidth()
	for _, row := range r.rows[r.header+1:] {
		if len(row.cells) == len(header.cells) {
			width = max(width, row.filledWidth())
		}
	}
	names := make([]string, 0, width+1)
	if r.lacksRowName(r.header) && !r.couldHead(r.header) {
		names = append(names, "")
	}
	for _, name := range header.cells[:width] {
		names = append(names, strings.Clone(name))
	}
	if len(names) > 0 && r.keepsHash(names[0], expected) {
		names[0] = "# " + names[0]
	}
	return names
}

// keepsHash tells a first name such as "# of visits" from the header of numpy.savetxt, which is a
// comment above numbers alone.
func (r *tableGuess) keepsHash(name string, expected []string) bool {
	if !r.rows[r.header].hashed || r.separator == aligned || name == "" {
		return false
	}
	hasText := func(row sampled) bool { return slices.ContainsFunc(row.cells, isText) }
	return strings.HasPrefix(strings.ToLower(name), "of ") || slices.Contains(expected, "# "+name) || slices.ContainsFunc(r.rows[r.header+1:], hasText)
}

func isText(cell string) bool { return !looksNumeric(cell) && !isMissingNumber(cell) }

// headless reports whether the header could as well be data. The 0, 1, 2 that pandas writes could not.
func (r *tableGuess) headless(names []string) bool {
	if slices.ContainsFunc(names, isText) {
		return false
	}
	if len(names) > 1 && names[0] == "" && slices.Equal(names[1:], numbered(len(names)-1)) {
		return false
	}
	numberedByPandas := len(names)+r.matches >= 3 && slices.Equal(names, numbered(len(names)))
	return slices.ContainsFunc(names, looksNumeric) && !numberedByPandas
}

// numbered names the columns of a file that has no header.
func numbered(columns int) []string {
	names := make([]string, columns)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return names
}
