package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis/dataset"
)

// writesPositions gives a verb that writes BED or bedGraph the flags for rows without coordinates.
func (s *settings) writesPositions(c *cobra.Command) {
	c.Flags().IntVar(&s.positions.BinSize, "bin-size", 0, "for BED and bedGraph: the rows are bins of `N` bases, from the start of their chromosome")
	c.Flags().StringVar(&s.positions.Chromosome, "chromosome", "", "for BED and bedGraph: the `NAME` of the chromosome, where the data have none")
}

func (s *settings) tableFormat() string { return dataset.FormatOf(s.format, s.output) }

func (s *settings) writesGenome() bool {
	return slices.Contains([]string{"bed", "bedgraph"}, s.tableFormat())
}

// checkGenomeFlags refuses the flags that the format of the result would leave without effect.
func (s *settings) checkGenomeFlags() error {
	switch {
	case s.given("bin-size") && (s.positions.BinSize < 1 || s.positions.BinSize > dataset.MaxBinSize):
		return usagef("--bin-size must be from 1 to %d", dataset.MaxBinSize)
	case s.given("chromosome") && strings.TrimSpace(s.positions.Chromosome) == "":
		return usagef("--chromosome needs a name")
	case (s.given("bin-size") || s.given("chromosome")) && !s.writesGenome():
		return usagef("--bin-size and --chromosome are for --format bed or --format bedgraph")
	case s.given("track") && s.tableFormat() != "bedgraph":
		return usagef("--track is for --format bedgraph")
	case s.given("digits") && s.tableFormat() == "bed":
		return usagef("BED has no decimals, so --digits does not apply")
	case s.given("checkpoint") && s.given("bin-size"):
		return usagef("--bin-size counts from the first row, so it cannot go on from a --checkpoint; give the rows the columns chrom, start and end")
	}
	for _, flag := range []string{"json", "span", "best"} {
		if s.given(flag) && s.writesGenome() {
			return usagef("--%s cannot go with BED or bedGraph", flag)
		}
	}
	return nil
}

// placeRows asks the data for each row's position, if the result needs it.
func (in *input) placeRows() *dataset.Positions {
	if in.writesGenome() {
		in.selection.Positions = &in.positions
	}
	return in.selection.Positions
}
