package trellis

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

// Format names the layout of model files that this version reads and writes.
const Format = "trellis/1"

// The limits on a model file.
const (
	MaxModelBytes = 1 << 30
	MaxStates     = 1 << 20
)

type modelFile struct {
	Format     string             `json:"format"`
	States     []string           `json:"states"`
	Start      []float64          `json:"start"`
	Transition [][]float64        `json:"transition,omitempty"`
	Edges      []Edge             `json:"edges,omitempty"`
	Covariates []series.Covariate `json:"covariates,omitempty"`
	Effects    [][][]float64      `json:"effects,omitempty"`
	End        []string           `json:"end,omitempty"`
	Emissions  []json.RawMessage  `json:"emissions"`
	Sequence   string             `json:"sequence,omitempty"`
	Time       string             `json:"time,omitempty"`
	Timing     series.Timing      `json:"timing,omitzero"`
	Fit        *FitSummary        `json:"fit,omitempty"`
}

// Load reads a model file. A fault in it is a [ModelError].
func Load(r io.Reader) (*Model, error) {
	// Data that are given as the model by mistake can be huge, and their start is enough to refuse them.
	in := bufio.NewReader(r)
	most := MaxModelBytes + 1
	if start, _ := in.Peek(in.Size()); bytes.IndexByte(start, '{') < 0 && len(bytes.TrimSpace(start)) > 0 {
		most = in.Size()
	}
	text, err := io.ReadAll(io.LimitReader(in, int64(most)))
	switch {
	case err != nil:
		return nil, err
	case len(text) > MaxModelBytes:
		return nil, fault("the file", "is larger than %d MB, which is the limit for a model", MaxModelBytes>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, fault("the file", "is empty, and must be a model in JSON")
	}
	// The format comes first, because a later one explains any other fault.
	var head struct{ Format string }
	if err := json.Unmarshal(text, &head); err != nil {
		return nil, explainJSON(err, text)
	}
	if head.Format == "" {
		return nil, fault("format", `is missing; begin the model with "format": %q`, Format)
	}
	if head.Format != Format {
		return nil, fault("format", "is %s, and this version of Trellis reads %q; correct it, or upgrade for a later format", series.Quote(head.Format), Format)
	}
	if err := refuseAmbiguity(text); err != nil {
		return nil, err
	}
	var file modelFile
	if err := decodeStrictly(text, &file); err != nil {
		return nil, err
	}
	if len(file.States) > MaxStates {
		return nil, fault("states", "has %d names, and the limit is %d", len(file.States), MaxStates)
	}
	s := Spec{States: file.States, Start: file.Start, Transition: file.Transition, Edges: file.Edges, Sequence: file.Sequence, Fit: file.Fit}
	s.Timing = file.Timing
	s.Timing.Column = file.Time
	s.Covariates, s.Effects, s.End = file.Covariates, file.Effects, file.End
	if len(s.Covariates) > 0 && s.Effects == nil {
		return nil, fault("effects", "is missing, and covariates need it: a table like transition for each of their features")
	}
	for b, raw := range file.Emissions {
		spec, err := decodeBlock(raw)
		if err != nil {
			return nil, within(fmt.Sprintf("emissions[%d]", b), err)
		}
		s.Emissions = append(s.Emissions, spec)
	}
	return New(s)
}

func decodeBlock(raw []byte) (emission.Spec, error) {
	var fields map[string]json.RawMessage
	var name string
	if json.Unmarshal(raw, &fields) != nil || json.Unmarshal(fields["family"], &name) != nil {
		return nil, fault("family", "must be given, as one of %s", strings.Join(emission.Names(), ", "))
	}
	family, err := emission.Lookup(name)
	if err != nil {
		return nil, fault("family", "%v", err)
	}
	delete(fields, "family")
	raw, err = json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	spec := family.Empty()
	return spec, decodeStrictly(raw, spec)
}

func decodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fault(strings.Trim(name, `"`), "is not a known field; the fields here are %s", strings.Join(fieldNames(into), ", "))
	}
	return explainJSON(err, text)
}

func fieldNames(of any) []string {
	names := map[string]bool{}
	if t := reflect.Indirect(reflect.ValueOf(of)).Type(); t.Kind() == reflect.Struct {
		for _, f := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			names[name] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

func lineOf(text []byte, offset int) string {
	return fmt.Sprint("line ", 1+bytes.Count(text[:min(offset, len(text))], []byte("\n")))
}

func explainJSON(err error, text []byte) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fault(lineOf(text, int(syntax.Offset)), "is not valid JSON: %v%s", err, syntaxFix(text, int(syntax.Offset)-1))
	}
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || wrong.Field == "" {
		return fault("the file", "must be one JSON object with the fields of a model: %v", err)
	}
	wanted := map[reflect.Kind]string{
		reflect.Slice: "a list in [ ]", reflect.String: "text in quotes", reflect.Float64: "a finite number",
		reflect.Int: "a whole number", reflect.Bool: "true or false", reflect.Struct: "an object in { }",
	}[wrong.Type.Kind()]
	if wrong.Type.Kind() == reflect.String && wrong.Value != "array" && wrong.Value != "object" {
		wanted += `, such as "1" for 1,`
	}
	return fault(wrong.Field, "has %s where %s belongs", wrong.Value, wanted)
}

// syntaxFix knows the slips of JSON that is typed by hand. at is where the decoder stopped.
func syntaxFix(text []byte, at int) string {
	before := bytes.TrimSpace(text[:max(at, 0)])
	rest := string(text[max(at, 0):min(at+3, len(text))])
	begins := func(starts ...string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(rest, start) })
	}
	switch {
	case begins("//", "/*", "#"):
		return "; JSON has no comments, so remove this one"
	case begins("]", "}") && bytes.HasSuffix(before, []byte(",")):
		return "; remove the comma before the closing bracket"
	case begins("'", "“", "”", "‘"):
		return `; put text in straight double quotes, "so"`
	case begins("."):
		return "; write a digit before the point, as in 0.5"
	case begins("/"):
		return "; write a fraction as a decimal, such as 0.333 for 1/3"
	case begins("`"):
		return "; remove the code fence"
	case begins("NaN", "Inf"):
		return "; every number in a model must be finite"
	case begins(`"`, "[", "{") && at < len(text)-1 && len(before) > 0 && bytes.ContainsAny(before[len(before)-1:], `"]}0123456789`):
		return "; is a comma missing before this?"
	}
	return ""
}

// refuseAmbiguity finds, in valid JSON, what the decoder would pass over in silence: a null, which it
// reads as 0, and a field that is given twice.
func refuseAmbiguity(text []byte) error {
	var objects [][]string
	var latest []byte
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			begin := at
			for at++; text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
			latest = text[begin+1 : at]
		case 'n':
			return fault(lineOf(text, at), "has null, which means nothing in a model; give a value")
		case '{':
			objects = append(objects, nil)
		case '}':
			objects = objects[:len(objects)-1]
		case ':':
			const mostFields = 100 // any more are refused as unknown
			fields := &objects[len(objects)-1]
			name := strings.ToLower(string(latest))
			if slices.Contains(*fields, name) {
				return fault(lineOf(text, at), "gives the field %s a second time; keep one", series.Quote(name))
			}
			*fields = append(*fields, name)[:min(len(*fields)+1, mostFields)]
		}
	}
	return nil
}
