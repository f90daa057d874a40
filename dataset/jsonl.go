package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/trellis-hmm/trellis/series"
)

// jsonLines reads one object a line. The keys in its first piece are its columns.
type jsonLines struct {
	Options
	text    *pieceReader
	names   []string
	index   map[string]int
	lateKey sync.Once
}

func openJSONLines(text *pieceReader, o Options) (*jsonLines, error) {
	o.typedCells = true
	j := &jsonLines{Options: o, text: text, index: map[string]int{}}
	for _, name := range o.jsonKeys {
		j.index[name] = len(j.names)
		j.names = append(j.names, name)
	}
	var held []byte // objects without keys are rows too
	for len(held) == 0 || len(j.names) == 0 {
		piece, line, err := text.next(firstPiece, wholeLines)
		switch {
		case errors.Is(err, io.EOF) && isBlank(held, '\n'):
			return nil, errNoRows
		case errors.Is(err, io.EOF) || len(held) > MaxLine:
			return nil, errors.New("the objects have no keys")
		case err != nil:
			return nil, err
		}
		for text := range bytes.Lines(piece) {
			if object, fault := parseObject(text, line); fault == nil {
				j.addKeys(object)
			} else if len(j.names) == 0 {
				return nil, fault
			}
			line++
		}
		held = append(held, piece...)
	}
	text.unread(held, 1)
	return j, nil
}

// addKeys takes an object's keys, in their order.
func (j *jsonLines) addKeys(object gjson.Result) {
	for key := range object.ForEach {
		if _, known := j.index[key.Str]; !known {
			name := strings.Clone(key.Str)
			j.index[name] = len(j.names)
			j.names = append(j.names, name)
		}
	}
}

var stringOrNaN = pattern(`"(\\.|[^"\\])*"|NaN`)

// withoutNaN puts null for the bare NaN that Python writes.
func withoutNaN(object []byte) []byte {
	if !bytes.Contains(object, []byte("NaN")) {
		return object
	}
	return stringOrNaN().ReplaceAllFunc(object, func(found []byte) []byte {
		if found[0] == '"' {
			return found
		}
		return []byte("null")
	})
}

// parseObject gives a result that does not exist for a blank line. It shares the text's memory.
func parseObject(text []byte, line int) (object gjson.Result, fault *LineError) {
	text = bytes.TrimSpace(text)
	if len(text) == 0 {
		return object, nil
	}
	const form = "; JSON Lines has one object in { } on each line, and nothing else"
	if text[0] != '{' {
		return object, &LineError{Line: line, Reason: "begins with " + series.Quote(string(text[:min(len(text), 12)])) + form}
	}
	text = withoutNaN(text)
	if !json.Valid(text) {
		return object, &LineError{Line: line, Reason: fmt.Sprint("is not valid JSON: ", json.Unmarshal(text, new(json.RawMessage)), form)}
	}
	return gjson.Parse(view(text)), nil
}

// appendJSONCell gives a value as a cell of a table, in which text has quotes.
func appendJSONCell(out []byte, value gjson.Result) []byte {
	switch value.Type {
	case gjson.Null:
		return out
	case gjson.JSON:
		return appendQuoted(out, value.Raw)
	case gjson.String:
		if strings.Contains(value.Raw, `\`) {
			return appendQuoted(out, value.Str)
		}
	}
	return append(out, value.Raw...)
}

func (j *jsonLines) columns() []string { return j.names }
func (j *jsonLines) header() []string  { return j.names }

func (j *jsonLines) numeric(column int) bool {
	var sample [][]string
	for text := range bytes.Lines(j.text.peek(true, wholeLines)) {
		object, _ := parseObject(text, 0)
		for key, value := range object.ForEach {
			if key.Str == j.names[column] {
				sample = append(sample, []string{string(unquote(appendJSONCell(nil, value)))})
			}
		}
	}
	return mostlyNumbers(sample, 0)
}

func (j *jsonLines) chunks(s Selection) (iter.Seq[func() *Chunk], error) {
	p, err := newPlan(s, j.names, j.Options)
	return j.text.each(s.ChunkBytes, wholeLines, func(piece []byte, line int) func() *Chunk {
		return func() *Chunk { return j.parse(p, piece, line) }
	}), err
}

func (j *jsonLines) parse(p *plan, piece []byte, line int) *Chunk {
	b := p.builder(0)
	cells := make([][]byte, len(j.names))
	line--
	texts := make([]byte, 0, len(piece))
	for text := range bytes.Lines(piece) {
		line++
		object, fault := parseObject(text, line)
		if !object.Exists() && fault == nil {
			continue
		}
		clear(cells)
		for key, value := range object.ForEach {
			if column, known := j.index[key.Str]; known {
				used := len(texts)
				texts = appendJSONCell(texts, value)
				cells[column] = texts[used:len(texts):len(texts)]
			} else if p.Echo {
				j.lateKey.Do(func() {
					j.warn(fmt.Sprintf("line %d: the key %s is not in the first lines, and is left out", line, series.Quote(key.Str)))
				})
			}
		}
		if !b.record(cells, nil, line, fault) {
			break
		}
	}
	return &b.Chunk
}
