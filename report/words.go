package report

import (
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
)

// opening says in plain words what the states are like.
func (a *analysis) opening() string {
	const mostDescribed = 5
	text := fmt.Sprintf("The model explains %s", counted(len(a.path), "step"))
	if len(a.ends) > 1 {
		text += " in " + counted(len(a.ends), "sequence")
	}
	text += fmt.Sprintf(" by %s.", counted(len(a.groupOf), "hidden state"))
	shares := make([]float64, len(a.groups))
	for j, l := range a.groups {
		if l.state != others {
			shares[j] = l.Share
		}
	}
	for _, j := range largest(shares, mostDescribed) {
		text += " " + a.groups[j].sentence(max(1, 8/len(a.groups)))
	}
	if len(a.groups) > mostDescribed {
		text += " The table has the rest."
	}
	return text
}

func (l group) sentence(mostTraits int) string {
	text := fmt.Sprintf("State %s holds %s of the time", l.Name, percent(l.Share))
	if len(l.Traits) > 0 {
		text += ", with " + listed(l.Traits[:min(mostTraits, len(l.Traits))], "and")
	}
	switch l.Stays {
	case 0:
		return text + "; the most probable path never visits it."
	case 1:
		return fmt.Sprintf("%s; it occurs once, and lasts %s.", text, l.MeanStay())
	}
	return fmt.Sprintf("%s; it occurs %s times, and lasts %s on average.", text, grouped(l.Stays), l.MeanStay())
}

// MeanStay is that on the decoded path: the chances to leave, over the times that the state was left. So a
// stay that the end of its sequence cuts off is not taken for a whole one.
func (l group) MeanStay() string {
	if l.Stays == 0 {
		return duration(0)
	}
	if l.ended == 0 {
		return "at least " + l.lasts(float64(l.Steps)/float64(l.Stays))
	}
	cutOff := l.Stays - l.ended
	return l.lasts(float64(l.Steps-cutOff) / float64(l.ended))
}

// ExpectedStay is that under the model.
func (l group) ExpectedStay() string {
	if l.Forever || l.Expected > 1e12 { // A fitted probability of leaving is never quite 0.
		return "for ever"
	}
	return l.lasts(l.Expected)
}

// lasts gives so many steps, and the same in the data's own time where the model has recorded that.
func (l group) lasts(steps float64) string {
	if own := l.timing.Duration(steps); own != "" {
		return duration(steps) + " (" + own + ")"
	}
	return duration(steps)
}

func duration(steps float64) string {
	switch {
	case steps == 0:
		return "–"
	case steps >= 10 || rounded(steps, 2) == 1:
		return counted(int(math.Round(steps)), "step")
	}
	return fmt.Sprint(rounded(steps, 2), " steps")
}

// notes say how well the model fits, and what the page leaves out.
func (a *analysis) notes(logLik float64) []string {
	notes := []string{fmt.Sprintf("These data have a log-likelihood of %.2f.", logLik)}
	if s := a.model.Summary(); s != nil {
		notes = append(notes, fmt.Sprintf("The model was fitted to %s, with %s and a BIC of %.1f.", counted(s.Steps, "step"), counted(s.Parameters, "parameter"), s.BIC))
	}
	if columns := len(a.modelled()); columns > mostColumns {
		notes = append(notes, fmt.Sprintf("The page shows the first %d of its %s.", mostColumns, counted(columns, "column")))
	}
	return notes
}

// parameters gives a table of the first blocks' own descriptions of each group.
func (a *analysis) parameters() table {
	t := table{Header: []string{"state"}}
	blocks := a.model.Blocks()
	blocks = blocks[:min(len(blocks), mostColumns)]
	for _, block := range blocks {
		t.Header = append(t.Header, fmt.Sprintf("%s (%s)", clip(block.Fields()[0].Name), block.Spec().Family()))
	}
	for _, l := range a.groups {
		if l.state != others {
			row := []string{l.Name}
			for _, block := range blocks {
				row = append(row, clipTo(block.Describe(l.state), 200))
			}
			t.Rows = append(t.Rows, row)
		}
	}
	return t
}

func percent(share float64) string {
	switch {
	case share < 0.001:
		return "under 0.1%"
	case share < 0.1 || share > 0.99 && share < 0.9995:
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// decimal writes a number without an exponent, where that is short.
func decimal(x float64) string {
	if size := math.Abs(x); size >= 1e-4 && size < 1e15 {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return fmt.Sprint(x)
}

// grouped writes a count with commas.
func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

func listed(items []string, conjunction string) string {
	last := len(items) - 1
	if last == 0 {
		return items[0]
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

// clip bounds a name from the user's files, for the sake of the layout and the page's size.
func clip(text string) string { return clipTo(text, 48) }

func clipTo(text string, bytes int) string {
	if len(text) > bytes {
		return strings.ToValidUTF8(text[:bytes], "") + "…"
	}
	return text
}

// rounded keeps so many significant digits.
func rounded(x float64, digits int) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	return short
}

// sampleRows yields all of so many rows, or else a sample. Its gaps are uneven, so that it misses no phase of a cycle.
func sampleRows(rows, most int) iter.Seq[int] {
	return func(yield func(int) bool) {
		count := min(rows, most)
		for k := range count {
			from := k * rows / count
			to := (k + 1) * rows / count
			_, fraction := math.Modf(float64(k) * math.Phi)
			if !yield(from + int(fraction*float64(to-from))) {
				return
			}
		}
	}
}
