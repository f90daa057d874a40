package emission

import (
	"math"

	"github.com/trellis-hmm/trellis/series"
)

// Gaussian is the normal distribution over one or more columns. Set either SD or Cov.
type Gaussian struct {
	Columns []string      `json:"columns"`
	Mean    [][]float64   `json:"mean"`          // state × column
	SD      [][]float64   `json:"sd,omitempty"`  // state × column, for independent columns
	Cov     [][][]float64 `json:"cov,omitempty"` // state × column × column
	// Covariance constrains learning. "spherical" gives all columns one SD in each state, and "tied"
	// gives all states one Cov. "diag" and "full" only confirm which of the two is set.
	Covariance string `json:"covariance,omitempty"`
	// With Covariates, each of their features times its effect is added to the mean.
	Covariates []series.Covariate `json:"covariates,omitempty"`
	Effects    [][][]float64      `json:"effects,omitempty"` // state × column × feature
}

func init() {
	Register(Family{
		Name:  "gaussian",
		Empty: func() Spec { return &Gaussian{} },
		Blank: func(r Request) (Spec, error) {
			s, err := blankGaussian(r)
			if err == nil {
				s.Covariates, s.Effects, err = r.blankEffects()
			}
			return s, err
		},
		Takes: []Option{CovarianceOption, CovariatesOption},
		Worth: normalWorth(centreOf, spreadOf),
	})
}

func blankGaussian(r Request) (Gaussian, error) {
	s := Gaussian{Columns: r.columns(), Mean: r.each(centreOf), SD: r.each(spreadOf)}
	switch r.Covariance {
	case "spherical":
		s.SD = r.all(r.Profiles[0].Spread)
		s.Covariance = r.Covariance
	case "tied":
		s.Covariance = r.Covariance
		fallthrough
	case "full":
		cov := rowsOf(make([]float64, len(r.Profiles)*len(r.Profiles)), len(r.Profiles))
		for i, p := range r.Profiles {
			cov[i][i] = p.Spread * p.Spread
		}
		s.SD = nil
		s.Cov = [][][]float64{cov}
	default:
		s.Covariance = r.Covariance
	}
	return s, r.varying()
}

// Family implements [Spec].
func (Gaussian) Family() string { return "gaussian" }

// Build implements [Spec].
func (s Gaussian) Build(states int) (Block, error) {
	base, err := s.build(states, 0)
	if err != nil || len(s.Covariates)+len(s.Effects) == 0 {
		return base, err
	}
	r, err := newRegression(base, states, moderateNumbers, s.Covariates, s.Effects)
	if err != nil {
		return nil, err
	}
	return newGaussianRegression(r), nil
}

// build lets each run of group states share a covariance if it is tied, or all of them if group is 0.
func (s Gaussian) build(states, group int) (Block, error) {
	fields, err := numberFields(s.Columns, nil)
	if err != nil {
		return nil, err
	}
	means, err := flatten("mean", s.Mean, states, "state", len(fields), anyNumber)
	if err != nil {
		return nil, err
	}
	if err := s.checkCovariance(); err != nil {
		return nil, err
	}
	if s.Cov != nil {
		return buildFull(fullShape{fields, s.Covariance == "tied", group}, means, s.Cov)
	}
	sds, err := flatten("sd", s.SD, states, "state", len(fields), positive)
	if err != nil {
		return nil, err
	}
	return newDiagonal(fields, s.Covariance == "spherical", means, sds), nil
}

func (s Gaussian) checkCovariance() error {
	needsSD := s.Covariance == "diag" || s.Covariance == "spherical"
	needsCov := s.Covariance == "full" || s.Covariance == "tied"
	switch {
	case s.Covariance != "" && !needsSD && !needsCov:
		return fault("covariance", "is %s, and must be diag, full, tied or spherical", series.Quote(s.Covariance))
	case (s.SD == nil) == (s.Cov == nil):
		return fault("sd", "a Gaussian block needs either sd or cov, and not both")
	case needsSD && s.SD == nil, needsCov && s.Cov == nil:
		return fault("covariance", "is %q; diag and spherical go with sd, full and tied with cov", s.Covariance)
	}
	return nil
}

var logSqrt2Pi = math.Log(2*math.Pi) / 2

// recentred turns weighted moments about an old mean into the step to the new mean, and the variance
// about that. The variance is never less than the subtraction's own rounding.
func recentred(weight, first, second float64) (step, variance float64) {
	step = first / weight
	return step, max(second/weight-step*step, 1e-15*step*step)
}
