package emission

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
)

var coefficient = bound{func(x float64) bool { return math.Abs(x) <= 1e6 }, "from -1e6 to 1e6", Identity, same, same}

// A recurrence is one state's autoregression of one column. So that data far from 0 keep their digits,
// it works about a centre near them: x - centre = drift + Σ coefficient × (lag - centre) + noise.
type recurrence struct {
	intercept, drift, sd float64
	coefficients         []float64
	centres              []float64 // the centre, once for x and once for each lag
	matrix               []float64 // turns (1, x - centre, lags - centre) into the residual
}

func (r *recurrence) centre() float64 { return r.centres[0] }

// stationaryMean is the stationary mean of a recurrence, or 0 if it is close to a random walk.
func stationaryMean(intercept float64, coefficients []float64) float64 {
	reversion := 1 - floats.Sum(coefficients)
	if math.Abs(reversion) > 1e-5 {
		return clamp(intercept/reversion, -huge, huge)
	}
	return 0
}

// shifted is the constant term after the origin moves to by. Its large parts cancel without rounding.
func shifted(constant, by float64, coefficients []float64) float64 {
	var sum prob.Sum
	sum.Add(constant)
	sum.Add(-by)
	for _, c := range coefficients {
		product := float64(c * by) // the conversion keeps it from being fused
		sum.Add(product)
		sum.Add(math.FMA(c, by, -product))
	}
	return sum.Value()
}

func newRecurrence(centre, intercept float64, coefficients []float64, sd float64) recurrence {
	k := len(coefficients) + 2
	r := recurrence{intercept, shifted(intercept, centre, coefficients), sd, coefficients, slices.Repeat([]float64{centre}, k-1), kernel.NewMatrix(k, 1)}
	r.matrix[0] = -r.drift
	r.matrix[lanes] = 1
	for i, c := range coefficients {
		r.matrix[(i+2)*lanes] = -c
	}
	return r
}

// recurrenceAbout makes a recurrence from its drift, and reports whether the parameters are within their bounds.
func recurrenceAbout(centre, drift float64, coefficients []float64, sd float64) (recurrence, bool) {
	r := newRecurrence(centre, shifted(drift, -centre, coefficients), coefficients, sd)
	ok := moderate.allows(centre) && moderate.allows(r.intercept) && positive.allows(sd)
	return r, ok && allAllowed(coefficient, coefficients)
}

// refit regresses the residuals on the lags, and moves the centre to the mean of the data.
func (r *recurrence) refit(sums []float64, floor float64) (next recurrence, collapsed bool) {
	fit := regress(sums, 1, len(r.coefficients))
	if fit.weight == 0 {
		return *r, false
	}
	coefficients := floats.AddTo(make([]float64, len(r.coefficients)), r.coefficients, fit.slopes[0])
	drift := r.drift + fit.intercept(0)
	centre := r.centre() + drift + floats.Dot(coefficients, fit.inputMeans())
	sd := math.Sqrt(fit.left[0][0] / fit.weight)
	next, ok := recurrenceAbout(centre, shifted(drift, centre-r.centre(), coefficients), coefficients, clamp(sd, floor, huge))
	if !ok {
		return *r, true
	}
	return next, sd < floor
}
