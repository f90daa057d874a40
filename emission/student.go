package emission

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/trellis-hmm/trellis/internal/kernel"
)

// Student is Student's t distribution, for numbers with heavy tails. Its columns are independent.
type Student struct {
	Columns  []string    `json:"columns"`
	Location [][]float64 `json:"location"` // state × column
	Scale    [][]float64 `json:"scale"`    // state × column
	DF       [][]float64 `json:"df"`       // state × column: degrees of freedom
}

func init() {
	Register(Family{
		Name:  "student",
		Empty: func() Spec { return &Student{} },
		Blank: func(r Request) (Spec, error) {
			return Student{r.columns(), r.each(centreOf), r.each(spreadOf), r.all(8)}, r.varying()
		},
	})
}

// Family implements [Spec].
func (Student) Family() string { return "student" }

// Build implements [Spec].
func (s Student) Build(states int) (Block, error) {
	return student.build(states, s.Columns, s.Location, s.Scale, s.DF)
}

// At the upper end the distribution is all but normal, and df times a log's rounding is still small.
var degrees = between(0.1, 1e4)

var student = &law{
	domain: moderateNumbers,
	params: []param{
		{name: "location", bound: moderate, whenFixed: func(_, sums []float64) { sums[2] = 0 }, scale: func(p []float64) float64 { return p[1] }},
		{name: "scale", bound: positive, spread: true},
		{name: "df", bound: degrees, scale: func(p []float64) float64 { return 1 + p[2] }},
	},
	spec: func(columns []string, t [][][]float64) Spec { return Student{columns, t[0], t[1], t[2]} },
	draw: func(rng *rand.Rand, p []float64) float64 {
		return distuv.StudentsT{Mu: p[0], Sigma: p[1], Nu: p[2], Src: rng}.Rand()
	},
	mean: func(p []float64) float64 {
		if p[2] <= 1 {
			return math.NaN()
		}
		return p[0]
	},
	cdf:       func(x float64, p []float64) float64 { return distuv.StudentsT{Mu: p[0], Sigma: p[1], Nu: p[2]}.CDF(x) },
	sums:      6,
	estimate:  estimateStudent,
	gradient:  studentGradient,
	evaluator: curvesOf(newStudentCurve),
}

// A studentCurve's log-density is peak - power log(1+z²), where z is (x - location) over the width.
type studentCurve struct {
	shape       [2]float64 // the location, and one over the width
	power, peak float64
}

func newStudentCurve(p []float64) curve {
	half := p[2] / 2
	overNormal := half*math.Log1p(0.5/half) - 0.5 + stirlingError(half+0.5) - stirlingError(half)
	return &studentCurve{[2]float64{p[0], 1 / (p[1] * math.Sqrt(p[2]))}, half + 0.5, overNormal - logSqrt2Pi - math.Log(p[1])}
}

// logTails gives log(1+z²), even where z² overflows.
func (c *studentCurve) logTails(x, out []float64) {
	kernel.LogTails(out, x[:len(out)], &c.shape)
	var large float64
	kernel.OutOfRange(&large, out, &ordinaryTails, len(out)/lanes, 1)
	for i := 0; large > 0 && i < len(x); i++ {
		if z := math.Abs((x[i] - c.shape[0]) * c.shape[1]); z > kernel.LargestTail {
			out[i] = 2 * math.Log(z)
		}
	}
}

var ordinaryTails = [3]float64{-1, math.Log(kernel.LargestTail), 0}

func (c *studentCurve) logDensities(_ *Tile, x, out []float64) {
	c.logTails(x, out)
	floats.Scale(-c.power, out)
	floats.AddConst(c.peak, out)
}

// accumulate gives each number the robust weight 1/(1+z²) in the location and the scale. The sums are the
// weight, the robust weight, the robustly weighted z and z², z² with that weight squared, and log(1+z²).
func (c *studentCurve) accumulate(t *Tile, x, weights, sums []float64) {
	defer t.release(t.mark())
	tails := t.buffer(1)
	c.logTails(x, tails)
	kernel.TailSums((*[5]float64)(sums), x, weights[:len(x)], &c.shape)
	sums[5] += floats.Dot(weights, tails)
}

// estimateStudent divides the squares by the robust weight and not the whole. That has the same
// fixed point as plain EM, and reaches it sooner.
func estimateStudent(p, sums []float64, spread float64) bool {
	robustWeight, first, second := sums[1], sums[2], sums[3]
	df := p[2]
	floor := floorUnder(cmp.Or(spread, p[1]))
	step, variance := recentred(max(robustWeight, math.SmallestNonzeroFloat64), first, second)
	width := p[1] * math.Sqrt(df)
	scale := width * math.Sqrt(variance)
	slope, curvature := dfDerivatives(df, sums)
	p[0] = clamp(p[0]+width*step, -huge, huge)
	p[1] = clamp(scale, floor, huge)
	p[2] = newtonStep(df, slope, curvature, degrees)
	return scale < floor
}

// dfDerivatives gives the first two derivatives of the weighted log-density in the degrees of freedom.
func dfDerivatives(df float64, sums []float64) (slope, curvature float64) {
	weight, second, damped, tails := sums[0], sums[3], sums[4], sums[5]
	rise, riseSlope := digammaRise(df/2, 0.5)
	slope = (weight*(rise-1/df) - tails + second*(df+1)/df) / 2
	curvature = weight*riseSlope/4 + (weight+(df-1)*second-(df+1)*damped)/(2*df*df)
	return slope, curvature
}

func studentGradient(p, sums, out []float64) {
	scale, df := p[1], p[2]
	weight, first, second := sums[0], sums[2], sums[3]
	slope, _ := dfDerivatives(df, sums)
	out[0] = (df + 1) * first / (scale * math.Sqrt(df))
	out[1] = (df+1)*second - weight
	out[2] = df * slope
}
