package main

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis/report"
	"github.com/trellis-hmm/trellis/timeline"
)

func reportCommand(s *settings) *cobra.Command {
	var o report.Options
	c := &cobra.Command{
		Use:     "report MODEL DATA -o FILE.html",
		Short:   "Draw the states on the data, as one web page",
		Long:    "Report writes a page that works offline: the data with their states, each state's distribution, and checks of the fit.",
		Example: "  trellis report nile.json examples/nile.csv -o nile.html",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(c *cobra.Command, args []string) error {
			if s.output == "" {
				return usagef("name the page with -o FILE.html, or give -o - for standard output")
			}
			s.moreData = args[2:]
			if o.Title == "" && args[1] != "-" {
				o.Title = "Hidden states in " + filepath.Base(args[1])
			}
			s.time.Spell, s.named = orderByFlag, []string{o.Axis}
			return s.ask(args[0], args[1], func(q *query) error {
				if !c.Flags().Changed("time") {
					o.Axis = q.timeColumn()
				}
				return q.writeReport(o)
			})
		},
	}
	c.Flags().StringVar(&o.Axis, "time", "", "label the time axis with this `COLUMN`, or with steps if it is \"\" (default: one named like a date)")
	c.Flags().StringVar(&o.Title, "title", "", "the page's heading, as `TEXT`")
	s.readsData(c)
	return c
}

// timeColumn finds the column that orders the rows, or else one that is named like a date and is not otherwise in use, or gives "".
func (q *query) timeColumn() string {
	recorded, _, _ := strings.Cut(q.model.Timing().Column, ",")
	if q.time.Column != nil {
		recorded, _, _ = strings.Cut(*q.time.Column, ",")
	}
	if recorded != "" && q.Has(recorded) {
		return recorded
	}
	modelled := q.selection.Schema.Empty()
	used := slices.Concat(modelled.Numbers.Columns, modelled.Symbols.Columns, []string{q.selection.Sequence})
	for _, name := range q.Columns() {
		if timeline.IsTime(timeline.Column{Name: name}) && !slices.Contains(used, name) {
			return name
		}
	}
	return ""
}

func (q *query) writeReport(o report.Options) error {
	// The cells' own text is wanted for the axis, and where the model puts unknown symbols into classes.
	var spelled []string
	if o.Axis != "" {
		spelled = append(spelled, o.Axis)
	}
	for _, f := range q.selection.Schema.Symbols {
		if f.Backoff != nil || f.Unknown != "" {
			spelled = append(spelled, f.Name)
		}
	}
	q.selection.Echo = spelled != nil
	w, err := q.readWhole()
	if err != nil {
		return err
	}
	if q.Timeline() != nil { // The page gives stays in the time of these data, not of the training data.
		q.model = q.model.WithTiming(q.Timeline().Timing())
	}
	o.Spellings = map[string]func(int) string{}
	for _, name := range spelled {
		column, err := q.Index(name)
		if err != nil {
			return err
		}
		o.Spellings[name] = w.cells(column)
	}
	o.Label, o.Threads = o.Spellings[o.Axis], q.reading.Threads
	err = q.write(func(out io.Writer) error { return report.Write(q.ctx, out, q.model, w.data, o) })
	return q.explainWhole(w, err)
}

// cells returns a function that gives a column's text in a row of w's data.
func (w *whole) cells(column int) func(row int) string {
	starts := []int{0}
	for _, chunk := range w.chunks {
		starts = append(starts, starts[len(starts)-1]+chunk.Batch.Steps())
	}
	return func(row int) string {
		if w.order != nil {
			row = int(w.order[row])
		}
		after, _ := slices.BinarySearch(starts, row+1)
		return w.chunks[after-1].Echo.Cell(row-starts[after-1], column)
	}
}
