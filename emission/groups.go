package emission

import "math"

// Grouped is a block whose Parameters are not all free to move alone.
type Grouped interface {
	// FreeGroups is as the function of that name.
	FreeGroups() [][]int
}

// FreeGroups lists the directions in which a block can change, each as the indices of the Parameters
// that move together. Fixed, infinite and redundant ones are left out, such as the largest of each
// list of probabilities. Unless a block is [Grouped], each finite parameter moves alone.
func FreeGroups(b Block) [][]int {
	if g, ok := b.(Grouped); ok {
		return g.FreeGroups()
	}
	values, _ := b.Parameters()
	return singletons(nil, values, 0, -1)
}

// singletons appends a group for each finite value but one. The values begin at an offset.
func singletons(groups [][]int, values []float64, offset, except int) [][]int {
	for i, v := range values {
		if i != except && !math.IsInf(v, 0) {
			groups = append(groups, []int{offset + i})
		}
	}
	return groups
}
