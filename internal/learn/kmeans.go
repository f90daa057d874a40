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
func kMeans(rng *rand.Rand, points [][]float64, k, rounds int) (clusters []int, centres [][]float64) {
	clusters = make([]int, len(points))
	distances := slices.Repeat([]float64{math.Inf(1)}, len(points))
	for next := rng.IntN(len(points)); len(centres) < k; next = prob.Draw(rng, distances) {
		centres = append(centres, slices.Clone(points[next]))
		for i, point := range points {
			if distance := squaredDistance(point, points[next]); distance < distances[i] {
				clusters[i], distances[i] = len(centres)-1, distance
			}
		}
	}
	for range rounds {
		sizes := make([]float64, k)
		for i, cluster := range clusters {
			if sizes[cluster] == 0 {
				clear(centres[cluster])
			}
			sizes[cluster]++
			floats.Add(centres[cluster], points[i])
		}
		for cluster, centre := range centres {
			floats.Scale(1/max(sizes[cluster], 1), centre)
		}
		for i, point := range points {
			clusters[i] = nearest(centres, point)
		}
	}
	return clusters, centres
}

func nearest(centres [][]float64, point []float64) (best int) {
	least := math.Inf(1)
	for k, centre := range centres {
		if distance := squaredDistance(point, centre); distance < least {
			best, least = k, distance
		}
	}
	return best
}

func squaredDistance(a, b []float64) (sum float64) {
	b = b[:len(a)]
	for i, x := range a {
		sum += (x - b[i]) * (x - b[i])
	}
	return sum
}
