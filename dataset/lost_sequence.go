package dataset

import (
	"slices"

	"github.com/trellis-hmm/trellis/internal/grouping"
)

// suspects are the columns that may have taken the place of a model's sequence column, by their indexes
// among the watched ones.
type suspects map[int]*grouping.Suspect

// watchSuspects looks at the unused columns, if the selection has no sequences though its model had.
func (p *pass) watchSuspects() {
	if p.LostSequence == "" || p.Sequence != "" || p.hasOwnSequences() || p.severalTables {
		return
	}
	p.suspects = suspects{}
	for _, name := range p.unusedColumns(false) {
		same := func(other string) bool { return foldName(other) == foldName(name) }
		if !slices.ContainsFunc(p.Named, same) && !p.order.isNamed(same) {
			p.suspects[p.watch(name)] = &grouping.Suspect{}
		}
	}
}

func (p *pass) checkSuspects(chunk *Chunk) error {
	for index := range p.watched {
		suspect := p.suspects[index]
		if suspect == nil {
			continue
		}
		column := chunk.column(p.watched, index)
		if suspect.Add(column) {
			return grouping.Doubt(p.LostSequence, column.Name, p.spellSequence)
		}
		if suspect.Cleared() {
			p.watched[index].done.Store(true)
			delete(p.suspects, index)
		}
	}
	return nil
}

// spellSequence writes the two ways out of that doubt: to name the column, or to name none.
func (p *pass) spellSequence(_, column string) string {
	if column == "" {
		return p.options.Spell.Set(lostSequenceOption, "")
	}
	return p.options.Spell.Set(sequenceOption, column)
}

// watch adds a watched column, and gives its index.
func (p *pass) watch(name string) int {
	p.watched = append(p.watched, &watched{name: name})
	return len(p.watched) - 1
}

// unusedColumns lists those that the selection does not take, or with covariates, does not model.
func (p *pass) unusedColumns(covariates bool) (names []string) {
	used := map[string]bool{}
	for _, f := range slices.Concat(p.Schema.Numbers, p.Schema.Symbols) {
		used[foldName(f.Name)] = !covariates || !f.Given
	}
	if p.Sequence != "" {
		used[foldName(p.Sequence)] = true
	}
	for _, name := range p.columns() {
		if !used[foldName(name)] {
			names = append(names, name)
		}
	}
	return names
}
