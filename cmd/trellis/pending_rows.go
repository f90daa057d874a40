package main

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/internal/spill"
	"github.com/trellis-hmm/trellis/series"
)

// answered is some rows with their states or probabilities. Its batch says only which sequences they belong to.
type answered struct {
	dataset.Chunk
	rows   int
	states []int32
	probs  []float64
	// lengths has the steps of the sequences that are known to have ended.
	lengths map[string]int
}

// pendingRows keeps each row's own cells until a live decoder or smoother has answered the row.
type pendingRows struct {
	states  int
	ordered bool // rows are released in the order in which they came
	each    func(*answered) error

	store          spill.Store
	sequences      map[string]*pendingSequence
	echoed, named  bool
	rows, released int
	// early has the rows that were answered ahead of their turn. Its first entry is the next row to release.
	early    []*answeredRow
	ready    *answered // the rows that were released since the last flush
	finished []string  // the sequences that have ended, and have no row left
	lengths  map[string]int
	scratch  []byte
}

// A pendingSequence has one sequence's rows without an answer. Each record is a row's number and its cells.
type pendingSequence struct {
	name            string
	records         spill.Deque[byte]
	steps, released int
}

type answeredRow struct {
	sequence *pendingSequence
	cells    []byte
	states   []int32
	probs    []float64
}

func newPendingRows(states int, ordered bool, each func(*answered) error) *pendingRows {
	return &pendingRows{
		states: states, ordered: ordered, each: each, store: spill.Store{Budget: 16 << 20},
		sequences: map[string]*pendingSequence{}, lengths: map[string]int{},
	}
}

// add puts a chunk's rows with those that wait.
func (p *pendingRows) add(chunk *dataset.Chunk) error {
	p.echoed = chunk.Echo != nil
	p.named = p.echoed && chunk.Echo.Names != nil
	row := 0
	for run, name := range chunk.Batch.Names {
		sequence := p.sequences[name]
		if sequence == nil {
			sequence = &pendingSequence{name: strings.Clone(name)}
			p.sequences[sequence.name] = sequence
		}
		end := row + chunk.Batch.Lengths[run]
		if err := p.push(sequence, chunk.Echo, row, end); err != nil {
			return err
		}
		row = end
	}
	return nil
}

// push adds some rows of one sequence. It stores a few at a time, so that the pages stay small and no record spans two.
func (p *pendingRows) push(sequence *pendingSequence, echo *dataset.Echo, from, to int) error {
	const bytesAtOnce = 16 << 10
	sequence.steps += to - from
	records := p.scratch[:0]
	for row := from; row < to; row++ {
		var cells []byte
		if p.echoed {
			cells = echo.Row(row)
		}
		records = binary.AppendUvarint(records, uint64(p.rows))
		records = spill.AppendBytes(records, cells)
		p.rows++
		if len(records) < bytesAtOnce && row < to-1 {
			continue
		}
		if err := sequence.records.Push(&p.store, records...); err != nil {
			return err
		}
		records = records[:0]
	}
	p.scratch = records
	return nil
}

// end notes that a sequence has had its last row.
func (p *pendingRows) end(name string) {
	sequence := p.sequences[name]
	p.lengths[sequence.name] = sequence.steps
	if sequence.released == sequence.steps {
		p.finished = append(p.finished, sequence.name)
	}
}

// answer pairs a sequence's oldest rows with their answers, which are either states or probabilities.
func (p *pendingRows) answer(s trellis.Settled) error {
	const valuesAtOnce = 1 << 17
	sequence := p.sequences[s.Sequence]
	stateWidth := min(len(s.States), 1)
	probWidth := min(len(s.Probs), p.states)
	for len(s.States)+len(s.Probs) > 0 {
		page, err := sequence.records.Page(0)
		if err != nil {
			return err
		}
		rest := page
		for len(rest) > 0 && len(s.States)+len(s.Probs) > 0 {
			var number int
			row := answeredRow{sequence: sequence, states: s.States[:stateWidth], probs: s.Probs[:probWidth]}
			number, rest = spill.TakeCount(rest)
			row.cells, rest = spill.TakeBytes(rest)
			p.releaseInTurn(number, &row)
			s.States = s.States[stateWidth:]
			s.Probs = s.Probs[probWidth:]
		}
		sequence.records.Discard(len(page) - len(rest))
		if p.ready != nil && len(p.ready.states)+len(p.ready.probs) >= valuesAtOnce {
			if err := p.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// releaseInTurn releases a row, and the early ones that waited for it. If the row is early itself, it keeps a copy.
func (p *pendingRows) releaseInTurn(number int, row *answeredRow) {
	ahead := number - p.released
	if p.ordered && ahead > 0 {
		for len(p.early) <= ahead {
			p.early = append(p.early, nil)
		}
		p.early[ahead] = &answeredRow{row.sequence, slices.Clone(row.cells), slices.Clone(row.states), slices.Clone(row.probs)}
		return
	}
	p.release(row)
	for len(p.early) > 0 && p.early[0] != nil {
		p.release(p.early[0])
	}
}

// release adds the next row to those that are ready.
func (p *pendingRows) release(row *answeredRow) {
	if len(p.early) > 0 {
		p.early[0] = nil
		p.early = p.early[1:]
	}
	if p.ready == nil {
		p.ready = &answered{Chunk: dataset.Chunk{Batch: &series.Batch{}}, lengths: p.lengths}
		if p.echoed {
			p.ready.Echo = &dataset.Echo{}
		}
	}
	ready, batch, sequence := p.ready, p.ready.Batch, row.sequence
	if last := len(batch.Names) - 1; last >= 0 && batch.Names[last] == sequence.name {
		batch.Lengths[last]++
	} else {
		batch.Names = append(batch.Names, sequence.name)
		batch.Lengths = append(batch.Lengths, 1)
	}
	if p.echoed {
		ready.Echo.Text = append(ready.Echo.Text, row.cells...)
		ready.Echo.Ends = append(ready.Echo.Ends, uint32(len(ready.Echo.Text)))
	}
	ready.states = append(ready.states, row.states...)
	ready.probs = append(ready.probs, row.probs...)
	ready.rows++
	p.released++
	sequence.released++
	if sequence.released == sequence.steps && p.lengths[sequence.name] > 0 {
		p.finished = append(p.finished, sequence.name)
	}
}

// flush hands over the rows that are ready, and forgets the finished sequences.
func (p *pendingRows) flush() (err error) {
	if ready := p.ready; ready != nil {
		p.ready = nil
		if p.named {
			ready.Echo.Names, ready.Echo.Lengths = ready.Batch.Names, ready.Batch.Lengths
		}
		err = p.each(ready)
	}
	for _, name := range p.finished {
		delete(p.sequences, name)
		delete(p.lengths, name)
	}
	p.finished = p.finished[:0]
	return err
}
