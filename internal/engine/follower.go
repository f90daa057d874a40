package engine

import (
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// A Follower filters one sequence a step at a time. It cannot go back, so it changes to the wide
// method at the step that would lose something, and returns when every state fits again.
type Follower struct {
	w       worker
	score   prob.Sum
	steps   int
	belief  []float64
	before  []float64 // the pass's state before the step
	between Belief
	joint   joint
	point   emission.Pointwise // if the model is small and plain enough for Hurry
	shift   float64            // an earlier step's largest log-density, so that Hurry need not wait for this one's
}

// NewFollower returns a follower that has seen nothing.
func NewFollower(m *Model) *Follower {
	data := m.Schema.Empty()
	data.Numbers.Values = make([]float64, len(m.Schema.Numbers))
	data.Symbols.Codes = make([]int32, len(m.Schema.Symbols))
	f := &Follower{belief: slices.Clone(m.Start)}
	w := &f.w
	w.take(&Query{Task: Filter, Model: m, Data: data, Final: &Belief{}})
	w.prepare()
	w.arrange(1, 1)
	w.restart(wide)
	w.pass.From, w.pass.To = 0, 1
	f.between = Belief{slices.Clone(m.startMantissas), slices.Clone(m.startExponents)}
	f.before = make([]float64, 2*len(w.pass.Predicted))
	f.adopt(wide, &f.between)
	f.narrow()
	if len(m.Blocks) == 1 && m.States <= kernel.Lanes && !m.Moves.Typical().Sparse() && !m.Varies() && !m.Labelled {
		f.point, _ = m.Blocks[0].(emission.Pointwise)
	}
	return f
}

// Observation is where the caller puts the next step's values, in the schema's order.
func (f *Follower) Observation() *series.Batch { return f.w.Data }

// Hurry is Step for an ordinary observation of numbers under a small model, in a third of the time. It
// reports whether it could take the step; if not, the follower is as it was.
func (f *Follower) Hurry(numbers []float64) bool {
	w, p := &f.w, &f.w.pass
	if f.point == nil || w.method != scaled {
		return false
	}
	w.shifted = true
	f.point.LogDensitiesOf(numbers, (*[kernel.Lanes]float64)(p.Scratch))
	const drift = 16 // little enough to cost the densities no more than a digit
	kernel.StepAcross(p, &f.shift)
	if !(math.Abs(p.Shift[0]-f.shift) <= drift) {
		f.shift = p.Shift[0]
		f.point.LogDensitiesOf(numbers, (*[kernel.Lanes]float64)(p.Scratch))
		kernel.StepAcross(p, &f.shift)
	}
	if !(p.Low[0] >= kernel.ScaledFloor && f.shift > -math.MaxFloat64) {
		return false
	}
	f.steps++
	f.score.Add(f.shift - kernel.Exponent(p.Scale[0])*math.Ln2)
	p.Predicted, p.Ahead = p.Ahead, p.Predicted
	p.Scale[0], w.lanes[0].mass = kernel.Rescaler(p.Mass[0]), p.Mass[0]
	for j := range f.belief {
		f.belief[j] = p.Posterior[j]
	}
	return true
}

// Step takes in the observation. After an error the follower is as it was.
func (f *Follower) Step() error {
	w := &f.w
	if !w.load(0, 1) {
		return f.locate(w.Model.Schema.Check(w.Data))
	}
	if w.Model.Varies() && f.steps > 0 {
		return f.stepAcross()
	}
	return f.step()
}

// stepAcross first makes the move that the observation's covariates decide.
func (f *Follower) stepAcross() error {
	w := &f.w
	w.snapshot(0, &f.between)
	f.adopt(wide, f.joint.cross(w.Model, w.Data, &f.between, false))
	err := f.step()
	if err != nil {
		f.adopt(wide, &f.between)
	}
	return err
}

func (f *Follower) step() error {
	w, p := &f.w, &f.w.pass
	if !f.try() {
		if w.method == scaled {
			w.snapshot(0, &f.between)
			f.adopt(wide, &f.between)
		}
		p.Careful = true
		ok := f.try()
		p.Careful = false
		if !ok {
			return w.impossibility(f.Place(), 0)
		}
	}
	f.steps++
	f.score.Add(p.Total[0])
	w.lanes[0].mass = p.Mass[0]
	beliefs, inverse := w.beliefs(), 1/p.Mass[0]
	for j := range f.belief {
		f.belief[j] = beliefs[j*kernel.Lanes] * inverse
	}
	if w.method == wide {
		f.narrow()
	}
	return nil
}

// try runs the step, and undoes it unless it was exact.
func (f *Follower) try() bool {
	w, p := &f.w, &f.w.pass
	scale, half := p.Scale[0], len(p.Predicted)
	for j := range f.belief { // not by copy, whose wide loads would wait for the last step's stores
		f.before[j] = p.Predicted[j]
	}
	if w.method == wide {
		copy(f.before[half:], p.Exponents)
	}
	w.emit(0, 1)
	if w.Model.Varies() {
		w.stay(p.Varying)
	}
	p.Sum[0], p.Low[0] = 0, 1
	w.advance(p)
	if p.Low[0] >= w.floor && !math.IsNaN(p.Sum[0]) {
		return true
	}
	p.Scale[0] = scale
	copy(p.Exponents, f.before[copy(p.Predicted, f.before):])
	return false
}

// adopt goes on from a belief.
func (f *Follower) adopt(m method, b *Belief) {
	w := &f.w
	f.score.Add(math.Log(w.lanes[0].mass))
	w.use(m)
	w.aim(0, 1)
	w.enter(0, b)
	w.pass.Scale[0], w.lanes[0].mass = 1, 1
}

func (f *Follower) narrow() {
	w := &f.w
	if !w.Model.Varies() && slices.Min(w.pass.Exponents[:w.Model.States]) > scaledExponents/2 {
		w.snapshot(0, &f.between)
		f.adopt(scaled, &f.between)
	}
}

// Place is that of the next step.
func (f *Follower) Place() series.Place {
	return series.Place{Sequence: "1", Step: f.steps + 1, Row: f.steps}
}

func (f *Follower) locate(err error) error {
	*series.PlaceOf(err) = f.Place()
	return err
}

// Belief is P(state now | the steps so far), or the start distribution before any. Step overwrites it.
func (f *Follower) Belief() []float64 { return f.belief }

// LogLikelihood is that of the steps so far.
func (f *Follower) LogLikelihood() float64 { return f.score.Value() + math.Log(f.w.lanes[0].mass) }

// Steps counts them.
func (f *Follower) Steps() int { return f.steps }

// Prediction is the belief about the next step.
func (f *Follower) Prediction() (b Belief) {
	f.w.snapshot(0, &b)
	return b
}

// Restore puts the follower where another was.
func (f *Follower) Restore(prediction Belief, belief []float64, logLik float64, steps int) {
	copy(f.between.Mantissas, prediction.Mantissas)
	copy(f.between.Exponents, prediction.Exponents)
	copy(f.belief, belief)
	f.score, f.steps, f.w.lanes[0].mass = prob.Sum{High: logLik}, steps, 1
	f.adopt(wide, &f.between)
	f.narrow()
}
