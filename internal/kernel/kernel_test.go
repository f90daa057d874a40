package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A bench hands out seeded buffers. Each lies between fences of NaN, which a kernel that reads too far
// spreads to its results, and one that writes too far breaks.
type bench struct {
	*rand.Rand
	fenced [][]float64
	other  []float64 // results that are not such buffers
}

const fence = 3 * Lanes

func newBench(seed int) *bench { return &bench{Rand: rand.New(rand.NewPCG(uint64(seed), 1))} }

func (b *bench) between(low, high float64, n int) []float64 {
	whole := slices.Repeat([]float64{math.NaN()}, n+2*fence)
	b.fenced = append(b.fenced, whole)
	for i := range n {
		whole[fence+i] = low + (high-low)*b.Float64()
	}
	return whole[fence:][:n:n]
}

func (b *bench) any(n int) []float64   { return b.between(-2, 2, n) }
func (b *bench) zeros(n int) []float64 { return b.between(0, 0, n) }

// sprinkle replaces about a fifth of x.
func (b *bench) sprinkle(x []float64, with float64) []float64 {
	for i := range x {
		if b.IntN(5) == 0 {
			x[i] = with
		}
	}
	return x
}

// codes include the missing one, -1.
func (b *bench) codes(symbols, n int) []int32 {
	codes := make([]int32, n)
	for i := range codes {
		codes[i] = int32(b.IntN(symbols+1) - 1)
	}
	return codes
}

func keep[T int32 | uint32 | int64](b *bench, results []T) {
	for _, v := range results {
		b.other = append(b.other, float64(v))
	}
}

func streams[T any](each func() []T) (first *[Lanes]*T, all [][]T) {
	first = new([Lanes]*T)
	for l := range first {
		all = append(all, each())
		first[l] = &all[l][0]
	}
	return first, all
}

func same(t *testing.T, what string, got, want []float64) {
	t.Helper()
	for i, w := range want {
		if g := got[i]; g != w && !(math.IsNaN(g) && math.IsNaN(w)) && (math.IsInf(w, 0) || !(math.Abs(g-w) <= 1e-12*max(1, math.Abs(w)))) {
			t.Fatalf("%s: value %d is %v, want %v", what, i, g, w)
		}
	}
}

func onEveryAssemblyPath(t *testing.T, test func(t *testing.T, path Path)) {
	defer func(active Path) { Active = active }(Active)
	for _, path := range Supported()[1:] {
		t.Run(path.String(), func(t *testing.T) { test(t, path) })
	}
}

// Each of these calls a kernel on some rows, with n states and d columns. Tiles of observations are one value wider than d.
var tileKernels = map[string]func(b *bench, rows, n, d int){
	"Propagate": func(b *bench, rows, n, _ int) { Propagate(b.any(rows*Lanes), b.any(n), b.any(rows*Lanes*n), rows) },
	"PropagateMax": func(b *bench, _, n, _ int) {
		out := b.any(Rows(n) * Lanes)
		PropagateMax(out, b.sprinkle(b.any(n), math.Inf(-1)), b.sprinkle(b.any(len(out)*n), math.Inf(-1)), Rows(n))
		clear(out[n:]) // padding
	},
	"Exp": func(b *bench, rows, n, _ int) {
		tile := b.sprinkle(b.between(-900, 50, rows*Lanes*n), math.Inf(-1))
		Exp(tile, b.any(rows*Lanes), n)
		for i, v := range tile { // so that small results are compared by their ratio
			tile[i] = math.Log(v)
		}
	},
	"Split": func(b *bench, rows, n, _ int) {
		tile, exponents := b.sprinkle(b.between(-1e4, 50, rows*Lanes*n), math.Inf(-1)), b.any(rows*Lanes*n)
		Split(tile, exponents)
		for i, e := range exponents {
			if math.IsInf(e, -1) && !math.IsNaN(tile[i]) { // any mantissa serves for zero
				tile[i] = 1
			}
		}
	},
	"Log": func(b *bench, rows, _, _ int) {
		Log(b.sprinkle(b.sprinkle(b.between(0.1, 9, rows*Lanes), 1e-307), 1e300))
	},
	"MaxOverRows": func(b *bench, rows, n, _ int) {
		MaxOverRows(b.any(rows*Lanes), b.any(n), b.any(rows*Lanes*n), []int{n / 2, n - 1}, (*[Lanes]float64)(b.any(Lanes)), rows)
	},
	"AddRun": func(b *bench, rows, n, _ int) {
		AddRun(b.any(rows*Lanes*n), b.sprinkle(b.any(rows*Lanes), math.NaN()), n)
	},
	"SubtractDeviances": func(b *bench, rows, n, _ int) {
		SubtractDeviances(b.any(rows*Lanes*n), b.between(1, 2, rows*Lanes*3), b.between(1, 2, 2*n), rows, n)
	},
	"LogTails": func(b *bench, rows, _, _ int) {
		LogTails(b.any(rows*Lanes), b.sprinkle(b.any(rows*Lanes), 1e200), (*[2]float64)(b.any(2)))
	},
	"TailSums": func(b *bench, rows, _, _ int) {
		TailSums((*[5]float64)(b.any(5)), b.sprinkle(b.any(rows*Lanes), -1e200), b.any(rows*Lanes), (*[2]float64)(b.any(2)))
	},
	"Softmax":    func(b *bench, rows, n, _ int) { Softmax(b.between(-700, 9, rows*Lanes*n), n) },
	"LogSoftmax": func(b *bench, rows, n, _ int) { LogSoftmax(b.sprinkle(b.any(rows*Lanes*n), -2000), n) },
	"Outer": func(b *bench, rows, n, _ int) {
		Outer(b.any(rows*Lanes*n*n), b.any(rows*Lanes*n), b.any(rows*Lanes*n), n)
	},
	"OuterTimes": func(b *bench, rows, n, _ int) {
		OuterTimes(b.any(rows*Lanes*n*n), b.any(rows*Lanes*n), b.any(rows*Lanes*n), b.any(rows*Lanes*n*n), n)
	},
	"Curvature": func(b *bench, rows, n, _ int) {
		Curvature(b.any(rows*Lanes*CurvatureSize(n)), b.any(rows*Lanes*n), b.any(rows*Lanes*n), n)
	},
	"AddShifted": func(b *bench, rows, n, _ int) {
		AddShifted(b.any(rows*Lanes*n), b.sprinkle(b.any(rows*Lanes*n), math.Inf(-1)), b.any(rows*Lanes), n)
	},
	"Divide": func(b *bench, rows, n, _ int) {
		Divide(b.any(rows*Lanes*n), b.any(rows*Lanes*n), b.between(0.1, 9, rows*Lanes), n)
	},
	"NonFinite": func(b *bench, rows, n, d int) {
		x := b.any(rows * Lanes * n)
		x[b.IntN(len(x))] = []float64{1, math.NaN(), math.Inf(-1)}[d%3]
		NonFinite(&b.zeros(1)[0], x)
	},
	"OutOfRange": func(b *bench, rows, n, d int) {
		x := b.sprinkle(b.sprinkle(b.any(rows*Lanes*n), math.NaN()), 1)
		OutOfRange(&b.zeros(1)[0], x, &[3]float64{-1.5, 1, float64(d % 2)}, rows, n)
	},
	"DiagonalAcross": func(b *bench, _, _, d int) {
		DiagonalAcross((*[Lanes]float64)(b.any(Lanes)), b.any(d), b.any((3*d+1)*Lanes))
	},
	"StepAcross": func(b *bench, _, n, _ int) {
		n, own := 1+n%Lanes, newBench(n) // whose padding is no result
		positive := func(n int) []float64 { return own.between(0.1, 1, n*Lanes) }
		p := &Pass{States: n, Scratch: own.any(Lanes), Predicted: positive(1), Moves: positive(n), Belief: positive(1), Posterior: positive(1), Shift: positive(1), Mass: positive(1)}
		p.Scale[0] = 2
		StepAcross(p, &own.any(1)[0])
		b.other = slices.Concat(p.Predicted[:n], p.Posterior[:n], p.Shift[:1], p.Mass[:1], p.Low[:1])
	},
	"MulSum": func(b *bench, rows, _, _ int) {
		MulSum(b.any(rows*Lanes), b.any(rows*Lanes), b.any(rows*Lanes), &b.any(1)[0], &b.any(1)[0])
	},
	"AddMax": func(b *bench, rows, _, _ int) {
		AddMax(b.sprinkle(b.any(rows*Lanes), math.Inf(-1)), b.any(rows*Lanes), (*[Lanes]float64)(b.any(Lanes)))
	},
	"Spread": func(b *bench, _, n, _ int) { Spread(b.any(n*Lanes), b.any(n)) },
	"Interleave": func(b *bench, _, n, _ int) {
		first, _ := streams(func() []float64 { return b.any(n + 1) })
		Interleave(b.any((n+1)*Lanes), first, n+1)
	},
	"Deinterleave": func(b *bench, _, n, _ int) {
		first, _ := streams(func() []float64 { return b.any(n + 1) })
		Deinterleave(b.any((n+1)*Lanes), first, n+1)
	},
	"InterleaveCodes": func(b *bench, _, n, _ int) {
		first, _ := streams(func() []int32 { return b.codes(99, n+3) })
		tile := b.codes(99, (n+3)*Lanes+fence)
		InterleaveCodes(tile[:(n+3)*Lanes], first, n+3)
		keep(b, tile)
	},
	"DeinterleaveCodes": func(b *bench, _, n, _ int) {
		first, all := streams(func() []int32 { return b.codes(99, n+3+fence) })
		tile := make([]int64, (n+3)*Lanes)
		for i := range tile {
			tile[i] = b.Int64N(1e6)
		}
		DeinterleaveCodes(tile, first, n+3)
		keep(b, slices.Concat(all...))
	},
	"Highest": func(b *bench, rows, n, _ int) {
		var out [2 * Lanes]uint32
		Highest(&out, append(b.codes(n, rows*2*Lanes-1), -7))
		keep(b, out[:])
	},
	"Lookup": func(b *bench, rows, n, d int) {
		Lookup(b.any(rows*Lanes*n), b.any(TableSize(d, n)), b.codes(d, rows*Lanes), d, n)
	},
	"Pick": func(b *bench, rows, n, d int) {
		Pick(b.any(rows*Lanes*n), b.any(n*pickEntries), b.codes(d, rows*Lanes), n)
	},
	"Table": func(b *bench, rows, n, d int) {
		table := NewTable(b.any(TableSize(d+3, n)), d+3, n) // which only picks from at most 15
		table.Fill(b.any(rows*Lanes*n), b.codes(d+3, rows*Lanes))
	},
	"Tally": func(b *bench, rows, n, d int) {
		table := b.any(TableSize(d, n))
		Tally(b.any(rows*Lanes*n), table, b.codes(d, rows*Lanes), d, n)
		table[len(table)-1] = 0 // padding
	},
	"Linear": func(b *bench, rows, n, d int) {
		Linear(b.any(rows*Lanes*n), b.any(rows*Lanes*d), b.any(Rows(n)*Lanes*d), rows, d, n)
	},
	"Dot": func(b *bench, rows, n, d int) {
		Dot(b.any(d*(n+2)), b.any(rows*Lanes*(d+1)), b.any(rows*Lanes*(n+2)), rows, d, n, d+1, n+2)
	},
	"Diagonal": func(b *bench, rows, n, d int) {
		Diagonal(b.any(rows*Lanes*n), b.any(rows*Lanes*(d+1)), b.any(Rows(n)*Lanes*(3*d+1)), rows, d+1, d, n)
	},
	"DiagonalGaps": func(b *bench, rows, n, d int) {
		DiagonalGaps(b.any(rows*Lanes*n), b.sprinkle(b.any(rows*Lanes*(d+1)), math.NaN()), b.any(Rows(n)*Lanes*(3*d+1)), rows, d+1, d, n)
	},
	"Moments": func(b *bench, rows, n, d int) {
		Moments(b.any(3*d*n), b.any(rows*Lanes*(d+1)), b.any(rows*Lanes*n), b.any(d*n), rows, d+1, d, n)
	},
	"MomentsGaps": func(b *bench, rows, n, d int) {
		MomentsGaps(b.any(3*d*n), b.sprinkle(b.any(rows*Lanes*(d+1)), math.NaN()), b.any(rows*Lanes*n), b.any(d*n), rows, d+1, d, n)
	},
	"Quadratic": func(b *bench, rows, n, d int) {
		whiten := b.zeros(Rows(d) * Lanes * d)
		for j := range d {
			for i := range j + 1 {
				whiten[At(j, d)+i*Lanes] = b.NormFloat64()
			}
		}
		Quadratic(b.any(rows*Lanes*n), b.any(rows*Lanes*(d+1)), b.any(d), whiten, &b.any(1)[0], rows, d+1, n)
	},
	"Centre": func(b *bench, rows, n, d int) {
		size := rows * Lanes * (d + 1)
		Centre(b.any(size), b.any(size), b.any(size), b.any(rows*Lanes*n), b.any(d), rows, d+1, n)
	},
}

func TestTileKernelsMatchTheirPlainTwins(t *testing.T) {
	onEveryAssemblyPath(t, func(t *testing.T, path Path) {
		for name, call := range tileKernels {
			t.Run(name, func(t *testing.T) {
				for trial := range 19 * 5 {
					rows, n, d := []int{1, 2, 3, 5, 11}[trial%5], 1+trial%19, 1+trial%13
					run := func(on Path) []float64 {
						b := newBench(trial)
						Active = on
						call(b, rows, n, d)
						return slices.Concat(append(b.fenced, b.other)...)
					}
					same(t, fmt.Sprint(rows, " rows, ", n, " states, ", d, " columns"), run(path), run(Portable))
				}
			})
		}
	})
}

func TestPowersOfTwo(t *testing.T) {
	mantissa, exponent := Widen(3 * math.SmallestNonzeroFloat64)
	got := []float64{mantissa, exponent, Rescaler(12), Power(10), Power(-1022), Power(-1023), Power(math.NaN())}
	if want := []float64{1.5, -1073, 0.125, 1024, 0x1p-1022, 0, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestScalarExp(t *testing.T) {
	for v := -645.0; v < 709; v += 0.0137 {
		if ratio := exp(v) / math.Exp(v); math.Abs(ratio-1) > 1e-15 {
			t.Fatalf("exp(%v) is off by the ratio %v", v, ratio)
		}
	}
	same(t, "ends", []float64{exp(0), exp(math.Inf(-1)), exp(math.NaN())}, []float64{1, 0, math.NaN()})
}
