package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/internal/files"
	"github.com/trellis-hmm/trellis/series"
)

// loadModel reads a model file, or standard input for "-".
func loadModel(path string) (*trellis.Model, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		file, err = os.Open(path)
		if err != nil {
			return nil, err
		}
	}
	model, err := readModel(file)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return model, errors.Join(err, file.Close())
}

func readModel(file io.Reader) (*trellis.Model, error) {
	text, err := files.Unpacked(file)
	if err != nil {
		return nil, err
	}
	return trellis.Load(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
}

// An input is open data, and what a verb takes from them.
type input struct {
	*settings
	*dataset.Reader
	ctx       context.Context // ends at the first SIGINT or SIGTERM; a second one kills
	selection dataset.Selection

	warnedOfTime bool
}

// withData opens DATA, with any more of it, for use. A model, if there is one, brings its sequence column and its time.
func (s *settings) withData(path string, model *trellis.Model, use func(*input) error) error {
	s.reading.Spell = asFlag
	s.reading.Warn = func(text string) { warn("%s", text) }
	reader, err := dataset.OpenAll(append([]string{path}, s.moreData...), s.reading)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second/4, stop) }) // The wait is for timeout(1), which sends its one signal twice.
	defer stop()
	in := &input{settings: s, Reader: reader, ctx: ctx}
	s.source = in
	in.selection.Sequence = s.sequence
	in.selection.OneSequence = s.given("sequence") && s.sequence == ""
	in.selection.Time = s.time
	in.selection.Named = slices.Concat(s.named, []string{s.span})
	if model != nil {
		in.takeDefaultsFrom(model)
	}
	in.selection.Sequence = reader.SequenceColumn(in.selection)
	if s.badRows == "missing" {
		in.selection.BadRow = func(err error) { warn("%v (taken as missing)", err) }
	}
	err = use(in)
	for _, warning := range in.timeWarnings() {
		warn("%s", warning)
	}
	return errors.Join(err, reader.Close())
}

// takeDefaultsFrom lets a model supply what the flags leave out.
func (in *input) takeDefaultsFrom(model *trellis.Model) {
	in.selection.Time.Recorded = model.Timing()
	in.selection.Carried = model.Carried()
	sequence := model.SequenceColumn()
	switch {
	case in.given("sequence") || sequence == "":
	case in.Has(sequence):
		in.selection.Sequence = sequence
	default:
		in.selection.LostSequence = sequence
	}
}

// expect notes a model's columns, by which the header and the sheet are found.
func (s *settings) expect(model *trellis.Model) {
	columns := model.Schema().Empty()
	s.reading.Expected = slices.Concat(columns.Numbers.Columns, columns.Symbols.Columns)
}

// batches yields the data alone.
func (in *input) batches() iter.Seq2[*series.Batch, error] {
	return func(yield func(*series.Batch, error) bool) {
		for chunk, err := range in.Chunks(in.ctx, in.selection) {
			if err != nil {
				yield(nil, err)
			} else if !yield(chunk.Batch, nil) {
				return
			}
		}
	}
}

// A query is a model and the data to ask it about.
type query struct {
	*input
	model  *trellis.Model
	states []string
}

// asks completes a verb that takes MODEL DATA...
func (s *settings) asks(c *cobra.Command, answer func(*query) error) *cobra.Command {
	s.readsData(c)
	s.writesTable(c)
	c.Args = cobra.MinimumNArgs(2)
	c.RunE = func(_ *cobra.Command, args []string) error {
		s.moreData = args[2:]
		return s.ask(args[0], args[1], answer)
	}
	return c
}

func (s *settings) ask(modelPath, dataPath string, answer func(*query) error) error {
	if modelPath == "-" && (dataPath == "-" || slices.Contains(s.moreData, "-")) {
		return usagef("only one of MODEL and DATA can be standard input")
	}
	if err := s.checkOutput(modelPath, dataPath); err != nil {
		return err
	}
	model, err := loadModel(modelPath)
	if err == nil && s.labels != "" {
		model, err = model.HeldTo(s.labels)
	}
	if err != nil {
		return err
	}
	s.expect(model)
	return s.withData(dataPath, model, func(in *input) error {
		in.selection.Schema = model.Schema()
		return answer(&query{in, model, model.States()})
	})
}

// echoing prepares to write the input's rows again, each with so many more values.
func (q *query) echoing(values int) {
	const chunkValues = 1 << 20
	q.selection.Echo = true
	q.selection.ChunkBytes = min(max(chunkValues/values, 4<<10), 256<<10)
}

// probabilityColumns names a column for each state.
func (q *query) probabilityColumns() []string {
	names := make([]string, len(q.states))
	for j, state := range q.states {
		names[j] = "p_" + state
	}
	return names
}

// withArchive reads all the data, for a question that looks back from their end. next gives the
// chunks again, one for each batch that the archive answers.
func (q *query) withArchive(use func(archive *trellis.Archive, next func() (*dataset.Chunk, error)) error) (err error) {
	archive := q.model.NewArchive(q.reading.Threads)
	queue := dataset.NewQueue()
	defer func() { err = errors.Join(q.Explain(err, 0), archive.Close(), queue.Close()) }()
	for chunk, err := range q.Chunks(q.ctx, q.selection) {
		if err == nil {
			err = errors.Join(archive.Add(chunk.Batch), queue.Push(chunk))
		}
		if err != nil {
			return err
		}
	}
	return use(archive, func() (*dataset.Chunk, error) {
		if err := q.ctx.Err(); err != nil {
			return nil, err
		}
		return queue.Pop()
	})
}
