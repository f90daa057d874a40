package emission

import "slices"

// joinStates sets flat tables side by side, each of which has a row for each state.
func joinStates(states int, tables ...[]float64) (joined []float64) {
	for j := range states {
		for _, table := range tables {
			size := len(table) / states
			joined = append(joined, table[j*size:][:size]...)
		}
	}
	return joined
}

// rowsOf undoes flatten, into new memory.
func rowsOf(flat []float64, columns int) [][]float64 {
	return slices.Collect(slices.Chunk(slices.Clone(flat), columns))
}

// picked joins the chosen rows of a flat table.
func picked[T any](flat []T, size int, rows []int) []T {
	out := make([]T, 0, size*len(rows))
	for _, j := range rows {
		out = append(out, flat[j*size:][:size]...)
	}
	return out
}

func strided(first, count, stride int) []int {
	group := make([]int, count)
	for i := range group {
		group[i] = first + i*stride
	}
	return group
}

func grouped[T any](components []T, k int) [][]T { return slices.Collect(slices.Chunk(components, k)) }
