package learn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/series"
)

// A featureTable describes the steps of a sample as points, which can be clustered whatever their families are.
// The features are the level of each number, then the distance of the first few from their centres, then a count
// for each symbol.
type featureTable struct {
	features        int
	levels, spreads int       // how many of those there are
	symbols         []int     // the modelled columns of symbols
	sums            []float64 // of each feature over the steps before each, so that a stretch's mean costs nothing
}

func newFeatureTable(data *series.Batch, schema *series.Schema, profiles [][]series.Profile) featureTable {
	const mostLevels, mostSpreads, mostSymbols, mostValues = 128, 16, 32, 1 << 23
	var f featureTable
	var numbers []int
	var numberProfiles []series.Profile
	number, symbol := 0, 0
	for _, p := range slices.Concat(profiles...) {
		if p.Symbols != nil {
			if !schema.Symbols[symbol].Given {
				f.symbols = append(f.symbols, symbol)
			}
			symbol++
			continue
		}
		if !schema.Numbers[number].Given && len(numbers) < min(mostLevels, max(mostSpreads, mostValues/data.Steps())) {
			numbers = append(numbers, number)
			numberProfiles = append(numberProfiles, p)
		}
		number++
	}
	f.levels, f.spreads = len(numbers), min(len(numbers), mostSpreads)
	first := []int{f.levels + f.spreads} // each column of symbols' first feature
	for i, column := range f.symbols {
		first = append(first, first[i]+min(len(data.Symbols.Alphabets[column]), max(2, mostSymbols/len(f.symbols))))
	}
	f.features = first[len(first)-1]
	f.sums = make([]float64, (data.Steps()+1)*f.features)
	for t := range data.Steps() {
		sums := f.sums[(t+1)*f.features:][:f.features]
		copy(sums, f.sums[t*f.features:])
		values, codes := rowOf(data, t)
		for i, column := range numbers {
			z := standardised(values[column], &numberProfiles[i])
			sums[i] += z
			if i < f.spreads {
				sums[f.levels+i] += math.Abs(z)
			}
		}
		for i, column := range f.symbols {
			if code := codes[column]; code != series.Missing {
				sums[first[i]+int(code)%(first[i+1]-first[i])]++
			}
		}
	}
	return f
}

// standardised is a value's distance from its column's centre, with the far ones drawn in. A missing value gives 0.
func standardised(x float64, p *series.Profile) float64 {
	const farOut = 4
	z := (x - p.Centre) / p.Spread
	switch {
	case math.IsNaN(z):
		return 0
	case math.Abs(z) <= farOut:
		return z
	}
	return math.Copysign(farOut*(1+math.Log(min(math.Abs(z), 1e6)/farOut)), z)
}

// sum adds up a feature over a stretch.
func (f *featureTable) sum(s stretch, feature int) float64 {
	return f.sums[s.end*f.features+feature] - f.sums[s.begin*f.features+feature]
}

// meanFeatures sets point to those of a stretch, each times its weight.
func (f *featureTable) meanFeatures(point []float64, s stretch, weights []float64) []float64 {
	before, after := f.sums[s.begin*f.features:][:len(point)], f.sums[s.end*f.features:][:len(point)]
	inverse := 1 / float64(s.end-s.begin)
	for i := range point {
		point[i] = (after[i] - before[i]) * weights[i] * inverse
	}
	return point
}

// meanOver is meanFeatures for many stretches together.
func (f *featureTable) meanOver(stretches []stretch, weights []float64) []float64 {
	mean, steps := make([]float64, f.features), 0
	for _, s := range stretches {
		for i := range mean {
			mean[i] += f.sum(s, i) * weights[i]
		}
		steps += s.end - s.begin
	}
	floats.Scale(1/float64(max(steps, 1)), mean)
	return mean
}

// featureWeights draws a way to look at the data.
func (f *featureTable) featureWeights(rng *rand.Rand) []float64 {
	unevenness := []float64{0, 0.7, 0.7}[rng.IntN(3)]
	ofSpreads := []float64{0, 0, 0.5, 3}[rng.IntN(4)]
	weights := f.levelWeights()
	for i := range weights {
		if weights[i] == 0 {
			weights[i] = ofSpreads
		}
		weights[i] *= math.Exp(unevenness * rng.NormFloat64())
	}
	return weights
}

// levelWeights look at all levels and symbols alike.
func (f *featureTable) levelWeights() []float64 {
	weights := slices.Repeat([]float64{1}, f.features)
	clear(weights[f.levels:][:f.spreads])
	return weights
}

// drawLength draws how many steps to cluster at once: often one, and otherwise evenly on a log scale.
func drawLength(rng *rand.Rand, longest float64) int {
	if longest < 2 || rng.Float64() < 0.45 {
		return 1
	}
	return int(2 * math.Pow(min(longest, 4096)/2, rng.Float64()))
}

// findPeriod gives the length of the clearest cycle of at most so many steps, or 0 if there is none. A cycle makes steps
// that are whole periods apart more alike than those a step nearer or further. No clustering would propose one.
func (f *featureTable) findPeriod(steps, longest int) (period int) {
	const longestPeriod, mostLags, standardErrors = 8, 36, 5
	if steps < 10*mostLags {
		return 0
	}
	products, variance := f.laggedProducts(min(steps, 1<<15), mostLags+2)
	clearest := float64(standardErrors)
	for try := 2; try <= min(longest, longestPeriod); try++ {
		excess := 0.0
		for lag := try; lag <= mostLags; lag += try {
			excess += products[lag] - (products[lag-1]+products[lag+1])/2
		}
		if z := excess / math.Sqrt(2*variance*float64(mostLags/try)); z > clearest {
			period, clearest = try, z
		}
	}
	return period
}

// laggedProducts adds up the products of centred features that lie each lag apart, in the first steps. variance is that
// of each sum if the steps are independent.
func (f *featureTable) laggedProducts(steps, lags int) (products []float64, variance float64) {
	const mostFeatures = 16
	products = make([]float64, lags)
	centred, count := make([]float64, steps), steps-lags
	for feature := range min(f.features, mostFeatures) {
		mean := f.sum(stretch{0, steps}, feature) / float64(steps)
		for t := range centred {
			centred[t] = f.sum(stretch{t, t + 1}, feature) - mean
		}
		for lag := range products {
			products[lag] += floats.Dot(centred[:count], centred[lag:][:count])
		}
		squares := floats.Dot(centred, centred)
		variance += squares * squares / float64(steps)
	}
	return products, variance
}
