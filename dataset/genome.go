package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

// A genomeCheck follows the rows' positions across chunks and files. A fault in them is never a mere
// bad row, since the row has no place to be missing in.
type genomeCheck interface {
	// begin prepares for a file, and makes the selection ask for what check needs.
	begin(*source, *Selection) error
	check(*Chunk)
}

func newGenomeCheck(r *Reader, s Selection) genomeCheck {
	columns := r.PositionColumns()
	switch {
	case s.Positions != nil && r.lacksCoordinates():
		return &binnedTrack{track: newTrack(r.options.Spell), Positions: *s.Positions}
	case s.Positions != nil:
		return &intervalTrack{track: newTrack(r.options.Spell), Positions: *s.Positions}
	case columns != nil && foldName(s.Sequence) == foldName(columns[0]):
		return &sortedIntervals{echo: s.Echo, starts: map[string]*int{}}
	}
	return nil
}

const sortIntervals = "sort the rows by chromosome and start, as bedtools sort does"

// eachInterval hands over each row's sequence and place, and ends the chunk at the first that is refused.
func eachInterval(c *Chunk, at positionCells, take func(sequence string, v interval) (reason string)) {
	var r records
	row := 0
	for run, name := range c.Batch.Names {
		for range c.Batch.Lengths[run] {
			v, reason := at.interval(r.split(c.Echo.Row(row)))
			if reason == "" {
				reason = take(name, v)
			}
			if reason != "" {
				c.refuseRow(row, "", reason, false)
				return
			}
			row++
		}
	}
}

// sortedIntervals wants each chromosome's rows in the order of their starts, since they are its steps.
type sortedIntervals struct {
	echo   bool // whether the caller wants it too
	at     positionCells
	starts map[string]*int // the latest of each sequence
}

func (o *sortedIntervals) begin(from *source, s *Selection) error {
	if from.lacksCoordinates() {
		return errors.New("lacks the columns start and end, which the first file has")
	}
	o.at = from.findPositions()
	s.Echo = true
	return nil
}

func (o *sortedIntervals) check(c *Chunk) {
	eachInterval(c, o.at, func(sequence string, v interval) string {
		latest := o.starts[sequence]
		if latest == nil {
			latest = new(int)
			o.starts[strings.Clone(sequence)] = latest
		}
		if v.start < *latest {
			return fmt.Sprintf("starts at %d, after a row of %s that starts at %d; %s", v.start, series.Quote(v.chromosome), *latest, sortIntervals)
		}
		*latest = v.start
		return ""
	})
	if !o.echo {
		c.Echo = nil
	}
}

// A track is what BED and bedGraph results need: each sequence and each chromosome in one piece, and
// each base in one row at most.
type track struct {
	spell                  timeline.Speller
	from                   *source
	table, sequence        string // the current ones
	sequences, chromosomes map[string]bool
	last                   interval
}

func newTrack(spell timeline.Speller) track {
	return track{spell: spell, sequences: map[string]bool{}, chromosomes: map[string]bool{}}
}

// open notes the next file, and checks that one thing names its chromosomes.
func (t *track) open(from *source, s *Selection, hasColumn bool) error {
	t.from = from
	_, isFASTA := from.own.(*fasta)
	_, isChromHMM := from.own.(*chromHMM)
	named := hasColumn || isFASTA || isChromHMM
	switch {
	case named && s.Positions.Chromosome != "":
		return OptionError("the data name their chromosomes, so " + t.spell.Name(chromosomeOption) + " does not apply")
	case !named && s.Positions.Chromosome == "" && s.Sequence == "":
		return OptionError(fmt.Sprintf("the data name no chromosome; give %s, or name its column with %s",
			t.spell.Set(chromosomeOption, "NAME"), t.spell.Name(sequenceOption)))
	}
	return nil
}

// enter notes the sequence of the next rows, and reports whether it is another.
func (t *track) enter(sequence string) (changed bool, reason string) {
	table := t.from.table
	if t.from.hasOwnSequences() {
		table = t.from.name
	}
	if len(t.sequences) > 0 && table == t.table && sequence == t.sequence {
		return false, ""
	}
	t.table = table
	t.sequence = strings.Clone(sequence)
	id := table + "\x00" + sequence
	if t.sequences[id] {
		return true, fmt.Sprintf("returns to %s, and BED and bedGraph need each sequence in one piece; %s", series.Quote(sequence), sortIntervals)
	}
	t.sequences[id] = true
	return true, ""
}

func (t *track) enterChromosome(name string) (reason string) {
	if t.chromosomes[name] {
		return fmt.Sprintf("comes to %s a second time, and BED and bedGraph hold a chromosome once; give one sample at a time, sorted by chromosome", series.Quote(name))
	}
	t.last = interval{chromosome: strings.Clone(name)}
	t.chromosomes[t.last.chromosome] = true
	return ""
}

// A binnedTrack places rows by counting them. Its echo has no cells, and its Names are the chromosomes.
type binnedTrack struct {
	track
	Positions
}

func (t *binnedTrack) begin(from *source, s *Selection) error {
	_, isFASTA := from.own.(*fasta)
	switch {
	case isFASTA && t.BinSize != 0:
		return OptionError("each letter of FASTA has its own position, so " + t.spell.Name(binSizeOption) + " does not apply")
	case !isFASTA && (t.BinSize < 1 || t.BinSize > MaxBinSize):
		return OptionError("the rows have no columns start and end; if they are bins of equal size from the start of a chromosome, give " +
			t.spell.Name(binSizeOption) + ", which in ChromHMM is 200 by default")
	}
	return t.open(from, s, false)
}

func (t *binnedTrack) check(c *Chunk) {
	row := 0
	c.Echo = &Echo{Names: c.Batch.Names, Lengths: c.Batch.Lengths}
	for run, name := range c.Batch.Names {
		chromosome := cmp.Or(t.Chromosome, name)
		changed, reason := t.enter(name)
		if changed && reason == "" {
			reason = t.enterChromosome(chromosome)
		}
		if reason != "" {
			c.refuseRow(row, "", reason, false)
			return
		}
		c.Batch.Names[run] = chromosome
		row += c.Batch.Lengths[run]
	}
}

// An intervalTrack places rows by their own cells. Each row of its echo is an interval.
type intervalTrack struct {
	track
	Positions
	at positionCells
}

func (t *intervalTrack) begin(from *source, s *Selection) error {
	if t.BinSize != 0 {
		return OptionError("the rows have their own start and end, so " + t.spell.Name(binSizeOption) + " does not apply")
	}
	t.at = from.findPositions()
	s.Echo = true
	hasColumn := t.at.chrom >= 0
	err := t.open(from, s, hasColumn)
	if err == nil && !hasColumn && t.Chromosome == "" { // The sequence column then names the chromosomes.
		t.at.chrom, err = findColumn(from.columns(), s.Sequence)
	}
	return err
}

func (t *intervalTrack) check(c *Chunk) {
	placed := &Echo{}
	eachInterval(c, t.at, func(sequence string, v interval) string {
		v.chromosome = cmp.Or(t.Chromosome, v.chromosome)
		reason := t.add(sequence, v)
		if reason == "" {
			placed.Text = v.append(placed.Text)
			placed.add(nil)
		}
		return reason
	})
	c.Echo = placed
}

func (t *intervalTrack) add(sequence string, v interval) (reason string) {
	_, reason = t.enter(sequence)
	if reason == "" && v.chromosome != t.last.chromosome {
		reason = t.enterChromosome(v.chromosome)
	}
	switch {
	case reason != "":
		return reason
	case v.start < t.last.start:
		return fmt.Sprintf("starts at %d, after a row that starts at %d; %s", v.start, t.last.start, sortIntervals)
	case v.start < t.last.end:
		return fmt.Sprintf("starts at %d, inside a row that ends at %d, and BED and bedGraph give a base one result; write a table, which keeps each row", v.start, t.last.end)
	}
	t.last.start, t.last.end = v.start, v.end
	return ""
}
