package spill

import (
	"cmp"
	"container/heap"
	"encoding/binary"
	"math"
	"slices"
)

// A Key orders records: by Group, then Whole, then Fraction.
type Key struct {
	Group, Whole int64
	Fraction     float64
}

func (k Key) compare(other Key) int {
	switch {
	case k.Group != other.Group:
		return cmp.Compare(k.Group, other.Group)
	case k.Whole != other.Whole:
		return cmp.Compare(k.Whole, other.Whole)
	}
	return cmp.Compare(k.Fraction, other.Fraction)
}

// RunBytes is how much a Sorter sorts in memory. Only tests change it.
var RunBytes = 32 << 20

// A Sorter sorts any number of records, by merging runs that wait in a temporary file. Those of equal
// keys keep their order. Its zero value is ready, and it must be closed.
type Sorter struct {
	store   Store
	entries []entry
	records []byte
	runs    []*run
}

type entry struct {
	Key
	begin, end uint32 // in records
}

const (
	keyBytes   = 24
	entryBytes = 32
)

// Add copies a record in.
func (s *Sorter) Add(key Key, record []byte) error {
	s.entries = append(s.entries, entry{key, uint32(len(s.records)), uint32(len(s.records) + len(record))})
	s.records = append(s.records, record...)
	if len(s.records)+entryBytes*len(s.entries) < RunBytes {
		return nil
	}
	return s.writeRun()
}

func (s *Sorter) sortEntries() {
	slices.SortFunc(s.entries, func(a, b entry) int {
		order := a.compare(b.Key)
		if order == 0 {
			return cmp.Compare(a.begin, b.begin)
		}
		return order
	})
}

func (s *Sorter) writeRun() error {
	const pageBytes = 64 << 10
	s.sortEntries()
	r := &run{number: len(s.runs)}
	var page []byte
	for i, e := range s.entries {
		page = binary.LittleEndian.AppendUint64(page, uint64(e.Group))
		page = binary.LittleEndian.AppendUint64(page, uint64(e.Whole))
		page = binary.LittleEndian.AppendUint64(page, math.Float64bits(e.Fraction))
		page = AppendBytes(page, s.records[e.begin:e.end])
		if len(page) < pageBytes && i < len(s.entries)-1 {
			continue
		}
		kept, err := Keep(&s.store, page) // the store has no budget, so the page is free again
		if err != nil {
			return err
		}
		r.pages = append(r.pages, kept)
		page = page[:0]
	}
	s.runs = append(s.runs, r)
	s.entries = s.entries[:0]
	s.records = s.records[:0]
	return nil
}

// Each visits the records in order. Each is valid until visit returns. Call it once.
func (s *Sorter) Each(visit func(Key, []byte) error) error {
	if s.runs == nil {
		s.sortEntries()
		for _, e := range s.entries {
			if err := visit(e.Key, s.records[e.begin:e.end]); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.writeRun(); err != nil {
		return err
	}
	s.entries, s.records = nil, nil
	var waiting runHeap
	for _, r := range s.runs {
		more, err := r.advance()
		if err != nil {
			return err
		}
		if more {
			heap.Push(&waiting, r)
		}
	}
	return merge(waiting, visit)
}

func merge(waiting runHeap, visit func(Key, []byte) error) error {
	for len(waiting) > 0 {
		r := waiting[0]
		if err := visit(r.key, r.record); err != nil {
			return err
		}
		more, err := r.advance()
		switch {
		case err != nil:
			return err
		case more:
			heap.Fix(&waiting, 0)
		default:
			heap.Pop(&waiting)
		}
	}
	return nil
}

// Close removes the temporary file, if there is one.
func (s *Sorter) Close() error { return s.store.Close() }

// A run is sorted records, with the next of them at hand.
type run struct {
	number       int
	pages        []Slice[byte]
	buffer, rest []byte
	key          Key
	record       []byte
}

func (r *run) advance() (more bool, err error) {
	if len(r.rest) == 0 {
		if len(r.pages) == 0 {
			return false, nil
		}
		r.rest, err = r.pages[0].Load(&r.buffer)
		if err != nil {
			return false, err
		}
		r.pages = r.pages[1:]
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(r.rest[8*i:]) }
	r.key = Key{int64(word(0)), int64(word(1)), math.Float64frombits(word(2))}
	r.record, r.rest = TakeBytes(r.rest[keyBytes:])
	return true, nil
}

type runHeap []*run

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)   { *h = append(*h, r.(*run)) }

func (h runHeap) Less(i, j int) bool {
	return cmp.Or(h[i].key.compare(h[j].key), h[i].number-h[j].number) < 0
}

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
