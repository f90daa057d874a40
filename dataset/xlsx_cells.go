package dataset

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/trellis-hmm/trellis/series"
)

// A numberFormat is the part of a cell's style that tells what its stored number means.
type numberFormat struct {
	date    bool // days from the workbook's epoch
	elapsed bool // days, shown as hours that go past 24
	digits  int  // an identifier, shown with leading zeros up to this width
}

// numberFormats has an entry for each style.
func numberFormats(book *excelize.File) (formats []numberFormat) {
	literals := regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
	elapsed := regexp.MustCompile(`\[(h+|m+|s+)\]`)
	for {
		style, err := book.GetStyle(len(formats))
		if err != nil {
			return formats
		}
		format := builtInFormat(style.NumFmt)
		if style.CustomNumFmt != nil {
			code := strings.ToLower(*style.CustomNumFmt)
			bare := literals.ReplaceAllString(code, "")
			format = numberFormat{date: strings.ContainsAny(bare, "ymdhs"), elapsed: elapsed.MatchString(code)}
			if strings.Trim(code, "0") == "" {
				format.digits = len(code)
			}
		}
		formats = append(formats, format)
	}
}

// builtInFormat knows the numbered formats of ECMA-376, with those of East Asian dates.
func builtInFormat(id int) numberFormat {
	const elapsedHours = 46
	date := id >= 14 && id <= 22 || id >= 27 && id <= 36 || id >= 45 && id <= 47 || id >= 50 && id <= 58
	return numberFormat{date: date, elapsed: id == elapsedHours}
}

// uncalculated reports whether a cell has a formula but no result. Only text can be an empty result.
func (c cellMarkup) uncalculated(stored string) bool {
	textual := c.valueType == "str" || c.valueType == "s" || c.valueType == "inlineStr"
	return c.hasFormula && stored == "" && (!c.hasValue || !textual)
}

// appendValue spells a cell as typed_cells.go wants it.
func (w *workbook) appendValue(out []byte, cell cellMarkup, stored string) []byte {
	stored = strings.TrimSpace(stored)
	if stored == "" {
		return out
	}
	switch cell.valueType {
	case "b":
		return strconv.AppendBool(out, stored == "1" || stored == "true")
	case "d":
		spelling, typed := series.Respell(stored)
		if typed {
			return append(out, spelling...)
		}
	case "", "n":
		x, err := strconv.ParseFloat(stored, 64)
		if err == nil {
			return w.appendNumber(out, x, stored, cell.style)
		}
	}
	return appendQuoted(out, stored)
}

// appendNumber keeps all the digits of a number, however few it shows.
func (w *workbook) appendNumber(out []byte, x float64, stored string, style int) []byte {
	const daysToYear10000 = 2958466
	var format numberFormat
	if style >= 0 && style < len(w.formats) {
		format = w.formats[style]
	}
	switch {
	case (format.date || format.elapsed) && x >= 0 && x < daysToYear10000:
		return w.appendTime(out, x, format.elapsed)
	case isDigits(stored):
		out = append(out, strings.Repeat("0", max(format.digits-len(stored), 0))...)
		return append(out, stored...)
	case isDigits(strings.TrimPrefix(stored, "-")):
		return append(out, stored...)
	}
	return AppendNumber(out, x, 0)
}

// appendTime rounds to the millisecond, the finest that a spreadsheet shows. excelize would round to the second.
func (w *workbook) appendTime(out []byte, serial float64, elapsed bool) []byte {
	const millisecondsADay = 1000 * secondsADay
	milliseconds := int64(math.Round(serial * millisecondsADay))
	days := milliseconds / millisecondsADay
	rest := milliseconds % millisecondsADay
	if elapsed || serial < 1 {
		out = fmt.Appendf(out, "%02d", milliseconds/time.Hour.Milliseconds())
		return time.UnixMilli(rest).UTC().AppendFormat(out, ":04:05.999")
	}
	day, _ := excelize.ExcelDateToTime(float64(days), w.from1904) // it refuses only negative days
	if rest == 0 {
		return day.AppendFormat(out, time.DateOnly)
	}
	return day.Add(time.Duration(rest)*time.Millisecond).AppendFormat(out, series.LocalTime)
}
