package learn

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/parallel"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// Options steer a fit. Zero Tolerance and Starts pick values that suit the data.
type Options struct {
	MaxIterations int
	Tolerance     float64
	Plain         bool
	Starts        int
	Seed          uint64
	Threads       int
	Progress      func(states int, stage string, iteration int, logLik float64)
}

// A Fitter fits models of one layout to one source.
type Fitter struct {
	Options
	// Weight is that of the average step.
	Weight float64
	source Source
	// objective is the source with unlabelled rows at their weight. It may have a temporary archive.
	objective    Source
	unlabelled   float64
	temporary    io.Closer
	census       Census
	named        map[int32]bool // the states that have labels
	like         *engine.Model
	rules        Rules // of the latest fit
	profiles     [][]series.Profile
	steps, near  int // of all the data, and of those that the source can visit
	fewestVisits float64
	runners      []*engine.Runner // one thread each
	runner       *engine.Runner   // all threads
}

// New arranges the source for models like this one. profiles has those of each block's fields.
func New(source Source, like *engine.Model, profiles [][]series.Profile, o Options) (*Fitter, error) {
	f := &Fitter{Options: o, Weight: 1, source: source, objective: source, unlabelled: 1, named: map[int32]bool{}, like: like, profiles: profiles, runner: &engine.Runner{Threads: o.Threads}}
	if err := source.Arrange(&like.Schema); err != nil {
		return nil, err
	}
	err := source.Each(func(data *series.Batch) error {
		f.near += data.Steps()
		f.census.Add(like.Layout, data)
		f.noteLabels(data)
		return like.Schema.Check(data)
	})
	if err != nil {
		return nil, err
	}
	f.steps = f.near
	if remote, ok := source.(*Remote); ok {
		f.steps = remote.Steps
	}
	for range min(parallel.Threads(o.Threads), 64) {
		f.runners = append(f.runners, &engine.Runner{Threads: 1})
	}
	const visitsPerParameter = 2.5 // in one column of real numbers
	for _, block := range like.Blocks {
		values, _ := block.Parameters()
		observed := slices.DeleteFunc(slices.Clone(block.Fields()), func(f series.Field) bool { return !f.Modelled() })
		if field := observed[0]; field.Symbols == nil && (field.Domain == nil || !field.Domain.Whole) {
			f.fewestVisits = max(f.fewestVisits, visitsPerParameter*float64(len(values)/like.States)/float64(len(observed)))
		}
	}
	return f, nil
}

// Steps counts the steps of the data.
func (f *Fitter) Steps() int { return f.steps }

// UsableSteps counts those that add to the likelihood. Of data that lie elsewhere, it is at most so many.
func (f *Fitter) UsableSteps() int { return f.steps - f.near + int(f.census.Rows) }

// Local reports whether all the data are at hand.
func (f *Fitter) Local() bool { return f.near == f.steps }

// Freedom counts the free parameters that a fit of so many states will have, or one from the fitter's own model.
func (f *Fitter) Freedom(states int, rules Rules) (int, error) {
	m := f.like
	if m.States != states {
		even, err := f.replicated(m, states)
		if err != nil {
			return 0, err
		}
		m = rules.shaped(even, f.like)
	}
	m, err := rules.Guided(m)
	if err != nil {
		return 0, err
	}
	return rules.freedom(m), nil
}

func (f *Fitter) report(stage string, c *climb) {
	if f.Progress != nil && c.err == nil {
		f.Progress(c.model.States, stage, c.iterations, c.logLik-c.prior)
	}
}

// whole is the slope of all the data. The default tolerance has no unit, so that units change nothing.
func (f *Fitter) whole() slope {
	tolerance := f.Tolerance
	if tolerance == 0 {
		tolerance = (1e-6 + 2e-9*float64(f.steps)) * f.Weight
	}
	return slope{f, f.objective, tolerance}
}

// Refine climbs from exactly this model.
func (f *Fitter) Refine(ctx context.Context, m *engine.Model, rules Rules) (*Result, error) {
	f.rules = rules
	guided, err := rules.Guided(unguided(m))
	if err != nil {
		return nil, err
	}
	result, err := f.finish(ctx, f.whole().begin(f.runner, guided), false)
	if err != nil {
		return nil, err
	}
	result.Starts, result.Agreeing = 1, 1
	if !rules.Labelled && !rules.Named {
		result.Identical = twins(m)
	}
	return result, nil
}

// Better also climbs from a model that lacks some of the covariates, and returns the better of the two fits.
func (f *Fitter) Better(ctx context.Context, found *Result, smaller *engine.Model) (*Result, error) {
	f.rules = found.rules
	from, err := f.withEffects(unguided(smaller))
	if err != nil {
		return nil, err
	}
	guided, err := f.rules.Guided(from)
	if err != nil {
		return nil, err
	}
	other, err := f.finish(ctx, f.whole().begin(f.runner, guided), !f.rules.Named)
	if err != nil {
		return nil, err
	}
	other.Starts, other.Agreeing = found.Starts+1, 1
	found.Starts++
	gain, alike := other.height-found.height, max(0.01, 20*f.whole().tolerance)
	if math.Abs(gain) <= alike {
		found.Agreeing++
		other.Agreeing = found.Agreeing
	}
	sound, otherSound := len(found.Collapsed) == 0, len(other.Collapsed) == 0
	if otherSound && !sound || otherSound == sound && gain > 0 {
		return other, nil
	}
	return found, nil
}

// withEffects gives a model the covariates that it lacks, with no effect. A block lists those last.
func (f *Fitter) withEffects(m *engine.Model) (*engine.Model, error) {
	moves, blocks := m.Moves, slices.Clone(m.Blocks)
	if f.like.Varies() && !m.Varies() {
		moves = moves.Varying(f.like.Moves.Logit.Design, nil)
	}
	for b, like := range f.like.Blocks {
		if len(like.Fields()) == len(blocks[b].Fields()) {
			continue
		}
		oneState, _ := like.Parameters()
		values, _ := blocks[b].Parameters()
		var padded []float64
		for own := range slices.Chunk(values, len(values)/m.States) {
			padded = append(padded, own...)
			padded = append(padded, make([]float64, len(oneState)-len(own))...)
		}
		var err error
		blocks[b], err = like.WithParameters(padded)
		if err != nil {
			return nil, err
		}
	}
	return f.like.With(m.Start, moves, blocks), nil
}

// twins finds two states that nothing can tell apart, so that EM keeps them alike for ever.
func twins(m *engine.Model) []int {
	order, keys := sortStates(m)
	sorted := func(state int) []float64 {
		begin, end := m.Moves.Slots(state)
		return slices.Sorted(slices.Values(m.Moves.Probs[begin:end]))
	}
	for k := 1; k < len(order); k++ {
		a, b := order[k-1], order[k]
		if len(keys[a]) > 0 && slices.Equal(keys[a], keys[b]) && m.Start[a] == m.Start[b] && slices.Equal(sorted(a), sorted(b)) {
			return []int{a, b}
		}
	}
	return nil
}

// Search finds the best model of so many states. The fitter's own model must have one state.
func (f *Fitter) Search(ctx context.Context, states int, rules Rules) (*Result, error) {
	f.rules = rules
	size, starts := f.effort(states)
	data, err := f.sample(size)
	if err != nil {
		return nil, err
	}
	blank, err := f.pooled(data, states)
	if err != nil {
		return nil, err
	}
	if rules.Counted {
		return f.Refine(ctx, rules.shaped(blank, f.like), rules)
	}
	f.rules = rules
	if !f.isWhole(data) { // a window may begin and end anywhere
		rules.End, rules.Labelled = nil, rules.Labelled && !rules.banded()
	}
	blank, err = rules.Guided(blank)
	if err != nil {
		return nil, err
	}
	r, whole := f.newRace(data, blank), f.isWhole(data)
	r.heat(ctx, starts, r.seeder.fresh)
	r.improve(ctx, max(8, starts/4))
	if data.Steps() < f.steps && r.undecided() && ctx.Err() == nil {
		data, err = f.sample(size * sampleGrowth)
		if err != nil {
			return nil, err
		}
		r = r.movedTo(ctx, data)
	}
	field := distinct(r.reached, 8)
	// A sample can misjudge the leaders, so they meet again on more and more of the data.
	for taken := min(data.Steps(), f.steps-1); !whole && taken < f.steps && field[0].err == nil; taken *= sampleGrowth {
		s, noise := f.whole(), 0.0
		if 2*taken*sampleGrowth < f.steps && taken*sampleGrowth < 1<<21 {
			data, err = f.sample(taken * sampleGrowth)
			if err != nil {
				return nil, err
			}
			s.source, noise = f.inMemory(data), 0.1*math.Sqrt(float64(data.Steps()))
		} else {
			taken = f.steps
		}
		field = f.playOff(ctx, s, field, noise)
	}
	result, err := f.finish(ctx, field[0], !rules.Named)
	if err != nil {
		return nil, err
	}
	result.Starts, result.Agreeing = r.started, r.agreeing()
	return result, nil
}

const sampleGrowth = 8

// effort sizes the race: its sample, and its number of starts. Small problems get hundreds, because they cost little.
func (f *Fitter) effort(states int) (size, starts int) {
	columns := len(f.like.Schema.Numbers) + len(f.like.Schema.Symbols)
	size = max(1<<15, 64*states*states, 16*states*f.like.Blocks[0].Freedom())
	steps := size
	if f.steps <= 2*size {
		steps = f.steps
	}
	cost := float64(steps+100) * float64(states) * float64(8+states/2+2*columns)
	starts = int(min(max(1e8/cost, 24), float64(48*states*states)))
	if states == 1 {
		starts = 1
	}
	if f.Starts > 0 {
		starts = f.Starts
	}
	return size, starts
}

// sample takes all the data, unless they are much more than size.
func (f *Fitter) sample(size int) (*series.Batch, error) {
	if f.near > 2*size {
		return sample(f.source, &f.like.Schema, f.near, size, f.rules.onward())
	}
	out := f.like.Schema.Empty()
	return out, f.source.Each(func(data *series.Batch) error {
		appendWindow(out, data, data.Ends(nil), 0, data.Steps())
		return nil
	})
}

// isWhole reports whether a sample is all the data, with no sequence cut.
func (f *Fitter) isWhole(data *series.Batch) bool {
	return data.Steps() == f.steps && data.Sequences() == f.source.Sequences()
}

// pooled is a model in which every state has the distribution of all the data.
func (f *Fitter) pooled(data *series.Batch, states int) (*engine.Model, error) {
	f.rules = Rules{}
	s := f.racing(data)
	s.source = &Memory{data}
	one, err := f.replicated(f.like, 1)
	if err != nil {
		return nil, err
	}
	c := s.begin(f.runners[0], one)
	s.ascend(context.Background(), f.runners[0], c, 6, nil)
	if c.err != nil {
		return nil, c.err
	}
	return f.replicated(c.next, states)
}

// replicated gives so many states the emissions of a model's first, with even moves and no conditions.
func (f *Fitter) replicated(m *engine.Model, states int) (*engine.Model, error) {
	blocks, err := pickStates(m, make([]int, states))
	even := prob.Uniform(states)
	return f.like.Under(engine.Conditions{}).With(even, transition.FromRows(slices.Repeat([][]float64{even}, states)), blocks), err
}

// playOff moves climbs to other data, and keeps those that still have a chance. noise is how far
// behind a climb may be through the luck of a sample alone.
func (f *Fitter) playOff(ctx context.Context, s slope, field []*climb, noise float64) []*climb {
	const round, rounds = 6, 5
	moved := make([]*climb, len(field))
	s.together(len(field), func(i int) {
		if i == 0 || ctx.Err() == nil {
			moved[i] = s.begin(f.runner, s.loosened(field[i].model))
		}
	})
	field = slices.DeleteFunc(moved, func(c *climb) bool { return c == nil })
	for until := round; until <= rounds*round && ctx.Err() == nil && (len(field) > 1 || noise > 0); until += round {
		before := map[*climb]float64{}
		for _, c := range field {
			before[c] = c.logLik
		}
		s.together(len(field), func(i int) { s.ascend(ctx, f.runner, field[i], until, nil) })
		f.rank(field)
		f.report("comparing", field[0])
		best := field[0]
		field = slices.DeleteFunc(distinct(field, len(field)), func(c *climb) bool { return best.logLik-c.logLik > c.logLik-before[c]+noise+5 })
	}
	f.rank(field)
	return field
}

// loosened lifts the moves that a sample never showed, from which EM would take long to come back.
func (s slope) loosened(m *engine.Model) *engine.Model {
	lift := func(row, old []float64, by float64) {
		allowed := float64(prob.Freedom(old) + 1)
		for j, p := range old {
			if p > 0 {
				row[j] = p*(1-min(by*allowed, 1)) + min(by, 1/allowed)
			}
		}
	}
	layout, start, moves := m.Layout, make([]float64, m.States), m.Moves
	lift(start, m.Start, 1)
	if !m.Varies() {
		moves = moves.Rebuilt(moves.Probs, func(row, old, _ []float64) { lift(row, old, 1e-6) })
	}
	if s.source == s.objective {
		layout = m.Under(s.rules.Conditions)
	}
	return s.rules.started(layout.With(start, moves, m.Blocks), m)
}
