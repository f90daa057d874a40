package trellis

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

// Save writes the model file, with numbers that read back exactly.
func (m *Model) Save(w io.Writer) error {
	s := m.Spec()
	file := modelFile{Format, s.States, s.Start, s.Transition, s.Edges, s.Covariates, s.Effects, s.End, nil, s.Sequence, s.Timing.Column, s.Timing, s.Fit}
	file.Timing.Column = "" // so that a timing with nothing else is left out
	for _, spec := range s.Emissions {
		fields, err := json.Marshal(spec)
		if err != nil {
			return err
		}
		name, _ := json.Marshal(spec.Family())
		file.Emissions = append(file.Emissions, fmt.Appendf(nil, `{"family":%s,%s`, name, fields[1:]))
	}
	text, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	_, err = w.Write(foldLeaves(text))
	return err
}

// foldLeaves puts each innermost list, and each edge, on one line, so that a matrix looks like one.
func foldLeaves(indented []byte) []byte {
	var out []byte
	lines := bytes.Split(indented, []byte("\n"))
	opens := func(line []byte) bool {
		return bytes.HasSuffix(line, []byte("[")) || bytes.HasSuffix(line, []byte("{"))
	}
	closes := func(line []byte) bool { return bytes.ContainsAny(bytes.TrimSpace(line)[:1], "]}") }
	for i := 0; i < len(lines); i++ {
		out = append(out, lines[i]...)
		end := i + 1
		for opens(lines[i]) && !opens(lines[end]) && !closes(lines[end]) {
			end++
		}
		if opens(lines[i]) && !opens(lines[end]) && !bytes.Contains(lines[i], []byte(`": {`)) {
			for k, line := range lines[i+1 : end+1] {
				if k > 0 && i+1+k < end {
					out = append(out, ' ')
				}
				out = append(out, bytes.TrimSpace(line)...)
			}
			i = end
		}
		out = append(out, '\n')
	}
	return out
}
