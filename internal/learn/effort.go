package learn

import (
	"context"
	"math"
	"slices"
)

// Effort is counted as work, which estimates nanoseconds. It is never read from the clock, so that one seed gives one result.

// pass is the work of one iteration on the sample, for a model of so many states.
func (s *searchSpace) pass(states int) int64 {
	n, own := float64(states), float64(s.parameters)
	emissions := n * (0.5 + 0.05*own)
	if s.seeder.levels == 0 || s.seeder.patterns != nil { // they are looked up
		emissions = 0.5 * n
	}
	moves := 0.09 * n * n
	if s.like.Varies() {
		moves *= 20
	}
	update := 4000 + 60*n*(n+own)
	return int64(float64(s.seeder.data.Steps())*(2+emissions+moves) + update)
}

// littleWork may be spent on any search, because nobody waits for it.
const littleWork = 3e7

// startsPerRestart is more for few states, which merging helps less, and for starts that cost next to nothing.
func (e *exploration) startsPerRestart() int {
	const iterations, restarts = 25, 8
	cheap := int(littleWork / restarts / iterations / e.pass(e.states))
	count := max(2, 24/e.states, min(cheap, 6*e.states))
	if !e.movable() {
		count = max(count, 16)
	}
	if e.Starts > 0 {
		return min(count, e.Starts-e.fresh)
	}
	return count
}

// hasBudget reports whether the search may go on. A number of starts from the user lifts the limit on work.
func (e *exploration) hasBudget(ctx context.Context) bool {
	return ctx.Err() == nil && (e.Starts > 0 || e.work.Load() < e.mostWork())
}

// mostWork bounds a search. Maxima multiply with the states, and so do the passes that are worth making.
func (e *exploration) mostWork() int64 {
	const fewestPasses, passesIfMuchAtStake, passesAfterLeap = 600, 5000, 350
	const short, long, longOnSample = 2.5e9, 50e9, 4e9
	doublings := float64(e.states)
	if e.like.Varies() {
		doublings += 6
	}
	if e.seeder.period > 0 {
		doublings += 2
	}
	pass := float64(e.pass(e.states))
	passes := max(32*math.Exp2(doublings), fewestPasses)
	limit := max(short, float64(e.workAtLeap)+passesAfterLeap*pass)
	if e.muchAtStake() {
		passes, limit = max(2*passes, passesIfMuchAtStake), max(long, 4*fewestPasses*pass)
	}
	if e.seeder.data.Steps() < e.steps { // the passes over all the data are still to come
		limit = min(limit, max(longOnSample, fewestPasses*pass))
	}
	return int64(max(min(passes*pass, limit), littleWork))
}

// much is a difference in log-likelihood beyond what fitting noise in another way would make.
func (s *searchSpace) much() float64 { return 10 * s.Weight }

// muchAtStake reports whether the search has seen maxima that would trap it far below the best.
func (e *exploration) muchAtStake() bool {
	const manyLeaps = 2
	isFar := func(value float64) bool { return e.winners.value()-value > e.much() }
	if e.leaps >= manyLeaps || slices.ContainsFunc(e.ends, func(end restartEnd) bool { return isFar(end.value) }) {
		return true
	}
	// Few states have few maxima, so restarts may agree on a wrong one by chance.
	return e.states < manyStates && len(e.all.leaders) > 1 && isFar(e.all.leaders[1].objective)
}

// manyStates do not all fall into place by chance.
const manyStates = 8

// near is a difference in log-likelihood that is not worth more search.
func (s *searchSpace) near() float64 {
	return max(s.alike(), 1e-4*float64(s.seeder.data.Steps())*s.Weight)
}

// support counts the restarts that ended near the best value, and adds up their weights.
func (e *exploration) support() (restarts, weight int) {
	within := e.near()
	if e.states >= manyStates { // which have countless ways to fit the noise
		within = max(within, e.much())
	}
	for _, end := range e.ends {
		if math.Abs(end.value-e.winners.value()) <= within {
			restarts++
			weight += end.weight
		}
	}
	return restarts, weight
}

// isConfirmed reports whether enough restarts agree. The more of them end elsewhere, the more must.
func (e *exploration) isConfirmed() bool {
	const leastWorkAmongTraps = 12e9 // where a wide trap draws restart after restart, and crossing them is the way out
	if e.states >= manyStates && e.muchAtStake() && e.work.Load() < min(leastWorkAmongTraps, e.mostWork()) {
		return false
	}
	restarts, weight := e.support()
	elsewhere := len(e.ends) - restarts
	return weight >= 4+(elsewhere+1)/2
}

func (e *exploration) wantsRestart() bool {
	const mostIdle = 24
	if e.Starts > 0 {
		return e.fresh < e.Starts
	}
	const restartPasses = 150
	hasRoom := e.work.Load()+restartPasses*e.pass(e.states) < e.mostWork()
	return hasRoom && !e.isConfirmed() && e.sinceBetter < mostIdle
}

// needsOtherSamples reports whether one sample has left the best of many states unsettled.
func (e *exploration) needsOtherSamples() bool {
	return e.states >= manyStates && e.movable() && len(e.ends) > 0 && !e.isConfirmed()
}

// isDoubtful reports whether the search had to stop while hardly any starts agreed.
func (e *exploration) isDoubtful() bool {
	const fewRuns = 3
	restarts, _ := e.support()
	if e.Starts > 0 || len(e.ends) == 0 || e.isConfirmed() {
		return false
	}
	return restarts < 2 && (len(e.ends) > 1 || e.agreeing(e.winners.value()) < fewRuns)
}
