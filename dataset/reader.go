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

	"github.com/trellis-hmm/trellis/internal/parallel"
	"github.com/trellis-hmm/trellis/series"
)

// Options say how to read a file. The zero value suits most.
type Options struct {
	// Tokens, "chars" or "words", reads text with one sequence a line, as the column "token".
	Tokens string
	// Sheet names the sheet of a workbook.
	Sheet string
	// Lengths is the path of a .npy array with the steps in each sequence of another.
	Lengths string
	// Missing lists further spellings of a missing value, such as -999.
	Missing []string
	// Expected names columns that the caller will ask for. They help to find the header and the sheet.
	Expected []string

	// These settle what a file leaves in doubt.
	Separator  string // "comma", "tab", "semicolon", "pipe" or "space"
	Decimal    string // "point" or "comma"
	HeaderLine int    // from 1, or [NoHeader]
	UnitsRow   bool   // the row below the header is no step
	EmptyRows  string // "missing" or "skip"
	Totals     string // "skip" or "keep" a last row that begins with Total
	Symbols    string // "exact", or "fold" to ignore case and padding

	Warn    func(string) // if set, is told of anything that is left out
	Threads int          // 0 means all

	typedCells bool // only text has quotes; see typed_cells.go
}

// NoHeader is the HeaderLine of a table without one. Its columns are named 0, 1 and so on.
const NoHeader = -1

func (o *Options) warn(text string) {
	if o.Warn != nil {
		o.Warn(text)
	}
}

// A Selection says what to take from a file.
type Selection struct {
	// Schema names the columns. An alphabet that is empty, but not nil, takes any symbol.
	Schema *series.Schema
	// Sequence, if set, is the column whose value says which sequence a row belongs to.
	Sequence string
	// Echo keeps each row's own cells, to be written out beside the results.
	Echo bool
	// ChunkBytes is about how much of the file makes one chunk. The default is 512 KB.
	ChunkBytes int
	// BadRow, if set, is told of each fault in a row, which then counts as a missing step.
	BadRow func(error)
}

// A Chunk is some rows of a file, in its order. The batch's Names tell the sequences apart across chunks.
type Chunk struct {
	Batch *series.Batch
	Echo  *Echo

	lines    []lineMark
	problems []error // in rows that were taken as missing
	err      error   // what ended the file after these rows
}

// A lineMark says that rows lie on consecutive lines from this one on.
type lineMark struct{ row, line int }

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
	*source // the first file, whose columns stand for all
	options Options
	paths   []string
	opened  []*source
	rows    int
	lines   []lineMark
}

// Open opens a file, or standard input if path is "-", and reads its header. The content tells the format.
func Open(path string, o Options) (*Reader, error) { return OpenAll([]string{path}, o) }

// OpenAll is [Open] for files that are read one after another. No sequence goes on from one to the next.
func OpenAll(paths []string, o Options) (*Reader, error) {
	switch {
	case len(paths) == 0:
		return nil, errors.New("there is no file to read")
	case len(slices.Compact(slices.Sorted(slices.Values(paths)))) < len(paths):
		return nil, errors.New("a data file is named twice; give each once")
	case len(paths) > 1 && o.Lengths != "":
		return nil, errors.New("--lengths describes one array; give one data file with it")
	}
	first, err := openSource(paths[0], o)
	if err != nil {
		return nil, err
	}
	return &Reader{source: first, options: o, paths: paths, opened: []*source{first}}, nil
}

// Close closes the first file. The others are closed as they end.
func (r *Reader) Close() error { return r.close() }

// Typed reports whether an Echo is of our own making, and not the cells of a table in text.
func (r *Reader) Typed() bool {
	_, plain := r.format.(*table)
	return !plain
}

// Live reports whether the rows come through a pipe, so that more may be on their way.
func (r *Reader) Live() bool { return r.live }

// Columns lists the columns that can be selected.
func (r *Reader) Columns() []string { return r.columns() }

// Header names the cells of an Echo.
func (r *Reader) Header() []string {
	if len(r.paths) == 1 || r.labelled() {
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
func (r *Reader) Has(column string) bool {
	_, err := findColumn(r.columns(), column)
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
// as they arrive.
func (r *Reader) Chunks(ctx context.Context, s Selection) iter.Seq2[*Chunk, error] {
	return func(yield func(*Chunk, error) bool) {
		s.ChunkBytes = cmp.Or(s.ChunkBytes, 512<<10)
		censuses := map[int]*census{}
		for i, f := range s.Schema.Symbols {
			if len(f.Symbols) == 0 {
				censuses[i] = &census{f.Name, map[string]int{}}
			}
		}
		take := func(chunk *Chunk) error {
			for i, c := range censuses {
				if err := c.add(chunk.Batch, i, r.rows); err != nil {
					return r.opened[len(r.opened)-1].named(err)
				}
			}
			if r.count(chunk); !yield(chunk, nil) {
				return errEnough
			}
			return nil
		}
		err := r.read(ctx, r.source, s, take)
		for i := 1; i < len(r.paths) && err == nil; i++ {
			err = r.readNext(ctx, r.paths[i], s, take)
		}
		for i := 0; i < len(s.Schema.Symbols) && err == nil; i++ {
			err = r.doubt(censuses[i])
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

var errEnough = errors.New("the caller wants no more rows")

func (r *Reader) doubt(c *census) error {
	if c == nil || r.options.Symbols == "exact" || len(r.lines) == 0 { // running text has no marks, and no categories
		return nil
	}
	row, reason := c.doubt()
	if reason == "" {
		return nil
	}
	return r.sourceOf(row).named(&LineError{Line: r.lineOf(row), Column: c.column, Reason: reason})
}

func (r *Reader) readNext(ctx context.Context, path string, s Selection, take func(*Chunk) error) (err error) {
	next, err := openSource(path, r.options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, next.close()) }()
	sameName := func(a, b string) bool { return foldName(a) == foldName(b) }
	if s.Echo && !slices.EqualFunc(next.header(), r.header(), sameName) {
		return next.named(fmt.Errorf("has the columns %s, and %s has %s; to go in one table they must agree", series.List(next.header()), r.name, series.List(r.header())))
	}
	if _, plain := next.format.(*table); s.Echo && plain == r.Typed() {
		return next.named(fmt.Errorf("is of another format than %s; to go in one table they must agree", r.name))
	}
	if records, ok := next.format.(*fasta); ok {
		if earlier, ok := r.format.(*fasta); ok {
			records.used = earlier.used
		}
	}
	next.first, r.opened = r.rows, append(r.opened, next)
	return r.read(ctx, next, s, take)
}

func (r *Reader) read(ctx context.Context, from *source, s Selection, take func(*Chunk) error) error {
	work, err := from.chunks(s)
	if err != nil {
		return from.named(err)
	}
	for chunk := range parallel.Map(ctx.Done(), inFlight(r.options.Threads), work, parseShielded) {
		for _, problem := range chunk.problems {
			s.BadRow(from.named(problem))
		}
		if chunk.Batch != nil && chunk.Batch.Steps() > 0 {
			if len(r.paths) > 1 {
				from.qualify(chunk, s.Sequence != "")
			}
			if err := take(chunk); err != nil {
				return err
			}
		}
		if chunk.err != nil {
			return from.named(chunk.err)
		}
	}
	if ctx.Err() == nil && r.rows == from.first {
		return from.named(errNoRows)
	}
	return ctx.Err()
}

func parseShielded(parse func() *Chunk) (chunk *Chunk) {
	if err := shielded(func() error { chunk = parse(); return nil }); err != nil {
		return &Chunk{err: err}
	}
	return chunk
}

// qualify names sequences by their file. FASTA records keep their names, which genome browsers need.
func (s *source) qualify(chunk *Chunk, byColumn bool) {
	if _, keep := s.format.(*fasta); keep {
		return
	}
	for i, name := range chunk.Batch.Names {
		if chunk.Batch.Names[i] = s.name; byColumn || s.labelled() {
			chunk.Batch.Names[i] += ":" + name
		}
	}
	if chunk.Echo != nil {
		chunk.Echo.Names, chunk.Echo.Lengths = chunk.Batch.Names, chunk.Batch.Lengths
	}
}

func (r *Reader) sourceOf(row int) *source {
	after, _ := slices.BinarySearchFunc(r.opened, row+1, func(s *source, row int) int { return s.first - row })
	return r.opened[max(after-1, 0)]
}

func (r *Reader) count(chunk *Chunk) {
	const mostMarks = 1 << 18 // an endless stream forgets its oldest
	for _, mark := range chunk.lines {
		if mark.row += r.rows; r.lineOf(mark.row) != mark.line {
			r.lines = append(r.lines, mark)
		}
	}
	if len(r.lines) > mostMarks {
		r.lines = slices.Delete(r.lines, 0, len(r.lines)-mostMarks/2)
	}
	r.rows += chunk.Batch.Steps()
}

func (r *Reader) lineOf(row int) int {
	after, _ := slices.BinarySearchFunc(r.lines, row+1, func(m lineMark, row int) int { return m.row - row })
	if after == 0 {
		return 0
	}
	return r.lines[after-1].line + row - r.lines[after-1].row
}

// Explain adds the file, and where it can the line, to an error that the library found in its rows.
// before is how many rows the library had seen ahead of this file.
func (r *Reader) Explain(err error, before int) error {
	place := series.PlaceOf(err)
	if place == nil {
		return err
	}
	from := r.sourceOf(place.Row - before)
	if line := r.lineOf(place.Row - before); line > 0 {
		err = fmt.Errorf("%s: %w", from.place(line), err)
	}
	return from.named(err)
}
