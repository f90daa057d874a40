package trellis_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

// weather is seen only through a colleague's umbrella.
func weather() *trellis.Model {
	model, err := trellis.New(trellis.Spec{
		States:     []string{"rain", "dry"},
		Start:      []float64{0.5, 0.5},
		Transition: [][]float64{{0.7, 0.3}, {0.3, 0.7}},
		Emissions: []emission.Spec{emission.Categorical{
			Columns: []string{"umbrella"},
			Symbols: []string{"yes", "no"},
			Probs:   [][]float64{{0.9, 0.1}, {0.2, 0.8}},
		}},
	})
	if err != nil {
		log.Fatal(err)
	}
	return model
}

func ExampleModel_Score() {
	scores, err := weather().Score(series.OfSymbols("umbrella", "yes", "yes", "yes"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", scores.Total)
	// Output: -1.4651
}

func ExampleModel_Decode() {
	model := weather()
	path, err := model.Decode(series.OfSymbols("umbrella", "yes", "yes", "no", "yes", "yes"))
	if err != nil {
		log.Fatal(err)
	}
	for s := range trellis.Segments(path.States, nil) {
		fmt.Printf("days %d to %d: %s\n", s.First, s.Last, model.States()[s.State])
	}
	// Output:
	// days 1 to 2: rain
	// days 3 to 3: dry
	// days 4 to 5: rain
}

func ExampleModel_NewFilter() {
	filter := weather().NewFilter()
	for _, umbrella := range []string{"yes", "yes"} {
		if err := filter.Observe(nil, umbrella); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("P(rain) = %.4f\n", filter.Belief()[0])
	}
	// Output:
	// P(rain) = 0.8182
	// P(rain) = 0.8834
}

func ExampleModel_Smooth() {
	posteriors, err := weather().Smooth(series.OfSymbols("umbrella", "yes", "yes", "yes"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f %.4f\n", posteriors.At(0), posteriors.At(1))
	// Output: [0.8945 0.1055] [0.9272 0.0728]
}

func ExampleFit() {
	data := series.OfNumbers("watts", 4, 6, 5, 3, 7, 5, 58, 61, 63, 57, 60, 61, 5, 4, 6)
	model, err := trellis.Fit(context.Background(), data, trellis.FitOptions{States: 2})
	if err != nil {
		log.Fatal(err)
	}
	for j, state := range model.States() {
		fmt.Println(state, model.Blocks()[0].Describe(j))
	}
	fmt.Println(model.Summary().Stopped)
	// Output:
	// s1 mean 5, sd 1.155
	// s2 mean 60, sd 2
	// converged
}

func ExampleLikelihood() {
	data := series.OfSymbols("umbrella", strings.Fields("yes yes yes no yes yes no no no no yes no no no yes yes yes yes no no")...)
	known := trellis.Structure{Hold: []string{"emissions"}, Start: "stationary"}
	likelihood, err := weather().NewLikelihood(data, trellis.LikelihoodOptions{Structure: known})
	if err != nil {
		log.Fatal(err)
	}
	at := func(values []float64) (logLik float64, gradient []float64) {
		logLik, gradient, err := likelihood.Gradient(values)
		if err != nil {
			log.Fatal(err)
		}
		return logLik, gradient
	}
	problem := optimize.Problem{ // which is minimised
		Func: func(values []float64) float64 {
			logLik, _ := at(values)
			return -logLik
		},
		Grad: func(out, values []float64) {
			_, gradient := at(values)
			floats.ScaleTo(out, -1, gradient)
		},
	}
	found, err := optimize.Minimize(problem, likelihood.Values(), &optimize.Settings{GradientThreshold: 1e-6}, nil)
	if err != nil {
		log.Fatal(err)
	}
	best, err := likelihood.Model(found.X)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(likelihood.Names())
	fmt.Printf("%.3f\n", best.Spec().Transition)
	// Output:
	// [log transition[rain][dry] log transition[dry][rain]]
	// [[0.651 0.349] [0.271 0.729]]
}
