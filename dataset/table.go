package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-hmm/trellis/series"
)

// table reads delimited text. Its separator and header are decided once, from the first piece.
type table struct {
	Options
	text      *pieceReader
	separator byte
	quotes    quoting
	names     []string
	firstLine int // below the header
}

const firstPiece = 64 << 10

func openTable(text *pieceReader, o Options) (*table, error) {
	quotes := o.quoting()
	for {
		piece, line, err := text.next(firstPiece, func(text []byte) int { return wholeRecords(text, ',', quotes) })
		if errors.Is(err, io.EOF) {
			return nil, errNoRows
		} else if err != nil {
			return nil, err
		}
		for ; line < o.HeaderLine && len(piece) > 0; line++ {
			_, piece, _ = bytes.Cut(piece, newline)
		}
		if r := bestGuess(piece, line, o); r != nil {
			t := &table{Options: o, text: text, separator: r.separator, quotes: quotes}
			return t, t.takeHeader(r, piece)
		}
	}
}

func (t *table) takeHeader(r *tableGuess, piece []byte) error {
	header := r.rows[r.header]
	if t.HeaderLine == NoHeader {
		t.names = numbered(r.width)
		t.text.unread(piece[header.from:], header.line)
	} else {
		t.names = r.names(t.Expected)
		t.text.unread(piece[header.to:], header.next)
	}
	t.firstLine = t.text.line
	t.quotes.width = len(t.names)
	t.quotes.widest = max(r.width, len(header.cells), len(t.names)) // with the cells of trailing separators
	doubted := slices.IndexFunc(r.rows[:r.header+1], func(row sampled) bool { return row.doubt != nil })
	switch {
	case doubted >= 0 && t.HeaderLine != NoHeader:
		return r.rows[doubted].doubt
	case len(header.cells) > MaxColumns:
		return errTooWide
	case bytes.IndexByte(piece[:header.to], 0) >= 0:
		return errors.New("the file is not UTF-8 text, nor of another kind that Trellis reads; save it as CSV in UTF-8, or as .xlsx")
	case t.HeaderLine == 0 && r.headless(t.names):
		return &LineError{Line: header.line, Reason: fmt.Sprintf(
			"has only numbers, so the file may have no header; say %s to name the columns 0, 1 and so on, or %s if these are names",
			t.Spell.Set(headerOption, "none"), t.Spell.Set(headerOption, strconv.Itoa(header.line)))}
	}
	return nil
}

func (t *table) columns() []string { return t.names }
func (t *table) header() []string  { return t.names }

func (t *table) whole(text []byte) int { return wholeRecords(text, t.separator, t.quotes) }

// sample gives the first rows of the body. Only if it may wait does it ask a pipe for more.
func (t *table) sample(wait bool, most int) (rows [][]string) {
	body := records{separator: t.separator, quotes: t.quotes, rest: t.text.peek(wait, t.whole)}
	for _, row := range sampleRows(body, most) {
		rows = append(rows, row.cells)
	}
	return rows
}

func (t *table) numeric(column int) bool { return mostlyNumbers(t.sample(true, 2000), column) }

// guessMark lets the wanted columns vote on the decimal mark, and if they cannot tell, all of them.
func (t *table) guessMark(wanted []int) byte {
	var own, all int
	for _, row := range t.textSample(200) {
		for column, cell := range row {
			vote := markVote(cell)
			all += vote
			if vote != 0 && slices.Contains(wanted, column) {
				own += vote
			}
		}
	}
	switch {
	case own > 0:
		return '.'
	case own < 0 || all < 0 && t.separator != ',':
		return ','
	}
	return 0
}

// filled leaves out blank rows at the end, since only what follows can tell what they are.
func (t *table) filled(text []byte) int {
	end := t.whole(text)
	for end > 0 {
		lastLine := wholeLines(text[:end-1])
		if !isBlank(text[lastLine:end], t.separator) {
			break
		}
		end = lastLine
	}
	return end
}

func (t *table) chunks(s Selection) (iter.Seq[func() *Chunk], error) {
	p, err := newPlan(s, t.names, t.Options)
	if err != nil {
		return nil, err
	}
	if !p.notation.declared && len(p.numbers) > 0 {
		p.notation.mark = t.guessMark(p.numbers)
	}
	if s.BadRow == nil { // Where bad rows are allowed, a row may hold any values.
		t.quotes.plausible = p.couldRead
	}
	empty, whole := t.EmptyRows, t.whole
	hasOtherColumns := len(p.numbers)+len(p.symbols) < len(t.names)
	if hasOtherColumns && (empty == "" || p.sequence >= 0) {
		empty = "skip"
	} else if empty == "" {
		whole = t.filled
	}
	return t.text.each(s.ChunkBytes, whole, func(piece []byte, line int) func() *Chunk {
		mayEnd := t.text.live || isBlank(t.text.rest, t.separator)
		return func() *Chunk { return t.parse(p, piece, line, empty, mayEnd) }
	}), nil
}

func (t *table) parse(p *plan, piece []byte, line int, empty string, mayEnd bool) *Chunk {
	rows := bytes.Count(piece, newline) + 1
	b := p.builder(min(rows, len(piece)/len(t.names)+1))
	if p.Echo {
		b.Echo.reserve(len(piece), rows)
	}
	r := records{separator: t.separator, quotes: t.quotes, rest: piece, next: line}
	for r.scan() {
		fault, echo := r.fault, r.raw
		switch {
		case r.outcome == inDoubt: // As a mere bad row, it would hide the rows inside its quotes.
			b.err = fault
			return &b.Chunk
		case isBlank(r.raw, t.separator):
			if empty == "skip" {
				continue
			}
			if empty == "" && isBlank(r.rest, t.separator) {
				return &b.Chunk
			}
			r.cells = r.cells[:0]
			if empty == "" {
				fault = &LineError{Line: r.line, Reason: "is empty, which could be a missing step or mere spacing" + sayWhich(t.Spell, emptyRowsOption, "missing", "skip")}
			}
		case r.line == t.firstLine && t.UnitsRow:
			continue
		case mayEnd && isBlank(r.rest, t.separator) && t.isTotal(p, r.cells):
			if t.Totals == "skip" {
				continue
			}
			fault = &LineError{Line: r.line, Reason: "looks like a row of totals, and not like a step" + sayWhich(t.Spell, totalsOption, "skip", "keep")}
		case fault == nil && len(r.cells) != len(t.names):
			fault = t.checkWidth(&r)
		case fault == nil && r.line == t.firstLine:
			fault = t.checkUnits(p, &r)
		}
		if len(r.cells) != len(t.names) {
			r.cells = resized(r.cells, len(t.names))
			echo = nil
		} else if t.separator != ',' || r.outcome != asWritten {
			echo = nil
		}
		if !b.record(r.cells, echo, r.line, fault) {
			break
		}
	}
	return &b.Chunk
}

// checkWidth lets only the empty cells of trailing separators pass.
func (t *table) checkWidth(r *records) *LineError {
	couldTrail := len(r.cells) > len(t.names) && len(r.cells) <= t.quotes.widest
	if couldTrail && len(unquote(bytes.Join(r.cells[len(t.names):], nil))) == 0 {
		return nil
	}
	if len(r.cells) > MaxColumns {
		return &LineError{Line: r.line, Reason: fmt.Sprintf("has more than %d cells, which is the limit", MaxColumns)}
	}
	reason := fmt.Sprintf("has %d cells, and the header has %d; correct it, or if the table is misread, give %s or %s",
		len(r.cells), len(t.names), t.Spell.Name(separatorOption), t.Spell.Name(headerOption))
	if t.quotes.rule != ignored && bytes.IndexByte(r.raw, '"') >= 0 {
		reason += t.quotes.advice()
	}
	return &LineError{Line: r.line, Reason: reason}
}

// checkUnits stops at a first row without any number that has text where one belongs. A dash there,
// or beside it, would otherwise pass for a missing step.
func (t *table) checkUnits(p *plan, r *records) *LineError {
	if slices.ContainsFunc(r.cells, func(cell []byte) bool { return looksNumeric(view(unquote(cell))) }) {
		return nil
	}
	hasDash := slices.Contains(cellTexts(r.cells), "-") && !slices.Contains(t.Missing, "-")
	for i, column := range p.numbers {
		text := string(unquote(r.cells[column]))
		_, fault := p.notation.parse(text)
		couldBeUnit := fault != noFault || text == "-" || text == "" && hasDash
		if couldBeUnit && !slices.Contains(t.Missing, text) {
			return &LineError{Line: r.line, Column: p.Schema.Numbers[i].Name, Reason: fmt.Sprintf(
				"%s is not a number; if the row holds units give %s, if it is the header give %s, and if this is a missing value name it with %s",
				series.Quote(text), t.Spell.Name(unitsRowOption), t.Spell.Name(headerOption), t.Spell.Name(missingOption))}
		}
	}
	return nil
}

// isTotal reports whether the first filled cell announces sums, in a column where that is no symbol.
func (t *table) isTotal(p *plan, cells [][]byte) bool {
	first := slices.IndexFunc(cells, func(cell []byte) bool { return len(unquote(cell)) > 0 })
	if t.Totals == "keep" || first < 0 || len(t.names) == 1 {
		return false
	}
	word := view(unquote(cells[first]))
	if i := slices.Index(p.symbols, first); i >= 0 && slices.Contains(p.Schema.Symbols[i].Symbols, word) {
		return false
	}
	return slices.Contains([]string{"total", "totals", "grand total", "sum"}, strings.TrimSuffix(strings.ToLower(word), ":"))
}
