package dataset

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

var (
	// missingWords mean a missing value in any column, unless it has such a symbol.
	missingWords = []string{"na", "n/a", "nan", "null", "#n/a", "<na>"}
	// missingMarks mean it among numbers.
	missingMarks = []string{"", "none", "missing", "-nan", "n.a.", `\n`, ".", "-", "--", "–", "—", "?"}
)

func isMissingWord(text string) bool { return slices.Contains(missingWords, strings.ToLower(text)) }

func isMissingNumber(text string) bool {
	return isMissingWord(text) || slices.Contains(missingMarks, strings.ToLower(text))
}

// A notation says how a file writes its numbers.
type notation struct {
	mark     byte // the decimal mark, '.' or ',', or 0 if nothing has shown it
	declared bool // by the user, so the other mark surely groups thousands
}

var decimalMarks = map[string]byte{"point": '.', "comma": ','}

// declaredNotation is that of the options, before a file has shown its own.
func (o Options) declaredNotation() notation {
	return notation{decimalMarks[o.Decimal], o.Decimal != ""}
}

// A numberFault says why a text is no number. It is not yet a message, since most callers need none.
type numberFault int

const (
	noFault numberFault = iota
	ambiguousMark
	otherMark
	notANumber
)

func (f numberFault) reason(text string, spell timeline.Speller) string {
	quoted := series.Quote(strings.TrimSpace(text))
	switch f {
	case ambiguousMark:
		return quoted + " could have decimals or thousands" + sayWhich(spell, decimalOption, "point", "comma")
	case otherMark:
		return quoted + " has another decimal mark than the rest, and a file can have only one" + sayWhich(spell, decimalOption, "point", "comma")
	}
	return quoted + " is not a number; correct it, or if it stands for a missing value, name it with " + spell.Name(missingOption)
}

// parse reads a number. It gives NaN for a missing value.
func (n notation) parse(text string) (float64, numberFault) {
	if x, short := parseShort(text, cmp.Or(n.mark, '.')); short {
		return x, noFault
	}
	if n.mark != ',' {
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			return x, noFault
		}
	}
	text = strings.TrimSpace(text)
	if isMissingNumber(text) {
		return math.NaN(), noFault
	}
	withPoint, pointFits := parseMarked(text, ".", ",")
	withComma, commaFits := parseMarked(text, ",", ".")
	readsTwoWays := pointFits && commaFits && withPoint != withComma
	hasUsualMark := strings.Contains(text, ",") == (n.mark == ',')
	switch {
	case readsTwoWays && !n.declared && !hasUsualMark:
		return 0, ambiguousMark
	case pointFits && n.mark != ',':
		return withPoint, noFault
	case commaFits && n.mark != '.':
		return withComma, noFault
	case pointFits || commaFits:
		return 0, otherMark
	case strings.EqualFold(text, "true"):
		return 1, noFault
	case strings.EqualFold(text, "false"):
		return 0, noFault
	}
	return 0, notANumber
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// parseShort reads the plain decimals that fill most tables, faster than strconv and with either mark.
// Up to 15 digits and their power of ten are exact in a float, so one division rounds correctly.
func parseShort(text string, mark byte) (x float64, short bool) {
	digits := strings.TrimPrefix(text, "-")
	if len(digits) == 0 || len(digits) > len(powersOfTen) {
		return 0, false
	}
	var units int64
	decimals := 0
	for i := range len(digits) {
		switch c := digits[i]; {
		case c-'0' <= 9:
			units = 10*units + int64(c-'0')
		case c == mark && decimals == 0 && i < len(digits)-1:
			decimals = len(digits) - 1 - i
		default:
			return 0, false
		}
	}
	sign := float64(1 - 2*(len(text)-len(digits)))
	return sign * float64(units) / powersOfTen[decimals], true
}

// parseMarked reads a number with that decimal mark, whose thousands may be grouped.
func parseMarked(text, mark, group string) (float64, bool) {
	whole, fraction, marked := strings.Cut(strings.ReplaceAll(text, "−", "-"), mark)
	for _, space := range []string{" ", "\u00a0", "\u202f", "'"} {
		whole = strings.ReplaceAll(whole, space, group)
	}
	if strings.Contains(whole, group) {
		for i, digits := range strings.Split(strings.TrimLeft(whole, "+-"), group) {
			fits := len(digits) == 3
			if i == 0 {
				fits = len(digits) <= 3 && !strings.HasPrefix(digits, "0")
			}
			if !fits || !isDigits(digits) {
				return 0, false
			}
		}
		whole = strings.ReplaceAll(whole, group, "")
	}
	if marked {
		whole += "." + fraction
	}
	x, err := strconv.ParseFloat(whole, 64)
	return x, err == nil
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool { return c < '0' || c > '9' })
}

// markVote is 1 for a number that can only have a decimal point, and -1 for one that can only have a comma.
func markVote(text string) int {
	text, _ = cutUnit(text)
	_, pointFits := parseMarked(text, ".", ",")
	_, commaFits := parseMarked(text, ",", ".")
	switch {
	case pointFits == commaFits:
		return 0
	case pointFits:
		return 1
	}
	return -1
}

// looksNumeric also holds for (5) or $5%, so that such a column is refused, and not fitted as symbols.
func looksNumeric(text string) bool {
	text = strings.TrimFunc(text, func(c rune) bool { return isUnit(c) || strings.ContainsRune(" \u00a0\u202f()+-−", c) })
	_, pointFits := parseMarked(text, ".", ",")
	return (pointFits || markVote(text) != 0) && strings.ContainsAny(text, "0123456789")
}

// mostlyNumbers takes a few words among many numbers for faults, which parsing will then name.
func mostlyNumbers(sample [][]string, column int) bool {
	lead := 0
	for _, row := range sample {
		if column >= len(row) || isMissingNumber(row[column]) {
			continue
		}
		if looksNumeric(row[column]) {
			lead++
		} else {
			lead--
		}
	}
	return lead >= 0
}
