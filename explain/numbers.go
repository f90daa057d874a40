package explain

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// plain writes a number to the lesson's digits.
func (l *Lesson) plain(x float64) string {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', l.digits-1, 64), 64)
	return decimal(short)
}

// decimal writes a number exactly, in plain decimals where they fit.
func decimal(x float64) string {
	if math.IsInf(x, -1) {
		return "-∞"
	}
	if size := math.Abs(x); size >= 1e-7 && size < 1e12 {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

// log writes a logarithm. Its digits count from the point, since those are the digits of its number.
func (l *Lesson) log(x float64) string {
	if !(math.Abs(x) < 1e12) {
		return l.plain(x)
	}
	text := strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(x, 'f', l.digits, 64), "0"), ".")
	if text == "-0" {
		return "0"
	}
	return text
}

// exp writes the number that has this logarithm, even where a float64 could not hold it.
func (l *Lesson) exp(log float64) string {
	switch size := math.Abs(log); {
	case size < 700 || math.IsInf(log, -1):
		return l.plain(math.Exp(log))
	case size > 1e9: // too few of the log's digits are left for a mantissa
		return "exp(" + l.log(log) + ")"
	}
	power := math.Floor(log / math.Ln10)
	mantissa := l.plain(math.Exp(log - power*math.Ln10))
	if mantissa == "10" {
		mantissa = "1"
		power++
	}
	return fmt.Sprintf("%se%+.0f", mantissa, power)
}

func each[T, U any](values []T, convert func(T) U) []U {
	out := make([]U, len(values))
	for i, v := range values {
		out[i] = convert(v)
	}
	return out
}
