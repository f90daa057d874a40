package learn

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/prob"
)

// A stretch is the steps from begin up to end.
type stretch struct{ begin, end int }

// split adds at least so many states to a path, each by dividing one that it has.
func (s *seeder) split(rng *rand.Rand, p *path, extra int) {
	chances := p.visits()
	power := rng.Float64()
	for j, visits := range chances {
		chances[j] = math.Pow(visits, power) * min(visits/2, 1)
	}
	stays := s.stays(p)
	for wanted := len(p.parents) + extra; len(p.parents) < wanted; {
		state := prob.Draw(rng, chances)
		if floats.Sum(chances) == 0 { // each has been divided once
			s.split(rng, p, wanted-len(p.parents))
			return
		}
		if len(p.merged) > 0 && chances[p.merged[0]] > 0 {
			state, p.merged = p.merged[0], p.merged[1:]
		}
		chances[state] = 0
		parts := []int32{int32(state), p.addState(state)}
		switch kind := rng.Float64(); {
		case s.period > 0 && rng.IntN(2) == 0:
			for len(parts) < s.period {
				parts = append(parts, p.addState(state))
			}
			s.splitIntoCycle(rng, p, stays[state], parts)
		case kind < 0.4:
			splitByNeighbours(rng, p, stays[state], parts)
		case kind < 0.48:
			splitByAge(rng, p, stays[state], parts)
		default:
			length := drawLength(rng, 2*typicalLength(stays[state]))
			s.splitByValues(rng, p, pieces(stays[state], length), parts, s.featureWeights(rng))
		}
	}
}

func (p *path) addState(like int) int32 {
	p.parents = append(p.parents, p.parents[like])
	return int32(len(p.parents) - 1)
}

func (p *path) relabel(steps stretch, state int32) {
	for t := steps.begin; t < steps.end; t++ {
		p.labels[t] = state
	}
}

// stays lists each state's unbroken stretches.
func (s *seeder) stays(p *path) [][]stretch {
	stays, begin := make([][]stretch, len(p.parents)), 0
	for _, end := range s.ends {
		for t := begin + 1; t <= end; t++ {
			if t == end || p.labels[t] != p.labels[begin] {
				stays[p.labels[begin]] = append(stays[p.labels[begin]], stretch{begin, t})
				begin = t
			}
		}
	}
	return stays
}

// pieces cuts stretches into pieces of at most so many steps.
func pieces(stretches []stretch, length int) (out []stretch) {
	for _, whole := range stretches {
		for begin := whole.begin; begin < whole.end; begin += length {
			out = append(out, stretch{begin, min(begin+length, whole.end)})
		}
	}
	return out
}

// typicalLength is that of the stretch that a step lies in, on average.
func typicalLength(stretches []stretch) float64 {
	var steps, squares float64
	for _, s := range stretches {
		length := float64(s.end - s.begin)
		steps += length
		squares += length * length
	}
	return squares / max(steps, 1)
}

// splitWidest divides so many states by their values: those whose stays differ most from each other.
func (s *seeder) splitWidest(rng *rand.Rand, p *path, count int) {
	const longest = 16 // of a piece, whose mean has far less noise than one step
	stays, weights := s.stays(p), s.levelWeights()
	widths, point := make([]float64, len(stays)), make([]float64, s.features)
	for state := range stays {
		stays[state] = pieces(stays[state], longest)
		mean := s.meanOver(stays[state], weights)
		for _, piece := range stays[state] {
			distance := squaredDistance(s.meanFeatures(point, piece, weights), mean)
			widths[state] += distance * float64(piece.end-piece.begin) / float64(len(stays[state]))
		}
	}
	for range count {
		state := floats.MaxIdx(widths)
		if widths[state] == 0 {
			return
		}
		widths[state] = 0
		s.splitByValues(rng, p, stays[state], []int32{int32(state), p.addState(state)}, weights)
	}
}

// splitByValues clusters the pieces of a state's stays, by these weights of their features.
func (s *seeder) splitByValues(rng *rand.Rand, p *path, all []stretch, parts []int32, weights []float64) {
	const mostClustered = 200
	points := make([][]float64, min(len(all), mostClustered))
	for k := range points {
		points[k] = s.meanFeatures(make([]float64, s.features), all[rng.IntN(len(all))], weights)
	}
	_, centres := kMeans(rng, points, len(parts), 1+rng.IntN(6))
	for _, piece := range all {
		p.relabel(piece, parts[nearest(centres, s.meanFeatures(points[0], piece, weights))])
	}
}

// splitByNeighbours divides a state by the state that comes before its stays, or after them.
func splitByNeighbours(rng *rand.Rand, p *path, stays []stretch, parts []int32) {
	before, sides := rng.IntN(2) == 0, rng.Perm(len(p.parents))
	for _, stay := range stays {
		neighbour := min(stay.end, len(p.labels)-1)
		if before {
			neighbour = max(stay.begin-1, 0)
		}
		p.relabel(stay, parts[sides[p.labels[neighbour]]%2])
	}
}

// splitByAge divides a state into the early part of each stay and the late part, or into short stays and long ones.
func splitByAge(rng *rand.Rand, p *path, stays []stretch, parts []int32) {
	byLength, short := rng.IntN(2) == 0, typicalLength(stays)*(0.2+0.6*rng.Float64())
	for _, stay := range stays {
		if !byLength {
			p.relabel(stretch{(stay.begin + stay.end + rng.IntN(2)) / 2, stay.end}, parts[1])
		} else if float64(stay.end-stay.begin) <= max(short, 1) {
			p.relabel(stay, parts[1])
		}
	}
}

// splitIntoCycle makes a state's steps go through the parts in turn, as those of codons do. Each piece takes
// the phase that best matches the pieces so far.
func (s *seeder) splitIntoCycle(rng *rand.Rand, p *path, stays []stretch, parts []int32) {
	period := len(parts)
	all := pieces(stays, period*(8<<rng.IntN(4)))
	sums, own := filledTable(period, s.features, 0), filledTable(period, s.features, 0)
	for _, k := range rng.Perm(len(all)) {
		piece := all[k]
		s.phaseFeatures(own, piece)
		shift, best := 0, 0.0
		for try := range period {
			match := 0.0
			for phase := range period {
				match += floats.Dot(own[phase], sums[(phase+try)%period])
			}
			if match > best {
				shift, best = try, match
			}
		}
		for phase := range period {
			floats.Add(sums[(phase+shift)%period], own[phase])
		}
		for t := piece.begin; t < piece.end; t++ {
			p.labels[t] = parts[(t-piece.begin+shift)%period]
		}
	}
}

// phaseFeatures adds up a piece's features in each phase of a cycle, less their mean.
func (s *seeder) phaseFeatures(phases [][]float64, piece stretch) {
	for f := range s.features {
		mean := s.sum(piece, f) / float64(piece.end-piece.begin)
		for phase := range phases {
			sum := 0.0
			for t := piece.begin + phase; t < piece.end; t += len(phases) {
				sum += s.sum(stretch{t, t + 1}, f) - mean
			}
			phases[phase][f] = sum
		}
	}
}

// cross splits a path's states where another path tells their steps apart: it adds a state for each of so many
// of the commonest pairs. The merges that follow can then take the best of two fits.
func (p *path) cross(other *path, extra int) {
	n := len(other.parents)
	counts := make([]int, len(p.parents)*n)
	for t, state := range p.labels {
		counts[int(state)*n+int(other.labels[t])]++
	}
	// A state's commonest pair keeps its name. The others rank by their share of the other path's state too, so
	// that a rare state of that path is not lost.
	const rarity = 0.7
	scores, theirVisits := map[int]float64{}, other.visits()
	for state := range p.parents {
		row := counts[state*n:][:n]
		commonest := slices.Index(row, slices.Max(row))
		for j, count := range row {
			if j != commonest && count > 0 {
				scores[state*n+j] = float64(count) / math.Pow(theirVisits[j], rarity)
			}
		}
	}
	pairs := slices.SortedFunc(maps.Keys(scores), func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	names := make([]int32, len(counts))
	for pair := range names {
		names[pair] = int32(pair / n)
	}
	for _, pair := range pairs[:min(extra, len(pairs))] {
		names[pair] = p.addState(pair / n)
	}
	for t, state := range p.labels {
		p.labels[t] = names[int(state)*n+int(other.labels[t])]
	}
}
