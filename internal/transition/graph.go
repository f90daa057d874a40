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
		edges := m.Edges()
		period := 0
		distance := slices.Repeat([]int{-1}, m.States)
		distance[0] = 0
		queue := []int{0}
		for len(queue) > 0 {
			to := queue[0]
			queue = queue[1:]
			for _, e := range edges.List[edges.First[to]:edges.First[to+1]] {
				if distance[e.From] < 0 {
					distance[e.From] = distance[to] + 1
					queue = append(queue, e.From)
				}
				period = gcd(period, distance[to]+1-distance[e.From])
			}
		}
		m.forgets = period == 1 && !slices.Contains(distance, -1) && m.reachesAll()
	})
	return m.forgets
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func (m *Matrix) reachesAll() bool {
	seen := make([]bool, m.States)
	found := []int{0}
	seen[0] = true
	for i := 0; i < len(found); i++ {
		for to := range m.Row(found[i]) {
			if !seen[to] {
				seen[to] = true
				found = append(found, to)
			}
		}
	}
	return len(found) == m.States
}
