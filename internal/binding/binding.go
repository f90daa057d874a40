// Package binding gives the Python bridge, the benchmarks and the lessons those operations of the root
// package that are no part of its public API.
package binding

import (
	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/binding/hook"
	"github.com/trellis-hmm/trellis/internal/learn"
	"github.com/trellis-hmm/trellis/series"
)

// Into lends a workspace memory for the paths and probabilities that follow. It writes them there
// whenever they fit. Nil takes the memory back.
var Into = hook.Into.(func(w *trellis.Workspace, states []int32, probs []float64))

// Reestimate runs one plain iteration of Baum-Welch. It returns the new model, and the log-likelihood of
// the data under the old one.
var Reestimate = hook.Reestimate.(func(*trellis.Workspace, *trellis.Model, *series.Batch) (*trellis.Model, float64, error))

// ReestimateUnder is Reestimate with held parameters, ties and priors. It adds no floors, never evens out
// the start, and does not check that the likelihood rises.
var ReestimateUnder = hook.ReestimateUnder.(func(*trellis.Workspace, *trellis.Model, *series.Batch, trellis.Structure) (*trellis.Model, float64, error))

// LoadTask reads one of the tasks that a [trellis.Remote] is given, for a caller that cannot hand its
// batches to [trellis.RunTask] in one call.
var LoadTask = hook.LoadTask.(func(text []byte) (*learn.Task, error))
