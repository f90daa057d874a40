package transition

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
)

// After the counts, a logit's statistics are its gradient and curvature: for each state that is left, each
// of kernel.Curvature's values times each product of two features.

// LogitStatsSize is the length of those for so many states and features.
func LogitStatsSize(states, features int) int {
	return states * kernel.CurvatureSize(states) * features * features
}

// StatsSize implements Moves.
func (l *Logit) StatsSize() int {
	return len(l.typical.Probs) + LogitStatsSize(l.typical.States, l.Design.Features())
}

// Accumulate implements Varying.
func (l *Logit) Accumulate(t *emission.Tile, s *Scratch, counts, probs, stats []float64) {
	l.addDerivatives(s, l.features(t, s), counts, probs, stats)
}

func (l *Logit) addDerivatives(s *Scratch, features, counts, probs, stats []float64) {
	const cached = 4096 // rows of eight values
	n, d := l.typical.States, l.Design.Features()
	size, allCells := n*kernel.CurvatureSize(n), len(features)/d
	partCells := max(4, cached/(size+d*d)) * kernel.Lanes
	for first := 0; first < allCells; first += partCells {
		cells := min(partCells, allCells-first)
		part := func(tile []float64, values int) []float64 { return tile[first*values:][:cells*values] }
		s.derivatives = kernel.Resize(s.derivatives, cells*size)
		s.products = kernel.Resize(s.products, cells*d*d)
		kernel.Curvature(s.derivatives, part(counts, n*n), part(probs, n*n), n)
		kernel.Outer(s.products, part(features, d), part(features, d), d)
		kernel.Dot(stats[n*n:][:size*d*d], s.derivatives, s.products, cells/kernel.Lanes, size, d*d, size, d*d)
	}
}

// AddPriorCounts implements Moves. No count may be negative.
func (l *Logit) AddPriorCounts(stats, counts []float64) {
	oneCell := func(values []float64) []float64 {
		tile := make([]float64, len(values)*kernel.Lanes)
		for i, v := range values {
			tile[i*kernel.Lanes] = v
		}
		return tile
	}
	features := make([]float64, l.Design.Features())
	features[0] = 1
	l.typical.AddPriorCounts(stats, counts)
	l.addDerivatives(&Scratch{}, oneCell(features), oneCell(counts), oneCell(l.typical.Probs), stats)
}

// derivative reads the statistics of the moves out of a state, for the features a and b: the gradient
// for the move to j if k is -1, and otherwise the curvature between those to j and to k.
func (l *Logit) derivative(stats []float64, from, j, k, a, b int) float64 {
	n, d := l.typical.States, l.Design.Features()
	value := from*kernel.CurvatureSize(n) + kernel.CurvatureSize(max(j, k)) + 1 + min(j, k)
	return stats[n*n+(value*d+a)*d+b]
}

// Gradient implements Moves.
func (l *Logit) Gradient(stats []float64) (gradient []float64) {
	n := l.typical.States
	for f := range l.Design.Features() {
		for slot := range n * n {
			gradient = append(gradient, l.derivative(stats, slot/n, slot%n, -1, f, 0))
		}
	}
	return gradient
}

// Update implements Moves, with one step of Newton's method, which can overshoot.
func (l *Logit) Update(stats []float64) Moves {
	n := l.typical.States
	values, _ := l.Parameters()
	for from := range n {
		s := l.system(from, stats)
		for at, change := range s.step() {
			f, to := at%s.features, s.targets[at/s.features]
			values[(f*n+from)*n+to] += change / l.Design.Spreads[f]
		}
	}
	return l.WithParameters(values)
}

// A system is the derivatives for one state's moves, by target and then feature, with each feature in
// units of its spread. It leaves out the commonest move, against which the others are odds.
type system struct {
	targets   []int
	features  int
	gradient  []float64
	curvature *mat.SymDense
}

func (l *Logit) system(from int, stats []float64) system {
	n, d, spreads := l.typical.States, l.Design.Features(), l.Design.Spreads
	s, counts := system{features: d}, stats[from*n:][:n]
	for to := range l.typical.Row(from) {
		if to != floats.MaxIdx(counts) && floats.Sum(counts) >= prob.NoData {
			s.targets = append(s.targets, to)
		}
	}
	if s.targets == nil {
		return s
	}
	sum := func(j, k, a, b int) float64 { return l.derivative(stats, from, j, k, a, b) / spreads[a] / spreads[b] }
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

// Separated implements Moves. Such a state has an effect that is large, and the data would be as content with any larger one.
func (l *Logit) Separated(stats []float64) (states []int) {
	for from := range l.typical.States {
		if l.isSeparated(from, stats) {
			states = append(states, from)
		}
	}
	return states
}

func (l *Logit) isSeparated(from int, stats []float64) bool {
	const large, vague = 5, 30 // an effect, and its standard error, over one spread
	n, s := l.typical.States, l.system(from, stats)
	if s.targets == nil {
		return false
	}
	for i := range s.gradient {
		s.curvature.SetSym(i, i, s.curvature.At(i, i)+1e-9)
	}
	var variances mat.Dense
	_ = variances.Inverse(s.curvature) // it only remarks on the condition
	counts := stats[from*n:][:n]
	for i := range s.gradient {
		f, to := i%s.features, s.targets[i/s.features]
		if f == 0 || counts[to] <= 0.5 {
			continue
		}
		effects := l.Effects[((f-1)*n+from)*n:]
		effect := (effects[to] - effects[floats.MaxIdx(counts)]) * l.Design.Spreads[f]
		if math.Abs(effect) > large && variances.At(i, i) > vague*vague {
			return true
		}
	}
	return false
}
