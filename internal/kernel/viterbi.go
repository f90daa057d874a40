package kernel

import "math"

// viterbi is Viterbi's recursion, in logs:
//
//	δ[t](j) = b[t](j) + maxᵢ δ[t-1](i) + a[t](i, j)
//
// It overwrites each cell's b with its δ, less the best δ of the step before. It keeps no
// back-pointers: Trace finds the one that it needs.
func (p *Pass) viterbi(a moves) {
	n := p.States
	delta, predicted := p.Belief[:n], p.Predicted[:n]
	for t := p.From; t < p.To; t++ {
		if p.Marks[t] > 0 {
			copy(predicted, p.Start)
		} else {
			a.maxOverOrigins(p, t, p.Predicted, delta)
			for j := range predicted {
				predicted[j] -= p.Best[0]
			}
		}
		b := p.Density[At(t, n):]
		best, taken := p.addLogs(delta, predicted, b, ViterbiFloor)
		for j := range delta {
			b[j*Lanes] = delta[j]
		}
		p.account(t, best+taken)
		p.Best[0] = best
	}
}

func viterbiPlain(p *Pass) {
	p.byRows(false, func(p *Pass) { p.viterbi(dense{}) }, (*Pass).viterbiTransposed)
}

func viterbiSparsePlain(p *Pass)  { p.viterbi(sparse{}) }
func viterbiVaryingPlain(p *Pass) { p.viterbi(varying{}) }

// tracePlain walks back over Viterbi's scores, and writes the Path. Ties go to the lowest state.
func tracePlain(p *Pass) {
	n, state := p.States, int(p.Next[0])
	marks, path, tile, arrivals := p.Marks[:p.To], p.Path[:p.To], p.Density, p.Arrivals
	for c := p.To - 1; c >= p.From; c-- {
		if marks[c] > 0 {
			state = n
		}
		at, into := At(c, n), state*n
		best := tile[at] + arrivals[into]
		state = 0
		for i := 1; i < n; i++ {
			if v := tile[at+i*Lanes] + arrivals[into+i]; v > best {
				state, best = i, v
			}
		}
		path[c] = int64(state)
	}
	p.Next[0] = int64(state)
}

// pointersPlain sets byte j of each cell's Path to 8 times the state that Trace would pick if state j
// came next. It takes whole rows of any Width, and at most eight states.
func pointersPlain(p *Pass) {
	one := Pass{States: p.States, Marks: p.Marks, Path: p.Path, Density: p.Density, Arrivals: p.Arrivals}
	for c := p.From; c < p.To; c++ {
		word := int64(0)
		for j := range p.States {
			one.From, one.To, one.Next[0] = c, c+1, int64(j)
			tracePlain(&one)
			word |= 8 * p.Path[c] << (8 * j)
		}
		p.Path[c] = word
	}
}

// TraceAlone is Trace for a lone chain, and for a small model takes a whole tile. With few states it is
// faster to find every way back, eight steps at a time, than to find only the one that is needed.
func TraceAlone(p *Pass) {
	if p.States < 2 || p.States > mostPointers[Active] {
		p.byRows(true, tracePlain, (*Pass).traceTransposed)
		return
	}
	path, shift := p.Path[:p.To], 8*p.Next[0]
	p.To = Rows(p.To) * Lanes
	Pointers(p)
	for c := len(path) - 1; c >= 0; c-- {
		shift = path[c] >> (shift & 63) // one instruction, which is all that the next step waits for
		path[c] = shift >> 3 & 7
	}
	p.Next[0] = path[0]
}

// mostPointers is the most states for which a path has Pointers in assembly.
var mostPointers = [...]int{AVX2: 4, AVX512: 5, NEON: 0}

// TraceSparse is Trace over edges, for any Width.
func TraceSparse(p *Pass) {
	for t := p.To - 1; t >= p.From; t-- {
		scores, lane, state := p.Density[At(t, p.States):], t&(p.Width-1), 0
		if p.Marks[t] > 0 {
			for i := range p.States {
				if scores[i*Lanes] > scores[state*Lanes] {
					state = i
				}
			}
		} else {
			state, _ = bestEdge(p.edgesInto(int(p.Next[lane])), scores, Lanes)
		}
		p.Path[t], p.Next[lane] = int64(state), int64(state)
	}
}

// TraceVarying is Trace over Varying, for any Width.
func TraceVarying(p *Pass) {
	n := p.States
	for t := p.To - 1; t >= p.From; t-- {
		scores, onward := p.Density[At(t, n):], p.Onward[t&(p.Width-1):]
		state, best := 0, math.Inf(-1)
		for i := range n {
			score := scores[i*Lanes]
			if p.Marks[t] == 0 {
				score += onward[i*p.Width]
			}
			if score > best {
				state, best = i, score
			}
		}
		p.Path[t] = int64(state)
		into := p.varyingAt(t)[state*Lanes:]
		for i := range n {
			onward[i*p.Width] = into[i*n*Lanes]
		}
	}
}
