package timeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/trellis-hmm/trellis/series"
)

// A Request is what a user and a model say of time. Its zero value looks for a column of dates.
type Request struct {
	// Column, if set, names the time, or its parts with commas. An empty one keeps the rows' order.
	Column *string
	// Every, if set, takes the place of the recorded one.
	Every *string
	Dates DayOrder
	// Recorded is a model's. It fills in what the user leaves out.
	Recorded series.Timing
	// Spell is as in [Options].
	Spell Speller
}

// A Choice is a request at work on one table.
type Choice struct {
	// Candidates are the columns to read.
	Candidates []string
	// Warning, once the time is picked, may tell of one that was expected and not found.
	Warning string

	request Request
	options Options
	named   bool // the candidates are the parts of the time
	others  bool // there are columns that the model does not explain
	parts   []int
}

// Choose finds the candidates among a table's columns. has reports whether it has a column, and unused
// lists those that are neither modelled nor the sequence.
func (r Request) Choose(has func(string) bool, unused []string) (*Choice, error) {
	c := &Choice{request: r, options: Options{Inferred: true, Dates: r.Dates, Every: r.Recorded.Every, Spell: r.Spell}}
	if r.Every != nil {
		c.options.Every = *r.Every
	}
	if c.options.Every != "" {
		if _, err := ParseSpan(c.options.Every); err != nil {
			return nil, OptionError(err.Error())
		}
	}
	lacks := func(name string) bool { return !has(name) }
	recorded := partsOf(r.Recorded.Column, has)
	switch {
	case r.Column != nil && *r.Column == "":
		return c, c.checkTimeless()
	case r.Column != nil:
		c.Candidates = partsOf(*r.Column, has)
		c.named = true
	case r.Recorded.Column != "" && !r.Recorded.Inferred && !slices.ContainsFunc(recorded, lacks):
		c.Candidates = recorded
		c.named = true
	default:
		c.Candidates = slices.DeleteFunc(slices.Clone(unused), func(name string) bool { return !namedLikeATime(name) })
		c.others = slices.ContainsFunc(unused, func(name string) bool { return name != "true_state" })
	}
	c.options.Inferred = !c.named
	return c, nil
}

// Pick takes the first rows of the candidates, and gives the options for their time, if there is one.
func (c *Choice) Pick(first []Column) (o Options, found bool, err error) {
	o = c.options
	if c.named {
		for i := range first {
			c.parts = append(c.parts, i)
		}
		return o, true, nil
	}
	c.parts = infer(first, o)
	if c.parts != nil && first[c.parts[0]].Kind(o) == Dates {
		return o, true, nil
	}
	c.Warning = unreadable(first, o)
	recorded := c.request.Recorded
	fitUsedTime := recorded.Column != "" && (!recorded.Inferred || recorded.Every != "")
	if c.others && fitUsedTime {
		c.Warning = cmp.Or(c.Warning, fmt.Sprintf("the model was fitted by the times in column %s, which the data lack, so each row is a step, in their order; name the time with %s",
			series.Quote(recorded.Column), o.Spell.Set(timeOption, "COLUMN")))
	}
	o.Every = ""
	return o, c.parts != nil, c.checkTimeless()
}

// Named reports whether the user or the model named the time, so that the candidates are its parts.
func (c *Choice) Named() bool { return c.named }

// First is the candidate that holds the time, or its first part.
func (c *Choice) First() int { return c.parts[0] }

// Uses reports whether a candidate is a part of the time that was picked.
func (c *Choice) Uses(candidate int) bool { return slices.Contains(c.parts, candidate) }

// Column gives the time that was picked, from some rows of the candidates.
func (c *Choice) Column(candidates []Column) Column {
	parts := make([]Column, len(c.parts))
	for i, place := range c.parts {
		parts[i] = candidates[place]
	}
	return Join(parts...)
}

// checkTimeless refuses the options that need a time, for data that have none.
func (c *Choice) checkTimeless() error {
	o, r := c.options, c.request
	switch {
	case r.Every != nil && *r.Every != "":
		return OptionError(fmt.Sprintf("%s needs a column of times; name it with %s", o.Spell.Set(everyOption, *r.Every), o.Spell.Set(timeOption, "COLUMN")))
	case r.Dates != "":
		return OptionError(fmt.Sprintf("%s needs a column of dates; name it with %s", o.Spell.Set(datesOption, string(r.Dates)), o.Spell.Set(timeOption, "COLUMN")))
	}
	return nil
}
