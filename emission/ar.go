package emission

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/series"
)

// AR is a switching autoregression: in each state a number is the intercept, plus each coefficient
// times an earlier number of its column, plus normal noise. Its columns are independent. A step that
// lacks its number or one of those earlier ones says nothing.
type AR struct {
	Columns      []string      `json:"columns"`
	Intercept    [][]float64   `json:"intercept"`    // state × column
	Coefficients [][][]float64 `json:"coefficients"` // state × column × lag, the latest first
	SD           [][]float64   `json:"sd"`           // state × column
}

func init() {
	Register(Family{Name: "ar", Empty: func() Spec { return &AR{} }, Blank: blankAR, Takes: []Option{OrderOption}})
}

func blankAR(r Request) (Spec, error) {
	order := cmp.Or(r.Order, 1)
	if order < 1 || order > mostTerms {
		return nil, fault("order", "is %d, and must be from 1 to %d", order, mostTerms)
	}
	coefficients := rowsOf(make([]float64, len(r.Profiles)*order), order)
	return AR{r.columns(), r.each(centreOf), [][][]float64{coefficients}, r.each(spreadOf)}, r.varying()
}

// Family implements [Spec].
func (AR) Family() string { return "ar" }

// Build implements [Spec].
func (s AR) Build(states int) (Block, error) {
	d := len(s.Columns)
	columns, badColumns := numberFields(s.Columns, moderateNumbers)
	intercepts, badIntercept := flatten("intercept", s.Intercept, states, "state", d, moderate)
	sds, badSD := flatten("sd", s.SD, states, "state", d, positive)
	if err := cmp.Or(badColumns, badIntercept, badSD); err != nil {
		return nil, err
	}
	if len(s.Coefficients) != states || len(s.Coefficients[0]) == 0 || len(s.Coefficients[0][0]) == 0 {
		return nil, fault("coefficients", "needs a list for each of the %d states, and in it at least one value for each column", states)
	}
	b := &autoregression{columns: d, order: len(s.Coefficients[0][0])}
	for _, f := range columns {
		b.fields = append(b.fields, f)
		for lag := range b.order {
			b.fields = append(b.fields, series.Field{Name: f.Name, Lag: lag + 1})
		}
	}
	for j, table := range s.Coefficients {
		flat, err := flatten(fmt.Sprintf("coefficients[%d]", j), table, d, "column", b.order, coefficient)
		if err != nil {
			return nil, err
		}
		for i, own := range rowsOf(flat, b.order) {
			intercept := intercepts[j*d+i]
			b.each = append(b.each, newRecurrence(stationaryMean(intercept, own), intercept, own, sds[j*d+i]))
		}
	}
	return b, nil
}

// An autoregression's fields are each column and then its lags.
type autoregression struct {
	fields         []series.Field
	columns, order int
	each           []recurrence // state × column
}

func (b *autoregression) states() int { return len(b.each) / b.columns }

func (b *autoregression) Recurrence(state, column int) (intercept float64, coefficients []float64, sd float64) {
	r := &b.each[state*b.columns+column]
	return r.intercept, slices.Clone(r.coefficients), r.sd
}

// tables gives the parameters flat, in the order of the spec.
func (b *autoregression) tables() (intercepts, coefficients, sds []float64) {
	for _, r := range b.each {
		intercepts = append(intercepts, r.intercept)
		coefficients = append(coefficients, r.coefficients...)
		sds = append(sds, r.sd)
	}
	return intercepts, coefficients, sds
}

func (b *autoregression) Spec() Spec {
	intercepts, coefficients, sds := b.tables()
	return AR{namesOf(b.fields), rowsOf(intercepts, b.columns), grouped(rowsOf(coefficients, b.order), b.columns), rowsOf(sds, b.columns)}
}

// Description gives the intercept no free value, because the centre and the drift stand for it.
func (b *autoregression) Description() []Parameter {
	intercepts, coefficients, sds := b.tables()
	axes := []Axis{columnAxis(b.fields)}
	size := 3 + b.order
	var lags []int
	for i := range b.columns {
		lags = append(lags, strided(i*size+3, b.order, 1)...)
	}
	return []Parameter{
		{Name: "intercept", Axes: axes, Values: intercepts, Free: slices.Repeat([]int{-1}, b.columns), Inseparable: true},
		{Name: "coefficients", Axes: []Axis{axes[0], {Name: "lag"}}, Values: coefficients, Free: lags, Inseparable: true},
		{Name: "sd", Alias: "cov", Axes: axes, Link: Log, Spread: true, Values: sds, Free: strided(2, b.columns, size)},
		{Name: "centre", Axes: axes, Free: strided(0, b.columns, size), auxiliary: true},
		{Name: "drift", Axes: axes, Free: strided(1, b.columns, size), auxiliary: true},
	}
}

// WithValues keeps the centres, so that the free values mean what they did.
func (b *autoregression) WithValues(values [][]float64) (Block, error) {
	intercepts, coefficients, sds := values[0], values[1], values[2]
	next := &autoregression{b.fields, b.columns, b.order, nil}
	for at, r := range b.each {
		next.each = append(next.each, newRecurrence(r.centre(), intercepts[at], coefficients[at*b.order:][:b.order], sds[at]))
	}
	return next, nil
}

func (b *autoregression) Fields() []series.Field { return b.fields }

func (b *autoregression) Describe(state int) string {
	return describeColumns(namesOf(b.fields), func(i int) string {
		intercept, coefficients, sd := b.Recurrence(state, i)
		return fmt.Sprintf("intercept %.4g, coefficients %.4g, sd %.4g", intercept, coefficients, sd)
	})
}

// residuals gives those of a state and column, and kernel.Centre's two tiles for the column and its lags.
// It weights each cell by the first of its n weights.
func (b *autoregression) residuals(t *Tile, state, column int, weights []float64, n int) (residuals, gaps, weighted []float64) {
	r := &b.each[state*b.columns+column]
	k := b.order + 2
	residuals = t.buffer(1)
	gaps = t.buffer(k)
	weighted = t.buffer(k)
	numbers := t.numbers(len(b.fields))[column*(b.order+1)*lanes:]
	kernel.Centre(gaps, weighted, numbers, weights, r.centres, t.Rows, t.Stride, n)
	kernel.Linear(residuals, gaps, r.matrix, t.Rows, k, 1)
	return residuals, gaps, weighted
}

func (b *autoregression) LogDensities(t *Tile, out []float64) {
	defer t.release(t.mark())
	n := b.states()
	noWeights := t.buffer(1)
	clear(out[:t.Cells()*n])
	clear(noWeights)
	for at := range b.each {
		mark := t.mark()
		j := at / b.columns
		sd := b.each[at].sd
		residuals, _, _ := b.residuals(t, j, at%b.columns, noWeights, 1)
		norm, scale := math.Log(sd)+logSqrt2Pi, 1/(math.Sqrt2*sd)
		for cell, v := range residuals {
			residuals[cell] = -norm - (v*scale)*(v*scale)
		}
		kernel.AddRun(out[j*lanes:], residuals, n)
		t.release(mark)
	}
}

// Draw takes a lag that is missing to be at the state's level.
func (b *autoregression) Draw(rng *rand.Rand, state int, numbers []float64, _ []int32) {
	for i, r := range b.each[state*b.columns:][:b.columns] {
		own := numbers[i*(b.order+1):]
		x := r.drift + r.sd*rng.NormFloat64()
		for k, c := range r.coefficients {
			if lag := own[k+1]; !math.IsNaN(lag) {
				x += c * (lag - r.centre())
			}
		}
		own[0] = clamp(r.centre()+x, -huge, huge)
	}
}

// The statistics of a state and column are the weighted products of (1, residual, lags - centre) with itself.
func (b *autoregression) StatsSize() int { return len(b.each) * (b.order + 2) * (b.order + 2) }

func (b *autoregression) Accumulate(t *Tile, weights, stats []float64) {
	n := b.states()
	k := b.order + 2
	for at := range b.each {
		mark := t.mark()
		j := at / b.columns
		residuals, gaps, weighted := b.residuals(t, j, at%b.columns, weights[j*lanes:t.Cells()*n], n)
		for r := range t.Rows {
			cellWeights, products := row(weighted, r*k), row(weighted, r*k+1)
			*row(gaps, r*k+1) = *row(residuals, r)
			for l, v := range row(residuals, r) {
				products[l] = v * cellWeights[l]
				if math.IsNaN(v) {
					t.erase(gaps, r*lanes+l, k)
					t.erase(weighted, r*lanes+l, k)
				}
			}
		}
		addProducts(stats[at*k*k:][:k*k], weighted, gaps, t.Rows, k)
		t.release(mark)
	}
}

func (b *autoregression) Update(stats []float64, profiles []series.Profile) (Block, []int) {
	next := &autoregression{b.fields, b.columns, b.order, slices.Clone(b.each)}
	size := len(stats) / len(b.each)
	var collapsed []int
	for at, r := range b.each {
		var floored bool
		floor := leastSpread(profiles, at%b.columns*(b.order+1), r.sd)
		next.each[at], floored = r.refit(stats[at*size:], floor)
		if floored {
			collapsed = append(collapsed, at/b.columns)
		}
	}
	return next, slices.Compact(collapsed)
}

// The parameters of a state and column are the centre, the drift, the log sd and the coefficients.
// Unlike the intercept, none but the first changes with an offset in the data.
func (b *autoregression) Parameters() (values, scales []float64) {
	for _, r := range b.each {
		values = append(values, r.centre(), r.drift, math.Log(r.sd))
		values = append(values, r.coefficients...)
		scales = append(scales, r.sd, r.sd, 1/math.Sqrt2)
		scales = append(scales, slices.Repeat([]float64{1}, b.order)...)
	}
	return values, scales
}

func (b *autoregression) WithParameters(values []float64) (Block, error) {
	next := &autoregression{b.fields, b.columns, b.order, nil}
	for p := range slices.Chunk(values, 3+b.order) {
		r, ok := recurrenceAbout(p[0], p[1], slices.Clone(p[3:]), positive.back(p[2]))
		if !ok {
			return nil, fault("coefficients", "must be %s, and the intercept %s", coefficient.wants, moderate.wants)
		}
		next.each = append(next.each, r)
	}
	return next, nil
}

func (b *autoregression) Freedom() int { return len(b.each) * (b.order + 2) }

// FreeGroups leaves the centres out, because the drifts can do all that they do.
func (b *autoregression) FreeGroups() (groups [][]int) {
	values, _ := b.Parameters()
	for at := 0; at < len(values); at += 3 + b.order {
		groups = singletons(groups, values[at:][:3+b.order], at, 0)
	}
	return groups
}

func (b *autoregression) Conditional(state, field int, numbers []float64, _ []int32) Marginal {
	r := &b.each[state*b.columns+field/(b.order+1)]
	mean := r.drift
	for k, c := range r.coefficients {
		mean += c * (numbers[field+1+k] - r.centre())
	}
	if math.IsNaN(mean) {
		return nil
	}
	return distuv.Normal{Mu: r.centre() + mean, Sigma: r.sd}
}

func (b *autoregression) Gradient(stats []float64) (gradient []float64) {
	k := b.order + 2
	for at, r := range b.each {
		sums := stats[at*k*k:]
		weight, residuals, squares := sums[0], sums[k], sums[k+1]
		variance := r.sd * r.sd
		byDrift := residuals / variance
		byCentre := byDrift * (1 - floats.Sum(r.coefficients))
		gradient = append(gradient, byCentre, byDrift, squares/variance-weight)
		for lag := range b.order {
			gradient = append(gradient, sums[(2+lag)*k+1]/variance)
		}
	}
	return gradient
}
