package emission_test

import (
	"bytes"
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

// Geometric counts the failures before a success. It is small enough to be both a Spec and a Block.
type Geometric struct {
	Column string    `json:"column"`
	Mean   []float64 `json:"mean"` // by state
}

func init() {
	emission.Register(emission.Family{
		Name:  "geometric",
		Empty: func() emission.Spec { return &Geometric{} },
		Blank: func(r emission.Request) (emission.Spec, error) {
			return Geometric{r.Profiles[0].Name, []float64{1}}, nil
		},
	})
}

func (Geometric) Family() string { return "geometric" }

func (g Geometric) Build(states int) (emission.Block, error) {
	if len(g.Mean) != states || slices.ContainsFunc(g.Mean, func(m float64) bool { return !(m > 1e-100 && m < 1e100) }) {
		return nil, &emission.SpecError{Field: "mean", Reason: "needs a positive number for each state"}
	}
	return g.clone(), nil
}

func (g Geometric) clone() Geometric          { return Geometric{g.Column, slices.Clone(g.Mean)} }
func (g Geometric) Spec() emission.Spec       { return g.clone() }
func (g Geometric) Describe(state int) string { return fmt.Sprintf("mean %.2f", g.Mean[state]) }
func (g Geometric) Freedom() int              { return len(g.Mean) }

func (g Geometric) Fields() []series.Field {
	return []series.Field{{Name: g.Column, Domain: &series.Domain{Max: 1 << 53, Whole: true, Wants: "a count"}}}
}

func (g Geometric) LogDensities(t *emission.Tile, out []float64) {
	for state, mean := range g.Mean {
		success, failure := -math.Log1p(mean), -math.Log1p(1/mean)
		for cell := range t.Cells() {
			at := t.At(cell, state, len(g.Mean))
			out[at] = success + failure*t.Number(cell, 0)
			if math.IsNaN(out[at]) {
				out[at] = 0 // a missing value says nothing
			}
		}
	}
}

func (g Geometric) Draw(rng *rand.Rand, state int, numbers []float64, _ []int32) {
	numbers[0] = math.Floor(rng.ExpFloat64() / math.Log1p(1/g.Mean[state]))
}

// The statistics of a state are the weight of its data and their weighted sum.
func (g Geometric) StatsSize() int { return 2 * len(g.Mean) }

func (g Geometric) Accumulate(t *emission.Tile, weights, stats []float64) {
	for cell := range t.Cells() {
		if x := t.Number(cell, 0); !math.IsNaN(x) {
			for state := range g.Mean {
				w := weights[t.At(cell, state, len(g.Mean))]
				stats[2*state] += w
				stats[2*state+1] += w * x
			}
		}
	}
}

func (g Geometric) Update(stats []float64, _ []series.Profile) (emission.Block, []int) {
	next := g.clone()
	for state := range next.Mean {
		if weight := stats[2*state]; weight > 1e-10 {
			next.Mean[state] = max(stats[2*state+1]/weight, 1e-20)
		}
	}
	return next, nil
}

func (g Geometric) Parameters() (values, scales []float64) {
	for _, mean := range g.Mean {
		values, scales = append(values, math.Log(mean)), append(scales, math.Sqrt(1+1/mean))
	}
	return values, scales
}

func (g Geometric) WithParameters(values []float64) (emission.Block, error) {
	next := Geometric{Column: g.Column}
	for _, v := range values {
		next.Mean = append(next.Mean, math.Exp(v))
	}
	return next.Build(len(values))
}

// A registered family saves, loads and learns like any other.
func ExampleRegister() {
	model, err := trellis.New(trellis.Spec{
		States:     []string{"calm", "congested"},
		Start:      []float64{0.5, 0.5},
		Transition: [][]float64{{0.9, 0.1}, {0.1, 0.9}},
		Emissions:  []emission.Spec{Geometric{"retries", []float64{1, 5}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	if err := model.Save(&file); err != nil {
		log.Fatal(err)
	}
	model, err = trellis.Load(&file)
	if err != nil {
		log.Fatal(err)
	}

	data := series.OfNumbers("retries", 0, 1, 0, math.NaN(), 1, 0, 1, 0, 0, 30, 12, 25, 9, 24)
	model, err = trellis.Fit(context.Background(), data, trellis.FitOptions{Init: model})
	if err != nil {
		log.Fatal(err)
	}
	for state, name := range model.States() {
		fmt.Printf("%s: %s\n", name, model.Blocks()[0].Describe(state))
	}
	// Output:
	// calm: mean 0.38
	// congested: mean 19.67
}
