package explain

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
)

func (l *Lesson) baumWelch(d *document) {
	d.heading("Baum-Welch: what would fit better?")
	if l.data.Steps() > 1 {
		l.expectedTransitions(d)
	}
	l.expectedSymbols(d)
	d.say("The new start is γ at step 1. Each state's distribution is fitted afresh, with each step weighted by its γ. The model is now:")
	l.parameters(d, l.learned)
	d.say("That is one iteration. Fitting repeats it until ln L stops rising.")
	d.sums(fmt.Sprintf("ln L goes from %s to %s", l.log(l.tables.Total), l.log(l.learnedLogLik)))
}

func (l *Lesson) expectedTransitions(d *document) {
	states, t := l.spec.States, l.tables
	n := len(states)
	d.say("ξ(t, i, j) is the probability of state i at step t and j at the next, given all the data.")
	d.sums("ξ(t, i, j) = α(t, i) × A(i, j) × b(t+1, j) × β(t+1, j) / L")
	if n <= 3 {
		var header []string
		for _, from := range states {
			header = append(header, each(states, func(to string) string { return from + " → " + to })...)
		}
		rows := l.steps(header, func(row int) []string { return each(slices.Concat(t.Pairwise(row)...), l.plain) })
		if l.to == l.data.Steps() { // No transition leaves the last step.
			rows = rows[:len(rows)-1]
		}
		d.table(rows)
	}
	counts := slices.Collect(slices.Chunk(make([]float64, n*n), n))
	for row := range l.data.Steps() - 1 {
		for i, pairs := range t.Pairwise(row) {
			floats.Add(counts[i], pairs)
		}
	}
	update := "Each row, divided by its total, is a row of the new A."
	if l.spec.Covariates != nil {
		update = "The new A and its log-odds come from a logistic regression of each step's ξ on the covariates."
	}
	d.say("Summed over all steps, these are the expected counts of moves. %s", update)
	l.counts(d, l.named("to %s"), counts)
}

// expectedSymbols counts the symbols of each small alphabet.
func (l *Lesson) expectedSymbols(d *document) {
	symbols := &l.data.Symbols
	for i, field := range l.model.Schema().Symbols {
		size := len(field.Symbols)
		if size > fewSymbols || !field.Modelled() {
			continue
		}
		counts := slices.Collect(slices.Chunk(make([]float64, len(l.spec.States)*size), size))
		for row := range l.data.Steps() {
			for j, p := range l.tables.At(row) {
				if code := symbols.Codes[row*len(symbols.Columns)+i]; code >= 0 {
					counts[j][code] += p
				}
			}
		}
		d.say("Summing γ over the steps that show each symbol gives the expected counts for %s.", field.Name)
		l.counts(d, field.Symbols, counts)
	}
}

func (l *Lesson) counts(d *document, header []string, counts [][]float64) {
	rows := [][]string{slices.Concat([]string{"state"}, header, []string{"total"})}
	for i, row := range counts {
		rows = append(rows, slices.Concat([]string{l.spec.States[i]}, each(row, l.plain), []string{l.plain(floats.Sum(row))}))
	}
	d.table(rows)
}
