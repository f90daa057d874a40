package explain

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// A document is text or Markdown in the making. Nothing that it is given becomes markup.
type document struct {
	bytes.Buffer
	markdown bool
}

// WriteText writes the lesson for a terminal.
func (l *Lesson) WriteText(w io.Writer) error { return l.write(w, &document{}) }

// WriteMarkdown writes the lesson as Markdown, with pipe tables.
func (l *Lesson) WriteMarkdown(w io.Writer) error { return l.write(w, &document{markdown: true}) }

func (l *Lesson) write(w io.Writer, d *document) error {
	for _, section := range []func(*document){l.introduce, l.forward, l.filtering, l.backward, l.smoothing, l.viterbi, l.baumWelch} {
		section(d)
	}
	_, err := w.Write(d.Bytes()[1:]) // each part begins with an empty line
	return err
}

// visible keeps a name from breaking a line, or steering the terminal.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return utf8.RuneError
	}, text)
}

var markup = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, ">", `\>`, "|", `\|`, "&", `\&`,
	"~", `\~`, "$", `\$`, "@", `\@`, "://", `\://`, "www.", `www\.`,
)

func (d *document) escaped(text string) string {
	if d.markdown {
		return markup.Replace(visible(text))
	}
	return visible(text)
}

func (d *document) heading(text string) {
	if d.markdown {
		fmt.Fprintf(&d.Buffer, "\n## %s\n", text)
	} else {
		fmt.Fprintf(&d.Buffer, "\n%s\n%s\n", text, strings.Repeat("=", len(text)))
	}
}

// say adds a paragraph, which must begin with words of ours.
func (d *document) say(format string, args ...any) {
	fmt.Fprintf(&d.Buffer, "\n%s\n", d.escaped(fmt.Sprintf(format, args...)))
}

// sums adds indented lines, which Markdown takes literally.
func (d *document) sums(lines ...string) {
	if len(lines) > 0 {
		fmt.Fprintf(&d.Buffer, "\n    %s\n", strings.Join(each(lines, visible), "\n    "))
	}
}

// table lines up rows, of which the first is the header.
func (d *document) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for r, row := range rows {
		rows[r] = each(row, d.escaped)
		for c, cell := range rows[r] {
			widths[c] = max(widths[c], columnsOf(cell))
		}
	}
	left, between, right := "    ", "  ", ""
	if d.markdown {
		left, between, right = "| ", " | ", " |"
	}
	d.WriteString("\n")
	for r, row := range rows {
		for c, cell := range row {
			row[c] += strings.Repeat(" ", widths[c]-columnsOf(cell))
		}
		d.WriteString(strings.TrimRight(left+strings.Join(row, between)+right, " ") + "\n")
		if r == 0 && d.markdown {
			d.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
}

// columnsOf is the room that text takes in a terminal.
func columnsOf(text string) (columns int) {
	for _, r := range text {
		kind := width.LookupRune(r).Kind()
		if kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns += 2
		} else if !unicode.Is(unicode.Mn, r) {
			columns++
		}
	}
	return columns
}
