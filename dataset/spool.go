package dataset

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"iter"
	"math"

	"github.com/trellis-hmm/trellis/internal/spill"
)

// twice hands each lot to look, and then all of them again to write. It is for formats that must
// declare their size or their types first. In between, the rows wait in a temporary file.
func (l Layout) twice(lots iter.Seq[Rows], look func(Rows), write func(again iter.Seq[Rows]) error) (err error) {
	var file spill.File
	defer func() { err = errors.Join(err, file.Close()) }()
	buffered, count := bufio.NewWriter(io.NewOffsetWriter(&file, 0)), 0
	encoder := gob.NewEncoder(buffered)
	for rows := range lots {
		look(rows)
		if err := encoder.Encode(rows); err != nil {
			return err
		}
		count++
	}
	if err := buffered.Flush(); err != nil || count == 0 {
		return err
	}
	var readErr error
	err = write(func(yield func(Rows) bool) {
		for decoder := gob.NewDecoder(io.NewSectionReader(&file, 0, math.MaxInt64)); count > 0; count-- {
			var rows Rows
			readErr = decoder.Decode(&rows)
			if readErr == nil && l.Abandoned != nil {
				readErr = l.Abandoned()
			}
			if readErr != nil || !yield(rows) {
				return
			}
		}
	})
	return errors.Join(err, readErr)
}
