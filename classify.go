package trellis

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// A Class is one account of where a sequence may come from.
type Class struct {
	Name  string
	Model *Model
	// Prior is in proportion to the class's probability before the data. If all are 0, they are equal.
	Prior float64
}

// A Classification says which class each sequence belongs to.
type Classification struct {
	Sequences []string // in order of appearance
	Best      []int32  // the most probable class of each; ties go to the first
	// LogLiks and Probs are sequences × classes. A sequence that a model rules out has -Inf and 0.
	LogLiks, Probs []float64
}

// Classify scores each sequence under each class's model, and weighs them by Bayes' rule.
func Classify(classes []Class, data *series.Batch) (*Classification, error) {
	c, err := NewClassifier(classes, 0)
	if err == nil {
		err = c.Add(data)
	}
	if err != nil {
		return nil, err
	}
	return c.Classification()
}

// A Classifier is [Classify] for batches that are named as for a [Stream]. After an error it is of no more use.
//
// The models are first given the same outcomes, as by [emission.Align]. A model rules out a sequence that
// is impossible under it. That is an error only once no class is left.
type Classifier struct {
	classes   []Class
	logPriors []float64
	schema    series.Schema
	streams   []*Stream
	registry  stream.Registry
	ruledOut  [][]bool // sequence × class
}

// NewClassifier checks that the models explain the same columns. threads is as for a [Workspace].
func NewClassifier(classes []Class, threads int) (*Classifier, error) {
	if len(classes) < 2 {
		return nil, OptionError("classifying needs at least two models")
	}
	c := &Classifier{classes: slices.Clone(classes)}
	even := !slices.ContainsFunc(classes, func(c Class) bool { return c.Prior != 0 })
	for k, class := range classes {
		name := series.Quote(class.Name)
		switch {
		case class.Model == nil:
			return nil, OptionError("the class " + name + " has no model")
		case !(class.Prior >= 0 && class.Prior <= math.MaxFloat64):
			return nil, OptionError(fmt.Sprintf("the prior of %s is %v, and must be a finite number, 0 or more", name, class.Prior))
		case slices.ContainsFunc(classes[:k], func(other Class) bool { return other.Name == class.Name }):
			return nil, OptionError("two classes have the name " + name)
		}
		if want, have := modelled(classes[0].Model), modelled(class.Model); !slices.Equal(want, have) {
			return nil, fmt.Errorf("%s explains %s and %s explains %s, so their likelihoods do not compare; fit them to the same columns",
				series.Quote(classes[0].Name), series.List(want), series.Quote(class.Name), series.List(have))
		}
		c.logPriors = append(c.logPriors, 0)
		if !even {
			c.logPriors[k] = prob.Log(class.Prior)
		}
	}
	var peers []emission.Block
	for _, class := range classes {
		peers = append(peers, class.Model.core.Blocks...)
	}
	for k, class := range classes {
		model, err := class.Model.aligned(peers)
		if err != nil {
			return nil, err
		}
		if err := widen(&c.schema, model.Schema()); err != nil {
			return nil, err
		}
		c.classes[k].Model = model
		c.streams = append(c.streams, model.NewStream(threads))
	}
	return c, nil
}

// aligned returns the model with the outcomes of its peers. A symbol that one class's training never
// showed is then rare in it, and not impossible.
func (m *Model) aligned(peers []emission.Block) (*Model, error) {
	var visits []float64
	if m.fit != nil && len(m.fit.Shares) == len(m.states) {
		visits = floats.ScaleTo(make([]float64, len(m.states)), float64(m.fit.Steps), m.fit.Shares)
	}
	s := m.Spec()
	for b, block := range m.core.Blocks {
		s.Emissions[b] = emission.Align(block, peers, visits)
	}
	model, err := New(s)
	if err != nil || !m.core.Labelled {
		return model, err
	}
	return model.HeldTo(m.core.Schema.Symbols[m.core.LabelField].Name)
}

func modelled(m *Model) []string {
	columns := modelledAmong(slices.Concat(m.core.Schema.Numbers, m.core.Schema.Symbols))
	return slices.Sorted(slices.Values(columns))
}

// widen makes a schema take the data that another does too. An alphabet that is empty takes any symbol.
func widen(s, other *series.Schema) error {
	for _, f := range slices.Concat(other.Numbers, other.Symbols) {
		named := func(g series.Field) bool { return g.Name == f.Name }
		number := slices.IndexFunc(s.Numbers, named)
		symbol := slices.IndexFunc(s.Symbols, named)
		switch {
		case number < 0 && symbol < 0:
			s.Add(f)
		case (f.Symbols == nil) != (number >= 0):
			return &series.ColumnError{Column: f.Name, Reason: "holds numbers in one model and symbols in another, so their likelihoods do not compare"}
		case number >= 0 && s.Numbers[number].Domain != f.Domain:
			s.Numbers[number].Domain = nil
		case symbol >= 0 && !sameAlphabet(s.Symbols[symbol], f):
			s.Symbols[symbol] = series.Field{Name: f.Name, Symbols: []string{}, Given: f.Given}
		}
	}
	return nil
}

func sameAlphabet(a, b series.Field) bool {
	return slices.Equal(a.Symbols, b.Symbols) && a.Unknown == b.Unknown && (a.Backoff == nil) == (b.Backoff == nil)
}

// Schema lists the columns that data must have. Where the models' alphabets differ, its own is empty,
// and stands for any symbol. The caller must not change it.
func (c *Classifier) Schema() *series.Schema { return &c.schema }

// Warnings tells of columns in which the comparison is unfair.
func (c *Classifier) Warnings() (warnings []string) {
	for _, own := range c.schema.Symbols {
		pools := func(f series.Field) bool { return f.Name == own.Name && (f.Unknown != "" || f.Backoff != nil) }
		if len(own.Symbols) == 0 && slices.ContainsFunc(c.classes, func(c Class) bool { return slices.ContainsFunc(c.Model.Schema().Symbols, pools) }) {
			warnings = append(warnings, fmt.Sprintf("the models know different symbols in column %s, which favours one that pools a symbol with all it has not seen; "+
				"fit one model to all classes, and start each class's from it", series.Quote(own.Name)))
		}
	}
	return warnings
}

// A run is some rows of a batch that belong to one sequence.
type run struct{ sequence, from, to int }

// Add takes the next batch in.
func (c *Classifier) Add(batch *series.Batch) error {
	if err := batch.Validate(); err != nil {
		return err
	}
	runs := make([]run, batch.Sequences())
	from := 0
	for i, end := range batch.Ends(nil) {
		runs[i] = run{int(c.registry.ID(batch.Name(i))), from, end}
		from = end
		if runs[i].sequence == len(c.ruledOut) {
			c.ruledOut = append(c.ruledOut, make([]bool, len(c.classes)))
			for k, logPrior := range c.logPriors {
				c.ruledOut[runs[i].sequence][k] = math.IsInf(logPrior, -1)
			}
		}
	}
	for k := range c.classes {
		if err := c.score(k, batch, slices.Clone(runs)); err != nil {
			return err
		}
	}
	c.registry.Rows += batch.Steps()
	return nil
}

// score gives a class the runs that it has not ruled out. A stream refuses a whole batch for one
// impossible sequence, so the rest are tried again in halves: many such then cost little more than one.
func (c *Classifier) score(class int, batch *series.Batch, runs []run) error {
	runs = slices.DeleteFunc(runs, func(r run) bool { return c.ruledOut[r.sequence][class] })
	if len(runs) == 0 {
		return nil
	}
	err := c.streams[class].Score(c.part(batch, runs))
	place := series.PlaceOf(err)
	if place == nil {
		return err
	}
	at := 0
	row := place.Row - c.streams[class].Rows()
	for ; row >= runs[at].to-runs[at].from; at++ {
		row -= runs[at].to - runs[at].from
	}
	place.Row = c.registry.Rows + runs[at].from + row
	if value, ok := errors.AsType[*series.ValueError](err); ok && !slices.Contains(modelled(c.classes[class].Model), value.Column) {
		return fmt.Errorf("for %s: %w", series.Quote(c.classes[class].Name), err) // a covariate is no evidence
	}
	ruledOut := c.ruledOut[runs[at].sequence]
	ruledOut[class] = true
	if !slices.Contains(ruledOut, false) {
		return fmt.Errorf("every class is ruled out, %s by %w", series.Quote(c.classes[class].Name), err)
	}
	if err := c.score(class, batch, runs[:len(runs)/2]); err != nil {
		return err
	}
	return c.score(class, batch, runs[len(runs)/2:])
}

func (c *Classifier) part(batch *series.Batch, runs []run) *series.Batch {
	if len(runs) == batch.Sequences() {
		return batch
	}
	part := batch.Slice(0, 0)
	part.Numbers.Values, part.Symbols.Codes = nil, nil
	for _, r := range runs {
		part.Append(batch.Slice(r.from, r.to))
		part.Names = append(part.Names, c.registry.Names[r.sequence])
		part.Lengths = append(part.Lengths, r.to-r.from)
	}
	return part
}

// Classification is the answer for the steps so far. A class with a prior of 0 is not scored.
func (c *Classifier) Classification() (*Classification, error) {
	n := len(c.classes)
	out := &Classification{Sequences: slices.Clone(c.registry.Names), LogLiks: slices.Repeat([]float64{math.Inf(-1)}, n*len(c.ruledOut))}
	for k, s := range c.streams {
		names, scores := s.Scores()
		for i, name := range names {
			if id := int(c.registry.ID(name)); !c.ruledOut[id][k] {
				out.LogLiks[id*n+k] = scores.Sequences[i]
			}
		}
	}
	out.Probs = slices.Clone(out.LogLiks)
	for p := range slices.Chunk(out.Probs, n) {
		if math.IsInf(floats.Max(p), -1) {
			return nil, fmt.Errorf("every class is ruled out: sequence %s cannot reach the end states of any that is left", series.Quote(out.Sequences[len(out.Best)]))
		}
		floats.AddConst(-floats.Max(p), p) // first, so that a huge log-likelihood cannot drown the priors
		floats.Add(p, c.logPriors)
		best := floats.MaxIdx(p)
		top := p[best]
		for k, v := range p {
			p[k] = math.Exp(v - top)
		}
		floats.Scale(1/floats.Sum(p), p)
		out.Best = append(out.Best, int32(best))
	}
	return out, nil
}
