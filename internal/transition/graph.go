package transition

import "slices"

// Forgets reports whether every state can reach every other, and not only at fixed intervals.
// Without that, a belief depends for ever on where it began.
func (m *Matrix) Forgets() bool {
	m.forgetsOnce.Do(func() {
		m.forgets = !m.Sparse() && !slices.Contains(m.Probs, 0)
		if m.forgets {
			return
		}
		// The period divides every amount by which an edge departs from the distances to state 0.
		edges, period := m.Edges(), 0
		distance := slices.Repeat([]int{-1}, m.States)
		distance[0] = 0
		for queue := []int{0}; len(queue) > 0; queue = queue[1:] {
			to := queue[0]
			for _, e := range edges.List[edges.First[to]:edges.First[to+1]] {
				if distance[e.From] < 0 {
					distance[e.From] = distance[to] + 1
					queue = append(queue, e.From)
				}
				for gap := distance[to] + 1 - distance[e.From]; gap != 0; {
					period, gap = gap, period%gap
				}
			}
		}
		m.forgets = period == 1 && !slices.Contains(distance, -1) && m.reachesAll()
	})
	return m.forgets
}

func (m *Matrix) reachesAll() bool {
	seen, found := make([]bool, m.States), []int{0}
	seen[0] = true
	for i := 0; i < len(found); i++ {
		for to := range m.Row(found[i]) {
			if !seen[to] {
				seen[to], found = true, append(found, to)
			}
		}
	}
	return len(found) == m.States
}
