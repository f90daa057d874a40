package trellis_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/series"
)

// batchOf reads the columns of a model from a small table.
func batchOf(m *trellis.Model, table string) *series.Batch {
	rows, data := must(csv.NewReader(strings.NewReader(table)).ReadAll()), m.Schema().Empty()
	for _, row := range rows[1:] {
		for _, f := range m.Schema().Numbers {
			data.Numbers.Values = append(data.Numbers.Values, must(strconv.ParseFloat(row[slices.Index(rows[0], f.Name)], 64)))
		}
		for _, f := range m.Schema().Symbols {
			data.Symbols.Codes = append(data.Symbols.Codes, int32(slices.Index(f.Symbols, row[slices.Index(rows[0], f.Name)])))
		}
	}
	return data
}

// The first release saved these after six rows. They must go on as if unbroken, also if saved again before any new row.
func TestFirstCheckpointsGoOn(t *testing.T) {
	var cases map[string]struct {
		Model            json.RawMessage
		Data, Checkpoint string
	}
	check(t, json.Unmarshal(must(os.ReadFile("testdata/released/checkpoints.json")), &cases))
	for name, c := range cases {
		m := must(trellis.Load(bytes.NewReader(c.Model)))
		data := batchOf(m, c.Data)
		want := must(m.Filter(data))
		first, again := m.NewStream(0), m.NewStream(0)
		check(t, first.UnmarshalBinary([]byte(c.Checkpoint)))
		check(t, again.UnmarshalBinary(must(first.MarshalBinary())))
		for _, s := range []*trellis.Stream{first, again} {
			got := append(must(s.Filter(data.Slice(6, 8))), must(s.Filter(data.Slice(8, data.Steps())))...)
			near(t, name, got, want.Probs[6*want.States:], 1e-12)
			_, scores := s.Scores()
			near(t, name, []float64{scores.Total}, []float64{must(m.Score(data)).Total}, 1e-12)
		}
		if len(data.Symbols.Columns) > 0 || name == "ar" { // a filter's past had another layout
			continue
		}
		f, resaved := m.NewFilter(), m.NewFilter()
		shown := `"belief":` + string(must(json.Marshal(want.At(5)))) + `,"mantissas"`
		check(t, f.UnmarshalBinary([]byte(strings.Replace(c.Checkpoint, `"mantissas"`, shown, 1))))
		check(t, resaved.UnmarshalBinary(must(f.MarshalBinary())))
		for row := 6; row < data.Steps(); row++ {
			check(t, resaved.Observe(data.Slice(row, row+1).Numbers.Values))
			near(t, name+" by steps", resaved.Belief(), want.At(row), 1e-12)
		}
	}
}
