// Package dataset reads data files as batches, and writes tables of results.
//
// A file is read once, in chunks that are parsed on all cores. Each format has a file of its own here.
package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

// A Selection says what to take from a file.
type Selection struct {
	// Schema names the columns. An alphabet that is empty, but not nil, takes any symbol.
	Schema *series.Schema
	// Sequence, if set, is the column whose value says which sequence a row belongs to. Without it, each
	// chromosome of a table with [Reader.PositionColumns] is a sequence, unless OneSequence is set.
	Sequence    string
	OneSequence bool
	// Echo keeps each row's own cells, to be written out beside the results.
	Echo bool
	// Positions, if set, makes the Echo hold each row's place in a genome and nothing else, for BED and bedGraph.
	Positions *Positions
	// Time says what orders the rows of each sequence. By default a column of dates that is named like a time does.
	Time timeline.Request
	// Carried lists the columns in which an absent step repeats the row after it. A model lists its own.
	Carried []string
	// Coverage, if set, leaves out the rows whose times it covers, and asks for each chunk's Times.
	// Where times cannot tell those, Skip leaves out so many rows at the start.
	Coverage *timeline.Coverage
	Skip     int
	// LostSequence is a model's sequence column that the data lack. It is then an error for them to have
	// another that could name sequences, unless that is among Named.
	LostSequence string
	Named        []string
	// ChunkBytes is about how much of the file makes one chunk. The default is 512 KB.
	ChunkBytes int
	// BadRow, if set, is told of each fault in a row, which then counts as a missing step.
	BadRow func(error)

	watched []*watched
}

// A Chunk is some steps, in the order of the file or else of time. The batch's Names tell the sequences apart across chunks.
type Chunk struct {
	Batch *series.Batch
	Echo  *Echo
	Times []timeline.Time // of each step, for a selection with a Coverage

	cells    []watchedCells
	lines    []lineMark
	units    map[string][]rune // by column and row, as far as the last that has one
	problems []error           // in rows that were taken as missing
	err      error             // what ended the file after these rows
}

func (c *Chunk) hasRows() bool { return c.Batch != nil && len(c.Batch.Lengths) > 0 }

// refuseRow ends the chunk before a row whose fault shows only beside earlier chunks, or if lenient, makes it missing.
func (c *Chunk) refuseRow(row int, column, reason string, lenient bool) {
	fault := &LineError{Line: lineOf(c.lines, row), Column: column, Reason: reason}
	if lenient {
		c.Batch.Erase(row)
		c.problems = append(c.problems, fault)
		return
	}
	c.cut(row)
	c.err = fault
	if fault.Line == 0 { // running text has no marks
		c.err = errors.New(reason)
	}
}

// nameEcho makes the sequence's name the first cell of each echoed row, for a file that has no such column.
func (c *Chunk) nameEcho() {
	if c.Echo != nil {
		c.Echo.Names, c.Echo.Lengths = c.Batch.Names, c.Batch.Lengths
	}
}

// cut ends the chunk before a row.
func (c *Chunk) cut(row int) {
	c.Batch = c.Batch.Head(row)
	if c.Echo != nil {
		c.Echo.Ends = c.Echo.Ends[:min(row, len(c.Echo.Ends))]
		if c.Echo.Names != nil {
			c.nameEcho()
		}
	}
}

// A lineMark says that rows lie on consecutive lines from this one on.
type lineMark struct{ row, line int }

// lineOf gives 0 for a row before the first mark.
func lineOf(marks []lineMark, row int) int {
	after, _ := slices.BinarySearchFunc(marks, row+1, func(m lineMark, row int) int { return m.row - row })
	if after == 0 {
		return 0
	}
	return marks[after-1].line + row - marks[after-1].row
}

// A LineError reports a fault at one line of a file, or at one row where it has no lines.
type LineError struct {
	Line           int
	Column, Reason string // Column may be empty

	place string
}

func (e *LineError) Error() string {
	place := cmp.Or(e.place, fmt.Sprint("line ", e.Line))
	if e.Column == "" {
		return fmt.Sprintf("%s: %s", place, e.Reason)
	}
	return fmt.Sprintf("%s, column %s: %s", place, series.Quote(e.Column), e.Reason)
}

// A format reads one kind of file.
type format interface {
	// columns lists the columns that can be selected, and header those of an Echo.
	columns() []string
	header() []string
	// numeric guesses, from the first rows, whether a column holds numbers.
	numeric(column int) bool
	// chunks yields work that may be done in any order, on any goroutine.
	chunks(Selection) (iter.Seq[func() *Chunk], error)
}

// A Reader reads one or more files, once.
type Reader struct {
	*source       // the first file with rows, whose columns stand for all
	options       Options
	later         []part // the files after it
	severalFiles  bool   // there is more than one file
	severalTables bool   // they make more than one table
	unclearFolder string // a folder whose files may or may not be one table
	opened        []*source
	rows          int
	lines         []lineMark

	timeline *timeline.Timeline // nil if the rows have no time
	origins  *origins           // nil while each step is the next row
}

// Open opens a file, a folder of parts, or standard input if path is "-", and reads its header.
// The content tells the format.
func Open(path string, o Options) (*Reader, error) { return OpenAll([]string{path}, o) }

// OpenAll is [Open] for files and folders that are read one after another. No sequence goes on from
// one to the next, unless the options join them.
func OpenAll(paths []string, o Options) (*Reader, error) {
	parts, err := listParts(paths, o)
	if err != nil {
		return nil, err
	}
	if len(parts) > 1 && o.Lengths != "" {
		return nil, fmt.Errorf("%s describes one array; give one data file with it", o.Spell.Name(lengthsOption))
	}
	o.jsonKeys = keysOfParts(parts, o)
	r := &Reader{options: o, severalFiles: len(parts) > 1}
	for _, p := range parts {
		r.severalTables = r.severalTables || p.table != parts[0].table
		if p.loose && r.severalFiles {
			r.unclearFolder = p.table
		}
	}
	for r.source == nil {
		if len(parts) == 0 {
			return nil, fmt.Errorf("%s: the files have no rows", strings.Join(paths, ", "))
		}
		r.source, err = r.openPart(parts[0])
		if err != nil {
			return nil, err
		}
		parts = parts[1:]
	}
	r.opened = []*source{r.source}
	r.later = parts
	if o.Join && r.hasOwnSequences() {
		refusal := OptionError(fmt.Sprintf("%s has its own sequences, so %s does not apply", r.name, o.Spell.Name(joinOption)))
		return nil, errors.Join(refusal, r.Close())
	}
	return r, nil
}

// openPart gives nil for one of several files that has no rows.
func (r *Reader) openPart(p part) (*source, error) {
	s, err := openSource(p, r.options)
	if r.severalFiles && err == nil && s.isEmpty() {
		err = cmp.Or(s.close(), errNoRows)
	}
	if r.severalFiles && errors.Is(err, errNoRows) {
		r.warnOfEmpty(p)
		return nil, nil
	}
	return s, err
}

// warnOfEmpty mentions an empty file only if it was asked for by name, since empty parts are usual.
func (r *Reader) warnOfEmpty(p part) {
	if !p.inFolder {
		r.options.warn(p.path + " has no rows")
	}
}

// Close closes the first file. The others are closed as they end.
func (r *Reader) Close() error {
	if r.origins == nil {
		return r.close()
	}
	return errors.Join(r.close(), r.origins.store.Close())
}

// Typed reports whether an Echo is of our own making, and not the cells of a table in text.
func (r *Reader) Typed() bool { return r.typed() }

// Live reports whether the rows come through a pipe, so that more may be on their way.
func (r *Reader) Live() bool { return r.live }

// Columns lists the columns that can be selected.
func (r *Reader) Columns() []string { return r.columns() }

// Header names the cells of an Echo.
func (r *Reader) Header() []string {
	if !r.severalTables || r.hasOwnSequences() {
		return r.header()
	}
	return append([]string{unusedName("sequence", r.Has)}, r.header()...)
}

// Index gives a column's place among Columns.
func (r *Reader) Index(column string) (int, error) {
	i, err := findColumn(r.columns(), column)
	if err != nil {
		return 0, r.named(err)
	}
	return i, nil
}

// Has reports whether a column is there.
func (r *Reader) Has(column string) bool { return hasColumn(r.columns(), column) }

func hasColumn(columns []string, name string) bool {
	_, err := findColumn(columns, name)
	return err == nil
}

// Numeric guesses, from the first rows, whether a column holds numbers.
func (r *Reader) Numeric(column string) (bool, error) {
	i, err := r.Index(column)
	return err == nil && r.numeric(i), err
}

// findColumn takes a name in another case only if no column has it exactly.
func findColumn(columns []string, name string) (int, error) {
	matches := func(column string) bool { return column == name }
	if !slices.Contains(columns, name) {
		folded := foldName(name)
		matches = func(column string) bool { return foldName(column) == folded }
	}
	i := slices.IndexFunc(columns, matches)
	if i < 0 {
		return 0, series.NoColumn(name, columns)
	}
	if slices.ContainsFunc(columns[i+1:], matches) {
		return 0, &series.ColumnError{Column: name, Reason: "is in the header twice; rename one"}
	}
	return i, nil
}

// Chunks yields the rows. A fault comes after all the rows before it. From a pipe, rows come as soon
// as they arrive. Rows with a time come in its order; [Reader.InFileOrder] puts their results back.
func (r *Reader) Chunks(ctx context.Context, s Selection) iter.Seq2[*Chunk, error] {
	return func(yield func(*Chunk, error) bool) {
		err := r.newPass(ctx, s, yield).run()
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

func (r *Reader) sourceOf(row int) *source {
	after, _ := slices.BinarySearchFunc(r.opened, row+1, func(s *source, row int) int { return s.first - row })
	return r.opened[max(after-1, 0)]
}

// countRows adds a chunk's rows and lines to those that have been read.
func (r *Reader) countRows(chunk *Chunk) {
	const mostMarks = 1 << 18 // an endless stream forgets its oldest
	for _, mark := range chunk.lines {
		mark.row += r.rows
		if lineOf(r.lines, mark.row) != mark.line {
			r.lines = append(r.lines, mark)
		}
	}
	if len(r.lines) > mostMarks {
		r.lines = slices.Delete(r.lines, 0, len(r.lines)-mostMarks/2)
	}
	r.rows += chunk.Batch.Steps()
}

// Explain adds the file, and where it can the line, to an error that the library found in its rows.
// before is how many rows the library had seen ahead of this file.
func (r *Reader) Explain(err error, before int) error {
	place := series.PlaceOf(err)
	if place == nil {
		return err
	}
	row := place.Row - before
	if r.origins != nil {
		row, _ = r.origins.row(row) // without its line, the error still names its step
	}
	from := r.sourceOf(row)
	if line := lineOf(r.lines, row); line > 0 {
		err = fmt.Errorf("%s: %w", from.place(line), err)
	}
	return from.named(err)
}
