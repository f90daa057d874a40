package lookback

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/spill"
	"github.com/trellis-hmm/trellis/internal/transition"
)

// A Merger settles the steps of Viterbi paths on which all surviving paths agree.
type Merger struct {
	Moves *transition.Matrix
	Store spill.Store
	// MaxDelay, if above zero, settles a step by the best path so far once so many more have come.
	MaxDelay int

	ancestors, later, memo, path []int32
}

// Unsettled is the end of one sequence, where the survivors still differ.
type Unsettled struct {
	scores spill.Deque[float64]
	// origins gives, for each state at the last step, its path's state at the first. As long as they
	// differ nothing can be settled, and the steps between need no second look. Nil means unknown.
	origins []int32
}

const dead = -1

// Push takes the scores of a sequence's next steps, and hands over the states that they settle.
func (m *Merger) Push(u *Unsettled, scores []float64, settle func([]int32) error) error {
	n := m.Moves.States
	old := u.scores.Len() / n
	for page := range slices.Chunk(scores, max(1, 4096/n)*n) {
		if err := u.scores.Push(&m.Store, page...); err != nil {
			return err
		}
	}
	newest := scores[len(scores)-n:]
	step, err := m.findMerge(u, newest, old)
	if err == nil && step >= 0 {
		err = m.settle(u, step, slices.Max(m.ancestors), step+1, settle)
	}
	if steps := u.scores.Len() / n; err == nil && m.MaxDelay > 0 && steps > m.MaxDelay {
		u.origins, err = nil, m.settle(u, steps-1, int32(floats.MaxIdx(newest)), steps-m.MaxDelay, settle)
	}
	return err
}

// End settles the rest of a sequence.
func (m *Merger) End(u *Unsettled, settle func([]int32) error) error {
	n := m.Moves.States
	if u.scores.Len() == 0 {
		return nil
	}
	page, err := u.scores.Page(u.scores.Pages() - 1)
	if err != nil {
		return err
	}
	steps := u.scores.Len() / n
	return m.settle(u, steps-1, int32(floats.MaxIdx(page[len(page)-n:])), steps, settle)
}

// agree reports whether all living entries are one state.
func agree(states []int32) bool {
	one := slices.Max(states)
	return !slices.ContainsFunc(states, func(s int32) bool { return s != one && s != dead })
}

// findMerge traces all survivors back, to the latest step where they are in one state, which it leaves
// in ancestors. It returns -1 if there is none. old steps were there before this push.
func (m *Merger) findMerge(u *Unsettled, newest []float64, old int) (int, error) {
	n := m.Moves.States
	m.ancestors, m.later = m.ancestors[:0], m.later[:0]
	for j, score := range newest {
		m.ancestors = append(m.ancestors, int32(j))
		if math.IsInf(score, -1) {
			m.ancestors[j] = dead
		}
	}
	last := u.scores.Len()/n - 1
	step := last
	for i := u.scores.Pages() - 1; i >= 0; i-- {
		page, err := u.scores.Page(i)
		if err != nil {
			return 0, err
		}
		for ; len(page) > 0; page, step = page[:len(page)-n], step-1 {
			if step < last {
				m.stepBack(page[len(page)-n:])
			}
			if agree(m.ancestors) {
				u.origins = append(u.origins[:0], m.later...)
				return step, nil
			}
			if step == old-1 && len(u.origins) > 0 && m.stillApart(u) {
				return -1, nil
			}
		}
	}
	u.origins = append(u.origins[:0], m.ancestors...)
	return -1, nil
}

// stepBack moves the ancestors to the step with these scores, and keeps the previous ones in later.
func (m *Merger) stepBack(scores []float64) {
	m.later = append(m.later[:0], m.ancestors...)
	m.memo = m.memo[:0]
	for range m.ancestors {
		m.memo = append(m.memo, dead)
	}
	for j, state := range m.later {
		if state != dead {
			if m.memo[state] == dead {
				m.memo[state], _ = bestOrigin(m.Moves, scores, state)
			}
			m.ancestors[j] = m.memo[state]
		}
	}
}

// stillApart carries the origins over the new steps, and keeps them if they still differ.
func (m *Merger) stillApart(u *Unsettled) bool {
	m.memo = append(m.memo[:0], m.ancestors...)
	for j, state := range m.ancestors {
		if state != dead {
			m.memo[j] = u.origins[state]
		}
	}
	if agree(m.memo) {
		return false
	}
	copy(u.origins, m.memo)
	return true
}

// settle hands over the first count steps of the path that has a state at some step, and drops them.
// It works a page at a time: first backwards, for the state at the end of each, and then forwards.
func (m *Merger) settle(u *Unsettled, step int, state int32, count int, settle func([]int32) error) error {
	n, end := m.Moves.States, u.scores.Len()/m.Moves.States
	type bound struct {
		steps int
		state int32
	}
	var bounds []bound
	for i := u.scores.Pages() - 1; i >= 0; i-- {
		page, err := u.scores.Page(i)
		if err != nil {
			return err
		}
		end -= len(page) / n
		if end > step {
			continue
		}
		if len(bounds) > 0 {
			state, _ = bestOrigin(m.Moves, page[len(page)-n:], state)
		}
		bounds = append(bounds, bound{min(len(page)/n, step+1-end), state})
		if i > 0 {
			state = m.trace(page, bounds[len(bounds)-1].steps, state)[0]
		}
	}
	for i := len(bounds) - 1; count > 0; i-- {
		page, err := u.scores.Page(0)
		if err != nil {
			return err
		}
		path := m.trace(page, bounds[i].steps, bounds[i].state)[:min(count, bounds[i].steps)]
		u.scores.Discard(len(path) * n)
		count -= len(path)
		if len(path) > 0 {
			if err := settle(path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Merger) trace(scores []float64, steps int, last int32) []int32 {
	m.path = slices.Grow(m.path[:0], steps)[:steps]
	m.path[steps-1] = last
	trace(m.Moves, scores, m.path)
	return m.path
}
