package engine

import (
	"github.com/trellis-hmm/trellis/series"
)

// Task is what a query asks.
type Task int

// The tasks. Those from Smooth on also run backwards.
const (
	Score Task = iota
	Filter
	// Beliefs is Filter that loses nothing: a probability that is too small to hold comes as its log.
	Beliefs
	BestScore  // Decode without the path
	BestScores // BestScore, with the relative score of the best path into each state as Probs
	Smooth
	Expect
	Decode
)

func (t Task) twoPass() bool   { return t >= Smooth }
func (t Task) maximises() bool { return t == Decode || t == BestScore || t == BestScores }

// HasProbs reports whether the task gives a value for each step and state.
func (t Task) HasProbs() bool { return t == Filter || t == Beliefs || t == BestScores || t == Smooth }

// A Query is one task on one batch. Run fills the results that the task has, and reuses their memory.
type Query struct {
	Task  Task
	Model *Model
	Data  *series.Batch // arranged to the model's schema

	// These join a batch to its neighbours, where a sequence is longer than one.
	Entry *Belief   // if set, the first sequence goes on, and this is the belief at the step before the batch
	Final *Belief   // if set, the last sequence goes on, and this receives the belief at the batch's last step
	Exit  []float64 // if set, the last sequence goes on, and this is the posterior of that step: for Decode, 1 for its state

	Total  float64   // the log-probability of the data, or for Decode of data and path
	Scores []float64 // the same for each sequence
	Probs  []float64 // steps × states
	Path   []int32   // Decode
	Stats  Stats     // Expect
	// Opening is the Exit for the batch before, if there is an Entry.
	Opening []float64
	// Ending is the log of P(an end state | the steps so far) at the last step, if there is a Final.
	Ending float64
	// Surprises, if not nil, receives minus each step's log-density given the steps before it.
	Surprises []float64

	alone bool // each chain is faster by itself than in a lane
	steps int
	ends  []int
}

func resize[T any](buffer []T, n int) []T {
	if cap(buffer) < n {
		return make([]T, n)
	}
	return buffer[:n]
}

func (q *Query) prepare() {
	q.ends = q.Data.Ends(q.ends[:0])
	q.steps, q.Scores = q.ends[len(q.ends)-1], resize(q.Scores, len(q.ends))
	switch {
	case q.Task.HasProbs():
		q.Probs = resize(q.Probs, q.steps*q.Model.States)
	case q.Task == Decode:
		q.Path = resize(q.Path, q.steps)
	case q.Task == Expect:
		q.Stats = resize(q.Stats, q.Model.StatsSize())
	}
}

// begin is where a sequence begins.
func (q *Query) begin(sequence int) int {
	if sequence == 0 {
		return 0
	}
	return q.ends[sequence-1]
}
