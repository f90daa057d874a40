package trellis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

// A plannedBlock is a block's options with its family found, and the shared options that it takes.
type plannedBlock struct {
	BlockOptions
	family emission.Family
}

// planBlocks gives each block its family and its options. It refuses an option that would be ignored.
func (f *fitting) planBlocks(columns []string, profile profiler) error {
	blocks := f.Blocks
	for _, name := range columns {
		used := name == f.Labels || name == f.Weights || slices.Contains(f.Covariates, name) || slices.Contains(f.Shared.Covariates, name)
		if f.Blocks == nil && !used {
			blocks = append(blocks, BlockOptions{Columns: []string{name}})
		}
	}
	for _, block := range blocks {
		family, err := block.family(profile)
		if err != nil {
			return err
		}
		for _, option := range block.Chosen() {
			if !slices.Contains(family.Takes, option) {
				return optionf("the family %s of %s has no option %s; it is for %s", family.Name, series.List(block.Columns), option, familiesThat(takes(option)))
			}
		}
		block.Family = family.Name
		block.Options = block.Inherit(f.Shared, family)
		f.blocks = append(f.blocks, plannedBlock{block, family})
	}
	for _, option := range f.Shared.Chosen() {
		name := string(option)
		if option == emission.CovariatesOption {
			name = "regress" // as the front ends call it, since their covariates are those of the moves
		}
		if err := f.checkReach(name, f.blocks, takes(option)); err != nil {
			return err
		}
	}
	return nil
}

func (b BlockOptions) family(profile profiler) (emission.Family, error) {
	if len(b.Columns) == 0 {
		return emission.Family{}, OptionError("a block needs at least one column")
	}
	first, err := profile(b.Columns[0])
	if err != nil {
		return emission.Family{}, err
	}
	name := "gaussian"
	if first.Symbols != nil {
		name = "categorical"
	}
	family, err := emission.Lookup(cmp.Or(b.Family, name))
	if err != nil {
		return family, OptionError(err.Error())
	}
	return family, nil
}

func takes(option emission.Option) func(emission.Family) bool {
	return func(family emission.Family) bool { return slices.Contains(family.Takes, option) }
}

func takesPrior(family emission.Family) bool { return family.Worth != nil }

func familiesThat(holds func(emission.Family) bool) string {
	names := slices.DeleteFunc(emission.Names(), func(name string) bool {
		family, _ := emission.Lookup(name)
		return !holds(family)
	})
	return strings.Join(names, ", ")
}

// checkReach refuses an option for all blocks if none takes it, and warns of the columns that it skips.
func (f *fitting) checkReach(option string, blocks []plannedBlock, taken func(emission.Family) bool) error {
	var skipped []string
	reached := false
	for _, block := range blocks {
		if taken(block.family) {
			reached = true
		} else {
			skipped = append(skipped, block.Columns...)
		}
	}
	if !reached {
		return optionf("the option %s is for the families %s, and no column has one of them; leave it out, or change a family", option, familiesThat(taken))
	}
	if skipped != nil {
		f.warnings = append(f.warnings, fmt.Sprintf("the option %s skips %s; it is for the families %s", option, series.List(skipped), familiesThat(taken)))
	}
	return nil
}

// checkPriorReach is checkReach for a prior of some worth, which also goes to the blocks of a starting model.
func (f *fitting) checkPriorReach() error {
	if f.Priors.Worth == 0 {
		return nil
	}
	var blocks []plannedBlock
	for _, block := range f.like.core.Blocks {
		family, _ := emission.Lookup(block.Spec().Family()) // one that is not registered takes nothing
		blocks = append(blocks, plannedBlock{BlockOptions{Columns: modelledAmong(block.Fields())}, family})
	}
	return f.checkReach("prior", blocks, takesPrior)
}

func modelledAmong(fields []series.Field) (columns []string) {
	for _, f := range fields {
		if f.Modelled() {
			columns = append(columns, f.Name)
		}
	}
	return columns
}

func blankModel(blocks []plannedBlock, profile profiler) (*Model, error) {
	s := Spec{States: []string{"all"}, Start: []float64{1}, Transition: [][]float64{{1}}}
	for _, block := range blocks {
		profiles, err := profilesOf(block.Columns, profile)
		if err != nil {
			return nil, err
		}
		given, err := profilesOf(block.Covariates, profile)
		if err != nil {
			return nil, err
		}
		specs, err := block.blank(profiles, given)
		if err != nil {
			return nil, err
		}
		s.Emissions = append(s.Emissions, specs...)
	}
	return New(s)
}

// blank gives one spec, or for symbols one for each column.
func (b plannedBlock) blank(profiles, given []series.Profile) ([]emission.Spec, error) {
	for _, p := range profiles {
		if err := suits(p, b.family); err != nil {
			return nil, err
		}
	}
	size := len(profiles)
	if b.family.Symbolic {
		size = 1
	}
	var specs []emission.Spec
	for group := range slices.Chunk(profiles, size) {
		spec, err := b.family.Blank(emission.Request{Profiles: group, Given: given, Options: b.Options})
		if err != nil {
			return nil, err
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

func suits(p series.Profile, family emission.Family) error {
	const mostSymbols, fewRows = 1 << 20, 50
	var reason string
	distinct := len(p.Symbols)
	switch {
	case family.Symbolic && p.Symbols == nil:
		reason = "holds numbers, and " + family.Name + " is for symbols"
	case !family.Symbolic && p.Symbols != nil:
		reason = "holds text, and " + family.Name + " is for numbers"
	case distinct > mostSymbols:
		reason = fmt.Sprintf("has %d different values, and the limit is %d", distinct, mostSymbols)
	case distinct > fewRows && distinct*10 > p.Present*9 && family.Name != "word": // which learns from words seen once
		reason = fmt.Sprintf("has %d different values in %d rows, so it looks like an identifier and can teach nothing; leave it out", distinct, p.Present)
	default:
		return nil
	}
	return &series.ColumnError{Column: p.Name, Reason: reason}
}
