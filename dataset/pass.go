package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/trellis-hmm/trellis/internal/parallel"
	"github.com/trellis-hmm/trellis/series"
)

// A pass reads a Reader's files in order, and makes the checks that reach across chunks.
type pass struct {
	*Reader
	Selection
	ctx      context.Context
	yield    func(*Chunk, error) bool
	units    columnUnits
	censuses map[int]*census
	genome   genomeCheck // nil if the rows' positions do not matter
	suspects suspects
	clock    *clock
}

var errEnough = errors.New("the caller wants no more rows")

func (r *Reader) newPass(ctx context.Context, s Selection, yield func(*Chunk, error) bool) *pass {
	s.ChunkBytes = cmp.Or(s.ChunkBytes, 512<<10)
	s.Sequence = r.SequenceColumn(s)
	if s.Time.Spell == nil {
		s.Time.Spell = r.options.Spell
	}
	s.Echo = s.Echo && s.Positions == nil
	p := &pass{Reader: r, Selection: s, ctx: ctx, yield: yield, units: columnUnits{}, censuses: map[int]*census{}}
	p.genome = newGenomeCheck(r, s)
	for i, f := range s.Schema.Symbols {
		if len(f.Symbols) == 0 {
			p.censuses[i] = &census{f.Name, map[string]int{}}
		}
	}
	return p
}

func (p *pass) run() (err error) {
	p.clock, err = p.newClock()
	if err != nil {
		return err
	}
	p.watchSuspects()
	return p.clock.finish(p.readAll())
}

func (p *pass) readAll() error {
	if p.loose != "" && p.Sequence == "" && !p.labelled() {
		return OptionError(fmt.Sprintf("the files in %s could be one sequence, or one each; give %s for one, name the files for one each, or give %s",
			p.loose, p.options.Spell.Name(joinOption), p.options.Spell.Name(sequenceOption)))
	}
	err := p.read(p.source)
	for i := 0; i < len(p.later) && err == nil; i++ {
		err = p.readLater(p.later[i])
	}
	if err == nil && p.rows == 0 {
		return p.named(errNoRows)
	}
	for i := 0; i < len(p.Schema.Symbols) && err == nil; i++ {
		err = p.doubt(p.censuses[i])
	}
	return err
}

func (p *pass) doubt(c *census) error {
	_, isCorpus := p.own.(*conllu)
	if c == nil || p.options.Symbols == "exact" || isCorpus || len(p.lines) == 0 { // running text has no marks, and no categories
		return nil
	}
	row, reason := c.doubt(p.options.Spell)
	if reason == "" {
		return nil
	}
	return p.sourceOf(row).named(&LineError{Line: lineOf(p.lines, row), Column: c.column, Reason: reason})
}

func (p *pass) readLater(file part) (err error) {
	next, err := p.openPart(file)
	if next == nil {
		return err
	}
	defer func() { err = errors.Join(err, next.close()) }()
	if records, isFASTA := next.own.(*fasta); isFASTA {
		records.follow(p.own)
	}
	sameName := func(a, b string) bool { return foldName(a) == foldName(b) }
	if p.Echo && !slices.EqualFunc(next.header(), p.header(), sameName) {
		return next.named(fmt.Errorf("has the columns %s, and %s has %s; to go in one table they must agree", series.List(next.header()), p.name, series.List(p.header())))
	}
	if p.Echo && next.typed() != p.typed() || p.Positions != nil && next.counted() != p.counted() {
		return next.named(fmt.Errorf("is of another format than %s; to go in one table they must agree", p.name))
	}
	next.first, p.opened = p.rows, append(p.opened, next)
	if err := p.read(next); err != nil {
		return err
	}
	next.forget()
	return nil
}

func (p *pass) read(from *source) error {
	s := p.Selection
	if p.genome != nil {
		if err := p.genome.begin(from, &s); err != nil {
			return from.named(err)
		}
	}
	work, err := from.chunks(s)
	if err != nil {
		return from.named(err)
	}
	for chunk := range parallel.Map(p.ctx.Done(), inFlight(p.options.Threads), work, parseShielded) {
		p.check(from, chunk)
		for _, problem := range chunk.problems {
			p.BadRow(from.named(problem))
		}
		if chunk.hasRows() {
			if err := p.take(from, chunk); err != nil {
				return err
			}
		}
		if chunk.err != nil {
			return from.named(chunk.err)
		}
	}
	if p.ctx.Err() == nil && p.rows == from.first && p.several {
		p.passOver(from.part)
	}
	return p.ctx.Err()
}

func parseShielded(parse func() *Chunk) (chunk *Chunk) {
	if err := shielded(func() error { chunk = parse(); return nil }); err != nil {
		return &Chunk{err: err}
	}
	return chunk
}

// check names a chunk's sequences, and ends it at the first row that disagrees with those before.
func (p *pass) check(from *source, chunk *Chunk) {
	if !chunk.hasRows() {
		return
	}
	p.qualify(from, chunk)
	p.units.check(chunk, p.BadRow != nil)
	if p.genome != nil && chunk.hasRows() {
		p.genome.check(chunk)
	}
}

// qualify names sequences by their file or folder, where there are several. Chromosomes keep their
// names in FASTA and where nothing else has them, since genome browsers need them.
func (p *pass) qualify(from *source, chunk *Chunk) {
	_, isFASTA := from.own.(*fasta)
	if isFASTA || p.Positions != nil && from.counted() {
		return
	}
	prefix := from.table
	switch {
	case p.several && from.labelled():
		prefix = from.name
	case !p.apart:
		return
	}
	for i, name := range chunk.Batch.Names {
		chunk.Batch.Names[i] = prefix
		if p.Sequence != "" || from.labelled() {
			chunk.Batch.Names[i] += ":" + name
		}
	}
	if chunk.Echo != nil {
		chunk.Echo.Names, chunk.Echo.Lengths = chunk.Batch.Names, chunk.Batch.Lengths
	}
}

func (p *pass) take(from *source, chunk *Chunk) error {
	for i, c := range p.censuses {
		if err := c.add(chunk.Batch, i, p.rows); err != nil {
			return from.named(err)
		}
	}
	if err := p.checkSuspects(chunk); err != nil {
		return from.named(err)
	}
	p.count(chunk)
	return p.clock.take(chunk)
}

// deliver hands a chunk to the caller.
func (p *pass) deliver(chunk *Chunk) error {
	if !p.yield(chunk, nil) {
		return errEnough
	}
	return nil
}
