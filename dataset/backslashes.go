package dataset

import (
	"bytes"
	"strings"
)

// By default Spark writes a quote inside a quoted cell as \", and a backslash there as \\.
const (
	backslashedCell = `"(?:[^"\\]|\\["\\])*"`
	standardCell    = `"(?:[^"]|"")*"`
)

var (
	backslashedCells = pattern(backslashedCell)
	backslashedRow   = pattern(rowPattern(backslashedCell))
	standardRow      = pattern(rowPattern(standardCell))
	standardEscapes  = strings.NewReplacer(`\"`, `""`, `\\`, `\`)
	backslashedQuote = []byte(`\"`)
)

func rowPattern(quotedCell string) string {
	cell := `(?:` + quotedCell + `|[^"]*)`
	return `^` + cell + `(?:[,;|\t]` + cell + `)*\r?\n?$`
}

// withoutBackslashes reads a table that Spark wrote as standard CSV. It rewrites only the lines that are
// sound in Spark's way alone, since Spark can be told to write either.
type withoutBackslashes struct {
	text  *pieceReader
	ready []byte
}

func (r *withoutBackslashes) Read(p []byte) (int, error) {
	if len(r.ready) == 0 {
		piece, _, err := r.text.next(firstPiece, wholeLines)
		if err != nil {
			return 0, err
		}
		r.ready = standardLines(piece)
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

func standardLines(text []byte) (out []byte) {
	if !bytes.Contains(text, backslashedQuote) {
		return text
	}
	for line := range bytes.Lines(text) {
		if bytes.Contains(line, backslashedQuote) && backslashedRow().Match(line) && !standardRow().Match(line) {
			line = []byte(backslashedCells().ReplaceAllStringFunc(string(line), standardEscapes.Replace))
		}
		out = append(out, line...)
	}
	return out
}
