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
// arithmetic at the step that would lose something, and returns when every state fits again.
type Follower struct {
	w       worker
	score   prob.Sum
	steps   int
	probs   []float64
	before  []float64 // the pass's belief before the step
	between Belief    // on the way from one arithmetic to the other
	least   float64   // the pass's Least in the scaled arithmetic

	point emission.Pointwise // if the model is small and plain enough for StepFast
	shift float64            // an earlier step's largest log-density, so that StepFast need not wait for this one's
}

// NewFollower returns a follower that has seen nothing.
func NewFollower(m *Model) *Follower {
	data := m.Schema.Empty()
	data.Numbers.Values = make([]float64, len(m.Schema.Numbers))
	data.Symbols.Codes = make([]int32, len(m.Schema.Symbols))
	f := &Follower{probs: slices.Clone(m.Start)}
	w := &f.w
	w.Query = &Query{Task: Filter, Model: m, Data: data, Final: &Belief{}}
	w.prepare()
	w.arrange(1, 1)
	w.restart(scaled)
	w.point(0, 1)
	w.pass.From, w.pass.To = 0, 1
	w.pass.Marks[0] = 1
	f.before, f.least = make([]float64, 2*m.States), w.pass.Least
	if _, isDense := m.kernels.(dense); isDense && len(m.Blocks) == 1 && m.States <= kernel.Lanes && !m.Labelled {
		f.point, _ = m.Blocks[0].(emission.Pointwise)
	}
	return f
}

// Observation is where the caller puts the next step's values, in the schema's order.
func (f *Follower) Observation() *series.Batch { return f.w.Data }

// StepFast is Step for an ordinary observation of numbers under a small model, in a third of the time. It
// reports whether it could take the step; if not, the follower is as it was.
func (f *Follower) StepFast(numbers []float64) bool {
	const drift = 16 // little enough to cost the densities no more than a digit
	w, p := &f.w, &f.w.pass
	if f.point == nil || w.arithmetic != scaled || p.Marks[0] > 0 {
		return false
	}
	w.hasShift = true
	f.point.LogDensitiesOf(numbers, (*[kernel.Lanes]float64)(p.Scratch))
	kernel.StepAcross(p, &f.shift)
	if !(math.Abs(p.Shift[0]-f.shift) <= drift) {
		f.shift = p.Shift[0]
		kernel.StepAcross(p, &f.shift)
	}
	exact := p.Mass[0]*p.Least >= kernel.ScaledFloor || p.Low[0] >= kernel.ScaledFloor && p.Mass[0] > 0
	if !exact || !(f.shift > -math.MaxFloat64) {
		return false
	}
	f.steps++
	f.score.Add(f.shift - kernel.Exponent(p.Scale[0])*math.Ln2)
	p.Belief, p.Predicted = p.Predicted, p.Belief
	p.Scale[0], w.lanes[0].mass = kernel.Rescaler(p.Mass[0]), p.Mass[0]
	for j := range f.probs {
		f.probs[j] = p.Posterior[j]
	}
	return true
}

// Step takes in the observation. After an error the follower is as it was.
func (f *Follower) Step() error {
	w, p := &f.w, &f.w.pass
	if !w.load(0, 1) {
		return f.locate(w.Model.Schema.Check(w.Data))
	}
	if !f.try() && !f.tryCarefully() {
		return w.impossibility(f.Place(), 0)
	}
	f.steps++
	f.score.Add(p.Total[0])
	p.Marks[0], w.lanes[0].mass = 0, p.Mass[0]
	beliefs, inverse := w.beliefs(), 1/p.Mass[0]
	for j := range f.probs {
		f.probs[j] = beliefs[j*kernel.Lanes] * inverse
	}
	if w.arithmetic == wide {
		f.narrow()
	}
	return nil
}

// try runs the step, and undoes it unless it was exact.
func (f *Follower) try() bool {
	w, p, n := &f.w, &f.w.pass, len(f.probs)
	scale := p.Scale[0]
	for j := range n { // not by copy, whose wide loads would wait for the last step's stores
		f.before[j] = p.Belief[j]
	}
	if w.arithmetic == wide {
		copy(f.before[n:], p.Exponents)
	}
	w.emit(0, 1)
	w.Model.kernels.fill(w)
	p.Sum[0], p.Low[0] = 0, 1
	w.forwardKernel(p)
	if p.Low[0] >= w.floor && !math.IsNaN(p.Sum[0]) && w.canBeResumed(0, p.Mass[0]) {
		return true
	}
	p.Scale[0] = scale
	copy(p.Belief, f.before[:n])
	copy(p.Exponents, f.before[n:])
	return false
}

func (f *Follower) tryCarefully() bool {
	if f.w.arithmetic == scaled {
		f.changeTo(wide)
	}
	f.w.pass.Careful = true
	exact := f.try()
	f.w.pass.Careful = false
	return exact
}

func (f *Follower) changeTo(a arithmetic) {
	f.w.snapshot(0, &f.between)
	f.score.Add(math.Log(f.w.lanes[0].mass))
	f.w.use(a)
	f.w.enter(0, &f.between)
}

// narrow returns to the scaled arithmetic once that is well within what canBeResumed asks.
func (f *Follower) narrow() {
	lowest := slices.Min(f.w.pass.Exponents[:len(f.probs)])
	if max(lowest, kernel.Exponent(f.least)) > scaledExponents/2 {
		f.changeTo(scaled)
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

// Probs is P(state now | the steps so far), or the start distribution before any. Step overwrites it.
func (f *Follower) Probs() []float64 { return f.probs }

// LogLikelihood is that of the steps so far.
func (f *Follower) LogLikelihood() float64 { return f.score.Value() + math.Log(f.w.lanes[0].mass) }

// Steps counts them.
func (f *Follower) Steps() int { return f.steps }

// Belief is Probs with nothing rounded away. If isStart, it is instead the start distribution of the next step.
func (f *Follower) Belief() (b Belief, isStart bool) {
	if f.w.pass.Marks[0] > 0 {
		return *f.w.Model.wideStart(), true
	}
	f.w.snapshot(0, &b)
	return b, false
}

// Restore puts the follower where another was.
func (f *Follower) Restore(b Belief, isStart bool, probs []float64, logLik float64, steps int) {
	w := &f.w
	copy(f.probs, probs)
	f.score, f.steps = prob.Sum{High: logLik}, steps
	w.pass.Marks[0] = 0
	if isStart {
		w.Model, w.pass.Marks[0] = w.Model.StartingFrom(b), 1
	}
	w.use(wide)
	w.enter(0, &b)
	f.narrow()
}
