package dataset

import (
	"cmp"
	"fmt"

	"github.com/trellis-hmm/trellis/series"
)

// A workbook and JSON Lines are read as rows of cells in which text, and only text, has quotes. A bare
// cell is a typed value in our own spelling, to which the file's way of writing numbers does not apply.

var typedNotation = notation{mark: '.', declared: true}

func holdsText(cell []byte) bool { return len(cell) > 0 && cell[0] == '"' }

// typedNumber is number for a value that the file did not hold as text.
func (b *builder) typedNumber(i int, cell []byte) (reason string) {
	x, fault := typedNotation.parse(view(cell))
	if fault != noFault {
		return b.number(i, cell) // it is no number in any notation, but Options.Missing may name it
	}
	return b.value(i, x)
}

// typedName gives a cell as a symbol, or as the name of a sequence.
func typedName(cell []byte) []byte {
	if holdsText(cell) {
		return unquote(cell)
	}
	return cell[:len(series.TrimWhole(view(cell)))]
}

// typedRecord adds a row's values, unless it has a fault already. It returns the row's sequence and its first fault.
func (b *builder) typedRecord(cells [][]byte, line int, known *LineError) (sequence []byte, fault *LineError) {
	sequence = onlySequence
	if b.sequence >= 0 {
		sequence = typedName(cells[b.sequence])
	}
	fault = cmp.Or(b.checkFormulas(cells, line), known)
	if fault != nil {
		return sequence, fault
	}
	for i, column := range b.numbers {
		var reason string
		if holdsText(cells[column]) {
			reason = b.number(i, unquote(cells[column]))
		} else {
			reason = b.typedNumber(i, cells[column])
		}
		if reason != "" {
			return sequence, &LineError{Line: line, Column: b.Schema.Numbers[i].Name, Reason: reason}
		}
	}
	for i, column := range b.symbols {
		reason := b.symbol(i, typedName(cells[column]))
		if reason != "" {
			return sequence, &LineError{Line: line, Column: b.Schema.Symbols[i].Name, Reason: reason}
		}
	}
	return sequence, nil
}

// formulaMark begins a bare cell that stands for a formula without a value. The cell's address follows.
const formulaMark = '='

// checkFormulas finds a formula without a value among the cells that are read or echoed.
func (b *builder) checkFormulas(cells [][]byte, line int) *LineError {
	for column, cell := range cells {
		if len(cell) > 0 && cell[0] == formulaMark && b.needs(column) {
			return &LineError{Line: line, Column: b.columns[column], Reason: fmt.Sprintf(
				"cell %s has a formula that was never calculated; recalculate the workbook in a spreadsheet program, and save it", cell[1:])}
		}
	}
	return nil
}

// textSample gives the first rows of the body, with any typed cells empty: only text can show a decimal mark.
func (t *table) textSample(most int) (rows [][]string) {
	if !t.typedCells {
		return t.sample(false, most)
	}
	r := records{separator: t.separator, rest: t.text.peek(false, t.whole)}
	for len(rows) < most && r.scan() {
		row := make([]string, len(r.cells))
		for column, cell := range r.cells {
			if holdsText(cell) {
				row[column] = string(unquote(cell))
			}
		}
		rows = append(rows, row)
	}
	return rows
}
