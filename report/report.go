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
	// A page has a lane for each state, or with very many, for the busiest and one for all the others.
	lanes  []lane
	laneOf []int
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
	a.chooseLanes()
	return a, nil
}

func (a *analysis) page() (*page, error) {
	columns, line := a.columns(), a.newTimeline()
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
		a.lanes[j].Share = weight / float64(len(a.path))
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
	p.Conditions, p.Intervals = a.conditions(), a.intervals()
	p.Charts.Lanes, p.Charts.Moves = a.lanes, a.moves()
	p.Opening, p.Notes, p.Blocks = a.opening(), a.notes(logLik), a.parameters()
	return p, nil
}

// part gives some rows as a batch for a stream. Its sequences go by number, since names may repeat.
func (a *analysis) part(from, to int) *series.Batch {
	b := a.data.Slice(from, to)
	for sequence, _ := a.place(from); from < to; sequence++ {
		end := min(to, a.ends[sequence])
		b.Names = append(b.Names, strconv.Itoa(sequence))
		b.Lengths = append(b.Lengths, end-from)
		from = end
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
	for rows := max(1<<18/len(a.laneOf), 16); from < to; from += rows {
		if err := cmp.Or(a.ctx.Err(), take(from, a.part(from, min(from+rows, to)))); err != nil {
			return err
		}
	}
	return nil
}

// smooth calls each with the posteriors of the rows from first on, as rows × lanes.
func (a *analysis) smooth(each func(first int, weights []float64)) (logLik float64, err error) {
	archive := a.model.NewArchive(a.Threads)
	defer func() { err = errors.Join(err, archive.Close()) }()
	if err := a.inParts(0, len(a.path), func(_ int, b *series.Batch) error { return archive.Add(b) }); err != nil {
		return 0, err
	}
	first := 0
	_, scores, err := archive.Smooth(func(probs []float64) error {
		each(first, a.pooled(probs))
		first += len(probs) / len(a.laneOf)
		return a.ctx.Err()
	})
	return scores.Total, err
}
