package engine

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// LogTable is steps × states logs, each the sum of a value and its step's offset. The two are kept
// apart so that a huge offset cannot round away the differences between states.
type LogTable struct {
	States          int
	Values, Offsets []float64
}

func newLogTable(steps, states int) LogTable {
	return LogTable{states, make([]float64, steps*states), make([]float64, steps)}
}

// Row is a step's values, without its offset.
func (t LogTable) Row(step int) []float64 { return t.Values[step*t.States:][:t.States] }

// LogDensities gives each step's log-density under each state, for data that a query has accepted.
func LogDensities(m *Model, data *series.Batch) LogTable {
	w := &worker{}
	w.Query = &Query{Task: BestScore, Model: m, Data: data}
	w.prepare()
	w.place([]*span{{to: w.steps, end: w.steps}})
	w.arithmetic = logs
	out := newLogTable(w.steps, m.States)
	w.Probs = out.Values
	for from := 0; from < w.steps; from += w.tileSteps {
		to := min(from+w.tileSteps, w.steps)
		w.point(0, to-from)
		w.load(from, to)
		w.emit(from, to)
		w.deliver(w.pass.Density, from, to)
		copy(out.Offsets[from:to], w.pass.Shift)
	}
	return out
}

// Tables are the textbook's tables, in logs. They serve to look at the recursions, not to run them fast.
type Tables struct {
	Densities, Forward, Backward, Best LogTable
	Priors                             []float64 // steps × states: P(state | the steps before)
	Pointers                           []int32   // steps × states: where the best path came from, or -1
	model                              *Model
	data                               *series.Batch
}

// NewTables takes data that a query has accepted.
func NewTables(m *Model, data *series.Batch) *Tables {
	steps, n := data.Steps(), m.States
	t := &Tables{LogDensities(m, data), newLogTable(steps, n), newLogTable(steps, n), newLogTable(steps, n), make([]float64, steps*n), slices.Repeat([]int32{-1}, steps*n), m, data}
	begin := 0
	for _, end := range data.Ends(nil) {
		t.forward(begin, end)
		t.backward(begin, end)
		begin = end
	}
	return t
}

// weigh sets out to densities less a constant, which it returns, such that prior + out is at most about 0.
func weigh(out, prior, densities []float64) float64 {
	top := math.Inf(-1)
	for j, v := range prior {
		top = max(top, v+densities[j])
	}
	for j, v := range densities {
		out[j] = v - top
	}
	return top
}

func (t *Tables) forward(begin, end int) {
	var offset, bestOffset prob.Sum
	var terms []float64
	n, weighed := t.model.States, make([]float64, t.model.States)
	observe := func(table LogTable, step int, offset *prob.Sum) {
		offset.Add(weigh(weighed, table.Row(step), t.Densities.Row(step)) + t.Densities.Offsets[step])
		floats.Add(table.Row(step), weighed)
		table.Offsets[step] = offset.Value()
	}
	for step := begin; step < end; step++ {
		row := t.Forward.Row(step)
		best := t.Best.Row(step)
		moves := t.model.MovesInto(t.data, step)
		copy(row, t.model.wideStart().Scores)
		copy(best, row)
		for j := 0; step > begin && j < len(row); j++ {
			terms = append(terms[:0], math.Inf(-1))
			best[j] = math.Inf(-1)
			for i, move := range moves.Arrivals(j) {
				terms = append(terms, t.Forward.Row(step - 1)[i]+move)
				if score := t.Best.Row(step - 1)[i] + move; score > best[j] {
					best[j], t.Pointers[step*n+j] = score, int32(i)
				}
			}
			row[j] = prob.LogSum(terms)
		}
		prob.Softmax(t.Priors[step*n:][:n], row)
		observe(t.Forward, step, &offset)
		observe(t.Best, step, &bestOffset)
	}
}

func (t *Tables) backward(begin, end int) {
	var offset prob.Sum
	ahead, terms := make([]float64, t.model.States), make([][]float64, t.model.States)
	for step := end - 2; step >= begin; step-- {
		next, row := t.Backward.Row(step+1), t.Backward.Row(step)
		offset.Add(weigh(ahead, next, t.Densities.Row(step+1)) + t.Densities.Offsets[step+1])
		moves := t.model.MovesInto(t.data, step+1)
		for j := range next {
			for i, move := range moves.Arrivals(j) {
				terms[i] = append(terms[i], move+ahead[j]+next[j])
			}
		}
		for i := range row {
			row[i], terms[i] = prob.LogSum(append(terms[i], math.Inf(-1))), terms[i][:0]
		}
		t.Backward.Offsets[step] = offset.Value()
	}
}

// Pairs gives P(state i at step, state j at the next | all), at [i*States+j]. next is the posterior of
// the next step, which it shares out by what each state brought to it.
func (t *Tables) Pairs(step int, next []float64) []float64 {
	n := t.model.States
	moves := t.model.MovesInto(t.data, step+1)
	now := t.Forward.Row(step)
	pairs := make([]float64, n*n)
	for j, posterior := range next {
		if posterior == 0 {
			continue
		}
		top, terms := math.Inf(-1), slices.Repeat([]float64{math.Inf(-1)}, n)
		for i, move := range moves.Arrivals(j) {
			terms[i] = move
			if !math.IsInf(move, -1) {
				top = max(top, now[i])
			}
		}
		for i := range terms {
			terms[i] += now[i] - top
		}
		sum := prob.LogSum(terms)
		for i, term := range terms {
			pairs[i*n+j] = posterior * math.Exp(term-sum)
		}
	}
	return pairs
}
