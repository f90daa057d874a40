package trellis

import (
	"fmt"
	"math/rand/v2"

	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/lookback"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// MaxPathSteps bounds the number of paths times their steps, in [Model.BestPaths] and [Model.DrawPaths].
const MaxPathSteps = 1 << 30

func checkPathCount(k int, data *series.Batch) error {
	if most := min(MaxPathSteps/max(data.Steps(), 1), 1_000_000); k < 1 || k > most {
		return OptionError(fmt.Sprintf("the number of paths is %d, and for %d steps it must be from 1 to %d", k, data.Steps(), most))
	}
	return nil
}

// BestPaths gives the k most probable paths of one sequence, exactly, the best first. It gives fewer
// if no more are possible.
func (m *Model) BestPaths(data *series.Batch, k int) ([]Path, error) {
	if data.Sequences() > 1 {
		return nil, series.ShapeError(fmt.Sprintf("the best paths are those of one sequence, and the data have %d", data.Sequences()))
	}
	if err := checkPathCount(k, data); err != nil {
		return nil, err
	}
	data, err := m.core.Schema.Arrange(data)
	if err != nil {
		return nil, err
	}
	scores, err := new(Workspace).posteriors(engine.BestScores, m, data)
	if err != nil {
		return nil, err
	}
	states, losses := lookback.Ranked(func(step int) *transition.Matrix { return m.core.MovesInto(data, step) }, scores.Probs, k)
	paths := make([]Path, len(states))
	for i, loss := range losses {
		paths[i] = Path{Scores{scores.Total - loss, []float64{scores.Total - loss}}, states[i]}
	}
	return paths, nil
}

// DrawPaths draws k paths through all the data, each with its probability given them.
func (m *Model) DrawPaths(data *series.Batch, k int, rng *rand.Rand) ([][]int32, error) {
	if err := checkPathCount(k, data); err != nil {
		return nil, err
	}
	data, err := m.core.Schema.Arrange(data)
	if err != nil {
		return nil, err
	}
	return drawPaths(m.core, data, k, rng)
}

func drawPaths(m *engine.Model, data *series.Batch, k int, rng *rand.Rand) ([][]int32, error) {
	q := engine.Query{Task: engine.Beliefs, Model: m, Data: data}
	if err := new(engine.Runner).Run(&q); err != nil {
		return nil, err
	}
	paths, ends := make([][]int32, k), data.Ends(nil)
	for i := range paths {
		paths[i] = make([]int32, data.Steps())
		begin := 0
		for _, end := range ends {
			into := func(step int) *transition.Matrix { return m.MovesInto(data, begin+step) }
			lookback.DrawPath(rng, into, q.Probs[begin*m.States:end*m.States], paths[i][begin:end])
			begin = end
		}
	}
	return paths, nil
}
