package learn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// A seeder makes starting models for any family. It labels stretches of a sample, and lets the blocks learn
// from those labels.
type seeder struct {
	featureTable
	data         *series.Batch
	ends         []int
	patterns     *patterned    // if the sample has them
	blank        *engine.Model // of one state, with the distribution of all the data
	profiles     [][]series.Profile
	rules        *Rules
	fewestVisits float64
	period       int     // of a cycle in the data, or 0
	discrete     bool    // no column is of real numbers
	typical      float64 // the length of the sequence that a step lies in, on average
}

func (f *Fitter) newSeeder(data *series.Batch, source Source, blank *engine.Model, states int, rules *Rules) *seeder {
	s := &seeder{data: data, ends: data.Ends(nil), blank: blank, profiles: f.profiles, rules: rules, fewestVisits: f.fewestVisits}
	s.featureTable = newFeatureTable(data, &blank.Schema, f.profiles)
	s.patterns, _ = source.(*patterned)
	s.period = s.findPeriod(data.Steps(), states)
	s.discrete = f.fewestVisits == 0
	begin := 0
	for _, end := range s.ends {
		s.typical += float64(end-begin) * float64(end-begin) / float64(data.Steps())
		begin = end
	}
	return s
}

// cluster labels some stretches of a length by their features. Those of one step find states that differ by
// value, and long ones find states that last.
func (s *seeder) cluster(rng *rand.Rand, labels []int32, length, clusters int, weights []float64) {
	count := min(max(256, 32*clusters), 2*len(labels)/length+clusters)
	begins, points := make([]int, count), filledTable(count, s.features, 0)
	for k, point := range points {
		begins[k] = rng.IntN(len(labels) - length + 1)
		s.meanFeatures(point, stretch{begins[k], begins[k] + length}, weights)
	}
	assigned, _ := kMeans(rng, points, clusters, rng.IntN(5))
	for k, cluster := range assigned {
		for t := begins[k]; t < begins[k]+length; t++ {
			labels[t] = int32(cluster)
		}
	}
}

// deal gives each symbol of a column to one of the states.
func (s *seeder) deal(rng *rand.Rand, labels []int32, states int) {
	column := s.symbols[rng.IntN(len(s.symbols))]
	order := rng.Perm(len(s.data.Symbols.Alphabets[column]) + states)
	for t := range labels {
		_, codes := rowOf(s.data, t)
		labels[t] = int32(order[codes[column]+1] % states)
	}
}

// fresh makes a start of n states from nothing. weights are those of the features.
func (s *seeder) fresh(rng *rand.Rand, runner *engine.Runner, n int, weights []float64) (*engine.Model, error) {
	labels := slices.Repeat([]int32{series.Missing}, s.data.Steps())
	length := drawLength(rng, min(s.typical/2, float64(len(labels))/float64(3*n)))
	switch {
	case s.rules.onward():
		length = s.segment(rng, labels, n)
	case len(s.symbols) > 0 && length == 1 && rng.IntN(3) > 0:
		s.deal(rng, labels, n)
	default:
		s.cluster(rng, labels, length, n, weights)
	}
	if s.rules.Labelled {
		s.obey(rng, labels, n)
	}
	blocks, err := pickStates(s.blank, make([]int, n))
	if err != nil {
		return nil, err
	}
	m := s.blank.With(prob.Uniform(n), randomMoves(rng, n, length), blocks)
	m = s.taught(runner, m, labels, s.drawBlend(rng, labels, n))
	if s.rules.Behind > 0 && !s.rules.Labelled && rng.IntN(2) == 0 { // neighbours in a band are often neighbours in level
		return ordered(m)
	}
	return m, nil
}

// randomMoves draws a chain that stays for at least so many steps, or if that is one, anything from alternating to sticky.
func randomMoves(rng *rand.Rand, n, length int) *transition.Matrix {
	leave := 1 / (float64(length) * math.Pow(8, rng.Float64()))
	if length == 1 {
		leave = []float64{0.97, 0.8, 0.5, 0.5, 0.2, 0.1, 0.03}[rng.IntN(7)]
	}
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = make([]float64, n)
		for j := range n {
			rows[i][j] = 0.1 + rng.ExpFloat64()
		}
		rows[i][i] = 0
		floats.Scale(leave/max(floats.Sum(rows[i]), 0.1), rows[i])
		rows[i][i] = 1 - floats.Sum(rows[i])
	}
	return transition.FromRows(rows)
}

// segment cuts each sequence into the states in turn, at about the same shares of its length. It returns
// their typical length.
func (s *seeder) segment(rng *rand.Rand, labels []int32, states int) int {
	cuts, unevenness := make([]float64, states), 1.2*rng.Float64()
	for j := range cuts {
		cuts[j] = math.Exp(unevenness * rng.NormFloat64())
	}
	floats.Scale(1/floats.Sum(cuts), cuts)
	floats.CumSum(cuts, cuts)
	begin := 0
	for _, end := range s.data.Ends(nil) {
		for t := begin; t < end; t++ {
			state, _ := slices.BinarySearch(cuts[:len(cuts)-1], (float64(t-begin)+0.5)/float64(end-begin))
			labels[t] = int32(state)
		}
		begin = end
	}
	return max(2, int(s.typical)/len(cuts))
}

// obey puts the user's labels over the clusters. Half the time the states that have any learn from those alone.
func (s *seeder) obey(rng *rand.Rand, labels []int32, states int) {
	alone, named := rng.IntN(2) == 0, make([]bool, states+1)
	for t := range labels {
		named[s.blank.Label(s.data, t)+1] = true
	}
	for t, guess := range labels {
		if label := s.blank.Label(s.data, t); label != series.Missing || alone && named[guess+1] {
			labels[t] = label
		}
	}
}

// drawBlend draws how far the states are pulled towards the distribution of all the data.
func (s *seeder) drawBlend(rng *rand.Rand, labels []int32, states int) float64 {
	labelled := 0
	for _, label := range labels {
		if label != series.Missing {
			labelled++
		}
	}
	share := 0.002 * math.Pow(100, rng.Float64()) // of a state's weight
	if s.levels == 0 {
		share *= 5 // a symbol that a state nearly lacks takes long to come back
	}
	return share * float64(labelled) / float64(states*len(labels))
}

func upTo[T int | int32](n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(i)
	}
	return values
}

// steepened gives one move steep effects in a random direction, so that it is made only in the rows that lie furthest
// that way. EM from gentle effects seldom finds such a threshold.
func (s *seeder) steepened(rng *rand.Rand, m *engine.Model) *engine.Model {
	n, slots := m.States, m.States*m.States
	from := rng.IntN(n)
	to := (from + 1 + rng.IntN(n-1)) % n
	values, scales := m.Moves.Parameters()
	slot, steepness := from*n+to, math.Pow(30, rng.Float64())
	if !isFinite(values[slot]) {
		return m
	}
	for at := slot + slots; at < len(values); at += slots {
		values[at] = steepness * rng.NormFloat64() * scales[at] / scales[slot]
	}
	values[slot] = values[from*n+from]
	moves, highest := m.Moves.WithParameters(values), math.Inf(-1)
	for range 1 << rng.IntN(7) {
		_, arrivals := moves.Into(m.Covariates(s.data, rng.IntN(s.data.Steps()))).Logs()
		highest = max(highest, arrivals[to*n+from]-arrivals[from*n+from])
	}
	if isFinite(highest) {
		values[slot] -= highest
	}
	return m.With(m.Start, m.Moves.WithParameters(values), m.Blocks)
}
