package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
)

// rankedPath is one of the best paths, as JSON has it.
type rankedPath struct {
	LogProb  float64   `json:"logprob"`
	Segments []segment `json:"segments"`
}

func (d *decoding) writeBest() error {
	asRows := !d.segments && !d.asJSON
	if asRows {
		d.echoing(d.best)
	}
	w, err := d.readWhole()
	if err != nil {
		return err
	}
	paths, err := d.model.BestPaths(w.data, d.best)
	if err != nil {
		return d.explainWhole(w, err)
	}
	if asRows {
		states := make([][]int32, len(paths))
		for k, path := range paths {
			states[k] = path.States
			fmt.Fprintf(os.Stderr, "state_%d: log-probability %s\n", k+1, dataset.AppendNumber(nil, path.Total, d.digits))
		}
		return d.writePaths(w, "state_", states)
	}
	ranked := make([]rankedPath, len(paths))
	for k, path := range paths {
		ranked[k].LogProb = d.rounded(path.Total)
		for run := range trellis.Segments(path.States, nil) {
			ranked[k].Segments = append(ranked[k].Segments,
				segment{Sequence: w.data.Name(0), First: run.First, Last: run.Last, State: d.states[run.State], state: int32(run.State)})
		}
	}
	if d.asJSON {
		return d.writeJSON(map[string][]rankedPath{"paths": ranked})
	}
	return d.writeTable(nil, append([]string{"rank", "logprob"}, segmentColumns...), func(emit emit) error {
		for k, path := range ranked {
			rows := segmentRows(path.Segments, d.states)
			rank := slices.Repeat([]int{k + 1}, rows.Count)
			logProb := slices.Repeat([]float64{path.LogProb}, rows.Count)
			rows.Values = append([]dataset.Values{{Counts: rank}, {Numbers: logProb}}, rows.Values...)
			if err := emit(rows); err != nil {
				return err
			}
		}
		return nil
	})
}
