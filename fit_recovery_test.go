package trellis_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// A truth is a block of three states, in the order that fitting gives them, and how to ask for it.
type truth struct {
	spec    emission.Spec
	options emission.Options
}

func truths() []truth {
	x, xy := []string{"x"}, []string{"x", "y"}
	each := func(values ...float64) [][]float64 { return slices.Collect(slices.Chunk(values, len(values)/3)) }
	means, cov := each(0, 0, 3, -2, 7, 1), [][]float64{{1, 0.6}, {0.6, 2}}
	return []truth{
		{spec: emission.Categorical{Columns: x, Symbols: names("v", 4), Probs: each(0.05, 0.05, 0.8, 0.1, 0.2, 0.7, 0.05, 0.05, 0.7, 0.05, 0.05, 0.2)}},
		{spec: emission.Gaussian{Columns: xy, Mean: means, SD: each(1, 2, 0.5, 1, 2, 1)}},
		{emission.Gaussian{Columns: xy, Mean: means, SD: each(1, 1, 0.5, 0.5, 2, 2), Covariance: "spherical"}, emission.Options{Covariance: "spherical"}},
		{emission.Gaussian{Columns: xy, Mean: means, Cov: [][][]float64{cov, {{1, -0.5}, {-0.5, 1}}, cov}}, emission.Options{Covariance: "full"}},
		{emission.Gaussian{Columns: xy, Mean: means, Cov: [][][]float64{cov, cov, cov}, Covariance: "tied"}, emission.Options{Covariance: "tied"}},
		{spec: emission.Mixture{
			Columns: x, Weights: each(0.4, 0.6, 0.5, 0.5, 0.6, 0.4),
			Mean: [][][]float64{{{0}, {5}}, {{10}, {15}}, {{20}, {26}}}, SD: slices.Repeat([][][]float64{{{1}, {0.7}}}, 3),
		}},
		{spec: emission.AR{Columns: x, Intercept: each(-3, 0, 4), Coefficients: [][][]float64{{{0.3}}, {{0.6}}, {{-0.4}}}, SD: each(1, 0.5, 1)}},
		{spec: emission.Student{Columns: x, Location: each(0, 5, 12), Scale: each(1, 0.7, 1.5), DF: each(3, 4, 2.5)}},
		{spec: emission.Bernoulli{Columns: []string{"x", "y", "z"}, P: each(0.1, 0.9, 0.2, 0.5, 0.1, 0.1, 0.9, 0.7, 0.9)}},
		{emission.Binomial{Columns: x, Trials: 12, P: each(0.1, 0.5, 0.85)}, emission.Options{Trials: 12}},
		{spec: emission.Multinomial{Columns: []string{"x", "y", "z"}, Probs: each(0.05, 0.9, 0.05, 0.2, 0.05, 0.75, 0.9, 0.05, 0.05)}},
		{spec: emission.Poisson{Columns: x, Rate: each(1, 7, 20)}},
		{spec: emission.NegBinomial{Columns: x, Mean: each(3, 25, 200), Size: each(2, 5, 3)}},
		{spec: emission.Gamma{Columns: x, Mean: each(1, 8, 60), Shape: each(2, 5, 3), Zero: each(0.3, 0.1, 0.05)}},
		{spec: emission.LogNormal{Columns: x, MeanLog: each(-2, 1, 5), SDLog: each(1, 0.5, 1.2)}},
		{spec: emission.Exponential{Columns: x, Mean: each(0.1, 2, 50)}},
		{spec: emission.Beta{Columns: x, Mean: each(0.1, 0.5, 0.9), Precision: each(10, 30, 8)}},
		{spec: emission.VonMises{Columns: x, Mean: each(-2, 0, 2), Concentration: each(4, 8, 3)}},
	}
}

// evenChain stays with one probability, and otherwise moves to any other state.
func evenChain(states int, stay float64, block emission.Spec) *trellis.Model {
	return must(trellis.New(trellis.Spec{
		States: names("s", states), Start: slices.Repeat([]float64{1 / float64(states)}, states), Emissions: []emission.Spec{block},
		Transition: fill(states, states, func(i, j int) float64 {
			if i == j {
				return stay
			}
			return (1 - stay) / float64(states-1)
		}),
	}))
}

// simulate draws one sequence from a model of one block, and then hides a share of its values.
func simulate(rng *rand.Rand, m *trellis.Model, steps int, missing float64) *series.Batch {
	spec, block, data := m.Spec(), m.Blocks()[0], m.Schema().Empty()
	next, numbers, codes := spec.Start, make([]float64, len(block.Fields())), []int32{0}
	for range steps {
		state := prob.Draw(rng, next)
		next = spec.Transition[state]
		if last := len(numbers) - 1; block.Fields()[last].Lag > 0 {
			numbers[last] = numbers[0]
		}
		block.Draw(rng, state, numbers, codes)
		data.Numbers.Values = append(data.Numbers.Values, numbers[:len(data.Numbers.Columns)]...)
		data.Symbols.Codes = append(data.Symbols.Codes, codes[:len(data.Symbols.Columns)]...)
	}
	for i := range max(len(data.Numbers.Values), steps) {
		if hide := rng.Float64() < missing; hide && data.Symbols.Codes != nil {
			data.Symbols.Codes[i] = series.Missing
		} else if hide {
			data.Numbers.Values[i] = math.NaN()
		}
	}
	return data
}

// firstStates keeps some states of a block of three.
func firstStates(spec emission.Spec, states int) emission.Spec {
	block := must(spec.Build(3))
	values, _ := block.Parameters()
	return must(block.WithParameters(values[:len(values)/3*states])).Spec()
}

func TestFitRecoversEveryFamily(t *testing.T) {
	tried := map[string]bool{"scores": true, "word": true} // one has nothing to learn, and the other its own test
	for i, c := range truths() {
		tried[c.spec.Family()] = true
		for states, missing := range map[int]float64{2: 0, 3: 0.1} {
			if testing.Short() && states == 3 {
				continue
			}
			t.Run(fmt.Sprint(c.spec.Family(), c.options.Covariance, states), func(t *testing.T) {
				t.Parallel()
				c.recover(t, rand.New(rand.NewPCG(uint64(i), 11)), states, missing)
			})
		}
	}
	for _, name := range emission.Names() {
		if !tried[name] {
			t.Errorf("%s is not tried", name)
		}
	}
}

// sortComponents orders each state's two components by their means, since nothing else tells them apart.
func sortComponents(m emission.Mixture) {
	for j, means := range m.Mean {
		if means[0][0] > means[1][0] {
			slices.Reverse(m.Weights[j])
			slices.Reverse(m.Mean[j])
			slices.Reverse(m.SD[j])
		}
	}
}

// recover wants the search to do as well as EM from the truth, and to end near the truth.
func (c truth) recover(t *testing.T, rng *rand.Rand, states int, missing float64) {
	const stepsPerState, standardErrors = 250, 8
	model := evenChain(states, 0.95, firstStates(c.spec, states))
	data := simulate(rng, model, stepsPerState*states, missing)
	block := trellis.BlockOptions{Columns: slices.Concat(data.Numbers.Columns, data.Symbols.Columns), Family: c.spec.Family(), Options: c.options}
	m := fitted(t, data, trellis.FitOptions{States: states, Blocks: []trellis.BlockOptions{block}})
	wantSound(t, m)
	if got, want := m.Summary().Maximum, fitted(t, data, trellis.FitOptions{Init: model}).Summary().Maximum; got < want-0.01 {
		t.Errorf("the search reaches %v, and EM from the truth %v", got, want)
	}
	spec := m.Spec()
	if mixture, ok := spec.Emissions[0].(emission.Mixture); ok {
		sortComponents(mixture)
	}
	got, _ := must(trellis.New(spec)).Blocks()[0].Parameters() // a fitted ar block works about another origin
	want, scales := model.Blocks()[0].Parameters()
	for k := range want {
		if math.Abs(got[k]-want[k]) > standardErrors*scales[k]/math.Sqrt(stepsPerState) {
			t.Errorf("parameter %d is %v, want %v on a scale of %v", k, got[k], want[k], scales[k])
		}
	}
	for j, row := range m.Spec().Transition {
		near(t, "stay", row[j:j+1], []float64{0.95}, 0.06)
	}
}

// The sample's windows miss this state, and it lies between the others, where no extreme gives it away.
func TestFitFindsARareStateOutsideItsSample(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	rng := rand.New(rand.NewPCG(1, 12))
	common := emission.Gaussian{Columns: []string{"x"}, Mean: [][]float64{{0}, {3}}, SD: [][]float64{{1}, {1}}}
	data := simulate(rng, evenChain(2, 0.9, common), 110_000, 0)
	for _, begin := range []int{20_000, 55_000, 80_000} {
		for step := begin; step < begin+30; step++ {
			data.Numbers.Values[step] = 1.5 + 0.15*rng.NormFloat64()
		}
	}
	means, sds := gaussianOf(fitted(t, data, trellis.FitOptions{States: 3, Starts: 8}))
	near(t, "means and sds", append(means, sds...), []float64{0, 1.5, 3, 1, 0.15, 1}, 0.05)
}

// Most of these words come once or twice, so only their shapes and endings can tell the states apart.
func TestFitRecoversKindsOfWords(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 13))
	text := func(steps int) (*series.Batch, []int32) {
		words, states := make([]string, steps), make([]int32, steps)
		for step := range words {
			states[step] = int32(step / 25 % 2)
			words[step] = fmt.Sprintf([]string{"%c%cing", "%c%cly"}[states[step]], 'a'+rng.IntN(12), 'a'+rng.IntN(12))
		}
		return series.OfSymbols("x", words...), states
	}
	data, _ := text(500)
	m := fitted(t, data, trellis.FitOptions{States: 2, Blocks: []trellis.BlockOptions{{Columns: []string{"x"}, Family: "word"}}})
	wantSound(t, m)
	fresh, want := text(500)
	got := must(m.Decode(fresh)).States
	for step, state := range got {
		if state^got[0] != want[step] {
			t.Fatalf("step %d has the state %d, and the first %d", step+1, state, got[0])
		}
	}
}
