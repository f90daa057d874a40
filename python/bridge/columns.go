package main

import (
	"slices"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/columns"
)

// selectColumns reads the column syntax of a fit, which starts from the call's model if it has one. It replies
// with the columns to read besides that model's, and with the blocks and the covariates as plain names.
func selectColumns(c *call) (any, error) {
	var args struct {
		Columns        []string
		Time, Sequence string
		Blocks         []columns.Block
		Options        trellis.FitOptions
	}
	if err := c.parse(&args); err != nil {
		return nil, err
	}
	has := func(name string) bool { return slices.Contains(args.Columns, name) }
	table := columns.Table{Columns: args.Columns, Has: has, Time: args.Time, Reserved: []string{args.Sequence}, Option: "columns="}
	o := &args.Options
	o.Init, _ = find[*trellis.Model](c.handle)
	needed, err := columns.Select(table, args.Blocks, o)
	return map[string]any{"columns": needed, "blocks": o.Blocks, "covariates": o.Covariates, "regress": o.Shared.Covariates}, err
}
