package trellis_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/binding"
	"github.com/trellis-hmm/trellis/series"
)

func perStep(b *testing.B, steps int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*steps), "ns/step")
}

func BenchmarkIteration(b *testing.B) {
	const steps = 200_000
	for n := 2; n <= 4; n++ {
		rng := rand.New(rand.NewPCG(1, 1))
		s := shape{states: n, topology: "dense"}.spec(rng)
		s.Emissions = levels(nil, nil, []float64{0, 2, 4, 6}[:n]...).Emissions
		for covariates := range 2 {
			if covariates > 0 {
				s.Covariates, s.Effects = []series.Covariate{{Column: "z"}}, [][][]float64{fill(n, n, func(_, _ int) float64 { return rng.Float64() })}
			}
			data, _ := simulated(s, 1, 1, steps)
			m, w := must(trellis.New(s)), trellis.Workspace{Threads: 1}
			b.Run(fmt.Sprintf("states=%d/covariates=%d", n, covariates), func(b *testing.B) {
				for b.Loop() {
					if _, _, err := binding.Reestimate(&w, m, data); err != nil {
						b.Fatal(err)
					}
				}
				perStep(b, steps)
			})
		}
	}
}

func BenchmarkFilterStep(b *testing.B) {
	s := shape{states: 4, topology: "dense"}.spec(rand.New(rand.NewPCG(1, 1)))
	s.Emissions = levels(nil, nil, 0, 2, 4, 6).Emissions
	data, _ := simulated(s, 1, 1, 4096)
	filter := must(trellis.New(s)).NewFilter()
	b.ReportAllocs()
	for step := 0; b.Loop(); step++ {
		if err := filter.Observe(data.Numbers.Values[step%4096:][:1]); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkTagging decodes words, a tenth of them unseen, beside the same table as a plain categorical block.
func BenchmarkTagging(b *testing.B) {
	const states, words, steps = 17, 5000, 200_000
	rng := rand.New(rand.NewPCG(1, 1))
	s, known := shape{states: states, topology: "dense"}.spec(rng), names("w", words)
	probs, text := normalised(fill(states, words+1, func(_, _ int) float64 { return rng.ExpFloat64() })), make([]string, steps)
	for step := range text {
		text[step] = fmt.Sprint("w", rng.IntN(words+words/9))
	}
	data := series.OfSymbols("word", text...)
	data.Lengths = slices.Repeat([]int{20}, steps/20)
	for _, block := range []emission.Spec{
		emission.Categorical{Columns: []string{"word"}, Symbols: append(known, "[any]"), Unknown: "[any]", Probs: probs},
		emission.Word{Columns: []string{"word"}, Words: known, Classes: []string{"[any]"}, Probs: probs},
	} {
		s.Emissions = []emission.Spec{block}
		m, w := must(trellis.New(s)), trellis.Workspace{Threads: 1}
		b.Run(block.Family(), func(b *testing.B) {
			for b.Loop() {
				must(w.Decode(m, data))
			}
			perStep(b, steps)
		})
	}
}

// BenchmarkFamilies times an EM iteration of eight states, for each family of numbers and each column.
func BenchmarkFamilies(b *testing.B) {
	const states, values = 8, 100_000
	count := func(level float64) func(*rand.Rand) float64 {
		return func(rng *rand.Rand) float64 { return math.Round(level * (1 + 0.3*math.Abs(rng.NormFloat64()))) }
	}
	amount := func(rng *rand.Rand) float64 { return 0.1 + rng.ExpFloat64() }
	for _, c := range []struct {
		name    string
		options emission.Options
		draw    func(*rand.Rand) float64
	}{
		{"gaussian", emission.Options{}, amount},
		{"gaussian full", emission.Options{Covariance: "full"}, amount},
		{"lognormal", emission.Options{}, amount},
		{"mixture", emission.Options{}, amount},
		{"ar", emission.Options{}, amount},
		{"student", emission.Options{}, amount},
		{"exponential", emission.Options{}, amount},
		{"gamma", emission.Options{}, amount},
		{"beta", emission.Options{}, func(rng *rand.Rand) float64 { return 0.01 + 0.98*rng.Float64() }},
		{"vonmises", emission.Options{}, func(rng *rand.Rand) float64 { return 3 * rng.Float64() }},
		{"bernoulli", emission.Options{}, func(rng *rand.Rand) float64 { return float64(rng.IntN(2)) }},
		{"binomial", emission.Options{Trials: 50}, count(5)},
		{"binomial large", emission.Options{Trials: 500_000}, count(50_000)},
		{"poisson", emission.Options{}, count(5)},
		{"poisson large", emission.Options{}, count(50_000)},
		{"negbinomial", emission.Options{}, count(5)},
		{"negbinomial large", emission.Options{}, count(50_000)},
		{"multinomial", emission.Options{}, count(5)},
		{"multinomial large", emission.Options{}, count(50_000)},
	} {
		for _, columns := range []int{1, 10, 100} {
			family, _, _ := strings.Cut(c.name, " ")
			if family == "multinomial" && columns == 1 {
				continue
			}
			b.Run(fmt.Sprintf("%s/columns=%d", c.name, columns), func(b *testing.B) {
				rng, data := rand.New(rand.NewPCG(1, 1)), &series.Batch{}
				data.Numbers.Columns = names("x", columns)
				for range values {
					data.Numbers.Values = append(data.Numbers.Values, c.draw(rng))
				}
				data.Lengths = slices.Repeat([]int{50}, values/columns/50)
				block := trellis.BlockOptions{Columns: data.Numbers.Columns, Family: family, Options: c.options}
				one := must(trellis.Fit(b.Context(), data, trellis.FitOptions{States: 1, Blocks: []trellis.BlockOptions{block}, MaxIterations: 3})).Blocks()[0]
				parameters, _ := one.Parameters()
				spec := shape{states: states, topology: "dense"}.spec(rng)
				spec.Emissions = []emission.Spec{must(one.WithParameters(slices.Repeat(parameters, states))).Spec()}
				m, w := must(trellis.New(spec)), trellis.Workspace{Threads: 1}
				for b.Loop() {
					if _, _, err := binding.Reestimate(&w, m, data); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*values), "ns/value")
			})
		}
	}
}
