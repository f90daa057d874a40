package main

import (
	"errors"

	"github.com/trellis-hmm/trellis"
)

func heldTo(m *trellis.Model, c *call) (any, error) {
	var column string
	if err := c.parse(&column); err != nil {
		return nil, err
	}
	return kept(m.HeldTo(column))
}

func evaluate(m *trellis.Model, c *call) (reply any, err error) {
	var args struct {
		layout
		Labels    string
		Posterior bool
	}
	data, err := c.batch(m, &args)
	if err != nil {
		return nil, err
	}
	evaluator, err := m.NewEvaluator(args.Labels, 0)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, evaluator.Close()) }()
	if err := evaluator.Add(data); err != nil {
		return nil, err
	}
	return evaluator.Evaluate(args.Posterior)
}

// classify fills each sequence's best class and its probabilities, and replies with any warnings.
func classify(c *call) (any, error) {
	var args struct {
		layout
		Classes []struct {
			trellis.Class
			Handle uint64
		}
	}
	data, err := c.batch(nil, &args)
	if err != nil {
		return nil, err
	}
	classes := make([]trellis.Class, len(args.Classes))
	for i, class := range args.Classes {
		class.Model, err = find[*trellis.Model](class.Handle)
		if err != nil {
			return nil, err
		}
		classes[i] = class.Class
	}
	classifier, err := trellis.NewClassifier(classes, 0)
	if err != nil {
		return nil, err
	}
	if err := classifier.Add(data); err != nil {
		return nil, err
	}
	result, err := classifier.Classification()
	if err != nil {
		return nil, err
	}
	give(c, result.Best)
	give(c, result.Probs)
	return classifier.Warnings(), nil
}
