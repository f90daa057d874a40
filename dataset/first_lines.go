package dataset

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

// firstLines is the beginning of a text, by which the formats without a header are known.
type firstLines struct {
	notes  []string   // the comments, and a genome browser's settings, above the first row
	rows   [][]string // the first rows, split at tabs, or else at spaces
	tabbed bool
}

// readFirstLines uses nothing up. It waits for a pipe's first row, and takes a second only if that has arrived.
func readFirstLines(text *pieceReader) firstLines {
	var t firstLines
	text.peekUntil(func(lines []byte) bool {
		t = firstLinesOf(lines)
		return len(t.rows) > 0
	})
	return t
}

func firstLinesOf(lines []byte) (t firstLines) {
	const mostRows = 2
	for line := range bytes.Lines(lines) {
		text := strings.TrimRight(string(line), "\r\n")
		switch {
		case len(t.rows) == mostRows:
			return t
		case strings.TrimSpace(text) == "":
		case isNote(line) && len(t.rows) == 0:
			t.notes = append(t.notes, text)
		case isNote(line):
		case strings.Contains(text, "\t"):
			t.tabbed = true
			t.rows = append(t.rows, strings.SplitN(text, "\t", MaxColumns+1))
		default:
			t.rows = append(t.rows, strings.Fields(text[:min(len(text), firstPiece)]))
		}
	}
	return t
}

func isNote(line []byte) bool { return bytes.HasPrefix(line, []byte("#")) || isBrowserLine(line) }

// pattern compiles an expression when it is first needed, so that the command starts no later for it.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
