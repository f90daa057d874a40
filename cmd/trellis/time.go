package main

import "github.com/spf13/cobra"

// readsTime gives a verb the flags that put rows in the order of time. A verb that has a --time of its own
// names the column with --order-by.
func (s *settings) readsTime(c *cobra.Command, hasTime bool) {
	name := "time"
	if hasTime {
		name = "order-by"
	}
	c.Flags().Func(name, "order each sequence's rows by this `COLUMN`, or with \"\" keep the file's order (default: dates that are named like a time)", func(column string) error {
		s.time.Column = &column
		return nil
	})
	c.Flags().Func("every", "rows are this `SPAN` apart, as 1h, 1d, 1wd, 1mo or 5, and an absent row is a missing step", func(span string) error {
		s.time.Every = &span
		return nil
	})
	choose(c, (*string)(&s.time.Dates), "dates", "whether the day or the month comes first, where the dates do not show it", "dmy", "mdy")
}

// timeWarnings tells, once, of what the model cannot see in the data's times.
func (in *input) timeWarnings() []string {
	if in.Timeline() == nil || in.warnedOfTime {
		return nil
	}
	in.warnedOfTime = true
	return in.Timeline().Warnings()
}
