package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A part is one file to read.
type part struct {
	path     string
	table    string // names the files in which a sequence goes on
	keys     []key  // from the folders above it
	inFolder bool
	loose    bool // in a folder, but not named as the part of a table is
}

// A key is a column that has one value throughout a file.
type key struct{ column, value string }

// PartFiles lists the files that [OpenAll] would read in those of the paths that are folders.
func PartFiles(paths []string) (files []string) {
	for _, path := range paths {
		parts, _ := partsOf(path) // opening it reports the fault
		for _, p := range parts {
			if p.inFolder {
				files = append(files, p.path)
			}
		}
	}
	return files
}

func listParts(paths []string, o Options) (parts []part, err error) {
	for _, path := range paths {
		found, err := partsOf(path)
		if err != nil {
			return nil, err
		}
		parts = append(parts, found...)
	}
	switch {
	case len(parts) == 0:
		return nil, errors.New("there is no file to read")
	case o.Join && len(parts) == 1 && !parts[0].inFolder:
		return nil, OptionError(o.Spell.Name(joinOption) + " needs several files, or a folder")
	}
	seen := map[string]bool{}
	for i, p := range parts {
		if seen[filepath.Clean(p.path)] {
			return nil, errors.New("a data file is named twice; give each once")
		}
		seen[filepath.Clean(p.path)] = true
		if o.Join {
			parts[i].table, parts[i].loose = "", false
		}
	}
	return parts, nil
}

func partsOf(path string) ([]part, error) {
	if path == "-" {
		return []part{{path: path, table: standardInput}}, nil
	}
	if !isFolder(path) {
		return []part{{path: path, table: path}}, nil
	}
	parts, err := partsBelow(path, filepath.Clean(path), nil)
	if err == nil && len(parts) == 0 {
		return nil, fmt.Errorf("%s: the folder has no data files", path)
	}
	return parts, err
}

// isFolder leaves it to whoever opens a path to report what is wrong with it.
func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func partsBelow(folder, table string, keys []key) (parts []part, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return compareNames(a.Name(), b.Name()) })
	for _, entry := range entries {
		name := entry.Name()
		path := filepath.Join(folder, name)
		switch {
		case name == "_delta_log" || name == ".hoodie":
			return nil, fmt.Errorf("%s: only its log tells which of this table's files are current; export it as plain Parquet", folder)
		case strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "="):
		case isFolder(path):
			below, err := partsBelow(path, table, withKey(keys, name))
			if err != nil {
				return nil, err
			}
			parts = append(parts, below...)
		default:
			parts = append(parts, part{path: path, table: table, keys: keys, inFolder: true, loose: !partName().MatchString(name)})
		}
	}
	return parts, nil
}

// partName matches what Spark, Arrow and Dask call the parts of one table.
var partName = pattern(`^part[-.](\d|[mr]-\d)`)

var sparkPartName = pattern(`^part-\d+-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func (p part) isFromSpark() bool { return sparkPartName().MatchString(filepath.Base(p.path)) }

// emptyRows says what an empty row of a table is. Spark writes one for a row of nulls, and never as spacing.
func (p part) emptyRows(given string) string {
	if given == "" && p.isFromSpark() {
		return "missing"
	}
	return given
}

// withKey adds the key of a folder that is named column=value.
func withKey(keys []key, folder string) []key {
	const null = "__HIVE_DEFAULT_PARTITION__"
	column, value, isKey := strings.Cut(folder, "=")
	if !isKey {
		return keys
	}
	if value == null {
		value = ""
	}
	return append(slices.Clip(keys), key{unescaped(column), unescaped(value)})
}

// unescaped leaves a name alone whose % is no escape.
func unescaped(name string) string {
	plain, err := url.PathUnescape(name)
	if err != nil {
		return name
	}
	return plain
}

var digitRuns = pattern(`\d+`)

// compareNames orders numbers by their size, so that month=2 comes before month=10.
func compareNames(a, b string) int {
	padded := func(name string) string {
		return digitRuns().ReplaceAllStringFunc(name, func(digits string) string { return fmt.Sprintf("%020s", digits) })
	}
	return cmp.Or(cmp.Compare(keyNumber(a), keyNumber(b)), strings.Compare(padded(a), padded(b)))
}

// keyNumber is the value of a folder such as depth=-2.5. Other names come after all of those.
func keyNumber(name string) float64 {
	_, value, _ := strings.Cut(name, "=")
	x, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return math.Inf(1)
	}
	return x
}

func (t *table) isEmpty() bool {
	text := t.text.peek(false, wholeLines)
	hasMissingSteps := len(text) > 0 && t.EmptyRows == "missing"
	return errors.Is(t.text.err, io.EOF) && isBlank(text, t.separator) && !hasMissingSteps
}

func (f *parquetFile) isEmpty() bool { return f.file.NumRows() == 0 }

// keysOfParts gathers the columns of a table in JSON Lines, since Spark leaves out each key that is null.
// A fault in a part is reported when its turn comes.
func keysOfParts(parts []part, o Options) (names []string) {
	for _, p := range parts {
		isOfATable := p.inFolder || o.Join
		if !isOfATable || !slices.Contains(jsonExtensions, extension(p.path)) {
			continue
		}
		info, err := os.Stat(p.path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		s, err := openSource(p, Options{jsonKeys: names})
		if err != nil {
			continue
		}
		if lines, isJSON := s.own.(*jsonLines); isJSON {
			names = lines.names
		}
		_ = s.close() // it was only read
	}
	return names
}
