package transition

import (
	"maps"
	"slices"
)

// LongRun gives the share of time that a chain which begins from start spends in each state, in the
// limit. That exists for every chain, periodic or with several closed classes.
//
// It takes the states out one by one, passing their moves on to those that remain, and then puts them
// back (Grassmann, Taksar and Heyman's method). Nothing is subtracted, so a stay of 1 - 1e-15 is no harm.
func (m *Matrix) LongRun(start []float64) []float64 {
	n := m.States
	out := make([]map[int]float64, n)
	in := make([]map[int]float64, n)
	for i := range n {
		out[i], in[i] = map[int]float64{}, map[int]float64{}
	}
	add := func(from, to int, p float64) {
		if from != to && p > 0 {
			out[from][to] += p
			in[to][from] += p
		}
	}
	for from := range n {
		for to, p := range m.Row(from) {
			add(from, to, p)
		}
	}
	arriving := slices.Clone(start)
	leaving := make([]float64, n)
	for k := range n {
		targets := slices.Sorted(maps.Keys(out[k]))
		for _, to := range targets {
			leaving[k] += out[k][to]
		}
		if leaving[k] == 0 { // k stands for a whole closed class, and stays
			continue
		}
		for _, to := range targets {
			share := out[k][to] / leaving[k]
			arriving[to] += arriving[k] * share
			for from, p := range in[k] {
				add(from, to, p*share)
			}
			delete(in[to], k)
		}
		for from := range in[k] {
			delete(out[from], k)
		}
	}
	return restore(in, arriving, leaving)
}

// restore puts the states back, the last one first. Each gets its weight from the moves into it,
// and each closed class's weights are then scaled to the probability of ending there.
func restore(in []map[int]float64, arriving, leaving []float64) []float64 {
	n := len(in)
	weight := make([]float64, n)
	class := make([]int, n)
	total := make([]float64, n)
	for k := range n {
		if leaving[k] == 0 {
			weight[k], class[k], total[k] = 1, k, 1
		}
	}
	for k := n - 1; k >= 0; k-- {
		if leaving[k] == 0 {
			continue
		}
		for _, from := range slices.Sorted(maps.Keys(in[k])) {
			if weight[from] > 0 {
				weight[k] += weight[from] * in[k][from] / leaving[k]
				class[k] = class[from]
			}
		}
		total[class[k]] += weight[k]
		if weight[k] > 1e100 { // a long drift would overflow
			scale := 1 / weight[k]
			total[class[k]] *= scale
			for j := range n {
				if class[j] == class[k] {
					weight[j] *= scale
				}
			}
		}
	}
	for k, w := range weight {
		if w > 0 {
			weight[k] = w / total[class[k]] * arriving[class[k]]
		}
	}
	return weight
}
