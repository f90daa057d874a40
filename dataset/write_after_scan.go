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

// scanThenWrite hands all the rows to look, and then again to write. It is for formats that must
// declare their size or their types first. In between, the rows wait in a temporary file.
func (l Layout) scanThenWrite(results iter.Seq[Rows], look func(Rows), write func(again iter.Seq[Rows]) error) (err error) {
	var file spill.File
	defer func() { err = errors.Join(err, file.Close()) }()
	buffered := bufio.NewWriter(io.NewOffsetWriter(&file, 0))
	encoder := gob.NewEncoder(buffered)
	count := 0
	for rows := range results {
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
		decoder := gob.NewDecoder(io.NewSectionReader(&file, 0, math.MaxInt64))
		for range count {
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
