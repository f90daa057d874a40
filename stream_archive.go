package trellis

import (
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// An Archive decodes and smooths data of any size exactly, in bounded memory. What does not fit goes
// to temporary files. Add all batches, which are named as for a [Stream], then ask, then close it.
type Archive struct {
	model   *Model
	runner  engine.Runner
	archive *stream.Archive
	asked   bool
}

// NewArchive returns an empty archive. threads is as for a [Workspace].
func (m *Model) NewArchive(threads int) *Archive {
	const resultValues = 1 << 20 // for one block
	return &Archive{model: m, runner: engine.Runner{Threads: threads}, archive: stream.NewArchive(resultValues / len(m.states))}
}

// Add copies a batch in.
func (a *Archive) Add(batch *series.Batch) error {
	if a.asked {
		return series.ShapeError("an archive takes no more batches after its first question")
	}
	return a.archive.Add(batch)
}

// Steps counts the steps of a sequence. It is for use from the first question on.
func (a *Archive) Steps(sequence string) int { return a.archive.Steps[a.archive.ID(sequence)] }

// Decode calls each with the Viterbi path of every batch, in the order of adding. It returns the
// sequences, in order of appearance, and the scores of their paths.
func (a *Archive) Decode(each func(states []int32) error) ([]string, Scores, error) {
	return a.answer(engine.Decode, func(r stream.Results) error { return each(r.Path) })
}

// Smooth is [Archive.Decode] for the smoothed probabilities, rows × states, and the log-likelihoods.
func (a *Archive) Smooth(each func(probs []float64) error) ([]string, Scores, error) {
	return a.answer(engine.Smooth, func(r stream.Results) error { return each(r.Probs) })
}

func (a *Archive) answer(task engine.Task, each func(stream.Results) error) ([]string, Scores, error) {
	if !a.asked {
		if err := a.archive.Arrange(&a.model.core.Schema); err != nil {
			return nil, Scores{}, err
		}
		a.asked = true
	}
	sums, err := a.archive.Answer(&a.runner, task, a.model.core, each)
	if err != nil {
		return nil, Scores{}, err
	}
	names, scores := tally(&a.archive.Registry, sums)
	return names, scores, nil
}

// Close removes the temporary files.
func (a *Archive) Close() error { return a.archive.Close() }
