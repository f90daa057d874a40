package main

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/results"
	"github.com/trellis-hmm/trellis/series"
)

func showCommand(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:     "show MODEL",
		Short:   "Print a model for a person to read",
		Example: "  trellis show examples/umbrella.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := s.checkOutput(args[0]); err != nil {
				return err
			}
			model, err := loadModel(args[0])
			if err != nil {
				return err
			}
			var p page
			p.states(model)
			p.transitions(model)
			p.effects(model)
			p.emissions(model)
			if summary := model.Summary(); summary != nil {
				p.summary(summary)
				for _, warning := range summary.Warnings {
					p.line("The fit warned: %s", warning)
				}
			}
			return s.write(p.save)
		},
	}
}

// A page is text whose tabs line up in columns.
type page struct{ text bytes.Buffer }

func (p *page) line(format string, args ...any) { fmt.Fprintf(&p.text, format+"\n", args...) }

func (p *page) save(w io.Writer) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := aligned.Write(append(bytes.TrimSpace(p.text.Bytes()), '\n')); err != nil {
		return err
	}
	return aligned.Flush()
}

// printable keeps a name from breaking the columns, or steering the terminal.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

func (p *page) states(m *trellis.Model) {
	start := m.Spec().Start
	stays := m.ExpectedStays()
	shares := m.LongRunShares()
	p.line("state\tstart\texpected stay\tlong-run share")
	for j, state := range m.States() {
		stay := fmt.Sprintf("%.4g steps", stays[j])
		if stays[j] > 1e15 { // Even without floors, a transition that was never seen is not quite 0.
			stay = "for ever"
		} else if stays[j] >= 1e3 && stays[j] < 1e9 {
			stay = fmt.Sprintf("%.0f steps", stays[j])
		}
		lasts := m.Timing().Duration(stays[j])
		if lasts != "" && stays[j] <= 1e15 {
			stay += " (" + printable(lasts) + ")"
		}
		p.line("%s\t%.4f\t%s\t%.1f%%", printable(state), start[j], stay, 100*shares[j])
	}
}

func (p *page) transitions(m *trellis.Model) {
	s := m.Spec()
	if s.Edges != nil {
		p.line("\nfrom\tto\tprobability")
		for _, e := range s.Edges {
			p.line("%s\t%s\t%.6g", printable(e.From), printable(e.To), e.P)
		}
		return
	}
	p.table("from \\ to", s.States, s.Transition)
}

func (p *page) table(title string, states []string, rows [][]float64) {
	cells := func(first string, cell func(j int) string) {
		for j := range states {
			first += "\t" + cell(j)
		}
		p.line("%s", first)
	}
	cells("\n"+title, func(j int) string { return printable(states[j]) })
	for i, row := range rows {
		cells(printable(states[i]), func(j int) string {
			if row[j] > 0.999 && row[j] < 1 {
				return fmt.Sprintf("%.6g", row[j])
			}
			return fmt.Sprintf("%.4g", row[j])
		})
	}
}

// effects adds what only some models have: covariates, and end states.
func (p *page) effects(m *trellis.Model) {
	s := m.Spec()
	for _, c := range s.Covariates {
		if c.Symbols != nil {
			p.line("These are the moves where %s is %s.", printable(c.Column), printable(c.Symbols[0]))
		} else {
			p.line("These are the moves where %s is %.6g.", printable(c.Column), c.Centre)
		}
	}
	for f, feature := range m.Features() {
		p.table("log-odds per unit of "+printable(feature), s.States, s.Effects[f])
	}
	if s.End != nil {
		p.line("\nA sequence must end in %s.", series.List(s.End))
	}
}

func (p *page) intervals(intervals []trellis.Interval) {
	if len(intervals) > 0 {
		p.line("\n%s", strings.Join(results.IntervalColumns(), "\t"))
	}
	format := func(x float64, digits int) string { return strconv.FormatFloat(x, 'g', digits, 64) }
	for _, interval := range intervals {
		interval.Parameter = printable(interval.Parameter)
		p.line("%s", strings.Join(results.IntervalRow(interval, format), "\t"))
	}
}

func (p *page) emissions(m *trellis.Model) {
	for _, block := range m.Blocks() {
		var columns []string
		for _, f := range block.Fields() {
			if f.Modelled() {
				columns = append(columns, printable(f.Name))
			}
		}
		p.line("\n%s (%s)", strings.Join(columns, ", "), block.Spec().Family())
		for j, state := range m.States() {
			p.line("  %s\t%s", printable(state), printable(block.Describe(j)))
		}
	}
}

func (p *page) summary(s *trellis.FitSummary) {
	p.intervals(s.Intervals)
	if len(s.Compared) > 0 {
		p.line("\nstates\tlog-likelihood\tparameters\tAIC\tBIC\t")
		for _, c := range s.Compared {
			note := ""
			if c.States == s.States {
				note = "chosen"
			} else if c.Collapsed {
				note = "collapsed"
			}
			p.line("%d\t%.4f\t%d\t%.2f\t%.2f\t%s", c.States, c.Maximum, c.Parameters, c.AIC, c.BIC, note)
		}
	}
	p.line("\nlog-likelihood %.4f on %d steps; %d parameters, AIC %.2f, BIC %.2f", s.Maximum, s.Steps, s.Parameters, s.AIC, s.BIC)
	if s.UnlabelledWeight != nil {
		p.line("an unlabelled row has the weight %.3g", *s.UnlabelledWeight)
	}
	outcome := "converged"
	if !s.Converged {
		outcome = "not converged (" + printable(s.Stopped) + ")"
	}
	outcome = fmt.Sprintf("%s after %d iterations", outcome, s.Iterations)
	if s.Starts > 1 {
		outcome += fmt.Sprintf("; %d of %d starts reached the best value, and the rest were dropped or ended lower", s.Agreeing, s.Starts)
	}
	p.line("%s", outcome)
}
