package explain

import (
	"bufio"
	"fmt"
	"html"
	"io"
	"math"
	"slices"
)

// The diagram's measures, in pixels.
const (
	letter    = 7.5 // about the width of one
	boxHeight = 28
	rowPitch  = 64
	top       = 84
)

const diagramStyle = `text{font:12px sans-serif;text-anchor:middle;fill:#1c2430}.name{text-anchor:end}.name,.seen{font-weight:bold}` +
	`.note{text-anchor:start;fill:#55606e}line{stroke:#dfe3e8}rect{fill:#fff;stroke:#8a94a1}.pointer{stroke:#55606e;stroke-width:1.5}` +
	`line.best{stroke:#d55e00;stroke-width:4}rect.best{fill:#fdeadb;stroke:#d55e00;stroke-width:2.5}`

// WriteSVG draws the trellis: a box for each step and state with its Viterbi score, the moves between
// them, and the best path in bold.
func (l *Lesson) WriteSVG(w io.Writer) error {
	widest := func(texts []string) float64 { return letter * float64(slices.Max(each(texts, columnsOf))) }
	states := each(l.spec.States, label)
	var boxWidth, pitch float64
	for row := l.from; row < l.to; row++ {
		scores, _ := l.tables.Viterbi(row)
		boxWidth = max(boxWidth, widest(each(scores, l.log))+12)
		pitch = max(pitch, widest([]string{label(l.seen(row))})+12)
	}
	left := widest(states) + 24
	pitch = max(pitch, boxWidth+64)
	x := func(row int) float64 { return left + boxWidth/2 + pitch*float64(row-l.from) }
	y := func(state int) int { return top + rowPitch*state }

	out := bufio.NewWriter(w)
	draw := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) } // Flush reports a failure
	text := func(class string, x float64, y int, text string) {
		draw(`<text class="%s" x="%g" y="%d">%s</text>`, class, x, y+4, html.EscapeString(text))
	}
	height := y(len(states)) + 8
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%g" height="%d" viewBox="0 0 %[1]g %[2]d">`, max(x(l.to-1)+pitch/2, 470), height)
	draw(`<style>%s</style><rect width="100%%" height="100%%" style="stroke:none"/>`, diagramStyle)
	for _, class := range []string{"move", "pointer", "best"} { // The boldest is drawn last, so that it lies on top.
		for row := l.from + 1; row < l.to; row++ {
			for _, edge := range l.edges(row, class) {
				draw(`<line class="%s" x1="%g" y1="%d" x2="%g" y2="%d"/>`, class, x(row-1)+boxWidth/2, y(edge[0]), x(row)-boxWidth/2, y(edge[1]))
			}
		}
	}
	for row := l.from; row < l.to; row++ {
		text("step", x(row), 20, fmt.Sprint("step ", row+1))
		text("seen", x(row), 42, label(l.seen(row)))
		scores, _ := l.tables.Viterbi(row)
		for j, score := range scores {
			class := "state"
			if j == int(l.path.States[row]) {
				class = "best"
			}
			draw(`<rect class="%s" x="%g" y="%d" width="%g" height="%d" rx="14"/>`, class, x(row)-boxWidth/2, y(j)-boxHeight/2, boxWidth, boxHeight)
			text("score", x(row), y(j), l.log(score))
		}
	}
	for j, state := range states {
		text("name", left-12, y(j), state)
	}
	text("note", 12, height-24, "Viterbi scores in natural logs. Dark: back-pointers. Bold: the best path.")
	draw("</svg>")
	return out.Flush()
}

// edges lists, as pairs of states, the transitions into a step that are of one class.
func (l *Lesson) edges(row int, class string) (edges [][2]int) {
	scores, pointers := l.tables.Viterbi(row)
	for from, probs := range l.transition(row) {
		for to, p := range probs {
			switch {
			case class == "move" && p > 0 && len(probs) <= workedStates,
				class == "pointer" && from == int(pointers[to]) && !math.IsInf(scores[to], -1),
				class == "best" && from == int(l.path.States[row-1]) && to == int(l.path.States[row]):
				edges = append(edges, [2]int{from, to})
			}
		}
	}
	return edges
}

func label(text string) string {
	const most = 20
	if letters := []rune(text); len(letters) > most {
		text = string(letters[:most-1]) + "…"
	}
	return visible(text)
}
