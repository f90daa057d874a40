package timeline

import (
	"maps"
	"math"
	"slices"
)

// A gapTally counts the gaps between the rows of each sequence, in bounded memory.
type gapTally struct {
	classes map[int]*gapClass // by size, eight to each doubling
	latest  *gapClass
	// ties counts the rows that share the time of the one before.
	ties int
	// A calendar of weekdays has no row at a weekend, and passes one.
	weekendRows, weekendsPassed bool
	lastDay                     int64
}

// A gapClass is gaps of about one size, once their weekends are left out.
type gapClass struct {
	count       int
	least, most float64
	sum         float64 // with the weekends
	from, to    Time    // of the longest
	sequence    string
}

func (g *gapTally) add(sequence string, from, to Time) {
	gap := to.since(from)
	if gap <= 0 {
		g.ties++
		return
	}
	size := gap
	if to.Kind() == Dates && (to.day() != g.lastDay || gap >= secondsADay || g.latest == nil) {
		size -= g.weekendBetween(from.day(), to.day())
	}
	c := g.latest
	if c == nil || size != c.most {
		c = g.classOf(size)
	}
	if size > c.most {
		c.most = size
		c.from, c.to, c.sequence = from, to, sequence
	}
	c.least = min(c.least, size)
	c.count++
	c.sum += gap
	g.latest = c
}

// weekendBetween gives the seconds of a weekend that a short gap passes over.
func (g *gapTally) weekendBetween(from, to int64) float64 {
	const longWeekend = 5
	g.lastDay = to
	if isWeekend(from) || isWeekend(to) {
		g.weekendRows = true
		return 0
	}
	days := to - from - (weekdaysTo(to) - weekdaysTo(from))
	if days <= 0 || to-from > longWeekend {
		return 0
	}
	g.weekendsPassed = true
	return float64(days * secondsADay)
}

func (g *gapTally) classOf(size float64) *gapClass {
	key := int(math.Round(8 * math.Log2(size)))
	if g.classes[key] == nil {
		if g.classes == nil {
			g.classes = map[int]*gapClass{}
		}
		g.classes[key] = &gapClass{least: size}
	}
	return g.classes[key]
}

func (g *gapTally) ascending() (classes []*gapClass) {
	for _, key := range slices.Sorted(maps.Keys(g.classes)) {
		classes = append(classes, g.classes[key])
	}
	return classes
}

// quantile is the class below which so great a share of the gaps lies, or nil if there are none.
func (g *gapTally) quantile(share float64) *gapClass {
	classes := g.ascending()
	total := 0
	for _, c := range classes {
		total += c.count
	}
	seen := 0
	for _, c := range classes {
		seen += c.count
		if float64(seen) >= share*float64(total) {
			return c
		}
	}
	return nil
}

// span is the usual gap, in the calendar's own units where it has them.
func (g *gapTally) span(kind Kind) Span {
	const monthSeconds = 30.44 * secondsADay
	usual := g.quantile(0.5)
	if usual == nil {
		return Span{}
	}
	size := usual.most
	if usual.least != usual.most {
		size = usual.sum / float64(usual.count)
	}
	days := math.Round(size / secondsADay)
	inMonths := math.Round(size / monthSeconds)
	fourWeekly := g.quantile(0).least == 28*secondsADay && g.quantile(1).most == 28*secondsADay && usual.count > 1
	switch {
	case kind == Numbers:
		return Span{size, bare}
	case inMonths > 0 && math.Abs(size-inMonths*monthSeconds) < 3*secondsADay && !fourWeekly:
		return Span{inMonths, months}
	case math.Abs(usual.most-secondsADay) <= secondsAnHour && g.weekendsPassed && !g.weekendRows:
		return Span{1, weekdays}
	case days > 0 && math.Abs(size-days*secondsADay) <= secondsAnHour: // a clock change moves one gap by an hour
		return Span{days * secondsADay, seconds}
	}
	return Span{size, seconds}
}

// holeSize is the gap beyond which there is a hole. A night that comes again and again is none, and nor is
// the long tail of uneven gaps.
func (g *gapTally) holeSize(kind Kind) float64 {
	const beyond, recurring, tail = 5, 3, 20
	usual := g.quantile(0.5).most
	longest := usual
	for _, c := range g.ascending() {
		nightly := kind == Dates && c.most < secondsADay
		if c.count >= recurring && (nightly || c.most < tail*usual) {
			longest = max(longest, c.most)
		}
	}
	return beyond * longest
}

// holes counts the gaps far beyond the usual ones, and gives the class of the longest.
func (g *gapTally) holes(kind Kind) (count int, longest *gapClass) {
	if g.latest == nil {
		return 0, nil
	}
	size := g.holeSize(kind)
	for _, c := range g.ascending() {
		if c.most > size {
			count += c.count
			longest = c
		}
	}
	return count, longest
}

// mean is the time that a step takes on average, holes aside, or 0 if there are no gaps.
func (g *gapTally) mean(kind Kind) float64 {
	if g.latest == nil {
		return 0
	}
	size := g.holeSize(kind)
	sum, steps := 0.0, g.ties
	for _, c := range g.ascending() {
		if c.most <= size {
			sum += c.sum
			steps += c.count
		}
	}
	return sum / float64(steps)
}
