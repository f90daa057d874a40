package engine

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// A joint is the move between two batches of a sequence, where moves depend on covariates. Only the
// later batch knows that move. So the Final and the Exit of the earlier one are about its own last
// step, and the joint carries them across.
type joint struct {
	into           *transition.Matrix
	entered        Belief
	features, logs []float64
	shares         []float64 // [i*States+j] is P(state i before | state j after)
	origins        []int     // for Decode, the best state before each
	accumulator    transition.Scratch
}

// cross moves a belief into the first row of valid data.
func (j *joint) cross(m *Model, data *series.Batch, before *Belief, maximise bool) *Belief {
	n, after := m.States, &j.entered
	j.features = m.features(j.features[:0], data, 0)
	j.into = m.MovesInto(data, 0)
	j.logs = resize(j.logs, n*n)
	for to := range n {
		for from, log := range j.into.Arrivals(to) {
			j.logs[from*n+to] = log
		}
	}
	j.shares = resize(j.shares, n*n)
	j.origins = resize(j.origins, n)
	after.Mantissas, after.Exponents = resize(after.Mantissas, n), resize(after.Exponents, n)
	for to := range n {
		if maximise {
			j.best(before, to)
		} else {
			j.sum(before, to)
		}
	}
	return after
}

func (j *joint) best(before *Belief, to int) {
	top := math.Inf(-1)
	j.origins[to] = 0
	for from, score := range before.Exponents {
		score += j.logs[from*len(j.origins)+to]
		if score > top {
			top, j.origins[to] = score, from
		}
	}
	j.entered.Mantissas[to], j.entered.Exponents[to] = 1, top
}

func (j *joint) sum(before *Belief, to int) {
	n, peak, sum := len(j.origins), math.Inf(-1), 0.0
	for from, exponent := range before.Exponents {
		_, own := kernel.WidenLog(j.logs[from*n+to])
		peak = max(peak, exponent+own)
	}
	for from, exponent := range before.Exponents {
		mantissa, own := kernel.WidenLog(j.logs[from*n+to])
		j.shares[from*n+to] = before.Mantissas[from] * mantissa * kernel.Power(exponent+own-peak)
		sum += j.shares[from*n+to]
	}
	for from := 0; from < n && sum > 0; from++ {
		j.shares[from*n+to] /= sum
	}
	mantissa, exponent := kernel.Widen(sum)
	j.entered.Mantissas[to], j.entered.Exponents[to] = mantissa, exponent+peak
}

// retrace moves a query's Opening back to the step before, and counts that move.
func (j *joint) retrace(q *Query) {
	n := q.Model.States
	if q.Task == Decode {
		q.Opening[0] = float64(j.origins[int(q.Opening[0])])
		return
	}
	for from := range n {
		floats.Mul(j.shares[from*n:][:n], q.Opening)
	}
	for from := range n {
		q.Opening[from] = floats.Sum(j.shares[from*n:][:n])
	}
	if q.Task == Expect {
		floats.Scale(q.Model.Weight(q.Data, 0), j.shares)
		_, moves, _ := q.Model.Split(q.Stats)
		floats.Add(moves[:n*n], j.shares)
		q.Model.Moves.(*transition.Logit).Add(&j.accumulator, oneCell(j.features), oneCell(j.shares), oneCell(j.into.Probs), moves)
	}
}

func oneCell(values []float64) []float64 {
	tile := make([]float64, len(values)*kernel.Lanes)
	for i, v := range values {
		tile[i*kernel.Lanes] = v
	}
	return tile
}
