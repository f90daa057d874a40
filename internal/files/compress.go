// Package files reads compressed files, and writes files so that a failure loses nothing.
package files

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Decompress unpacks gzip or zstd, as told by start, the first bytes of in. For any other file it returns nil.
func Decompress(in io.Reader, start []byte) (io.Reader, error) {
	switch {
	case bytes.HasPrefix(start, []byte("\x1f")):
		return gzip.NewReader(in)
	case bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")) || isSkippableFrame(start):
		return zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
	}
	return nil, nil
}

// Unpacked gives the content of a whole file, whether it is compressed or not.
func Unpacked(file io.Reader) (io.Reader, error) {
	in := bufio.NewReader(file)
	start, _ := in.Peek(4) // a shorter file is not compressed, and a fault comes again when it is read
	unpacked, err := Decompress(in, start)
	if unpacked == nil {
		return in, err
	}
	return unpacked, err
}

// isSkippableFrame knows the 16 marks of a zstd frame that holds no data. pzstd begins each file with one.
func isSkippableFrame(start []byte) bool {
	return len(start) >= 4 && start[0]&0xf0 == 0x50 && string(start[1:4]) == "\x2a\x4d\x18"
}

// Compress passes on what fill writes, as gzip or zstd if the path ends in .gz or .zst.
func Compress(w io.Writer, path string, fill func(io.Writer) error) error {
	var packed io.WriteCloser
	path = strings.ToLower(path)
	switch {
	case strings.HasSuffix(path, ".gz"):
		packed = gzip.NewWriter(w)
	case strings.HasSuffix(path, ".zst"):
		encoder, err := zstd.NewWriter(w)
		if err != nil {
			return err
		}
		packed = encoder
	default:
		return fill(w)
	}
	return errors.Join(fill(packed), packed.Close())
}
