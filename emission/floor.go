package emission

import "github.com/trellis-hmm/trellis/internal/prob"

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
