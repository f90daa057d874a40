package series

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// LocalTime is the layout of a time stamp without a zone. One with a zone is spelt in UTC, as [time.RFC3339Nano].
const LocalTime = "2006-01-02 15:04:05.999999999"

// TimeOfDay is the layout of a time without a date.
const TimeOfDay = "15:04:05.999999999"

// Respell gives the one spelling of a boolean or an ISO time that any program has printed, so True becomes true.
// Other text comes back as it is, and typed is false.
func Respell(text string) (spelling string, typed bool) {
	switch text {
	case "true", "True", "TRUE":
		return "true", true
	case "false", "False", "FALSE":
		return "false", true
	}
	switch {
	case len(text) >= len(time.TimeOnly) && text[2] == ':':
		clock, err := time.Parse(TimeOfDay, text)
		if err == nil {
			return clock.Format(TimeOfDay), true
		}
	case len(text) > len(time.DateOnly) && text[4] == '-' && text[7] == '-':
		return respellTimeStamp(text)
	}
	return text, false
}

func respellTimeStamp(text string) (spelling string, typed bool) {
	iso := strings.Replace(text, " ", "T", 1)
	// NumPy leaves out what is finer than its unit. A layout with seconds takes their fraction too.
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15"} {
		moment, err := time.Parse(layout, iso)
		if err == nil {
			return moment.Format(LocalTime), true
		}
	}
	instant, err := time.Parse(time.RFC3339, iso)
	if err != nil {
		return text, false
	}
	return instant.UTC().Format(time.RFC3339Nano), true
}

// TrimWhole spells a whole number of a floating-point column as an integer, so 3.0 becomes 3.
func TrimWhole(text string) string {
	whole, cut := strings.CutSuffix(text, ".0")
	digits := strings.TrimPrefix(whole, "-")
	if !cut || digits == "" || strings.Trim(digits, "0123456789") != "" {
		return text
	}
	return whole
}

// narrowed gives the short spelling of a float32 that was printed as a float64, as 0.10000000149011612 is.
func narrowed(text string) string {
	const shortest = len("0.123456789")
	if len(text) < shortest || !strings.Contains(text, ".") {
		return text
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || float64(float32(x)) != x || strconv.FormatFloat(x, 'g', -1, 64) != text {
		return text
	}
	return strconv.FormatFloat(x, 'f', -1, 32)
}

// meaning is the same for the spellings that programs give to one typed value. No program pads a number
// of its own accord, so the codes 1.10 and 1.1 differ.
func meaning(symbol string) string {
	spelling, typed := Respell(symbol)
	if typed {
		return strings.TrimSuffix(spelling, " 00:00:00") // pandas and spreadsheets keep a date as its midnight
	}
	return narrowed(TrimWhole(symbol))
}

// Finder returns a function that finds a symbol in the field's alphabet: as it is written, or else as another
// program spells the same typed value. Unlike [Field.Coder], it falls back on no class.
func (f Field) Finder() func(symbol string) (code int32, found bool) {
	codes := make(map[string]int32, len(f.Symbols))
	for code, symbol := range f.Symbols {
		codes[symbol] = int32(code)
	}
	aliases := sync.OnceValue(f.aliases)
	return func(symbol string) (int32, bool) {
		code, found := codes[symbol]
		if found {
			return code, true
		}
		value := meaning(symbol)
		code, found = codes[value]
		if !found {
			code, found = aliases()[value]
		}
		return code, found
	}
}

// aliases maps a meaning to the first symbol of the alphabet that has it under another spelling.
func (f Field) aliases() map[string]int32 {
	if f.Backoff != nil { // a vocabulary has its own rules for the words that it lacks
		return nil
	}
	aliases, bits, binary := map[string]int32{}, map[string]int32{}, true
	for code, symbol := range slices.Backward(f.Symbols) {
		value := meaning(symbol)
		if value != symbol {
			aliases[value] = int32(code)
		}
		switch value {
		case "0":
			bits["false"] = int32(code)
		case "1":
			bits["true"] = int32(code)
		default:
			binary = binary && symbol == f.Unknown
		}
	}
	if binary { // an alphabet of 0 and 1 alone reads booleans
		maps.Copy(aliases, bits)
	}
	return aliases
}
