package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/internal/files"
	"github.com/trellis-hmm/trellis/timeline"
)

// A checkpointer saves a stream's beliefs, and only ever for rows whose answers are written.
type checkpointer struct {
	path     string
	every    time.Duration
	replay   bool
	stream   *trellis.Stream
	coverage timeline.Coverage
	// streaming says that answers go out as they come. Those for -o count only once the run has succeeded.
	streaming bool
	taken     time.Time
}

func newCheckpointer(c *cobra.Command) *checkpointer {
	saver := &checkpointer{}
	c.Flags().StringVar(&saver.path, "checkpoint", "", "go on from the beliefs in this `FILE`, if it exists, and save them there")
	c.Flags().DurationVar(&saver.every, "checkpoint-every", 10*time.Second, "the time between checkpoints, while rows keep coming")
	c.Flags().BoolVar(&saver.replay, "replay", false, "the data start from their first row, so skip those that the checkpoint covers")
	return saver
}

func (c *checkpointer) resume(stream *trellis.Stream, s *input) error {
	if c.path == "" && (c.replay || s.given("checkpoint-every")) {
		return usagef("--replay and --checkpoint-every need --checkpoint")
	}
	if c.path == "" {
		return nil
	}
	if !s.toStandardOutput() && files.Same(c.path, s.output) {
		return usagef("--checkpoint and -o must be different files")
	}
	if err := files.CheckWritable(c.path); err != nil {
		return err
	}
	c.stream = stream
	c.streaming = s.toStandardOutput()
	stream.AttachTimes(&c.coverage)
	s.selection.Coverage = &c.coverage
	saved, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = stream.UnmarshalBinary(saved)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.path, err)
	}
	fmt.Fprintf(os.Stderr, "%s covers %d rows; going on from there\n", c.path, stream.Rows())
	if c.replay {
		s.selection.Skip = stream.Rows()
	}
	return nil
}

// note records the times of rows that the stream has taken in.
func (c *checkpointer) note(in *input, chunk *dataset.Chunk) {
	if chunk.Times != nil {
		c.coverage.Note(in.Timeline(), chunk.Batch, chunk.Times)
	}
}

// whenDue takes the beliefs as they are now, to be saved once these rows are written.
func (c *checkpointer) whenDue(rows *dataset.Rows) error {
	if !c.streaming || time.Since(c.taken) < c.every {
		return nil
	}
	state, err := c.stream.MarshalBinary()
	c.taken = time.Now()
	rows.Written = func() error { return c.write(state) }
	return err
}

func (c *checkpointer) save() error {
	if c.stream == nil {
		return nil
	}
	state, err := c.stream.MarshalBinary()
	if err != nil {
		return err
	}
	return c.write(state)
}

func (c *checkpointer) write(state []byte) error {
	return files.Replace(c.path, func(w io.Writer) error {
		_, err := w.Write(append(state, '\n'))
		return err
	})
}
