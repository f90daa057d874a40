package kernel

// A Pass is what a recursion reads, carries and writes as it runs over some cells of a tile.
//
// With Width 8 each row is one step of eight chains, and only assembly can run it. With Width 1 the
// cells are the steps of one chain. A chain runs through sequence after sequence.
type Pass struct {
	// Each lane carries these from step to step.
	Scale [Lanes]float64 // the power of two that rescales its next step
	Sum   [Lanes]float64 // its running Total
	Low   [Lanes]float64 // the least value that the recursion's guard has seen
	Next  [Lanes]int64   // the state that its path takes after these cells

	States, Width int
	From, To      int  // the cells
	Careful       bool // run the plain loop, which also copes with huge logs

	// The model, in the arithmetic of the recursion.
	Start, StartExponents []float64
	Moves                 []float64 // a matrix, transposed for Backward
	Least                 float64   // no more than the least of those
	Arrivals              []float64 // [j*States+i] is the log of the move from i to j; then States+Lanes zeros
	Edges                 []Edge    // by the state that they enter, then by the one that they leave
	Degrees               []int     // how many edges enter each state

	// These have a value for each state and lane, at [state*Width+lane], padded to whole rows.
	Predicted, Exponents []float64 // the belief about the next step, before its observation
	Ahead                []float64 // what a backward recursion carries
	Scratch              []float64

	// These are tiles.
	Density     []float64 // the likelihoods; Viterbi and ForwardWide overwrite them with results
	Lattice     []float64 // the forward results
	Posterior   []float64
	Left, Right []float64 // Left[i] * Right[j] * the move from i to j is that move's posterior
	Varying     []float64 // the moves, if they change from step to step
	Flows       []float64 // their posteriors, from BackwardWideVarying

	// These have a value for each cell.
	Marks   []float64 // 1 where a sequence begins or, going backwards, ends; otherwise 0
	Shift   []float64 // the log of the factor that was taken out of Density
	Total   []float64 // with log(Mass), the log-probability of the sequence so far
	Mass    []float64 // the sum of the forward results
	Counted []float64 // the weight of the move out of the cell; nil if moves are not counted
	Path    []int64

	Counts []float64 // where BackwardWide adds each edge's posterior, by its Slot

	reversed bool // see propagateInTurns
	turned   [3]turned
}

// An Edge is a move whose Prob, which is Mantissa * 2^Exponent, is not zero.
type Edge struct {
	From, Slot                    int
	Prob, Mantissa, Exponent, Log float64
}

// The guards. A recursion is exact as long as Low is not below its own.
const (
	// ScaledFloor bounds Forward's predictions. What underflow takes from a step is below 1e-279, so
	// it is nothing beside any of them, and no later evidence can make it count.
	ScaledFloor = 1e-120
	// ViterbiFloor and WideFloor bound a step's best score. Past them, adding the step's logs would
	// round away what the earlier steps said. With Careful, Low only shows impossible data, as -Inf.
	ViterbiFloor = -(1 << 16)
	WideFloor    = -(1 << 40)
)

func (p *Pass) path() Path {
	switch {
	case p.Careful:
		return Portable
	case p.Width > 1:
		return Active
	case Active == AVX2 || Active == AVX512:
		return scalar
	}
	return Portable
}

// account adds a step's gain and shift to the running log-probability of a lone chain.
func (p *Pass) account(cell int, gain float64) {
	if p.Marks[cell] > 0 {
		p.Sum[0] = 0
	}
	p.Sum[0] += gain + p.Shift[cell]
	p.Total[cell] = p.Sum[0]
}

// entering is start at a cell that begins a sequence, and predicted at any other.
func (p *Pass) entering(cell int, start, predicted []float64) []float64 {
	if p.Marks[cell] > 0 {
		return start[:p.States]
	}
	return predicted[:p.States]
}

// weigh sets logs to prior plus a cell's values, and returns the largest. Where that is below floor,
// it first takes a constant from the cell's values, so that they do not swallow the prior.
func (p *Pass) weigh(logs, prior, cell []float64, floor float64) (best, taken float64) {
	for {
		best = prior[0] + (cell[0] - taken)
		for j, v := range prior {
			v += cell[j*Lanes] - taken
			logs[j] = v
			if v > best {
				best = v
			}
		}
		if !(best >= -maxFloat) {
			p.Low[0] = best
		} else if best < floor && taken == 0 {
			taken = best
			continue
		}
		return best, taken
	}
}

const maxFloat = 0x1.fffffffffffffp1023
