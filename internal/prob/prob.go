// Package prob checks, estimates and draws from discrete distributions.
package prob

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Floor is the least that an iteration makes a probability which was not declared zero, so that the two
// stay apart. See [Raised] for the floor of a finished fit.
const Floor = 1e-20

// NoData is the expected count below which there is nothing to learn from.
const NoData = 1e-10

// Unseen is the expected count below which training has not shown an outcome.
const Unseen = 0.5

// Checked returns a copy of p that sums to 1. It allows for the rounding of a distribution that was
// typed with few decimals, and for nothing else.
func Checked(p []float64) ([]float64, error) {
	sum := 0.0
	for i, v := range p {
		if !(v >= 0 && v <= 1+1e-9) {
			return nil, fmt.Errorf("entry %d is %v, and a probability is from 0 to 1", i+1, v)
		}
		sum += v
	}
	p = slices.Clone(p)
	off := math.Abs(sum - 1)
	if off < 1e-12 { // so a saved model loads bit for bit
		return p, nil
	}
	if off > 1e-6 && off > rounding(p)-1e-9 {
		return nil, fmt.Errorf("sums to %.9g, and must sum to 1", sum)
	}
	for i := range p {
		p[i] /= sum
	}
	return p, nil
}

// rounding bounds how far rounding p to the decimals that it shows can have moved its sum.
func rounding(p []float64) float64 {
	const most = 0.03
	unit, entries := 0.01, 0.0
	for _, v := range p {
		for unit > 1e-9 && math.Abs(v/unit-math.Round(v/unit)) > 1e-6 {
			unit /= 10
		}
		if v > 0 {
			entries++
		}
	}
	return min(entries*unit/2, most)
}

// Estimate sets p to counts, normalised. A zero in old stays zero, and without data all of old stays.
func Estimate(p, counts, old []float64) {
	sum := 0.0
	for _, c := range counts {
		sum += c
	}
	if sum < NoData {
		copy(p, old)
		return
	}
	for i, c := range counts {
		p[i] = Floored(c/sum, old[i])
	}
}

// Floored is a learned probability p that takes the place of old.
func Floored(p, old float64) float64 {
	switch {
	case old == 0:
		return 0
	case p < Floor:
		return Floor
	}
	return p
}

// Uniform is the even distribution over so many outcomes.
func Uniform(outcomes int) []float64 {
	return slices.Repeat([]float64{1 / float64(outcomes)}, outcomes)
}

// Least is the floor under each of so many outcomes, once so many trials have been seen.
func Least(outcomes int, trials float64) float64 { return 1 / (float64(outcomes) * (trials + 1)) }

// Raised returns a distribution with each entry that is not zero at [Least] or above. The entries that lie
// above it give way in proportion.
func Raised(p []float64, trials float64) []float64 {
	least := Least(Freedom(p)+1, trials)
	ascending := slices.DeleteFunc(slices.Sorted(slices.Values(p)), func(v float64) bool { return v == 0 })
	if ascending[0] >= least {
		return slices.Clone(p)
	}
	// Going down from the largest, find how many entries stay above the floor once they are scaled.
	scale, above := 0.0, 0.0
	for floored, v := range slices.Backward(ascending) {
		above += v
		next := (1 - float64(floored)*least) / above
		if v*next < least {
			break
		}
		scale = next
	}
	raised := make([]float64, len(p))
	for i, v := range p {
		if v > 0 {
			raised[i] = max(v*scale, least)
		}
	}
	return raised
}

// Log is math.Log, which on amd64 is wrong for subnormal numbers.
func Log(p float64) float64 {
	if p < 0x1p-1022 {
		return math.Log(p*0x1p60) - 60*math.Ln2
	}
	return math.Log(p)
}

// Logs appends the logs of p, which Softmax turns back.
func Logs(out, p []float64) []float64 {
	for _, v := range p {
		out = append(out, Log(v))
	}
	return out
}

// Softmax sets p in proportion to exp(logs). Only -Inf gives zero.
func Softmax(p, logs []float64) {
	top := slices.Max(logs)
	sum := 0.0
	for i, v := range logs {
		p[i] = math.Exp(v - top)
		sum += p[i]
	}
	for i, v := range logs {
		if !math.IsInf(v, -1) {
			p[i] = max(p[i]/sum, Floor)
		}
	}
}

// Freedom is the number of free parameters in p.
func Freedom(p []float64) int {
	free := -1
	for _, v := range p {
		if v > 0 {
			free++
		}
	}
	return free
}

// Draw picks an index in proportion to its weight.
func Draw(rng *rand.Rand, weights []float64) int {
	sum := 0.0
	for _, w := range weights {
		sum += w
	}
	u := rng.Float64() * sum
	last := 0
	for i, w := range weights {
		if w > 0 {
			u -= w
			last = i
			if u < 0 {
				break
			}
		}
	}
	return last
}

// A Sum adds up many numbers without letting the rounding errors pile up.
type Sum struct{ High, Low float64 }

// Add adds x.
func (s *Sum) Add(x float64) {
	sum := s.High + x
	part := sum - s.High
	s.Low += (s.High - (sum - part)) + (x - part)
	s.High = sum
}

// Value is the sum so far.
func (s Sum) Value() float64 { return s.High + s.Low }

// LogSum is log(Σ exp(logs)).
func LogSum(logs []float64) float64 {
	top := slices.Max(logs)
	sum := 0.0
	if math.IsInf(top, -1) {
		return top
	}
	for _, v := range logs {
		sum += math.Exp(v - top)
	}
	return top + math.Log(sum)
}

// Explained is Σ counts × log(p), over the outcomes that are possible.
func Explained(counts, p []float64) float64 {
	sum := 0.0
	for i, c := range counts {
		if c != 0 && p[i] > 0 {
			sum += c * Log(p[i])
		}
	}
	return sum
}
