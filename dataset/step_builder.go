package dataset

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/trellis-hmm/trellis/internal/spill"
	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

// A stepBuilder makes new chunks where a step is not simply the next row: rows are sorted, absent or skipped.
type stepBuilder struct {
	*timeOrder
	chunk     *Chunk // being filled
	from      []int  // the file's row for each of its steps
	namedEcho bool   // an echo begins with its sequence's name
	skipped   int
	// An alphabet that takes any symbol is each chunk's own, so these gather them into one.
	alphabets [][]string
	codes     []map[string]int32
}

// absentMark ends the echo of an absent step, which has no row in a result.
const absentMark = ",\x00absent"

func (c *timeOrder) newStepBuilder() *stepBuilder {
	c.origins = &origins{store: spill.Store{Budget: 8 << 20}, forgets: c.live}
	s := &stepBuilder{timeOrder: c, alphabets: c.Schema.Empty().Symbols.Alphabets}
	for _, alphabet := range s.alphabets {
		s.codes = append(s.codes, nil)
		if len(alphabet) == 0 {
			s.codes[len(s.codes)-1] = map[string]int32{}
		}
	}
	return s
}

// recode moves a chunk's codes to the gathered alphabets.
func (s *stepBuilder) recode(chunk *Chunk) {
	s.namedEcho = chunk.Echo != nil && chunk.Echo.Names != nil
	symbols := &chunk.Batch.Symbols
	for i, known := range s.codes {
		if known == nil {
			continue
		}
		newCodes := []int32{series.Missing}
		for _, symbol := range symbols.Alphabets[i] {
			code, seen := known[symbol]
			if !seen {
				code = int32(len(s.alphabets[i]))
				known[symbol] = code
				s.alphabets[i] = append(s.alphabets[i], symbol)
			}
			newCodes = append(newCodes, code)
		}
		for at := i; at < len(symbols.Codes); at += len(s.codes) {
			symbols.Codes[at] = newCodes[symbols.Codes[at]+1]
		}
	}
	symbols.Alphabets = s.alphabets
}

// A step is one of the file's rows.
type step struct {
	sequence string
	id       int32 // in the timeline
	time     timeline.Time
	values   *series.Batch
	at       int // among values
	echo     []byte
	origin   int // among the file's rows
}

// eachStep visits a chunk's rows, the first of which is that row of the file.
func (s *stepBuilder) eachStep(chunk *Chunk, first int, visit func(*step) error) error {
	s.recode(chunk)
	row := step{values: chunk.Batch}
	for run, name := range chunk.Batch.Names {
		row.sequence = name
		if chunk.Times != nil {
			row.id = s.timeline.ID(name)
		}
		for range chunk.Batch.Lengths[run] {
			row.origin = first + row.at
			if chunk.Times != nil {
				row.time = chunk.Times[row.at]
			}
			if chunk.Echo != nil {
				row.echo = chunk.Echo.Row(row.at)
			}
			if err := visit(&row); err != nil {
				return err
			}
			row.at++
		}
	}
	return nil
}

// addChunk takes rows that are in order. Those before a fault are handed over.
func (s *stepBuilder) addChunk(chunk *Chunk, first int) error {
	fault := s.eachStep(chunk, first, s.add)
	if errors.Is(fault, errEnough) {
		return fault
	}
	return cmp.Or(s.flush(), fault)
}

// add takes the next row in the order of time, after any steps that are absent before it.
func (s *stepBuilder) add(row *step) error {
	var gap timeline.Gap
	if s.Timeline() != nil {
		old, err := s.timeline.Covers(row.id, row.time, row.values, row.at, row.origin)
		if err != nil || old {
			return err
		}
		gap, err = s.timeline.Walk(row.id, row.time, row.origin)
		if err != nil {
			return err
		}
	}
	if s.skipped < s.Skip {
		s.skipped++
		return nil
	}
	for k := range gap.Steps {
		timeline.AppendAbsent(s.openChunk().Batch, row.values.Slice(row.at, row.at+1), 1, s.Carried)
		if err := s.finishStep(row, gap.Time(k), s.absentEcho(gap, k)); err != nil {
			return err
		}
	}
	batch := s.openChunk().Batch
	numbers := len(s.Schema.Numbers)
	symbols := len(s.Schema.Symbols)
	batch.Numbers.Values = append(batch.Numbers.Values, row.values.Numbers.Values[row.at*numbers:][:numbers]...)
	batch.Symbols.Codes = append(batch.Symbols.Codes, row.values.Symbols.Codes[row.at*symbols:][:symbols]...)
	return s.finishStep(row, row.time, row.echo)
}

// absentEcho is a row with nothing but its time, which a segment or a page may show.
func (s *stepBuilder) absentEcho(gap timeline.Gap, k int) []byte {
	if !s.Echo {
		return nil
	}
	cells := make([][]byte, len(s.columns()))
	timeColumn := s.watched[s.indexes[s.choice.First()]].name
	cells[slices.Index(s.columns(), timeColumn)] = []byte(gap.Text(k))
	return append(appendRecord(nil, cells), absentMark...)
}

// openChunk gives the chunk that is being filled, and begins one if there is none.
func (s *stepBuilder) openChunk() *Chunk {
	if s.chunk == nil {
		s.chunk = &Chunk{Batch: s.Schema.Empty()}
		if s.Echo {
			s.chunk.Echo = &Echo{}
		}
	}
	return s.chunk
}

// finishStep completes a step whose values have been added.
func (s *stepBuilder) finishStep(row *step, time timeline.Time, echo []byte) error {
	c, batch := s.chunk, s.chunk.Batch
	last := len(batch.Names) - 1
	if last >= 0 && batch.Names[last] == row.sequence {
		batch.Lengths[last]++
	} else {
		batch.Names = append(batch.Names, row.sequence)
		batch.Lengths = append(batch.Lengths, 1)
	}
	if s.Coverage != nil && s.Timeline() != nil {
		c.Times = append(c.Times, time)
	}
	s.from = append(s.from, row.origin)
	size := 8 * (len(s.from) + len(batch.Numbers.Values) + len(batch.Symbols.Codes))
	if c.Echo != nil {
		c.Echo.add(echo)
		size = max(size, len(c.Echo.Text))
	}
	if size < s.ChunkBytes {
		return nil
	}
	return cmp.Or(s.flush(), s.ctx.Err())
}

func (s *stepBuilder) flush() error {
	c := s.chunk
	if c == nil {
		return nil
	}
	c.Batch.Symbols.Alphabets = slices.Clone(s.alphabets)
	if s.namedEcho {
		c.nameEcho()
	}
	err := s.origins.add(s.from)
	s.chunk, s.from = nil, nil
	if err != nil {
		return err
	}
	return s.deliver(c)
}

func (s *stepBuilder) checkSkipped() error {
	if s.skipped == s.Skip {
		return nil
	}
	return s.named(fmt.Errorf("has %d rows, and %d were to be skipped, so it does not start from the beginning", s.skipped, s.Skip))
}

// forwardSorted hands over the backlog's rows, sequence by sequence and each in the order of time.
func (c *timeOrder) forwardSorted() (err error) {
	if c.steps == nil {
		c.steps = c.newStepBuilder()
	}
	c.origins.sorted = true
	var sorter spill.Sorter
	defer func() { err = cmp.Or(err, sorter.Close()) }()
	var record []byte
	err = c.eachWaiting(func(chunk *Chunk) error {
		first := c.next
		c.next += chunk.Batch.Steps()
		return c.steps.eachStep(chunk, first, func(row *step) error {
			row.time = c.timeline.Settled(row.time)
			key := row.time.Key()
			record = row.encode(record[:0])
			return sorter.Add(spill.Key{Group: int64(row.id), Whole: key.Whole, Fraction: key.Fraction}, record)
		})
	})
	if err != nil {
		return err
	}
	row := step{values: c.Schema.Empty()}
	row.values.Symbols.Alphabets = c.steps.alphabets
	err = sorter.Each(func(key spill.Key, record []byte) error {
		row.id = int32(key.Group)
		row.sequence = c.timeline.Name(row.id)
		row.decode(record)
		return c.steps.add(&row)
	})
	if err != nil {
		return err
	}
	return c.steps.flush()
}

func (r *step) encode(out []byte) []byte {
	numbers, symbols := len(r.values.Numbers.Columns), len(r.values.Symbols.Columns)
	out = spill.AppendValues(out, r.values.Numbers.Values[r.at*numbers:][:numbers])
	out = spill.AppendValues(out, r.values.Symbols.Codes[r.at*symbols:][:symbols])
	out = binary.AppendUvarint(out, uint64(r.origin))
	out = spill.AppendBytes(out, r.echo)
	return timeline.Encode(out, r.time)
}

// decode puts the values into the step's own batch, as its only row.
func (r *step) decode(record []byte) {
	numbers, symbols := &r.values.Numbers, &r.values.Symbols
	numbers.Values, record = spill.TakeValues(numbers.Values[:0], record, len(numbers.Columns))
	symbols.Codes, record = spill.TakeValues(symbols.Codes[:0], record, len(symbols.Columns))
	r.origin, record = spill.TakeCount(record)
	r.echo, record = spill.TakeBytes(record)
	var room [1]timeline.Time
	r.time = timeline.Decode(room[:0], record)[0]
}
