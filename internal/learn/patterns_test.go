package learn

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/internal/transition"
)

// Two sequences take turns in the blocks of an archive, with two blocks of emissions, gaps and end states.
func TestPatternsChangeNoStatistic(t *testing.T) {
	var blocks []emission.Block
	for _, spec := range []emission.Spec{
		emission.Poisson{Columns: []string{"count"}, Rate: [][]float64{{0.5}, {2}, {900}}},
		emission.Bernoulli{Columns: []string{"mark"}, P: [][]float64{{0.9}, {0}, {0.5}}},
	} {
		block, err := spec.Build(3)
		if err != nil {
			t.Fatal(err)
		}
		blocks = append(blocks, block)
	}
	m := engine.NewModel([]float64{0.2, 0.3, 0.5}, transition.FromRows([][]float64{{0.8, 0.2, 0}, {0.1, 0.6, 0.3}, {0, 0.5, 0.5}}), blocks)
	m.End = []bool{true, false, true}
	rng, rows := rand.New(rand.NewPCG(1, 1)), &Archive{Archive: stream.NewArchive(500)}
	defer rows.Close() //nolint:errcheck // it has no file
	for range 6 {
		batch := m.Schema.Empty()
		batch.Lengths, batch.Names = []int{150, 250}, []string{"a", "b"}
		for range 400 {
			batch.Numbers.Values = append(batch.Numbers.Values, float64(rng.IntN(4)), []float64{0, 1, math.NaN()}[rng.IntN(3)])
		}
		if err := rows.Add(batch); err != nil {
			t.Fatal(err)
		}
	}
	if err := rows.Arrange(&m.Schema); err != nil {
		t.Fatal(err)
	}
	source, err := withPatterns(rows, m, 2400)
	if table, ok := source.(*patterned); !ok || len(table.counts) != 12 {
		t.Fatalf("the source is %T, %v", source, err)
	}
	var results [2][]float64
	for i, s := range []Source{rows, source} {
		expected, err := s.Expect(&engine.Runner{}, m, Request{})
		if err != nil {
			t.Fatal(err)
		}
		next, _ := m.Update(expected.Stats, nil)
		results[i] = append(vectorOf(next).values, expected.LogLik)
	}
	if !floats.EqualApprox(results[0], results[1], 1e-10) {
		t.Errorf("the rows give %v, and their patterns %v", results[0], results[1])
	}
}
