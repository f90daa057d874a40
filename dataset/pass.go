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
	seen     map[int]*seenSymbols
	genome   genomeCheck // nil if the rows' positions do not matter
	suspects suspects
	order    *timeOrder
}

var errEnough = errors.New("the caller wants no more rows")

func (r *Reader) newPass(ctx context.Context, s Selection, yield func(*Chunk, error) bool) *pass {
	s.ChunkBytes = cmp.Or(s.ChunkBytes, 512<<10)
	s.Sequence = r.SequenceColumn(s)
	if s.Time.Spell == nil {
		s.Time.Spell = r.options.Spell
	}
	s.Echo = s.Echo && s.Positions == nil
	p := &pass{Reader: r, Selection: s, ctx: ctx, yield: yield, units: columnUnits{}, seen: map[int]*seenSymbols{}}
	p.genome = newGenomeCheck(r, s)
	for i, f := range s.Schema.Symbols {
		if len(f.Symbols) == 0 {
			p.seen[i] = &seenSymbols{f.Name, map[string]int{}}
		}
	}
	return p
}

func (p *pass) run() (err error) {
	p.order, err = p.newTimeOrder()
	if err != nil {
		return err
	}
	p.watchSuspects()
	return p.order.finish(p.readAll())
}

func (p *pass) readAll() error {
	if p.unclearFolder != "" && p.Sequence == "" && !p.hasOwnSequences() {
		return OptionError(fmt.Sprintf("the files in %s could be one sequence, or one each; give %s for one, name the files for one each, or give %s",
			p.unclearFolder, p.options.Spell.Name(joinOption), p.options.Spell.Name(sequenceOption)))
	}
	if err := p.read(p.source); err != nil {
		return err
	}
	for _, file := range p.later {
		if err := p.readLater(file); err != nil {
			return err
		}
	}
	if p.rows == 0 {
		return p.named(errNoRows)
	}
	for i := range p.Schema.Symbols {
		if err := p.checkSymbols(p.seen[i]); err != nil {
			return err
		}
	}
	return nil
}

// checkSymbols refuses a category that is probably a slip. Running text has no categories.
func (p *pass) checkSymbols(c *seenSymbols) error {
	_, isCorpus := p.own.(*conllu)
	isRunningText := isCorpus || len(p.lines) == 0
	if c == nil || p.options.Symbols == "exact" || isRunningText {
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
	echoesDiffer := p.Echo && next.typed() != p.typed()
	positionsDiffer := p.Positions != nil && next.lacksCoordinates() != p.lacksCoordinates()
	if echoesDiffer || positionsDiffer {
		return next.named(fmt.Errorf("is of another format than %s; to go in one table they must agree", p.name))
	}
	next.first = p.rows
	p.opened = append(p.opened, next)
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
	for chunk := range parallel.Map(p.ctx.Done(), inFlight(p.options.Threads), work, parseCatchingPanics) {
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
	if p.ctx.Err() == nil && p.rows == from.first && p.severalFiles {
		p.warnOfEmpty(from.part)
	}
	return p.ctx.Err()
}

func parseCatchingPanics(parse func() *Chunk) (chunk *Chunk) {
	err := catchingPanics(func() error {
		chunk = parse()
		return nil
	})
	if err != nil {
		return &Chunk{err: err}
	}
	return chunk
}

// check names a chunk's sequences, and ends it at the first row that disagrees with those before.
func (p *pass) check(from *source, chunk *Chunk) {
	if !chunk.hasRows() {
		return
	}
	p.prefixNames(from, chunk)
	p.units.check(chunk, p.BadRow != nil)
	if p.genome != nil && chunk.hasRows() {
		p.genome.check(chunk)
	}
}

// prefixNames names sequences by their file or folder, where there are several. Chromosomes keep their
// names in FASTA and where nothing else has them, since genome browsers need them.
func (p *pass) prefixNames(from *source, chunk *Chunk) {
	_, isFASTA := from.own.(*fasta)
	if isFASTA || p.Positions != nil && from.lacksCoordinates() {
		return
	}
	prefix := from.table
	switch {
	case p.severalFiles && from.hasOwnSequences():
		prefix = from.name
	case !p.severalTables:
		return
	}
	for i, name := range chunk.Batch.Names {
		chunk.Batch.Names[i] = prefix
		if p.Sequence != "" || from.hasOwnSequences() {
			chunk.Batch.Names[i] += ":" + name
		}
	}
	chunk.nameEcho()
}

func (p *pass) take(from *source, chunk *Chunk) error {
	for i, c := range p.seen {
		if err := c.add(chunk.Batch, i, p.rows); err != nil {
			return from.named(err)
		}
	}
	if err := p.checkSuspects(chunk); err != nil {
		return from.named(err)
	}
	p.countRows(chunk)
	return p.order.take(chunk)
}

// deliver hands a chunk to the caller.
func (p *pass) deliver(chunk *Chunk) error {
	if !p.yield(chunk, nil) {
		return errEnough
	}
	return nil
}
