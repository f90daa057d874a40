// Package spill keeps slices in memory up to a budget, and the rest in a temporary file.
package spill

import "unsafe"

// A Store holds slices until it is closed. It serves one goroutine at a time.
type Store struct {
	Budget int // bytes that may still stay in memory

	file File
	size int64
	held int // slices in the file
}

// Plain is a type whose bytes are all there is to it.
type Plain interface {
	~byte | ~int32 | ~uint32 | ~int | ~float64
}

// A Slice is a slice that a Store holds. Its zero value is empty.
type Slice[T Plain] struct {
	values []T
	store  *Store
	offset int64
	length int
}

func bytesOf[T Plain](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

// Keep takes values over: the caller must not change them afterwards.
func Keep[T Plain](s *Store, values []T) (Slice[T], error) {
	inMemory := len(bytesOf(values[:cap(values)]))
	if inMemory <= s.Budget || len(values) == 0 {
		s.Budget -= inMemory
		return Slice[T]{values: values, store: s, length: len(values)}, nil
	}
	offset := s.size
	size, err := s.file.WriteAt(bytesOf(values), offset)
	if err != nil {
		return Slice[T]{}, err
	}
	s.size += int64(size)
	s.held++
	return Slice[T]{store: s, offset: offset, length: len(values)}, nil
}

// Len is the number of values.
func (s Slice[T]) Len() int { return s.length }

// Load returns the values, which the caller must not change. If it must read them, it reuses *buffer.
func (s Slice[T]) Load(buffer *[]T) ([]T, error) {
	if len(s.values) == s.length {
		return s.values, nil
	}
	if cap(*buffer) < s.length {
		*buffer = make([]T, s.length)
	}
	values := (*buffer)[:s.length]
	_, err := s.store.file.ReadAt(bytesOf(values), s.offset)
	return values, err
}

// Drop gives the slice's room back. The file's room is used again once nothing is left in it.
func (s *Slice[T]) Drop() {
	switch store := s.store; {
	case store == nil:
	case len(s.values) == s.length:
		store.Budget += len(bytesOf(s.values[:cap(s.values)]))
	default:
		store.held--
		if store.held == 0 {
			store.size = 0
		}
	}
	*s = Slice[T]{}
}

// Replace drops the slice, and keeps values in its place.
func (s *Slice[T]) Replace(store *Store, values []T) (err error) {
	s.Drop()
	*s, err = Keep(store, values)
	return err
}

// Close removes the file.
func (s *Store) Close() error { return s.file.Close() }
