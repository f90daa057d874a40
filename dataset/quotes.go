package dataset

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/timeline"
)

// A quoteRule says what a quote at the start of a cell means.
type quoteRule int

const (
	strict  quoteRule = iota // it opens a quoted cell
	judged                   // it does, unless the table's shape shows that it is a stray
	ignored                  // it is text
)

var quoteRules = map[string]quoteRule{"": judged, "strict": strict, "none": ignored}

// quoting is a rule, with the shape of a row that it judges by.
type quoting struct {
	rule          quoteRule
	width, widest int                       // a row's fewest and most cells; 0 until the header is known
	plausible     func(cells [][]byte) bool // if set, tells a row from prose that is as wide
	spell         timeline.Speller
}

func (o Options) quoting() quoting { return quoting{rule: quoteRules[o.Quotes], spell: o.Spell} }

// advice ends a message about a fault that a stray quote may have caused.
func (q quoting) advice() string {
	return "; if quotes are plain text in this file, give " + q.spell.Set(quotesOption, "none")
}

func (q quoting) fits(cells [][]byte) bool {
	return q.width == 0 || q.width <= len(cells) && len(cells) <= q.widest
}

// A quoteOutcome says what became of a record's quotes.
type quoteOutcome int

const (
	asWritten quoteOutcome = iota
	asText                 // the record is one line, whose stray quotes have been escaped in its cells
	leftOpen               // as asText, but more text could yet close a quote
	inDoubt                // the record could as well be several rows
)

// scanQuoted splits a record that may have quotes. Only a sound record takes more than one line, so
// that no row is lost inside another.
func (r *records) scanQuoted(text []byte) {
	if r.quotes.rule == ignored {
		r.takeLine(text)
		return
	}
	long, unclosed := r.splitStrictly(text)
	judging := r.quotes.rule == judged
	sound := r.fault == nil && (!judging || r.quotes.fits(r.cells))
	switch {
	case sound && long.end == 0:
	case judging && r.opensAboveRows(text, long):
		r.takeLine(text)
	case !sound:
		r.takeLine(text)
		if unclosed {
			r.outcome = leftOpen
		}
	case judging:
		r.judgeLines(text, long)
	default:
		r.next += bytes.Count(r.raw, newline)
	}
}

// opensAboveRows reports whether a quote that is a cell by itself has only rows below it, for long
// enough to call it a stray without waiting for another.
func (r *records) opensAboveRows(text []byte, long quotedCell) bool {
	const enough = 4
	if r.quotes.width == 0 || long.end == 0 || !closesCell(text[long.open+1:], r.separator) {
		return false
	}
	inside := text[:wholeLines(text[:long.end])]
	votes := r.quotes.rowVotes(inside, r.separator, enough)
	return len(votes) == enough && !slices.Contains(votes, false)
}

// judgeLines decides whether a sound record of several lines is one row, or rows between two strays.
func (r *records) judgeLines(text []byte, long quotedCell) {
	shape := r.quotes
	if shape.width == 0 {
		shape.width, shape.widest = len(r.cells), len(r.cells)
	}
	votes := shape.rowVotes(r.raw, r.separator, math.MaxInt)
	rows := count(votes, func(isRow bool) bool { return isRow })
	opensAlone := closesCell(text[long.open+1:], r.separator)
	closesAlone := opensCell(text[:long.end-1], r.separator)
	endsAreRows := votes[0] && votes[len(votes)-1]
	if opensAlone && endsAreRows && (closesAlone || r.separator == '\t') { // Prose has commas in it, but hardly ever tabs.
		r.takeLine(text)
		return
	}
	r.next += bytes.Count(r.raw, newline)
	if 4*rows > 3*len(votes) {
		r.outcome = inDoubt
		reason := fmt.Sprintf("opens a quote that closes on line %d, and these lines could be one row or several", r.next-1)
		r.fault = &LineError{Line: r.line, Reason: reason + sayWhich(r.quotes.spell, quotesOption, "strict", "none")}
	}
}

// rowVotes says of each line that is not blank, up to so many, whether it could be a row by itself.
func (q quoting) rowVotes(text []byte, separator byte, most int) (votes []bool) {
	for line := range bytes.Lines(text) {
		if len(votes) == most {
			break
		}
		if isBlank(line, separator) {
			continue
		}
		line = bytes.TrimSuffix(line, newline)
		votes = append(votes, q.couldBeRow(splitLine(line, separator, true)) || q.couldBeRow(splitLine(line, separator, false)))
	}
	return votes
}

func (q quoting) couldBeRow(cells [][]byte) bool {
	return q.fits(cells) && (q.plausible == nil || q.plausible(cells))
}

// couldRead reports whether a row has something like a number, or a known symbol, wherever one is wanted.
func (p *plan) couldRead(cells [][]byte) bool {
	for _, column := range p.numbers {
		text := view(unquote(cells[column]))
		_, fault := p.notation.parse(text)
		if fault != noFault && !looksNumeric(text) && !slices.Contains(p.Missing, text) {
			return false
		}
	}
	b := p.builder(1)
	for i, column := range p.symbols {
		if _, reason := b.code(i, unquote(cells[column])); reason != "" {
			return false
		}
	}
	return true
}

// takeLine makes a record of the first line alone. If that is a row, its stray quotes are no fault.
func (r *records) takeLine(text []byte) {
	line, _, _ := bytes.Cut(text, newline)
	r.endAt(text, len(line))
	r.cells = r.quotes.splitAlone(r.raw, r.separator)
	r.outcome = asText
	if r.quotes.rule == judged && r.quotes.fits(r.cells) {
		r.fault = nil
	}
}

// splitAlone splits a line by itself. Two quotes on it enclose a cell, unless only their being strays
// makes it a row. That takes tabs or a lone quote, or a short row would pass with its cells shifted.
func (q quoting) splitAlone(line []byte, separator byte) [][]byte {
	cells := splitLine(line, separator, q.rule != ignored)
	if q.fits(cells) {
		return cells
	}
	unpaired := splitLine(line, separator, false)
	hasLoneQuote := slices.ContainsFunc(unpaired, func(cell []byte) bool { return string(unquote(cell)) == `"` })
	if q.fits(unpaired) && (separator == '\t' || hasLoneQuote) {
		return unpaired
	}
	return cells
}

// splitLine keeps a properly quoted cell whole if it may pair quotes. Any other quote is text.
func splitLine(line []byte, separator byte, pair bool) (cells [][]byte) {
	for at := 0; at <= len(line) && len(cells) <= MaxColumns; at++ {
		begin, quoted := at, false
		at = afterPadding(line, at, separator)
		if pair && at < len(line) && line[at] == '"' {
			end := afterQuoted(line, at)
			if end > 0 && closesCell(line[end:], separator) {
				at, quoted = end, true
			}
		}
		at = cellEnd(line, at, separator)
		switch cell := line[begin:at]; {
		case quoted:
			cells = append(cells, cell)
		case separator != aligned || len(bytes.TrimSpace(cell)) > 0:
			cells = append(cells, escaped(cell))
		}
	}
	return cells
}

// escaped spells a cell whose quotes are text so that [unquote] keeps them.
func escaped(cell []byte) []byte {
	text := bytes.TrimSpace(cell)
	if len(text) == 0 || text[0] != '"' {
		return cell
	}
	return appendQuoted(nil, view(text))
}
