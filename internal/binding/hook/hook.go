// Package hook carries private functions of the root package to package binding. The root sets each
// variable, and binding gives it its type, which cannot be named here without a cycle of imports.
package hook

// These are described in package binding.
var (
	Into            any
	Reestimate      any
	ReestimateUnder any
	LoadTask        any
)
