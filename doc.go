// Package trellis scores, decodes, filters, smooths and learns hidden Markov models.
//
// Make a [Model] with [New], [Load] or [Fit], and put observations in a [series.Batch]. Then:
//
//   - [Model.Score] gives their log-likelihood;
//   - [Model.Decode] gives the most probable path of states;
//   - [Model.Filter] gives each step's state probabilities from the steps so far;
//   - [Model.Smooth] gives them from the whole sequence, and [Model.Tables] the working behind them.
//
// Results are exact to rounding, however small a probability becomes on the way. Faults come as typed
// errors: [ModelError], [ImpossibleError], [OptionError], and those of package series.
//
// The rest of the package is for particular needs:
//
//   - Many calls: a [Workspace] reuses its memory, and caps the threads.
//   - Data as they arrive: a [Filter] takes a step at a time, a [Stream] takes batches of many
//     sequences, and a [Live] decodes or smooths them as soon as it can.
//   - Data larger than memory: [Archive] and [FitBatches], or on a cluster [FitRemote].
//   - Rows with dates: package timeline puts them in order, and finds the absent ones.
//   - Known states and structure: [FitOptions], [Structure] and [Model.HeldTo].
//   - Your own optimiser or sampler: a [Likelihood] gives the exact gradient.
//   - Other paths and made-up data: [Model.BestPaths], [Model.DrawPaths], [Sampler] and [Model.Simulate].
//   - Judging models: [Model.Summary], [Stream.Residuals], [Evaluator] and [Classify].
package trellis
