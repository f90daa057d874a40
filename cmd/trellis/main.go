// Command trellis fits hidden Markov models, and scores, decodes, filters and smooths data with them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/timeline"
)

// The exit statuses, beside 0.
const (
	badData     = 1
	badUsage    = 2
	interrupted = 130
)

func main() { os.Exit(run()) }

// A usageError is a fault in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func run() int {
	s := &settings{}
	root := &cobra.Command{
		Use:   "trellis",
		Short: "Hidden Markov models: fit, score, decode, filter and smooth",
		Long: "Trellis fits hidden Markov models, and answers questions about data with them.\n" +
			"DATA is a table, .xlsx, JSON Lines, Parquet, .npy, FASTA, BED, bedGraph or CoNLL-U, perhaps compressed,\n" +
			"a folder of parts, or - for standard input.",
		Example:       "  trellis fit examples/nile.csv --states 2 --column volume -o nile.json\n  trellis decode nile.json examples/nile.csv --segments",
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(c *cobra.Command, _ []string) error {
			if err := c.ValidateFlagGroups(); err != nil {
				return err
			}
			s.given = c.Flags().Changed
			return s.begin()
		},
	}
	root.PersistentFlags().IntVar(&s.reading.Threads, "threads", 0, "use at most this many cores (default: all)")
	root.PersistentFlags().StringVarP(&s.output, "output", "o", "", "write to this `FILE`, atomically, and not to standard output")
	root.AddCommand(fitCommand(s), scoreCommand(s), evaluateCommand(s), classifyCommand(s), decodeCommand(s), filterCommand(s), smoothCommand(s), forecastCommand(s), sampleCommand(s), showCommand(s))
	root.AddCommand(residualsCommand(s), reportCommand(s), explainCommand(s), versionCommand(s))

	signal.Ignore(syscall.SIGPIPE) // a closed pipe then comes as an error, and temporary files are removed
	command, err := root.ExecuteC()
	switch {
	case err == nil || errors.Is(err, syscall.EPIPE): // whoever reads our output has seen enough
		return 0
	case errors.Is(err, context.Canceled):
		return interrupted
	case isUsageError(err) || !s.begun:
		fmt.Fprintf(os.Stderr, "error: %v\nSee '%s --help'.\n", err, command.CommandPath())
		return badUsage
	}
	fmt.Fprintf(os.Stderr, "error: %v\n", err)
	return badData
}

// isUsageError reports whether the fault lies in the command line, and not in the data.
func isUsageError(err error) bool {
	return errors.As(err, new(usageError)) || errors.As(err, new(trellis.OptionError)) ||
		errors.As(err, new(dataset.OptionError)) || errors.As(err, new(timeline.OptionError))
}

func warn(format string, args ...any) { fmt.Fprintf(os.Stderr, "warning: "+format+"\n", args...) }
