package engine

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/series"
)

// An ImpossibleError reports the first step that no path of the model can explain.
type ImpossibleError struct {
	series.Place
	// Columns are those whose values rule states out at that step.
	Columns []string

	demands []string
}

func (e *ImpossibleError) Error() string {
	return fmt.Sprintf("%v is impossible under the model: no state that can be reached there %s", e.Place, strings.Join(e.demands, " and "))
}

// Unfinished is the error for a sequence whose last step can be in no end state.
func Unfinished(last series.Place) error {
	return &ImpossibleError{Place: last, demands: []string{mayEnd}}
}

const mayEnd = "may end a sequence"

// impossibility explains why a row of the query's data, which lies at that place, has no state.
func (q *Query) impossibility(place series.Place, row int) error {
	const mostNamed = 6
	m, step := q.Model, q.Data.Slice(row, row+1)
	e := &ImpossibleError{Place: place}
	var values []string
	for _, c := range m.culprits(step) {
		e.Columns = append(e.Columns, c.column)
		values = append(values, fmt.Sprintf("%s in column %s", c.value, series.Quote(c.column)))
	}
	if len(values) > mostNamed {
		values = append(values[:mostNamed], "the rest")
	}
	if len(values) > 0 {
		e.demands = append(e.demands, "gives "+strings.Join(values, " with "))
	}
	if m.Labelled {
		field, label := m.Schema.Symbols[m.LabelField], m.Label(step, 0)
		if label != series.Missing {
			e.Columns = append(e.Columns, field.Name)
			e.demands = append(e.demands, fmt.Sprintf("agrees with the label %s in column %s", series.Quote(field.Symbols[label]), series.Quote(field.Name)))
		}
	}
	if m.End != nil && q.Task != Filter && slices.Contains(q.ends, row+1) {
		e.demands = append(e.demands, mayEnd)
	}
	if e.demands == nil {
		e.demands = []string{"gives these values"}
	}
	return e
}

// A culprit is a value that some states cannot give.
type culprit struct {
	column, value string
	ruledOut      int
}

// culprits lists the values of a step that rule states out, or just one that rules them all out.
func (m *Model) culprits(step *series.Batch) (found []culprit) {
	for b, block := range m.Blocks {
		numbers := step.Numbers.Values[m.numbers[b]:m.numbers[b+1]]
		codes := step.Symbols.Codes[m.symbols[b]:m.symbols[b+1]]
		found = append(found, blockCulprits(block, m.States, numbers, codes)...)
	}
	alone := slices.IndexFunc(found, func(c culprit) bool { return c.ruledOut == m.States })
	if alone >= 0 {
		return found[alone : alone+1]
	}
	return found
}

// blockCulprits tries each of a block's values with the others missing. If none rules a state out by
// itself, and together they do, it lists them all.
func blockCulprits(block emission.Block, states int, numbers []float64, codes []int32) []culprit {
	if ruledOut(block, states, numbers, codes) == 0 {
		return nil
	}
	var own series.Schema
	own.Add(block.Fields()...)
	noNumbers, noCodes := slices.Clone(numbers), slices.Clone(codes)
	for i, f := range own.Numbers {
		if f.Modelled() {
			noNumbers[i] = math.NaN()
		}
	}
	for i, f := range own.Symbols {
		if f.Modelled() {
			noCodes[i] = series.Missing
		}
	}
	var all []culprit
	for i, f := range own.Numbers {
		if f.Modelled() && !math.IsNaN(numbers[i]) {
			only := slices.Clone(noNumbers)
			only[i] = numbers[i]
			all = append(all, culprit{f.Name, strconv.FormatFloat(numbers[i], 'g', -1, 64), ruledOut(block, states, only, noCodes)})
		}
	}
	for i, f := range own.Symbols {
		if f.Modelled() && codes[i] != series.Missing {
			only := slices.Clone(noCodes)
			only[i] = codes[i]
			all = append(all, culprit{f.Name, series.Quote(f.Symbols[codes[i]]), ruledOut(block, states, noNumbers, only)})
		}
	}
	guilty := slices.DeleteFunc(slices.Clone(all), func(c culprit) bool { return c.ruledOut == 0 })
	if len(guilty) == 0 {
		return all
	}
	return guilty
}

// ruledOut counts the states in which one observation of a block has no probability.
func ruledOut(block emission.Block, states int, numbers []float64, codes []int32) (count int) {
	tile := &emission.Tile{Rows: 1, Stride: len(numbers), Gaps: true}
	for _, x := range numbers {
		tile.Numbers = append(tile.Numbers, slices.Repeat([]float64{x}, kernel.Lanes)...)
	}
	for _, code := range codes {
		tile.Codes = append(tile.Codes, slices.Repeat([]int32{code}, kernel.Lanes))
	}
	densities := kernel.Aligned(states * kernel.Lanes)
	block.LogDensities(tile, densities)
	for j := range states {
		if math.IsInf(densities[tile.At(0, j, states)], -1) {
			count++
		}
	}
	return count
}
