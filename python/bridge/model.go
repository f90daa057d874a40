package main

import (
	"bytes"
	"io"
	"reflect"
	"strings"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/files"
	"github.com/trellis-hmm/trellis/series"
)

func kept(m *trellis.Model, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return keep(m), nil
}

func load(c *call) (any, error) {
	text, err := files.Unpacked(bytes.NewReader(c.arrays[0]))
	if err != nil {
		return nil, &trellis.ModelError{Field: "the file", Reason: "cannot be unpacked: " + err.Error()}
	}
	return kept(trellis.Load(text))
}

// writeFile takes a path and its content, and writes as the command's -o does.
func writeFile(c *call) (any, error) {
	path, content := string(c.arrays[0]), c.arrays[1]
	return nil, files.Replace(path, func(w io.Writer) error {
		return files.Compress(w, path, func(w io.Writer) error {
			_, err := w.Write(content)
			return err
		})
	})
}

func save(m *trellis.Model, _ *call) (any, error) {
	var text strings.Builder
	err := m.Save(&text)
	return text.String(), err
}

type column struct {
	Name    string   `json:"name"`
	Symbols []string `json:"symbols"`
	Given   bool     `json:"given"`
}

func columnsOf(fields []series.Field) []column {
	columns := []column{}
	for _, f := range fields {
		columns = append(columns, column{f.Name, f.Symbols, f.Given})
	}
	return columns
}

// describe gives what Python needs to prepare data for a model, and to name its results.
func describe(m *trellis.Model, _ *call) (any, error) {
	schema := m.Schema()
	return map[string]any{
		"states": m.States(), "sequence": m.SequenceColumn(), "summary": m.Summary(), "time": m.Timing().Column, "every": m.Timing().Every,
		"numbers": columnsOf(schema.Numbers), "symbols": columnsOf(schema.Symbols), "residuals": m.ResidualColumns(),
	}, nil
}

// familyOptions names the options that belong to a block.
func familyOptions(*call) (any, error) {
	var options []string
	for field := range reflect.TypeFor[emission.Options]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		options = append(options, name)
	}
	return options, nil
}

func longRun(m *trellis.Model, c *call) (any, error) {
	give(c, m.LongRunShares())
	give(c, m.ExpectedStays())
	return nil, nil
}
