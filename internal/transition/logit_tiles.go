package transition

import "github.com/trellis-hmm/trellis/internal/kernel"

// Logits sets a tile of log-odds, for a tile of features.
func (l *Logit) Logits(out, features []float64, rows int) {
	kernel.Linear(out, features, l.weights, rows, l.Design.Features(), len(l.typical.Probs))
}

// Add is Accumulate for a tile of features.
func (l *Logit) Add(s *Scratch, features, counts, probs, stats []float64) {
	l.addDerivatives(s, features, counts, probs, stats)
}
