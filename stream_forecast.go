package trellis

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// A Forecast is what is expected of one future step. Numbers and Symbols follow [Model.Schema].
type Forecast struct {
	Ahead   int       // 1 is the step after the data
	Probs   []float64 // of each state
	Numbers []Expectation
	Symbols [][]float64 // the probability of each symbol
}

// An Expectation is the mean and some quantiles of a number. NaN stands for one that the family does
// not define. For an angle the mean is the mean direction.
type Expectation struct {
	Mean      float64
	Quantiles []float64
}

// Forecast yields the next steps of one of the stream's sequences, without end. levels are those of
// the quantiles, each between 0 and 1.
//
// All is exact but the quantiles of an autoregressive column, which come from 4,000 seeded simulations.
func (s *Stream) Forecast(sequence string, levels ...float64) (iter.Seq[Forecast], error) {
	if covariates := given(&s.model.core.Schema); covariates != nil {
		return nil, optionf("the model depends on %s, whose future is unknown; add rows that have only the covariates, and filter them", series.List(covariates))
	}
	id, found := s.tracker.Find(sequence)
	if !found {
		return nil, series.ShapeError("the stream has no sequence " + series.Quote(sequence))
	}
	if slices.ContainsFunc(levels, func(p float64) bool { return !(p > 0 && p < 1) }) {
		return nil, OptionError(fmt.Sprintf("the quantiles are %v, and each must lie between 0 and 1", levels))
	}
	m, history := s.model, stream.NewHistory(&s.model.core.Schema)
	next := s.tracker.Prediction(id, m.core.Moves.Typical())
	past := slices.Clone(s.tracker.Past[id*history.Size():][:history.Size()])
	return func(yield func(Forecast) bool) {
		f := &forecaster{model: m, levels: levels, probs: next, past: past, width: history.Width, lags: map[int][][]float64{}}
		for i := 0; len(past) > 0 && len(levels) > 0 && i < simulations; i++ {
			f.samplers = append(f.samplers, m.resumed(rand.New(rand.NewPCG(1, uint64(i))), next, past))
		}
		for ahead := 1; yield(f.step(ahead)); {
			ahead++
		}
	}, nil
}

const simulations = 4000

type forecaster struct {
	model  *Model
	levels []float64
	probs  []float64
	// For autoregressive columns. lags[column][k][j] is E[its value k+1 steps back, if the state is j, else 0].
	past     []float64
	width    int // of a step in past
	lags     map[int][][]float64
	samplers []*Sampler
}

func (f *forecaster) advanced(now []float64) []float64 {
	next := make([]float64, len(now))
	f.model.core.Moves.Typical().Advance(next, now)
	return next
}

func (f *forecaster) step(ahead int) Forecast {
	out := Forecast{Ahead: ahead, Probs: slices.Clone(f.probs)}
	simulated := make([][]float64, f.width)
	for _, sampler := range f.samplers {
		data, _ := sampler.Next(1)
		for i, x := range data.Numbers.Values {
			simulated[i] = append(simulated[i], x)
		}
	}
	for _, block := range f.model.core.Blocks {
		first := len(out.Numbers)
		for i, field := range block.Fields() {
			switch column := len(out.Numbers); {
			case field.Symbols != nil:
				out.Symbols = append(out.Symbols, f.symbols(block, i, len(field.Symbols)))
			case field.Lag == 0:
				e := Expectation{math.NaN(), slices.Repeat([]float64{math.NaN()}, len(f.levels))}
				if b, ok := block.(emission.Marginals); ok {
					e = f.mixed(b, i, field.Domain)
				} else if b, ok := block.(emission.Autoregression); ok {
					f.regress(&e, b, column-first, column, simulated[column])
				}
				out.Numbers = append(out.Numbers, e)
			}
		}
	}
	f.probs = f.advanced(f.probs)
	return out
}

func (f *forecaster) symbols(block emission.Block, field, symbols int) []float64 {
	b, ok := block.(emission.Outcomes)
	if !ok {
		return slices.Repeat([]float64{math.NaN()}, symbols)
	}
	p := make([]float64, symbols)
	for j, weight := range f.probs {
		floats.AddScaled(p, weight, b.Outcomes(j, field))
	}
	return p
}

// mixed describes the mixture of the states' distributions.
func (f *forecaster) mixed(block emission.Marginals, field int, domain *series.Domain) Expectation {
	var parts []emission.Marginal
	var weights []float64
	var e Expectation
	var east, north float64
	radians := 0.0 // in one unit of an angle
	for j, weight := range f.probs {
		if weight > 0 {
			part := block.Marginal(j, field)
			parts = append(parts, part)
			weights = append(weights, weight)
			e.Mean += weight * part.Mean()
			if angle, ok := part.(emission.Direction); ok {
				radians = 2 * math.Pi / emission.Turn(angle)
				sin, cos := math.Sincos(part.Mean() * radians)
				east += weight * angle.Resultant() * cos
				north += weight * angle.Resultant() * sin
			}
		}
	}
	if radians > 0 {
		e.Mean = math.Atan2(north, east) / radians
	}
	for _, level := range f.levels {
		e.Quantiles = append(e.Quantiles, prob.Quantile(level, domain != nil && domain.Whole, func(x float64) (p float64) {
			for k, part := range parts {
				p += weights[k] * part.CDF(x)
			}
			return p
		}))
	}
	return e
}

// regress takes an autoregressive column one step on. Its mean is linear in the lags, state by state.
// It stays undefined if the data end in a gap.
func (f *forecaster) regress(e *Expectation, block emission.Autoregression, own, column int, simulated []float64) {
	_, coefficients, _ := block.Recurrence(0, own)
	for k := len(f.lags[column]); k < len(coefficients); k++ {
		f.lags[column] = append(f.lags[column], floats.ScaleTo(make([]float64, len(f.probs)), f.past[k*f.width+column], f.probs))
	}
	lags, now := f.lags[column], make([]float64, len(f.probs))
	for j, weight := range f.probs {
		intercept, coefficients, _ := block.Recurrence(j, own)
		now[j] = weight * intercept
		for k, c := range coefficients {
			now[j] += c * lags[k][j]
		}
	}
	copy(lags[1:], lags)
	lags[0] = now
	for k := range lags {
		lags[k] = f.advanced(lags[k])
	}
	slices.Sort(simulated)
	e.Mean = floats.Sum(now)
	for q := 0; q < len(f.levels) && !math.IsNaN(e.Mean); q++ {
		e.Quantiles[q] = stat.Quantile(f.levels[q], stat.Empirical, simulated, nil)
	}
}
