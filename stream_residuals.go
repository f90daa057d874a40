package trellis

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/parallel"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// ErrNoResiduals refuses a model that has no [Model.ResidualColumns].
var ErrNoResiduals = errors.New("pseudo-residuals need a column of numbers with a distribution of its own, and this model has none: symbols have no order; check it by each row's surprise instead")

// ResidualColumns names the columns that have pseudo-residuals: the numbers whose family has a CDF.
func (m *Model) ResidualColumns() (names []string) {
	for _, c := range m.residualColumns() {
		names = append(names, c.Name)
	}
	return names
}

// Residuals takes the next batch in, and gives its normal pseudo-residuals: rows × [Model.ResidualColumns].
//
// Each is the standard normal quantile of P(the column is at most this value | the earlier rows). Under
// the true model those of one column are independent and standard normal. A value that has a probability
// of its own, as a count has, takes the middle of it. A missing value, or one that lacks a lag, gives NaN,
// and so does an angle of half a turn, which is the least and the greatest at once.
// All others are finite: they stop at ±37, and at +8.2 where the family is not normal.
func (s *Stream) Residuals(batch *series.Batch) ([]float64, error) {
	columns := s.model.residualColumns()
	if len(columns) == 0 {
		return nil, ErrNoResiduals
	}
	block, err := s.tracker.Admit(batch, &s.model.core.Schema)
	if err != nil {
		return nil, err
	}
	priors, err := s.priors(block)
	if err != nil {
		return nil, err
	}
	const share = 1024
	rows, n := batch.Steps(), len(s.model.states)
	out := make([]float64, rows*len(columns))
	parallel.For(parallel.Threads(s.tracker.Runner.Threads), (rows+share-1)/share, func(_, part int) {
		for row := part * share; row < min(rows, (part+1)*share); row++ {
			step := block.Data.Slice(row, row+1)
			for i := range columns {
				out[row*len(columns)+i] = columns[i].residual(priors[row*n:][:n], step.Numbers.Values, step.Symbols.Codes)
			}
		}
	})
	return stream.Scatter(out, block.Order), nil
}

// priors takes a block in, and gives P(state | the earlier rows) for each of its rows.
func (s *Stream) priors(block *stream.Block) ([]float64, error) {
	m, begin := s.model.core, 0
	priors := make([]float64, block.Data.Steps()*m.States)
	for piece, id := range block.IDs {
		first := m.Start
		if block.Offsets[piece] > 0 {
			first = s.tracker.Prediction(int(id), m.MovesInto(block.Data, begin))
		}
		copy(priors[begin*m.States:], first)
		begin += block.Data.Lengths[piece]
	}
	filtered, err := s.tracker.Run(engine.Filter, block, false)
	if err != nil {
		return nil, err
	}
	begin = 0
	for _, end := range block.Data.Ends(nil) {
		for row := begin + 1; row < end; row++ {
			m.MovesInto(block.Data, row).Advance(priors[row*m.States:][:m.States], filtered.Probs[(row-1)*m.States:][:m.States])
		}
		begin = end
	}
	return priors, nil
}

// A residualColumn is a number whose distribution is known in each state.
type residualColumn struct {
	series.Field
	at int // among the numbers of a row
	// law is the distribution in a state, given a row. It is nil if the row lacks something.
	law func(state int, numbers []float64, codes []int32) emission.Marginal
}

func (m *Model) residualColumns() (columns []residualColumn) {
	var before series.Schema
	for _, block := range m.core.Blocks {
		firstNumber, firstCode := len(before.Numbers), len(before.Symbols)
		for i, field := range block.Fields() {
			c := residualColumn{Field: field, at: len(before.Numbers)}
			before.Add(field)
			if field.Symbols != nil || !field.Modelled() {
				continue
			}
			switch b := block.(type) {
			case emission.Conditionals:
				c.law = func(state int, numbers []float64, codes []int32) emission.Marginal {
					return b.Conditional(state, i, numbers[firstNumber:], codes[firstCode:])
				}
			case emission.Marginals:
				laws := make([]emission.Marginal, len(m.states))
				for state := range laws {
					laws[state] = b.Marginal(state, i)
				}
				c.law = func(state int, _ []float64, _ []int32) emission.Marginal { return laws[state] }
			default:
				continue
			}
			columns = append(columns, c)
		}
	}
	return columns
}

func (c *residualColumn) residual(priors, numbers []float64, codes []int32) float64 {
	x := numbers[c.at]
	if math.IsNaN(x) {
		return x
	}
	var below, above float64
	for state, prior := range priors {
		if prior == 0 {
			continue
		}
		law := c.law(state, numbers, codes)
		if law == nil {
			return math.NaN()
		}
		lower, upper := tails(law, c.Domain, x)
		below, above = below+prior*lower, above+prior*upper
	}
	// The smaller tail is the one that has its digits.
	const leastTail = 1e-300
	return math.Copysign(mathext.NormalQuantile(max(min(below, above), leastTail)), below-above)
}

// tails gives the probabilities of less than x and of more, each with half that of x itself.
func tails(law emission.Marginal, domain *series.Domain, x float64) (lower, upper float64) {
	switch law := law.(type) {
	case distuv.Normal:
		far := math.Erfc(math.Abs(x-law.Mu)/law.Sigma/math.Sqrt2) / 2
		if x < law.Mu {
			return far, 1 - far
		}
		return 1 - far, far
	case emission.Direction:
		turn := emission.Turn(law)
		x = math.Remainder(x, turn)
		if turn/2-math.Abs(x) < 1e-12 {
			return math.NaN(), math.NaN()
		}
	}
	lower = law.CDF(x)
	switch {
	case domain != nil && x == domain.Min:
		lower /= 2
	case domain != nil && domain.Whole:
		lower = (law.CDF(x-1) + lower) / 2
	}
	const resolution = 0x1p-53 // of a CDF near 1
	return lower, max(1-lower, resolution)
}
