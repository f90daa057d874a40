// Package report draws a model over its data, as one HTML page that works offline.
//
// The page stays under 3 MB whatever the data. Long data are thinned into bins that keep their
// extremes and every state that occurs in them.
package report

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/series"
)

// Options adjust a page. The zero value suits most.
type Options struct {
	Title string
	// Label, if set, gives a row's place on the time axis, such as its date, and Axis names those
	// places. Rows count through the batch, from 0. By default the axis counts steps.
	Axis  string
	Label func(row int) string
	// Spellings may give, by column, a row's own text, where the batch has only the model's class for it.
	Spellings map[string]func(row int) string
	// Threads caps the cores in use. Zero means all.
	Threads int
}

// Write analyses the data and writes the page. The errors are those of [trellis.Model.Decode].
func Write(ctx context.Context, w io.Writer, m *trellis.Model, data *series.Batch, o Options) error {
	a, err := newAnalysis(ctx, m, data, o)
	if err != nil {
		return err
	}
	p, err := a.page()
	if err != nil {
		return err
	}
	return p.write(w)
}

// An analysis is a model with its data decoded.
type analysis struct {
	Options
	ctx   context.Context
	model *trellis.Model
	data  *series.Batch // in the order of the model's schema
	given *series.Batch // as they came
	ends  []int
	path  []int32
	// Each state is a group of its own. With very many, only the busiest are, and the others share one.
	groups  []group
	groupOf []int
}

func newAnalysis(ctx context.Context, m *trellis.Model, given *series.Batch, o Options) (*analysis, error) {
	data, err := m.Schema().Arrange(given)
	if err != nil {
		return nil, err
	}
	path, err := (&trellis.Workspace{Threads: o.Threads}).Decode(m, data)
	if err != nil {
		return nil, err
	}
	a := &analysis{Options: o, ctx: ctx, model: m, data: data, given: given, ends: data.Ends(nil), path: path.States}
	a.chooseGroups()
	return a, nil
}

func (a *analysis) page() (*page, error) {
	columns := a.columns()
	line := a.newTimeline()
	logLik, err := a.smooth(func(first int, weights []float64) {
		line.add(first, weights)
		for _, c := range columns {
			c.add(first, weights)
		}
	})
	if err != nil {
		return nil, err
	}
	p := &page{Title: cmp.Or(a.Title, "Hidden Markov model"), Fit: a.model.Summary()}
	for j, weight := range line.totals() {
		a.groups[j].Share = weight / float64(len(a.path))
	}
	a.countStays()
	for _, c := range columns {
		p.Charts.Fits = append(p.Charts.Fits, c.finish())
	}
	p.Charts.Timeline, err = line.encode(append(columns, a.covariates()...))
	if err != nil {
		return nil, err
	}
	p.Surprises, err = a.surprises(columns)
	if err != nil {
		return nil, err
	}
	p.Charts.Residuals, err = a.residuals()
	if err != nil {
		return nil, err
	}
	p.Charts.Effects, err = a.effects()
	if err != nil {
		return nil, err
	}
	p.Charts.Groups = a.groups
	p.Charts.Transition = a.transition()
	p.Conditions = a.conditions()
	p.Intervals = a.intervals()
	p.Opening = a.opening()
	p.Notes = a.notes(logLik)
	p.Blocks = a.parameters()
	return p, nil
}

// part gives some rows as a batch for a stream. Its sequences go by number, since names may repeat.
func (a *analysis) part(from, to int) *series.Batch {
	b := a.data.Slice(from, to)
	sequence, _ := a.place(from)
	for from < to {
		end := min(to, a.ends[sequence])
		b.Names = append(b.Names, strconv.Itoa(sequence))
		b.Lengths = append(b.Lengths, end-from)
		from = end
		sequence++
	}
	return b
}

// place gives a row's sequence, from 0, and its step there, from 1.
func (a *analysis) place(row int) (sequence, step int) {
	sequence, _ = slices.BinarySearch(a.ends, row+1)
	if sequence == 0 {
		return 0, row + 1
	}
	return sequence, row + 1 - a.ends[sequence-1]
}

// inParts goes through some rows in batches whose state probabilities stay in cache.
func (a *analysis) inParts(from, to int, take func(first int, batch *series.Batch) error) error {
	rows := max(1<<18/len(a.groupOf), 16)
	for first := from; first < to; first += rows {
		if err := a.ctx.Err(); err != nil {
			return err
		}
		part := a.part(first, min(first+rows, to))
		if err := take(first, part); err != nil {
			return err
		}
	}
	return nil
}

// smooth calls each with the posteriors of the rows from first on, as rows × groups.
func (a *analysis) smooth(each func(first int, weights []float64)) (logLik float64, err error) {
	archive := a.model.NewArchive(a.Threads)
	defer func() { err = errors.Join(err, archive.Close()) }()
	if err := a.inParts(0, len(a.path), func(_ int, b *series.Batch) error { return archive.Add(b) }); err != nil {
		return 0, err
	}
	first := 0
	_, scores, err := archive.Smooth(func(probs []float64) error {
		each(first, a.pooled(probs))
		first += len(probs) / len(a.groupOf)
		return a.ctx.Err()
	})
	return scores.Total, err
}
