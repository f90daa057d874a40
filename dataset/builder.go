package dataset

import (
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/trellis-hmm/trellis/series"
)

// A plan says which of a file's columns each field of a selection comes from, and how to read them.
type plan struct {
	Selection
	Options
	numbers, symbols []int
	sequence         int   // or -1
	watchedColumns   []int // each or -1
	used             map[int]bool
	alphabets        []alphabet
	notation         notation
	columns          []string  // the file's
	sentinels        []float64 // the numbers among Missing
	prose            bool      // the symbols are running text, where NA is a word like any other
}

func newPlan(s Selection, columns []string, o Options) (p *plan, err error) {
	p = &plan{Selection: s, Options: o, columns: columns, sequence: -1, used: map[int]bool{}, notation: o.declaredNotation()}
	find := func(name string) int {
		i, wrong := findColumn(columns, name)
		if wrong == nil && p.used[i] && name != s.Sequence {
			wrong = &series.ColumnError{Column: name, Reason: "is wanted twice, under names that differ only in case; give each its own column"}
		}
		p.used[i] = true
		if err == nil {
			err = wrong
		}
		return i
	}
	for _, f := range s.Schema.Numbers {
		p.numbers = append(p.numbers, find(f.Name))
	}
	for _, f := range s.Schema.Symbols {
		a := alphabet{Field: f, codes: make(map[string]int32, len(f.Symbols))}
		for code, symbol := range f.Symbols {
			if !slices.Contains(o.Missing, symbol) {
				a.codes[symbol] = int32(code)
			}
		}
		a.folded = sync.OnceValue(a.foldedCodes)
		a.finder = sync.OnceValue(f.Finder)
		p.symbols = append(p.symbols, find(f.Name))
		p.alphabets = append(p.alphabets, a)
	}
	if s.Sequence != "" {
		p.sequence = find(s.Sequence)
	}
	for _, w := range s.watched {
		p.watchedColumns = append(p.watchedColumns, columnIndex(columns, w.name))
	}
	for _, text := range o.Missing {
		if x, fault := p.notation.parse(text); fault == noFault {
			p.sentinels = append(p.sentinels, x)
		}
	}
	return p, err
}

// A builder makes one chunk, row by row.
type builder struct {
	*plan
	Chunk
	rows, expected int
	names          []byte             // the batch's Names lie in here, which saves allocating each
	seen           []map[string]int32 // the alphabets that take any symbol

	scratch []byte
}

func (p *plan) builder(rows int) *builder {
	b := &builder{plan: p, expected: rows, Chunk: Chunk{Batch: p.Schema.Empty()}}
	b.Batch.Numbers.Values = make([]float64, 0, rows*len(p.numbers))
	b.Batch.Symbols.Codes = make([]int32, 0, rows*len(p.symbols))
	for i, f := range p.Schema.Symbols {
		b.seen = append(b.seen, nil)
		if len(f.Symbols) == 0 {
			b.seen[i] = map[string]int32{}
			b.Batch.Symbols.Alphabets[i] = []string{}
		}
	}
	if p.Echo {
		b.Echo = &Echo{}
	}
	b.startWatching()
	return b
}

// view is text as a string, for as long as text does not change.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func (b *builder) number(i int, cell []byte) (reason string) {
	x, fault := b.notation.parse(view(cell))
	if fault == noFault {
		return b.value(i, x)
	}
	if slices.Contains(b.Missing, view(cell)) {
		return b.value(i, math.NaN())
	}
	return b.amount(i, view(cell), fault)
}

func (b *builder) value(i int, x float64) (reason string) {
	if slices.Contains(b.sentinels, x) {
		x = math.NaN()
	}
	if domain := b.Schema.Numbers[i].Domain; !domain.Allows(x) {
		return domain.Refusal(x)
	}
	b.Batch.Numbers.Values = append(b.Batch.Numbers.Values, x)
	return ""
}

func (b *builder) symbol(i int, cell []byte) (reason string) {
	code, reason := b.code(i, cell)
	b.Batch.Symbols.Codes = append(b.Batch.Symbols.Codes, code)
	return reason
}

var onlySequence = []byte("1")

// record adds a row of a table's cells, and reports whether to go on. echo is the row as CSV, if
// that is at hand, and fault what is already known to be wrong with it.
func (b *builder) record(cells [][]byte, echo []byte, line int, fault *LineError) bool {
	sequence := onlySequence
	if b.sequence >= 0 {
		sequence = unquote(cells[b.sequence])
		if fault == nil {
			fault = b.checkSequence(sequence, line)
		}
	}
	if b.typedCells {
		sequence, fault = b.typedRecord(cells, line, fault)
	} else if fault == nil {
		fault = b.values(cells, line)
	}
	if !b.finish(sequence, line, fault) {
		return false
	}
	b.watchRecord(cells)
	if e := b.Echo; e != nil {
		if echo == nil {
			e.Text = appendRecord(e.Text, cells)
		}
		e.add(echo)
	}
	return true
}

func (b *builder) checkSequence(sequence []byte, line int) *LineError {
	if len(sequence) > 0 {
		return nil
	}
	return &LineError{Line: line, Column: b.Sequence, Reason: "is empty, so the row belongs to no sequence"}
}

// finish counts a row whose values have been added, and reports whether to go on.
func (b *builder) finish(sequence []byte, line int, fault *LineError) bool {
	if fault != nil && !b.refuse(fault) {
		return false
	}
	b.noteLine(line)
	b.advance(sequence, 1)
	return true
}

// values adds a row's values, and returns its first fault.
func (b *builder) values(cells [][]byte, line int) *LineError {
	for i, column := range b.numbers {
		if reason := b.number(i, unquote(cells[column])); reason != "" {
			return &LineError{Line: line, Column: b.Schema.Numbers[i].Name, Reason: reason}
		}
	}
	for i, column := range b.symbols {
		if reason := b.symbol(i, unquote(cells[column])); reason != "" {
			return &LineError{Line: line, Column: b.Schema.Symbols[i].Name, Reason: reason}
		}
	}
	return nil
}

// refuse takes back the values of the row at fault. If bad rows are allowed it makes them missing, and reports true.
func (b *builder) refuse(fault *LineError) bool {
	numbers, codes := &b.Batch.Numbers.Values, &b.Batch.Symbols.Codes
	*numbers = (*numbers)[:b.rows*len(b.numbers)]
	*codes = (*codes)[:b.rows*len(b.symbols)]
	if b.BadRow == nil {
		b.err = fault
		return false
	}
	b.problems = append(b.problems, fault)
	for range b.numbers {
		*numbers = append(*numbers, math.NaN())
	}
	for range b.symbols {
		*codes = append(*codes, series.Missing)
	}
	return true
}

// advance counts rows of one sequence whose values have been added.
func (b *builder) advance(sequence []byte, rows int) {
	batch := b.Batch
	if last := len(batch.Names) - 1; last >= 0 && batch.Names[last] == string(sequence) {
		batch.Lengths[last] += rows
	} else if rows > 0 {
		const manyRuns = 256
		if last+1 == manyRuns { // by now their number can be foreseen
			more := manyRuns * max(b.expected-b.rows, 0) / b.rows
			batch.Names = slices.Grow(batch.Names, more)
			batch.Lengths = slices.Grow(batch.Lengths, more)
		}
		b.names = append(b.names, sequence...)
		batch.Names = append(batch.Names, view(b.names[len(b.names)-len(sequence):]))
		batch.Lengths = append(batch.Lengths, rows)
	}
	b.rows += rows
}

// noteLine records the line of the row that is being added, unless it follows from the row before.
func (b *builder) noteLine(line int) {
	last := len(b.lines) - 1
	follows := last >= 0 && line-b.lines[last].line == b.rows-b.lines[last].row
	if !follows {
		b.lines = append(b.lines, lineMark{b.rows, line})
	}
}
