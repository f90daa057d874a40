package learn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// A path gives each step of a sample a state. The search changes a model by drawing a path from it, splitting
// or merging the path's states, and learning a model from the result. That needs nothing of a family.
type path struct {
	labels []int32
	model  *engine.Model // that it was drawn from
	// parents has, for each of the path's states, the model's state that it comes from.
	parents []int
	// merged lists states that were just merged, and are the first to be split again.
	merged []int
	// confusion[i][j] adds up, over the steps in state i, the surprise that it was i and not j. It is the
	// entropy that the posterior would lose if the two were one state.
	confusion [][]float64
}

// visits counts the steps of each state.
func (p *path) visits() []float64 {
	visits := make([]float64, len(p.parents))
	for _, state := range p.labels {
		visits[state]++
	}
	return visits
}

// drawPath draws from the posterior, with any covariates of the moves at their centres. The likeliest path would
// not do, because it makes states that overlap look further apart than they are.
func (s *seeder) drawPath(rng *rand.Rand, runner *engine.Runner, from *engine.Model) (*path, error) {
	const mostValues = 1 << 20 // of beliefs at once
	n := from.States
	p := &path{labels: make([]int32, s.data.Steps()), model: s.plain(from), parents: upTo[int](n)}
	q := &engine.Query{Task: engine.Filter, Model: p.model, Probs: runner.Spare.Probs}
	data := s.data
	if s.patterns != nil {
		q.Model, _ = s.patterns.tabulated(p.model)
		data = s.patterns.codes.Data
	}
	d := newPathDrawer(rng, p.model.Moves.Typical())
	for first, size := 0, max(256, mostValues/n); first < len(p.labels); first += size {
		end := min(first+size, len(p.labels))
		q.Data = data.Slice(first, end)
		q.Data.Lengths = lengthsBetween(s.ends, first, end)
		if err := runner.Run(q); err != nil {
			return nil, err
		}
		begin := 0
		for _, length := range q.Data.Lengths {
			d.draw(q.Probs[begin*n:], p.labels[first+begin:][:length])
			begin += length
		}
	}
	runner.Spare.Probs = q.Probs
	p.confusion = d.confusion()
	return p, nil
}

// plain is a model without rules or conditions, and with fixed moves, that may start in any state.
func (s *seeder) plain(m *engine.Model) *engine.Model {
	return s.blank.Under(engine.Conditions{}).With(prob.Uniform(m.States), m.Moves.Typical(), unguided(m).Blocks)
}

// A pathDrawer samples backwards through filtered beliefs.
type pathDrawer struct {
	rng      *rand.Rand
	arrivals [][]float64 // [j][i] is the move from i to j; a last row of ones serves the end of a sequence
	shares   []float64
	// The confusion is logs plus the log of factors, which spares a logarithm at each step.
	logs, factors [][]float64
}

func newPathDrawer(rng *rand.Rand, moves *transition.Matrix) *pathDrawer {
	n := moves.States
	d := &pathDrawer{rng, filledTable(n+1, n, 1), make([]float64, n), filledTable(n, n, 0), filledTable(n, n, 1)}
	for i, row := range moves.Table() {
		for j, p := range row {
			d.arrivals[j][i] = p
		}
	}
	return d
}

func filledTable(rows, columns int, value float64) [][]float64 {
	return slices.Collect(slices.Chunk(slices.Repeat([]float64{value}, rows*columns), columns))
}

func (d *pathDrawer) draw(beliefs []float64, labels []int32) {
	n, shares := len(d.shares), d.shares
	state := n
	for t := len(labels) - 1; t >= 0; t-- {
		belief, arrivals, total := beliefs[t*n:][:n], d.arrivals[state][:n], 0.0
		for i := range shares {
			shares[i] = belief[i] * arrivals[i]
			total += shares[i]
		}
		state = 0
		for left := d.rng.Float64()*total - shares[0]; left >= 0 && state < n-1; left -= shares[state] {
			state++
		}
		labels[t] = int32(state)
		if shares[state] < 0.9999*total && shares[state] > 0 {
			d.confuse(state)
		}
	}
}

func (d *pathDrawer) confuse(state int) {
	factors, inverse := d.factors[state][:len(d.shares)], 1/d.shares[state]
	for j, share := range d.shares {
		factors[j] *= 1 + share*inverse
		if factors[j] > 1e200 {
			d.logs[state][j] += math.Log(factors[j])
			factors[j] = 1
		}
	}
}

func (d *pathDrawer) confusion() [][]float64 {
	for i, row := range d.factors {
		for j, factor := range row {
			d.logs[i][j] += math.Log(factor)
		}
	}
	return d.logs
}

// moveCounts counts the moves of a path. A last row counts the states that sequences begin in.
func (s *seeder) moveCounts(p *path) [][]float64 {
	n := len(p.parents)
	counts, begin := filledTable(n+1, n, 0), 0
	for _, end := range s.ends {
		from := int32(n)
		for _, to := range p.labels[begin:end] {
			counts[from][to]++
			from = to
		}
		begin = end
	}
	return counts
}

// modelOf learns a model from a path. Each state also gets some of all the data and of every move, by a random amount, because
// EM is slow to bring back what a model nearly rules out.
func (s *seeder) modelOf(rng *rand.Rand, runner *engine.Runner, p *path) (*engine.Model, error) {
	evening := math.Pow(rng.Float64(), 2)
	n := len(p.parents)
	rows := s.moveCounts(p)[:n]
	for i, row := range rows {
		leaving := floats.Sum(row) - row[i]
		floats.AddConst((0.5+(0.02+evening)*leaving)/float64(n), row)
		floats.Scale(1/floats.Sum(row), row)
	}
	blocks, err := pickStates(p.model, p.parents)
	if err != nil {
		return nil, err
	}
	blend := 0.3 / float64(len(p.labels))
	if s.discrete {
		blend += (0.003 + evening/2) / float64(n)
	}
	return s.taught(runner, p.model.With(prob.Uniform(n), transition.FromRows(rows), blocks), p.labels, blend), nil
}

// taught gives a model the emissions of labelled steps. A label below zero is unknown. Every step also counts for
// every state, with the weight blend.
func (s *seeder) taught(runner *engine.Runner, m *engine.Model, labels []int32, blend float64) *engine.Model {
	var stats engine.Stats
	if s.patterns == nil {
		stats = runner.Assign(m, s.data, labels, blend)
	} else {
		weights := make([]float64, 0, len(s.patterns.counts)*m.States)
		for _, count := range s.patterns.counts {
			for range m.States {
				weights = append(weights, blend*count)
			}
		}
		for t, pattern := range s.patterns.codes.Data.Symbols.Codes {
			if labels[t] != series.Missing {
				weights[int(pattern)*m.States+int(labels[t])]++
			}
		}
		stats = make(engine.Stats, m.StatsSize())
		s.patterns.accumulate(m, weights, stats)
	}
	next, _ := m.Update(stats, s.profiles)
	return m.With(m.Start, m.Moves, next.Blocks)
}
