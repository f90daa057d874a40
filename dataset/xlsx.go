package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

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

var errHugeWorkbook = fmt.Errorf("the workbook unpacks to more than %d MB, which is the limit; save the sheet as CSV", MaxUnpacked>>20)

func openWorkbook(whole func() (*io.SectionReader, error), o Options) (chosen *sheet, err error) {
	content, err := whole()
	if err != nil {
		return nil, err
	}
	if content.Size() > MaxUnpacked { // the library would read it all first
		return nil, errHugeWorkbook
	}
	book, err := excelize.OpenReader(content, excelize.Options{UnzipSizeLimit: MaxUnpacked, ShortDatePattern: "yyyy-mm-dd"})
	if err != nil {
		return nil, fmt.Errorf("cannot open it as an .xlsx workbook that unpacks to at most %d MB: %w", MaxUnpacked>>20, err)
	}
	defer func() { err = errors.Join(err, book.Close()) }()
	names := book.GetSheetList()
	if len(names) == 0 {
		return nil, errors.New("the file is a zip archive without worksheets; unpack it, or save it as .xlsx")
	}
	simplifyFormats(book)
	if o.Sheet != "" {
		i := slices.IndexFunc(names, func(name string) bool { return fold(name) == fold(o.Sheet) })
		if i < 0 {
			return nil, fmt.Errorf("there is no sheet %s; the sheets are %s", series.Quote(o.Sheet), series.List(names))
		}
		names = names[i : i+1]
	}
	if len(names) == 1 {
		return openSheet(book, names[0], o)
	}
	for _, name := range names {
		s, err := openSheet(book, name, o)
		if errors.Is(err, errNoRows) || len(o.Expected) > 0 && (err != nil || !s.hasAny(o.Expected)) {
			continue
		}
		if err != nil || chosen != nil {
			chosen = nil
			break
		}
		chosen = s
	}
	if chosen == nil {
		return nil, fmt.Errorf("the workbook has the sheets %s; say which to read with --sheet", series.List(names))
	}
	return chosen, nil
}

func (s *sheet) hasAny(columns []string) bool {
	return slices.ContainsFunc(columns, func(name string) bool {
		_, err := findColumn(s.names, name)
		return err == nil
	})
}

// simplifyFormats leaves three ways to show a cell: as an ISO date, with leading zeros, or plainly.
// What a cell shows then tells what its stored number means.
func simplifyFormats(book *excelize.File) {
	const general, shortDate = 0, 14
	literals := regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
	for id := 0; ; id++ {
		style, err := book.GetStyle(id)
		if err != nil {
			return
		}
		format, code := general, ""
		if style.CustomNumFmt != nil {
			code = strings.ToLower(literals.ReplaceAllString(*style.CustomNumFmt, ""))
		}
		n := style.NumFmt
		if strings.ContainsAny(code, "ymdhs") || code == "" && (n >= 14 && n <= 22 || n >= 27 && n <= 36 || n >= 45 && n <= 47 || n >= 50 && n <= 58) {
			format = shortDate
		}
		if len(code) < 2 || strings.Trim(code, "0") != "" {
			book.Styles.CellXfs.Xf[id].NumFmtID = &format
		}
	}
}

func openSheet(book *excelize.File, name string, o Options) (*sheet, error) {
	rows, widths, err := sheetRecords(book, name)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errNoRows
	}
	s, width := &sheet{name: name}, slices.Max(widths)
	var text []byte
	line := 1
	for i, row := range rows {
		text = append(append(append(text, row...), strings.Repeat(",", max(width-max(widths[i], 1), 0))...), '\n')
		s.lines, line = append(s.lines, line), line+1+bytes.Count(row, newline)
	}
	if o.Separator = "comma"; o.HeaderLine > 0 && o.HeaderLine <= len(s.lines) {
		o.HeaderLine = s.lines[o.HeaderLine-1]
	}
	o.Quotes = "strict" // they are our own
	s.table, err = openTable(&blocks{in: bytes.NewReader(text), line: 1}, o)
	return s, err
}

// sheetRecords gives each row as CSV, with its number of cells.
func sheetRecords(book *excelize.File, name string) (rows [][]byte, widths []int, err error) {
	properties, propertiesErr := book.GetWorkbookProps()
	stored, storedErr := book.Rows(name)
	shown, shownErr := book.Rows(name)
	if err := errors.Join(propertiesErr, storedErr, shownErr); err != nil {
		return nil, nil, err
	}
	defer func() { err = cmp.Or(err, stored.Close(), shown.Close()) }()
	for size, width := 0, 0; stored.Next() && shown.Next(); {
		values, valuesErr := stored.Columns(excelize.Options{RawCellValue: true})
		looks, looksErr := shown.Columns()
		if err := cmp.Or(valuesErr, looksErr); err != nil {
			return nil, nil, err
		}
		if width = max(width, len(values)); width*(len(rows)+1) > MaxCells {
			return nil, nil, fmt.Errorf("sheet %s reaches row %d and column %d, and the limit is %d cells; delete any stray ones, or save it as CSV",
				series.Quote(name), len(rows)+1, width, MaxCells)
		}
		looks = append(looks, make([]string, max(len(values)-len(looks), 0))...)
		var row []byte
		for i, value := range values {
			if i > 0 {
				row = append(row, ',')
			}
			row = appendSheetCell(row, value, looks[i], properties.Date1904 != nil && *properties.Date1904)
		}
		if rows, widths, size = append(rows, row), append(widths, len(values)), size+len(row); size > MaxUnpacked {
			return nil, nil, errHugeWorkbook
		}
	}
	return rows, widths, nil
}

// appendSheetCell keeps all the digits of a number, however few it shows.
func appendSheetCell(out []byte, stored, shown string, from1904 bool) []byte {
	x, err := strconv.ParseFloat(stored, 64)
	_, notDate := time.Parse(time.DateOnly, shown)
	switch {
	case strings.TrimSpace(stored) == "":
		return out
	case err != nil || stored == shown && !isPlainNumber(stored):
		return appendQuoted(out, strings.TrimSpace(stored))
	case shown == "TRUE" || shown == "FALSE":
		return append(out, shown...)
	case isDigits(shown) && isDigits(stored):
		return append(out, shown...)
	case notDate == nil || strings.HasPrefix(shown, "1900-01-00"):
		if moment, err := excelize.ExcelDateToTime(x, from1904); err == nil {
			return appendSheetTime(out, moment.Round(time.Millisecond), x)
		}
	}
	if !isDigits(stored) {
		return AppendNumber(out, x, 0)
	}
	return append(out, stored...)
}

func appendSheetTime(out []byte, moment time.Time, serial float64) []byte {
	switch {
	case serial < 1:
		return moment.AppendFormat(out, time.TimeOnly)
	case serial == float64(int(serial)):
		return moment.AppendFormat(out, time.DateOnly)
	}
	return moment.AppendFormat(out, localTime)
}
