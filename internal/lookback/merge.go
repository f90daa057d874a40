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
	*Records
	Store spill.Store
	// MaxDelay, if above zero, settles a step by the best path so far once so many more have come.
	MaxDelay int

	ancestors, later, memo, path []int32
}

// Unsettled is the end of one sequence, where the survivors still differ.
type Unsettled struct {
	records spill.Deque[float64]
	// origins gives, for each state at the last step, its path's state at the first. As long as they
	// differ nothing can be settled, and the steps between need no second look. Nil means unknown.
	origins []int32
}

const dead = -1

// Push takes the records of a sequence's next steps, and hands over the states that they settle.
func (m *Merger) Push(u *Unsettled, records []float64, settle func([]int32) error) error {
	n := m.size
	old := u.records.Len() / n
	for page := range slices.Chunk(records, max(1, 4096/n)*n) {
		if err := u.records.Push(&m.Store, page...); err != nil {
			return err
		}
	}
	newest := records[len(records)-n:][:m.states]
	step, err := m.findMerge(u, newest, old)
	if err == nil && step >= 0 {
		err = m.settle(u, step, slices.Max(m.ancestors), step+1, settle)
	}
	steps := u.records.Len() / n
	if err != nil || m.MaxDelay <= 0 || steps <= m.MaxDelay {
		return err
	}
	u.origins = nil
	return m.settle(u, steps-1, int32(floats.MaxIdx(newest)), steps-m.MaxDelay, settle)
}

// End settles the rest of a sequence.
func (m *Merger) End(u *Unsettled, settle func([]int32) error) error {
	n := m.size
	if u.records.Len() == 0 {
		return nil
	}
	page, err := u.records.Page(u.records.Pages() - 1)
	if err != nil {
		return err
	}
	steps := u.records.Len() / n
	return m.settle(u, steps-1, int32(floats.MaxIdx(page[len(page)-n:][:m.states])), steps, settle)
}

// agree reports whether all living entries are one state.
func agree(states []int32) bool {
	one := slices.Max(states)
	return !slices.ContainsFunc(states, func(s int32) bool { return s != one && s != dead })
}

// findMerge traces all survivors back, to the latest step where they are in one state, which it leaves
// in ancestors. It returns -1 if there is none. old steps were there before this push.
func (m *Merger) findMerge(u *Unsettled, newest []float64, old int) (int, error) {
	n := m.size
	m.ancestors, m.later = m.ancestors[:0], m.later[:0]
	for j, score := range newest {
		m.ancestors = append(m.ancestors, int32(j))
		if math.IsInf(score, -1) {
			m.ancestors[j] = dead
		}
	}
	step := u.records.Len() / n
	var next []float64 // the record of the step after
	for i := u.records.Pages() - 1; i >= 0; i-- {
		page, err := u.records.Page(i)
		if err != nil {
			return 0, err
		}
		for at := len(page) - n; at >= 0; at -= n {
			step--
			if next != nil {
				m.stepBack(page[at:], m.into(next))
			}
			next = page[at:]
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
func (m *Merger) stepBack(scores []float64, onward *transition.Matrix) {
	m.later = append(m.later[:0], m.ancestors...)
	m.memo = m.memo[:0]
	for range m.ancestors {
		m.memo = append(m.memo, dead)
	}
	for j, state := range m.later {
		if state != dead {
			if m.memo[state] == dead {
				m.memo[state], _ = onward.BestOrigin(scores, state)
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
	n, end := m.size, u.records.Len()/m.size
	type bound struct {
		steps int
		state int32
	}
	var bounds []bound
	var laterPage []float64
	for i := u.records.Pages() - 1; i >= 0; i-- {
		page, err := u.records.Page(i)
		if err != nil {
			return err
		}
		end -= len(page) / n
		if end > step {
			continue
		}
		if len(bounds) > 0 {
			state, _ = m.into(laterPage).BestOrigin(page[len(page)-n:], state)
		}
		laterPage = page
		bounds = append(bounds, bound{min(len(page)/n, step+1-end), state})
		if i > 0 {
			state = m.trace(page, bounds[len(bounds)-1].steps, state)[0]
		}
	}
	for i := len(bounds) - 1; count > 0; i-- {
		page, err := u.records.Page(0)
		if err != nil {
			return err
		}
		path := m.trace(page, bounds[i].steps, bounds[i].state)[:min(count, bounds[i].steps)]
		u.records.Discard(len(path) * n)
		count -= len(path)
		if len(path) > 0 {
			if err := settle(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// trace gives the path through the first steps of some records, back from its last state.
func (m *Merger) trace(records []float64, steps int, last int32) []int32 {
	m.path = slices.Grow(m.path[:0], steps)[:steps]
	m.path[steps-1] = last
	for t := steps - 1; t > 0; t-- {
		m.path[t-1], _ = m.into(records[t*m.size:]).BestOrigin(records[(t-1)*m.size:], m.path[t])
	}
	return m.path
}
