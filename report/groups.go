package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/series"
)

const mostGroups = 40

// A group is what the page shows as one state: a state of the model, or all those that there is no room for.
type group struct {
	Name   string  `json:"name"`
	Colour string  `json:"colour"`
	Share  float64 `json:"share"` // of the steps, by the posteriors
	// Expected is the model's mean stay, or 0 if it has none.
	Expected float64 `json:"expected"`
	// Survival pairs some lengths with the share of decoded stays that go on beyond them.
	Survival [][2]float64 `json:"survival"`

	Stays, Steps int `json:"-"` // on the decoded path
	timing       series.Timing
	ended        int      // the stays that a transition ended, and not the end of their sequence
	Traits       []string `json:"-"`
	Forever      bool     `json:"-"`
	state        int      // or others
}

const others = -1

// palette begins with the colours of Okabe and Ito, which colour-blind eyes tell apart. No chart
// relies on colour alone: a state also has a row or a panel of its own.
var palette = []string{
	"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933", "#882255", "#44aa99",
	"#aa4499", "#117733", "#cc6677", "#8c6d31", "#7b68ee", "#2f4b5e", "#a6c400", "#e8375a", "#00b7c3", "#b08ea2",
}

func (a *analysis) chooseGroups() {
	names := a.model.States()
	stays := a.model.ExpectedStays()
	steps := make([]float64, len(names))
	for _, state := range a.path {
		steps[state]++
	}
	shown := largest(steps, len(steps))
	if len(shown) > mostGroups {
		shown = shown[:mostGroups-1]
	}
	slices.Sort(shown)
	a.groupOf = slices.Repeat([]int{len(shown)}, len(names))
	for j, state := range shown {
		l := group{Name: clip(names[state]), Colour: palette[j%len(palette)], Forever: math.IsInf(stays[state], 1), state: state, timing: a.model.Timing()}
		if !l.Forever {
			l.Expected = stays[state]
		}
		a.groups = append(a.groups, l)
		a.groupOf[state] = j
	}
	if rest := len(names) - len(shown); rest > 0 {
		a.groups = append(a.groups, group{Name: fmt.Sprintf("%d others", rest), Colour: "#888888", state: others})
	}
}

// largest gives the places of at most k values, the largest first.
func largest(values []float64, k int) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(values[j], values[i]) })
	return order[:min(k, len(order))]
}

// pooled turns rows × states into rows × groups.
func (a *analysis) pooled(probs []float64) []float64 {
	states, groups := len(a.groupOf), len(a.groups)
	if states == groups {
		return probs
	}
	out := make([]float64, len(probs)/states*groups)
	for row := range len(probs) / states {
		for state, p := range probs[row*states:][:states] {
			out[row*groups+a.groupOf[state]] += p
		}
	}
	return out
}

// transition gives the matrix among the groups that are one state each.
func (a *analysis) transition() [][]float64 {
	spec := a.model.Spec()
	single := len(a.groups)
	if a.groups[single-1].state == others {
		single--
	}
	table := slices.Collect(slices.Chunk(make([]float64, single*single), single))
	set := func(from, to int, p float64) {
		if i, j := a.groupOf[from], a.groupOf[to]; i < single && j < single {
			table[i][j] = rounded(p, 10)
		}
	}
	for from, row := range spec.Transition {
		for to, p := range row {
			set(from, to, p)
		}
	}
	index := map[string]int{}
	for state, name := range spec.States {
		index[name] = state
	}
	for _, e := range spec.Edges {
		set(index[e.From], index[e.To], e.P)
	}
	return table
}

// A stayCount counts the decoded stays of one length, and those of them that a transition ended.
type stayCount struct{ all, ended int32 }

func (a *analysis) countStays() {
	byLength := make([][]stayCount, len(a.groups))
	row := 0
	for run := range trellis.Segments(a.path, a.data.Lengths) {
		j := a.groupOf[run.State]
		length := run.Last - run.First + 1
		a.groups[j].Stays++
		a.groups[j].Steps += length
		if lack := length + 1 - len(byLength[j]); lack > 0 {
			byLength[j] = append(byLength[j], make([]stayCount, lack)...)
		}
		byLength[j][length].all++
		row += length
		if row < a.ends[run.Sequence] {
			byLength[j][length].ended++
			a.groups[j].ended++
		}
	}
	for j := range a.groups {
		a.groups[j].Survival = survival(byLength[j], a.groups[j].Stays)
	}
}

// survival is Kaplan and Meier's curve. A stay that the end of its sequence cuts off at some length has
// outlasted the shorter ones, and says nothing of that length itself. Steps too small to see are left out.
func survival(byLength []stayCount, stays int) [][2]float64 {
	curve := [][2]float64{{0, 1}}
	share, longest := 1.0, 0.0
	for length, count := range byLength {
		atRisk := stays - int(count.all-count.ended)
		stays -= int(count.all)
		if atRisk == 0 {
			break
		}
		share *= 1 - float64(count.ended)/float64(atRisk)
		longest = float64(length)
		if curve[len(curve)-1][1]-share > 0.005 {
			curve = append(curve, [2]float64{longest, rounded(share, 3)})
		}
	}
	if longest > curve[len(curve)-1][0] {
		curve = append(curve, [2]float64{longest, rounded(share, 3)})
	}
	return curve
}
