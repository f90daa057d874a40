package learn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// A seeder makes starting models for any family. It labels stretches of the data by clustering them,
// and lets the blocks learn from those labels. Stretches of one step find states that differ by
// value, and long ones find states that last.
type seeder struct {
	data             *series.Batch
	blank            *engine.Model // every state is the distribution of all the data
	profiles         [][]series.Profile
	rules            *Rules
	numbers, symbols []int // the modelled columns that give features
	features         int
	sums             []float64 // of each feature over the steps before each, so a stretch's mean costs nothing
	typical          float64   // the length of the sequence that a step lies in, on average
}

func newSeeder(data *series.Batch, blank *engine.Model, profiles [][]series.Profile, rules *Rules) *seeder {
	const mostNumbers, mostSymbols, farOut = 48, 32, 4
	s := &seeder{data: data, blank: blank, profiles: profiles, rules: rules}
	var numbers []series.Profile
	number, symbol := 0, 0
	for _, p := range slices.Concat(profiles...) {
		if p.Symbols != nil {
			symbol++
			if !blank.Schema.Symbols[symbol-1].Given {
				s.symbols = append(s.symbols, symbol-1)
			}
			continue
		}
		number++
		if !blank.Schema.Numbers[number-1].Given && len(numbers) < mostNumbers {
			s.numbers = append(s.numbers, number-1)
			numbers = append(numbers, p)
		}
	}
	first := []int{2 * len(numbers)} // each column of symbols' first feature
	for i, column := range s.symbols {
		first = append(first, first[i]+min(len(data.Symbols.Alphabets[column]), max(2, mostSymbols/len(s.symbols))))
	}
	s.features = first[len(first)-1]
	s.sums = make([]float64, (data.Steps()+1)*s.features)
	for t := range data.Steps() {
		f := s.sums[(t+1)*s.features:][:s.features]
		copy(f, s.sums[t*s.features:])
		for i, p := range numbers { // a number's level, and its distance from the centre
			if z := (data.Numbers.Values[t*len(data.Numbers.Columns)+s.numbers[i]] - p.Centre) / p.Spread; !math.IsNaN(z) {
				z = farOut * math.Asinh(min(max(z, -1e6), 1e6)/farOut)
				f[2*i], f[2*i+1] = f[2*i]+z, f[2*i+1]+math.Abs(z)
			}
		}
		for i, column := range s.symbols {
			if code := data.Symbols.Codes[t*len(data.Symbols.Columns)+column]; code != series.Missing {
				f[first[i]+int(code)%(first[i+1]-first[i])]++
			}
		}
	}
	begin := 0
	for _, end := range data.Ends(nil) {
		s.typical += float64(end-begin) * float64(end-begin) / float64(data.Steps())
		begin = end
	}
	return s
}

// stretch draws how many steps to label at once: often one, and otherwise evenly on a log scale.
func (s *seeder) stretch(rng *rand.Rand, clusters int) int {
	longest := min(s.typical/2, float64(s.data.Steps())/float64(3*clusters), 4096)
	if longest < 2 || rng.Float64() < 0.45 {
		return 1
	}
	return int(2 * math.Pow(longest/2, rng.Float64()))
}

// cluster gives some stretches that begin at eligible steps one of the choices as their label.
func (s *seeder) cluster(rng *rand.Rand, labels []int32, eligible []int, length int, choices []int32) {
	count := min(max(256, 32*len(choices)), 2*len(eligible)/length+len(choices))
	weights := make([]float64, s.features)
	for i := range weights { // each start looks at the data in its own way
		weights[i] = math.Exp(0.7 * rng.NormFloat64())
	}
	if spreads := []float64{0, 0, 0.5, 3}[rng.IntN(4)]; len(s.numbers) > 0 {
		for i := 1; i < 2*len(s.numbers); i += 2 {
			weights[i] *= spreads
		}
	}
	begins, points := make([]int, count), make([][]float64, count)
	for k := range points {
		begins[k] = min(eligible[rng.IntN(len(eligible))], len(labels)-length)
		points[k] = floats.SubTo(make([]float64, s.features), s.sums[(begins[k]+length)*s.features:][:s.features], s.sums[begins[k]*s.features:][:s.features])
		floats.Mul(points[k], weights)
	}
	for k, cluster := range kMeans(rng, points, len(choices), rng.IntN(5)) {
		for t := begins[k]; t < begins[k]+length; t++ {
			labels[t] = choices[cluster]
		}
	}
}

// fresh makes a start from nothing.
func (s *seeder) fresh(rng *rand.Rand, runner *engine.Runner) *engine.Model {
	n, steps := s.blank.States, s.data.Steps()
	labels, length := slices.Repeat([]int32{-1}, steps), s.stretch(rng, n)
	switch k := len(s.data.Symbols.Columns); {
	case s.rules.onward():
		length = s.segment(rng, labels)
	case len(s.symbols) > 0 && length == 1 && rng.IntN(3) > 0: // deal the symbols out
		column := s.symbols[rng.IntN(len(s.symbols))]
		deal := rng.Perm(len(s.data.Symbols.Alphabets[column]) + n)
		for t := range labels {
			labels[t] = int32(deal[s.data.Symbols.Codes[t*k+column]+1] % n)
		}
	default:
		s.cluster(rng, labels, upTo[int](steps), length, upTo[int32](n))
	}
	if s.rules.Labelled {
		s.obey(rng, labels)
	}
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
	m := s.taught(rng, runner, labels, rows)
	if s.rules.Behind > 0 && !s.rules.Labelled && rng.IntN(2) == 0 { // neighbours in a band are often neighbours in level
		if sorted, err := ordered(m); err == nil {
			return sorted
		}
	}
	return m
}

// segment cuts each sequence into the states in turn, at about the same shares of its length. It returns
// their typical length.
func (s *seeder) segment(rng *rand.Rand, labels []int32) int {
	cuts, unevenness := make([]float64, s.blank.States), 1.2*rng.Float64()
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
func (s *seeder) obey(rng *rand.Rand, labels []int32) {
	k := len(s.data.Symbols.Columns)
	alone := rng.IntN(2) == 0
	named := make([]bool, s.blank.States+1)
	for t := range labels {
		named[s.data.Symbols.Codes[t*k+k-1]+1] = true
	}
	for t, guess := range labels {
		if label := s.data.Symbols.Codes[t*k+k-1]; label != series.Missing || alone && named[guess+1] {
			labels[t] = label
		}
	}
}

// taught has the emissions of labelled steps, drawn somewhat towards those of all the data.
func (s *seeder) taught(rng *rand.Rand, runner *engine.Runner, labels []int32, rows [][]float64) *engine.Model {
	labelled := 0
	for _, label := range labels {
		if label >= 0 {
			labelled++
		}
	}
	share := 0.002 * math.Pow(100, rng.Float64()) // of a state's weight
	if len(s.numbers) == 0 {
		share *= 5 // a symbol that a state nearly lacks takes long to come back
	}
	blend := share * float64(labelled) / float64(s.blank.States*len(labels))
	m, _ := s.blank.Update(runner.Assign(s.blank, s.data, labels, blend), s.profiles)
	return m.With(s.blank.Start, transition.FromRows(rows), m.Blocks)
}

// minor draws two states, and gives the less visited.
func (c *emRun) minor(rng *rand.Rand) int32 {
	state := rng.IntN(c.model.States)
	if other := rng.IntN(c.model.States); c.visits[other] < c.visits[state] {
		state = other
	}
	return int32(state)
}

// moved makes a start from a fit's path: it gives up one state, and splits another in two.
func (s *seeder) moved(rng *rand.Rand, runner *engine.Runner, from *emRun, path []int32) *engine.Model {
	n, labels := from.model.States, slices.Clone(path)
	gone := from.minor(rng)
	split := path[rng.IntN(len(path))]
	if rng.IntN(2) == 0 || split == gone {
		split = (gone + 1 + int32(rng.IntN(n-1))) % int32(n)
	}
	var eligible []int
	for t, state := range path {
		if state == split {
			eligible = append(eligible, t)
		}
		if state == split || state == gone {
			labels[t] = -1
		}
	}
	if len(eligible) == 0 {
		return s.fresh(rng, runner)
	}
	parts := slices.Clone(labels)
	stay := 1 / (1.001 - from.model.Moves.Typical().Probs[int(split)*(n+1)])
	s.cluster(rng, parts, eligible, min(s.stretch(rng, 2), int(stay)+1, len(path)), []int32{split, gone})
	for _, t := range eligible {
		labels[t] = parts[t]
	}
	// The two halves share the moves of the state that they were.
	rows, apart := make([][]float64, n), rng.Float64()
	for i := range int32(n) {
		source := i
		if i == gone {
			source = split
		}
		row := slices.Clone(from.model.Moves.Typical().Probs[int(source)*n:][:n])
		both := row[split]
		row[split], row[gone] = both/2, both/2
		if source == split {
			row[i], row[split+gone-i] = both*math.Sqrt(apart), both*(1-math.Sqrt(apart))
		}
		floats.AddConst(0.05*(1.001-from.model.Moves.Typical().Probs[int(source)*(n+1)])/float64(n), row)
		floats.Scale(1/floats.Sum(row), row)
		rows[i] = row
	}
	return s.taught(rng, runner, labels, rows)
}

func upTo[T int | int32](n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(i)
	}
	return values
}
