package series

import (
	"regexp"
	"slices"
	"strings"
)

// Expand turns names, patterns and ranges into names among some columns, in their order. In a pattern *
// stands for any text and ? for one letter, and FIRST..LAST is the columns from one to the other. A column
// that has just such a name is taken as it is. Patterns and ranges leave out the columns that are taken.
func Expand(names, columns []string, taken func(string) bool) (expanded []string, err error) {
	for _, name := range names {
		found, err := expand(name, columns)
		if err != nil {
			return nil, err
		}
		if found == nil {
			expanded = append(expanded, name)
			continue
		}
		found = slices.DeleteFunc(found, func(column string) bool { return column == "" || taken(column) })
		if len(found) == 0 {
			return nil, &ColumnError{name, "matches only columns that have another part in the fit"}
		}
		expanded = append(expanded, found...)
	}
	return expanded, nil
}

// expand gives nil for a plain name.
func expand(name string, columns []string) (found []string, err error) {
	first, last, isRange := strings.Cut(name, "..")
	switch {
	case indexOf(columns, name) >= 0:
		return nil, nil
	case isRange:
		from := indexOf(columns, first)
		to := indexOf(columns, last)
		if from < 0 || to < from {
			return nil, &ColumnError{name, "is no range; name its first column and then its last, among " + List(columns)}
		}
		return slices.Clone(columns[from : to+1]), nil
	case !strings.ContainsAny(name, "*?"):
		return nil, nil
	}
	pattern := "^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(name, "?"))) + "$"
	for _, flags := range []string{"(?s)", "(?si)"} { // another case counts only if nothing matches in this one
		matcher := regexp.MustCompile(flags + pattern)
		found = slices.DeleteFunc(slices.Clone(columns), func(column string) bool { return !matcher.MatchString(column) })
		if len(found) > 0 {
			return found, nil
		}
	}
	return nil, &ColumnError{name, "matches none of the columns, which are " + List(columns)}
}

func indexOf(columns []string, name string) int {
	exact := slices.Index(columns, name)
	if exact >= 0 {
		return exact
	}
	return slices.IndexFunc(columns, func(column string) bool { return strings.EqualFold(column, name) })
}
