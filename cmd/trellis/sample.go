package main

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/series"
)

func sampleCommand(s *settings) *cobra.Command {
	c := &cobra.Command{
		Use:     "sample MODEL (--steps T | DATA --like | DATA --draws K)",
		Short:   "Make up data from a model, or draw state paths given data",
		Example: "  trellis sample examples/umbrella.json --steps 10\n  trellis sample examples/umbrella.json examples/umbrella.csv --draws 5",
	}
	steps := c.Flags().Int("steps", 0, "make up a sequence of `T` steps")
	draws := c.Flags().Int("draws", 0, "draw `K` paths through DATA, each with its probability given them")
	seed := c.Flags().Uint64("seed", 1, "picks the sample")
	rng := func() *rand.Rand { return rand.New(rand.NewPCG(*seed, 0)) }
	like := c.Flags().Bool("like", false, "make up data with the sequences and the covariates of DATA")
	s.heldToLabels(c)
	c.MarkFlagsMutuallyExclusive("steps", "draws", "like")
	c.MarkFlagsMutuallyExclusive("steps", "labels", "like")
	s.asks(c, func(q *query) error {
		if *like {
			return q.simulate(rng())
		}
		q.echoing(*draws)
		w, err := q.readWhole()
		if err != nil {
			return err
		}
		paths, err := q.model.DrawPaths(w.data, *draws, rng())
		if err != nil {
			return q.explainWhole(w, err)
		}
		return q.writePaths(w, "draw_", paths)
	})
	drawPaths := c.RunE
	c.Args = cobra.MinimumNArgs(1)
	c.RunE = func(c *cobra.Command, args []string) error {
		switch {
		case len(args) > 1 && (*draws > 0 || *like):
			return drawPaths(c, args)
		case len(args) > 1 || *steps < 1:
			return usagef("give --steps T, or DATA and --like, to make up data; or DATA and --draws K to draw paths")
		}
		for _, flag := range s.dataFlags {
			if s.given(flag) {
				return usagef("--%s is for reading DATA, and --steps reads none", flag)
			}
		}
		if err := s.checkOutput(args[0]); err != nil {
			return err
		}
		model, err := loadModel(args[0])
		if err != nil {
			return err
		}
		return s.sample(model, *steps, rng())
	}
	return c
}

func (s *settings) sample(model *trellis.Model, steps int, rng *rand.Rand) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	sampler, err := model.NewSampler(rng)
	if err != nil {
		return usagef("%v: trellis sample MODEL DATA --like", err)
	}
	states := model.States()
	columns := sampleColumns(model)
	partRows := max(1, 1<<16/len(columns))
	return s.writeTable(nil, columns, func(emit emit) error {
		for steps > 0 && ctx.Err() == nil {
			data, path := sampler.Next(min(partRows, steps))
			steps -= partRows
			values := append([]dataset.Values{{Codes: path, Texts: states}}, columnsOf(data)...)
			if err := emit(dataset.Rows{Count: len(path), Values: values}); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

func sampleColumns(model *trellis.Model) []string {
	empty := model.Schema().Empty()
	return slices.Concat([]string{"true_state"}, empty.Numbers.Columns, empty.Symbols.Columns)
}

// simulate makes up data with the input's sequences and covariates.
func (q *query) simulate(rng *rand.Rand) error {
	covariates := q.selection.Schema.Given()
	if len(covariates.Numbers)+len(covariates.Symbols) > 0 {
		q.selection.Schema = covariates
	}
	w, err := q.readWhole()
	if err != nil {
		return err
	}
	data, path, err := q.model.Simulate(w.data, rng)
	if err != nil {
		return q.explainWhole(w, err)
	}
	sequences := dataset.Values{Texts: data.Names}
	for i, length := range data.Lengths {
		sequences.Codes = append(sequences.Codes, slices.Repeat([]int32{int32(i)}, length)...)
	}
	columns := append([]string{cmp.Or(q.selection.Sequence, "sequence")}, sampleColumns(q.model)...)
	values := append([]dataset.Values{sequences, {Codes: path, Texts: q.states}}, columnsOf(data)...)
	return q.writeTable(nil, columns, func(emit emit) error { return emit(dataset.Rows{Count: len(path), Values: values}) })
}

// columnsOf takes a batch in which no symbol is missing.
func columnsOf(data *series.Batch) (values []dataset.Values) {
	if len(data.Numbers.Columns) > 0 {
		values = append(values, dataset.Values{Numbers: data.Numbers.Values})
	}
	for i, alphabet := range data.Symbols.Alphabets {
		column := dataset.Values{Texts: alphabet}
		for at := i; at < len(data.Symbols.Codes); at += len(data.Symbols.Columns) {
			column.Codes = append(column.Codes, data.Symbols.Codes[at])
		}
		values = append(values, column)
	}
	return values
}
