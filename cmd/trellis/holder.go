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

// A holder keeps each row's own cells until its answer comes.
type holder struct {
	states  int
	ordered bool
	each    func(*answered) error

	store          spill.Store
	sequences      map[string]*waiting
	echoed, named  bool
	rows, released int
	early          []*earlyRow // answered ahead of their turn, counted from the next to be released
	lot            *answered
	finished       []string
	lengths        map[string]int
	scratch        []byte
}

// waiting is one sequence's rows without an answer: each as its number, its size and its cells.
type waiting struct {
	name            string
	records         spill.Deque[byte]
	steps, released int
}

type earlyRow struct {
	sequence *waiting
	cells    []byte
	states   []int32
	probs    []float64
}

func newHolder(states int, ordered bool, each func(*answered) error) *holder {
	return &holder{
		states: states, ordered: ordered, each: each, store: spill.Store{Budget: 16 << 20},
		sequences: map[string]*waiting{}, lengths: map[string]int{},
	}
}

func (h *holder) hold(chunk *dataset.Chunk) error {
	const recordsAtOnce = 16 << 10 // bytes
	h.echoed, h.named = chunk.Echo != nil, chunk.Echo != nil && chunk.Echo.Names != nil
	row := 0
	for run, name := range chunk.Batch.Names {
		w := h.sequences[name]
		if w == nil {
			w = &waiting{name: strings.Clone(name)}
			h.sequences[w.name] = w
		}
		w.steps += chunk.Batch.Lengths[run]
		for end := row + chunk.Batch.Lengths[run]; row < end; {
			records := h.scratch[:0]
			for ; row < end && len(records) < recordsAtOnce; row, h.rows = row+1, h.rows+1 {
				var cells []byte
				if h.echoed {
					cells = chunk.Echo.Row(row)
				}
				records = append(binary.AppendUvarint(binary.AppendUvarint(records, uint64(h.rows)), uint64(len(cells))), cells...)
			}
			if err := w.records.Push(&h.store, records...); err != nil {
				return err
			}
			h.scratch = records
		}
	}
	return nil
}

// end notes that a sequence has had its last row.
func (h *holder) end(name string) {
	w := h.sequences[name]
	h.lengths[w.name] = w.steps
	if w.released == w.steps {
		h.finished = append(h.finished, w.name)
	}
}

// answer pairs a sequence's oldest rows with their answers.
func (h *holder) answer(s trellis.Settled) error {
	const lotValues = 1 << 17
	w, stateWidth, probWidth := h.sequences[s.Sequence], min(len(s.States), 1), min(len(s.Probs), h.states)
	for len(s.States)+len(s.Probs) > 0 {
		page, err := w.records.Page(0)
		if err != nil {
			return err
		}
		rest := page
		for ; len(rest) > 0 && len(s.States)+len(s.Probs) > 0; s.States, s.Probs = s.States[stateWidth:], s.Probs[probWidth:] {
			row, a := binary.Uvarint(rest)
			size, b := binary.Uvarint(rest[a:])
			h.place(int(row), earlyRow{w, rest[a+b:][:size], s.States[:stateWidth], s.Probs[:probWidth]})
			rest = rest[a+b+int(size):]
		}
		w.records.Discard(len(page) - len(rest))
		if h.lot != nil && len(h.lot.states)+len(h.lot.probs) >= lotValues {
			if err := h.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// place releases a row, or keeps a copy until those before it have been released.
func (h *holder) place(row int, r earlyRow) {
	if ahead := row - h.released; h.ordered && ahead > 0 {
		h.early = append(h.early, make([]*earlyRow, max(0, ahead+1-len(h.early)))...)
		h.early[ahead] = &earlyRow{r.sequence, slices.Clone(r.cells), slices.Clone(r.states), slices.Clone(r.probs)}
		return
	}
	for h.release(&r); len(h.early) > 0; h.release(h.early[0]) {
		h.early[0], h.early = nil, h.early[1:]
		if len(h.early) == 0 || h.early[0] == nil {
			return
		}
	}
}

func (h *holder) release(r *earlyRow) {
	if h.lot == nil {
		h.lot = &answered{Chunk: dataset.Chunk{Batch: &series.Batch{}}, lengths: h.lengths}
		if h.echoed {
			h.lot.Echo = &dataset.Echo{}
		}
	}
	lot, batch, w := h.lot, h.lot.Batch, r.sequence
	if last := len(batch.Names) - 1; last >= 0 && batch.Names[last] == w.name {
		batch.Lengths[last]++
	} else {
		batch.Names = append(batch.Names, w.name)
		batch.Lengths = append(batch.Lengths, 1)
	}
	if h.echoed {
		lot.Echo.Text = append(lot.Echo.Text, r.cells...)
		lot.Echo.Ends = append(lot.Echo.Ends, uint32(len(lot.Echo.Text)))
	}
	lot.states = append(lot.states, r.states...)
	lot.probs = append(lot.probs, r.probs...)
	lot.rows++
	h.released++
	w.released++
	if w.released == w.steps && h.lengths[w.name] > 0 {
		h.finished = append(h.finished, w.name)
	}
}

// flush hands over the released rows, and forgets the sequences that are done with.
func (h *holder) flush() (err error) {
	if lot := h.lot; lot != nil {
		h.lot = nil
		if h.named {
			lot.Echo.Names, lot.Echo.Lengths = lot.Batch.Names, lot.Batch.Lengths
		}
		err = h.each(lot)
	}
	for _, name := range h.finished {
		delete(h.sequences, name)
		delete(h.lengths, name)
	}
	h.finished = h.finished[:0]
	return err
}
