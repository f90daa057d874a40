package dataset

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"codeberg.org/sbinet/npyio/npy/float16"
)

// array reads a NumPy array of steps × columns.
type array struct {
	rowPlaces
	Options
	in       io.Reader
	byColumn *io.SectionReader // set for Fortran order
	rows     int
	names    []string
	lengths  []int

	kind      byte // f, i, u or b
	size      int
	bigEndian bool
}

var errCutShort = errors.New("the file ends before its last row")

func openArray(in *bufio.Reader, whole func() (*io.SectionReader, error), o Options) (*array, error) {
	const mostHeader = 1 << 16
	const versionAt, sizeAt, sizeEnd = 6, 8, 12 // Version 1 has a size of 16 bits, which cannot be too large.
	start, _ := in.Peek(sizeEnd)
	if len(start) < sizeEnd || start[versionAt] > 1 && binary.LittleEndian.Uint32(start[sizeAt:]) > mostHeader {
		return nil, errors.New("the array's header is damaged")
	}
	header, err := readArrayHeader(in)
	if err != nil {
		return nil, fmt.Errorf("the array's header is damaged: %w", err)
	}
	about := header.Descr
	dtype := strings.Trim(about.Type, `'"`)
	code := strings.TrimLeft(dtype, "<>|=")
	if !slices.Contains(strings.Fields("f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1"), code) {
		return nil, fmt.Errorf("the array has the type %.40s; save it with integers or floats", dtype)
	}
	a := &array{Options: o, in: in, kind: code[0], size: int(code[1] - '0'), bigEndian: dtype[0] == '>'}
	shape := slices.Concat(about.Shape, []int{1})
	switch {
	case len(about.Shape) == 0 || len(about.Shape) > 2 || slices.Min(shape) < 0 || shape[0] > 1<<40:
		return nil, fmt.Errorf("the array has the shape %v; make it steps × columns, and give its sequences with %s", about.Shape, o.Spell.Name(lengthsOption))
	case shape[1] > MaxColumns:
		return nil, errTooWide
	}
	a.rows = shape[0]
	a.names = numbered(shape[1])
	a.lengths = []int{a.rows}
	if about.Fortran && shape[1] > 1 {
		if err := a.openColumns(whole); err != nil {
			return nil, err
		}
	}
	if o.Lengths != "" {
		a.lengths, err = readLengths(o, a.rows)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", o.Spell.Name(lengthsOption), o.Lengths, err)
		}
	}
	return a, nil
}

// readArrayHeader shows version 3 to the library as 2, its latest. They differ only in the encoding of field names.
func readArrayHeader(in io.Reader) (npy.Header, error) {
	const major = len(npy.Magic)
	start := make([]byte, major+1)
	if _, err := io.ReadFull(in, start); err != nil {
		return npy.Header{}, err
	}
	if start[major] == 3 {
		start[major] = 2
	}
	r, err := npy.NewReader(io.MultiReader(bytes.NewReader(start), in))
	if err != nil {
		return npy.Header{}, err
	}
	return r.Header, nil
}

// openColumns skips the header, which whole has again only if it is the file itself.
func (a *array) openColumns(whole func() (*io.SectionReader, error)) error {
	file, err := whole()
	if err != nil {
		return err
	}
	var start int64
	if _, err := readArrayHeader(file); err == nil {
		start, _ = file.Seek(0, io.SeekCurrent)
	}
	a.byColumn = io.NewSectionReader(file, start, file.Size()-start)
	return nil
}

func readLengths(o Options, rows int) (lengths []int, err error) {
	file, err := os.Open(o.Lengths)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	a, err := openArray(bufio.NewReader(file), func() (*io.SectionReader, error) { return nil, errNotLengths }, Options{Spell: o.Spell})
	if err != nil {
		return nil, err
	}
	if len(a.names) != 1 {
		return nil, errNotLengths
	}
	const rowsAtOnce = 1 << 16
	sum := 0
	for first := 0; first < a.rows; first += rowsAtOnce {
		raw, err := a.read(first, min(rowsAtOnce, a.rows-first))
		if err != nil {
			return nil, err
		}
		for _, x := range a.vector(raw, 0).numbers {
			if !(x >= 1 && x <= float64(rows) && x == math.Floor(x)) {
				return nil, fmt.Errorf("length %d is %v, and must be a whole number from 1 to the array's %d rows", len(lengths)+1, x, rows)
			}
			lengths = append(lengths, int(x))
			sum += int(x)
		}
	}
	if sum != rows {
		return nil, fmt.Errorf("the lengths add up to %d, and the array has %d rows", sum, rows)
	}
	return lengths, nil
}

var errNotLengths = errors.New("the lengths must be an array of one column")

func (a *array) columns() []string { return a.names }
func (a *array) numeric(int) bool  { return a.kind != 'b' }

func (a *array) header() []string {
	if a.Lengths == "" {
		return a.names
	}
	return append([]string{"sequence"}, a.names...)
}

// read gives the bytes of some rows, in the file's layout.
func (a *array) read(first, rows int) (raw []byte, err error) {
	raw = make([]byte, rows*len(a.names)*a.size)
	if a.byColumn == nil {
		_, err = io.ReadFull(a.in, raw)
	} else {
		size := rows * a.size
		for column := 0; column < len(a.names) && err == nil; column++ {
			offset := (column*a.rows + first) * a.size
			_, err = a.byColumn.ReadAt(raw[column*size:][:size], int64(offset))
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	return raw, err
}

// bits gives an element in the top bits of a word, where its sign is the word's.
func (a *array) bits(element []byte) (word uint64) {
	if a.size == 8 && !a.bigEndian {
		return binary.LittleEndian.Uint64(element)
	}
	for k := range a.size {
		if a.bigEndian {
			word |= uint64(element[k]) << (56 - 8*k)
		} else {
			word = word>>8 | uint64(element[k])<<56
		}
	}
	return word
}

func (a *array) vector(raw []byte, column int) vector {
	rows := len(raw) / len(a.names) / a.size
	spare := 64 - 8*a.size // bits of a word, below the element
	start := column * a.size
	stride := len(a.names) * a.size
	if a.byColumn != nil {
		start *= rows
		stride = a.size
	}
	numbers := make([]float64, rows)
	for row := range numbers {
		switch word := a.bits(raw[start+row*stride:]); {
		case a.kind == 'f' && a.size == 8:
			numbers[row] = math.Float64frombits(word)
		case a.kind == 'f' && a.size == 4:
			numbers[row] = float64(math.Float32frombits(uint32(word >> spare)))
		case a.kind == 'f':
			numbers[row] = float64(float16.Float16Frombits(uint16(word >> spare)).Float32())
		case a.kind == 'i':
			numbers[row] = float64(int64(word) >> spare)
		default:
			numbers[row] = float64(word >> spare)
		}
	}
	if a.kind == 'f' {
		return realVector(numbers, 8*a.size)
	}
	return vector{numbers: numbers, text: func(out []byte, row int) []byte {
		word := a.bits(raw[start+row*stride:])
		switch a.kind {
		case 'i':
			return strconv.AppendInt(out, int64(word)>>spare, 10)
		case 'b':
			return strconv.AppendBool(out, word != 0)
		}
		return strconv.AppendUint(out, word>>spare, 10)
	}}
}

func (a *array) chunks(s Selection) (iter.Seq[func() *Chunk], error) {
	if s.Sequence != "" && a.Lengths != "" {
		return nil, fmt.Errorf("%s and %s both say where sequences begin; give one", a.Spell.Name(lengthsOption), a.Spell.Name(sequenceOption))
	}
	p, err := newPlan(s, a.names, a.Options)
	ends := slices.Clone(a.lengths)
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	return func(yield func(func() *Chunk) bool) {
		most := p.typedRows(len(a.names))
		for first := 0; first < a.rows; first += most {
			rows := min(most, a.rows-first)
			raw, err := a.read(first, rows)
			if err != nil {
				yield(alreadyParsed(&Chunk{err: err}))
				return
			}
			if !yield(func() *Chunk { return a.parse(p, raw, first, rows, ends) }) {
				return
			}
		}
	}, err
}

func (a *array) parse(p *plan, raw []byte, first, rows int, ends []int) *Chunk {
	b := p.builder(rows)
	columns := make([]vector, len(a.names))
	for column := range columns {
		if p.needs(column) {
			columns[column] = a.vector(raw, column)
		}
	}
	sequence, _ := slices.BinarySearch(ends, first+1)
	for from := 0; from < rows; {
		to := min(ends[sequence]-first, rows)
		if !b.vectors(columns, from, to, first, []byte(strconv.Itoa(sequence+1))) {
			break
		}
		from = to
		sequence++
	}
	if a.Lengths != "" {
		b.nameEcho()
	}
	return &b.Chunk
}
