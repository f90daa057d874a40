package timeline

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A Column is some rows of a column that may hold times.
type Column struct {
	Name string
	Rows int
	// Set Text for cells that must be read, or Times for typed ones. An empty text is missing.
	Text  func(row int) string
	Times []Time
}

// Cell is the text of a row.
func (c Column) Cell(row int) string {
	if c.Text == nil {
		return c.Times[row].String()
	}
	return c.Text(row)
}

// sample gives the first texts that are not missing.
func (c Column) sample() (texts []string) {
	const most = 100
	for row := 0; row < c.Rows && len(texts) < most; row++ {
		text := c.Cell(row)
		if strings.ContainsAny(text, "0123456789") {
			texts = append(texts, text)
		}
	}
	return texts
}

// Kind is that of most of the first cells, or 0.
func (c Column) Kind(o Options) Kind {
	if c.Text == nil {
		first := slices.IndexFunc(c.Times, func(t Time) bool { return t.form != 0 })
		if first < 0 {
			return 0
		}
		return c.Times[first].Kind()
	}
	texts := c.sample()
	read := map[Kind]int{}
	for _, kind := range []Kind{Numbers, TimesOfDay, Dates} {
		p := parser{kind: kind, number: o.Number}
		for _, text := range texts {
			t, _ := p.parse(text)
			if t.form != 0 {
				read[kind]++
			}
		}
	}
	for _, kind := range []Kind{Dates, Numbers, TimesOfDay} {
		if 2*read[kind] > len(texts) && read[kind] >= read[Numbers] { // 20240131 is both
			return kind
		}
	}
	return 0
}

func (c Column) varies() bool { return len(slices.Compact(c.sample())) > 1 }

// Join makes one column of several that hold the parts of a time: a date and a time of day, or a year, a
// month, a day and an hour.
func Join(parts ...Column) Column {
	if len(parts) == 1 {
		return parts[0]
	}
	joined := Column{Rows: parts[0].Rows}
	var names, separators []string
	numbers := 0
	for i, part := range parts {
		names = append(names, part.Name)
		separator := " "
		if numbers == i && part.Kind(Options{}) == Numbers {
			numbers++
			separator = []string{"", "-", "-", " ", ":"}[min(i, 4)]
		}
		separators = append(separators, separator)
	}
	joined.Name = strings.Join(names, ",")
	joined.Text = func(row int) string {
		text := parts[0].Cell(row)
		for i := 1; i < len(parts); i++ {
			text += separators[i] + parts[i].Cell(row)
		}
		return text
	}
	return joined
}

// partsOf gives the columns that the option time names: that one if the data have it, or else a list with commas.
func partsOf(option string, has func(name string) bool) []string {
	if has(option) {
		return []string{option}
	}
	return strings.Split(option, ",")
}

var (
	timeWords = strings.Fields("date datetime timestamp time t ts dt ds year quarter month week day period epoch")
	// dateHints also count within a word, but only for a column that turns out to hold dates.
	dateHints = strings.Fields("date time stamp datum fecha zeit hour index when created updated")
)

// words splits a name at anything but a letter, and before a capital.
func words(name string) []string {
	var spaced strings.Builder
	last := ' '
	for _, c := range name {
		if unicode.IsUpper(c) && unicode.IsLower(last) {
			spaced.WriteRune(' ')
		}
		spaced.WriteRune(unicode.ToLower(c))
		last = c
	}
	return strings.FieldsFunc(spaced.String(), func(c rune) bool { return !unicode.IsLetter(c) })
}

func hasTimeWord(name string) bool {
	own := words(name)
	isWord := func(word string) bool { return slices.Contains(timeWords, word) && (len(word) > 2 || len(own) == 1) }
	return slices.ContainsFunc(own, isWord)
}

// namedLikeATime reports whether a column may be taken for the time. So may one without a name, as pandas writes its index.
func namedLikeATime(name string) bool {
	own := words(name)
	hinted := slices.ContainsFunc(dateHints, func(hint string) bool { return strings.Contains(strings.ToLower(name), hint) })
	endsLikeATime := len(own) > 1 && slices.Contains([]string{"at", "on", "ts", "dt"}, own[len(own)-1])
	return name == "" || hinted || hasTimeWord(name) || endsLikeATime
}

// IsTime reports whether a column is a time: by its cells if they are dates, and otherwise by its name.
func IsTime(c Column) bool {
	kind := c.Kind(Options{})
	return kind == Dates || kind == TimesOfDay || hasTimeWord(c.Name)
}

// infer picks the time among unmodelled columns that are named like one, given their first rows. It gives
// the places of its parts: dates, and a time of day if they lack one. Without dates it picks numbers or
// times of day, which can only raise a doubt.
func infer(candidates []Column, o Options) (parts []int) {
	kinds := make([]Kind, len(candidates))
	var best []int
	for i, c := range candidates {
		kinds[i] = c.Kind(o)
		if kinds[i] == 0 || kinds[i] != Dates && !hasTimeWord(c.Name) {
			continue
		}
		// A date of birth does not vary, and "date" is likelier than "due date".
		rank := []int{int(kinds[i]), oneIf(c.varies()), oneIf(hasTimeWord(c.Name) && len(words(c.Name)) == 1)}
		if slices.Compare(rank, best) > 0 {
			parts, best = []int{i}, rank
		}
	}
	clock := slices.Index(kinds, TimesOfDay)
	if parts == nil || kinds[parts[0]] != Dates || clock < 0 {
		return parts
	}
	dates := candidates[parts[0]]
	if !hasClock(dates) && Join(dates, candidates[clock]).Kind(o) == Dates {
		parts = append(parts, clock)
	}
	return parts
}

func hasClock(c Column) bool {
	return slices.ContainsFunc(c.sample(), func(text string) bool { return strings.Contains(text, ":") })
}

// unreadable finds a column that is plainly named as dates and has digits, but in no form that is known. It gives "" if there is none.
func unreadable(candidates []Column, o Options) string {
	for _, c := range candidates {
		texts := c.sample()
		namedAsDates := slices.Contains([]string{"date", "datetime", "timestamp"}, strings.Join(words(c.Name), ""))
		if namedAsDates && len(texts) > 0 && c.Kind(o) == 0 {
			return fmt.Sprintf("column %q has %q, which is no date that Trellis knows, so the rows keep their order; write dates as 2024-01-31, or give %s",
				c.Name, texts[0], o.Spell.Set(timeOption, ""))
		}
	}
	return ""
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
