package emission

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/series"
)

// LogNormal is for positive numbers whose natural logs are normal. Its columns are independent.
type LogNormal struct {
	Columns []string    `json:"columns"`
	MeanLog [][]float64 `json:"meanlog"` // state × column
	SDLog   [][]float64 `json:"sdlog"`   // state × column
}

func init() {
	Register(Family{
		Name:  "lognormal",
		Empty: func() Spec { return &LogNormal{} },
		Blank: func(r Request) (Spec, error) {
			return LogNormal{r.columns(), r.each(logCentreOf), r.each(logSpreadOf)}, r.varying()
		},
		Worth: normalWorth(logCentreOf, logSpreadOf),
	})
}

func logCentreOf(p series.Profile) float64 { return math.Log(max(p.Centre, tiny)) }

// logSpreadOf is about the spread of a column's logs.
func logSpreadOf(p series.Profile) float64 {
	return clamp(math.Log1p(p.Spread/max(p.Centre, tiny)), tiny, huge)
}

var positiveNumbers = &series.Domain{Min: math.SmallestNonzeroFloat64, Max: math.MaxFloat64, Wants: "a finite number above 0"}

// Family implements [Spec].
func (LogNormal) Family() string { return "lognormal" }

// Build implements [Spec].
func (s LogNormal) Build(states int) (Block, error) {
	fields, err := numberFields(s.Columns, positiveNumbers)
	if err != nil {
		return nil, err
	}
	means, err := flatten("meanlog", s.MeanLog, states, "state", len(fields), moderate)
	if err != nil {
		return nil, err
	}
	sds, err := flatten("sdlog", s.SDLog, states, "state", len(fields), positive)
	if err != nil {
		return nil, err
	}
	return logNormal{newDiagonal(fields, false, means, sds)}, nil
}

// logNormal is a Gaussian block that is shown the logs of the numbers.
type logNormal struct{ *diagonal }

func (b logNormal) LogDensitiesOf(numbers []float64, out *[lanes]float64) {
	logs := make([]float64, 0, lanes)
	sum := 0.0
	for _, x := range numbers {
		logX := logOf(x)
		logs = append(logs, logX)
		sum += logX
	}
	b.diagonal.LogDensitiesOf(logs, out)
	for j := range out {
		out[j] -= sum
	}
}

func (b logNormal) Spec() Spec {
	return LogNormal{namesOf(b.fields), rowsOf(b.means, len(b.fields)), rowsOf(b.sds, len(b.fields))}
}

func (b logNormal) Describe(state int) string { return "in logs, " + b.diagonal.Describe(state) }

// logs gives a tile of the logs of the numbers.
func (b logNormal) logs(t *Tile) *Tile {
	d := len(b.fields)
	logs := t.buffer(d)
	t.copyNumbers(logs, d)
	if !t.Gaps {
		logRows(logs)
		return t.derive(logs, d)
	}
	// The kernel takes no NaN, so 1 stands in for a missing number.
	for c, x := range logs {
		if math.IsNaN(x) {
			logs[c] = 1
		}
	}
	logRows(logs)
	for at := range t.Rows * d {
		for l, x := range t.field(at/d, at%d) {
			row(logs, at)[l] += 0 * x // this is NaN where x is
		}
	}
	return t.derive(logs, d)
}

func (b logNormal) LogDensities(t *Tile, out []float64) {
	defer t.release(t.mark())
	logs := b.logs(t)
	b.diagonal.LogDensities(logs, out)
	for r := range t.Rows {
		var jacobian [lanes]float64
		for i := range b.fields {
			for l, v := range logs.field(r, i) {
				if !math.IsNaN(v) {
					jacobian[l] += v
				}
			}
		}
		for j := range b.states {
			densities := row(out, r*b.states+j)
			for l, v := range &jacobian {
				densities[l] -= v
			}
		}
	}
}

func (b logNormal) Draw(rng *rand.Rand, state int, numbers []float64, _ []int32) {
	b.diagonal.Draw(rng, state, numbers, nil)
	for i := range b.fields {
		numbers[i] = clamp(math.Exp(numbers[i]), positiveNumbers.Min, positiveNumbers.Max)
	}
}

func (b logNormal) Marginal(state, field int) Marginal {
	at := state*len(b.fields) + field
	d := distuv.LogNormal{Mu: b.means[at], Sigma: b.sds[at]}
	return marginal{d.Mean(), positiveNumbers, d.CDF}
}

func (b logNormal) Accumulate(t *Tile, weights, stats []float64) {
	defer t.release(t.mark())
	b.diagonal.Accumulate(b.logs(t), weights, stats)
}

func (b logNormal) Update(stats []float64, profiles []series.Profile) (Block, []int) {
	var ofLogs []series.Profile
	for _, p := range profiles {
		ofLogs = append(ofLogs, series.Profile{Spread: logSpreadOf(p)})
	}
	next, collapsed := b.diagonal.Update(stats, ofLogs)
	return logNormal{next.(*diagonal)}, collapsed
}

func (b logNormal) WithParameters(values []float64) (Block, error) {
	next, err := b.diagonal.WithParameters(values)
	if err != nil {
		return nil, err
	}
	return logNormal{next.(*diagonal)}.Spec().Build(len(values) / 2 / len(b.fields))
}

func (b logNormal) Description() []Parameter {
	axes := []Axis{columnAxis(b.fields)}
	return []Parameter{
		{Name: "meanlog", Axes: axes, Values: b.means},
		{Name: "sdlog", Axes: axes, Link: Log, Spread: true, Values: b.sds},
	}
}

func (b logNormal) WithValues(values [][]float64) (Block, error) {
	return logNormal{newDiagonal(b.fields, false, values[0], values[1])}, nil
}

func (b logNormal) constrain(fixed map[string]bool, p *priorTables) (constraint, error) {
	return diagonalConstraint(p, len(b.fields), fixed["meanlog"])
}
