package dataset

import (
	"errors"

	"github.com/trellis-hmm/trellis/internal/spill"
	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

// A Backlog is a [Queue] that keeps the chunks' values and times too. It must be closed.
type Backlog struct {
	queue   *Queue
	store   spill.Store
	waiting []backlogged
}

type backlogged struct {
	columns *series.Batch // without values
	numbers spill.Slice[float64]
	codes   spill.Slice[int32]
	times   spill.Slice[byte]
}

// NewBacklog returns an empty backlog.
func NewBacklog() *Backlog { return &Backlog{queue: NewQueue(), store: spill.Store{Budget: 32 << 20}} }

// Len counts the chunks that wait.
func (b *Backlog) Len() int { return len(b.waiting) }

// Push takes a chunk over, but for its Times, which it copies.
func (b *Backlog) Push(c *Chunk) error {
	k := backlogged{columns: c.Batch.Slice(0, 0)}
	k.columns.Numbers.Values, k.columns.Symbols.Codes = nil, nil
	err := errors.Join(
		b.queue.Push(c),
		k.numbers.Replace(&b.store, c.Batch.Numbers.Values),
		k.codes.Replace(&b.store, c.Batch.Symbols.Codes),
		k.times.Replace(&b.store, timeline.Encode(make([]byte, 0, 4*len(c.Times)), c.Times...)),
	)
	b.waiting = append(b.waiting, k)
	return err
}

// Pop returns the oldest chunk, with its Times appended to room.
func (b *Backlog) Pop(room []timeline.Time) (*Chunk, error) {
	k := b.waiting[0]
	b.waiting[0] = backlogged{}
	b.waiting = b.waiting[1:]
	c, err := b.queue.Pop()
	if err != nil {
		return nil, err
	}
	var numbersErr, codesErr error
	c.Batch.Numbers, c.Batch.Symbols = k.columns.Numbers, k.columns.Symbols
	c.Batch.Numbers.Values, numbersErr = k.numbers.Load(new([]float64))
	c.Batch.Symbols.Codes, codesErr = k.codes.Load(new([]int32))
	times, timesErr := k.times.Load(new([]byte))
	if err := errors.Join(numbersErr, codesErr, timesErr); err != nil {
		return nil, err
	}
	c.Times = timeline.Decode(room, times)
	return c, nil
}

// Close removes the temporary files, if there are any.
func (b *Backlog) Close() error { return errors.Join(b.queue.Close(), b.store.Close()) }
