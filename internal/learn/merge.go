package learn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/transition"
)

// The log-likelihood is the expected log-probability of the data and the path, plus the entropy of the path. So
// what a merge of two states loses is what one distribution loses in explaining the steps of both, less what
// the moves gain by having fewer choices, plus the entropy of choosing between the two.

// A merger merges the states of a path, always the two that lose least.
type merger struct {
	*seeder
	path    *path
	scratch *engine.RowScratch
	states  []*mergedState // nil once merged into another
	counts  [][]float64    // of moves
	losses  [][]float64    // [i][j] for j below i
}

// A mergedState is one or more of the path's states.
type mergedState struct {
	members []int
	rows    []weightedRows
	visits  float64
	model   *engine.Model // of one state
	logLik  float64       // of its rows under that
	// collapsed marks one that has too few values. Its likelihood is inflated, so it is merged first.
	collapsed bool
}

type weightedRows struct {
	*engine.Rows
	weights []float64
}

// merged returns the path with only so many states. Each loss above zero is first multiplied by a factor.
func (s *seeder) merged(p *path, states int, factor func() float64) (*path, error) {
	n := len(p.parents)
	m := &merger{seeder: s, path: p, counts: s.moveCounts(p), losses: filledTable(n, n, 0)}
	m.scratch, _ = rowScratches.Get().(*engine.RowScratch)
	defer rowScratches.Put(m.scratch)
	if err := m.gatherStates(); err != nil {
		return nil, err
	}
	for i := range n {
		for j := range i {
			m.losses[i][j] = m.loss(i, j)
			if m.losses[i][j] > 0 {
				m.losses[i][j] *= factor()
			}
		}
	}
	for left := n; left > states; left-- {
		i, j := m.cheapest()
		m.merge(i, j, left-1 > states)
	}
	out := &path{labels: make([]int32, len(p.labels)), model: p.model}
	renamed := make([]int32, n)
	for _, state := range m.states {
		if state == nil {
			continue
		}
		if len(state.members) > 1 {
			out.merged = append(out.merged, len(out.parents))
		}
		for _, member := range state.members {
			renamed[member] = int32(len(out.parents))
		}
		out.parents = append(out.parents, p.parents[state.members[0]])
	}
	for t, label := range p.labels {
		out.labels[t] = renamed[label]
	}
	return out, nil
}

func (m *merger) gatherStates() error {
	one := transition.FromRows([][]float64{{1}})
	for j, rows := range m.rowsByState() {
		blocks, err := pickStates(m.path.model, []int{m.path.parents[j]})
		if err != nil {
			return err
		}
		state := &mergedState{members: []int{j}, model: m.path.model.With([]float64{1}, one, blocks)}
		if rows.Rows != nil {
			state.rows, state.visits = []weightedRows{rows}, floats.Sum(rows.weights)
		}
		m.fit(state)
		m.states = append(m.states, state)
	}
	return nil
}

// rowsByState sorts the observations by the path. Those of a state that it never visits are nil.
func (m *merger) rowsByState() []weightedRows {
	n, data := len(m.path.parents), m.data
	rows, weights := make([][]int32, n), make([][]float64, n)
	if m.patterns == nil {
		for t, state := range m.path.labels {
			rows[state] = append(rows[state], int32(t))
			weights[state] = append(weights[state], 1)
		}
	} else {
		data = m.patterns.patterns
		counts := filledTable(n, len(m.patterns.counts), 0)
		for t, pattern := range m.patterns.codes.Data.Symbols.Codes {
			counts[m.path.labels[t]][pattern]++
		}
		for state := range n {
			for pattern, count := range counts[state] {
				if count > 0 {
					rows[state] = append(rows[state], int32(pattern))
					weights[state] = append(weights[state], count)
				}
			}
		}
	}
	out := make([]weightedRows, n)
	for state := range out {
		if rows[state] != nil {
			own := engine.NewRows(data, rows[state])
			out[state] = weightedRows{own, append(weights[state], make([]float64, own.Cells()-own.Count)...)}
		}
	}
	return out
}

// fit takes a state's model one M-step towards its rows, and scores them.
func (m *merger) fit(state *mergedState) {
	stats := make(engine.Stats, state.model.StatsSize())
	for _, rows := range state.rows {
		rows.Accumulate(state.model, m.scratch, rows.weights, stats)
	}
	var floored []int
	state.model, floored = state.model.Update(stats, m.profiles)
	state.collapsed = len(floored) > 0 || state.visits < max(m.fewestVisits, 1)
	state.logLik = 0
	for _, rows := range state.rows {
		state.logLik += rows.LogLikelihood(state.model, m.scratch, rows.weights)
	}
}

func (m *merger) union(i, j int) *mergedState {
	a, b := m.states[i], m.states[j]
	if a.visits < b.visits {
		a, b = b, a
	}
	both := &mergedState{members: slices.Concat(a.members, b.members), rows: slices.Concat(a.rows, b.rows), visits: a.visits + b.visits, model: a.model}
	m.fit(both)
	return both
}

func (m *merger) loss(i, j int) float64 {
	const first, last = 1e9, 1e100 // more than any sound merge could gain, or lose
	a, b := m.states[i], m.states[j]
	loss := a.logLik + b.logLik - m.union(i, j).logLik - m.movesGain(i, j)
	loss += m.path.confusion[i][j] + m.path.confusion[j][i]
	if !isFinite(loss) {
		return last
	}
	if a.collapsed || b.collapsed {
		loss -= first
	}
	return loss
}

// movesGain is how much likelier the path becomes if two states are one.
func (m *merger) movesGain(i, j int) float64 {
	c := m.counts
	gain := pooling(c[i][i], c[i][j]) + pooling(c[j][i], c[j][j]) + pooling(c[i][i]+c[i][j], c[j][i]+c[j][j])
	for k := range c {
		if k == i || k == j {
			continue
		}
		gain += pooling(c[k][i], c[k][j])
		if k < len(c[i]) {
			gain += pooling(c[i][k], c[j][k])
		}
	}
	return gain - pooling(floats.Sum(c[i]), floats.Sum(c[j]))
}

// pooling is what Σ count × log(count) gains when two counts become one.
func pooling(a, b float64) float64 {
	if a == 0 || b == 0 {
		return 0
	}
	return a*math.Log1p(b/a) + b*math.Log1p(a/b)
}

func (m *merger) cheapest() (bestI, bestJ int) {
	least := math.Inf(1)
	for i, row := range m.losses {
		for j, loss := range row[:i] {
			if loss < least && m.states[i] != nil && m.states[j] != nil {
				least, bestI, bestJ = loss, i, j
			}
		}
	}
	return bestI, bestJ
}

// merge moves state i into state j. If more merges follow, it weighs those of the new state.
func (m *merger) merge(i, j int, more bool) {
	m.states[j], m.states[i] = m.union(i, j), nil
	for _, table := range [][][]float64{m.counts, m.path.confusion} {
		floats.Add(table[j], table[i])
		clear(table[i])
		for _, row := range table {
			row[j] += row[i]
			row[i] = 0
		}
	}
	for k, other := range m.states {
		if more && other != nil && k != j {
			m.losses[max(j, k)][min(j, k)] = m.loss(j, k)
		}
	}
}
