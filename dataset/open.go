package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trellis-hmm/trellis/internal/files"
	"github.com/trellis-hmm/trellis/internal/spill"
)

var (
	errNoRows       = errors.New("the file has no rows")
	fastaExtensions = []string{".fa", ".fasta", ".fna", ".faa", ".ffn", ".fas"}
)

// A source is one open file.
type source struct {
	format
	name string
	file *os.File
	copy spill.File // for random access to a pipe or a compressed file
	live bool
	// first is the number of rows in the files before it.
	first int
}

func openSource(path string, o Options) (*source, error) {
	s := &source{name: "standard input", file: os.Stdin}
	if path != "-" {
		var err error
		if s.file, err = os.Open(path); err != nil {
			return nil, err
		}
		s.name = path
	}
	info, err := s.file.Stat()
	s.live = err != nil || !info.Mode().IsRegular()
	if err = shielded(func() error { return s.openFormat(o) }); err == nil {
		err = s.check(o)
	}
	if err != nil {
		return nil, errors.Join(s.named(err), s.close())
	}
	return s, nil
}

func (s *source) close() error { return errors.Join(s.file.Close(), s.copy.Close()) }

func (s *source) check(o Options) error {
	_, isArray := s.format.(*array)
	_, isWorkbook := s.format.(*sheet)
	switch {
	case len(s.columns()) > MaxColumns:
		return errTooWide
	case len(s.columns()) == 0:
		return errNoRows
	case o.Lengths != "" && !isArray:
		return errors.New("--lengths is for a .npy array; in a table, name the column with --sequence")
	case o.Sheet != "" && !isWorkbook:
		return errors.New("--sheet is for an .xlsx workbook, and this is none")
	}
	return nil
}

var errTooWide = fmt.Errorf("the file has more than %d columns, which is the limit; each step must be a row", MaxColumns)

// shielded turns a panic into an error. The libraries for binary formats panic on some damaged files.
func shielded(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the file is damaged: %v", cause)
		}
	}()
	return read()
}

// arrived gives the bytes that are there after one read, since a pipe must not be asked for more.
func arrived(in *bufio.Reader) ([]byte, error) {
	if _, err := in.Peek(1); errors.Is(err, io.EOF) {
		return nil, errNoRows
	} else if err != nil {
		return nil, err
	}
	return in.Peek(in.Buffered())
}

func (s *source) openFormat(o Options) error {
	in := bufio.NewReader(s.file)
	start, err := arrived(in)
	if err != nil {
		return err
	}
	unpacked, err := files.Decompress(in, start)
	if err == nil && unpacked != nil {
		in = bufio.NewReader(unpacked)
		start, err = arrived(in)
	}
	if err != nil {
		return err
	}
	whole := func() (*io.SectionReader, error) { return s.randomAccess(in, unpacked != nil) }
	var f format
	switch {
	case bytes.HasPrefix(start, []byte("\x93NUMPY")):
		f, err = openArray(in, whole, o)
	case bytes.HasPrefix(start, []byte("PAR1\x15")):
		f, err = openParquet(whole, o)
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		f, err = openWorkbook(whole, o)
	case bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
		err = errors.New("the file is an .xls workbook, or one with a password; save it as a plain .xlsx")
	default:
		if start[0] >= 0xef {
			in = bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
		}
		f, err = s.openText(in, o)
	}
	if err == nil {
		s.format = f
	}
	return err
}

// randomAccess is for formats that cannot be read from start to end.
func (s *source) randomAccess(in io.Reader, compressed bool) (*io.SectionReader, error) {
	if info, err := s.file.Stat(); err == nil && !s.live && !compressed {
		return io.NewSectionReader(s.file, 0, info.Size()), nil
	}
	size, err := io.Copy(io.NewOffsetWriter(&s.copy, 0), in)
	return io.NewSectionReader(&s.copy, 0, size), err
}

func (s *source) openText(in *bufio.Reader, o Options) (format, error) {
	start, err := arrived(in)
	if err != nil {
		return nil, err
	}
	text, kind := &blocks{in: in, live: s.live, line: 1}, extension(s.name)
	if bytes.Contains(start[:len(start)-1], []byte("\r")) && !bytes.Contains(start, newline) {
		text.in = returnsAsNewlines{in}
	}
	switch {
	case o.Tokens != "":
		return &tokens{text, o}, nil
	case start[0] == '>' || slices.Contains(fastaExtensions, kind):
		return &fasta{text: text, used: map[string]int{}}, nil
	case bytes.HasPrefix(start, []byte(`{"`)) || bytes.HasPrefix(start, []byte(`{ `)) || slices.Contains([]string{".jsonl", ".ndjson", ".json"}, kind):
		return openJSONLines(text, o)
	}
	return openTable(text, o)
}

// extension is a path's, in lower case and under any compression.
func extension(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".zst"))
}

// returnsAsNewlines reads the line ends of Excel's "CSV (Macintosh)".
type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), newline))
	return n, err
}

// named adds the file to an error, and counts in rows where the file has no lines.
func (s *source) named(err error) error {
	if fault, ok := errors.AsType[*LineError](err); ok {
		fault.place = s.place(fault.Line)
	}
	return fmt.Errorf("%s: %w", s.name, err)
}

func (s *source) place(line int) string {
	if f, ok := s.format.(interface{ place(line int) string }); ok {
		return f.place(line)
	}
	return fmt.Sprint("line ", line)
}

// labelled reports whether the file has its own sequences, whose names are the first cell of an echo.
func (s *source) labelled() bool { return len(s.header()) > len(s.columns()) }
