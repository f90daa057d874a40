package dataset

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/trellis-hmm/trellis/timeline"
)

func TestMessagesNameOptionsAsTheCallerSpellsThem(t *testing.T) {
	bracketed := func(option, value string) string {
		return "<" + option + " " + strings.ReplaceAll(value, timeline.NoValue, "alone") + ">"
	}
	flow, lost := numbersOf("flow"), numbersOf("flow")
	lost.LostSequence = "site"
	for _, c := range []struct {
		content       string
		s             Selection
		inGo, spelled string
	}{
		{"a,flow\n1,2\n2,--missing\n", flow, `"--missing" is not a number; correct it, or if it stands for a missing value, name it with Options.Missing`,
			`"--missing" is not a number; correct it, or if it stands for a missing value, name it with <missing alone>`},
		{"a,flow\n1,2\n2,Options.Missing\n", flow, `"Options.Missing" is not`, `"Options.Missing" is not`},
		{"sky\nwet\nNA\n", symbolsOf("sky"), `Options.Missing = []string{"NA"} or Options.Symbols = "exact"`, "<missing NA> or <symbols exact>"},
		{"0\n1\n1\n", numbersOf("0"), "Options.HeaderLine = NoHeader", "<header none>"},
		{"a,flow\n1,2\n\"3,4,5\n", flow, `Options.Quotes = "none"`, "<quotes none>"},
		{"id,flow\na,1\na,2\n", lost, `Selection.Sequence = "id", and if the rows are one sequence, Selection.LostSequence = ""`,
			"<sequence id>, and if the rows are one sequence, <sequence >"},
		{"date,flow\n01/02/2024,1\n02/01/2024,2\n", flow, `Dates = "dmy"`, "<dates dmy>"},
	} {
		path := saved(t, "data.csv", c.content)
		if _, err := read(t, path, Options{}, c.s); err == nil || !strings.Contains(err.Error(), c.inGo) {
			t.Errorf("%q: got %v, want %s", c.content, err, c.inGo)
		}
		if _, err := read(t, path, Options{Spell: bracketed}, c.s); err == nil || !strings.Contains(err.Error(), c.spelled) {
			t.Errorf("%q, spelled: got %v, want %s", c.content, err, c.spelled)
		}
	}
}

// TestTheLibraryNamesItsOwnFieldsAndNoFlag reads the strings in the source, so that it covers the messages that no test provokes.
func TestTheLibraryNamesItsOwnFieldsAndNoFlag(t *testing.T) {
	flag := regexp.MustCompile(`--[a-z%]| -o\b`)
	field := regexp.MustCompile(`\b(Options|Selection|Positions|Layout|Request)\.([A-Z]\w+)`)
	structs := map[string]any{"Options": Options{}, "Selection": Selection{}, "Positions": Positions{}, "Layout": Layout{}, "Request": timeline.Request{}}
	check := func(path, text string) {
		if flag.MatchString(text) {
			t.Errorf("%s: %s names a flag", path, text)
		}
		for _, name := range field.FindAllStringSubmatch(text, -1) {
			if _, found := reflect.TypeOf(structs[name[1]]).FieldByName(name[2]); !found {
				t.Errorf("%s: there is no field %s", path, name[0])
			}
		}
	}
	for _, folder := range []string{".", "../timeline", "../internal/files", "../internal/grouping", "../internal/spill"} {
		paths, err := filepath.Glob(folder + "/*.go")
		if err != nil || len(paths) == 0 {
			t.Fatalf("%s has no source: %v", folder, err)
		}
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if literal, ok := node.(*ast.BasicLit); ok {
					check(path, literal.Value)
				}
			}
		}
	}
}
