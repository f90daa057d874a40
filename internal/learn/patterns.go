package learn

import (
	"math"
	"slices"
	"sync"
	"unsafe"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/kernel"
	"github.com/trellis-hmm/trellis/series"
)

// patterned is a source whose rows repeat, as those of small counts and of marks do. Its E-step works the
// emissions out once for each distinct row, or pattern, and runs the recursions over a table of them.
type patterned struct {
	Source
	codes    Memory // one column, with each row's pattern
	patterns *series.Batch
	rows     *engine.Rows // of the patterns
	counts   []float64    // of each pattern
}

const mostPatterns = 1 << 14

// withPatterns returns a patterned source where that pays, and otherwise the source itself.
func withPatterns(source Source, like *engine.Model, steps int) (Source, error) {
	const fewestRepeats, mostSteps = 12, 1 << 25
	_, isTable := like.Blocks[0].(emission.Table)
	hasOwnTable := isTable && len(like.Blocks) == 1
	annotated := like.Labelled || like.Weighted || len(like.Moves.Fields()) > 0
	if hasOwnTable || annotated || source.UnseenSteps() > 0 || steps > mostSteps || steps < 50*fewestRepeats {
		return source, nil
	}
	s := &patterned{Source: source, patterns: like.Schema.Empty()}
	found, err := s.findPatterns(min(mostPatterns, steps/fewestRepeats))
	if !found {
		return source, err
	}
	s.rows = engine.NewRows(s.patterns, upTo[int32](len(s.counts)))
	return s, nil
}

// findPatterns codes the rows, unless they have more patterns than the most.
func (s *patterned) findPatterns(most int) (found bool, err error) {
	known := map[string]int32{}
	var key []byte
	var names []string
	var pieces [][]int32
	err = s.Each(func(data *series.Batch) error {
		begin := 0
		for i, end := range data.Ends(nil) {
			var piece []int32
			for t := begin; t < end; t++ {
				numbers, codes := rowOf(data, t)
				key = append(append(key[:0], bytesOf(numbers)...), bytesOf(codes)...)
				code, isKnown := known[string(key)]
				if !isKnown && len(known) == most {
					return errEnough
				}
				if !isKnown {
					code = int32(len(known))
					known[string(key)] = code
					s.patterns.Append(data.Slice(t, t+1))
					s.counts = append(s.counts, 0)
				}
				s.counts[code]++
				piece = append(piece, code)
			}
			names, pieces = append(names, data.Name(i)), append(pieces, piece)
			begin = end
		}
		return nil
	})
	if err == errEnough { //nolint:errorlint // it is the visitor's own
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if len(pieces) > s.Sequences() {
		pieces = joinedByName(names, pieces)
	}
	codes := (&series.Schema{Symbols: patternField(len(known))}).Empty()
	codes.Symbols.Codes = slices.Concat(pieces...)
	for _, piece := range pieces {
		codes.Lengths = append(codes.Lengths, len(piece))
	}
	s.codes.Data = codes
	return true, nil
}

func bytesOf[T float64 | int32](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// joinedByName makes whole sequences of their pieces.
func joinedByName(names []string, pieces [][]int32) (sequences [][]int32) {
	places := map[string]int{}
	for i, name := range names {
		place, seen := places[name]
		if seen {
			sequences[place] = append(sequences[place], pieces[i]...)
		} else {
			places[name] = len(sequences)
			sequences = append(sequences, pieces[i])
		}
	}
	return sequences
}

// unnamedSymbols stand for the patterns, of which the engine needs only the number.
var unnamedSymbols = sync.OnceValue(func() []string { return make([]string, mostPatterns) })

func patternField(patterns int) []series.Field {
	return []series.Field{{Name: "pattern", Symbols: unnamedSymbols()[:patterns]}}
}

// A patternTable is a model's emissions as one block over the patterns. It has what a query needs of a block.
type patternTable struct {
	emission.Block
	patterns, states  int
	logs, likelihoods kernel.Table
}

func (b *patternTable) Fields() []series.Field                       { return patternField(b.patterns) }
func (b *patternTable) LogDensities(t *emission.Tile, out []float64) { b.logs.Fill(out, t.Codes[0]) }
func (b *patternTable) StatsSize() int                               { return kernel.TableSize(b.patterns, b.states) }

func (b *patternTable) Likelihoods(t *emission.Tile, out []float64) {
	b.likelihoods.Fill(out, t.Codes[0])
}

func (b *patternTable) Accumulate(t *emission.Tile, weights, stats []float64) {
	kernel.Tally(weights, stats, t.Codes[0], b.patterns, b.states)
}

var rowScratches = sync.Pool{New: func() any { return &engine.RowScratch{} }}

// tabulated gives a model of the codes, and what its log-likelihood lacks of m's.
func (s *patterned) tabulated(m *engine.Model) (table *engine.Model, constant float64) {
	scratch, _ := rowScratches.Get().(*engine.RowScratch)
	defer rowScratches.Put(scratch)
	tile, shifts := kernel.Aligned(s.rows.Cells()*m.States), kernel.Aligned(s.rows.Cells())
	s.rows.LogDensities(m, scratch, tile, shifts)
	block := &patternTable{patterns: s.rows.Count, states: m.States}
	block.logs = tableOf(tile, s.rows.Count, m.States)
	constant = floats.Dot(s.counts, shifts[:len(s.counts)])

	clear(shifts)
	kernel.Exp(tile, shifts, m.States)
	for pattern, shift := range shifts[:len(s.counts)] { // blocks may favour different states, and then none has a log of 0
		for j := 0; shift != 0 && j < m.States; j++ {
			tile[kernel.At(pattern, m.States)+j*kernel.Lanes] *= math.Exp(shift)
		}
	}
	block.likelihoods = tableOf(tile, s.rows.Count, m.States)
	table = engine.NewModel(m.Start, m.Moves, []emission.Block{block})
	table.End = m.End
	return table, constant
}

func tableOf(tile []float64, patterns, states int) kernel.Table {
	values := make([]float64, kernel.TableSize(patterns, states))
	for pattern := range patterns {
		for j := range states {
			values[pattern*states+j] = tile[kernel.At(pattern, states)+j*kernel.Lanes]
		}
	}
	return kernel.NewTable(values, patterns, states)
}

// accumulate adds the patterns to a model's statistics, with a weight for each pattern and state.
func (s *patterned) accumulate(m *engine.Model, weights []float64, stats engine.Stats) {
	scratch, _ := rowScratches.Get().(*engine.RowScratch)
	defer rowScratches.Put(scratch)
	tile := kernel.Aligned(s.rows.Cells() * m.States)
	for pattern := range s.rows.Count {
		for j := range m.States {
			tile[kernel.At(pattern, m.States)+j*kernel.Lanes] = weights[pattern*m.States+j]
		}
	}
	s.rows.Accumulate(m, scratch, tile, stats)
}

// Expect implements Source.
func (s *patterned) Expect(runner *engine.Runner, m *engine.Model, request Request) (Expectation, error) {
	table, constant := s.tabulated(m)
	expected, err := s.codes.Expect(runner, table, Request{})
	if err != nil || !isFinite(constant) { // only the rows themselves can say what is wrong
		return s.Source.Expect(runner, m, request)
	}
	m = request.gatherer(m)
	stats := make(engine.Stats, m.StatsSize())
	_, _, weights := table.Split(expected.Stats)
	copy(stats, expected.Stats[:len(expected.Stats)-len(weights)])
	s.accumulate(m, weights, stats)
	return Expectation{m, stats, expected.LogLik + constant}, nil
}
