package learn

import (
	"context"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// contenders are the leaders that may be behind only by the luck of a sample of so many steps.
func (f *Fitter) contenders(leaders []*emRun, sampled int) []*emRun {
	best := leaders[0]
	return slices.DeleteFunc(slices.Clone(leaders), func(run *emRun) bool {
		return best.objective-run.objective > 5*f.samplingNoise(sampled)
	})
}

// varyOnOtherSamples adds to the field the best variation on each of a few more samples. Many states have maxima that
// differ in their rare states, and the best of them on all the data need not be a maximum on any one sample.
func (f *Fitter) varyOnOtherSamples(ctx context.Context, from *searchSpace, field []*emRun) ([]*emRun, error) {
	for _, offset := range []float64{0.9, 0.3, 0.7, 0.1} {
		if ctx.Err() != nil {
			break
		}
		data, err := f.sampleAt(f.sampleSize(from.states)/2, offset)
		if err != nil {
			return nil, err
		}
		r, err := f.raceOn(ctx, data, from, field, f.samplingNoise(data.Steps()))
		if err != nil {
			return nil, err
		}
		newExploration(r.searchSpace).improve(ctx, r, crossingOfWinners, patience)
		from = r.searchSpace
		if r.leaders[0].err == nil {
			field = append(field, r.leaders[0])
		}
	}
	return field, nil
}

// raceOn carries a search to another sample. The runs of the field that survive a play-off there lead the new race.
func (f *Fitter) raceOn(ctx context.Context, data *series.Batch, from *searchSpace, field []*emRun, noise float64) (*race, error) {
	space, err := f.newSearchSpace(data, from.states, f.rules)
	if err != nil {
		return nil, err
	}
	space.started = from.started
	r := &race{searchSpace: space}
	r.admit(f.playOff(ctx, space.solver, field, noise))
	return r, nil
}

// playOffs finds the best of the leaders on a sample. That can misjudge them, so they meet again on more and more of the data.
func (f *Fitter) playOffs(ctx context.Context, field []*emRun, sampled int) (*emRun, error) {
	const largest = 1 << 21
	for size := sampled * sampleGrowth; 2*size < f.steps && size < largest && field[0].err == nil; size *= sampleGrowth {
		data, err := f.sample(size)
		if err != nil {
			return nil, err
		}
		s := f.allData()
		s.source = f.inMemory(data)
		field = f.playOff(ctx, s, field, f.samplingNoise(data.Steps()))
	}
	if field[0].err != nil {
		return field[0], nil
	}
	return f.playOff(ctx, f.allData(), field, 0)[0], nil
}

// samplingNoise is how far one run may fall behind another through the luck of a sample alone.
func (f *Fitter) samplingNoise(steps int) float64 { return 0.1 * math.Sqrt(float64(steps)) * f.Weight }

// playOff moves runs to other data, and keeps those that still have a chance. noise is that of their sampling.
func (f *Fitter) playOff(ctx context.Context, s solver, field []*emRun, noise float64) []*emRun {
	const round, rounds = 6, 5
	moved := make([]*emRun, len(field))
	s.source.Together(len(field), func(i int) {
		if i == 0 || ctx.Err() == nil {
			moved[i] = s.newRun(f.runner, s.loosened(field[i].model))
		}
	})
	field = slices.DeleteFunc(moved, func(c *emRun) bool { return c == nil })
	for until := round; until <= rounds*round && ctx.Err() == nil && (len(field) > 1 || noise > 0); until += round {
		before := map[*emRun]float64{}
		for _, c := range field {
			before[c] = c.objective
		}
		s.source.Together(len(field), func(i int) { s.iterate(ctx, f.runner, field[i], until, nil) })
		f.rank(field)
		f.report("comparing", field[0])
		best := field[0]
		field = slices.DeleteFunc(s.distinct(field, len(field)), func(c *emRun) bool { return best.objective-c.objective > c.objective-before[c]+noise+5 })
	}
	f.rank(field)
	return field
}

// loosened lifts the moves that a sample never showed, from which EM would take long to come back.
func (s solver) loosened(m *engine.Model) *engine.Model {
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
		moves = moves.Typical().Rebuilt(moves.Typical().Probs, func(row, old, _ []float64) { lift(row, old, 1e-6) })
	}
	if s.source == s.weightedSource {
		layout = m.Under(s.rules.Conditions)
	}
	return s.rules.constrained(layout.With(start, moves, m.Blocks), m)
}
