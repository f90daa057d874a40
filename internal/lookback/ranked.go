package lookback

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
)

// A detour follows an earlier path after some step, has another state at that step, and takes the
// best way there. Every path but the best is a detour from exactly one better path.
type detour struct {
	loss         float64 // in log-probability, against the best path
	parent, step int
	state        int32
}

// Ranked gives up to k best paths of one sequence, and how far each falls short of the first. It takes
// O(k × steps × states) time beyond Viterbi's scores.
func Ranked(into Moves, scores []float64, k int) (paths [][]int32, losses []float64) {
	n := into(0).States
	last := len(scores)/n - 1
	var waiting []detour // the best first, and no more than can still be used
	offer := func(d detour) {
		room := k - len(paths)
		if room > 0 && !math.IsInf(d.loss, 1) && (len(waiting) < room || d.loss < waiting[room-1].loss) {
			waiting = slices.Insert(waiting, sort.Search(len(waiting), func(i int) bool { return waiting[i].loss > d.loss }), d)
			waiting = waiting[:min(len(waiting), room)]
		}
	}
	top := floats.Max(scores[last*n:])
	for j, score := range scores[last*n:] {
		offer(detour{top - score, -1, last, int32(j)})
	}
	for len(waiting) > 0 && len(paths) < k {
		d, path := waiting[0], make([]int32, last+1)
		waiting = waiting[1:]
		if d.parent >= 0 {
			copy(path, paths[d.parent])
		}
		path[d.step] = d.state
		paths = append(paths, path)
		losses = append(losses, d.loss)
		for t := d.step - 1; t >= 0; t-- {
			var best float64
			moves := into(t + 1)
			path[t], best = moves.BestOrigin(scores[t*n:], path[t+1])
			for i, move := range moves.Arrivals(int(path[t+1])) {
				if int32(i) != path[t] {
					offer(detour{d.loss + (best - (scores[t*n+i] + move)), len(paths) - 1, t, int32(i)})
				}
			}
		}
	}
	return paths, losses
}
