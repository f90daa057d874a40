package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis/explain"
)

func explainCommand(s *settings) *cobra.Command {
	var o explain.Options
	var format string
	c := &cobra.Command{
		Use:   "explain MODEL DATA",
		Short: "Work through the algorithms, with the numbers filled in",
		Long:  "Explain shows forward, filtering, backward, smoothing, Viterbi and one iteration of Baum-Welch on one sequence, step by step.",
		Example: "  trellis explain examples/umbrella.json examples/umbrella.csv\n" +
			"  trellis explain nile.json examples/nile.csv --from 26 --steps 6 -o trellis.svg",
		Args: cobra.MinimumNArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			s.moreData = args[2:]
			if format == "" {
				format = map[string]string{".md": "markdown", ".svg": "svg"}[strings.ToLower(filepath.Ext(s.output))]
			}
			return s.ask(args[0], args[1], func(q *query) error { return q.writeLesson(o, format) })
		},
	}
	c.Flags().StringVar(&o.Sequence, "pick", "", "the `NAME` of the sequence to explain (default: the first)")
	c.Flags().IntVar(&o.From, "from", 1, "the first `STEP` to show")
	c.Flags().IntVar(&o.Steps, "steps", 12, "how many steps to show")
	c.Flags().IntVar(&o.Digits, "digits", 5, "significant digits of numbers, and decimals of logs")
	choose(c, &format, "format", "svg is the trellis diagram (default: by the extension of -o, or else text)", "text", "markdown", "svg")
	s.readsData(c)
	return c
}

func (q *query) writeLesson(o explain.Options, format string) error {
	w, err := q.readWhole()
	if err != nil {
		return err
	}
	lesson, err := explain.New(q.model, w.data, o)
	if err != nil {
		return q.explainWhole(w, err)
	}
	switch format {
	case "markdown":
		return q.write(lesson.WriteMarkdown)
	case "svg":
		return q.write(lesson.WriteSVG)
	}
	return q.write(lesson.WriteText)
}
