package engine

import (
	"errors"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
)

// A worker runs packs on one thread. Step t of lane l is its cell t*width + l.
type worker struct {
	pass kernel.Pass
	*Query

	// The pack.
	lanes                              [kernel.Lanes]lane
	width                              int // 8, or 1 for a lone chain
	length                             int // in steps
	tileSteps, sectionSteps, callSteps int
	events                             []int // the steps before which a lane's belief must be looked at

	// The arithmetic.
	method  method
	floor   float64
	advance func(*kernel.Pass)

	// What the forward pass leaves for the backward one, for a section.
	density, lattice, mass []float64
	checkpoints            []float64

	// One tile's observations.
	tile    emission.Tile
	numbers []float64
	codes   [][]int32

	varier

	marked, shifted        bool // the pass's Marks or Shift may hold more than zeros
	spare, counted, masses []float64
	spareStates            []int32
	stats                  Stats
	products               []float64 // the sums of Left × Right, which the matrix has yet to weigh
	probed                 [2]Belief
	impossible             int // the row at which the last careful run failed, or -1
}

// A lane reads the batch from row begin on. It owns steps from to to, and runs through the others
// only because its neighbours take that long or because they are its margins.
type lane struct {
	span     *span
	begin    int
	from, to int
	sequence int      // near the lane's position; seek moves it
	mass     float64  // of its latest step
	score    prob.Sum // of the current sequence, as far as the lane owns it
}

// seek finds the sequence that holds a row.
func (w *worker) seek(l *lane, row int) int {
	for w.ends[l.sequence] <= row {
		l.sequence++
	}
	for l.sequence > 0 && w.ends[l.sequence-1] > row {
		l.sequence--
	}
	return l.sequence
}

func (w *worker) take(q *Query) { w.Query = q }

// tileRows keeps a tile in cache, yet long enough to spread the cost of each call.
func (w *worker) tileRows() int {
	n := w.cellValues()
	if w.Model.Varies() {
		n += n / 2 // for the statistics
	}
	return max(1, min(max(32, min(256, 768/n)), 1<<16/n))
}

// wholeRows is the most rows whose lattice is kept whole. Past the cache it is faster to compute a
// step again than to fetch it, unless the states are many.
func (w *worker) wholeRows() int {
	return min(6<<20*max(1, w.Model.States/16), 32<<20) / (latticeBytes * w.cellValues())
}

// cellValues is the size of a cell, as a number of states.
func (q *Query) cellValues() int {
	n := q.Model.States
	if logit := q.Model.design(); logit != nil {
		n += (n*n + logit.Features()) / 2
	}
	return n
}

// latticeBytes is what the forward pass keeps for one state and row.
const latticeBytes = 2 * 8 * kernel.Lanes

// sectionRows is how many of a pack's rows are kept at once. If that is not all, the forward pass
// leaves a checkpoint for each section, from which the backward pass computes it again.
func (w *worker) sectionRows(rows int) int {
	const cached = 512 << 10
	if rows <= w.wholeRows() {
		return rows
	}
	tile := w.tileRows()
	return max(1, max(cached/(latticeBytes*w.cellValues()), int(math.Sqrt(float64(rows))))/tile) * tile
}

// arrange sizes the buffers for a pack.
func (w *worker) arrange(width, length int) {
	p, n := &w.pass, w.Model.States
	w.width, w.length, p.Width, p.States, w.events = width, length, width, n, w.events[:0]
	rows, perRow := kernel.Rows(length*width), kernel.Lanes/width
	tile := min(rows, w.tileRows())
	section := tile
	if w.Task.twoPass() && rows > tile {
		section = w.sectionRows(rows)
	}
	w.tileSteps, w.sectionSteps = tile*perRow, section*perRow
	// Assembly cannot be preempted, so one call takes only so many steps.
	w.callSteps = max(1, 1<<18/len(w.Model.Moves.Typical().Probs))
	if width == 1 && n > kernel.Lanes && !w.Model.Moves.Typical().Sparse() { // whose loop is in Go, and likes whole rows
		w.callSteps = kernel.Rows(w.callSteps) * kernel.Lanes
	}

	cells, chain := tile*kernel.Lanes, kernel.Rows(n*width)*kernel.Lanes
	size(chain, &p.Predicted, &p.Exponents, &p.Ahead, &p.Scratch)
	if width == 1 && n > kernel.Lanes { // vectors across its states read the padding
		clear(p.Predicted[n:])
		clear(p.Scratch[n:])
	}
	size(cells, &p.Marks, &p.Shift, &p.Total)
	w.marked, w.shifted = true, true
	size(section*kernel.Lanes, &w.mass)
	size(section*kernel.Lanes*n, &w.density)
	if logit := w.Model.design(); logit != nil {
		size(section*kernel.Lanes*n*n, &w.moves)
		size(section*kernel.Lanes*logit.Features(), &w.features)
	}
	if w.Task.maximises() {
		p.Path = resize(p.Path, cells)
	} else {
		size(section*kernel.Lanes*n, &w.lattice)
		size(cells*n, &p.Posterior)
	}
	p.Counted = nil
	if w.Task == Expect {
		size(cells, &w.counted)
		size(cells*n, &p.Left, &p.Right)
		p.Counted = w.counted
	}
}

func size(n int, buffers ...*[]float64) {
	for _, b := range buffers {
		if cap(*b) < n {
			*b = kernel.Aligned(n)
		}
		*b = (*b)[:n]
	}
}

// place puts the spans in the lanes. All lanes take as many steps as the first, longest span.
func (w *worker) place(spans []*span) {
	width := kernel.Lanes
	if len(spans) == 1 {
		width = 1
	}
	w.arrange(width, spans[0].window())
	for l := range width {
		if l >= len(spans) {
			w.lanes[l] = lane{begin: w.lanes[0].begin}
			continue
		}
		s := spans[l]
		begin := min(s.begin, w.steps-w.length)
		w.lanes[l] = lane{span: s, begin: begin, from: s.from - begin, to: s.to - begin}
		if s.opens != nil {
			w.events = append(w.events, s.from-begin)
		}
		if s.closes != nil {
			w.events = append(w.events, s.to-begin)
		}
	}
	slices.Sort(w.events)
}

// restart begins the pack afresh in one arithmetic. It reports whether that can hold the query's Entry.
func (w *worker) restart(m method) bool {
	w.use(m)
	p, fits := &w.pass, true
	for i := range w.width {
		l := &w.lanes[i]
		p.Scale[i], p.Low[i], l.mass, l.score = 1, 1, 1, prob.Sum{}
		l.sequence, _ = slices.BinarySearch(w.ends, l.begin+1)
		if l.begin == 0 && w.Entry != nil {
			fits = w.enter(i, w.Entry) && fits
		} else if !w.begins(l.sequence, l.begin) {
			w.guess(i, func(int) float64 { return 0 })
		}
	}
	return fits
}

// run computes everything that the spans own. It fails only on bad or impossible data.
func (w *worker) run(spans []*span) bool {
	w.place(spans)
	for _, m := range w.methods() {
		if w.try(m) {
			return true
		}
	}
	for i := range spans {
		if !w.runCarefully(spans[i : i+1]) {
			return false
		}
	}
	return true
}

func (w *worker) runCarefully(one []*span) bool {
	w.place(one)
	w.pass.Careful, w.impossible = true, -1
	defer func() { w.pass.Careful = false }()
	return w.try(w.methods()[len(w.methods())-1])
}

// try runs the pack in one arithmetic. It counts nothing until the whole forward pass has proved exact.
func (w *worker) try(m method) bool {
	if !w.restart(m) || !w.forward() {
		return false
	}
	if w.Task.twoPass() {
		w.backward()
	}
	return true
}

// diagnose names the first fault in the data, by going through them in order.
func (w *worker) diagnose() error {
	if err := w.Model.Schema.Check(w.Data); err != nil {
		return err
	}
	q := w.Query
	defer w.take(q)
	w.take(&Query{Task: Score, Model: q.Model, Data: q.Data, Entry: q.Entry})
	if q.Task.maximises() {
		w.Task = BestScore
	} else if q.Task == Filter {
		w.Task = Filter
	}
	if q.open() {
		w.Final = &Belief{}
	}
	w.prepare()
	if w.runCarefully([]*span{{to: q.steps, end: q.steps}}) || w.impossible < 0 {
		return errors.New("an emission block gave a log-density that is NaN or +Inf")
	}
	return w.impossibility(q.Data.Locate(w.impossible), w.impossible)
}
