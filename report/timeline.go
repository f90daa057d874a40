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
	sums   []float64 // bin × group
	bin    int       // the one being filled
}

func (a *analysis) newTimeline() *timeline {
	t := &timeline{analysis: a, listed: a.ends[:min(len(a.ends), mostListed)], width: (len(a.path)-1)/mostBins + 1}
	t.edges = t.cut(t.width)
	t.sums = make([]float64, (len(t.edges)-1)*len(a.groups))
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

func (t *timeline) add(first int, weights []float64) {
	n := len(t.groups)
	for i := range len(weights) / n {
		if first+i == t.edges[t.bin+1] {
			t.bin++
		}
		sums := t.sums[t.bin*n:][:n]
		for j, w := range weights[i*n:][:n] {
			sums[j] += w
		}
	}
}

// between sums the posteriors of the rows from one edge to another.
func (t *timeline) between(from, to int) []float64 {
	total := make([]float64, len(t.groups))
	first, _ := slices.BinarySearch(t.edges, from)
	for bin := first; t.edges[bin] < to; bin++ {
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
	Decoded [][]int  `json:"decoded"` // every group that the path visits
	Probs   [][]int  `json:"probs"`   // pairs of a group and its mean posterior, in thousandths
	Tracks  []track  `json:"tracks"`
}

// A track is one column along the timeline.
type track struct {
	Name string `json:"name"`
	// Numbers has nothing for a gap, a value for one step, or else the least and the greatest with their groups.
	Numbers [][]float64 `json:"numbers,omitempty"`
	Angle   bool        `json:"angle,omitempty"`
	// Symbols is the alphabet, if it is small, and Counts has a number for each of them.
	Symbols []string `json:"symbols,omitempty"`
	Counts  [][]int  `json:"counts,omitempty"`
	// Texts has the symbols of data that are not thinned.
	Texts []string `json:"texts,omitempty"`
}

func (t *timeline) encode(columns []column) (json.RawMessage, error) {
	together := 1
	for {
		text, err := json.Marshal(t.binned(together*t.width, columns))
		if err != nil || len(text) <= timelineBytes {
			return text, err
		}
		if together*t.width < len(t.path) {
			together = together*len(text)/timelineBytes + 1
		} else { // The listed sequences alone take too many bytes.
			t.listed = t.listed[:len(t.listed)/2]
			together = 1
		}
	}
}

func (t *timeline) binned(width int, columns []column) *bins {
	b := &bins{Axis: clip(t.Axis), Ends: t.listed, Width: width}
	edges := t.cut(width)
	for sequence := range t.listed {
		b.Sequences = append(b.Sequences, clip(t.data.Name(sequence)))
	}
	for i, from := range edges[:len(edges)-1] {
		to := edges[i+1]
		var visited uint64 // It has a bit for each group, and mostGroups is under 64.
		for _, state := range t.path[from:to] {
			visited |= 1 << t.groupOf[state]
		}
		var decoded, probs []int
		for j, sum := range t.between(from, to) {
			if visited>>j&1 == 1 {
				decoded = append(decoded, j)
			}
			thousandths := int(math.Round(1000 * sum / float64(to-from)))
			if thousandths > 1 {
				probs = append(probs, j, thousandths)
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
