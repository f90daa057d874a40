package dataset

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

// fasta reads each record as a sequence of letters, in either case.
type fasta struct {
	text  *pieceReader
	spell timeline.Speller
	name  []byte // of the current record
	used  map[string]int

	decided, nucleic bool // a .faa file is decided from the start, as protein
	midLine          bool
}

func (*fasta) columns() []string { return []string{"letter"} }
func (*fasta) header() []string  { return []string{"sequence", "letter"} }
func (*fasta) numeric(int) bool  { return false }

// follow keeps the records' names apart from those of the first file.
func (f *fasta) follow(earlier format) {
	if first, alike := earlier.(*fasta); alike {
		f.used = first.used
	}
}

const (
	bases     = "ACGTU"
	ambiguous = "NRYSWKMBDHV"
)

// wholeHeaders may end within a line of letters, which can be a whole chromosome.
func wholeHeaders(text []byte) int {
	if end := wholeLines(text); end < len(text) && (text[end] == '>' || text[end] == ';') {
		return end
	}
	return len(text)
}

func (f *fasta) chunks(s Selection) (iter.Seq[func() *Chunk], error) {
	p, err := planSymbols(s, f.columns(), Options{Spell: f.spell}, "a FASTA file")
	if err != nil {
		return nil, err
	}
	if known := s.Schema.Symbols[0].Symbols; len(known) > 0 && !f.decided {
		f.decided = true
		isNoBase := func(s string) bool { return len(s) > 1 || strings.Trim(strings.ToUpper(s), bases+"N") != "" }
		f.nucleic = !slices.ContainsFunc(known, isNoBase)
	}
	return f.text.each(p.letterBytes(), wholeHeaders, func(piece []byte, line int) func() *Chunk {
		return alreadyParsed(f.parse(p, piece, line)) // A record goes on across pieces, so these are parsed in order.
	}), nil
}

// planSymbols is newPlan for a file whose one column holds symbols, and which has its own sequences.
func planSymbols(s Selection, columns []string, o Options, kind string) (*plan, error) {
	p, err := newPlan(s, columns, o)
	p.prose = true
	if s.Sequence != "" {
		err = errOwnSequences(kind, o.Spell)
	} else if err == nil && len(p.numbers) > 0 {
		err = &series.ColumnError{Column: columns[0], Reason: "holds symbols, and the model wants numbers"}
	}
	return p, err
}

func errOwnSequences(kind string, spell timeline.Speller) error {
	return fmt.Errorf("%s has its own sequences, so %s does not apply", kind, spell.Name(sequenceOption))
}

// letterBytes is ChunkBytes where each byte can become a whole row of results.
func (p *plan) letterBytes() int {
	if p.Echo {
		return p.typedRows(1)
	}
	return p.ChunkBytes
}

// looksNucleic tells DNA and RNA from protein, by the letters of the first piece.
func looksNucleic(piece []byte) bool {
	var letters, typical int
	for line := range bytes.Lines(piece) {
		if line[0] == '>' || line[0] == ';' {
			continue
		}
		for _, c := range bytes.ToUpper(bytes.TrimSpace(line)) {
			letters++
			if strings.IndexByte(bases+"N-", c) >= 0 {
				typical++
			} else if strings.IndexByte("EFILPQ", c) >= 0 {
				letters += 20 // only protein has these
			}
		}
	}
	return 2*typical >= letters
}

// These stand beside the real codes in the table that gives each byte its code.
const (
	unseenLetter = series.Missing - 1 - iota
	notALetter
	unknownLetter
)

func (f *fasta) code(b *builder, c byte) int32 {
	upper := bytes.ToUpper([]byte{c})
	if c <= ' ' {
		return notALetter
	}
	doubtful := f.nucleic && bytes.Contains([]byte(ambiguous), upper)
	takesAnySymbol := b.seen[0] != nil
	if takesAnySymbol && doubtful {
		return series.Missing
	}
	isLetter := upper[0] >= 'A' && upper[0] <= 'Z' || strings.IndexByte("*-.", c) >= 0
	if takesAnySymbol && !isLetter {
		return unknownLetter
	}
	for _, spelling := range [][]byte{upper, bytes.ToLower(upper)} {
		if takesAnySymbol || slices.Contains(b.Schema.Symbols[0].Symbols, string(spelling)) {
			code, _ := b.code(0, spelling)
			return code
		}
	}
	if doubtful {
		return series.Missing
	}
	if code, reason := b.code(0, upper); reason == "" {
		return code
	}
	return unknownLetter
}

func (f *fasta) parse(p *plan, piece []byte, line int) *Chunk {
	if !f.decided {
		f.decided = true
		f.nucleic = looksNucleic(piece[:min(len(piece), 1<<14)])
	}
	b := p.builder(len(piece))
	defer b.nameEcho()
	table := [256]int32(slices.Repeat([]int32{unseenLetter}, 256))
	for text := range bytes.Lines(piece) {
		switch {
		case !f.midLine && text[0] == '>':
			f.begin(text[1:])
		case !f.midLine && text[0] == ';':
		case f.name == nil && len(bytes.TrimSpace(text)) > 0:
			b.err = &LineError{Line: line, Reason: "has letters before any header; a FASTA record begins with >"}
		default:
			f.letters(b, &table, text, line)
		}
		if b.err != nil {
			break
		}
		f.midLine = text[len(text)-1] != '\n'
		line++
	}
	return &b.Chunk
}

// begin names a record by its header's first word. Two records never share a name.
func (f *fasta) begin(header []byte) {
	name := strconv.Itoa(len(f.used) + 1)
	if words := strings.Fields(string(header)); len(words) > 0 {
		name = words[0]
	}
	stem := name
	for f.used[name] > 0 {
		f.used[stem]++
		name = fmt.Sprint(stem, "#", f.used[stem])
	}
	f.used[name] = 1
	f.name = []byte(name)
}

func (f *fasta) letters(b *builder, table *[256]int32, text []byte, line int) {
	codes := b.Batch.Symbols.Codes
	before := len(codes)
	for _, c := range text {
		code := table[c]
		if code < series.Missing {
			if code == unseenLetter {
				code = f.code(b, c)
				table[c] = code
			}
			if code == notALetter {
				continue
			}
			if code == unknownLetter {
				fault := &LineError{Line: line, Column: "letter", Reason: series.Quote(string(c)) + " is not a letter"}
				if b.seen[0] == nil {
					fault.Reason = b.Schema.Symbols[0].Refusal(string(c))
				}
				if b.BadRow == nil {
					b.err = fault
					break
				}
				code = series.Missing
				b.problems = append(b.problems, fault)
			}
		}
		codes = append(codes, code)
		if b.Echo != nil {
			b.Echo.Text = append(b.Echo.Text, c)
		}
	}
	b.Batch.Symbols.Codes = codes
	b.advance(f.name, len(codes)-before)
}
