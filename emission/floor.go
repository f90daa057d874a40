package emission

import (
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// Floored is a block in which an outcome that training never showed can end all but impossible.
type Floored interface {
	// Floor returns a block in which such an outcome is only rare. A declared zero stays.
	Floor(Evidence) Block
}

// Evidence is what the last E-step of a fit showed of a block.
type Evidence struct {
	Visits []float64 // each state's expected steps
	Stats  []float64 // the block's own

	fixed map[string]bool
}

// Floor is that of a [Floored] block, and any other as it is.
func Floor(b Block, e Evidence) Block {
	floored, ok := b.(Floored)
	if !ok {
		return b
	}
	return floored.Floor(e)
}

// leastRate is the floor of a chance or a rate that so many trials have measured.
func leastRate(trials float64) float64 { return prob.Least(2, trials) }

func flooredRate(rate, trials float64) float64 {
	if rate == 0 {
		return 0
	}
	return max(rate, leastRate(trials))
}

func flooredChance(p, trials float64) float64 {
	if p == 0 || p == 1 {
		return p
	}
	return clamp(p, leastRate(trials), min(1-leastRate(trials), almostOne))
}

// learnedChance is a probability p that takes the place of old. It is 0 or 1 only if old was.
func learnedChance(p, old float64) float64 {
	if old == 1 {
		return 1
	}
	return min(prob.Floored(p, old), almostOne)
}

// leastSpread is the floor under a standard deviation in column i: a millionth of the column's own
// spread, or without profiles, of the one that it replaces.
func leastSpread(profiles []series.Profile, i int, old float64) float64 {
	if profiles != nil {
		old = profiles[i].Spread
	}
	return floorUnder(old)
}

func floorUnder(spread float64) float64 { return max(1e-6*spread, tiny) }
