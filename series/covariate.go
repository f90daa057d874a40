package series

// A Covariate is a column that parameters depend on. A number gives one feature: its distance from
// Centre. A category gives one for each of its Symbols but the first: 1 where the row has it, else 0.
type Covariate struct {
	Column string  `json:"column"`
	Centre float64 `json:"centre,omitempty"`
	// Spread is about how far the number strays from Centre, or 0 for 1. It sets the size of a fit's steps, and changes no query.
	Spread  float64  `json:"spread,omitempty"`
	Symbols []string `json:"symbols,omitempty"`
}
