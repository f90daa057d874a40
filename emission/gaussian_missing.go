package emission

import (
	"bytes"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

// patterns groups a tile's incomplete cells by which of their values are missing. With the observed
// columns put first, one Cholesky factor for each group gives both their density and the
// distribution of the rest given them.
type patterns struct {
	d          int
	absent     []byte // cell × column
	incomplete []int
	current    pattern
}

// A pattern is one such group, under one normal distribution.
type pattern struct {
	cells    []int
	order    []int // the columns, observed ones first
	observed int
	mean     []float64
	root     []float64 // of the covariance in that order
	peak     float64   // of the observed columns
	z        []float64
}

func (ps *patterns) of(cell int) []byte { return ps.absent[cell*ps.d:][:ps.d] }

func (ps *patterns) find(t *Tile, d int) {
	ps.d = d
	ps.absent = ps.absent[:0]
	ps.incomplete = ps.incomplete[:0]
	if !t.Gaps {
		return
	}
	for cell := range t.Cells() {
		for i := range d {
			var flag byte
			if math.IsNaN(t.Number(cell, i)) {
				flag = 1
			}
			ps.absent = append(ps.absent, flag)
		}
		if bytes.IndexByte(ps.of(cell), 1) >= 0 {
			ps.incomplete = append(ps.incomplete, cell)
		}
	}
	slices.SortStableFunc(ps.incomplete, func(a, b int) int { return bytes.Compare(ps.of(a), ps.of(b)) })
}

func (ps *patterns) each(g *normal) iter.Seq[*pattern] {
	return func(yield func(*pattern) bool) {
		rest := ps.incomplete
		for len(rest) > 0 {
			ps.take(g, rest)
			rest = rest[len(ps.current.cells):]
			if !yield(&ps.current) {
				return
			}
		}
	}
}

// take makes the first group among cells the current one.
func (ps *patterns) take(g *normal, cells []int) {
	p := &ps.current
	absent := ps.of(cells[0])
	same := 1
	for same < len(cells) && bytes.Equal(ps.of(cells[same]), absent) {
		same++
	}
	p.cells = cells[:same]
	p.mean = g.mean
	p.order = p.order[:0]
	p.root = p.root[:0]
	for flag := range byte(2) {
		p.observed = len(p.order)
		for i, a := range absent {
			if a == flag {
				p.order = append(p.order, i)
			}
		}
	}
	for _, r := range p.order {
		for _, c := range p.order {
			p.root = append(p.root, g.cov[r*ps.d+c])
		}
	}
	factor(p.root, ps.d) // a reordering of a matrix that newNormal found well clear of singular
	p.peak = logPeak(p.root, p.observed, ps.d)
}

// whitened is a cell's observed values as independent standard normals.
func (p *pattern) whitened(t *Tile, cell int) []float64 {
	p.z = p.z[:0]
	for _, i := range p.order[:p.observed] {
		p.z = append(p.z, t.Number(cell, i)-p.mean[i])
	}
	blas64.Trsv(blas.Trans, upper(p.root, p.observed, len(p.order)), blas64.Vector{N: p.observed, Inc: 1, Data: p.z})
	return p.z
}

// complete puts expected values in the gaps that kernel.Centre left as NaN, and adds their remaining
// covariance to sums. A cell with no value at all says nothing, and gets no weight.
func (p *pattern) complete(t *Tile, gaps, weighted, sums []float64) {
	d := len(p.order)
	total := 0.0
	for _, cell := range p.cells {
		z := p.whitened(t, cell)
		weight := &weighted[t.At(cell, 0, d+1)]
		if p.observed == 0 {
			*weight = 0
		}
		total += *weight
		for m := p.observed; m < d; m++ {
			gap := 0.0
			at := t.At(cell, p.order[m]+1, d+1)
			for o, v := range z {
				gap += p.root[o*d+m] * v
			}
			gaps[at] = gap
			weighted[at] = gap * *weight
		}
	}
	for r := p.observed; r < d; r++ {
		for c := p.observed; c <= r; c++ {
			for k := p.observed; k <= c; k++ {
				sums[(p.order[r]+1)*(d+1)+p.order[c]+1] += total * p.root[k*d+r] * p.root[k*d+c]
			}
		}
	}
}
