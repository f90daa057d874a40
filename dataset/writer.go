package dataset

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/trellis-hmm/trellis/internal/files"
	"github.com/trellis-hmm/trellis/internal/parallel"
	"github.com/trellis-hmm/trellis/timeline"
)

// A Layout describes a table of results.
type Layout struct {
	Echoed  []string // the names of the input's own columns, which come first
	Columns []string // the names of ours
	Digits  int      // significant digits of numbers; 0 means as many as read back exactly
	Threads int      // 0 means all

	// Format is one of [Formats]. By default the extension of Path picks it, and otherwise it is CSV.
	Format string
	// Path is where the table goes, if anywhere. An ending of .gz or .zst compresses it.
	Path string
	// Typed says that the echo is not from a table in text, so we answer for the formulas in it.
	Typed bool
	// Positions, which BED and bedGraph need, are those of the [Selection] that the echo came from.
	// BED holds the runs of a lone column "state", and bedGraph those of the column that Track names.
	Positions *Positions
	Track     string
	// Abandoned, if set, is asked while a format that had to wait for all rows is written. Its error ends that.
	Abandoned func() error
	// Spell is as in [Options].
	Spell timeline.Speller
}

// Rows are some rows of a table of results.
type Rows struct {
	Count  int
	Echo   *Echo // nil if no columns are echoed
	Values []Values
	// Written, if set, is called once these rows are out. A format that is not text does not call it.
	Written func() error
}

// Values fill one or more neighbouring columns, row after row. Set Numbers, Counts, or Codes with Texts.
type Values struct {
	Numbers []float64 // NaN is an empty cell
	Counts  []int
	Codes   []int32 // into Texts
	Texts   []string
}

type tableWriter func(io.Writer, Layout, iter.Seq[Rows]) error

var writers = map[string]tableWriter{
	"csv": delimited(','), "tsv": delimited('\t'), "jsonl": writeJSONLines, "parquet": writeParquet,
	"npy": writeArray, "xlsx": writeWorkbook, "bed": writeBED, "bedgraph": writeBedGraph,
}

var otherEndings = map[string]string{"ndjson": "jsonl", "pq": "parquet", "bg": "bedgraph", "bdg": "bedgraph"}

// Formats lists the formats that [Write] knows.
func Formats() []string { return slices.Sorted(maps.Keys(writers)) }

// FormatOf gives the format of a table that goes to path, unless format names another.
func FormatOf(format, path string) string {
	ending := strings.TrimPrefix(extension(path), ".")
	ending = cmp.Or(otherEndings[ending], ending)
	if writers[ending] == nil {
		ending = "csv"
	}
	return cmp.Or(format, ending)
}

// Write writes a table. The formats in text write the rows as soon as they are ready. Without
// any rows it writes nothing.
func Write(w io.Writer, l Layout, results iter.Seq[Rows]) error {
	write := writers[FormatOf(l.Format, l.Path)]
	if write == nil {
		return fmt.Errorf("there is no format %q; choose from %s", l.Format, strings.Join(Formats(), ", "))
	}
	return files.Compress(w, l.Path, func(w io.Writer) error { return write(w, l, results) })
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// writePieces formats the rows on any core, and writes them in order after the header.
func writePieces(w io.Writer, header []byte, threads int, results iter.Seq[Rows], format func(out []byte, rows Rows) []byte) error {
	type formatted struct {
		text    *[]byte
		written func() error
	}
	intoBuffer := func(rows Rows) formatted {
		buffer, _ := buffers.Get().(*[]byte)
		*buffer = format((*buffer)[:0], rows)
		return formatted{buffer, rows.Written}
	}
	for piece := range parallel.Map(nil, inFlight(threads), results, intoBuffer) {
		if header != nil {
			*piece.text = append(header, *piece.text...)
			header = nil
		}
		_, err := w.Write(*piece.text)
		buffers.Put(piece.text)
		if err == nil && piece.written != nil {
			err = piece.written()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// names gives one of our columns a number where the input has its name already. For a format that
// finds columns by name, it does so among the input's own too.
func (l Layout) names(keyed bool) []string {
	names := slices.Concat(l.Echoed, l.Columns)
	taken := map[string]bool{}
	for i, name := range names {
		if keyed || i >= len(l.Echoed) {
			names[i] = unusedName(cmp.Or(name, "index"), func(name string) bool { return taken[name] })
		}
		taken[names[i]] = true
	}
	return names
}

func unusedName(stem string, taken func(string) bool) string {
	name := stem
	for k := 2; taken(name); k++ {
		name = stem + "_" + strconv.Itoa(k)
	}
	return name
}

// AppendNumber writes x in plain decimals where that is short, and nothing for NaN.
func AppendNumber(out []byte, x float64, digits int) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return out
	case digits > 0:
		return strconv.AppendFloat(out, x, 'g', digits, 64)
	case size != 0 && (size < 1e-4 || size >= 1e21):
		return strconv.AppendFloat(out, x, 'e', -1, 64)
	}
	return strconv.AppendFloat(out, x, 'f', -1, 64)
}
