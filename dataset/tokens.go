package dataset

import (
	"bytes"
	"iter"
	"strconv"
	"unicode/utf8"
)

// tokens reads each line of a text as a sequence of characters or of words, named by its line number.
type tokens struct {
	text *pieceReader
	Options
}

func (*tokens) columns() []string { return []string{"token"} }
func (*tokens) header() []string  { return []string{"sequence", "token"} }
func (*tokens) numeric(int) bool  { return false }

func (t *tokens) chunks(s Selection) (iter.Seq[func() *Chunk], error) {
	p, err := planSymbols(s, t.columns(), t.Options, "a text")
	return t.text.each(p.letterBytes(), wholeLines, func(piece []byte, line int) func() *Chunk {
		return func() *Chunk { return t.parse(p, piece, line) }
	}), err
}

func (t *tokens) parse(p *plan, piece []byte, line int) *Chunk {
	b := p.builder(len(piece) / 4)
	defer b.nameEcho()
	var cell []byte
	for text := range bytes.Lines(piece) {
		if !utf8.Valid(text) {
			b.err = &LineError{Line: line, Reason: "is not UTF-8; save the text in that encoding"}
			break
		}
		split := bytes.SplitSeq(bytes.TrimRight(text, "\r\n"), nil)
		name := []byte(strconv.Itoa(line))
		if t.Tokens == "words" {
			split = bytes.FieldsSeq(text)
		}
		for token := range split {
			reason := b.symbol(0, token)
			if reason != "" && !b.refuse(&LineError{Line: line, Column: "token", Reason: reason}) {
				return &b.Chunk
			}
			b.advance(name, 1)
			if p.Echo {
				cell = appendQuoted(cell[:0], view(token))
				b.Echo.add(cell)
			}
		}
		line++
	}
	return &b.Chunk
}
