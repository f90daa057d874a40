package dataset

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

// A timeOrder is the stage of a pass that puts the rows in the order of time. A file's rows wait in a backlog
// until its last has shown that order. Those of a pipe go on at once.
type timeOrder struct {
	*pass
	choice  *timeline.Choice
	indexes []int // of the candidates among the watched columns
	picked  bool
	backlog *Backlog
	times   []timeline.Time
	current *Chunk       // whose times are being read
	next    int          // the file's row that goes on next, if they go in its order
	steps   *stepBuilder // set once the rows cannot go on as they are
}

func (p *pass) newTimeOrder() (*timeOrder, error) {
	request := p.Time
	if p.Positions != nil || p.genome != nil { // a position orders these
		if request.Column != nil && *request.Column != "" {
			return nil, OptionError("rows with positions in a genome follow those, so they take no time column")
		}
		request.Column = new("")
		request.Recorded = series.Timing{}
	}
	choice, err := request.Choose(p.Has, p.unusedColumns(true))
	if err != nil {
		return nil, err
	}
	c := &timeOrder{pass: p, choice: choice, backlog: NewBacklog()}
	for _, name := range choice.Candidates {
		if choice.Named() {
			column, err := p.Index(name)
			if err != nil {
				return nil, err
			}
			name = p.columns()[column]
		}
		c.indexes = append(c.indexes, p.watch(name))
	}
	return c, nil
}

// isNamed reports whether the user or the model has named a column as the time.
func (c *timeOrder) isNamed(same func(string) bool) bool {
	return c.choice.Named() && slices.ContainsFunc(c.choice.Candidates, same)
}

func (c *timeOrder) candidates(chunk *Chunk) []timeline.Column {
	columns := make([]timeline.Column, len(c.indexes))
	for i, index := range c.indexes {
		columns[i] = chunk.column(c.watched, index)
	}
	return columns
}

// pick settles on the time column, by the first chunk.
func (c *timeOrder) pick(chunk *Chunk) error {
	c.picked = true
	candidates := c.candidates(chunk)
	o, found, err := c.choice.Pick(candidates)
	if err != nil {
		return err
	}
	if c.choice.Warning != "" {
		c.options.warn(c.choice.Warning)
	}
	for i, index := range c.indexes {
		c.watched[index].done.Store(!c.choice.Uses(i))
	}
	if found {
		o.Live = c.live
		o.Coverage = c.Coverage
		o.Number = c.number
		if c.BadRow != nil {
			o.BadRow = c.dropRow
		}
		c.timeline, err = timeline.New(c.choice.Column(candidates), o)
	}
	timed := c.Timeline() != nil
	if timed && c.Coverage != nil && !c.Coverage.IsEmpty() {
		c.Skip = 0
	}
	timesChangeSteps := timed && (o.Every != "" || c.Coverage != nil)
	if c.Skip > 0 || timesChangeSteps {
		c.steps = c.newStepBuilder()
	}
	return err
}

func (c *timeOrder) number(text string) (float64, bool) {
	x, fault := c.options.declaredNotation().parse(text)
	return x, fault == noFault && !math.IsNaN(x)
}

// dropRow makes a row of the current chunk a missing step.
func (c *timeOrder) dropRow(fault *timeline.RowError) {
	c.BadRow(c.withLine(fault))
	first := c.rows - c.current.Batch.Steps()
	c.current.Batch.Erase(fault.Row - first)
}

// withLine gives a fault in the times its file and its line.
func (c *timeOrder) withLine(err error) error {
	fault, ok := errors.AsType[*timeline.RowError](err)
	if !ok {
		return err
	}
	from := c.sourceOf(fault.Row)
	line := lineOf(c.lines, fault.Row)
	if line == 0 {
		return from.named(fault)
	}
	return from.named(&LineError{Line: line, Column: fault.Column, Reason: fault.Reason})
}

// take is given each chunk of the files.
func (c *timeOrder) take(chunk *Chunk) error {
	if !c.picked {
		if err := c.pick(chunk); err != nil {
			return err
		}
	}
	if c.timeline == nil {
		return c.forward(chunk)
	}
	var fault error
	c.current = chunk
	column := c.choice.Column(c.candidates(chunk))
	c.times, fault = c.timeline.Read(c.times[:0], column, chunk.Batch)
	if len(c.times) == 0 {
		return fault
	}
	if fault != nil {
		chunk.cut(len(c.times))
	}
	chunk.Times, chunk.cells = c.times, nil
	switch {
	case c.timeline.Cleared():
		c.stopWatching()
		if err := c.forwardBacklog(); err != nil {
			return err
		}
		return c.forward(chunk)
	case c.live:
		return cmp.Or(c.forward(chunk), fault)
	}
	return cmp.Or(c.backlog.Push(chunk), fault)
}

func (c *timeOrder) stopWatching() {
	c.timeline = nil
	for _, index := range c.indexes {
		c.watched[index].done.Store(true)
	}
}

// finish hands over the rows that wait. fault is what ended the reading, if anything did. The rows before
// it are handed over only if they have been in order.
func (c *timeOrder) finish(fault error) (err error) {
	defer func() { err = cmp.Or(c.withLine(err), c.backlog.Close()) }()
	if errors.Is(fault, errEnough) || c.ctx.Err() != nil {
		return fault
	}
	if fault != nil {
		if c.timeline != nil && !c.timeline.InOrder() {
			return fault
		}
		return cmp.Or(c.forwardBacklog(), fault)
	}
	sort := false
	if c.timeline != nil {
		sort, err = c.timeline.Verdict()
	}
	switch {
	case err != nil:
		return err
	case sort:
		err = c.forwardSorted()
	default:
		err = c.forwardBacklog()
	}
	if err == nil && c.steps != nil {
		return c.steps.checkSkipped()
	}
	return err
}

// eachWaiting visits the backlog's chunks.
func (c *timeOrder) eachWaiting(visit func(*Chunk) error) error {
	var room []timeline.Time
	for c.backlog.Len() > 0 {
		chunk, err := c.backlog.Pop(room[:0])
		if err := cmp.Or(err, c.ctx.Err()); err != nil {
			return err
		}
		room = chunk.Times
		if err := visit(chunk); err != nil {
			return err
		}
	}
	return nil
}

func (c *timeOrder) forwardBacklog() error { return c.eachWaiting(c.forward) }

// forward hands over a chunk whose rows are in order.
func (c *timeOrder) forward(chunk *Chunk) error {
	first := c.next
	c.next += chunk.Batch.Steps()
	timed := c.Timeline() != nil
	if !timed {
		chunk.Times = nil
	}
	for row, t := range chunk.Times {
		chunk.Times[row] = c.timeline.Settled(t)
	}
	if c.steps != nil {
		return c.steps.addChunk(chunk, first)
	}
	if timed {
		if err := c.timeline.WalkBatch(chunk.Batch, chunk.Times, first); err != nil {
			return err
		}
	}
	chunk.Times = nil
	return c.deliver(chunk)
}

// Timeline is that of the rows so far, or nil if they have no time.
func (r *Reader) Timeline() *timeline.Timeline {
	if r.timeline == nil || !r.timeline.Orders() {
		return nil
	}
	return r.timeline
}
