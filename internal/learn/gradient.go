package learn

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
)

// ErrNotFinite reports parameters at which the objective or its gradient overflows.
var ErrNotFinite = errors.New("the log-likelihood or its gradient is not finite at these values; take values nearer the model's")

// An Objective is the log-likelihood plus the log of the prior, as a function of a fixed list of free
// parameters. Its methods take offsets: how far each of those is from its value in the model.
type Objective struct {
	solver
	model  *engine.Model // guided
	vector vector
	groups [][]int // for each free parameter, the values of the vector that move with it
	isLog  []bool  // for each value of the vector, whether it is the log of a positive parameter
}

// Objective gives that of all the data, for the models that the rules allow around this one.
func (f *Fitter) Objective(m *engine.Model, rules Rules) (*Objective, error) {
	guided, err := rules.Guided(m)
	if err != nil {
		return nil, err
	}
	return f.objectiveAround(guided, rules), nil
}

func (f *Fitter) objectiveAround(guided *engine.Model, rules Rules) *Objective {
	f.rules = rules
	v := vectorOf(guided)
	return &Objective{solver: f.allData(), model: guided, vector: v, groups: rules.freeGroups(guided), isLog: v.logs(guided)}
}

// Names names the free parameters. One that several states share has the name of the first.
func (o *Objective) Names(states []string) []string {
	return firstOfEach(o.groups, vectorNames(o.model, states))
}

// Values gives the free parameters of the model.
func (o *Objective) Values() []float64 { return firstOfEach(o.groups, o.vector.values) }

func firstOfEach[T any](groups [][]int, all []T) []T {
	firsts := make([]T, len(groups))
	for k, group := range groups {
		firsts[k] = all[group[0]]
	}
	return firsts
}

// Model gives the model at some offsets, free of the rules.
func (o *Objective) Model(offsets []float64) (*engine.Model, error) {
	m, err := o.guidedAt(offsets)
	if err != nil {
		return nil, err
	}
	return unguided(m), nil
}

func (o *Objective) guidedAt(offsets []float64) (*engine.Model, error) {
	values := slices.Clone(o.vector.values)
	for k, offset := range offsets {
		for _, at := range o.groups[k] {
			values[at] += offset
		}
	}
	m, err := o.vector.model(o.model, values)
	if err != nil {
		return nil, err
	}
	return o.rules.constrained(m, o.model), nil
}

// Gradient gives the objective and its gradient at some offsets, from one E-step on all threads.
func (o *Objective) Gradient(offsets []float64) (value float64, gradient []float64, err error) {
	m, err := o.guidedAt(offsets)
	if err != nil {
		return 0, nil, err
	}
	value, gradient, err = o.differentiate(o.runner, m)
	if err != nil {
		return 0, nil, err
	}
	// A family stops a positive parameter at its bounds, as Student's does the degrees of freedom.
	// The objective is flat beyond them.
	const rounding = 1e-9
	taken := vectorOf(m).values
	for k, offset := range offsets {
		at := o.groups[k][0]
		if o.isLog[at] && math.Abs(o.vector.values[at]+offset-taken[at]) > rounding {
			gradient[k] = 0
		}
	}
	return value, gradient, nil
}

// differentiate uses Fisher's identity: the gradient of the log-likelihood is that of the expected
// log-likelihood of the data and the states together, with the expectation held as it is.
func (o *Objective) differentiate(runner *engine.Runner, m *engine.Model) (value float64, gradient []float64, err error) {
	expected, err := o.source.Expect(runner, m, Request{Rules: o.rules.Blocks, Gradient: true})
	if err != nil {
		return 0, nil, err
	}
	inVector := o.rules.gradient(expected.Model, expected.Stats)
	gradient = make([]float64, len(o.groups))
	for k, group := range o.groups {
		for _, at := range group {
			gradient[k] += inVector[at]
		}
	}
	value = expected.LogLik + o.rules.logPrior(m)
	if !isFinite(value + floats.Norm(gradient, 1)) {
		return 0, nil, ErrNotFinite
	}
	return value, gradient, nil
}

// gradient is that of the objective in the values of m's vector. m has differentiable blocks.
func (r *Rules) gradient(m *engine.Model, stats engine.Stats) []float64 {
	starts, moves, blocks := m.Split(stats)
	starts = slices.Clone(starts)
	for j, count := range r.StartCounts {
		if m.Start[j] > 0 {
			starts[j] += count
		}
	}
	ofStart := make([]float64, m.States)
	floats.AddScaledTo(ofStart, starts, -floats.Sum(starts), m.Start)

	typical := m.Moves.Typical()
	ofMoves := m.Moves.Gradient(moves)
	ofTypical := ofMoves[:len(typical.Probs)]
	if r.MoveCount != nil {
		floats.Add(ofTypical, typical.Gradient(r.moveCounts(typical)))
	}
	if r.Start == Stationary && !r.HoldMoves {
		floats.Add(ofTypical, typical.StationaryGradient(starts))
	}

	gradient := slices.Concat(ofStart, ofMoves)
	for _, block := range m.Blocks {
		size := block.StatsSize()
		gradient = append(gradient, emission.Differentiate(block, m.States).Gradient(blocks[:size])...)
		blocks = blocks[size:]
	}
	return gradient
}
