// Package columns reads the syntax by which every front end names the columns of a fit.
//
// A block is NAMES[:FAMILY], with commas between the names, which may be the patterns and ranges of
// [series.Expand]. A covariate is NAME[:categorical]. Text that is the name of a column is taken whole, even if
// it has a colon or a comma in it.
package columns

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

// A Table is what a front end knows of the data before it reads them.
type Table struct {
	Columns []string
	// Has reports whether a name finds a column. A file's reader allows another case, and a frame does not.
	Has func(name string) bool
	// Time names the time column, or its parts with commas, and Reserved lists others that place a row.
	// They are modelled only if they are named in full.
	Time     string
	Reserved []string
	// Taken lists the columns that the front end cannot read as data at all.
	Taken []string
	// Option is how the user names blocks, for messages.
	Option string
}

// A Block asks for one emission block. If it has no Columns, Text gives them, and perhaps the family.
type Block struct {
	Text string `json:"text"`
	trellis.BlockOptions
}

// A Kind says how a column is read.
type Kind string

// The kinds. A column that is Unspecified is read as numbers if it holds numbers.
const (
	Unspecified Kind = ""
	Numbers     Kind = "numbers"
	Symbols     Kind = "symbols"
)

// A Column is one that the fit needs.
type Column struct {
	Name      string `json:"name"`
	Kind      Kind   `json:"kind"`
	Covariate bool   `json:"covariate"`
}

// Select lists the columns that a fit needs, beyond those of o.Init. It adds to o.Blocks, and leaves plain names in
// o's covariates. Without blocks or o.Init, it models the table's one remaining column.
func Select(table Table, blocks []Block, o *trellis.FitOptions) ([]Column, error) {
	s := &selection{Table: table}
	if o.Init != nil {
		modelled := o.Init.Schema().Empty()
		s.names = slices.Concat(modelled.Numbers.Columns, modelled.Symbols.Columns)
	}
	o.Covariates = s.addCovariates(o.Covariates)
	o.Shared.Covariates = s.addCovariates(o.Shared.Covariates)
	for _, column := range []Column{{Name: o.Labels, Kind: Symbols}, {Name: o.Weights, Kind: Numbers}} {
		if column.Name == "" {
			continue
		}
		if err := s.addUnused(column); err != nil {
			return nil, err
		}
	}
	if len(blocks) == 0 && o.Init == nil {
		free := slices.DeleteFunc(slices.Clone(table.Columns), s.hasRole)
		if len(free) != 1 {
			return nil, trellis.OptionError(fmt.Sprintf("the data have the columns %s; say which to model with %s", series.List(free), table.Option))
		}
		blocks = []Block{{Text: free[0]}}
	}
	for _, asked := range blocks {
		block, err := s.addBlock(asked)
		if err != nil {
			return nil, err
		}
		o.Blocks = append(o.Blocks, block)
	}
	return s.added, nil
}

// Mentioned lists every name that some blocks or covariates could mean. A reader finds a table's header by
// them, before the table can tell which are meant.
func Mentioned(texts []string) (names []string) {
	for _, text := range texts {
		if text == "" {
			continue
		}
		list, _, _ := strings.Cut(text, ":")
		names = append(names, text, list)
		names = append(names, strings.Split(list, ",")...)
	}
	return names
}

type selection struct {
	Table
	names []string // of the initial model's columns, and of those added
	added []Column
}

func (s *selection) add(column Column) {
	s.names = append(s.names, column.Name)
	s.added = append(s.added, column)
}

func (s *selection) addUnused(column Column) error {
	if s.contains(s.names, column.Name) || s.contains(s.Taken, column.Name) {
		return &series.ColumnError{Column: column.Name, Reason: "is named twice; give each column one part in the fit"}
	}
	s.add(column)
	return nil
}

// addCovariates returns their plain names. The transitions and the emissions may share a covariate.
func (s *selection) addCovariates(texts []string) (names []string) {
	for _, text := range texts {
		column := Column{Name: text, Covariate: true}
		name, categorical := strings.CutSuffix(text, ":categorical")
		if categorical && !s.Has(text) {
			column.Name, column.Kind = name, Symbols
		}
		names = append(names, column.Name)
		if !s.contains(s.names, column.Name) {
			s.add(column)
		}
	}
	return names
}

func (s *selection) addBlock(asked Block) (block trellis.BlockOptions, err error) {
	block = s.parse(asked)
	block.Columns, err = series.Expand(block.Columns, s.Columns, s.hasRole)
	if err != nil {
		return block, err
	}
	kind, err := kindOf(block.Family)
	if err != nil {
		return block, err
	}
	for _, name := range block.Columns {
		if err := s.addUnused(Column{Name: name, Kind: kind}); err != nil {
			return block, err
		}
	}
	block.Covariates = s.addCovariates(block.Covariates)
	return block, nil
}

func (s *selection) parse(asked Block) trellis.BlockOptions {
	block, text := asked.BlockOptions, asked.Text
	if block.Columns != nil {
		return block
	}
	colon := strings.LastIndex(text, ":")
	if colon >= 0 && !s.Has(text) {
		block.Family = text[colon+1:]
		text = text[:colon]
	}
	block.Columns = s.split(text)
	return block
}

func (s *selection) split(list string) []string {
	if s.Has(list) {
		return []string{list}
	}
	return strings.Split(list, ",")
}

func kindOf(name string) (Kind, error) {
	if name == "" {
		return Unspecified, nil
	}
	family, err := emission.Lookup(name)
	if err != nil {
		return Unspecified, trellis.OptionError(err.Error())
	}
	if family.Symbolic {
		return Symbols, nil
	}
	return Numbers, nil
}

// hasRole reports whether patterns and the default block must leave a column out.
func (s *selection) hasRole(column string) bool {
	return column == "" || s.contains(slices.Concat(s.names, s.Taken, s.Reserved, s.split(s.Time)), column)
}

// contains allows for a name that spells a column in another case.
func (s *selection) contains(names []string, column string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name == column || strings.EqualFold(name, column) && !slices.Contains(s.Columns, name)
	})
}
