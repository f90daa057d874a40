package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/series"
)

func evaluateCommand(s *settings) *cobra.Command {
	c := &cobra.Command{
		Use:   "evaluate MODEL DATA --labels COLUMN",
		Short: "Compare decoded states with known ones",
		Long:  "Evaluate decodes the data without the labels, and gives the accuracy and a confusion matrix.\nA row with an empty label is decoded, but not counted.",
		Example: "  trellis sample examples/umbrella.json --steps 1000 | trellis evaluate examples/umbrella.json - --labels true_state\n" +
			"  trellis evaluate tagger.json test.csv --labels tag --json",
		Args: cobra.MinimumNArgs(2),
	}
	labels := c.Flags().String("labels", "", "the `COLUMN` of true states")
	asJSON := c.Flags().Bool("json", false, "write JSON")
	posterior := c.Flags().Bool("posterior", false, "take each row's most probable state, and not the most probable path")
	s.readsData(c)
	c.RunE = func(_ *cobra.Command, args []string) error {
		s.moreData = args[2:]
		if *labels == "" {
			return usagef("name the column of true states with --labels")
		}
		return s.ask(args[0], args[1], func(q *query) error {
			e, err := q.evaluate(*labels, *posterior)
			if err != nil {
				return q.Explain(err, 0)
			}
			unknown := e.Labels[len(e.States):]
			if len(unknown) > 0 {
				warn("the labels %s name no state, and count as wrong; the states are %s", series.List(unknown), series.List(e.States))
			}
			if *asJSON {
				return q.writeJSON(e)
			}
			var p page
			p.evaluation(e)
			return q.write(p.save)
		})
	}
	return c
}

func (q *query) evaluate(labels string, posterior bool) (e *trellis.Evaluation, err error) {
	evaluator, err := q.model.NewEvaluator(labels, q.reading.Threads)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, evaluator.Close()) }()
	own := q.selection.Schema
	q.selection.Schema = &series.Schema{Numbers: own.Numbers, Symbols: slices.Clone(own.Symbols)}
	q.selection.Schema.Add(series.Field{Name: labels, Symbols: []string{}})
	for batch, err := range q.batches() {
		if err == nil {
			err = evaluator.Add(batch)
		}
		if err != nil {
			return nil, err
		}
	}
	return evaluator.Evaluate(posterior)
}

func (p *page) evaluation(e *trellis.Evaluation) {
	unlabelled := ""
	if e.Unlabelled > 0 {
		unlabelled = fmt.Sprintf("; %d more have no label", e.Unlabelled)
	}
	p.line("accuracy %.2f%%: %d of %d rows%s\n", 100*e.Accuracy, e.Right, e.Labelled, unlabelled)
	row := func(first string, cell func(state int) string, last ...string) {
		cells := []string{printable(first)}
		for j := range e.States {
			cells = append(cells, cell(j))
		}
		p.line("%s", strings.Join(append(cells, last...), "\t"))
	}
	row("label \\ state", func(j int) string { return printable(e.States[j]) }, "recall")
	for i, label := range e.Labels {
		row(label, func(j int) string { return strconv.Itoa(e.Confusion[i][j]) }, percent(e.Recall(i)))
	}
	row("precision", func(j int) string { return percent(e.Precision(j)) }, "")
}

func percent(share float64) string {
	if math.IsNaN(share) {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}
