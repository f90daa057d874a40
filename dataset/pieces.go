package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/trellis-hmm/trellis/timeline"
)

// A pieceReader cuts text into pieces that can be parsed apart.
type pieceReader struct {
	in   io.Reader
	live bool // hand over what has arrived, and do not wait for a full piece
	line int  // at which rest begins
	rest []byte
	err  error // from in

	spell timeline.Speller
}

// fill reads until rest has size bytes. From a pipe it reads once.
func (r *pieceReader) fill(size int) {
	const pipeful = 64 << 10
	if r.live {
		size = len(r.rest) + min(max(size-len(r.rest), 1), pipeful)
	}
	roomForARead := r.live && cap(r.rest)-len(r.rest) >= pipeful/4
	if cap(r.rest) < size && !roomForARead {
		r.rest = slices.Grow(r.rest, size-len(r.rest))
	}
	for r.err == nil && len(r.rest) < size {
		var n int
		n, r.err = r.in.Read(r.rest[len(r.rest):min(size, cap(r.rest))])
		r.rest = r.rest[:len(r.rest)+n]
		if r.live && n > 0 {
			return
		}
	}
}

// next returns about size bytes and their first line. whole says how much of some text is whole
// records. After the last piece the error is io.EOF.
func (r *pieceReader) next(size int, whole func([]byte) int) (piece []byte, line int, err error) {
	if !r.live {
		r.fill(size)
	}
	searched := 0
	for {
		end := 0
		if errors.Is(r.err, io.EOF) {
			end = len(r.rest)
		} else if r.worthSearching(searched) {
			end = whole(r.rest)
			searched = len(r.rest)
		}
		switch {
		case end > 0:
			piece, line = r.rest[:end:end], r.line
			r.rest = r.rest[end:]
			r.line += bytes.Count(piece, newline)
			return piece, line, nil
		case r.err != nil:
			return nil, r.line, r.err
		case len(r.rest) >= MaxLine:
			return nil, r.line, &LineError{Line: r.line, Reason: fmt.Sprintf(
				"goes on for %d MB, which is the limit; is a quote left open? If quotes are plain text, give %s", MaxLine>>20, r.spell.Set(quotesOption, "none"))}
		}
		r.fill(max(size, 2*len(r.rest)))
	}
}

// worthSearching reports whether to look again for the end of a record, after so many bytes had none.
// To search a very long line after each read from a pipe would take quadratic time.
func (r *pieceReader) worthSearching(searched int) bool {
	const short = 64 << 10
	if len(r.rest) < short || len(r.rest) > 2*searched {
		return true
	}
	latest := r.rest[max(searched, len(r.rest)-short):]
	return bytes.IndexByte(latest, '\n') >= 0
}

// peek gives the next piece without using it up. Unless it may wait, it asks a pipe for nothing.
func (r *pieceReader) peek(wait bool, whole func([]byte) int) []byte {
	if wait || !r.live {
		live := r.live
		r.live = false
		r.fill(firstPiece)
		r.live = live
	}
	if r.err != nil {
		return r.rest
	}
	return r.rest[:whole(r.rest)]
}

// peekUntil reads on until the whole lines so far are enough, or there can be no more.
func (r *pieceReader) peekUntil(enough func(lines []byte) bool) {
	for !enough(r.peek(false, wholeLines)) && r.err == nil && len(r.rest) < MaxLine {
		r.fill(max(firstPiece, 2*len(r.rest)))
	}
}

// unread puts back the end of the last piece, which begins at that line.
func (r *pieceReader) unread(text []byte, line int) {
	r.rest = slices.Concat(text, r.rest)
	r.line = line
}

var newline = []byte("\n")

func wholeLines(text []byte) int { return bytes.LastIndexByte(text, '\n') + 1 }

// each yields work for every piece, and last a chunk with the error, if it is not the end of the text.
func (r *pieceReader) each(size int, whole func([]byte) int, work func(piece []byte, line int) func() *Chunk) iter.Seq[func() *Chunk] {
	return func(yield func(func() *Chunk) bool) {
		for {
			piece, line, err := r.next(size, whole)
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(alreadyParsed(&Chunk{err: err}))
				}
				return
			}
			if !yield(work(piece, line)) {
				return
			}
		}
	}
}

// alreadyParsed wraps a finished chunk as work.
func alreadyParsed(chunk *Chunk) func() *Chunk { return func() *Chunk { return chunk } }

// withLastStep adds a last step to the work on each chunk that has rows.
func withLastStep(work iter.Seq[func() *Chunk], amend func(*Chunk)) iter.Seq[func() *Chunk] {
	return func(yield func(func() *Chunk) bool) {
		for parse := range work {
			both := func() *Chunk {
				chunk := parse()
				if chunk.hasRows() {
					amend(chunk)
				}
				return chunk
			}
			if !yield(both) {
				return
			}
		}
	}
}
