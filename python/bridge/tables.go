package main

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
)

// hmmlearn's classes hold a model of one block as arrays, which the user may change between calls.
// These cross as they are: printing and parsing a large table would take longer than most queries.

// A table is a field of the block's spec, by its Go name.
type table struct {
	Field string
	Shape []int
}

// build takes the start, the transitions, and then the block's tables.
func build(c *call) (any, error) {
	var args struct {
		Family  string
		Block   json.RawMessage // the fields that are not tables
		Symbols int             // if set, the alphabet is 0, 1, …
		Tables  []table
	}
	if err := c.parse(&args); err != nil {
		return nil, err
	}
	family, err := emission.Lookup(args.Family)
	if err != nil {
		return nil, err
	}
	block := family.Empty()
	start := next[float64](c)
	s := trellis.Spec{States: numerals(len(start)), Start: start, Emissions: []emission.Spec{block}}
	s.Transition = slices.Collect(slices.Chunk(next[float64](c), len(start)))
	if err := json.Unmarshal(args.Block, block); err != nil {
		return nil, err
	}
	if categorical, ok := block.(*emission.Categorical); ok {
		categorical.Symbols = numerals(args.Symbols)
	}
	for _, t := range args.Tables {
		field := reflect.ValueOf(block).Elem().FieldByName(t.Field)
		field.Set(nested(field.Type(), next[float64](c), t.Shape))
	}
	return kept(trellis.New(s))
}

func numerals(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return names
}

// nested views values as slices of slices.
func nested(of reflect.Type, values []float64, shape []int) reflect.Value {
	if len(shape) == 1 {
		return reflect.ValueOf(values)
	}
	rows := reflect.MakeSlice(of, shape[0], shape[0])
	size := len(values) / shape[0]
	for i := range shape[0] {
		rows.Index(i).Set(nested(of.Elem(), values[i*size:][:size:size], shape[1:]))
	}
	return rows
}

func appendFlat(out []float64, rows reflect.Value) []float64 {
	if row, ok := reflect.TypeAssert[[]float64](rows); ok {
		return append(out, row...)
	}
	for i := range rows.Len() {
		out = appendFlat(out, rows.Index(i))
	}
	return out
}

// tables undoes build, for the fields that the arguments list.
func tables(m *trellis.Model, c *call) (any, error) {
	var fields []string
	if err := c.parse(&fields); err != nil {
		return nil, err
	}
	s := m.Spec()
	give(c, s.Start)
	n := len(s.States)
	transition := output[float64](c, n*n)
	for i, row := range s.Transition {
		copy(transition[i*n:], row)
	}
	index := map[string]int{}
	for i, state := range s.States {
		index[state] = i
	}
	for _, e := range s.Edges { // Python has zeroed the other entries.
		transition[index[e.From]*n+index[e.To]] = e.P
	}
	block := reflect.Indirect(reflect.ValueOf(s.Emissions[0]))
	for _, name := range fields {
		out := next[float64](c)
		appendFlat(out[:0], block.FieldByName(name))
	}
	return nil, nil
}
