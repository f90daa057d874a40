package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
)

type segment struct {
	Sequence string `json:"sequence"`
	First    int    `json:"first"`
	Last     int    `json:"last"`
	State    string `json:"state"`
	// From and To are the first and last value of the column that --span names.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`

	state int32
	order int // of the sequence's appearance
}

// eachSegments hands over the path's runs, each once it has ended.
func (d *decoding) eachSegments(each func([]segment) error) (float64, error) {
	open, sequences := map[string]*segment{}, 0
	spanned, err := d.spanReader()
	if err != nil {
		return 0, err
	}
	logProb, err := d.paths(func(s decodedChunk) error {
		var ended []segment
		row := 0
		for run := range trellis.Segments(s.states, s.Batch.Lengths) {
			name := s.Batch.Names[run.Sequence]
			current := open[name]
			if current == nil {
				current = &segment{Sequence: strings.Clone(name), First: 1, From: spanned(s.Echo, row), state: int32(run.State), order: sequences}
				open[current.Sequence] = current
				sequences++
			} else if current.state != int32(run.State) {
				ended = append(ended, *current)
				current.First = current.Last + 1
				current.From = spanned(s.Echo, row)
				current.state = int32(run.State)
			}
			length := run.Last - run.First + 1
			current.Last += length
			current.State = d.states[run.State]
			row += length
			current.To = spanned(s.Echo, row-1)
			if run.Last == s.Batch.Lengths[run.Sequence] && current.Last == s.length(name) {
				ended = append(ended, *current)
				delete(open, name)
			}
		}
		return each(ended)
	})
	if err != nil {
		return 0, err
	}
	var rest []segment
	for _, s := range open {
		rest = append(rest, *s)
	}
	slices.SortFunc(rest, func(a, b segment) int { return cmp.Compare(a.order, b.order) })
	return logProb, each(rest)
}

// spanReader returns a function that gives a row's value in the column that --span names.
func (d *decoding) spanReader() (func(echo *dataset.Echo, row int) string, error) {
	if d.span == "" {
		return func(*dataset.Echo, int) string { return "" }, nil
	}
	d.echoing(1)
	column, err := d.Index(d.span)
	return func(echo *dataset.Echo, row int) string { return echo.Cell(row, column) }, err
}

var segmentColumns = []string{"sequence", "first", "last", "state"}

func segmentRows(segments []segment, states []string) dataset.Rows {
	var names []string
	var bounds []int
	var codes []int32
	for _, s := range segments {
		names = append(names, s.Sequence)
		bounds = append(bounds, s.First, s.Last)
		codes = append(codes, s.state)
	}
	return dataset.Rows{Count: len(segments), Values: []dataset.Values{texts(names), {Counts: bounds}, {Codes: codes, Texts: states}}}
}

func (d *decoding) writeSegments() error {
	columns := segmentColumns
	if d.span != "" {
		columns = slices.Concat(columns, []string{"first_" + d.span, "last_" + d.span})
	}
	return d.writeTable(nil, columns, func(emit emit) error {
		_, err := d.eachSegments(func(segments []segment) error {
			rows := segmentRows(segments, d.states)
			if d.span != "" {
				var ends []string
				for _, s := range segments {
					ends = append(ends, s.From, s.To)
				}
				rows.Values = append(rows.Values, texts(ends))
			}
			return emit(rows)
		})
		return err
	})
}

// writeSegmentsJSON puts the log-probability last, so that the segments need not wait for it.
func (d *decoding) writeSegmentsJSON() error {
	return d.writeText(func(w *bufio.Writer) error {
		lead := `{"segments":[`
		logProb, err := d.eachSegments(func(segments []segment) error {
			if len(segments) == 0 {
				return nil
			}
			list, err := json.Marshal(segments)
			if err == nil {
				_, err = fmt.Fprintf(w, "%s%s", lead, list[1:len(list)-1])
			}
			lead = ","
			return err
		})
		if err != nil {
			return err
		}
		if d.posterior {
			_, err = w.WriteString("]}\n")
		} else {
			_, err = fmt.Fprintf(w, "],\"logprob\":%s}\n", dataset.AppendNumber(nil, logProb, d.digits))
		}
		return err
	})
}
