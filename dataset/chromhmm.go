package dataset

import (
	"bytes"
	"iter"
	"path/filepath"
	"slices"
	"strings"
)

// chromHMM reads ChromHMM's input: a line with the cell type and the chromosome, above a table of marks.
// It is one sequence, which the chromosome names.
type chromHMM struct {
	*table
	chromosome string
}

// isChromHMM waits for more lines of a pipe only if the first could be such a file's.
func isChromHMM(text *pieceReader, t firstLines, path string) bool {
	if len(t.notes) > 0 || len(t.rows) == 0 || len(t.rows[0]) != 2 || !t.tabbed {
		return false
	}
	name := filepath.Base(path)
	namedLikeOne := strings.Contains(name, "_binary") || strings.Contains(name, "_signal")
	if !isChromosome(t.rows[0][1]) && !namedLikeOne {
		return false
	}
	var body firstLines
	text.peekUntil(func(lines []byte) bool {
		_, below, _ := bytes.Cut(lines, newline)
		body = firstLinesOf(below)
		return len(body.rows) > 1
	})
	return len(body.rows) > 1 && !slices.ContainsFunc(body.rows[0], looksNumeric) && !slices.ContainsFunc(body.rows[1], isText)
}

func openChromHMM(text *pieceReader, t firstLines, path string, o Options) (*chromHMM, error) {
	o.HeaderLine, o.Separator = 2, "tab"
	if strings.Contains(filepath.Base(path), "_binary") { // in a file of signals, 2 is a count
		o.Missing = append(slices.Clip(o.Missing), "2")
	}
	marks, err := openTable(text, o)
	return &chromHMM{marks, strings.TrimSpace(t.rows[0][1])}, err
}

func (f *chromHMM) header() []string {
	sequence := unusedName("sequence", func(name string) bool { return hasColumn(f.names, name) })
	return append([]string{sequence}, f.names...)
}

func (f *chromHMM) chunks(s Selection) (iter.Seq[func() *Chunk], error) {
	if s.Sequence != "" {
		return nil, errOwnSequences("a file for ChromHMM", f.Spell)
	}
	work, err := f.table.chunks(s)
	return withLastStep(work, func(c *Chunk) {
		c.Batch.Names[0] = f.chromosome
		c.nameEcho()
	}), err
}
