package engine

import "github.com/trellis-hmm/trellis/internal/kernel"

// deliver copies the cells that the lanes own, from a tile of steps from to to, into the query's Probs.
func (w *worker) deliver(tile []float64, from, to int) {
	n := w.Model.States
	if l := &w.lanes[0]; w.width == 1 && n > 2 { // each whole row of a lone chain is eight short streams
		for first, last := l.owned(from, to); first == 0 && last >= kernel.Lanes; last -= kernel.Lanes {
			var streams [kernel.Lanes]*float64
			for c, out := 0, w.Probs[(l.begin+from)*n:][:kernel.Lanes*n]; c < kernel.Lanes; c++ {
				streams[c] = &out[c*n]
			}
			kernel.Deinterleave(tile[:kernel.Lanes*n], &streams, n)
			tile, from = tile[kernel.Lanes*n:], from+kernel.Lanes
			if from == to {
				return
			}
		}
	}
	scatter(w, tile, w.Probs, &w.spare, n, from, to, func(first int, streams [kernel.Lanes]*float64, count int) {
		kernel.Deinterleave(tile[first*n*kernel.Lanes:], &streams, count)
	})
}

func (w *worker) deliverPath(from, to int) {
	if l := &w.lanes[0]; w.width == 1 {
		first, last := l.owned(from, to)
		out := w.Path[l.begin+from+first:][:last-first]
		for t, state := range w.pass.Path[first:last] {
			out[t] = int32(state)
		}
		return
	}
	scatter(w, w.pass.Path, w.Path, &w.spareStates, 1, from, to, func(first int, streams [kernel.Lanes]*int32, count int) {
		kernel.DeinterleaveCodes(w.pass.Path[first*kernel.Lanes:], &streams, count)
	})
}

// scatter has bulk copy the steps that every busy lane owns, where an idle one writes to spare, and
// copies the rest one by one.
func scatter[In float64 | int64, Out float64 | int32](w *worker, tile []In, out []Out, spare *[]Out, n, from, to int, bulk func(int, [kernel.Lanes]*Out, int)) {
	const fewest = 4
	first, last := 0, to-from
	for i := range w.width {
		if a, b := w.lanes[i].owned(from, to); a < b {
			first, last = max(first, a), min(last, b)
		}
	}
	count := (last - first) * n
	if w.width == 1 || count < fewest {
		first, last, count = to-from, to-from, 0
	}
	*spare = resize(*spare, count)
	var streams [kernel.Lanes]*Out
	for i := range w.width {
		a, b := w.lanes[i].owned(from, to)
		own := out[(w.lanes[i].begin+from)*n:]
		if count > 0 {
			streams[i] = &(*spare)[0]
			if a < b {
				streams[i] = &own[first*n : last*n][0]
			}
		}
		for _, steps := range [2][2]int{{a, min(b, first)}, {max(a, last), b}} {
			for j := range n {
				for t, values := steps[0], tile[j*kernel.Lanes:]; t < steps[1]; t++ {
					own[t*n+j] = Out(values[kernel.At(t*w.width+i, n)])
				}
			}
		}
	}
	if count > 0 {
		bulk(first, streams, count)
	}
}
