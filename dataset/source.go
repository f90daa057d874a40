package dataset

import (
	"bufio"
	"bytes"
	"encoding/binary"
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
	jsonExtensions  = []string{".jsonl", ".ndjson", ".json"}
	fastaExtensions = []string{".fa", ".fasta", ".fna", ".faa", ".ffn", ".fas"}
)

const standardInput = "standard input"

// A source is one open file.
type source struct {
	format        // with the keys of its folders
	own    format // without them
	part
	name string
	file *os.File
	copy spill.File // for random access to a pipe or a compressed file
	live bool
	// first is the number of rows in the files before it.
	first int
}

func openSource(p part, o Options) (*source, error) {
	s := &source{part: p, name: standardInput, file: os.Stdin}
	if p.path != "-" {
		var err error
		s.file, err = os.Open(p.path)
		if err != nil {
			return nil, err
		}
		s.name = p.path
	}
	info, err := s.file.Stat()
	s.live = err != nil || !info.Mode().IsRegular()
	err = catchingPanics(func() error { return s.openFormat(o) })
	if err == nil {
		err = s.check(o)
	}
	if err != nil {
		return nil, errors.Join(s.named(err), s.close())
	}
	return s, nil
}

func (s *source) close() error { return errors.Join(s.file.Close(), s.copy.Close()) }

// forget frees the buffers of a file that has been read, since a folder can have thousands.
func (s *source) forget() {
	s.format = nil
	if _, placesFaults := s.own.(placer); !placesFaults {
		s.own = nil
	}
}

// typed reports whether the file is anything but a table in text.
func (s *source) typed() bool {
	_, plain := s.own.(*table)
	return !plain
}

// isEmpty reports whether the file is known to have no rows, before they are read.
func (s *source) isEmpty() bool {
	f, canTell := s.own.(interface{ isEmpty() bool })
	return canTell && f.isEmpty()
}

func (s *source) check(o Options) error {
	_, isArray := s.own.(*array)
	_, isWorkbook := s.own.(*sheet)
	_, isTrack := s.own.(*bed)
	_, isCorpus := s.own.(*conllu)
	switch {
	case len(s.columns()) > MaxColumns:
		return errTooWide
	case len(s.own.columns()) == 0:
		return errNoRows
	case o.Lengths != "" && !isArray:
		return fmt.Errorf("%s is for a .npy array; in a table, name the column with %s", o.Spell.Name(lengthsOption), o.Spell.Name(sequenceOption))
	case o.Sheet != "" && !isWorkbook:
		return errors.New(o.Spell.Name(sheetOption) + " is for an .xlsx workbook, and this is none")
	case o.Quotes != "" && s.typed():
		return OptionError(o.Spell.Name(quotesOption) + " is for a table in text, and this is none")
	case (isTrack || isCorpus) && (o.UnitsRow || o.EmptyRows != "" || o.Totals != ""):
		return OptionError(fmt.Sprintf("%s, %s and %s are for tables, and not for BED, bedGraph or CoNLL-U",
			o.Spell.Name(unitsRowOption), o.Spell.Name(emptyRowsOption), o.Spell.Name(totalsOption)))
	}
	return nil
}

var errTooWide = fmt.Errorf("the file has more than %d columns, which is the limit; each step must be a row", MaxColumns)

// catchingPanics turns a panic into an error. The libraries for binary formats panic on some damaged files.
func catchingPanics(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the file is damaged: %v", cause)
		}
	}()
	return read()
}

// firstRead gives the bytes that are there after one read, since a pipe must not be asked for more.
func firstRead(in *bufio.Reader) ([]byte, error) {
	if _, err := in.Peek(1); errors.Is(err, io.EOF) {
		return nil, errNoRows
	} else if err != nil {
		return nil, err
	}
	return in.Peek(in.Buffered())
}

func (s *source) openFormat(o Options) error {
	in := bufio.NewReader(s.file)
	start, err := firstRead(in)
	if err != nil {
		return err
	}
	unpacked, err := files.Decompress(in, start)
	if err == nil && unpacked != nil {
		in = bufio.NewReader(unpacked)
		start, err = firstRead(in)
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
	case isArrayArchive(start):
		err = errors.New("the file is a .npz archive of arrays; unzip it, and give the .npy file that holds the data")
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		f, err = openWorkbook(whole, o)
	case bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
		err = errors.New("the file is an .xls workbook, or one with a password; save it as a plain .xlsx")
	default:
		if start[0] >= 0xef { // Only these bytes can begin a byte order mark.
			in = bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
		}
		f, err = s.openText(in, o)
	}
	if err == nil {
		s.own = f
		s.format = withKeys(f, s.keys, o)
	}
	return err
}

// isArrayArchive reports whether a file is a zip archive whose first entry is a .npy array.
func isArrayArchive(start []byte) bool {
	const nameLengthAt, nameAt = 26, 30
	if len(start) < nameAt || !bytes.HasPrefix(start, []byte("PK\x03\x04")) {
		return false
	}
	end := nameAt + int(binary.LittleEndian.Uint16(start[nameLengthAt:]))
	return end <= len(start) && bytes.HasSuffix(start[:end], []byte(".npy"))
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
	start, err := firstRead(in)
	if err != nil {
		return nil, err
	}
	o.EmptyRows = s.emptyRows(o.EmptyRows)
	text := &pieceReader{in: in, live: s.live, line: 1, spell: o.Spell}
	kind := extension(s.name)
	if bytes.Contains(start[:len(start)-1], []byte("\r")) && !bytes.Contains(start, newline) {
		text.in = returnsAsNewlines{in}
	}
	if s.isFromSpark() && kind == ".csv" && o.Quotes == "" {
		text = &pieceReader{in: &withoutBackslashes{text: text}, live: s.live, line: 1, spell: o.Spell}
	}
	switch {
	case o.Tokens != "":
		return &tokens{text, o}, nil
	case start[0] == '>' || slices.Contains(fastaExtensions, kind):
		return &fasta{text: text, spell: o.Spell, used: map[string]int{}, decided: kind == ".faa"}, nil
	case bytes.HasPrefix(start, []byte(`{"`)) || bytes.HasPrefix(start, []byte(`{ `)) || slices.Contains(jsonExtensions, kind):
		return openJSONLines(text, o)
	case o.HeaderLine != 0 || o.Separator != "": // these say that it is a table
		return openTable(text, o)
	}
	lines := readFirstLines(text)
	switch {
	case isCoNLLU(lines, kind):
		return &conllu{Options: o, text: text}, nil
	case isBED(lines, kind):
		return openBED(text, lines, kind, o)
	case isChromHMM(text, lines, s.name):
		return openChromHMM(text, lines, s.name, o)
	}
	return openTable(text, o)
}

// extension is a path's, in lower case and under any compression.
func extension(path string) string {
	path = strings.ToLower(path)
	path = strings.TrimSuffix(path, ".gz")
	path = strings.TrimSuffix(path, ".zst")
	return filepath.Ext(path)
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

// A placer is a format that has no lines, and says where a fault is in its own way.
type placer interface{ place(line int) string }

func (s *source) place(line int) string {
	if f, ok := s.own.(placer); ok {
		return f.place(line)
	}
	return fmt.Sprint("line ", line)
}

// hasOwnSequences reports whether the file has its own sequences, whose names are the first cell of an echo.
func (s *source) hasOwnSequences() bool { return len(s.header()) > len(s.columns()) }
