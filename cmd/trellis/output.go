package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"github.com/trellis-hmm/trellis/dataset"
)

// writeText is write for a result that comes in small pieces. A failed write shows when they are flushed.
func (s *settings) writeText(fill func(*bufio.Writer) error) error {
	return s.write(func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 64<<10)
		if err := fill(buffered); err != nil {
			return err
		}
		return buffered.Flush()
	})
}

func (s *settings) writeJSON(value any) error {
	return s.write(func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// rounded gives a number the significant digits that --digits asks for, as JSON must have it.
func (s *settings) rounded(x float64) float64 {
	short, _ := strconv.ParseFloat(string(dataset.AppendNumber(nil, x, s.digits)), 64) // it reads whatever was written
	return short
}

// emit hands rows over to be written. It fails only once writing has.
type emit = func(dataset.Rows) error

var errStopped = errors.New("the output has failed")

// writeTable writes the rows that produce emits, while it goes on to the next.
func (s *settings) writeTable(echoed, columns []string, produce func(emit) error) error {
	layout := dataset.Layout{
		Echoed: echoed, Columns: columns, Digits: s.digits, Threads: s.reading.Threads,
		Format: s.format, Path: s.output, Track: s.track, Spell: asFlag,
	}
	if s.source != nil {
		layout.Typed = s.source.Typed()
		layout.Positions = s.source.placeRows()
		if !s.toStandardOutput() { // a signal discards the file anyway
			layout.Abandoned = s.source.ctx.Err
		}
	}
	if echoed != nil && layout.Positions == nil {
		ofSteps := produce
		produce = func(rows emit) error { return s.source.InFileOrder(ofSteps, rows) }
	}
	return s.writeRaw(func(w io.Writer) error {
		produced := make(chan error, 1)
		err := dataset.Write(w, layout, func(yield func(dataset.Rows) bool) {
			produced <- produce(func(rows dataset.Rows) error {
				if !yield(rows) {
					return errStopped
				}
				return nil
			})
		})
		if err != nil {
			return err
		}
		return <-produced
	})
}

// texts is a column with one text a row.
func texts(cells []string) dataset.Values {
	codes := make([]int32, len(cells))
	for i := range codes {
		codes[i] = int32(i)
	}
	return dataset.Values{Codes: codes, Texts: cells}
}
