package explain

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/series"
)

// Sums are spelled out for the first few steps of a recursion, where the states are few enough for a line.
const workedSteps, workedStates = 3, 6

// worked gives a line for each of those steps and each state. A recursion that runs backwards begins at the window's end.
func (l *Lesson) worked(backwards bool, line func(row, state int) string) (lines []string) {
	if len(l.spec.States) > workedStates {
		return nil
	}
	for k := range min(workedSteps, l.to-l.from) {
		row := l.from + k
		if backwards {
			row = l.to - 1 - k
		}
		for j := range l.spec.States {
			lines = append(lines, line(row, j))
		}
	}
	return lines
}

// terms joins a text for each state.
func (l *Lesson) terms(between string, term func(state int) string) string {
	parts := make([]string, len(l.spec.States))
	for i := range parts {
		parts[i] = term(i)
	}
	return strings.Join(parts, between)
}

// steps makes a table with a row for each step of the window.
func (l *Lesson) steps(header []string, cells func(row int) []string) [][]string {
	rows := [][]string{slices.Concat([]string{"t", "seen"}, header)}
	for row := l.from; row < l.to; row++ {
		rows = append(rows, slices.Concat([]string{strconv.Itoa(row + 1), l.seen(row)}, cells(row)))
	}
	return rows
}

func (l *Lesson) seen(row int) string {
	const most = 4
	values := l.observed(row)
	if len(values) > most {
		values = append(values[:most], "…")
	}
	return strings.Join(values, ", ")
}

// named puts each state's name into a format.
func (l *Lesson) named(format string) []string {
	return each(l.spec.States, func(state string) string { return fmt.Sprintf(format, state) })
}

func (l *Lesson) parameters(d *document, m *trellis.Model) {
	spec := m.Spec()
	rows := [][]string{slices.Concat([]string{"state", "start"}, l.named("to %s"))}
	for i, state := range spec.States {
		rows = append(rows, slices.Concat([]string{state, l.plain(spec.Start[i])}, each(spec.Transition[i], l.plain)))
	}
	d.table(rows)
	for f, feature := range m.Features() {
		d.say("Each unit of %s adds these log-odds:", feature)
		rows = [][]string{slices.Concat([]string{"state"}, l.named("to %s"))}
		for i, state := range spec.States {
			rows = append(rows, slices.Concat([]string{state}, each(spec.Effects[f][i], l.plain)))
		}
		d.table(rows)
	}
	rows = [][]string{{"state", "column", "family", "gives"}}
	for _, block := range m.Blocks() {
		var columns []string
		for _, f := range block.Fields() {
			if f.Modelled() {
				columns = append(columns, f.Name)
			}
		}
		for j, state := range spec.States {
			rows = append(rows, []string{state, strings.Join(columns, ", "), block.Spec().Family(), l.describe(block, j)})
		}
	}
	d.table(rows)
}

// fewSymbols is the largest alphabet that a line or a table lists.
const fewSymbols = 12

// describe gives a state's symbols to the lesson's digits, and leaves other parameters to their block.
func (l *Lesson) describe(block emission.Block, state int) string {
	outcomes, ok := block.(emission.Outcomes)
	symbols := block.Fields()[0].Symbols
	if !ok || len(block.Fields()) > 1 || len(symbols) > fewSymbols {
		return block.Describe(state)
	}
	parts := each(outcomes.Outcomes(state, 0), l.plain)
	for k, symbol := range symbols {
		parts[k] = series.Quote(symbol) + " " + parts[k]
	}
	return strings.Join(parts, ", ")
}

func (l *Lesson) introduce(d *document) {
	d.heading("The model and the data")
	d.say("A(i, j) is the probability of a move from state i to state j.")
	if l.spec.Covariates != nil {
		d.say("Here it depends on the covariates of the step that is entered. The table has it at their centres, and each sum uses that step's own.")
	}
	l.parameters(d, l.model)
	if l.sequences > 1 {
		d.say("The data have %d sequences. All that follows is about %q alone.", l.sequences, l.data.Name(0))
	}
	if l.to-l.from < l.data.Steps() {
		d.say("The tables show steps %d to %d of %d. Their numbers are those of the whole sequence.", l.from+1, l.to, l.data.Steps())
	}
	d.say("b(t, j) is the probability, or the density, of what is seen at step t if the state is j.")
	if l.spec.End != nil {
		d.say("The sequence must end in %s, so at its last step b counts as 0 for every other state.", series.List(l.spec.End))
	}
	d.table(l.steps(l.named("b(%s)"), func(row int) []string { return each(l.tables.Densities(row), l.exp) }))
}

func (l *Lesson) forward(d *document) {
	t, last := l.tables, l.data.Steps()-1
	d.heading("Forward: how likely are the data?")
	d.say("α(t, j) is the probability of the data up to step t, together with state j there.")
	d.sums("α(1, j) = start(j) × b(1, j)", "α(t, j) = (Σi α(t-1, i) × A(i, j)) × b(t, j)")
	d.sums(l.worked(false, func(row, j int) string {
		before := l.plain(l.spec.Start[j])
		if row > 0 {
			term := func(i int) string { return l.exp(t.Forward(row - 1)[i]) + " × " + l.plain(l.transition(row)[i][j]) }
			before = "(" + l.terms(" + ", term) + ")"
		}
		return fmt.Sprintf("α(%d, %s) = %s × %s = %s", row+1, l.spec.States[j], before, l.exp(t.Densities(row)[j]), l.exp(t.Forward(row)[j]))
	})...)
	d.table(l.steps(l.named("α(%s)"), func(row int) []string { return each(t.Forward(row), l.exp) }))
	d.say("The likelihood L is the sum of α at the last step, %d.", last+1)
	d.sums(fmt.Sprintf("L = %s = %s", strings.Join(each(t.Forward(last), l.exp), " + "), l.exp(t.Total)), "ln L = "+l.log(t.Total))
}

func (l *Lesson) filtering(d *document) {
	d.heading("Filtering: what is the state now?")
	d.say("Predict: carry the last belief through A, or at step 1 take the start. Weigh: multiply by b. Normalise: divide by the sum.")
	rows := [][]string{slices.Concat([]string{"t", "seen", ""}, l.spec.States, []string{"sum"})}
	for row := l.from; row < l.to; row++ {
		predicted := l.tables.Predicted(row)
		weighed := l.tables.Densities(row)
		belief := l.filter.At(row)
		for j, p := range predicted {
			weighed[j] += prob.Log(p)
			if p < 1e-300 && row > 0 { // The prediction has underflowed, yet a large density can make it matter.
				weighed[j] = l.tables.Forward(row)[j] - prob.LogSum(l.tables.Forward(row-1))
			}
		}
		if row == l.data.Steps()-1 { // The filter ignores end states, so the smoother gives the last step.
			belief = l.tables.At(row)
		}
		rows = append(rows,
			slices.Concat([]string{strconv.Itoa(row + 1), l.seen(row), "predict"}, each(predicted, l.plain), []string{"1"}),
			slices.Concat([]string{"", "", "weigh"}, each(weighed, l.exp), []string{l.exp(prob.LogSum(weighed))}),
			slices.Concat([]string{"", "", "normalise"}, each(belief, l.plain), []string{"1"}))
	}
	d.table(rows)
}

func (l *Lesson) backward(d *document) {
	t, last := l.tables, l.data.Steps()-1
	d.heading("Backward: how likely is the rest?")
	d.say("β(t, i) is the probability of the data after step t, given state i there.")
	d.sums(fmt.Sprintf("β(%d, i) = 1", last+1), "β(t, i) = Σj A(i, j) × b(t+1, j) × β(t+1, j)")
	d.sums(l.worked(true, func(row, i int) string {
		sum := ""
		if row < last {
			sum = l.terms(" + ", func(j int) string {
				return fmt.Sprintf("%s × %s × %s", l.plain(l.transition(row + 1)[i][j]), l.exp(t.Densities(row + 1)[j]), l.exp(t.Backward(row + 1)[j]))
			}) + " = "
		}
		return fmt.Sprintf("β(%d, %s) = %s%s", row+1, l.spec.States[i], sum, l.exp(t.Backward(row)[i]))
	})...)
	d.table(l.steps(l.named("β(%s)"), func(row int) []string { return each(t.Backward(row), l.exp) }))
}

func (l *Lesson) smoothing(d *document) {
	t := l.tables
	d.heading("Smoothing: what was the state, in hindsight?")
	d.say("γ(t, j) is the probability of state j at step t, given all the data: forward × backward.")
	d.sums("γ(t, j) = α(t, j) × β(t, j) / L")
	d.sums(l.worked(false, func(row, j int) string {
		return fmt.Sprintf("γ(%d, %s) = %s × %s / %s = %s", row+1, l.spec.States[j], l.exp(t.Forward(row)[j]), l.exp(t.Backward(row)[j]), l.exp(t.Total), l.plain(t.At(row)[j]))
	})...)
	d.table(l.steps(l.named("γ(%s)"), func(row int) []string { return each(t.At(row), l.plain) }))
}

func (l *Lesson) viterbi(d *document) {
	t, states := l.tables, l.spec.States
	d.heading("Viterbi: what is the best path?")
	d.say("δ(t, j) is the natural log of the probability of the data up to step t, together with the best path that ends there in j.")
	d.sums("δ(1, j) = ln start(j) + ln b(1, j)", "δ(t, j) = max over i of (δ(t-1, i) + ln A(i, j)) + ln b(t, j)")
	plusLog := func(log float64) string { return strings.Replace(" + "+l.log(log), "+ -", "- ", 1) }
	d.sums(l.worked(false, func(row, j int) string {
		before := l.log(prob.Log(l.spec.Start[j]))
		if row > 0 {
			earlier, _ := t.Viterbi(row - 1)
			term := func(i int) string { return l.log(earlier[i]) + plusLog(prob.Log(l.transition(row)[i][j])) }
			before = "max(" + l.terms(", ", term) + ")"
		}
		scores, _ := t.Viterbi(row)
		return fmt.Sprintf("δ(%d, %s) = %s%s = %s", row+1, states[j], before, plusLog(t.Densities(row)[j]), l.log(scores[j]))
	})...)
	d.say("Each arrow points back to the state i that won. A tie goes to the first.")
	d.table(l.steps(l.named("δ(%s)"), func(row int) []string {
		scores, from := t.Viterbi(row)
		cells := each(scores, l.log)
		for j, i := range from {
			if i >= 0 && !math.IsInf(scores[j], -1) {
				cells[j] += " ← " + states[i]
			}
		}
		return cells
	}))
	d.say("To backtrack, begin with the highest δ of the last step, and follow the arrows.")
	var lines []string
	for row := l.to - 1; row >= l.from; row-- {
		reason := "which has the highest δ"
		if row+1 < l.data.Steps() {
			reason = fmt.Sprintf("by the arrow of %s at step %d", states[l.path.States[row+1]], row+2)
		}
		lines = append(lines, fmt.Sprintf("step %d: %s, %s", row+1, states[l.path.States[row]], reason))
	}
	d.sums(lines...)
	d.say("So the path is: %s. The log-probability of the whole path with the data is %s.",
		strings.Join(each(l.path.States[l.from:l.to], func(j int32) string { return states[j] }), ", "), l.log(l.path.Total))
}
