package main

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/internal/files"
)

// spare refuses to write over a file that is being read.
func (s *settings) spare(inputs ...string) error {
	out, err := os.Stat(s.output)
	for _, path := range slices.Concat(inputs, s.moreData, []string{s.reading.Lengths}, dataset.PartFiles(slices.Concat(inputs, s.moreData))) {
		in, inErr := os.Stat(path)
		if path == "-" {
			in, inErr = os.Stdin.Stat()
		}
		if err == nil && inErr == nil && out.Mode().IsRegular() && os.SameFile(in, out) {
			return errors.New(s.output + " is being read, so the result cannot go there; choose another name for -o")
		}
	}
	return nil
}

// write sends a result to -o, compressed as its name says, or else to standard output.
func (s *settings) write(fill func(io.Writer) error) error {
	return s.writeRaw(func(w io.Writer) error { return files.Compress(w, s.output, fill) })
}

func (s *settings) writeRaw(fill func(io.Writer) error) error {
	if s.output == "" || s.output == "-" {
		return fill(os.Stdout)
	}
	return dataset.Replace(s.output, fill)
}
