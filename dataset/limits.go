package dataset

import "github.com/trellis-hmm/trellis/internal/parallel"

// The limits on a file. Each is far above real use, and bounds what a wrong file can cost.
const (
	// MaxLine is the longest line of a table or a text, in bytes.
	MaxLine = 64 << 20
	// MaxColumns is the most columns of a file.
	MaxColumns = 100_000
	// MaxSymbols is the most different symbols that one column may add to an alphabet.
	MaxSymbols = 1 << 20
	// MaxCells is the most rows × columns of a worksheet, whose empty cells cost the file nothing.
	MaxCells = 50_000_000
	// MaxUnpacked is the most bytes of an unpacked workbook.
	MaxUnpacked = 1 << 30
	// MaxBinSize is the most bases of a bin.
	MaxBinSize = 1 << 30
)

// inFlight is how many chunks are parsed or formatted side by side. Each holds megabytes, and more would
// only wait for the one thread that reads or writes.
func inFlight(threads int) int { return min(parallel.Threads(threads), 8) }
