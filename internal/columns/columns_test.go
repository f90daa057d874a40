package columns

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
)

func tableOf(columns ...string) Table {
	has := func(name string) bool { return slices.Contains(columns, name) }
	return Table{Columns: columns, Has: has, Time: "day,hour", Reserved: []string{"start"}, Taken: []string{"id"}, Option: "--column"}
}

func TestBlocks(t *testing.T) {
	table := tableOf("id", "day", "hour", "start", "n1", "n2", "a,b", "c:d", "z")
	for text, want := range map[string]string{
		"n1":                `["n1"]  `,
		"n1,n2:poisson":     `["n1" "n2"] poisson numbers`,
		"n*:categorical":    `["n1" "n2"] categorical symbols`,
		"id..n2":            `["n1" "n2"]  `,
		"*":                 `["n1" "n2" "a,b" "c:d"]  `,
		"a,b:gamma":         `["a,b"] gamma numbers`,
		"c:d":               `["c:d"]  `,
		"c:d:poisson":       `["c:d"] poisson numbers`,
		"day":               `["day"]  `,
		"id":                "named twice",
		"z":                 "named twice",
		"N1,n1":             "named twice",
		"n1:normal":         "not a family",
		"day..hour:poisson": "another part",
	} {
		o := trellis.FitOptions{Covariates: []string{"z"}}
		columns, err := Select(table, []Block{{Text: text}}, &o)
		if err != nil {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v, want %s", text, err, want)
			}
			continue
		}
		got := fmt.Sprintf("%q %s %s", o.Blocks[0].Columns, o.Blocks[0].Family, columns[1].Kind)
		if got != want {
			t.Errorf("%s: %s, want %s", text, got, want)
		}
	}
}

func TestRoles(t *testing.T) {
	table := tableOf("id", "day", "", "x", "z", "k:categorical", "mode", "w")
	o := trellis.FitOptions{Covariates: []string{"z:categorical", "k:categorical"}, Shared: emission.Options{Covariates: []string{"z"}}}
	o.Labels, o.Weights = "mode", "w"
	got, err := Select(table, nil, &o)
	want := []Column{{"z", Symbols, true}, {"k:categorical", Unspecified, true}, {"mode", Symbols, false}, {"w", Numbers, false}, {"x", Unspecified, false}}
	if err != nil || !slices.Equal(got, want) || !slices.Equal(o.Covariates, []string{"z", "k:categorical"}) {
		t.Errorf("columns %v, covariates %q, error %v", got, o.Covariates, err)
	}
	_, err = Select(tableOf("x", "y"), nil, &trellis.FitOptions{})
	if err == nil || !strings.Contains(err.Error(), `"x", "y"; say which to model with --column`) {
		t.Errorf("with two columns to choose from: %v", err)
	}
}

func TestListedNamesAreNotSplit(t *testing.T) {
	var o trellis.FitOptions
	asked := trellis.BlockOptions{Columns: []string{"x,y"}, Options: emission.Options{Covariates: []string{"z:categorical"}}}
	got, err := Select(tableOf("x", "y", "z"), []Block{{BlockOptions: asked}}, &o)
	want := []Column{{"x,y", Unspecified, false}, {"z", Symbols, true}}
	if err != nil || !slices.Equal(got, want) || !slices.Equal(o.Blocks[0].Covariates, []string{"z"}) {
		t.Errorf("columns %v, blocks %v, error %v", got, o.Blocks, err)
	}
}
