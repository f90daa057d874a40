package main

import (
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/series"
)

// A pathSketch keeps the beginning of the data that go by, to sketch their decoded path after a fit.
type pathSketch struct {
	batches      []*series.Batch
	rows, values int
	cut          bool // the data went on beyond these rows
}

// watch passes the batches on, and keeps the first.
func (s *pathSketch) watch(batches iter.Seq2[*series.Batch, error]) iter.Seq2[*series.Batch, error] {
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

// draw gives each of a few states a line, shaded by its share of each stretch of rows.
func (s *pathSketch) draw(p *page, m *trellis.Model, threads int) {
	const mostCells, mostStates = 64, 8
	states := m.States()
	if len(states) > mostStates {
		return
	}
	cells := min(s.rows, mostCells)
	visits := make([]float64, len(states)*cells)
	sizes := make([]float64, cells)
	row := 0
	err := s.decode(m, threads, func(path []int32) error {
		for _, state := range path {
			cell := row * cells / s.rows
			visits[int(state)*cells+cell]++
			sizes[cell]++
			row++
		}
		return nil
	})
	if err != nil {
		return // Data that are cut short need not reach a required end, and the fit stands without its sketch.
	}
	title := fmt.Sprintf("\ndecoded path, rows 1 to %d", s.rows)
	if s.cut {
		title += " only"
	}
	p.line("%s", title)
	for j, state := range states {
		line := make([]rune, cells)
		for cell, size := range sizes {
			line[cell] = shade(visits[j*cells+cell] / size)
		}
		p.line("  %s\t|%s|", printable(state), string(line))
	}
}

func (s *pathSketch) decode(m *trellis.Model, threads int, each func(path []int32) error) (err error) {
	archive := m.NewArchive(threads)
	for _, batch := range s.batches {
		err = errors.Join(err, archive.Add(batch))
	}
	if err == nil {
		_, _, err = archive.Decode(each)
	}
	return errors.Join(err, archive.Close())
}

// shade is blank only for a share of 0, and full only for a share of 1, so that the briefest visit shows.
func shade(share float64) rune {
	if share == 1 {
		return '█'
	}
	return []rune(" ░▒▓")[int(math.Ceil(3*share))]
}
