package main

import (
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/series"
)

// A strip keeps the beginning of the data that go by, to sketch their decoded path after a fit.
type strip struct {
	batches      []*series.Batch
	rows, values int
	cut          bool
}

func (s *strip) watch(batches iter.Seq2[*series.Batch, error]) iter.Seq2[*series.Batch, error] {
	const mostValues = 1 << 20
	return func(yield func(*series.Batch, error) bool) {
		for batch, err := range batches {
			s.cut = s.values >= mostValues
			if err == nil && !s.cut {
				s.batches = append(s.batches, batch)
				s.rows += batch.Steps()
				s.values += len(batch.Numbers.Values) + len(batch.Symbols.Codes)
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

// draw gives each of a few states a line, shaded by its share of each stretch of rows. The briefest visit shows.
func (s *strip) draw(p *page, m *trellis.Model, threads int) {
	const shades, mostCells, mostStates = " ░▒▓█", 64, 8
	cells, states := min(s.rows, mostCells), m.States()
	if len(states) > mostStates {
		return
	}
	visits, sizes, row := make([]float64, len(states)*cells), make([]float64, cells), 0
	archive := m.NewArchive(threads)
	var err error
	for _, batch := range s.batches {
		err = errors.Join(err, archive.Add(batch))
	}
	if err == nil {
		_, _, err = archive.Decode(func(path []int32) error {
			for _, state := range path {
				visits[int(state)*cells+row*cells/s.rows]++
				sizes[row*cells/s.rows]++
				row++
			}
			return nil
		})
	}
	if errors.Join(err, archive.Close()) != nil {
		return // data that are cut short need not reach a required end, and the fit stands without its sketch
	}
	title := fmt.Sprintf("\ndecoded path, rows 1 to %d", s.rows)
	if s.cut {
		title += " only"
	}
	p.line("%s", title)
	for j, state := range states {
		line := make([]rune, cells)
		for cell, size := range sizes {
			share := visits[j*cells+cell] / size
			line[cell] = []rune(shades)[int(math.Ceil(3*share)+math.Floor(share))]
		}
		p.line("  %s\t|%s|", printable(state), string(line))
	}
}
