package main

import (
	"slices"

	"github.com/trellis-hmm/trellis/internal/columns"
	"github.com/trellis-hmm/trellis/series"
)

// expectColumns notes the names that the flags may mean, so that the reader can find the header by them.
func (f *fitting) expectColumns() {
	o := &f.options
	if o.Init != nil {
		f.expect(o.Init)
	}
	flags := slices.Concat(f.columns, o.Covariates, o.Shared.Covariates, []string{o.Labels, o.Weights})
	f.reading.Expected = append(f.reading.Expected, columns.Mentioned(flags)...)
}

// selectColumns works out the blocks, and which columns to read as numbers and which as symbols.
func (f *fitting) selectColumns(in *input) error {
	table := columns.Table{Columns: in.Columns(), Has: in.Has, Reserved: in.PositionColumns(), Taken: []string{in.sequence}, Option: "--column"}
	if in.time.Column != nil {
		table.Time = *in.time.Column
	}
	var blocks []columns.Block
	for _, flag := range f.columns {
		blocks = append(blocks, columns.Block{Text: flag})
	}
	needed, err := columns.Select(table, blocks, &f.options)
	if err != nil {
		return err
	}
	schema := &series.Schema{}
	if f.options.Init != nil {
		initial := f.options.Init.Schema()
		schema.Add(slices.Concat(initial.Numbers, initial.Symbols)...)
	}
	numeric := map[string]bool{}
	for _, column := range needed {
		numeric[column.Name], err = in.readsAsNumbers(column)
		if err != nil {
			return err
		}
		field := series.Field{Name: column.Name, Given: column.Covariate}
		if !numeric[column.Name] {
			field.Symbols = []string{}
		}
		schema.Add(field)
	}
	for i, block := range f.options.Blocks {
		differs := func(name string) bool { return numeric[name] != numeric[block.Columns[0]] }
		if slices.ContainsFunc(block.Columns, differs) {
			return usagef("--column %s mixes numbers and text; give each kind its own --column", f.columns[i])
		}
	}
	f.options.Sequence, in.selection.Schema = in.selection.Sequence, schema
	return nil
}

func (in *input) readsAsNumbers(column columns.Column) (bool, error) {
	if column.Kind == columns.Unspecified {
		return in.Numeric(column.Name)
	}
	return column.Kind == columns.Numbers, nil
}
