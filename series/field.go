package series

import (
	"fmt"
	"math"
)

// A Field is a column as a model wants it.
type Field struct {
	Name string
	// Symbols is the alphabet of a column of symbols, and nil for a column of numbers.
	Symbols []string
	// Unknown, if set, is the symbol that stands for all that are not in the alphabet.
	Unknown string
	// Backoff, if set, gives the code of any symbol that is not in the alphabet.
	Backoff func(symbol string) int32 `json:"-"`
	// Domain limits a number. Nil allows any that is finite.
	Domain *Domain
	// Lag, if above zero, asks for the number from that many steps earlier in the same sequence.
	// It is missing where there is no such step.
	Lag int
	// Given marks a column that is conditioned on, and not explained: a covariate. It is never missing.
	// Several fields may name it.
	Given bool
}

// Modelled reports whether a block explains the field, and does not only read it.
func (f *Field) Modelled() bool { return f.Lag == 0 && !f.Given }

// A Domain is the set of numbers that a family can explain.
type Domain struct {
	Min, Max float64 // included
	Whole    bool
	Wants    string // as in "3.5 is not <Wants>"
}

var finite = &Domain{Min: -math.MaxFloat64, Max: math.MaxFloat64, Wants: "a finite number"}

// Allows reports whether x is in the domain, or missing.
func (d *Domain) Allows(x float64) bool {
	if d == nil {
		d = finite
	}
	return !(x < d.Min || x > d.Max || d.Whole && math.Floor(x) < x)
}

// Limits gives Min and Max, and then 1 if the numbers must be whole.
func (d *Domain) Limits() [3]float64 {
	if d == nil {
		d = finite
	}
	if d.Whole {
		return [3]float64{d.Min, d.Max, 1}
	}
	return [3]float64{d.Min, d.Max, 0}
}

// Refusal says why the domain does not allow x.
func (d *Domain) Refusal(x float64) string {
	if d == nil {
		d = finite
	}
	return fmt.Sprintf("%v is not %s", x, d.Wants)
}

// Refusal says that a symbol is not in the field's alphabet.
func (f Field) Refusal(symbol string) string {
	return fmt.Sprintf("the model does not know the symbol %s; it knows %s", Quote(symbol), List(f.Symbols))
}

// Coder is [Field.Finder], with the field's Backoff or its Unknown for a symbol that is not found.
func (f Field) Coder() func(symbol string) (code int32, known bool) {
	find := f.Finder()
	return func(symbol string) (int32, bool) {
		code, known := find(symbol)
		switch {
		case !known && f.Backoff != nil:
			return f.Backoff(symbol), true
		case known || f.Unknown == "":
			return code, known
		}
		return find(f.Unknown)
	}
}
