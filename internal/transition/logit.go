package transition

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/covariate"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// A Logit makes the moves into a row depend on its features. The log-odds of a move are the log of its
// typical probability, plus each feature times its effect. A zero stays zero.
type Logit struct {
	Design  *covariate.Design
	Effects []float64 // feature × slot, from feature 1 on
	typical *Matrix   // dense
	weights []float64 // for kernel.Linear: every feature's, with the logs as those of the constant
}

// NewLogit returns moves that are the matrix where all features are zero. Nil effects are zeros.
func NewLogit(typical *Matrix, design *covariate.Design, effects []float64) *Logit {
	slots, d := typical.States*typical.States, design.Features()
	l := &Logit{design, make([]float64, (d-1)*slots), typical.dense(), kernel.NewMatrix(d, slots)}
	for slot, p := range l.typical.Probs {
		weights := l.weights[kernel.At(slot, d):]
		weights[0] = prob.Log(p)
		if p == 0 || effects == nil {
			continue
		}
		for f := 1; f < d; f++ {
			at := (f-1)*slots + slot
			l.Effects[at] = effects[at]
			weights[f*kernel.Lanes] = effects[at]
		}
	}
	return l
}

// Fields implements Moves.
func (l *Logit) Fields() []series.Field { return l.Design.Fields }

// Typical implements Moves.
func (l *Logit) Typical() *Matrix { return l.typical }

// WithTypical implements Moves.
func (l *Logit) WithTypical(m *Matrix) Moves { return NewLogit(m, l.Design, nil) }

// Permuted implements Moves.
func (l *Logit) Permuted(order []int) Moves {
	return NewLogit(l.typical.Permuted(order).Typical(), l.Design, permuteTables(l.Effects, order))
}

// Into implements Moves.
func (l *Logit) Into(numbers []float64, codes []int32) *Matrix {
	features := l.Design.Row(make([]float64, 0, l.Design.Features()), numbers, codes)
	logs := make([]float64, len(l.typical.Probs))
	for slot := range logs {
		weights := l.weights[kernel.At(slot, len(features)):]
		for f, z := range features {
			logs[slot] += z * weights[f*kernel.Lanes]
		}
	}
	for row := range slices.Chunk(logs, l.typical.States) {
		floats.AddConst(-slices.Max(row), row) // first, so that a huge logit cannot round the sum's log away
		floats.AddConst(-prob.LogSum(row), row)
	}
	return fromLogs(l.typical.States, logs)
}

// Probs implements Varying.
func (l *Logit) Probs(t *emission.Tile, s *Scratch, out []float64) {
	l.logits(t, s, out)
	kernel.Softmax(out, l.typical.States)
}

// LogProbs implements Varying.
func (l *Logit) LogProbs(t *emission.Tile, s *Scratch, out []float64) {
	l.logits(t, s, out)
	kernel.LogSoftmax(out, l.typical.States)
}

func (l *Logit) logits(t *emission.Tile, s *Scratch, out []float64) {
	kernel.Linear(out, l.features(t, s), l.weights, t.Rows, l.Design.Features(), len(l.typical.Probs))
}

func (l *Logit) features(t *emission.Tile, s *Scratch) []float64 {
	s.features = kernel.Resize(s.features, t.Cells()*l.Design.Features())
	l.Design.Tile(s.features, t.Numbers, t.Stride, t.Codes, t.Rows)
	return s.features
}

// Parameters implements Moves, with the typical matrix's and then the effects.
func (l *Logit) Parameters() (values, scales []float64) {
	values, scales = l.typical.Parameters()
	slots := len(values)
	for at := range l.Effects {
		scales = append(scales, scales[at%slots]/l.Design.Spreads[1+at/slots])
	}
	return append(values, l.Effects...), scales
}

// WithParameters implements Moves.
func (l *Logit) WithParameters(values []float64) Moves {
	// A move that is all but impossible at the centre may be common elsewhere, so the floor is far lower than a matrix's.
	const lowestLog = -600
	typical := l.typical.Rebuilt(values, func(row, logs, _ []float64) {
		total := prob.LogSum(logs)
		for j, log := range logs {
			if !math.IsInf(log, -1) {
				row[j] = math.Exp(max(log-total, lowestLog))
			}
		}
	})
	n := typical.States
	effects := slices.Clone(values[n*n:])
	for at := 0; at < len(effects); at += n {
		row := effects[at:][:n]
		reference := row[l.reference(at/n%n)]
		for j := range row {
			row[j] = min(max(row[j]-reference, -covariate.Largest), covariate.Largest)
		}
	}
	return NewLogit(typical, l.Design, effects)
}

// reference is the move whose effects learning keeps at zero: staying, or else the first that is allowed.
func (l *Logit) reference(from int) int {
	begin, end := l.typical.Slots(from)
	row := l.typical.Probs[begin:end]
	if row[from] > 0 {
		return from
	}
	return slices.IndexFunc(row, func(p float64) bool { return p > 0 })
}

// FreeGroups implements Moves. Each feature has those of the typical matrix.
func (l *Logit) FreeGroups() (groups [][]int) {
	typical := l.typical.FreeGroups()
	for f := range l.Design.Features() {
		for _, group := range typical {
			groups = append(groups, []int{f*len(l.typical.Probs) + group[0]})
		}
	}
	return groups
}

// Freedom implements Moves.
func (l *Logit) Freedom() int { return l.typical.Freedom() * l.Design.Features() }
