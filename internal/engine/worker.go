package engine

import (
	"errors"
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
	seamSteps                          []int // the steps before which a lane's belief must be looked at

	arithmetic                    arithmetic
	floor                         float64 // of its guard
	forwardKernel, backwardKernel func(*kernel.Pass)
	section

	// One tile's observations.
	tile    emission.Tile
	numbers []float64
	codes   [][]int32

	varyingMemory

	marked, hasShift       bool // the pass's Marks or Shift may hold more than zeros
	spare, counted, masses []float64
	spareStates            []int32
	stats                  Stats
	moveCounts             []float64 // the part of stats that counts the moves
	products               []float64 // the sums of Before × Arrived, which the matrix has yet to weigh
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

// mostCallWork bounds the rows times the moves of one call, because assembly cannot be preempted.
const mostCallWork = 1 << 18

// tileRows keeps a tile in cache, yet long enough to spread the cost of each call.
func (w *worker) tileRows() int {
	n := w.cellValues()
	if w.Model.movesPerCell > 0 {
		n += n / 2 // for the statistics
	}
	return max(1, min(max(32, min(256, 768/n)), 1<<16/n))
}

// cellValues is the size of a cell, as a number of states.
func (q *Query) cellValues() int { return q.Model.States + (q.Model.movesPerCell+1)/2 }

// arrange sizes the buffers for a pack.
func (w *worker) arrange(width, length int) {
	p, n := &w.pass, w.Model.States
	w.width, w.length, w.seamSteps = width, length, w.seamSteps[:0]
	p.Width, p.States = width, n
	rows, stepsPerRow := kernel.Rows(length*width), kernel.Lanes/width
	tile := min(rows, w.tileRows())
	section := tile
	if w.Task.twoPass() && rows > tile {
		section = w.sectionRows(rows)
	}
	w.tileSteps, w.sectionSteps = tile*stepsPerRow, section*stepsPerRow
	w.sizeSection(section)

	typical := w.Model.Moves.Typical()
	w.callSteps = max(1, mostCallWork/len(typical.Probs))
	cells, chain := tile*kernel.Lanes, kernel.Rows(n*width)*kernel.Lanes
	size(chain, &p.Belief, &p.Exponents, &p.Predicted, &p.PredictedExponents, &p.Scratch)
	if w.Task.twoPass() {
		size(chain, &p.Beta, &p.Smoothed, &p.Onward)
	}
	if width == 1 && n > kernel.Lanes && !typical.Sparse() { // its vectors run across the states
		w.callSteps = kernel.Rows(w.callSteps) * kernel.Lanes // over whole rows
		clear(p.Predicted[n:])                                // and over the padding
		clear(p.Beta)
	}
	size(cells, &p.Marks, &p.MarkedRows, &p.Shift, &p.Total)
	w.marked, w.hasShift = true, true
	if w.Task.maximises() {
		p.Path = resize(p.Path, cells)
	} else {
		size(cells*n, &p.Posterior)
	}
	p.Counted = nil
	if w.Task == Expect {
		size(cells, &w.counted)
		size(cells*n, &p.Arrived)
		size(cells*w.Model.movesPerCell, &p.Flows)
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
			w.seamSteps = append(w.seamSteps, s.from-begin)
		}
		if s.closes != nil {
			w.seamSteps = append(w.seamSteps, s.to-begin)
		}
	}
	slices.Sort(w.seamSteps)
}

// restart begins the pack afresh in one arithmetic.
func (w *worker) restart(a arithmetic) {
	w.use(a)
	for i := range w.width {
		l := &w.lanes[i]
		w.pass.Low[i], l.score = 1, prob.Sum{}
		l.sequence, _ = slices.BinarySearch(w.ends, l.begin+1)
		if l.begin == 0 && w.Entry != nil {
			w.enter(i, w.Entry)
		} else {
			w.guess(i, 1)
		}
	}
}

// run computes everything that the spans own. It fails only on bad or impossible data.
func (w *worker) run(spans []*span) bool {
	w.place(spans)
	for _, m := range w.arithmetics() {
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
	all := w.arithmetics()
	return w.try(all[len(all)-1])
}

// try runs the pack in one arithmetic. It counts nothing until the whole forward pass has proved exact.
func (w *worker) try(m arithmetic) bool {
	w.restart(m)
	if !w.forward() {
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
	defer func() { w.Query = q }()
	w.Query = &Query{Task: Score, Model: q.Model, Data: q.Data, Entry: q.Entry}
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
