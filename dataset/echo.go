package dataset

import (
	"cmp"
	"encoding/binary"
	"errors"

	"github.com/trellis-hmm/trellis/internal/spill"
	"github.com/trellis-hmm/trellis/series"
)

// An Echo is the input's own cells for some rows, as CSV.
type Echo struct {
	Text []byte
	Ends []uint32 // of each row in Text; nil if each is one byte, or if there is no text
	// If set, these give the rows a first cell: each name for so many rows.
	Names   []string
	Lengths []int
}

func (e *Echo) reserve(bytes, rows int) {
	e.Text, e.Ends = make([]byte, 0, bytes), make([]uint32, 0, rows)
}

func (e *Echo) add(row []byte) {
	e.Text = append(e.Text, row...)
	e.Ends = append(e.Ends, uint32(len(e.Text)))
}

// Row is one row's cells, without any name.
func (e *Echo) Row(i int) []byte {
	switch {
	case len(e.Text) == 0:
		return nil
	case len(e.Ends) == 0:
		return e.Text[i : i+1]
	case i == 0:
		return e.Text[:e.Ends[0]]
	}
	return e.Text[e.Ends[i-1]:e.Ends[i]]
}

// Cell is the value in one of a row's cells, counted without any name.
func (e *Echo) Cell(row, column int) string {
	return string(unquote(new(records).split(e.Row(row))[column]))
}

// A Queue holds chunks' echoes and sequences until their results are ready, on disk if they are many.
// It must be closed.
type Queue struct {
	store   spill.Store
	waiting []queued
}

type queued struct {
	echo, named bool
	text, runs  spill.Slice[byte]
	ends        spill.Slice[uint32]
}

// NewQueue returns an empty queue.
func NewQueue() *Queue { return &Queue{store: spill.Store{Budget: 16 << 20}} }

// Push takes a chunk's echo over, with the names and lengths of its batch.
func (q *Queue) Push(c *Chunk) error {
	var runs []byte
	for i, name := range c.Batch.Names {
		runs = binary.AppendUvarint(runs, uint64(c.Batch.Lengths[i]))
		runs = spill.AppendBytes(runs, name)
	}
	echo := cmp.Or(c.Echo, &Echo{})
	k := queued{echo: c.Echo != nil, named: echo.Names != nil}
	err := errors.Join(k.text.Replace(&q.store, echo.Text), k.ends.Replace(&q.store, echo.Ends), k.runs.Replace(&q.store, runs))
	q.waiting = append(q.waiting, k)
	return err
}

// Pop returns the oldest chunk. Its batch has Names and Lengths, but no values.
func (q *Queue) Pop() (*Chunk, error) {
	k := &q.waiting[0]
	q.waiting = q.waiting[1:]
	text, textErr := k.text.Load(new([]byte))
	ends, endsErr := k.ends.Load(new([]uint32))
	runs, runsErr := k.runs.Load(new([]byte))
	k.text.Drop()
	k.ends.Drop()
	k.runs.Drop()
	if err := errors.Join(textErr, endsErr, runsErr); err != nil {
		return nil, err
	}
	c := &Chunk{Batch: &series.Batch{}}
	for len(runs) > 0 {
		length, rest := spill.TakeCount(runs)
		name, rest := spill.TakeBytes(rest)
		c.Batch.Lengths = append(c.Batch.Lengths, length)
		c.Batch.Names = append(c.Batch.Names, view(name))
		runs = rest
	}
	if k.echo {
		c.Echo = &Echo{Text: text, Ends: ends}
		if k.named {
			c.nameEcho()
		}
	}
	return c, nil
}

// Close removes the temporary file, if there is one.
func (q *Queue) Close() error { return q.store.Close() }
