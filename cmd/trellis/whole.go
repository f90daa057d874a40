package main

import (
	"strconv"

	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// whole is all the data in memory, for the questions that give whole paths.
type whole struct {
	data   *series.Batch // each sequence's rows together
	order  []int32       // where each of those was in the file; nil if none moved
	chunks []*dataset.Chunk
}

func (q *query) readWhole() (*whole, error) {
	w := &whole{}
	all := q.selection.Schema.Empty()
	for chunk, err := range q.Chunks(q.ctx, q.selection) {
		if err != nil {
			return nil, err
		}
		all.Append(chunk.Batch)
		all.Names = append(all.Names, chunk.Batch.Names...)
		all.Lengths = append(all.Lengths, chunk.Batch.Lengths...)
		w.chunks = append(w.chunks, chunk)
	}
	var registry stream.Registry
	block, err := registry.Admit(all, q.selection.Schema)
	if err != nil {
		return nil, err
	}
	w.data, w.order = block.Data, block.Order
	w.data.Names = registry.Names
	return w, nil
}

// explainWhole places an error of w's data in the file.
func (q *query) explainWhole(w *whole, err error) error {
	if place := series.PlaceOf(err); place != nil && w.order != nil {
		place.Row = int(w.order[place.Row])
	}
	return q.Explain(err, 0)
}

// writePaths writes the input's rows again, with a column for each path.
func (q *query) writePaths(w *whole, prefix string, paths [][]int32) error {
	columns := make([]string, len(paths))
	for k := range paths {
		columns[k] = prefix + strconv.Itoa(k+1)
		paths[k] = stream.Scatter(paths[k], w.order)
	}
	return q.writeTable(q.Header(), columns, func(emit emit) error {
		first := 0
		for _, chunk := range w.chunks {
			rows := chunk.Batch.Steps()
			codes := make([]int32, 0, rows*len(paths))
			for t := first; t < first+rows; t++ {
				for _, path := range paths {
					codes = append(codes, path[t])
				}
			}
			if err := emit(dataset.Rows{Count: rows, Echo: chunk.Echo, Values: []dataset.Values{{Codes: codes, Texts: q.states}}}); err != nil {
				return err
			}
			first += rows
		}
		return nil
	})
}
