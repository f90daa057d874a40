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

// blocks cuts text into pieces that can be parsed apart.
type blocks struct {
	in   io.Reader
	live bool // hand over what has arrived, and do not wait for a full piece
	line int  // at which rest begins
	rest []byte
	err  error // from in

	spell timeline.Speller
}

// fill reads until rest has size bytes. From a pipe it reads once.
func (b *blocks) fill(size int) {
	const pipeful = 64 << 10
	if b.live {
		size = len(b.rest) + min(max(size-len(b.rest), 1), pipeful)
	}
	if cap(b.rest) < size && (!b.live || cap(b.rest)-len(b.rest) < pipeful/4) {
		b.rest = slices.Grow(b.rest, size-len(b.rest))
	}
	for b.err == nil && len(b.rest) < size {
		var n int
		n, b.err = b.in.Read(b.rest[len(b.rest):min(size, cap(b.rest))])
		b.rest = b.rest[:len(b.rest)+n]
		if b.live && n > 0 {
			return
		}
	}
}

// next returns about size bytes and their first line. whole says how much of some text is whole
// records. After the last piece the error is io.EOF.
func (b *blocks) next(size int, whole func([]byte) int) (piece []byte, line int, err error) {
	if !b.live {
		b.fill(size)
	}
	for checked := 0; ; b.fill(max(size, 2*len(b.rest))) {
		end := 0
		if errors.Is(b.err, io.EOF) {
			end = len(b.rest)
		} else if len(b.rest) < 1<<16 || len(b.rest) > 2*checked || bytes.IndexByte(b.rest[max(checked, len(b.rest)-1<<16):], '\n') >= 0 {
			end, checked = whole(b.rest), len(b.rest)
		}
		switch {
		case end > 0:
			piece, line = b.rest[:end:end], b.line
			b.rest, b.line = b.rest[end:], line+bytes.Count(piece, newline)
			return piece, line, nil
		case b.err != nil:
			return nil, b.line, b.err
		case len(b.rest) >= MaxLine:
			return nil, b.line, &LineError{Line: b.line, Reason: fmt.Sprintf(
				"goes on for %d MB, which is the limit; is a quote left open? If quotes are plain text, give %s", MaxLine>>20, b.spell.Set(quotesOption, "none"))}
		}
	}
}

// peek gives the next piece without using it up. Unless it may wait, it asks a pipe for nothing.
func (b *blocks) peek(wait bool, whole func([]byte) int) []byte {
	if wait || !b.live {
		live := b.live
		b.live = false
		b.fill(firstPiece)
		b.live = live
	}
	if b.err != nil {
		return b.rest
	}
	return b.rest[:whole(b.rest)]
}

// peekUntil reads on until the whole lines so far are enough, or there can be no more.
func (b *blocks) peekUntil(enough func(lines []byte) bool) {
	for !enough(b.peek(false, wholeLines)) && b.err == nil && len(b.rest) < MaxLine {
		b.fill(max(firstPiece, 2*len(b.rest)))
	}
}

// unread puts back the end of the last piece, which begins at that line.
func (b *blocks) unread(text []byte, line int) { b.rest, b.line = slices.Concat(text, b.rest), line }

var newline = []byte("\n")

func wholeLines(text []byte) int { return bytes.LastIndexByte(text, '\n') + 1 }

// each yields work for every piece, and last a chunk with the error, if it is not the end of the text.
func (b *blocks) each(size int, whole func([]byte) int, work func(piece []byte, line int) func() *Chunk) func(func(func() *Chunk) bool) {
	return func(yield func(func() *Chunk) bool) {
		for {
			piece, line, err := b.next(size, whole)
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(done(&Chunk{err: err}))
				}
				return
			}
			if !yield(work(piece, line)) {
				return
			}
		}
	}
}

// done is work that was done already.
func done(chunk *Chunk) func() *Chunk { return func() *Chunk { return chunk } }

// amended adds a last step to the work on each chunk that has rows.
func amended(work iter.Seq[func() *Chunk], amend func(*Chunk)) iter.Seq[func() *Chunk] {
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
