package main

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/timeline"
)

// settings holds the flags that mean the same in every verb.
type settings struct {
	reading  dataset.Options
	sequence string
	labels   string
	badRows  string
	output   string
	format   string
	track    string
	span     string
	digits   int

	positions dataset.Positions
	time      timeline.Request
	named     []string // columns that a verb's own flags name

	dataFlags []string // the names of those for reading DATA
	moreData  []string // the DATA after the first
	source    *input   // once it is open

	given func(flag string) bool // whether the command line has it, even if empty
	begun bool                   // the command line was understood
}

func (s *settings) begin() error {
	if s.reading.Threads < 0 || s.digits < 0 || s.digits > 17 {
		return usagef("--threads must be 0 or more, and --digits from 0 to 17")
	}
	if s.given("json") && s.given("format") {
		return usagef("--json is a format of its own, so --format cannot go with it")
	}
	if err := s.checkGenomeFlags(); err != nil {
		return err
	}
	s.begun = true
	if s.reading.Threads > 0 {
		runtime.GOMAXPROCS(min(s.reading.Threads, runtime.NumCPU()))
		s.reading.Threads = min(s.reading.Threads, 4*runtime.NumCPU())
	}
	return nil
}

// readsData gives a verb the flags for reading DATA.
func (s *settings) readsData(verb *cobra.Command) {
	c := &cobra.Command{}
	c.Flags().StringVar(&s.sequence, "sequence", "", "rows that share this `COLUMN`'s value are one sequence")
	choose(c, &s.reading.Tokens, "tokens", "read text, with one sequence a line", "chars", "words")
	choose(c, &s.reading.EmptyRows, "empty-rows", "what an empty row is, where that is in doubt", "missing", "skip")
	choose(c, &s.badRows, "bad-rows", "what a row with a fault does (default: stop)", "stop", "missing")
	choose(c, &s.reading.Separator, "separator", "what parts a table's cells (default: as its first rows show)", "comma", "tab", "semicolon", "pipe", "space")
	choose(c, &s.reading.Quotes, "quotes", "whether quotes enclose cells, as in CSV, or are plain text (default: as the rows show)", "strict", "none")
	choose(c, &s.reading.Decimal, "decimal", "the decimal mark; the other one then groups thousands", "point", "comma")
	choose(c, &s.reading.Symbols, "symbols", "whether case and padding tell symbols apart", "exact", "fold")
	choose(c, &s.reading.Totals, "totals", "what to do with a last row that begins with Total", "skip", "keep")
	c.Flags().Func("header", "the `LINE` of a table's header, or none to name its columns 0, 1 and so on", s.setHeader)
	c.Flags().BoolVar(&s.reading.UnitsRow, "units-row", false, "leave out the row below the header")
	c.Flags().StringArrayVar(&s.reading.Missing, "missing", nil, "take this `TEXT`, such as -999, as a missing value; repeat it for more")
	c.Flags().BoolVar(&s.reading.Join, "join", false, "read several files as one table, so that sequences go on from one to the next")
	c.Flags().StringVar(&s.reading.Sheet, "sheet", "", "read the sheet of this `NAME` from a workbook")
	c.Flags().StringVar(&s.reading.Lengths, "lengths", "", "a .npy `FILE` with the steps in each sequence of a .npy array")
	s.readsTime(c, verb.Flags().Lookup("time") != nil)
	s.dataFlags = nil
	c.Flags().VisitAll(func(flag *pflag.Flag) { s.dataFlags = append(s.dataFlags, flag.Name) })
	verb.Flags().AddFlagSet(c.Flags())
}

func (s *settings) setHeader(word string) error {
	line, err := strconv.Atoi(word)
	if word == "none" {
		line = dataset.NoHeader
	} else if err != nil || line < 1 {
		return errors.New("give a line's number, from 1, or none")
	}
	s.reading.HeaderLine = line
	return nil
}

// heldToLabels gives a query the flag for known states.
func (s *settings) heldToLabels(c *cobra.Command) {
	c.Flags().StringVar(&s.labels, "labels", "", "allow only the states that this `COLUMN` names; an empty cell allows any")
}

// writesTable gives a verb the flags for writing a table.
func (s *settings) writesTable(c *cobra.Command) {
	c.Flags().IntVar(&s.digits, "digits", 0, "significant digits of numbers (default: enough to read back exactly)")
	choose(c, &s.format, "format", "of the table (default: by the extension of -o, or else csv)", dataset.Formats()...)
}

// writesTrack gives a verb that writes probabilities the flag for bedGraph.
func (s *settings) writesTrack(c *cobra.Command) {
	c.Flags().StringVar(&s.track, "track", "", "the `STATE` whose probability goes into a bedGraph")
	s.writesPositions(c)
}

// A choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func choose(c *cobra.Command, value *string, name, usage string, allowed ...string) {
	c.Flags().Var(choice{value, allowed}, name, usage)
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(word string) error {
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("choose from %s", strings.Join(c.allowed, ", "))
	}
	*c.value = word
	return nil
}
