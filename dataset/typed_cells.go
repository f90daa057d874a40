package dataset

import (
	"fmt"

	"github.com/trellis-hmm/trellis/series"
)

// A workbook and JSON Lines are read as rows of cells in which text, and only text, has quotes. A bare
// cell is a typed value in our own spelling, to which the file's way of writing numbers does not apply.

var typedNotation = notation{mark: '.', declared: true}

// typedNumber is number for a value that the file did not hold as text.
func (b *builder) typedNumber(i int, cell []byte) (reason string) {
	x, reason := typedNotation.parse(view(cell))
	if reason != "" {
		return b.number(i, cell) // it is no number in any notation, but --missing may name it
	}
	return b.value(i, x)
}

// name gives a cell as a symbol, or as the name of a sequence.
func (b *builder) name(cell []byte) []byte {
	if b.typedCells && !isQuoted(cell) {
		return cell[:len(series.TrimWhole(view(cell)))]
	}
	return unquote(cell)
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
			if isQuoted(cell) {
				row[column] = string(unquote(cell))
			}
		}
		rows = append(rows, row)
	}
	return rows
}
