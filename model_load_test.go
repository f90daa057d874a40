package trellis_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

const typedModel = `{
  "format": "trellis/1",
  "states": ["a", "b", "c"],
  "start": [0.333, 0.333, 0.333],
  "transition": [[0.8, 0.1, 0.1], [0.25, 0.5, 0.25], [0, 0, 1]],
  "emissions": [
    {"family": "categorical", "columns": ["die"], "symbols": ["1", "2"], "probs": [[1, 0], [0.5, 0.5], [0, 1]]},
    {"family": "gaussian", "columns": ["x", "y"], "mean": [[0, 0], [1, 1], [2, 2]],
     "cov": [[[1, 0], [0, 1]], [[2, 1], [1, 2]], [[3, 0], [0, 3]]]}
  ]
}`

func modelSchema(t *testing.T) func(text []byte) error {
	schema, err := jsonschema.NewCompiler().Compile("docs/model.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(text []byte) error {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if err != nil {
			return err
		}
		return schema.Validate(value)
	}
}

// savedModel reads a fixture. They stand for users' files, so none may ever be changed.
func savedModel(t *testing.T, family string) (text []byte, fields map[string]any) {
	text, err := os.ReadFile(filepath.Join("testdata", "models", family+".json"))
	err = errors.Join(err, json.Unmarshal(text, &fields))
	if err != nil {
		t.Fatal(err)
	}
	return text, fields
}

func TestSavedModelsOpenAndKeepTheirParameters(t *testing.T) {
	validate := modelSchema(t)
	for _, family := range emission.Names() {
		text, before := savedModel(t, family)
		model, err := trellis.Load(bytes.NewReader(text))
		if err != nil {
			t.Fatalf("%s: %v", family, err)
		}
		var saved bytes.Buffer
		var after map[string]any
		if err := errors.Join(model.Save(&saved), json.Unmarshal(saved.Bytes(), &after), validate(text), validate(saved.Bytes())); err != nil {
			t.Fatalf("%s: %v", family, err)
		}
		if !reflect.DeepEqual(before["emissions"], after["emissions"]) {
			t.Errorf("%s: the emissions went from %v to %v", family, before["emissions"], after["emissions"])
		}
	}
}

// Each field of each fixture is dropped, misspelt, and given values of other types.
func TestSchemaAgreesWithLoader(t *testing.T) {
	validate := modelSchema(t)
	for _, family := range emission.Names() {
		_, model := savedModel(t, family)
		for _, object := range []map[string]any{model, model["emissions"].([]any)[0].(map[string]any)} {
			sound := maps.Clone(object)
			for field, value := range sound {
				for _, change := range []map[string]any{{}, {field + "x": value}, {field: nil}, {field: true}, {field: []any{[]any{"1"}}}} {
					delete(object, field)
					maps.Copy(object, change)
					text, _ := json.Marshal(model)
					_, loadErr := trellis.Load(bytes.NewReader(text))
					if schemaErr := validate(text); (loadErr == nil) != (schemaErr == nil) {
						t.Errorf("%s with %v for %s: the loader says %v, and the schema %v", family, change, field, loadErr, schemaErr)
					}
					clear(object)
					maps.Copy(object, sound)
				}
			}
		}
	}
}

func TestMistakesNameTheFieldAndTheFix(t *testing.T) {
	if _, err := trellis.Load(strings.NewReader(typedModel)); err != nil {
		t.Fatalf("rounded rows must load: %v", err)
	}
	for _, c := range []struct{ sound, typed, field, fix string }{
		{"[0.25, 0.5, 0.25]", "[0.25, 0.5, 0]", "transition[1]", "sums to 0.75"},
		{`"transition"`, `"transitions"`, "transitions", "the fields here are"},
		{", [0, 0, 1]]", "]", "transition", "needs 3"},
		{"[[2, 1], [1, 2]]", "[[1, 2], [2, 1]]", "emissions[1].cov", "positive definite"},
		{"trellis/1", "trellis/2", "format", "upgrade"},
		{`"format": "trellis/1",`, "", "format", "is missing"},
		{`["1", "2"]`, "[1, 2]", "emissions[0].symbols", "in quotes"},
		{`["a", "b", "c"]`, "[1, 2, 3]", "states", "in quotes"},
		{`"c"],`, `"c"], // three`, "line 3", "no comments"},
		{`"c"]`, `"c",]`, "line 3", "remove the comma"},
		{`"c"],`, `"c"]`, "line 4", "comma missing"},
		{`"a"`, `'a'`, "line 3", "double quotes"},
		{"[0.333,", "[1/3,", "line 4", "as a decimal"},
		{"[0.8,", "[.8,", "line 5", "digit before"},
		{"[0.8,", "[null,", "line 5", "give a value"},
		{"[0.8,", strings.Repeat("[", 20_000), "line 5", "depth"},
		{typedModel, " ", "the file", "is empty"},
	} {
		_, err := trellis.Load(strings.NewReader(strings.Replace(typedModel, c.sound, c.typed, 1)))
		if fault, ok := errors.AsType[*trellis.ModelError](err); !ok || !strings.HasPrefix(fault.Field, c.field) || !strings.Contains(fault.Reason, c.fix) {
			t.Errorf("%.30s: got %v, want %s and %q", c.typed, err, c.field, c.fix)
		}
	}
}

func TestDataAreRefusedAsAModelByTheirStart(t *testing.T) {
	data := strings.NewReader("year,flow\n" + strings.Repeat("1,2\n", 1<<20))
	if _, err := trellis.Load(data); err == nil || !strings.Contains(err.Error(), "line 1") || data.Size()-int64(data.Len()) > 1<<16 {
		t.Errorf("got %v, with %d bytes unread", err, data.Len())
	}
}

// FuzzLoad wants a model that loads to load again once it is saved.
func FuzzLoad(f *testing.F) {
	f.Add([]byte(typedModel))
	paths, _ := filepath.Glob("testdata/models/*.json")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		model, err := trellis.Load(bytes.NewReader(text))
		if err != nil {
			return
		}
		var saved bytes.Buffer
		err = model.Save(&saved)
		if err == nil {
			_, err = trellis.Load(&saved)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestTheSchemaKnowsWhatAFitRecords(t *testing.T) {
	model := must(trellis.New(trellis.Spec{
		States: []string{"a"}, Start: []float64{1}, Transition: [][]float64{{1}},
		Emissions: []emission.Spec{emission.VonMises{Columns: []string{"x"}, Mean: [][]float64{{90}}, Concentration: [][]float64{{2}}, Unit: "degrees"}},
		Timing:    series.Timing{Column: "day", Inferred: true, Every: "1d", StepSeconds: 1, StepUnits: 1},
		Fit:       &trellis.FitSummary{UnlabelledWeight: new(0.1), Intervals: []trellis.Interval{{Unidentified: true}}},
	}))
	var saved bytes.Buffer
	if err := errors.Join(model.Save(&saved), modelSchema(t)(saved.Bytes())); err != nil {
		t.Fatal(err)
	}
}
