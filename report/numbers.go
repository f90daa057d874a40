package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

// numbers is a column of numbers.
type numbers struct {
	source
	turn       float64   // for angles: how much makes one
	common     histogram // the range of the whole column, empty
	histograms []histogram
	moments    []moments
	// For a block that depends on other fields of its rows: those fields.
	rows *series.Batch
}

// moments are weighted sums of the distance from the histogram's start, or for angles of the unit vectors.
type moments struct{ weight, x, y float64 }

func newNumbers(s source) *numbers {
	c := &numbers{source: s, moments: make([]moments, len(s.groups))}
	switch b := s.block.(type) {
	case emission.Conditionals:
		var schema series.Schema
		schema.Add(s.block.Fields()...)
		c.rows, _ = schema.Arrange(s.data) // This cannot fail, because decoding has done the same.
	case emission.Marginals:
		if angle, ok := b.Marginal(0, s.inBlock).(emission.Direction); ok {
			c.turn = emission.Turn(angle)
		}
	}
	const sampled = 20_000
	var all []float64
	own := make([][]float64, len(s.groups))
	for row := range sampleRows(len(s.path), sampled) {
		x := c.value(row)
		if !math.IsNaN(x) {
			j := s.groupOf[s.path[row]]
			all = append(all, x)
			own[j] = append(own[j], x)
		}
	}
	c.common = c.covering(all)
	for _, values := range own {
		// Panels share their axis, unless that would squeeze a state into a bar or two.
		h := c.covering(values)
		if len(values) < 10 || h.span() > c.common.span()/4 {
			h = c.covering(all)
		}
		c.histograms = append(c.histograms, h)
	}
	return c
}

func (c *numbers) raw(row int) float64 {
	return c.data.Numbers.Values[row*len(c.data.Numbers.Columns)+c.at]
}

// value is a row's number as charts can take it, or NaN.
func (c *numbers) value(row int) float64 {
	const huge = 1e150
	switch x := c.raw(row); {
	case c.turn > 0:
		return math.Remainder(x, c.turn)
	case math.Abs(x) <= huge:
		return x
	}
	return math.NaN()
}

func (c *numbers) text(row int) string {
	if math.IsNaN(c.raw(row)) {
		return ""
	}
	return decimal(c.shortened(c.raw(row), 1e4))
}

// shortened keeps enough digits to tell apart so many places in the column's range.
func (c *numbers) shortened(x, places float64) float64 {
	if d := c.field.Domain; x == math.Floor(x) && d != nil && d.Whole {
		return x
	}
	spans := min(max(math.Abs(x)/c.common.span(), 1), 1e15)
	digits := math.Ceil(math.Log10(places * spans))
	return rounded(x, int(digits))
}

func (c *numbers) covering(values []float64) histogram {
	slices.Sort(values)
	if c.turn > 0 {
		return newHistogram(-c.turn/2, c.turn/2, barsFor(len(values)))
	}
	return histogramOver(values, c.field.Domain)
}

func (c *numbers) add(first int, weights []float64) {
	n := len(c.groups)
	for row := first; row < first+len(weights)/n; row++ {
		x := c.value(row)
		if math.IsNaN(x) {
			continue
		}
		east, north := x-c.common.From, 0.0
		if c.turn > 0 {
			north, east = math.Sincos(x * (2 * math.Pi / c.turn))
		}
		for j, w := range weights[(row-first)*n:][:n] {
			m := &c.moments[j]
			m.weight += w
			m.x += w * east
			m.y += w * north
			c.histograms[j].add(x, w)
		}
	}
	if c.rows != nil {
		c.addConditionals(first, weights)
	}
}

// addConditionals averages the fitted distribution over some hundred rows, since each has its own.
func (c *numbers) addConditionals(first int, weights []float64) {
	const sampled = 500
	block := c.block.(emission.Conditionals)
	n := len(c.groups)
	rows := len(weights) / n
	for i := range sampleRows(rows, sampled*rows/len(c.path)+1) {
		step := c.rows.Slice(first+i, first+i+1)
		for j, l := range c.groups {
			w := weights[i*n+j]
			if w <= 1e-3 || l.state == others {
				continue
			}
			distribution := block.Conditional(l.state, c.inBlock, step.Numbers.Values, step.Symbols.Codes)
			if distribution != nil {
				c.histograms[j].expect(distribution, c.field.Domain, w)
			}
		}
	}
}

func (c *numbers) finish() fit {
	means := make([]float64, len(c.groups))
	for j, m := range c.moments {
		if block, ok := c.block.(emission.Marginals); ok && c.rows == nil && c.groups[j].state != others {
			c.histograms[j].expect(block.Marginal(c.groups[j].state, c.inBlock), c.field.Domain, 1)
		}
		c.histograms[j].normalise(m.weight)
		means[j] = math.NaN()
		if m.weight >= leastWeight {
			means[j] = c.common.From + m.x/m.weight
		}
	}
	known := slices.DeleteFunc(slices.Clone(means), math.IsNaN)
	for j, m := range c.moments {
		if !math.IsNaN(means[j]) {
			c.groups[j].Traits = append(c.groups[j].Traits, c.trait(m, means[j], known))
		}
	}
	return fit{Name: c.name(), Histograms: c.histograms}
}

func (c *numbers) trait(m moments, mean float64, means []float64) string {
	switch {
	case c.turn > 0 && math.Hypot(m.x, m.y) < 0.15*m.weight:
		return c.name() + " in any direction"
	case c.turn == 360:
		return fmt.Sprintf("%s around %v degrees", c.name(), math.Round(math.Atan2(m.y, m.x)*180/math.Pi))
	case c.turn > 0:
		return fmt.Sprintf("%s around %v radians", c.name(), math.Round(10*math.Atan2(m.y, m.x))/10)
	}
	level := ""
	least, most := slices.Min(means), slices.Max(means)
	switch {
	case most-least < c.common.span()/20:
	case mean-least < (most-least)/3:
		level = "low "
	case most-mean < (most-least)/3:
		level = "high "
	default:
		level = "medium "
	}
	if math.Abs(mean) < c.common.span()/1e4 && c.field.Domain == nil {
		mean = 0 // Its digits would only be noise.
	}
	return fmt.Sprintf("%s%s (%s on average)", level, c.name(), decimal(c.shortened(mean, 1e3)))
}

func (c *numbers) track(edges []int) track {
	t := track{Name: c.name(), Angle: c.turn > 0}
	for i, from := range edges[:len(edges)-1] {
		least, most := math.Inf(1), math.Inf(-1)
		var low, high int // the rows that hold them
		for row := from; row < edges[i+1]; row++ {
			x := c.value(row)
			if x < least {
				least, low = x, row
			}
			if x > most {
				most, high = x, row
			}
		}
		switch {
		case least > most:
			t.Numbers = append(t.Numbers, []float64{})
		case edges[i+1] == from+1:
			t.Numbers = append(t.Numbers, []float64{c.shortened(least, 1e6)})
		default:
			t.Numbers = append(t.Numbers, []float64{
				c.shortened(least, 1e4), c.shortened(most, 1e4), float64(c.groupOf[c.path[low]]), float64(c.groupOf[c.path[high]]),
			})
		}
	}
	return t
}
