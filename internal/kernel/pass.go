package kernel

// A Pass is what a recursion reads, carries and writes as it runs over some cells of a tile.
//
// With Width 8 each row is one step of eight chains, and only assembly can run it. With Width 1 the
// cells are the steps of one chain. A chain runs through sequence after sequence.
type Pass struct {
	// Each lane carries these from step to step.
	Scale [Lanes]float64 // the power of two that rescales its next step
	Best  [Lanes]float64 // the largest of its Viterbi scores, which its next step takes out
	Sum   [Lanes]float64 // its running Total
	Low   [Lanes]float64 // the least value that the recursion's guard has seen
	Next  [Lanes]int64   // the state that its path takes after these cells

	States, Width int
	From, To      int  // the cells
	Careful       bool // run the plain loop, which also copes with huge logs

	// The model, in the arithmetic of the recursion.
	Start, StartExponents []float64
	Moves, Transposed     []float64 // matrices
	Least                 float64   // no move is less likely
	Arrivals              []float64 // [j*States+i] is the log of the move from i to j; then States+Lanes zeros
	Bounds                *Bounds   // if Viterbi is to use them
	Edges                 []Edge    // by the state that they enter, then by the one that they leave
	FirstEdge             []int     // of those that enter each state, then the end

	// These have a value for each state and lane, at [state*Width+lane], padded to whole rows.
	Belief, Exponents             []float64 // the forward result of the latest cell
	Predicted, PredictedExponents []float64 // that result, moved into the next cell
	Beta                          []float64 // Backward's result for the cell that it takes next
	Smoothed                      []float64 // BackwardWide's: that cell's posterior
	Onward                        []float64 // TraceVarying's: the logs of the moves into Next
	Scratch                       []float64

	// These are tiles.
	Density                 []float64 // the likelihoods; Viterbi and ForwardWide overwrite them with results
	Lattice                 []float64 // the forward results
	Before, BeforeExponents []float64 // the forward results of the cell before each
	Posterior               []float64
	Arrived                 []float64 // Before[i] × the move from i to j × Arrived[j] is that move's expected count
	Varying                 []float64 // the moves into each cell, if they differ: that from i to j is value i*States + j
	Flows                   []float64 // their expected counts

	// These have a value for each cell.
	Marks            []float64 // 1 where a sequence begins or, for Trace, ends; otherwise 0
	MarkedRows       []float64 // 1 at the first cell of a row that has any mark
	Shift            []float64 // the log of the factor that was taken out of Density
	Total            []float64 // with log(Mass), the log-probability of the sequence so far
	Mass, MassBefore []float64 // the sum of its forward results, and of those of the cell before
	Counted          []float64 // the weight of the move into it; nil if moves are not counted
	Path             []int64

	Counts []float64 // where BackwardWide adds each edge's expected count, by its Slot

	RowsRead   int // counts the rows of the matrix that Bounds did not spare
	RowsWasted int // what Bounds have lately cost beyond reading every row

	origins    []int
	reversed   bool // see propagateInTurns
	transposed [2]transposedRow
}

// An Edge is a move whose Prob, which is Mantissa * 2^Exponent, is not zero.
type Edge struct {
	From, Slot                    int
	Prob, Mantissa, Exponent, Log float64
}

// The guards. A recursion is exact as long as Low is not below its own.
const (
	// ScaledFloor bounds Forward's predictions and masses. What underflow takes from a step is below 1e-279, so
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

// addLogs sets sums to the prior logs plus a cell's, and returns the largest. Where that is below floor,
// it first takes a constant from the cell's logs, so that they do not swallow the prior.
func (p *Pass) addLogs(sums, prior, cell []float64, floor float64) (best, taken float64) {
	best = addLogsLess(sums, prior, cell, 0)
	if best < floor && best >= -maxFloat {
		taken = best
		best = addLogsLess(sums, prior, cell, taken)
	}
	if !(best >= -maxFloat) {
		p.Low[0] = best
	}
	return best, taken
}

func addLogsLess(sums, prior, cell []float64, constant float64) (best float64) {
	for j := range prior {
		sums[j] = prior[j] + (cell[j*Lanes] - constant)
		if j == 0 || sums[j] > best {
			best = sums[j]
		}
	}
	return best
}

const maxFloat = 0x1.fffffffffffffp1023
