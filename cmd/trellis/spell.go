package main

import (
	"strconv"
	"strings"

	"github.com/trellis-hmm/trellis/timeline"
)

// asFlag is the [timeline.Speller] by which the messages of dataset and timeline name the command's flags.
func asFlag(option, value string) string {
	const shellCharacters = " \t()'*?$&;<>|#"
	switch {
	case option == "segments":
		return "decode --segments"
	case option == "probabilities":
		return "smooth or filter"
	case value == timeline.NoValue:
		return "--" + option
	case option == "missing":
		value = "'" + value + "'"
	case value == "" || strings.ContainsAny(value, shellCharacters):
		value = strconv.Quote(value)
	}
	return "--" + option + " " + value
}

// orderByFlag is asFlag for a verb that names the time column with --order-by.
func orderByFlag(option, value string) string {
	if option == "time" {
		option = "order-by"
	}
	return asFlag(option, value)
}
