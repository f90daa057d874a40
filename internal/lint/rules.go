//go:build ruleguard

// Package lint holds the project's own rules for golangci-lint's ruleguard.
package lint

import "github.com/quasilyte/go-ruleguard/dsl"

// hiddenStep keeps one step to a line: an if or a switch may declare what its condition tests, and do no other work.
func hiddenStep(m dsl.Matcher) {
	m.Match(`if $step; $_ { $*_ }`, `if $step; $_ { $*_ } else { $*_ }`, `if $step; $_ { $*_ } else if $*_ { $*_ }`, `switch $step; { $*_ }`, `switch $step; $_ { $*_ }`).
		Where(!m["step"].Text.Matches(`^[\w, ]+ := `)).
		At(m["step"]).
		Report(`give this step a line of its own`)
}
