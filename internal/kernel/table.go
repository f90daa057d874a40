package kernel

// TableSize is the length of a table of n values for each symbol. One more row serves every code
// that is not a symbol's, and one more value lets the kernels work in pairs.
func TableSize(symbols, n int) int { return (symbols+1)*n + 1 }

func entry(table []float64, code int32, symbols, n int) []float64 {
	return table[int(min(uint(code), uint(symbols)))*n:][:n]
}

// lookupPlain gives each cell the row of table that its code selects.
func lookupPlain(tile, table []float64, codes []int32, symbols, n int) {
	for c, code := range codes {
		cell := tile[At(c, n):]
		for j, v := range entry(table, code, symbols, n) {
			cell[j*Lanes] = v
		}
	}
}

// tallyPlain adds each cell's values to the row of table that its code selects.
func tallyPlain(tile, table []float64, codes []int32, symbols, n int) {
	for c, code := range codes {
		cell, sums := tile[At(c, n):], entry(table, code, symbols, n)
		for j := range sums {
			sums[j] += cell[j*Lanes]
		}
	}
}

// pickEntries is how many values two rows of lanes hold.
const pickEntries = 2 * Lanes

// pickPlain gives each cell, for each of n states, the one of its entries that the code's lowest bits select.
func pickPlain(tile, table []float64, codes []int32, n int) {
	for c, code := range codes {
		for j := range n {
			tile[At(c, n)+j*Lanes] = table[j*pickEntries+int(code)&(pickEntries-1)]
		}
	}
}

// A Table gives each cell the n values of its symbol.
type Table struct {
	values, byState []float64 // the second only for symbols so few that registers hold a state's values
	symbols, n      int
}

// NewTable keeps values, which are laid out as TableSize says.
func NewTable(values []float64, symbols, n int) Table {
	t := Table{values: values, symbols: symbols, n: n}
	if Active == AVX512 && symbols < pickEntries {
		t.byState = Aligned(n * pickEntries)
		for code := range pickEntries {
			for j, v := range entry(values, int32(code), symbols, n) {
				t.byState[j*pickEntries+code] = v
			}
		}
	}
	return t
}

// Fill writes a tile. A code is a symbol's, their count, or -1.
func (t *Table) Fill(tile []float64, codes []int32) {
	tile = tile[:len(codes)*t.n]
	if t.byState != nil {
		Pick(tile, t.byState, codes, t.n)
	} else {
		Lookup(tile, t.values, codes, t.symbols, t.n)
	}
}
