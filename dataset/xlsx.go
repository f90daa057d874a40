package dataset

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/trellis-hmm/trellis/series"
)

// sheet reads a worksheet as a table, so that titles and empty rows mean what they do in CSV.
type sheet struct {
	*table
	name  string
	lines []int // at which each row begins, since a cell can hold line breaks
}

func (s *sheet) place(line int) string {
	row, _ := slices.BinarySearch(s.lines, line+1)
	return fmt.Sprintf("sheet %s, row %d", series.Quote(s.name), row)
}

// A workbook is an open .xlsx file, with what is needed to tell the meaning of its cells.
type workbook struct {
	*excelize.File
	archive  *zip.Reader
	formats  []numberFormat // by style
	from1904 bool
	stale    bool // it asks to be recalculated when it is opened
}

func newWorkbook(book *excelize.File, content *io.SectionReader) (*workbook, error) {
	archive, archiveErr := zip.NewReader(content, content.Size())
	properties, propertiesErr := book.GetWorkbookProps()
	calculation, calculationErr := book.GetCalcProps()
	if err := errors.Join(archiveErr, propertiesErr, calculationErr); err != nil {
		return nil, err
	}
	return &workbook{
		File: book, archive: archive, formats: numberFormats(book),
		from1904: properties.Date1904 != nil && *properties.Date1904,
		stale:    calculation.FullCalcOnLoad != nil && *calculation.FullCalcOnLoad,
	}, nil
}

var errHugeWorkbook = fmt.Errorf("the workbook unpacks to more than %d MB, which is the limit; save the sheet as CSV", MaxUnpacked>>20)

func openWorkbook(whole func() (*io.SectionReader, error), o Options) (chosen *sheet, err error) {
	content, err := whole()
	if err != nil {
		return nil, err
	}
	if content.Size() > MaxUnpacked { // the library would read it all first
		return nil, errHugeWorkbook
	}
	book, err := excelize.OpenReader(content, excelize.Options{UnzipSizeLimit: MaxUnpacked})
	if err != nil {
		return nil, fmt.Errorf("cannot open it as an .xlsx workbook that unpacks to at most %d MB: %w", MaxUnpacked>>20, err)
	}
	defer func() { err = errors.Join(err, book.Close()) }()
	names := book.GetSheetList()
	if len(names) == 0 {
		return nil, errors.New("the file is a zip archive without worksheets; unpack it, or save it as .xlsx")
	}
	w, err := newWorkbook(book, content)
	if err != nil {
		return nil, err
	}
	if o.Sheet != "" {
		i := slices.IndexFunc(names, func(name string) bool { return fold(name) == fold(o.Sheet) })
		if i < 0 {
			return nil, fmt.Errorf("there is no sheet %s; the sheets are %s", series.Quote(o.Sheet), series.List(names))
		}
		names = names[i : i+1]
	}
	if len(names) == 1 {
		return w.openSheet(names[0], o)
	}
	for _, name := range names {
		s, err := w.openSheet(name, o)
		lacksExpected := len(o.Expected) > 0 && (err != nil || !s.hasAny(o.Expected))
		if errors.Is(err, errNoRows) || lacksExpected {
			continue
		}
		if err != nil || chosen != nil {
			chosen = nil
			break
		}
		chosen = s
	}
	if chosen == nil {
		return nil, fmt.Errorf("the workbook has the sheets %s; say which to read with %s", series.List(names), o.Spell.Name(sheetOption))
	}
	return chosen, nil
}

func (s *sheet) hasAny(columns []string) bool {
	return slices.ContainsFunc(columns, func(name string) bool { return hasColumn(s.names, name) })
}

func (w *workbook) openSheet(name string, o Options) (*sheet, error) {
	rows, widths, err := w.records(name, false)
	if errors.Is(err, errPlaceholders) {
		rows, widths, err = w.records(name, true)
	}
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errNoRows
	}
	s := &sheet{name: name}
	width := slices.Max(widths)
	var text []byte
	line := 1
	for i, row := range rows {
		padding := max(width-max(widths[i], 1), 0) // Even an empty row has one cell.
		text = append(text, row...)
		text = append(text, strings.Repeat(",", padding)...)
		text = append(text, '\n')
		s.lines = append(s.lines, line)
		line += 1 + bytes.Count(row, newline)
	}
	o.Separator, o.typedCells = "comma", true
	if o.HeaderLine > 0 && o.HeaderLine <= len(s.lines) {
		o.HeaderLine = s.lines[o.HeaderLine-1]
	}
	o.Quotes = "strict" // they are our own
	s.table, err = openTable(&pieceReader{in: bytes.NewReader(text), line: 1, spell: o.Spell}, o)
	return s, err
}

// errPlaceholders is for a sheet as XlsxWriter saves it: with 0 for every formula, and a request to recalculate.
var errPlaceholders = errors.New("the results of the formulas are placeholders")

// records gives each row as CSV, with its number of cells. With placeholders, no formula has a result.
func (w *workbook) records(name string, placeholders bool) (rows [][]byte, widths []int, err error) {
	damaged := func(err error) error { return fmt.Errorf("sheet %s is damaged: %w", series.Quote(name), err) }
	markup, err := w.openMarkup(name)
	if err != nil {
		return nil, nil, damaged(err)
	}
	defer func() { err = cmp.Or(err, markup.Close()) }()
	stored, err := w.Rows(name)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = cmp.Or(err, stored.Close()) }()
	formulas, zeros := 0, 0
	size, width := 0, 0
	for stored.Next() {
		values, valuesErr := stored.Columns(excelize.Options{RawCellValue: true})
		cells, cellsErr := markup.cellsOf(len(rows) + 1)
		if err := cmp.Or(valuesErr, cellsErr); err != nil {
			return nil, nil, damaged(err)
		}
		width = max(width, len(values))
		if width*(len(rows)+1) > MaxCells {
			return nil, nil, fmt.Errorf("sheet %s reaches row %d and column %d, and the limit is %d cells; delete any stray ones, or save it as CSV",
				series.Quote(name), len(rows)+1, width, MaxCells)
		}
		for _, cell := range cells {
			if cell.hasFormula && cell.column < len(values) {
				formulas++
				zeros += oneIf(values[cell.column] == "0")
			}
		}
		row := w.record(len(rows)+1, cells, values, placeholders)
		rows = append(rows, row)
		widths = append(widths, len(values))
		size += len(row)
		if size > MaxUnpacked {
			return nil, nil, errHugeWorkbook
		}
	}
	if w.stale && !placeholders && formulas > 0 && zeros == formulas {
		return nil, nil, errPlaceholders
	}
	return rows, widths, nil
}

// record gives the row of that number as CSV.
func (w *workbook) record(number int, cells []cellMarkup, values []string, placeholders bool) (row []byte) {
	for column, stored := range values {
		if column > 0 {
			row = append(row, ',')
		}
		var cell cellMarkup
		if len(cells) > 0 && cells[0].column == column {
			cell, cells = cells[0], cells[1:]
		}
		if cell.uncalculated(stored) || cell.hasFormula && placeholders {
			address, _ := excelize.CoordinatesToCellName(column+1, number) // the sheet has this cell, so it is in range
			row = append(append(row, formulaMark), address...)
		} else {
			row = w.appendValue(row, cell, stored)
		}
	}
	return row
}
