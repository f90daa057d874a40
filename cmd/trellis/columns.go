package main

import (
	"slices"
	"strings"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

// expectColumns notes the names that the flags may mean, before the data can tell which.
func (f *fitting) expectColumns() {
	if f.options.Init != nil {
		f.expect(f.options.Init)
	}
	for _, flag := range slices.Concat(f.columns, f.options.Covariates, f.regressors, []string{f.options.Labels, f.options.Weights}) {
		if names, _, _ := strings.Cut(flag, ":"); flag != "" {
			f.reading.Expected = append(append(f.reading.Expected, flag, names), strings.Split(names, ",")...)
		}
	}
}

// selectColumns works out the blocks, and which columns to read as numbers and which as symbols.
func (f *fitting) selectColumns(in *input) (err error) {
	o, schema := &f.options, &series.Schema{}
	o.Sequence, in.selection.Schema = in.selection.Sequence, schema
	if o.Init != nil {
		schema.Add(slices.Concat(o.Init.Schema().Numbers, o.Init.Schema().Symbols)...)
	}
	o.Covariates, err = selectCovariates(in, o.Covariates)
	if err != nil {
		return err
	}
	o.Shared.Covariates, err = selectCovariates(in, f.regressors)
	if err != nil {
		return err
	}
	if o.Labels != "" {
		err = in.take(o.Labels, true)
	}
	if o.Weights != "" && err == nil {
		err = in.take(o.Weights, false)
	}
	if o.Init != nil || err != nil {
		return err
	}
	if len(f.columns) == 0 {
		f.columns = slices.DeleteFunc(slices.Clone(in.Columns()), func(name string) bool { return name == "" || in.hasPart(name) })
		if len(f.columns) != 1 {
			return usagef("the data have the columns %s; say which to model with --column", series.List(f.columns))
		}
	}
	return f.selectBlocks(in)
}

func (f *fitting) selectBlocks(in *input) error {
	for _, flag := range f.columns {
		block, symbolic, err := f.block(in, flag)
		for i := 0; err == nil && i < len(block.Columns); i++ {
			err = in.take(block.Columns[i], symbolic)
		}
		if err != nil {
			return err
		}
		f.options.Blocks = append(f.options.Blocks, block)
	}
	return nil
}

// selectCovariates takes columns as they look, or with :categorical as symbols, and returns their names.
func selectCovariates(in *input, flags []string) (names []string, err error) {
	for _, flag := range flags {
		name, symbolic := strings.CutSuffix(flag, ":categorical")
		names = append(names, name)
		if in.selects(name) {
			continue // the moves and the emissions may share one
		}
		if !symbolic {
			numeric, err := in.Numeric(name)
			symbolic = !numeric
			if err != nil {
				return nil, err
			}
		}
		in.add(name, symbolic, true)
	}
	return names, nil
}

// selects reports whether a column is among those to be read.
func (in *input) selects(name string) bool {
	schema := in.selection.Schema
	return slices.ContainsFunc(slices.Concat(schema.Numbers, schema.Symbols), func(f series.Field) bool { return in.same(f.Name, name) })
}

// same allows for a flag that spells a column in another case.
func (in *input) same(flag, name string) bool {
	return flag == name || strings.EqualFold(flag, name) && !slices.Contains(in.Columns(), flag)
}

// taken reports whether a column has a part in the fit already.
func (in *input) taken(name string) bool { return in.selects(name) || in.same(in.sequence, name) }

// hasPart is taken, or holds the time or a position, so that no pattern and no default may model it.
func (in *input) hasPart(name string) bool {
	isTime := in.time.Column != nil && slices.ContainsFunc(strings.Split(*in.time.Column, ","), func(part string) bool { return in.same(part, name) })
	return isTime || in.taken(name) || slices.Contains(in.PositionColumns(), name)
}

func (in *input) take(name string, symbolic bool) error {
	if in.taken(name) {
		return &series.ColumnError{Column: name, Reason: "is named twice; give each column one part in the fit"}
	}
	in.add(name, symbolic, false)
	return nil
}

func (in *input) add(name string, symbolic, covariate bool) {
	field := series.Field{Name: name, Given: covariate}
	if symbolic {
		field.Symbols = []string{}
	}
	in.selection.Schema.Add(field)
}

// block reads one --column. A name that has a colon or a comma in it is taken whole where the data have it.
func (f *fitting) block(in *input, flag string) (block trellis.BlockOptions, symbolic bool, err error) {
	if colon := strings.LastIndex(flag, ":"); colon >= 0 && !in.Has(flag) {
		flag, block.Family = flag[:colon], flag[colon+1:]
	}
	block.Columns = []string{flag}
	if !in.Has(flag) {
		block.Columns = strings.Split(flag, ",")
	}
	block.Columns, err = series.Expand(block.Columns, in.Columns(), in.hasPart)
	if err != nil {
		return block, false, err
	}
	if block.Family != "" {
		family, err := emission.Lookup(block.Family)
		if err != nil {
			return block, false, usageError{err}
		}
		return block, family.Symbolic, nil
	}
	for i, name := range block.Columns {
		numeric, err := in.Numeric(name)
		if err != nil {
			return block, false, err
		}
		if i > 0 && numeric == symbolic {
			return block, false, usagef("--column %s mixes numbers and text; give each kind its own --column", flag)
		}
		symbolic = !numeric
	}
	return block, symbolic, nil
}
