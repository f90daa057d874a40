package emission

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/trellis-hmm/trellis/series"
)

// VonMises is for angles.
type VonMises struct {
	Columns       []string    `json:"columns"`
	Mean          [][]float64 `json:"mean"`          // state × column: the mean direction
	Concentration [][]float64 `json:"concentration"` // state × column: 0 is uniform
	// Unit is that of the data, the mean and all results: "degrees" or "radians". Without it they are radians,
	// and an angle beyond one turn is refused, because it is probably in degrees.
	Unit string `json:"unit,omitempty"`
}

func init() {
	Register(Family{
		Name:  "vonmises",
		Empty: func() Spec { return &VonMises{} },
		Blank: func(r Request) (Spec, error) { return VonMises{r.columns(), r.all(0), r.all(0.5), r.Unit}, r.varying() },
		Takes: []Option{UnitOption},
	})
}

// Family implements [Spec].
func (VonMises) Family() string { return "vonmises" }

// Build implements [Spec].
func (s VonMises) Build(states int) (Block, error) {
	l, known := vonMisesLaws[s.Unit]
	if !known {
		return nil, fault("unit", "is %s, and must be degrees or radians", series.Quote(s.Unit))
	}
	return l.build(states, s.Columns, s.Mean, s.Concentration)
}

// roundedTurn is 2π as a file with one decimal has it.
const roundedTurn = 6.3

var vonMisesLaws = map[string]*law{
	"": vonMises("", 2*math.Pi, &series.Domain{
		Min: -roundedTurn, Max: roundedTurn,
		Wants: "an angle in radians within one turn; fit with the option unit, as degrees, or as radians if the angles wind on",
	}),
	"radians": vonMises("radians", 2*math.Pi, nil),
	"degrees": vonMises("degrees", 360, &series.Domain{Min: -360, Max: 360, Wants: "an angle from -360 to 360 degrees"}),
}

// wrapped is the same angle in (-π, π].
func wrapped(angle float64) float64 {
	if math.Abs(angle) > math.Pi {
		angle = math.Atan2(math.Sincos(angle))
	}
	if angle == -math.Pi {
		return math.Pi
	}
	return angle
}

// vonMises is the law for a unit of which so many make a turn. Its densities are for each of that unit.
func vonMises(unit string, turn float64, domain *series.Domain) *law {
	radians := 2 * math.Pi / turn // in one unit
	inRadians := func(angle float64) float64 { return wrapped(angle * radians) }
	inUnits := func(angle float64) float64 { return wrapped(angle) / radians }
	peak := func(concentration float64) float64 { return vonMisesPeak(concentration) + math.Log(radians) }
	angles := bound{anyNumber.allows, anyNumber.wants, Radians, inRadians, inUnits}
	// givenMean projects the sum of the unit vectors onto the fixed mean.
	givenMean := func(p, sums []float64) {
		sin, cos := math.Sincos(p[0] * radians)
		along := max(sums[1]*sin+sums[2]*cos, 0)
		sums[1] = along * sin
		sums[2] = along * cos
	}
	return &law{
		domain: domain,
		params: []param{
			{name: "mean", bound: angles, whenFixed: givenMean, scale: func(p []float64) float64 { return math.Sqrt(1/p[1] + 2/(p[1]*p[1])) }},
			{name: "concentration", bound: upTo(sharpest), spread: true, scale: func(p []float64) float64 { return math.Sqrt2 * max(1, 1/p[1]) }},
		},
		spec: func(columns []string, t [][][]float64) Spec { return VonMises{columns, t[0], t[1], unit} },
		draw: func(rng *rand.Rand, p []float64) float64 { return inUnits(drawVonMises(rng, inRadians(p[0]), p[1])) },
		mean: func(p []float64) float64 { return inUnits(p[0] * radians) },
		cdf: func(x float64, p []float64) float64 {
			mean := inRadians(p[0])
			return massFromMean(clamp(x*radians, -math.Pi, math.Pi)-mean, p[1]) - massFromMean(-math.Pi-mean, p[1])
		},
		resultant: func(p []float64) float64 { return meanLength(p[1]) },
		turn:      turn,
		sums:      3,
		estimate: func(p, sums []float64, _ float64) bool {
			if p[1] == 0 {
				return false
			}
			p[0] = inUnits(math.Atan2(sums[1], sums[2]))
			p[1] = solveIncreasing(meanLength, math.Hypot(sums[1], sums[2])/sums[0], p[1], 1/sharpest, sharpest)
			return p[1] == sharpest
		},
		gradient: func(p, sums, out []float64) {
			sin, cos := math.Sincos(p[0] * radians)
			out[0] = p[1] * (sums[1]*cos - sums[2]*sin)
			out[1] = p[1] * (sums[1]*sin + sums[2]*cos - sums[0]*meanLength(p[1]))
		},
		// The features are 1, sin x and cos x.
		evaluator: (&linearForm{
			features: func(x *[lanes]float64, out []float64) {
				for l, v := range x {
					row(out, 1)[l], row(out, 2)[l] = math.Sincos(v * radians)
				}
			},
			weights: func(p, out []float64) {
				sin, cos := math.Sincos(p[0] * radians)
				out[0] = peak(p[1]) - p[1]
				out[1] = p[1] * sin
				out[2] = p[1] * cos
			},
			exact: func(x float64, p []float64) float64 {
				return peak(p[1]) - vonMisesDrop(inRadians(x)-inRadians(p[0]), p[1])
			},
			sharp: func(p []float64) bool { return p[1] > 1e4 },
		}).evaluator,
	}
}

func meanLength(concentration float64) float64 {
	return scaledBessel(1, concentration) / scaledBessel(0, concentration)
}

// vonMisesPeak is the log-density at the mean.
func vonMisesPeak(concentration float64) float64 {
	return -math.Log(2 * math.Pi * scaledBessel(0, concentration))
}

// vonMisesDrop is how far the log-density lies below that, at an offset from the mean.
func vonMisesDrop(offset, concentration float64) float64 {
	sin := math.Sin(offset / 2)
	return 2 * concentration * sin * sin
}

// massFromMean integrates the density from the mean to an offset, which may go round the circle.
func massFromMean(offset, concentration float64) float64 {
	if concentration < 400 {
		return offset/(2*math.Pi) + fourierMass(offset, concentration)/math.Pi
	}
	turns := math.Round(offset / (2 * math.Pi))
	peak := vonMisesPeak(concentration)
	offset -= 2 * math.Pi * turns
	reach := min(math.Abs(offset), 15/math.Sqrt(concentration)) // there is no mass further out
	density := func(x float64) float64 { return math.Exp(peak - vonMisesDrop(x, concentration)) }
	return turns + math.Copysign(integral(density, 0, reach), offset)
}

// fourierMass is Σ sin(k offset)/k × I_k/I_0 of the concentration, nested from its last term, where the
// ratios of the Bessel functions are stable.
func fourierMass(offset, concentration float64) (sum float64) {
	last := math.Ceil(16 + 9*math.Sqrt(concentration))
	ratio := 0.0
	wave := cmplx.Rect(1, last*offset)
	back := cmplx.Rect(1, -offset)
	for k := last; k > 0; k-- {
		ratio = concentration / (2*k + concentration*ratio)
		sum = ratio * (imag(wave)/k + sum)
		wave *= back
	}
	return sum
}

// drawVonMises rejects from a normal curve, which lies above the density because sin(x/2) ≥ x/π, or
// from a flat one where that is closer.
func drawVonMises(rng *rand.Rand, mean, concentration float64) float64 {
	for {
		offset := math.Pi * (2*rng.Float64() - 1)
		envelope := 0.0
		if concentration > 1 {
			z := rng.NormFloat64()
			offset = z * math.Pi / (2 * math.Sqrt(concentration))
			envelope = z * z / 2
		}
		if math.Abs(offset) <= math.Pi && rng.ExpFloat64() >= vonMisesDrop(offset, concentration)-envelope {
			return mean + offset
		}
	}
}
