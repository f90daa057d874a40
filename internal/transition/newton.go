package transition

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
)

// A logit's statistics are its gradient and curvature: for each state that is left, each of
// kernel.Curvature's values times each product of two features.

// LogitStatsSize is the length of those for so many states and features.
func LogitStatsSize(states, features int) int {
	return states * kernel.CurvatureSize(states) * features * features
}

// StatsSize is the length of the statistics that the matrix needs beside the counts of its moves.
func (m *Matrix) StatsSize() int {
	if m.Logit == nil {
		return 0
	}
	return LogitStatsSize(m.States, m.Logit.Features())
}

// An Accumulator holds the working memory for a logit's statistics.
type Accumulator struct{ derivatives, products []float64 }

// Add takes in some rows of three tiles: the expected counts of the moves, their probabilities, and
// the features that gave those.
func (a *Accumulator) Add(m *Matrix, stats, counts, probs, features []float64, rows int) {
	const cached = 4096 // rows of eight values
	n, d := m.States, m.Logit.Features()
	size := n * kernel.CurvatureSize(n)
	for first, lot := 0, max(4, cached/(size+d*d)); first < rows; first += lot {
		cells := min(lot, rows-first) * kernel.Lanes
		part := func(tile []float64, values int) []float64 { return tile[first*kernel.Lanes*values:][:cells*values] }
		a.derivatives = kernel.Resize(a.derivatives, cells*size)
		a.products = kernel.Resize(a.products, cells*d*d)
		kernel.Curvature(a.derivatives, part(counts, n*n), part(probs, n*n), n)
		kernel.Outer(a.products, part(features, d), part(features, d), d)
		kernel.Dot(stats[:size*d*d], a.derivatives, a.products, cells/kernel.Lanes, size, d*d, size, d*d)
	}
}

// AddStep is Add for the counts of one step.
func (a *Accumulator) AddStep(m *Matrix, stats, counts, features []float64) {
	cell := func(values []float64) []float64 {
		tile := make([]float64, len(values)*kernel.Lanes)
		for i, v := range values {
			tile[i*kernel.Lanes] = v
		}
		return tile
	}
	a.Add(m, stats, cell(counts), cell(m.Given(features).Probs), cell(features), 1)
}

// Update returns a matrix that better explains the expected counts of its moves. For a logit that is
// one step of Newton's method, which can overshoot.
func (m *Matrix) Update(counts, stats []float64) *Matrix {
	if m.Logit == nil {
		return m.Rebuilt(counts, prob.Estimate)
	}
	values, _ := m.Parameters()
	for from := range m.States {
		s := m.system(from, counts, stats)
		for at, change := range s.step() {
			f := at % s.features
			values[f*len(m.Probs)+from*m.States+s.targets[at/s.features]] += change / m.Logit.Spreads[f]
		}
	}
	return m.WithParameters(values)
}

// A system is the derivatives for one state's moves, by target and then feature, with each feature in
// units of its spread. It leaves out the commonest move, against which the others are odds.
type system struct {
	targets   []int
	features  int
	gradient  []float64
	curvature *mat.SymDense
}

func (m *Matrix) system(from int, counts, stats []float64) system {
	n, d, spreads := m.States, m.Logit.Features(), m.Logit.Spreads
	s, counts := system{features: d}, counts[from*n:][:n]
	for to := range m.Row(from) {
		if to != floats.MaxIdx(counts) && floats.Sum(counts) >= prob.NoData {
			s.targets = append(s.targets, to)
		}
	}
	if s.targets == nil {
		return s
	}
	// sum gives the gradient for j if k is -1, and otherwise the curvature between j and k.
	sum := func(j, k, a, b int) float64 {
		value := from*kernel.CurvatureSize(n) + kernel.CurvatureSize(max(j, k)) + 1 + min(j, k)
		return stats[(value*d+a)*d+b] / spreads[a] / spreads[b]
	}
	s.gradient = make([]float64, len(s.targets)*d)
	s.curvature = mat.NewSymDense(len(s.targets)*d, nil)
	for row := range s.gradient {
		j, a := s.targets[row/d], row%d
		s.gradient[row] = sum(j, -1, a, 0)
		for column := range row + 1 {
			k, b, own := s.targets[column/d], column%d, 0.0
			for other := range n {
				if other != j && k == j {
					own += sum(j, other, a, b)
				} else if other != j && k == other {
					own -= sum(j, other, a, b)
				}
			}
			s.curvature.SetSym(row, column, own)
		}
	}
	return s
}

// step is damped by the gradient itself. So it stays short where the curvature says little, and is
// Newton's own at the top.
func (s system) step() []float64 {
	const longest, rounding = 3, 1e-10
	for i, slope := range s.gradient {
		s.curvature.SetSym(i, i, s.curvature.At(i, i)*(1+rounding)+math.Abs(slope)/longest+rounding)
	}
	var factors mat.Cholesky
	var step mat.VecDense
	if s.targets == nil || !factors.Factorize(s.curvature) {
		return nil
	}
	_ = factors.SolveVecTo(&step, mat.NewVecDense(len(s.gradient), s.gradient)) // it only remarks on the condition
	if step.IsEmpty() || slices.ContainsFunc(step.RawVector().Data, func(v float64) bool { return !(math.Abs(v) < math.MaxFloat64) }) {
		return nil
	}
	return step.RawVector().Data
}

// Separated lists the states whose moves the features predict perfectly: an effect is large, and the
// data would be as content with any larger one.
func (m *Matrix) Separated(counts, stats []float64) (states []int) {
	const large, vague = 5, 30 // an effect, and its standard error, over one spread
	for from := 0; m.Logit != nil && from < m.States; from++ {
		s := m.system(from, counts, stats)
		if s.targets == nil {
			continue
		}
		for i := range s.gradient {
			s.curvature.SetSym(i, i, s.curvature.At(i, i)+1e-9)
		}
		var variances mat.Dense
		_ = variances.Inverse(s.curvature) // as above
		own, separated := from*m.States, false
		for i := range s.gradient {
			if f, slot := i%s.features, own+s.targets[i/s.features]; f > 0 && counts[slot] > 0.5 {
				effects := m.Logit.Effects[(f-1)*len(m.Probs):]
				effect := (effects[slot] - effects[own+floats.MaxIdx(counts[own:][:m.States])]) * m.Logit.Spreads[f]
				separated = separated || math.Abs(effect) > large && variances.At(i, i) > vague*vague
			}
		}
		if separated {
			states = append(states, from)
		}
	}
	return states
}
