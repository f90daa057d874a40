package series

import (
	"fmt"
	"math"
	"slices"
)

// A Schema is all the columns that a model reads, in its order.
type Schema struct{ Numbers, Symbols []Field }

// Add appends fields, each to its kind.
func (s *Schema) Add(fields ...Field) {
	for _, f := range fields {
		if f.Symbols == nil {
			s.Numbers = append(s.Numbers, f)
		} else {
			s.Symbols = append(s.Symbols, f)
		}
	}
}

// MaxLag is how many earlier steps the schema looks back on.
func (s *Schema) MaxLag() int {
	lag := 0
	for _, f := range s.Numbers {
		lag = max(lag, f.Lag)
	}
	return lag
}

// Observed is the schema without its lagged fields, and with each column once: what the data
// themselves must hold.
func (s *Schema) Observed() *Schema {
	observed, seen := &Schema{}, map[string]bool{}
	for _, f := range slices.Concat(s.Numbers, s.Symbols) {
		if f.Lag == 0 && !seen[f.Name] {
			observed.Add(f)
			seen[f.Name] = true
		}
	}
	return observed
}

// Given is the part of the schema that is conditioned on.
func (s *Schema) Given() *Schema {
	given := &Schema{}
	given.Add(slices.DeleteFunc(slices.Concat(s.Numbers, s.Symbols), func(f Field) bool { return !f.Given })...)
	return given
}

// Empty returns a batch with the schema's columns and no steps.
func (s *Schema) Empty() *Batch {
	b := &Batch{}
	for _, f := range s.Numbers {
		b.Numbers.Columns = append(b.Numbers.Columns, f.column())
	}
	for _, f := range s.Symbols {
		b.Symbols.Columns = append(b.Symbols.Columns, f.Name)
		b.Symbols.Alphabets = append(b.Symbols.Alphabets, f.Symbols)
	}
	return b
}

// column is the field's name in an arranged batch.
func (f *Field) column() string {
	if f.Lag == 0 {
		return f.Name
	}
	return fmt.Sprintf("%s[-%d]", f.Name, f.Lag)
}

// Arrange returns b with just the schema's columns, in its order and with its alphabets. That is b
// itself where it is so already.
func (s *Schema) Arrange(b *Batch) (*Batch, error) {
	if err := b.Validate(); err != nil {
		return nil, err
	}
	numbersFit := s.numbersFit(b)
	symbolsFit := s.symbolsFit(b)
	if numbersFit && symbolsFit {
		return b, nil
	}
	out := s.Empty()
	out.Numbers.Values = b.Numbers.Values
	out.Symbols.Codes = b.Symbols.Codes
	out.Lengths = b.Lengths
	out.Names = b.Names
	var err error
	if !numbersFit {
		out.Numbers.Values, err = s.arrangeNumbers(b)
	}
	if !symbolsFit && err == nil {
		out.Symbols.Codes, err = s.arrangeSymbols(b)
	}
	return out, err
}

func (s *Schema) numbersFit(b *Batch) bool {
	for i := range s.Numbers {
		if i >= len(b.Numbers.Columns) || s.Numbers[i].column() != b.Numbers.Columns[i] {
			return false
		}
	}
	return len(s.Numbers) == len(b.Numbers.Columns)
}

func (s *Schema) symbolsFit(b *Batch) bool {
	for i := range s.Symbols {
		if i >= len(b.Symbols.Columns) || s.Symbols[i].Name != b.Symbols.Columns[i] {
			return false
		}
		want, have := s.Symbols[i].Symbols, b.Symbols.Alphabets[i]
		if len(want) != len(have) || &want[0] != &have[0] && !slices.Equal(want, have) {
			return false
		}
	}
	return len(s.Symbols) == len(b.Symbols.Columns)
}

// Find gives the index of a column among the batch's numbers, or among its symbols.
func (b *Batch) Find(name string, symbolic bool) (int, error) {
	among, others, mismatch := b.Numbers.Columns, b.Symbols.Columns, "holds symbols, and the model wants numbers"
	if symbolic {
		among, others, mismatch = others, among, "holds numbers, and the model wants symbols"
	}
	i := slices.Index(among, name)
	switch {
	case i >= 0 && slices.Contains(among[i+1:], name):
		return 0, &ColumnError{name, "is in the data twice"}
	case i >= 0:
		return i, nil
	case slices.Contains(others, name):
		return 0, &ColumnError{name, mismatch}
	}
	return 0, NoColumn(name, slices.Concat(b.Numbers.Columns, b.Symbols.Columns))
}

func (s *Schema) arrangeNumbers(b *Batch) ([]float64, error) {
	from := len(b.Numbers.Columns)
	to := len(s.Numbers)
	ends := b.Ends(nil)
	values := make([]float64, b.Steps()*to)
	for i, f := range s.Numbers {
		source, err := b.Find(f.Name, false)
		if err != nil {
			return nil, err
		}
		begin := 0
		for _, end := range ends {
			for t := begin; t < end; t++ {
				values[t*to+i] = math.NaN()
				if t-f.Lag >= begin {
					values[t*to+i] = b.Numbers.Values[(t-f.Lag)*from+source]
				}
			}
			begin = end
		}
	}
	return values, nil
}

func (s *Schema) arrangeSymbols(b *Batch) ([]int32, error) {
	const unknown = Missing - 1
	from := len(b.Symbols.Columns)
	to := len(s.Symbols)
	steps := b.Steps()
	codes := make([]int32, steps*to)
	for i, f := range s.Symbols {
		source, err := b.Find(f.Name, true)
		if err != nil {
			return nil, err
		}
		alphabet := b.Symbols.Alphabets[source]
		coder := f.Coder()
		recode := append(make([]int32, 0, len(alphabet)+1), Missing) // at code+1
		for _, symbol := range alphabet {
			code, known := coder(symbol)
			if !known {
				code = unknown
			}
			recode = append(recode, code)
		}
		for t := range steps {
			code := b.Symbols.Codes[t*from+source]
			if code < Missing || int(code) >= len(alphabet) {
				return nil, badCode(b, t, f.Name, code, len(alphabet))
			}
			codes[t*to+i] = recode[code+1]
			if recode[code+1] == unknown {
				return nil, &ValueError{b.Locate(t), f.Name, f.Refusal(alphabet[code])}
			}
		}
	}
	return codes, nil
}

func badCode(b *Batch, row int, column string, code int32, symbols int) error {
	return &ValueError{b.Locate(row), column, fmt.Sprintf("code %d is outside an alphabet of %d symbols", code, symbols)}
}

const notGiven = "is missing, and the model depends on it in every row; fill it in, or leave the column out of the model"

// Check finds the first value of an arranged batch that its field does not allow.
func (s *Schema) Check(b *Batch) error {
	for t := range b.Steps() {
		for i := range s.Numbers {
			if f, x := &s.Numbers[i], b.Numbers.Values[t*len(s.Numbers)+i]; !f.Domain.Allows(x) {
				return &ValueError{b.Locate(t), f.Name, f.Domain.Refusal(x)}
			} else if f.Given && math.IsNaN(x) {
				return &ValueError{b.Locate(t), f.Name, notGiven}
			}
		}
		for i := range s.Symbols {
			if f, code := &s.Symbols[i], b.Symbols.Codes[t*len(s.Symbols)+i]; code < Missing || int(code) >= len(f.Symbols) {
				return badCode(b, t, f.Name, code, len(f.Symbols))
			} else if f.Given && code == Missing {
				return &ValueError{b.Locate(t), f.Name, notGiven}
			}
		}
	}
	return nil
}
