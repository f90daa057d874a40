package dataset

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-hmm/trellis/series"
)

// conllu reads CoNLL-U: a word on each line, and a blank line after each sentence. Sentences are named
// by their number from 1.
type conllu struct {
	Options
	text      *pieceReader
	sentences int
	words     int // so far, in the current sentence
}

var (
	conlluColumns = []string{"id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"}

	// firstWord matches a sentence's first line, by its id, upos, head and deps.
	firstWord = pattern(`^(1|1-\d+|0\.1)\t[^\t]+\t[^\t]+\t([A-Z]+|_)\t[^\t]+\t[^\t]+\t(\d+|_)\t[^\t]+\t(_|\d[^\t]*:[^\t]+)\t[^\t]+$`)
	// notAWord matches the id of a token of several words, and of an empty node.
	notAWord = pattern(`^\d+[-.]\d+$`)
)

const conlluID, conlluForm, conlluLemma, conlluHead = 0, 1, 2, 6

func isCoNLLU(t firstLines, kind string) bool {
	if kind == ".conllu" {
		return true
	}
	return t.tabbed && len(t.rows[0]) == len(conlluColumns) && firstWord().MatchString(strings.Join(t.rows[0], "\t"))
}

func (*conllu) columns() []string       { return conlluColumns }
func (*conllu) header() []string        { return slices.Concat([]string{"sequence"}, conlluColumns) }
func (*conllu) numeric(column int) bool { return column == conlluID || column == conlluHead }

func (f *conllu) chunks(s Selection) (iter.Seq[func() *Chunk], error) {
	if s.Sequence != "" {
		return nil, errOwnSequences("CoNLL-U", f.Spell)
	}
	p, err := newPlan(s, conlluColumns, f.Options)
	p.prose = true
	return f.text.each(s.ChunkBytes, wholeLines, func(piece []byte, line int) func() *Chunk {
		return alreadyParsed(f.parse(p, piece, line)) // Sentences are counted across pieces, so these are parsed in order.
	}), err
}

func (f *conllu) parse(p *plan, piece []byte, line int) *Chunk {
	b := p.builder(bytes.Count(piece, newline))
	defer b.nameEcho()
	r := records{separator: '\t', quotes: quoting{rule: ignored}, rest: piece, next: line}
	var name []byte
	for r.scan() {
		if isBlank(r.raw, '\t') {
			f.words = 0
			continue
		}
		id := view(r.cells[conlluID])
		if r.raw[0] == '#' || !isDigits(id) && notAWord().MatchString(id) {
			continue
		}
		if f.words == 0 {
			f.sentences++
		}
		f.words++
		if fault := f.checkWord(r.cells, r.line); fault != nil {
			b.err = fault
			break
		}
		var echo []byte
		if p.Echo {
			echo = appendRecord(nil, r.cells)
		}
		dropAbsent(r.cells)
		name = strconv.AppendInt(name[:0], int64(f.sentences), 10)
		b.watchRecord(r.cells)
		fault := b.values(r.cells, r.line)
		if !b.finish(name, r.line, fault) {
			break
		}
		if p.Echo {
			b.Echo.add(echo)
		}
	}
	return &b.Chunk
}

// checkWord finds the faults after which it is unclear where sentences begin.
func (f *conllu) checkWord(cells [][]byte, line int) error {
	if len(cells) != len(conlluColumns) {
		return &LineError{Line: line, Reason: fmt.Sprintf("has %d fields, and a word in CoNLL-U has %d, with tabs between them", len(cells), len(conlluColumns))}
	}
	if id := view(cells[conlluID]); id != strconv.Itoa(f.words) {
		return &LineError{Line: line, Column: "id", Reason: fmt.Sprintf(
			"is %s where %d is due; words count from 1, and a blank line ends each sentence", series.Quote(id), f.words)}
	}
	return nil
}

// dropAbsent empties the fields that have an underscore for no value. As a form it is the word itself,
// and so it is as that word's lemma.
func dropAbsent(cells [][]byte) {
	isUnderscore := string(cells[conlluForm]) == "_"
	for i := conlluLemma; i < len(cells); i++ {
		if string(cells[i]) == "_" && (i != conlluLemma || !isUnderscore) {
			cells[i] = nil
		}
	}
}
