package dataset

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"

	"github.com/xuri/excelize/v2"
)

// writeWorkbook stores text as text, which a spreadsheet never runs.
func writeWorkbook(w io.Writer, l Layout, results iter.Seq[Rows]) (err error) {
	book := excelize.NewFile()
	defer func() { err = errors.Join(err, book.Close()) }()
	styles := map[kind]int{}
	for k, format := range []string{dateKind: "yyyy-mm-dd", localTimeKind: "yyyy-mm-dd hh:mm:ss"} {
		if format != "" {
			styles[kind(k)], err = book.NewStyle(&excelize.Style{CustomNumFmt: &format})
			if err != nil {
				return err
			}
		}
	}
	out, err := book.NewStreamWriter(book.GetSheetName(0))
	if err != nil {
		return err
	}
	var values []any
	for _, name := range l.names(false) {
		values = append(values, name)
	}
	if err := out.SetRow("A1", values); err != nil {
		return err
	}
	written := 1
	for rows := range results {
		if written+rows.Count > excelize.TotalRows {
			return fmt.Errorf("a worksheet holds at most %d rows; choose another format, such as .csv or .parquet", excelize.TotalRows)
		}
		for row := range l.cells(rows) {
			for i, c := range row {
				values[i] = sheetValue(c, styles)
			}
			written++
			if err := out.SetRow(fmt.Sprint("A", written), values); err != nil {
				return err
			}
		}
	}
	if err := out.Flush(); err != nil || written == 1 {
		return err
	}
	return book.Write(w)
}

// sheetValue leaves as text what a spreadsheet would change: over 15 digits, or a date before its first.
func sheetValue(c cell, styles map[kind]int) any {
	switch {
	case c.kind == emptyKind:
		return nil
	case c.kind == integerKind && math.Abs(c.number) < 1e15:
		return c.integer
	case c.kind == numberKind && !math.IsInf(c.number, 0):
		return c.number
	case c.kind == boolKind:
		return c.integer == 1
	case styles[c.kind] != 0 && c.moment.Year() > 1900 && c.moment.Nanosecond() == 0:
		return excelize.Cell{StyleID: styles[c.kind], Value: c.moment}
	}
	return string(c.append(nil))
}
