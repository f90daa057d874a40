package timeline

import (
	"fmt"
	"math"

	"github.com/trellis-hmm/trellis/series"
)

// MaxGap is the most steps that can be absent between two rows.
const MaxGap = 10_000_000

// A Gap is the steps that are absent before a row.
type Gap struct {
	Steps int
	from  Time
	every Span
}

// Time is that of one of the absent steps, counted from 0.
func (g Gap) Time(step int) Time { return g.every.after(g.from, step+1) }

// Text is the same, as a cell.
func (g Gap) Text(step int) string { return g.every.spell(g.Time(step)) }

// Walk takes a sequence's next time, which is settled, and gives the steps that are absent before it.
// row is for an error to name.
func (t *Timeline) Walk(id int32, now Time, row int) (Gap, error) {
	s := &t.sequences[id]
	last := t.Settled(s.walked)
	if now.form == 0 {
		return Gap{}, nil
	}
	s.walked = now
	if last.form == 0 {
		return Gap{}, nil
	}
	if !t.inDoubt() && now.Key().Compare(last.Key()) < 0 {
		return Gap{}, t.fault(row, "%s is earlier than %s, which its sequence has reached already", now, last)
	}
	t.gaps.add(s.name, last, now)
	if t.Every == "" || now.since(last) == 0 {
		return Gap{}, nil
	}
	const slack = 0.25 // of a step, for clocks that drift and for daylight saving
	exact := t.every.steps(last, now)
	steps := math.Round(exact)
	offGrid := math.Abs(exact-steps) > slack || t.every.unit == months && exact != steps
	switch {
	case steps < 1 || offGrid:
		return Gap{}, t.fault(row, "%s is not a whole number of steps after %s, under %s; give the span that the rows keep", now, last, t.Spell.Set(everyOption, t.Every))
	case steps > MaxGap:
		return Gap{}, t.fault(row, "%s is %.0f steps after %s, and the limit is %d; correct it, or make the parts sequences of their own", now, steps, last, MaxGap)
	}
	return Gap{int(steps) - 1, last, t.every}, nil
}

// WalkBatch is [Timeline.Walk] for a batch in which each row is the next step. first is its first row.
func (t *Timeline) WalkBatch(batch *series.Batch, times []Time, first int) error {
	row := 0
	for run, end := range batch.Ends(nil) {
		id := t.ID(batch.Name(run))
		for ; row < end; row++ {
			if _, err := t.Walk(id, times[row], first+row); err != nil {
				return err
			}
		}
	}
	return nil
}

// Timing describes the times that were walked, as a model records them.
func (t *Timeline) Timing() series.Timing {
	if t.onlyWatched() {
		return series.Timing{}
	}
	timing := series.Timing{Column: t.column, Inferred: t.Inferred, Every: t.Every}
	step := t.gaps.mean(t.parser.kind)
	switch {
	case t.inDoubt():
		return timing
	case t.Every != "":
		meanLengths := []float64{bare: 1, seconds: 1, weekdays: secondsADay * 7 / 5, months: secondsADay * 365.25 / 12}
		step = t.every.count * meanLengths[t.every.unit]
	}
	if t.parser.kind == Numbers {
		timing.StepUnits = step
	} else {
		timing.StepSeconds = step
	}
	return timing
}

// Warnings tells of what the model cannot see in the times that were walked.
func (t *Timeline) Warnings() (warnings []string) {
	if t.onlyWatched() {
		return nil
	}
	if t.Inferred && t.tied && t.reading().falls != nil {
		warnings = append(warnings, fmt.Sprintf("column %s runs backwards, and its rows of equal time keep their order; if those run backwards too, name what orders them, as in %s",
			series.Quote(t.column), t.Spell.Set(timeOption, t.column+",COLUMN")))
	}
	holes, longest := t.gaps.holes(t.parser.kind)
	if holes == 0 || t.Every != "" || t.inDoubt() {
		return warnings
	}
	what := "a hole"
	if holes > 1 {
		what = fmt.Sprintf("%d holes, the longest", holes)
	}
	where := fmt.Sprintf("from %s to %s", longest.from, longest.to)
	if len(t.sequences) > 1 {
		where += " in sequence " + series.Quote(longest.sequence)
	}
	return append(warnings, fmt.Sprintf("column %s has %s %s, which the model takes for one step; to make absent rows missing steps, give %s",
		series.Quote(t.column), what, where, t.Spell.Set(everyOption, "SPAN")))
}

// A Calendar gives the times of the steps after each sequence's last.
type Calendar struct {
	Column string
	span   Span
	last   func(sequence string) Time
}

// Calendar goes on from the times that were walked, by Every or else by their usual gap. It is nil if they show none.
func (t *Timeline) Calendar() *Calendar {
	if t.onlyWatched() || t.inDoubt() {
		return nil
	}
	return newCalendar(t.column, t.every, &t.gaps, t.parser.kind, func(name string) Time { return t.Settled(t.sequences[t.ID(name)].walked) })
}

func newCalendar(column string, every Span, p *gapTally, kind Kind, last func(string) Time) *Calendar {
	if every.count == 0 {
		every = p.span(kind)
	}
	if every.count == 0 {
		return nil
	}
	return &Calendar{column, every, last}
}

// Ahead spells the time so many steps after a sequence's last row, or is empty if that had none.
func (c *Calendar) Ahead(sequence string, steps int) string {
	return c.span.spell(c.span.after(c.last(sequence), steps))
}
