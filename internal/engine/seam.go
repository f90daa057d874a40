package engine

import (
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/kernel"
)

// A seam is a cut inside a sequence, as the spans on its two sides saw it. The left one knows the
// belief before it, and the right one the posterior that follows it. Each also has an estimate
// of what the other knows, from its margin. If both estimates agree, the cut changed nothing.
type seam struct {
	belief, estimatedBelief       Belief
	posterior, estimatedPosterior []float64
}

// tolerance is the relative disagreement that rounding alone can explain.
const tolerance = 1e-12

// agreesForwards compares the beliefs at a seam before some row. One side may have let a tiny entry underflow
// that the other kept. That does no harm if their predictions of the row agree.
func (q *Query) agreesForwards(s *seam, row int) bool {
	if disagreement(&s.belief, &s.estimatedBelief, q.Task) <= tolerance {
		return true
	}
	if q.Task.maximises() {
		return false
	}
	into := q.Model.MovesInto(q.Data, row)
	left, right := s.belief.predicted(into), s.estimatedBelief.predicted(into)
	return disagreement(&left, &right, q.Task) <= tolerance
}

// agreesBackwards can ignore tiny entries, because earlier posteriors are averages over this one.
func (s *seam) agreesBackwards(task Task) bool {
	for j := 0; task.twoPass() && j < len(s.posterior); j++ {
		if p := s.posterior[j]; !(math.Abs(p-s.estimatedPosterior[j]) <= tolerance*p+1e-150) {
			return false
		}
	}
	return true
}

// disagreement is the spread of the ratios between two beliefs. It must be relative, because later
// evidence can raise the tiniest entry to the top. Viterbi's scores become equal to the last bit once
// the paths have merged, and nothing less guarantees the same ties.
func disagreement(a, b *Belief, task Task) float64 {
	if task.maximises() {
		if slices.Equal(a.Scores, b.Scores) {
			return 0
		}
		return math.Inf(1)
	}
	low, high := math.Inf(1), 0.0
	for j, ea := range a.Exponents {
		eb := b.Exponents[j]
		if math.IsInf(ea, -1) && math.IsInf(eb, -1) {
			continue
		}
		if !(math.Abs(ea-eb) < 1000) {
			return math.Inf(1)
		}
		ratio := a.Mantissas[j] / b.Mantissas[j] * kernel.Power(ea-eb)
		low, high = min(low, ratio), max(high, ratio)
	}
	return max(high/low-1, 0)
}

// findMargin measures how soon the model forgets, on these data. It returns 0 where cutting
// sequences is not needed or would not pay.
func (w *worker) findMargin() int {
	const fewest = 12
	limit := w.steps / (4 * kernel.Lanes) // what a probe may waste
	if limit < fewest || kernel.Active == kernel.Portable {
		return 0
	}
	begin, length := w.longest()
	fillsLanes := length <= limit && (!w.Task.twoPass() || length <= w.wholeRows())
	widest := w.widestMargin(length)
	if w.Task.maximises() { // paths merge at a stroke, with no trend to go by
		limit *= 2
	}
	limit = min(limit, length/6)
	if fillsLanes || limit < fewest || !w.Model.Moves.Typical().Forgets() {
		return 0
	}
	const spare = 4.0 / 3
	w.arrange(kernel.Lanes, limit)
	for _, m := range w.arithmetics() {
		wait, exact := w.longestWait(m, begin, length, limit)
		if !exact {
			continue
		}
		if wait <= float64(limit) || spare*wait <= widest {
			return int(spare * wait)
		}
		break
	}
	return 0
}

// longestWait probes a sequence in rounds, as long as that takes a small part of the whole job. The
// wait varies from place to place, and a span that fails costs far more than a probe. In an E-step it
// takes its whole job with it.
func (w *worker) longestWait(m arithmetic, begin, length, limit int) (longest float64, exact bool) {
	const mostRounds, pairs, freak, golden = 16, kernel.Lanes / 2, 16, 0.618034
	probe := func(round, reach int) (float64, bool) {
		_, offset := math.Modf(golden * float64(round))
		for l := range w.lanes { // a pair of lanes reads the same steps from different beliefs
			w.lanes[l] = lane{begin: begin + 1 + int(float64(length-limit-1)*(float64(l/2)+offset)/pairs)}
		}
		return w.probe(m, reach)
	}
	longest, exact = probe(0, limit)
	if !exact {
		return 0, false
	}
	budget := float64(w.steps) / kernel.Lanes / 64
	if w.Task.twoPass() {
		budget *= 2
	}
	budget -= min(longest, float64(limit))
	for round := 1; round < mostRounds && longest <= budget; round++ {
		// A freak stretch, such as a long gap, is cheaper to repair than to allow for everywhere.
		reach := min(limit, int(freak*longest))
		steps, exact := probe(round, reach)
		if exact && steps <= float64(reach) {
			longest = max(longest, steps)
		}
		budget -= min(steps, float64(reach))
	}
	return longest, true
}

// widestMargin is that at which eight even spans would save a quarter of the time of whole sequences.
func (w *worker) widestMargin(longest int) float64 {
	cost := float64(w.rowCost())
	rows := 0.75*min(float64(w.steps)/cost, float64(longest)) - float64(w.steps)/kernel.Lanes
	if w.Task.twoPass() {
		return rows / 2
	}
	return rows
}

// probe counts the steps until the pairs agree. Past the limit it goes by the trend, and gives +Inf
// if there is none.
func (w *worker) probe(m arithmetic, limit int) (steps float64, exact bool) {
	const apart, near = 11, tolerance / 10 // the beliefs begin up to 2^apart from each other
	w.restart(m)
	for l := 1; l < kernel.Lanes; l += 2 {
		w.guess(l, apart)
	}
	gap := func(pair int) float64 {
		w.snapshot(pair, &w.probed[0])
		w.snapshot(pair+1, &w.probed[1])
		return disagreement(&w.probed[0], &w.probed[1], w.Task)
	}
	done, agreed := 0, 0
	for agreed < kernel.Lanes && done < limit {
		stride := min(8+done/8, w.tileSteps, limit-done)
		if !w.forwardTile(done, done+stride, 0, false) {
			return 0, false
		}
		done += stride
		for agreed < kernel.Lanes && gap(agreed) <= near {
			agreed += 2
		}
	}
	worst := near
	for ; agreed < kernel.Lanes; agreed += 2 {
		worst = max(worst, gap(agreed))
	}
	// Gaps shrink by a steady ratio once they are below 1.
	if worst >= 1 {
		return math.Inf(1), true
	}
	return float64(done) * (math.Log(near) / math.Log(worst)), true
}
