package stream

import (
	"errors"
	"math"
	"slices"

	"github.com/trellis-hmm/trellis/internal/spill"
	"github.com/trellis-hmm/trellis/series"
)

// An Archive keeps batches, joined into blocks. Add them all, then Arrange, then ask.
type Archive struct {
	Registry
	// BlockRows bounds a block, unless one batch alone is larger.
	BlockRows int

	store  spill.Store
	blocks []stored
	last   []int32 // each sequence's last block

	notes          spill.Store
	entries, exits []spill.Slice[float64] // by block

	// The next block. Its alphabets hold every symbol so far.
	open     *series.Batch
	ids      []int32
	sizes    []int
	symbolOf []map[string]int32

	loaded   *Block // the latest, which for small data is the only one
	loadedAt int
	buffers  struct {
		numbers    []float64
		codes, ids []int32
		small      []byte
	}
}

// stored is a Block at rest.
type stored struct {
	row              int
	sizes            []int // of the batches in it
	numbers          spill.Slice[float64]
	codes            spill.Slice[int32]
	small            spill.Slice[byte] // in place of codes, where they fit: the code plus one
	ids, order       spill.Slice[int32]
	lengths, offsets spill.Slice[int]
}

// Only tests change these.
var (
	Memory   = 64 << 20    // the bytes of blocks that an archive keeps off the disk
	MostRows = math.MaxInt // in a block
)

// NewArchive returns an empty archive, which must be closed.
func NewArchive(blockRows int) *Archive {
	return &Archive{BlockRows: min(blockRows, MostRows), store: spill.Store{Budget: Memory}, notes: spill.Store{Budget: Memory / 4}, loadedAt: -1}
}

// Close removes the temporary files, if there are any.
func (a *Archive) Close() error { return errors.Join(a.store.Close(), a.notes.Close()) }

// Add copies a batch in. Every batch has the same columns, but may have its own alphabets.
func (a *Archive) Add(batch *series.Batch) error {
	const blockBytes = 24 << 20
	if err := batch.Validate(); err != nil {
		return err
	}
	if a.open == nil {
		a.open = batch.Slice(0, 0)
		a.open.Numbers.Values, a.open.Symbols.Codes = nil, nil
		a.open.Symbols.Alphabets = make([][]string, len(batch.Symbols.Columns))
		for range batch.Symbols.Columns {
			a.symbolOf = append(a.symbolOf, map[string]int32{})
		}
	}
	if !slices.Equal(batch.Numbers.Columns, a.open.Numbers.Columns) || !slices.Equal(batch.Symbols.Columns, a.open.Symbols.Columns) {
		return series.ShapeError("a batch has other columns than the first")
	}
	if a.open.Steps()+batch.Steps() > a.BlockRows || 8*len(a.open.Numbers.Values)+4*len(a.open.Symbols.Codes)+24*len(a.ids) > blockBytes {
		if err := a.seal(); err != nil {
			return err
		}
	}
	ids, lengths := a.identify(batch)
	a.open.Append(batch)
	a.ids = append(a.ids, ids...)
	a.open.Lengths = append(a.open.Lengths, lengths...)
	a.sizes = append(a.sizes, batch.Steps())
	return a.recode(a.open.Symbols.Codes[len(a.open.Symbols.Codes)-len(batch.Symbols.Codes):], batch.Symbols.Alphabets)
}

// recode moves codes from a batch's own alphabets to the archive's.
func (a *Archive) recode(codes []int32, alphabets [][]string) error {
	for column, alphabet := range alphabets {
		all, table := &a.open.Symbols.Alphabets[column], []int32{series.Missing}
		for _, symbol := range alphabet {
			code, known := a.symbolOf[column][symbol]
			if !known {
				code = int32(len(*all))
				*all = append(*all, symbol)
				a.symbolOf[column][symbol] = code
			}
			table = append(table, code)
		}
		for i := column; i < len(codes); i += len(alphabets) {
			if uint32(codes[i]+1) >= uint32(len(table)) {
				return series.ShapeError("a code is outside its column's alphabet")
			}
			codes[i] = table[codes[i]+1]
		}
	}
	return nil
}

// seal makes a block of the batches that wait.
func (a *Archive) seal() error {
	if len(a.sizes) == 0 {
		return nil
	}
	b := a.group(a.open, a.ids, a.open.Lengths)
	a.commit(b)
	a.last = append(a.last, make([]int32, len(a.Names)-len(a.last))...)
	for _, id := range b.IDs {
		a.last[id] = int32(len(a.blocks))
	}
	a.blocks = append(a.blocks, stored{row: b.Row, sizes: a.sizes})
	a.open.Numbers.Values = nil
	a.open.Symbols.Codes = a.open.Symbols.Codes[:0]
	a.open.Lengths = nil
	a.ids = a.ids[:0]
	a.sizes = nil
	s := &a.blocks[len(a.blocks)-1]
	return errors.Join(a.keepData(s, b.Data), s.ids.Replace(&a.store, b.IDs), s.order.Replace(&a.store, b.Order),
		s.lengths.Replace(&a.store, b.Data.Lengths), s.offsets.Replace(&a.store, b.Offsets))
}

// keepData takes the numbers over, and copies the codes.
func (a *Archive) keepData(s *stored, data *series.Batch) error {
	var codes []int32
	var small []byte
	if slices.ContainsFunc(data.Symbols.Alphabets, func(alphabet []string) bool { return len(alphabet) > math.MaxUint8 }) {
		codes = slices.Clone(data.Symbols.Codes)
	} else {
		small = make([]byte, len(data.Symbols.Codes))
		for i, code := range data.Symbols.Codes {
			small[i] = byte(code + 1)
		}
	}
	return errors.Join(s.numbers.Replace(&a.store, data.Numbers.Values), s.codes.Replace(&a.store, codes), s.small.Replace(&a.store, small))
}

// load returns a block, which is valid until the next call.
func (a *Archive) load(i int) (*Block, error) {
	if i == a.loadedAt {
		return a.loaded, nil
	}
	s, b := &a.blocks[i], &Block{Data: a.open.Slice(0, 0), Row: a.blocks[i].row}
	var small []byte
	var errs [7]error
	b.Data.Numbers.Values, errs[0] = s.numbers.Load(&a.buffers.numbers)
	b.Data.Symbols.Codes, errs[1] = s.codes.Load(&a.buffers.codes)
	small, errs[2] = s.small.Load(&a.buffers.small)
	b.IDs, errs[3] = s.ids.Load(&a.buffers.ids)
	b.Order, errs[4] = s.order.Load(new([]int32))
	b.Data.Lengths, errs[5] = s.lengths.Load(new([]int))
	b.Offsets, errs[6] = s.offsets.Load(new([]int))
	if len(small) > 0 {
		codes := slices.Grow(a.buffers.codes[:0], len(small))[:len(small)]
		for i, code := range small {
			codes[i] = int32(code) - 1
		}
		a.buffers.codes, b.Data.Symbols.Codes = codes, codes
	}
	if err := errors.Join(errs[:]...); err != nil {
		a.loadedAt = -1
		return nil, err
	}
	a.loaded, a.loadedAt = b, i
	return b, nil
}

// Each visits the data of every block, with the names of its pieces, which is valid until visit returns. An error's place is moved
// to that in all the data.
func (a *Archive) Each(visit func(*series.Batch) error) error {
	return a.each(func(_ int, b *Block) error {
		named := *b.Data
		named.Names = make([]string, len(b.IDs))
		for piece, id := range b.IDs {
			named.Names[piece] = a.Names[id]
		}
		return a.locate(visit(&named), b, 0)
	})
}

// Copy returns a new archive of what edit makes of each block's data.
func (a *Archive) Copy(edit func(*series.Batch) *series.Batch) (*Archive, error) {
	out := NewArchive(a.BlockRows)
	err := a.Each(func(data *series.Batch) error {
		edited := edit(data)
		if edited.Steps() == 0 {
			return nil
		}
		return out.Add(edited)
	})
	if err != nil {
		return nil, errors.Join(err, out.Close())
	}
	return out, nil
}

func (a *Archive) each(visit func(i int, b *Block) error) error {
	if err := a.seal(); err != nil {
		return err
	}
	if len(a.blocks) == 0 {
		return series.ShapeError("the data have no rows")
	}
	a.open.Symbols.Codes = nil
	for i := range a.blocks {
		b, err := a.load(i)
		if err == nil {
			err = visit(i, b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Arrange puts the columns as a schema wants them, for good.
func (a *Archive) Arrange(schema *series.Schema) error {
	err := a.each(func(i int, b *Block) error {
		before := b.Data
		if err := a.arrange(b, schema); err != nil || b.Data == before {
			return err
		}
		a.remember(b, schema)
		a.loadedAt, b.Data.Numbers.Values = -1, slices.Clone(b.Data.Numbers.Values) // they may lie in a buffer
		return a.keepData(&a.blocks[i], b.Data)
	})
	a.open = schema.Empty()
	return err
}
