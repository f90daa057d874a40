package main

import (
	"fmt"
	"unsafe"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/series"
)

type element interface{ float64 | int32 | int | byte }

// next takes the call's next array.
func next[T element](c *call) []T {
	bytes := c.arrays[0]
	c.arrays = c.arrays[1:]
	if len(bytes) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&bytes[0])), len(bytes)/int(unsafe.Sizeof(T(0))))
}

// output takes the next array, which has a size that Python worked out too.
func output[T element](c *call, size int) []T {
	out := next[T](c)
	if len(out) != size {
		panic(fmt.Sprintf("an array for %d results has room for %d", size, len(out)))
	}
	return out
}

// give copies results to the next array.
func give[T element](c *call, results []T) { copy(output[T](c, len(results)), results) }

// A layout names the parts of a call's data. Without columns, they are the model's own.
type layout struct {
	Numbers, Symbols []string
	Alphabets        [][]string
	Names            []string
}

func (l *layout) own() *layout { return l }

// batch parses the arguments, which embed a layout, and takes three arrays: numbers, codes and lengths.
func (c *call) batch(m *trellis.Model, args interface{ own() *layout }) (*series.Batch, error) {
	if err := c.parse(args); err != nil {
		return nil, err
	}
	l := args.own()
	data := &series.Batch{Numbers: series.Numbers{Columns: l.Numbers}, Symbols: series.Symbols{Columns: l.Symbols, Alphabets: l.Alphabets}}
	if m != nil && l.Numbers == nil && l.Symbols == nil {
		data = m.Schema().Empty()
	}
	data.Numbers.Values = next[float64](c)
	data.Symbols.Codes = next[int32](c)
	data.Lengths = next[int](c)
	data.Names = l.Names
	return data, data.Validate()
}
