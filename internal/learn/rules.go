package learn

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// Start says where the start distribution comes from.
type Start int

// The choices.
const (
	Evened Start = iota // learned, and then evened out
	Free
	Held // as in the starting model, or uniform
	Stationary
)

// Rules are what the user knows of a model of some number of states. The zero value knows nothing.
type Rules struct {
	Start     Start
	HoldMoves bool
	// Floors makes what the data never showed rare, and not impossible, once the fit has ended.
	Floors bool
	// StartCounts and MoveCount, if set, give prior counts, which are added to the expected ones.
	StartCounts []float64
	MoveCount   func(from, to int) float64
	Blocks      []emission.Rules // for each block, or nil
	engine.Conditions

	// The rest is for a search.

	// Behind and Ahead, unless both are zero, are how many states a move can go either way. A chain that
	// cannot go back begins in the first state.
	Behind, Ahead int
	// Named means that the rules tell states apart, so they keep their order.
	Named bool
	// Counted means that every step has a label.
	Counted bool
}

func (r *Rules) banded() bool { return r.Behind > 0 || r.Ahead > 0 }

// onward reports whether the chain only goes from left to right.
func (r *Rules) onward() bool { return r.Ahead > 0 && r.Behind == 0 }

// Guided makes a model learn by the rules.
func (r *Rules) Guided(m *engine.Model) (*engine.Model, error) {
	blocks := slices.Clone(m.Blocks)
	for b, rules := range r.Blocks {
		var err error
		blocks[b], err = emission.Guide(blocks[b], m.States, rules)
		if err != nil {
			return nil, err
		}
	}
	return r.constrained(m.Under(r.Conditions).With(m.Start, m.Moves, blocks), m), nil
}

func unguided(m *engine.Model) *engine.Model {
	blocks := slices.Clone(m.Blocks)
	for b := range blocks {
		blocks[b] = emission.Unguided(blocks[b])
	}
	return m.With(m.Start, m.Moves, blocks)
}

// constrained gives m, which follows before, the start distribution and the moves that the rules fix.
func (r *Rules) constrained(m, before *engine.Model) *engine.Model {
	if r.HoldMoves {
		m = m.With(m.Start, before.Moves, m.Blocks)
	}
	switch r.Start {
	case Held:
		return m.With(before.Start, m.Moves, m.Blocks)
	case Stationary:
		return m.With(m.Moves.Typical().Stationary(), m.Moves, m.Blocks)
	case Evened, Free:
	}
	return m
}

// shaped gives a made-up model the topology of the rules, and the covariates of like.
func (r *Rules) shaped(m, like *engine.Model) *engine.Model {
	n, start := m.States, m.Start
	moves := m.Moves.Typical()
	if r.banded() {
		moves = transition.New(n, func(from int) (row []transition.Move) {
			first := max(from-r.Behind, 0)
			last := min(from+r.Ahead, n-1)
			stay := min(max(m.Moves.Typical().At(from, from), 0.05), 1-1e-9)
			if first == last {
				stay = 1
			}
			for to := first; to <= last; to++ {
				row = append(row, transition.Move{To: to, Prob: stay})
				if to != from {
					row[to-first].Prob = (1 - stay) / float64(last-first)
				}
			}
			return row
		})
	}
	if r.onward() && r.Start != Held {
		start = make([]float64, n)
		start[0] = 1
	}
	m = m.With(start, like.Moves.WithTypical(moves), m.Blocks)
	return r.constrained(m, m)
}

// moveCounts gives the prior count of each slot.
func (r *Rules) moveCounts(m *transition.Matrix) []float64 {
	counts := make([]float64, len(m.Probs))
	for from := range m.States {
		begin, end := m.Slots(from)
		for slot := begin; slot < end; slot++ {
			if m.Probs[slot] > 0 {
				counts[slot] = r.MoveCount(from, m.Target(slot))
			}
		}
	}
	return counts
}

// update is the M-step under the rules. It adds the prior counts to stats.
func (r *Rules) update(m *engine.Model, stats engine.Stats, profiles [][]series.Profile) (next *engine.Model, floored []int) {
	starts, moves, _ := m.Split(stats)
	for j, count := range r.StartCounts {
		if m.Start[j] > 0 {
			starts[j] = max(starts[j]+count, 0)
		}
	}
	if r.MoveCount != nil {
		m.Moves.AddPriorCounts(moves, r.moveCounts(m.Moves.Typical()))
	}
	next, floored = m.Update(stats, profiles)
	if r.Start == Stationary && !r.HoldMoves {
		next = next.With(next.Start, m.Moves.Typical().UpdateStationary(starts, moves), next.Blocks)
	}
	return r.constrained(next, m), floored
}

// Maximise is the M-step for a guided model, with no floors under the spreads. Its result is not guided.
func (r *Rules) Maximise(m *engine.Model, stats engine.Stats) *engine.Model {
	next, _ := r.update(m, stats, nil)
	return unguided(next)
}

// logPrior is what the prior counts add to the log-likelihood.
func (r *Rules) logPrior(m *engine.Model) float64 {
	sum := prob.Explained(r.StartCounts, m.Start)
	if r.MoveCount != nil {
		sum += prob.Explained(r.moveCounts(m.Moves.Typical()), m.Moves.Typical().Probs)
	}
	for _, block := range m.Blocks {
		sum += emission.LogPrior(block)
	}
	return sum
}

func (r *Rules) learnsStart() bool { return r.Start == Evened || r.Start == Free }

// freedom counts a model's free parameters.
func (r *Rules) freedom(m *engine.Model) (free int) {
	if r.learnsStart() {
		free += prob.Freedom(m.Start)
	}
	if !r.HoldMoves {
		free += m.Moves.Freedom()
	}
	for _, block := range m.Blocks {
		free += block.Freedom()
	}
	return free
}

// freeGroups lists the free directions of a model's vector, each as the values that move together.
func (r *Rules) freeGroups(m *engine.Model) (groups [][]int) {
	if r.learnsStart() {
		likeliest := floats.MaxIdx(m.Start) // it is fixed, and the others are odds against it
		for j, p := range m.Start {
			if p > 0 && j != likeliest {
				groups = append(groups, []int{j})
			}
		}
	}
	v := vectorOf(m)
	add := func(offset int, own [][]int) {
		for _, group := range own {
			moved := make([]int, len(group))
			for i, at := range group {
				moved[i] = offset + at
			}
			groups = append(groups, moved)
		}
	}
	if !r.HoldMoves {
		add(m.States, m.Moves.FreeGroups())
	}
	for b, block := range m.Blocks {
		add(v.begin(b), emission.FreeGroups(block))
	}
	return groups
}
