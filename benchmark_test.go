package trellis_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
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
