package emission_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

// Wald is the inverse Gaussian distribution, of the time that a drifting walk takes to reach a bound.
type Wald struct {
	Column string    `json:"column"`
	Mean   []float64 `json:"mean"`  // by state
	Shape  []float64 `json:"shape"` // by state
}

// Description and WithValues make it a [emission.Described] block.
func (w Wald) Description() []emission.Parameter {
	return []emission.Parameter{
		{Name: "mean", Link: emission.Log, Values: w.Mean},
		{Name: "shape", Link: emission.Log, Values: w.Shape, Spread: true},
	}
}

func (w Wald) WithValues(values [][]float64) (emission.Block, error) {
	return Wald{w.Column, values[0], values[1]}.Build(len(w.Mean))
}

// UpdateGiven makes it [emission.Coupled], because the best shape depends on the mean.
func (w Wald) UpdateGiven(fixed map[string]bool, stats []float64, _ []series.Profile) (emission.Block, []int) {
	const sharpest = 1e10
	next := w.clone()
	var collapsed []int
	for state := range next.Mean {
		weight, sum, reciprocals := stats[3*state], stats[3*state+1], stats[3*state+2]
		if weight < 1e-10 {
			continue
		}
		if !fixed["mean"] {
			next.Mean[state] = sum / weight
		}
		mean := next.Mean[state]
		dispersion := (sum/(mean*mean) - 2*weight/mean + reciprocals) / weight
		if dispersion < 1/sharpest {
			dispersion = 1 / sharpest
			collapsed = append(collapsed, state)
		}
		next.Shape[state] = 1 / dispersion
	}
	return next, collapsed
}

func (w Wald) Update(stats []float64, profiles []series.Profile) (emission.Block, []int) {
	return w.UpdateGiven(nil, stats, profiles)
}

// The rest is what any family has.

func init() {
	emission.Register(emission.Family{
		Name:  "wald",
		Empty: func() emission.Spec { return &Wald{} },
		Blank: func(r emission.Request) (emission.Spec, error) {
			return Wald{r.Profiles[0].Name, []float64{1}, []float64{1}}, nil
		},
	})
}

func (Wald) Family() string { return "wald" }

func (w Wald) Build(states int) (emission.Block, error) {
	wrong := func(values []float64) bool {
		return len(values) != states || slices.ContainsFunc(values, func(v float64) bool { return !(v > 1e-50 && v < 1e50) })
	}
	if wrong(w.Mean) || wrong(w.Shape) {
		return nil, &emission.SpecError{Field: "mean and shape", Reason: "need a positive number for each state"}
	}
	return w.clone(), nil
}

func (w Wald) clone() Wald         { return Wald{w.Column, slices.Clone(w.Mean), slices.Clone(w.Shape)} }
func (w Wald) Spec() emission.Spec { return w.clone() }
func (w Wald) Freedom() int        { return 2 * len(w.Mean) }

func (w Wald) Describe(state int) string {
	return fmt.Sprintf("mean %.2f, shape %.2f", w.Mean[state], w.Shape[state])
}

func (w Wald) Fields() []series.Field {
	return []series.Field{{Name: w.Column, Domain: &series.Domain{Min: 1e-40, Max: 1e40, Wants: "a positive time"}}}
}

func (w Wald) LogDensities(t *emission.Tile, out []float64) {
	for cell := range t.Cells() {
		x := t.Number(cell, 0)
		for state, mean := range w.Mean {
			at := t.At(cell, state, len(w.Mean))
			out[at] = 0
			if !math.IsNaN(x) {
				shape := w.Shape[state]
				gap := x/mean - 1
				out[at] = (math.Log(shape/(2*math.Pi*x*x*x)) - shape*gap*gap/x) / 2
			}
		}
	}
}

func (w Wald) Draw(rng *rand.Rand, state int, numbers []float64, _ []int32) {
	mean := w.Mean[state]
	z := rng.NormFloat64()
	half := mean * z * z / (2 * w.Shape[state])
	ratio := 1 + half + math.Sqrt(half*(2+half))
	numbers[0] = mean / ratio
	if rng.Float64() < 1/(1+ratio) {
		numbers[0] = mean * ratio
	}
}

// The statistics of a state are the weighted sums of 1, x and 1/x.
func (w Wald) StatsSize() int { return 3 * len(w.Mean) }

func (w Wald) Accumulate(t *emission.Tile, weights, stats []float64) {
	for cell := range t.Cells() {
		x := t.Number(cell, 0)
		if math.IsNaN(x) {
			continue
		}
		for state := range w.Mean {
			weight := weights[t.At(cell, state, len(w.Mean))]
			stats[3*state] += weight
			stats[3*state+1] += weight * x
			stats[3*state+2] += weight / x
		}
	}
}

func (w Wald) Parameters() (values, scales []float64) {
	for state, mean := range w.Mean {
		values = append(values, math.Log(mean), math.Log(w.Shape[state]))
		scales = append(scales, math.Sqrt(mean/w.Shape[state]), math.Sqrt2)
	}
	return values, scales
}

func (w Wald) WithParameters(values []float64) (emission.Block, error) {
	next := Wald{Column: w.Column}
	for state := range slices.Chunk(values, 2) {
		next.Mean = append(next.Mean, math.Exp(state[0]))
		next.Shape = append(next.Shape, math.Exp(state[1]))
	}
	return next.Build(len(next.Mean))
}

// A family that describes its parameters can hold one while it learns the rest.
func ExampleDescribed() {
	model, err := trellis.New(trellis.Spec{
		States:     []string{"alert", "tired"},
		Start:      []float64{0.5, 0.5},
		Transition: [][]float64{{0.9, 0.1}, {0.1, 0.9}},
		Emissions:  []emission.Spec{Wald{"reaction", []float64{0.3, 2}, []float64{1, 1}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	data := series.OfNumbers("reaction", 0.31, 0.25, 0.42, 0.28, 0.36, 0.22, 1.8, 2.9, 1.4, 2.2, 3.5)
	options := trellis.FitOptions{Init: model}
	options.Hold = []string{"reaction.mean"}
	model, err = trellis.Fit(context.Background(), data, options)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range emission.Parameters(model.Blocks()[0], model.States()) {
		for i, value := range p.Values {
			fmt.Printf("%s = %.2f\n", p.Entry(i), value)
		}
	}
	// Output:
	// reaction.mean[alert] = 0.30
	// reaction.mean[tired] = 2.00
	// reaction.shape[alert] = 6.34
	// reaction.shape[tired] = 16.40
}
