package spill

import (
	"errors"
	"fmt"
	"os"
)

// A File is a temporary file that its first write creates. It must be closed.
type File struct {
	file             *os.File
	unlinked, closed bool
}

// WriteAt implements [io.WriterAt].
func (f *File) WriteAt(data []byte, offset int64) (n int, err error) {
	if f.file == nil {
		// Where the system allows it the file loses its name at once, so that not even a kill leaves it behind.
		f.file, err = os.CreateTemp("", "trellis-*")
		f.unlinked = err == nil && os.Remove(f.file.Name()) == nil
	}
	if err == nil {
		n, err = f.file.WriteAt(data, offset)
	}
	if err != nil {
		err = fmt.Errorf("cannot write a temporary file (free some space, or set TMPDIR): %w", err)
	}
	return n, err
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(data []byte, offset int64) (int, error) { return f.file.ReadAt(data, offset) }

// Close removes the file.
func (f *File) Close() error {
	if f.file == nil || f.closed {
		return nil
	}
	f.closed = true
	if f.unlinked {
		return f.file.Close()
	}
	return errors.Join(f.file.Close(), os.Remove(f.file.Name()))
}
