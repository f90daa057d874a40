package report

import (
	"encoding/json"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	timelineBytes = 1_800_000
	mostBins      = 60_000
	mostListed    = 2500 // sequences in the picker
)

// A timeline lays the sequences end to end, and sums the posteriors in narrow bins. The page gets
// those, or as few together as fit in its bytes. No bin spans the end of a listed sequence.
type timeline struct {
	*analysis
	listed []int // the ends of those sequences
	width  int
	edges  []int
	sums   []float64 // bin × lane
	bin    int       // the one being filled
}

func (a *analysis) newTimeline() *timeline {
	t := &timeline{analysis: a, listed: a.ends[:min(len(a.ends), mostListed)], width: (len(a.path)-1)/mostBins + 1}
	t.edges = t.cut(t.width)
	t.sums = make([]float64, (len(t.edges)-1)*len(a.lanes))
	return t
}

func (t *timeline) cut(width int) []int {
	edges := append(slices.Clone(t.listed), len(t.path))
	for row := 0; row < len(t.path); row += width {
		edges = append(edges, row)
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

func (t *timeline) add(row int, weights []float64) {
	for n := len(t.lanes); len(weights) > 0; row, weights = row+1, weights[n:] {
		if row == t.edges[t.bin+1] {
			t.bin++
		}
		sums := t.sums[t.bin*n:][:n]
		for j, w := range weights[:n] {
			sums[j] += w
		}
	}
}

// between sums the posteriors of the rows from one edge to another.
func (t *timeline) between(from, to int) []float64 {
	total := make([]float64, len(t.lanes))
	for bin, _ := slices.BinarySearch(t.edges, from); t.edges[bin] < to; bin++ {
		floats.Add(total, t.sums[bin*len(total):][:len(total)])
	}
	return total
}

func (t *timeline) totals() []float64 { return t.between(0, len(t.path)) }

// bins is a timeline as the page reads it.
type bins struct {
	Axis      string   `json:"axis"`
	Sequences []string `json:"sequences"` // the listed ones
	Ends      []int    `json:"ends"`
	Width     int      `json:"width"` // the most steps in a bin

	Steps   []int    `json:"steps"`
	Labels  []string `json:"labels"`  // of each bin's first row
	Decoded [][]int  `json:"decoded"` // every lane that the path visits
	Probs   [][]int  `json:"probs"`   // pairs of a lane and its mean posterior, in thousandths
	Tracks  []track  `json:"tracks"`
}

// A track is one column along the timeline.
type track struct {
	Name string `json:"name"`
	// Numbers has nothing for a gap, a value for one step, or else the least and the greatest with their lanes.
	Numbers [][]float64 `json:"numbers,omitempty"`
	Angle   bool        `json:"angle,omitempty"`
	// Symbols is the alphabet, if it is small, and Counts has a number for each of them.
	Symbols []string `json:"symbols,omitempty"`
	Counts  [][]int  `json:"counts,omitempty"`
	// Texts has the symbols of data that are not thinned.
	Texts []string `json:"texts,omitempty"`
}

func (t *timeline) encode(columns []column) (json.RawMessage, error) {
	for together := 1; ; {
		text, err := json.Marshal(t.binned(together*t.width, columns))
		if err != nil || len(text) <= timelineBytes {
			return text, err
		}
		if together*t.width < len(t.path) {
			together = together*len(text)/timelineBytes + 1
		} else { // the listed sequences alone take too much
			t.listed, together = t.listed[:len(t.listed)/2], 1
		}
	}
}

func (t *timeline) binned(width int, columns []column) *bins {
	b, edges := &bins{Axis: clip(t.Axis), Ends: t.listed, Width: width}, t.cut(width)
	for sequence := range t.listed {
		b.Sequences = append(b.Sequences, clip(t.data.Name(sequence)))
	}
	for i, from := range edges[:len(edges)-1] {
		to := edges[i+1]
		var visited uint64 // mostLanes fit in it
		for _, state := range t.path[from:to] {
			visited |= 1 << t.laneOf[state]
		}
		var decoded, probs []int
		for j, sum := range t.between(from, to) {
			if visited>>j&1 == 1 {
				decoded = append(decoded, j)
			}
			if p := int(math.Round(1000 * sum / float64(to-from))); p > 1 {
				probs = append(probs, j, p)
			}
		}
		b.Steps = append(b.Steps, to-from)
		b.Decoded = append(b.Decoded, decoded)
		b.Probs = append(b.Probs, probs)
		if t.Label != nil {
			b.Labels = append(b.Labels, clip(t.Label(from)))
		}
	}
	for _, c := range columns {
		b.Tracks = append(b.Tracks, c.track(edges))
	}
	return b
}
