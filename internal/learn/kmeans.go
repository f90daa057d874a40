package learn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/prob"
)

// kMeans gives each point one of k clusters. It seeds them far apart, as k-means++ does, and refines
// them for so many rounds.
func kMeans(rng *rand.Rand, points [][]float64, k, rounds int) []int {
	clusters, nearest := make([]int, len(points)), make([]float64, len(points))
	attract := func(cluster int, centre []float64) {
		for i, point := range points {
			distance := 0.0
			for f, x := range point {
				distance += (x - centre[f]) * (x - centre[f])
			}
			if cluster == 0 || distance < nearest[i] {
				clusters[i], nearest[i] = cluster, distance
			}
		}
	}
	centres := [][]float64{slices.Clone(points[rng.IntN(len(points))])}
	for cluster := range k {
		if cluster > 0 {
			centres = append(centres, slices.Clone(points[prob.Draw(rng, nearest)]))
		}
		attract(cluster, centres[cluster])
	}
	for range rounds {
		sizes := make([]float64, k)
		for i, cluster := range clusters {
			sizes[cluster]++
			if sizes[cluster] == 1 {
				clear(centres[cluster])
			}
			floats.Add(centres[cluster], points[i])
		}
		for cluster, centre := range centres {
			floats.Scale(1/math.Max(sizes[cluster], 1), centre)
			attract(cluster, centre)
		}
	}
	return clusters
}
