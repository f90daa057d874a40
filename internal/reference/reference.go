// Package reference answers the questions of a hidden Markov model slowly and plainly, for tests to
// compare with. It shares no code with the engine.
package reference

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Problem is one sequence under one model.
type Problem struct {
	Start      []float64
	Transition [][]float64
	Densities  [][]float64 // logs, step × state
	// Into, if set, takes the place of Transition: the logs of the moves into each step.
	Into [][][]float64
}

func (p Problem) move(step, from, to int) float64 {
	if p.Into != nil {
		return p.Into[min(step, len(p.Into)-1)][from][to]
	}
	return math.Log(p.Transition[from][to])
}

// An Answer holds everything about a problem. If it is impossible, only Impossible is set.
type Answer struct {
	Impossible         int // the first impossible step, from 1; or 0
	LogLik, BestLogLik float64
	Filtered, Smoothed [][]float64
	Pairs              [][][]float64 // step × state × next state
}

func table(rows, columns int) [][]float64 {
	return slices.Collect(slices.Chunk(make([]float64, rows*columns), columns))
}

func exps(logs []float64) []float64 {
	out := make([]float64, len(logs))
	for i, v := range logs {
		out[i] = math.Exp(v)
	}
	return out
}

// weigh adds densities to prior, and normalises by total. It takes the size out of the densities
// first, so that a huge one does not swallow the prior.
func weigh(prior, densities []float64, total func([]float64) float64) (logs []float64, gain float64) {
	logs = floats.AddTo(make([]float64, len(prior)), prior, densities)
	size := densities[floats.MaxIdx(logs)]
	if math.IsInf(floats.Max(logs), -1) {
		return nil, math.Inf(-1)
	}
	for j := range logs {
		logs[j] = prior[j] + (densities[j] - size)
	}
	gain = total(logs)
	floats.AddConst(-gain, logs)
	return logs, gain + size
}

// recurse runs forwards in log space, normalised at every step.
func (p Problem) recurse(total func([]float64) float64) (beliefs, priors [][]float64, sum float64) {
	n := len(p.Start)
	prior, terms, gains := make([]float64, n), make([]float64, n), []float64{}
	for j, v := range p.Start {
		prior[j] = math.Log(v)
	}
	for t, densities := range p.Densities {
		belief, gain := weigh(prior, densities, total)
		if belief == nil {
			return beliefs, priors, gain
		}
		beliefs = append(beliefs, belief)
		priors = append(priors, prior)
		gains = append(gains, gain)
		prior = make([]float64, n)
		for j := range n {
			for i := range n {
				terms[i] = belief[i] + p.move(t+1, i, j)
			}
			prior[j] = total(terms)
		}
	}
	return beliefs, priors, floats.SumCompensated(gains)
}

// Solve uses the recursions.
func (p Problem) Solve() Answer {
	n, steps := len(p.Start), len(p.Densities)
	beliefs, priors, logLik := p.recurse(floats.LogSumExp)
	if len(beliefs) < steps {
		return Answer{Impossible: len(beliefs) + 1}
	}
	a := Answer{LogLik: logLik, Smoothed: table(steps, n), Pairs: make([][][]float64, steps-1)}
	_, _, a.BestLogLik = p.recurse(floats.Max)
	for _, belief := range beliefs {
		a.Filtered = append(a.Filtered, exps(belief))
	}
	copy(a.Smoothed[steps-1], a.Filtered[steps-1])
	for t := steps - 2; t >= 0; t-- {
		a.Pairs[t] = table(n, n)
		for j, later := range a.Smoothed[t+1] {
			for i := 0; i < n && later > 0; i++ {
				a.Pairs[t][i][j] = later * math.Exp(beliefs[t][i]+p.move(t+1, i, j)-priors[t+1][j])
				a.Smoothed[t][i] += a.Pairs[t][i][j]
			}
		}
	}
	return a
}

// LogProb is the log-probability of the first len(path) steps together with a path.
func (p Problem) LogProb(path []int32) float64 {
	terms := []float64{math.Log(p.Start[path[0]])}
	for t, state := range path {
		terms = append(terms, p.Densities[t][state])
		if t > 0 {
			terms = append(terms, p.move(t, int(path[t-1]), int(state)))
		}
	}
	if slices.Contains(terms, math.Inf(-1)) {
		return math.Inf(-1)
	}
	return floats.SumCompensated(terms)
}

// Paths lists every path of some length, with its LogProb.
func (p Problem) Paths(steps int) (paths [][]int32, logs []float64) {
	paths = [][]int32{nil}
	for range steps {
		var longer [][]int32
		for _, path := range paths {
			for state := range p.Start {
				longer = append(longer, append(slices.Clone(path), int32(state)))
			}
		}
		paths = longer
	}
	for _, path := range paths {
		logs = append(logs, p.LogProb(path))
	}
	return paths, logs
}

// Enumerate sums over every path.
func (p Problem) Enumerate() Answer {
	n, steps := len(p.Start), len(p.Densities)
	a := Answer{Filtered: table(steps, n), Smoothed: table(steps, n)}
	for t := range steps {
		paths, logs := p.Paths(t + 1)
		a.LogLik, a.BestLogLik = floats.LogSumExp(logs), floats.Max(logs)
		if math.IsInf(a.LogLik, -1) {
			return Answer{Impossible: t + 1}
		}
		if t > 0 {
			a.Pairs = append(a.Pairs, table(n, n))
		}
		for k, path := range paths {
			share := math.Exp(logs[k] - a.LogLik)
			a.Filtered[t][path[t]] += share
			for s := 0; t == steps-1 && s < steps; s++ {
				a.Smoothed[s][path[s]] += share
				if s > 0 {
					a.Pairs[s-1][path[s-1]][path[s]] += share
				}
			}
		}
	}
	return a
}
