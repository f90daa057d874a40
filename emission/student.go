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
		{"location", moderate, func(p []float64) float64 { return p[1] }},
		{"scale", positive, nil},
		{"df", degrees, func(p []float64) float64 { return 1 + p[2] }},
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
	given:     map[string]func(p, sums []float64){"scale": nil, "df": nil, "location": func(_, sums []float64) { sums[2] = 0 }},
	evaluator: curvesOf(newStudentCurve),
}

// A studentCurve's log-density is peak - power log(1+z²), where z is (x - location) times inverseWidth.
type studentCurve struct{ location, inverseWidth, power, peak float64 }

func newStudentCurve(p []float64) curve {
	half := p[2] / 2
	overNormal := half*math.Log1p(0.5/half) - 0.5 + stirlingError(half+0.5) - stirlingError(half)
	return &studentCurve{p[0], 1 / (p[1] * math.Sqrt(p[2])), half + 0.5, overNormal - logSqrt2Pi - math.Log(p[1])}
}

// logTails gives log(1+z²), even where z² overflows.
func (c *studentCurve) logTails(x, out []float64) {
	overflow := false
	for i, v := range x {
		z := (v - c.location) * c.inverseWidth
		out[i] = 1 + z*z
		if math.Abs(z) > huge {
			out[i], overflow = 1, true
		}
	}
	kernel.Log(out)
	for i := 0; overflow && i < len(x); i++ {
		if z := math.Abs((x[i] - c.location) * c.inverseWidth); z > huge {
			out[i] = 2 * math.Log(z)
		}
	}
}

func (c *studentCurve) logDensities(x, out []float64) {
	c.logTails(x, out)
	floats.Scale(-c.power, out)
	floats.AddConst(c.peak, out)
}

// A number's trust, 1/(1+z²), is its weight in the location and scale.
func (c *studentCurve) accumulate(x, weights, tails, sums []float64) {
	c.logTails(x, tails)
	var trusted, first, second, bend float64
	for i, w := range weights {
		z := clamp((x[i]-c.location)*c.inverseWidth, -huge, huge)
		trust := 1 / (1 + z*z)
		pull := w * trust * z
		trusted, first, second, bend = trusted+w*trust, first+pull, second+pull*z, bend+pull*z*trust
	}
	floats.Add(sums, []float64{floats.Sum(weights), trusted, first, second, bend, floats.Dot(weights, tails)})
}

// estimateStudent divides the squares by the trusted weight and not the whole. That has the same
// fixed point as plain EM, and reaches it sooner.
func estimateStudent(p, sums []float64, spread float64) bool {
	weight, trusted, first, second, bend, tails := sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
	df, floor := p[2], floorUnder(cmp.Or(spread, p[1]))
	rise, riseSlope := digammaRise(df/2, 0.5)
	slope := (weight*(rise-1/df) - tails + second*(df+1)/df) / 2
	curvature := weight*riseSlope/4 + (weight+(df-1)*second-(df+1)*bend)/(2*df*df)

	step, variance := recentred(max(trusted, math.SmallestNonzeroFloat64), first, second)
	width := p[1] * math.Sqrt(df)
	scale := width * math.Sqrt(variance)
	p[0], p[1], p[2] = clamp(p[0]+width*step, -huge, huge), clamp(scale, floor, huge), climb(df, slope, curvature, degrees)
	return scale < floor
}
