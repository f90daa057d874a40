package main

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/trellis-hmm/trellis/dataset"
	"github.com/trellis-hmm/trellis/internal/files"
)

// checkOutput refuses, before any work is done, an -o that cannot be written or that is being read.
func (s *settings) checkOutput(inputs ...string) error {
	if s.toStandardOutput() {
		return nil
	}
	if err := files.CheckWritable(s.output); err != nil {
		return err
	}
	out, err := os.Stat(s.output)
	if err != nil || !out.Mode().IsRegular() {
		return nil // Only a regular file that exists can be lost.
	}
	inputs = slices.Concat(inputs, s.moreData)
	for _, path := range slices.Concat(inputs, dataset.PartFiles(inputs), []string{s.reading.Lengths}) {
		in, err := os.Stat(path)
		if path == "-" {
			in, err = os.Stdin.Stat()
		}
		if err == nil && os.SameFile(in, out) {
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
	if s.toStandardOutput() {
		return fill(os.Stdout)
	}
	return files.Replace(s.output, fill)
}

func (s *settings) toStandardOutput() bool { return s.output == "" || s.output == "-" }
