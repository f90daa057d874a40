package dataset

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/trellis-hmm/trellis/series"
)

// bedName makes a name one field, since genome browsers split lines at any space.
func bedName(name string) string { return escapeFormula(strings.Join(strings.Fields(name), "_")) }

// writeBED writes the runs of the column state.
func writeBED(w io.Writer, l Layout, results iter.Seq[Rows]) error {
	if l.Positions == nil || !slices.Equal(l.Columns, []string{"state"}) {
		return fmt.Errorf("BED holds segments; write it with %s", l.Spell.Name(segmentsOption))
	}
	return l.writeRuns(w, "", 0, results)
}

// writeBedGraph writes the runs of one of our columns.
func writeBedGraph(w io.Writer, l Layout, results iter.Seq[Rows]) error {
	if l.Positions == nil || !strings.HasPrefix(l.Columns[0], "p_") {
		return fmt.Errorf("bedGraph holds probabilities; write it with %s", l.Spell.Name(probabilitiesOption))
	}
	track := slices.IndexFunc(l.Columns, func(name string) bool { return name == l.Track || name == "p_"+l.Track })
	if track < 0 {
		return fmt.Errorf("bedGraph holds one column; choose from %s with %s", series.List(l.Columns), l.Spell.Name(trackOption))
	}
	return l.writeRuns(w, fmt.Sprintf("track type=bedGraph name=%q\n", l.Columns[track]), track, results)
}

// A runWriter joins intervals that touch and have one value, so that no run claims the bases of a gap.
type runWriter struct {
	out   *bufio.Writer
	lead  string // goes before the first run
	run   interval
	value cell
}

func (l Layout) writeRuns(w io.Writer, lead string, column int, results iter.Seq[Rows]) error {
	runs := &runWriter{out: bufio.NewWriter(w), lead: lead}
	for rows := range results {
		if rows.Count == 0 {
			continue
		}
		if rows.Echo == nil {
			return errNoPositions
		}
		values := l.resultColumn(rows, column)
		if rows.Echo.Names != nil {
			runs.addBins(rows, cmp.Or(l.Positions.BinSize, 1), values)
		} else if err := runs.addIntervals(rows, values); err != nil {
			return err
		}
		if err := runs.out.Flush(); err != nil {
			return err
		}
	}
	runs.end()
	return runs.out.Flush()
}

var errNoPositions = errors.New("the rows have no positions; read them with Selection.Positions")

// A resultColumn is one of our columns in some rows.
type resultColumn struct {
	*Values
	width, offset, digits int
}

func (l Layout) resultColumn(rows Rows, column int) *resultColumn {
	c := &resultColumn{offset: column, digits: l.Digits}
	for i := 0; c.offset >= c.width; i++ {
		c.offset -= c.width
		c.Values = &rows.Values[i]
		c.width = c.size() / rows.Count
	}
	return c
}

func (c *resultColumn) at(row int) cell { return c.cell(row*c.width+c.offset, c.digits) }

// runEnd skips the rows that repeat a state, which are most of a genome's.
func (c *resultColumn) runEnd(row, limit int) int {
	end := row + 1
	for c.Codes != nil && end < limit && c.Codes[end*c.width+c.offset] == c.Codes[row*c.width+c.offset] {
		end++
	}
	return end
}

// addBins goes on from the last run, since a chromosome comes in one piece.
func (w *runWriter) addBins(rows Rows, size int, values *resultColumn) {
	row := 0
	for i, chromosome := range rows.Echo.Names {
		start := 0
		if chromosome == w.run.chromosome {
			start = w.run.end
		}
		limit := min(row+rows.Echo.Lengths[i], rows.Count) // a fault can leave rows unanswered
		for row < limit {
			next := values.runEnd(row, limit)
			end := start + (next-row)*size
			w.add(interval{chromosome, start, end}, values.at(row))
			row, start = next, end
		}
	}
}

func (w *runWriter) addIntervals(rows Rows, values *resultColumn) error {
	var r records
	for row := range rows.Count {
		cells := r.split(rows.Echo.Row(row))
		if len(cells) != len(positionColumns) {
			return errNoPositions
		}
		v, reason := positionCells{0, 1, 2}.interval(cells)
		if reason != "" {
			return errNoPositions
		}
		w.add(v, values.at(row))
	}
	return nil
}

func (w *runWriter) add(v interval, value cell) {
	if v.start == w.run.end && v.chromosome == w.run.chromosome && value == w.value {
		w.run.end = v.end
		return
	}
	w.end()
	w.run, w.value = v, value
}

// end writes the current run, if it has a value. A failed write shows when out is flushed.
func (w *runWriter) end() {
	if w.value.kind == emptyKind {
		return
	}
	_, _ = fmt.Fprintf(w.out, "%s%s\t%d\t%d\t%s\n", w.lead, bedName(w.run.chromosome), w.run.start, w.run.end, bedName(string(w.value.append(nil))))
	w.lead = ""
}
