package dataset

import (
	"fmt"

	"github.com/trellis-hmm/trellis/timeline"
)

// Options say how to read a file. The zero value suits most.
type Options struct {
	// Tokens, "chars" or "words", reads text with one sequence a line, as the column "token".
	Tokens string
	// Sheet names the sheet of a workbook.
	Sheet string
	// Lengths is the path of a .npy array with the steps in each sequence of another.
	Lengths string
	// Missing lists further spellings of a missing value, such as -999.
	Missing []string
	// Expected names columns that the caller will ask for. They help to find the header and the sheet.
	Expected []string

	// These settle what a file leaves in doubt.
	Separator  string // "comma", "tab", "semicolon", "pipe" or "space"
	Quotes     string // "strict" if a quote at the start of a cell always opens it, or "none" if quotes are text
	Decimal    string // "point" or "comma"
	HeaderLine int    // from 1, or [NoHeader]
	UnitsRow   bool   // the row below the header is no step
	EmptyRows  string // "missing" or "skip"
	Totals     string // "skip" or "keep" a last row that begins with Total
	Symbols    string // "exact", or "fold" to ignore case and padding

	// Join reads several files as one table, so that a sequence goes on from one to the next.
	Join bool

	// Spell, if set, writes the options that errors and warnings name. By default they name the fields of Go.
	// It serves [Selection.Time] too, unless that has its own.
	Spell timeline.Speller

	Warn    func(string) // if set, is told of anything that is left out
	Threads int          // 0 means all

	jsonKeys   []string // of all the parts of a table in JSON Lines
	typedCells bool     // only text has quotes; see typed_cells.go
}

// An OptionError reports an option that does not suit the data, or one that they need.
type OptionError string

func (e OptionError) Error() string { return string(e) }

// NoHeader is the HeaderLine of a table without one. Its columns are named 0, 1 and so on.
const NoHeader = -1

func (o *Options) warn(text string) {
	if o.Warn != nil {
		o.Warn(text)
	}
}

// These are the options that messages name.
var (
	decimalOption   = timeline.Option{Name: "decimal", Field: "Options.Decimal"}
	emptyRowsOption = timeline.Option{Name: "empty-rows", Field: "Options.EmptyRows"}
	headerOption    = timeline.Option{Name: "header", Field: "Options.HeaderLine", Literal: headerLiteral}
	joinOption      = timeline.Option{Name: "join", Field: "Options.Join"}
	lengthsOption   = timeline.Option{Name: "lengths", Field: "Options.Lengths"}
	missingOption   = timeline.Option{Name: "missing", Field: "Options.Missing", Literal: listLiteral}
	quotesOption    = timeline.Option{Name: "quotes", Field: "Options.Quotes"}
	separatorOption = timeline.Option{Name: "separator", Field: "Options.Separator"}
	sheetOption     = timeline.Option{Name: "sheet", Field: "Options.Sheet"}
	symbolsOption   = timeline.Option{Name: "symbols", Field: "Options.Symbols"}
	totalsOption    = timeline.Option{Name: "totals", Field: "Options.Totals"}
	unitsRowOption  = timeline.Option{Name: "units-row", Field: "Options.UnitsRow"}

	sequenceOption     = timeline.Option{Name: "sequence", Field: "Selection.Sequence"}
	lostSequenceOption = timeline.Option{Name: "sequence", Field: "Selection.LostSequence"}
	binSizeOption      = timeline.Option{Name: "bin-size", Field: "Positions.BinSize"}
	chromosomeOption   = timeline.Option{Name: "chromosome", Field: "Positions.Chromosome"}

	trackOption         = timeline.Option{Name: "track", Field: "Layout.Track"}
	segmentsOption      = timeline.Option{Name: "segments", Field: `Layout.Positions and the one column "state"`}
	probabilitiesOption = timeline.Option{Name: "probabilities", Field: `Layout.Positions and columns whose names begin with "p_"`}
)

func headerLiteral(line string) string {
	if line == "none" {
		return "NoHeader"
	}
	return line
}

func listLiteral(item string) string { return fmt.Sprintf("[]string{%q}", item) }

// sayWhich ends a message about a doubt with the two values of the option that settles it.
func sayWhich(spell timeline.Speller, option timeline.Option, one, other string) string {
	return fmt.Sprintf("; say which with %s or %s", spell.Set(option, one), spell.Set(option, other))
}
