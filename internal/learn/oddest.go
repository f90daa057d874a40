package learn

import "math/rand/v2"

// addOddest gives a path a new state, on a short stretch that its states explain badly. That finds a state too rare
// for clustering to notice. Of a random half of the stretches, it takes the one whose features stray furthest.
func (s *seeder) addOddest(rng *rand.Rand, p *path) {
	length := min(8<<rng.IntN(3), len(p.labels))
	means, variances := s.momentsByState(p)
	oddest, furthest := stretch{0, length}, 0.0
	for begin := rng.IntN(length); begin+length <= len(p.labels); begin += length * (1 + rng.IntN(3)) {
		own, distance := stretch{begin, begin + length}, 0.0
		for f := range s.features {
			gap, variance := s.sum(own, f), 1e-9 // a feature may not vary at all
			for _, state := range p.labels[own.begin:own.end] {
				gap -= means[state][f]
				variance += variances[state][f]
			}
			distance += gap * gap / variance
		}
		if distance > furthest {
			oddest, furthest = own, distance
		}
	}
	p.relabel(oddest, p.addState(int(p.labels[oddest.begin])))
}

// momentsByState gives the mean and the variance of each feature in each state of a path.
func (s *seeder) momentsByState(p *path) (means, variances [][]float64) {
	n := len(p.parents)
	means, variances = filledTable(n, s.features, 0), filledTable(n, s.features, 0)
	visits := make([]float64, n)
	for t, state := range p.labels {
		visits[state]++
		mean, variance, share := means[state], variances[state], 1/visits[state]
		for f := range mean {
			x := s.sum(stretch{t, t + 1}, f)
			gap := x - mean[f]
			mean[f] += gap * share
			variance[f] += (gap*(x-mean[f]) - variance[f]) * share
		}
	}
	return means, variances
}
