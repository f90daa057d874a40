package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

type fitting struct {
	*settings
	sketch        pathSketch
	options       trellis.FitOptions
	columns, ties []string
	states, init  string
}

func fitCommand(s *settings) *cobra.Command {
	f := &fitting{settings: s}
	c := &cobra.Command{
		Use:   "fit DATA (--states N | --labels COLUMN | --init MODEL)",
		Short: "Learn a model from data",
		Long: "Fit learns a model by Baum-Welch. With --states it races many starts, and keeps the best.\n" +
			"Ctrl-C saves the best model so far.\n\nFamilies: " + strings.Join(emission.Names(), ", ") + ".",
		Example: "  trellis fit examples/nile.csv --states 2 --column volume -o nile.json\n" +
			"  trellis fit tracks.csv --states 2-4 --sequence id --column step:gamma --column angle:vonmises -o tracks.json",
		Args: cobra.MinimumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			if err := f.parse(c); err != nil {
				return err
			}
			f.moreData = args[1:]
			if f.options.Intervals != "" && slices.Contains(args, "bootstrap") {
				return usagef("write --intervals=bootstrap, with the equals sign")
			}
			return f.run(args[0])
		},
	}
	flags := c.Flags()
	flags.StringVar(&f.states, "states", "", "the number of states, `N`, or a range such as 2-6 to choose from by BIC")
	flags.StringVar(&f.init, "init", "", "start from exactly this `MODEL`, and keep its order of states and its zeros")
	flags.StringArrayVar(&f.columns, "column", nil, "model the columns `NAMES[:FAMILY]` as one block, such as x,y or 'n*' or n1..n9; repeat it for more")
	choose(c, &f.options.Shared.Covariance, "covariance", "for gaussian and mixture blocks (default: diag)", "diag", "full", "tied", "spherical")
	flags.IntVar(&f.options.Shared.Components, "components", 0, "of a mixture block (default: 2)")
	flags.IntVar(&f.options.Shared.Order, "order", 0, "of an ar block (default: 1)")
	flags.IntVar(&f.options.Shared.Trials, "trials", 0, "of a binomial block")
	flags.StringVar(&f.options.Shared.Unknown, "unknown", "", "give categorical blocks a class of this `NAME` for symbols never seen")
	choose(c, &f.options.Shared.Unit, "unit", "of a vonmises block's angles (default: radians, within one turn)", "degrees", "radians")
	flags.Float64SliceVar(&f.options.Keep, "keep", nil, "take these `NUMBERS` as data, though they look like codes for a missing value, as -999 does")
	flags.IntVar(&f.options.MaxIterations, "max-iter", 5000, "the cap on iterations; 0 only scores the starting model")
	flags.Float64Var(&f.options.Tolerance, "tolerance", 0, "stop when this much log-likelihood is left to gain (default: 1e-6 + 2e-9 a row)")
	flags.BoolVar(&f.options.Plain, "plain", false, "plain EM, without acceleration")
	flags.IntVar(&f.options.Starts, "starts", 0, "the number of fresh starts (default: as many as the evidence asks for)")
	flags.Uint64Var(&f.options.Seed, "seed", 1, "picks the starts")
	f.knowledgeFlags(c)
	s.readsData(c)
	return c
}

// knowledgeFlags are those for what the user knows already, or wants to know beside the model.
func (f *fitting) knowledgeFlags(c *cobra.Command) {
	flags, o := c.Flags(), &f.options
	flags.StringVar(&o.Labels, "labels", "", "name the states by this `COLUMN`; an empty cell is a hidden state")
	flags.Func("unlabelled-weight", "count a row without a label for this `WEIGHT`, from 0 to 1 (default: what best predicts held-out labels)", func(text string) error {
		weight, err := strconv.ParseFloat(text, 64)
		o.UnlabelledWeight = &weight
		return err
	})
	flags.StringArrayVar(&o.Covariates, "covariate", nil, "let the move into a row depend on its value in this `COLUMN[:categorical]`; repeat it for more")
	flags.StringArrayVar(&o.Shared.Covariates, "regress", nil, "let gaussian means and poisson rates depend on this `COLUMN[:categorical]`; repeat it for more")
	flags.StringVar(&o.Weights, "weights", "", "count each sequence as many times as this `COLUMN` says")
	choose(c, &o.Start, "start", "the start distribution: plain maximum likelihood, which also leaves out the floors, the chain's long run, or even", "free", "stationary", "uniform")
	choose(c, &o.Topology, "topology", "allow only moves onwards from the first state, or only to nearby states", "left-to-right", "banded")
	flags.IntVar(&o.Band, "band", 0, "how many states a move of that topology can go (default: 1)")
	flags.StringSliceVar(&o.End, "end", nil, "the `STATES` in which a sequence may end")
	flags.StringArrayVar(&f.ties, "tie", nil, "give these comma-separated `STATES` the same emissions; repeat it for more")
	flags.StringSliceVar(&o.Hold, "hold", nil, "keep these `PARTS` of --init: start, transition, emissions, a column, or a parameter such as volume.mean")
	flags.Float64Var(&o.Priors.Pseudocount, "pseudocount", 0, "add this `COUNT` to each move and symbol (default: 0.1 with --labels, else 0)")
	flags.Float64Var(&o.Priors.Sticky, "sticky", 0, "add this `COUNT` to each state's stays")
	flags.Float64Var(&o.Priors.Worth, "prior", 0, "add `K` typical observations to each gaussian, mixture, lognormal and poisson state")
	choose(c, &o.Intervals, "intervals", "give standard errors and 95% intervals", "information", "bootstrap")
	flags.Lookup("intervals").NoOptDefVal = "information"
	flags.IntVar(&o.Replicates, "replicates", 0, "of --intervals=bootstrap (default: 400)")
}

func (f *fitting) parse(c *cobra.Command) error {
	o := &f.options
	if o.MaxIterations < 0 {
		return usagef("--max-iter must be 0 or more")
	} else if o.MaxIterations == 0 {
		o.MaxIterations = trellis.NoIterations
	}
	if o.Priors.Pseudocount < 0 {
		return usagef("--pseudocount must be 0 or more")
	} else if o.Priors.Pseudocount == 0 && c.Flags().Changed("pseudocount") {
		o.Priors.Pseudocount = -1
	}
	o.Threads = f.reading.Threads
	for _, group := range f.ties {
		o.Ties = append(o.Ties, strings.Split(group, ","))
	}
	if f.init != "" {
		for _, name := range []string{"states", "column", "covariance", "components", "order", "trials", "unknown", "unit", "starts", "regress"} {
			if c.Flags().Changed(name) {
				return usagef("--init fixes the states and the blocks, so --%s cannot go with it", name)
			}
		}
		return nil
	}
	if f.states == "" && o.Labels != "" {
		return nil
	}
	least, most, isRange := strings.Cut(f.states, "-")
	var leastErr, mostErr error
	o.States, leastErr = strconv.Atoi(least)
	if isRange {
		o.MaxStates, mostErr = strconv.Atoi(most)
	}
	if leastErr != nil || mostErr != nil || isRange && o.MaxStates == 0 {
		return usagef("give --states as a number such as 3 or a range such as 2-6, or give --labels COLUMN or --init MODEL")
	}
	return nil
}

func (f *fitting) run(path string) (err error) {
	if err := f.checkOutput(path, f.init); err != nil {
		return err
	}
	if f.init != "" {
		f.options.Init, err = loadModel(f.init)
		if err != nil {
			return err
		}
	}
	f.expectColumns()
	return f.withData(path, f.options.Init, func(in *input) error {
		if err := f.selectColumns(in); err != nil {
			return err
		}
		in.selection.Carried = f.options.Carried()
		erase := f.showProgress()
		model, err := trellis.FitBatches(in.ctx, f.sketch.watch(in.batches()), f.options)
		erase()
		if model == nil {
			return in.Explain(withAdvice(err), 0)
		}
		if in.Timeline() != nil {
			model = model.WithTiming(in.Timeline().Timing(), in.timeWarnings()...)
		} else if f.time.Column != nil {
			model = model.WithTiming(series.Timing{})
		}
		if err != nil {
			f.output = unusedName(f.output)
			warn("interrupted; the best model so far goes to %s, and --init goes on from it", f.output)
		}
		if err := f.write(model.Save); err != nil {
			return err
		}
		return errors.Join(err, f.summarise(model))
	})
}

// withAdvice adds to a [trellis.CodeError] the flags that say whether the number is a code for a missing value.
func withAdvice(err error) error {
	doubt, ok := errors.AsType[*trellis.CodeError](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%w; if it is one, give --missing %s, and if it is data, --keep %[2]s", err, doubt.Text())
}

func (f *fitting) summarise(model *trellis.Model) error {
	const mostStates = 20
	var p page
	summary := model.Summary()
	if summary.States <= mostStates {
		p.states(model)
		if model.Features() != nil {
			p.transitions(model)
			p.effects(model)
		}
		p.emissions(model)
		f.sketch.draw(&p, model, f.reading.Threads)
	}
	p.summary(summary)
	err := p.save(os.Stderr)
	for _, warning := range summary.Warnings {
		warn("%s", warning)
	}
	return err
}

// unusedName keeps an unfinished model from replacing a file.
func unusedName(path string) string {
	if path == "" {
		return "-"
	}
	extension := filepath.Ext(path)
	stem := strings.TrimSuffix(path, extension)
	for k := 1; ; k++ {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return path
		}
		path = fmt.Sprintf("%s.partial%d%s", stem, k, extension)
	}
}

// showProgress keeps one line of a terminal up to date, and returns a function that erases it.
func (f *fitting) showProgress() (erase func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	const blank = "\r\x1b[K"
	shown := time.Now()
	f.options.Progress = func(p trellis.Progress) {
		if time.Since(shown) > 100*time.Millisecond {
			fmt.Fprintf(os.Stderr, "%s%d states, %s: iteration %d, log-likelihood %.4f", blank, p.States, p.Stage, p.Iteration, p.LogLik)
			shown = time.Now()
		}
	}
	return func() { fmt.Fprint(os.Stderr, blank) }
}
