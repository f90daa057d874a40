// Package covariate turns the columns that parameters depend on into features, for the moves and the
// families alike.
package covariate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/series"
)

// Largest bounds a covariate and an effect, so that their products and squares stay in range.
const Largest = 1e100

// MostFeatures bounds a design. Learning takes time with their square.
const MostFeatures = 256

var domain = &series.Domain{Min: -Largest, Max: Largest, Wants: "a number from -1e100 to 1e100"}

// A Design is checked covariates. Its feature 0 is the constant 1, and theirs follow in order.
type Design struct {
	covariates []series.Covariate
	Fields     []series.Field
	// Names and Spreads have a value for each feature.
	Names      []string
	Spreads    []float64
	categories []bool
}

// Survey describes columns as covariates, centred on their data.
func Survey(profiles []series.Profile) ([]series.Covariate, error) {
	var covariates []series.Covariate
	for _, p := range profiles {
		if p.Spread == 0 && len(p.Symbols) < 2 {
			return nil, &series.ColumnError{Column: p.Name, Reason: "is constant, so nothing can depend on it; leave it out"}
		}
		if len(p.Symbols) >= MostFeatures {
			return nil, &series.ColumnError{Column: p.Name, Reason: fmt.Sprintf("has %d different values, and a covariate can have %d", len(p.Symbols), MostFeatures-1)}
		}
		covariates = append(covariates, series.Covariate{Column: p.Name, Centre: p.Centre, Spread: p.Spread, Symbols: slices.Sorted(slices.Values(p.Symbols))})
	}
	return covariates, nil
}

// New checks covariates. An error reads on from the name of their field.
func New(covariates []series.Covariate) (*Design, error) {
	d := &Design{covariates: clone(covariates), Names: []string{"intercept"}, Spreads: []float64{1}, categories: []bool{false}}
	for i, c := range d.covariates {
		if err := check(c, covariates[:i]); err != nil {
			return nil, fmt.Errorf("entry %d %w", i+1, err)
		}
		if c.Symbols == nil {
			d.Fields = append(d.Fields, series.Field{Name: c.Column, Domain: domain, Given: true})
			d.Names = append(d.Names, c.Column)
			d.Spreads = append(d.Spreads, cmp.Or(c.Spread, 1))
			d.categories = append(d.categories, false)
			continue
		}
		d.Fields = append(d.Fields, series.Field{Name: c.Column, Symbols: c.Symbols, Given: true})
		for _, symbol := range c.Symbols[1:] {
			d.Names = append(d.Names, c.Column+"="+symbol)
			d.Spreads = append(d.Spreads, 1)
			d.categories = append(d.categories, true)
		}
	}
	if d.Features() > MostFeatures {
		return nil, fmt.Errorf("give %d features, and the limit is %d", d.Features(), MostFeatures)
	}
	return d, nil
}

func check(c series.Covariate, earlier []series.Covariate) error {
	distinct := slices.Compact(slices.Sorted(slices.Values(c.Symbols)))
	switch {
	case c.Column == "":
		return fmt.Errorf("has no %q", "column")
	case slices.ContainsFunc(earlier, func(e series.Covariate) bool { return e.Column == c.Column }):
		return fmt.Errorf("names the column %s again; keep one", series.Quote(c.Column))
	case !(math.Abs(c.Centre) <= Largest && c.Spread >= 0 && c.Spread <= Largest):
		return fmt.Errorf("needs a centre from -%g to %[1]g, and a spread from 0 to that", Largest)
	case c.Symbols != nil && (len(distinct) < max(2, len(c.Symbols)) || distinct[0] == "" || c.Centre != 0):
		return fmt.Errorf("is a category, so it needs two or more different symbols, and no %q", "centre")
	}
	return nil
}

func clone(covariates []series.Covariate) []series.Covariate {
	covariates = slices.Clone(covariates)
	for i := range covariates {
		covariates[i].Symbols = slices.Clone(covariates[i].Symbols)
	}
	return covariates
}

// Covariates returns a copy of them.
func (d *Design) Covariates() []series.Covariate { return clone(d.covariates) }

// Features counts them, with the constant.
func (d *Design) Features() int { return len(d.Names) }

// IsCategory reports whether a feature is 1 for one of a category's symbols, and otherwise 0.
func (d *Design) IsCategory(feature int) bool { return d.categories[feature] }

// Tile sets out to the features of some rows of cells. numbers is a tile of stride values, which begin
// with those of the design's fields. codes has a list for each of its fields of symbols.
func (d *Design) Tile(out, numbers []float64, stride int, codes [][]int32, rows int) {
	const lanes = kernel.Lanes
	k := d.Features()
	row := func(tile []float64, i int) *[lanes]float64 { return (*[lanes]float64)(tile[i*lanes:]) }
	for r := range rows {
		*row(out, r*k) = [lanes]float64{1, 1, 1, 1, 1, 1, 1, 1}
	}
	feature, number := 1, 0
	for _, c := range d.covariates {
		if c.Symbols == nil {
			for r := range rows {
				x := row(numbers, r*stride+number)
				m := c.Centre
				z := row(out, r*k+feature)
				z[0], z[1], z[2], z[3], z[4], z[5], z[6], z[7] = x[0]-m, x[1]-m, x[2]-m, x[3]-m, x[4]-m, x[5]-m, x[6]-m, x[7]-m
			}
			feature++
			number++
			continue
		}
		for r := range rows {
			own := out[(r*k+feature)*lanes:][:(len(c.Symbols)-1)*lanes]
			clear(own)
			for l, code := range codes[0][r*lanes:][:lanes] {
				if code > 0 {
					own[int(code-1)*lanes+l] = 1
				}
			}
		}
		feature += len(c.Symbols) - 1
		codes = codes[1:]
	}
}

// Row appends the features of one step, from the values of the design's fields.
func (d *Design) Row(out, numbers []float64, codes []int32) []float64 {
	out = append(out, 1)
	for _, c := range d.covariates {
		if c.Symbols == nil {
			out = append(out, numbers[0]-c.Centre)
			numbers = numbers[1:]
			continue
		}
		out = append(out, make([]float64, len(c.Symbols)-1)...)
		if codes[0] > 0 && int(codes[0]) < len(c.Symbols) {
			out[len(out)-len(c.Symbols)+int(codes[0])] = 1
		}
		codes = codes[1:]
	}
	return out
}
