package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
)

func classifyCommand(s *settings) *cobra.Command {
	c := &cobra.Command{
		Use:   "classify DATA MODEL MODEL...",
		Short: "Say which of several models each sequence comes from",
		Long:  "Classify scores each sequence under each model, and gives the most probable class and the probability of each.\nA class has the name of its model's file, without the extension.",
		Example: "  trellis fit examples/nile.csv --states 1 --column volume -o steady.json && trellis classify examples/nile.csv steady.json nile.json\n" +
			"  trellis classify calls.csv fraud.json normal.json --sequence account --priors 0.01,0.99",
		Args: cobra.MinimumNArgs(3),
	}
	priors := c.Flags().Float64Slice("priors", nil, "`WEIGHTS` in proportion to the classes' probabilities before the data, in the models' order (default: equal)")
	s.readsData(c)
	s.writesTable(c)
	c.RunE = func(_ *cobra.Command, args []string) error {
		if *priors != nil && (len(*priors) != len(args)-1 || !slices.ContainsFunc(*priors, func(p float64) bool { return p != 0 })) {
			return usagef("--priors needs a number for each of the %d models, and one above 0", len(args)-1)
		}
		if slices.Contains(args[1:], "-") {
			return usagef("only DATA can be standard input, because a model's file names its class")
		}
		if err := s.checkOutput(args...); err != nil {
			return err
		}
		classes, err := loadClasses(args[1:], *priors)
		if err != nil {
			return err
		}
		return s.classify(args[0], classes)
	}
	return c
}

// loadClasses names each by its file, or by its whole path if two files have one name.
func loadClasses(paths []string, priors []float64) ([]trellis.Class, error) {
	stem := func(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
	uses := map[string]int{}
	for _, path := range paths {
		uses[stem(path)]++
	}
	classes := make([]trellis.Class, len(paths))
	for k, path := range paths {
		model, err := loadModel(path)
		if err != nil {
			return nil, err
		}
		classes[k] = trellis.Class{Name: stem(path), Model: model}
		if uses[stem(path)] > 1 || stem(path) == "" {
			classes[k].Name = path
		}
		if priors != nil {
			classes[k].Prior = priors[k]
		}
	}
	return classes, nil
}

func (s *settings) classify(path string, classes []trellis.Class) error {
	classifier, err := trellis.NewClassifier(classes, s.reading.Threads)
	if err != nil {
		return err
	}
	for _, warning := range classifier.Warnings() {
		warn("%s", warning)
	}
	fitted := classes[0].Model // The first model that has a sequence column lends it to the data.
	var names []string
	columns := []string{"sequence", "class"}
	for _, class := range classes {
		names = append(names, class.Name)
		columns = append(columns, "p_"+class.Name)
		if fitted.SequenceColumn() == "" && class.Model.SequenceColumn() != "" {
			fitted = class.Model
		}
	}
	s.expect(classes[0].Model)
	return s.withData(path, fitted, func(in *input) error {
		in.selection.Schema = classifier.Schema()
		for batch, err := range in.batches() {
			if err == nil {
				err = classifier.Add(batch)
			}
			if err != nil {
				return in.Explain(err, 0)
			}
		}
		result, err := classifier.Classification()
		if err != nil {
			return err
		}
		return s.writeTable(nil, columns, func(emit emit) error {
			values := []dataset.Values{texts(result.Sequences), {Codes: result.Best, Texts: names}, {Numbers: result.Probs}}
			return emit(dataset.Rows{Count: len(result.Sequences), Values: values})
		})
	})
}
