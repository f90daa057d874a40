package emission

import (
	"fmt"
	"slices"
)

// tying maps states to the distinct distributions among them.
type tying struct {
	leaders []int // for each distribution, the state that it comes from
	shared  []int // for each state, its distribution
}

func newTying(ties [][]int, states int) (tying, error) {
	leader := slices.Repeat([]int{-1}, states)
	for g, group := range ties {
		for _, j := range group {
			if j < 0 || j >= states {
				return tying{}, fault(fmt.Sprintf("ties[%d]", g), "has state %d, and the states are 0 to %d", j, states-1)
			}
			if leader[j] >= 0 {
				return tying{}, fault(fmt.Sprintf("ties[%d]", g), "has state %d again; a state can be in one group, once", j)
			}
			leader[j] = group[0]
		}
	}
	t := tying{shared: make([]int, states)}
	for j, first := range leader {
		if first < 0 || first == j {
			t.shared[j] = len(t.leaders)
			t.leaders = append(t.leaders, j)
		}
	}
	for j, first := range leader {
		if first >= 0 {
			t.shared[j] = t.shared[first]
		}
	}
	return t, nil
}

func (t tying) tied() bool { return len(t.leaders) < len(t.shared) }

// pool adds up the weights of the states that share each distribution, in a buffer of the tile.
func (t tying) pool(tile *Tile, weights []float64) []float64 {
	pooled := tile.buffer(len(t.leaders))
	clear(pooled)
	for r := range tile.Rows {
		for j, k := range t.shared {
			addRow(row(pooled, r*len(t.leaders)+k), row(weights, r*len(t.shared)+j))
		}
	}
	return pooled
}
