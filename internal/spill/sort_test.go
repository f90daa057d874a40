package spill

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestASorterIsStableAcrossRuns(t *testing.T) {
	defer func(old int) { RunBytes = old }(RunBytes)
	for _, RunBytes = range []int{400, 200_000, 1 << 30} {
		rng := rand.New(rand.NewPCG(1, 1))
		var sorter Sorter
		keys, want := make([]Key, 20_000), make([]int, 20_000)
		for i := range keys {
			keys[i], want[i] = Key{rng.Int64N(3), rng.Int64N(40) - 20, float64(rng.IntN(2)) / 2}, i
			if err := sorter.Add(keys[i], AppendValues(nil, want[i:i+1])); err != nil {
				t.Fatal(err)
			}
		}
		slices.SortStableFunc(want, func(i, j int) int { return keys[i].compare(keys[j]) })
		var got []int
		err := sorter.Each(func(_ Key, record []byte) error {
			got, _ = TakeValues(got, record, 1)
			return nil
		})
		if err != nil || sorter.Close() != nil || !slices.Equal(got, want) {
			t.Errorf("with runs of %d bytes: %v, and the order is right: %v", RunBytes, err, slices.Equal(got, want))
		}
	}
}
