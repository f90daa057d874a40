package dataset

import (
	"fmt"
	"math"
	"strconv"

	"github.com/trellis-hmm/trellis/series"
)

// Positions say where rows lie in a genome. The zero value suits data that say so themselves: FASTA,
// BED, bedGraph, and a table with the columns chrom, start and end.
type Positions struct {
	// BinSize makes each sequence's rows bins of so many bases, from the start of its chromosome.
	BinSize int
	// Chromosome names the chromosome, where no sequence does.
	Chromosome string
}

var positionColumns = []string{"chrom", "start", "end"}

// PositionColumns gives the names of the columns chrom, start and end as the file spells them, or nil if it lacks one.
func (r *Reader) PositionColumns() []string {
	at := r.findPositions()
	if at.chrom < 0 || r.lacksCoordinates() {
		return nil
	}
	return []string{r.columns()[at.chrom], r.columns()[at.start], r.columns()[at.end]}
}

// SequenceColumn gives the column that tells a selection's sequences apart, or "".
func (r *Reader) SequenceColumn(s Selection) string {
	positions := r.PositionColumns()
	if s.Sequence == "" && !s.OneSequence && positions != nil {
		return positions[0]
	}
	return s.Sequence
}

// positionCells says which of a row's cells place it. Each is -1 if the file has none.
type positionCells struct{ chrom, start, end int }

func (s *source) findPositions() positionCells {
	find := func(names ...string) int {
		for _, name := range names {
			if i, err := findColumn(s.columns(), name); err == nil {
				return i
			}
		}
		return -1
	}
	return positionCells{find("chrom"), find("start", "chromStart"), find("end", "chromEnd")}
}

// lacksCoordinates reports whether rows can be placed only by counting them.
func (s *source) lacksCoordinates() bool {
	at := s.findPositions()
	return at.start < 0 || at.end < 0 || s.hasOwnSequences()
}

// parsePosition also takes the 1e+05 of R and the 5000.0 of pandas.
func parsePosition(text string) (position int, ok bool) {
	const mostExact = 1 << 53
	x, fault := notation{mark: '.'}.parse(text)
	isWhole := x >= 0 && x < mostExact && x == math.Trunc(x)
	return int(x), fault == noFault && isWhole && isDigits(text[:1])
}

// An interval is some bases of a chromosome, counted from 0 and without the end.
type interval struct {
	chromosome string
	start, end int
}

func (v interval) append(out []byte) []byte {
	out = append(appendCell(out, v.chromosome, ','), ',')
	out = append(strconv.AppendInt(out, int64(v.start), 10), ',')
	return strconv.AppendInt(out, int64(v.end), 10)
}

// interval reads a row's place, whose chromosome shares the cells' memory, or gives the reason why it has none.
func (at positionCells) interval(cells [][]byte) (v interval, reason string) {
	if at.chrom >= 0 {
		v.chromosome = view(unquote(cells[at.chrom]))
		if v.chromosome == "" {
			return v, "has no chromosome"
		}
	}
	start, end := view(unquote(cells[at.start])), view(unquote(cells[at.end]))
	var isStart, isEnd bool
	v.start, isStart = parsePosition(start)
	v.end, isEnd = parsePosition(end)
	if !isStart || !isEnd || v.end < v.start {
		return v, fmt.Sprintf("goes from %s to %s, and an interval needs whole numbers from 0, with the start first", series.Quote(start), series.Quote(end))
	}
	return v, ""
}
