package timeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

// MaxAbsentSteps is the most that [Arrange] adds in all.
const MaxAbsentSteps = 1 << 27

// Absent stands for a step that has no row.
const Absent = -1

// An Arrangement is a batch's steps in the order of time, with each sequence's together.
type Arrangement struct {
	*Timeline
	// Rows has each step's row in the batch, or [Absent]. It is nil if the batch can stay as it is.
	Rows []int
	// Where Rows is set, Sequences has the place in the batch of each one that has steps, and Lengths their numbers.
	Sequences, Lengths []int
	Times              []Time // of each step
}

// Arrange orders a batch, in which each sequence stands once, by a column of its rows' times.
func Arrange(batch *series.Batch, times Column, o Options) (*Arrangement, error) {
	if err := batch.Validate(); err != nil {
		return nil, err
	}
	if times.Rows != batch.Steps() {
		return nil, series.ShapeError(fmt.Sprintf("%d rows have %d times", batch.Steps(), times.Rows))
	}
	t, err := New(times, o)
	if err != nil {
		return nil, err
	}
	all, err := t.Read(make([]Time, 0, times.Rows), times, batch)
	if err != nil {
		return nil, err
	}
	sort, err := t.Verdict()
	if err != nil || t.onlyWatched() {
		return &Arrangement{Timeline: t}, err
	}
	for row := range all {
		all[row] = t.Settled(all[row])
	}
	if !sort && o.Every == "" && o.Coverage == nil { // the usual case, which needs no copies
		if err := t.WalkBatch(batch, all, 0); err != nil {
			return nil, err
		}
		return &Arrangement{Timeline: t, Times: all}, nil
	}
	order := make([]int, len(all))
	for row := range order {
		order[row] = row
	}
	a := &Arrangement{Timeline: t, Rows: make([]int, 0, len(all)), Times: make([]Time, 0, len(all))}
	begin := 0
	for sequence, end := range batch.Ends(nil) {
		rows := order[begin:end]
		if sort {
			slices.SortFunc(rows, func(i, j int) int { return cmp.Or(all[i].Key().Compare(all[j].Key()), i-j) })
		}
		if err := a.walk(batch, sequence, rows, all); err != nil {
			return nil, err
		}
		begin = end
	}
	if len(a.Rows) == len(all) && slices.IsSorted(a.Rows) && !slices.Contains(a.Rows, Absent) {
		a.Rows = nil
	}
	return a, nil
}

func (a *Arrangement) walk(batch *series.Batch, sequence int, rows []int, times []Time) error {
	id := a.ID(batch.Name(sequence))
	before := len(a.Rows)
	for _, row := range rows {
		old, err := a.Covers(id, times[row], batch, row, row)
		if err != nil {
			return err
		}
		if old {
			continue
		}
		gap, err := a.Walk(id, times[row], row)
		if err != nil {
			return err
		}
		if len(a.Rows)+gap.Steps > len(times)+MaxAbsentSteps {
			return a.fault(row, "makes more than %d absent steps in all, which is the limit in memory", MaxAbsentSteps)
		}
		for step := range gap.Steps {
			a.Rows = append(a.Rows, Absent)
			a.Times = append(a.Times, gap.Time(step))
		}
		a.Rows = append(a.Rows, row)
		a.Times = append(a.Times, times[row])
	}
	if len(a.Rows) > before {
		a.Sequences = append(a.Sequences, sequence)
		a.Lengths = append(a.Lengths, len(a.Rows)-before)
	}
	return nil
}

// Apply gives the batch's values in their new order. An absent step has no values, but for the carried
// columns, such as weights, in which it repeats the row after it.
func (a *Arrangement) Apply(batch *series.Batch, carried []string) *series.Batch {
	if a.Rows == nil {
		return batch
	}
	out := batch.Slice(0, 0)
	out.Numbers.Values = make([]float64, 0, len(a.Rows)*len(batch.Numbers.Columns))
	out.Symbols.Codes = make([]int32, 0, len(a.Rows)*len(batch.Symbols.Columns))
	absent := 0
	for _, row := range a.Rows {
		if row == Absent {
			absent++
			continue
		}
		step := batch.Slice(row, row+1)
		AppendAbsent(out, step, absent, carried)
		out.Append(step)
		absent = 0
	}
	out.Lengths = a.Lengths
	for _, sequence := range a.Sequences {
		out.Names = append(out.Names, batch.Name(sequence))
	}
	return out
}

// AppendAbsent adds so many missing steps to a batch, with the carried columns of the next row.
func AppendAbsent(batch, next *series.Batch, steps int, carried []string) {
	if steps == 0 {
		return
	}
	blank := next.Slice(0, 1)
	blank.Numbers.Values = slices.Clone(blank.Numbers.Values)
	blank.Symbols.Codes = slices.Clone(blank.Symbols.Codes)
	for i, name := range blank.Numbers.Columns {
		if !slices.Contains(carried, name) {
			blank.Numbers.Values[i] = math.NaN()
		}
	}
	for i, name := range blank.Symbols.Columns {
		if !slices.Contains(carried, name) {
			blank.Symbols.Codes[i] = series.Missing
		}
	}
	for range steps {
		batch.Append(blank)
	}
}
