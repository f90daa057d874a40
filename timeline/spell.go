package timeline

import "strconv"

// An Option is a setting that an error or a warning can name, here or in package dataset.
type Option struct {
	// Name is what a [Speller] is given, such as "every".
	Name string
	// Field is the option's name in Go.
	Field string
	// Literal writes a value of the field in Go. If it is nil, the value is a quoted string.
	Literal func(value string) string
}

// A Speller writes an option into a message as the user would give it, for example as a flag or a keyword.
// It gets the option's Name, and a value or [NoValue]. A nil Speller writes the fields of Go.
type Speller func(option, value string) string

// NoValue is the value of an option that a message only names. It is not "", since that is a value of some options.
const NoValue = "\x00"

// Name writes an option alone.
func (s Speller) Name(o Option) string { return s.Set(o, NoValue) }

// Set writes an option with a value.
func (s Speller) Set(o Option, value string) string {
	switch {
	case s != nil:
		return s(o.Name, value)
	case value == NoValue:
		return o.Field
	case o.Literal != nil:
		return o.Field + " = " + o.Literal(value)
	}
	return o.Field + " = " + strconv.Quote(value)
}

// These are the options that this package's messages name. Both [Options] and [Request] have Dates and Every.
var (
	datesOption    = Option{Name: "dates", Field: "Dates"}
	everyOption    = Option{Name: "every", Field: "Every"}
	sequenceOption = Option{Name: "sequence", Field: "dataset.Selection.Sequence"}
	timeOption     = Option{Name: "time", Field: "Request.Column", Literal: func(column string) string {
		return "new(" + strconv.Quote(column) + ")"
	}}
)
