package transition

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/internal/covariate"
	"github.com/trellis-hmm/trellis/internal/prob"
)

// Floored implements Moves. The floor holds at the centres of the covariates, as far as the data allow.
func (l *Logit) Floored(stats, visits []float64) Moves {
	n := l.typical.States
	values := slices.Concat(prob.Logs(nil, l.typical.floored(visits).Probs), l.Effects)
	for from := range n {
		row := logitRow{l.typical, l.Design, values, from, stats[from*n:][:n]}
		s := l.system(from, stats)
		row.limitRaising(s)
		row.offsetEffects(s)
		row.dropUnseenEffects()
		row.floorCategories(s, visits[from])
	}
	return l.WithParameters(values)
}

// A logitRow is one state's part of the parameters of a floored logit.
type logitRow struct {
	old    *Matrix
	design *covariate.Design
	values []float64
	from   int
	counts []float64
}

// weights gives a feature's effect on each move. Those of feature 0 are the logs at the centre.
func (r logitRow) weights(feature int) []float64 {
	n := r.old.States
	return r.values[(feature*n+r.from)*n:][:n]
}

// raised is how much the log of a move's probability at the centre has grown.
func (r logitRow) raised(to int) float64 {
	return r.weights(0)[to] - prob.Log(r.old.At(r.from, to))
}

// limitRaising takes back the part of a floor that the data refute, as they do where a steep effect is well measured.
func (r logitRow) limitRaising(s system) {
	if s.targets == nil {
		return
	}
	centre := r.weights(0)
	for i, factor := range covariate.Leeway(s.curvature, len(s.targets)) {
		to := s.targets[i]
		centre[to] -= max(r.raised(to)-math.Log(factor), 0)
	}
}

// offsetEffects keeps the moves as they were where the data lie. Left alone, the effects would raise the
// odds in every row by as much as at the centre.
func (r logitRow) offsetEffects(s system) {
	if s.targets == nil {
		return
	}
	intercepts := make([]float64, len(s.targets))
	for i, to := range s.targets {
		intercepts[i] = r.raised(to) - r.raised(floats.MaxIdx(r.counts))
	}
	for at, change := range covariate.Offset(s.curvature, intercepts) {
		feature, to := at%s.features, s.targets[at/s.features]
		if feature > 0 {
			r.weights(feature)[to] += change / r.design.Spreads[feature]
		}
	}
}

// dropUnseenEffects gives a floored move that never happened the same odds in every row.
func (r logitRow) dropUnseenEffects() {
	commonest := floats.MaxIdx(r.counts)
	for to := range r.old.Row(r.from) {
		if r.raised(to) <= 0 || r.counts[to] >= prob.Unseen {
			continue
		}
		for feature := 1; feature < r.design.Features(); feature++ {
			r.weights(feature)[to] = r.weights(feature)[commonest]
		}
	}
}

// floorCategories floors the moves in each category that never showed one of them.
func (r logitRow) floorCategories(s system, visits float64) {
	for feature := 1; feature < s.features; feature++ {
		if !r.design.IsCategory(feature) || !s.lacksAMove(feature) {
			continue
		}
		centre, effects := r.weights(0), r.weights(feature)
		probs := make([]float64, len(centre))
		prob.Softmax(probs, floats.AddTo(make([]float64, len(centre)), centre, effects))
		probs = prob.Raised(probs, visits)
		for to := range r.old.Row(r.from) {
			effects[to] = math.Log(probs[to]) - centre[to]
		}
	}
}

// lacksAMove reports whether some move is all but certain or impossible in the rows of a category.
func (s system) lacksAMove(feature int) bool {
	for at := feature; at < len(s.gradient); at += s.features {
		if s.curvature.At(at, at) < prob.Unseen {
			return true
		}
	}
	return false
}
