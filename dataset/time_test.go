package dataset

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trellis-hmm/trellis/internal/spill"
	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

// Row k is day k/3 of sequence k%3, and has k as its value. A third of them are absent, and the rest shuffled.
func TestShuffledRowsComeInOrderAndGoBack(t *testing.T) {
	defer func(old int) { spill.RunBytes = old }(spill.RunBytes)
	spill.RunBytes = 5000
	const days = 500
	var lines []string
	for k := range 3 * days {
		if day := k / 3; day%7 != 3 && day%11 != 5 || day == days-1 {
			date := time.Date(2024, 1, 1+day, 0, 0, 0, 0, time.UTC).Format("02/01/2006")
			lines = append(lines, fmt.Sprintf("%d,%s,%d,w%d", k%3, date, k, k))
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	path := filepath.Join(t.TempDir(), "visits.csv")
	if err := os.WriteFile(path, []byte("id,seen,k,word\n"+strings.Join(lines, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := Open(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	s := Selection{Schema: &series.Schema{}, Sequence: "id", Echo: true, ChunkBytes: 700, Time: timeline.Request{Column: new("seen"), Every: new("1d")}}
	s.Schema.Add(series.Field{Name: "k"}, series.Field{Name: "word", Symbols: []string{}})
	steps, got, placed := map[string]int{}, []string(nil), 0
	err = r.InFileOrder(func(emit func(Rows) error) error {
		for chunk, err := range r.Chunks(t.Context(), s) {
			if err != nil {
				return err
			}
			// Each step's result is the k that its place says it must have.
			var results []int
			for run, name := range chunk.Batch.Names {
				for range chunk.Batch.Lengths[run] {
					row, k := len(results), 3*steps[name]+int(name[0]-'0')
					code := chunk.Batch.Symbols.Codes[row]
					if code != series.Missing && (chunk.Batch.Numbers.Values[row] != float64(k) || chunk.Batch.Symbols.Alphabets[0][code] != fmt.Sprint("w", k)) {
						t.Fatalf("step %d of %s has %v", steps[name], name, chunk.Batch.Numbers.Values[row])
					}
					if k == 301 {
						placed = steps["0"] + steps["1"] + steps["2"]
					}
					results = append(results, k)
					steps[name]++
				}
			}
			if err := emit(Rows{Count: len(results), Echo: chunk.Echo, Values: []Values{{Counts: results}}}); err != nil {
				return err
			}
		}
		return nil
	}, func(rows Rows) error {
		for i, k := range rows.Values[0].Counts {
			got = append(got, string(rows.Echo.Row(i)))
			if rows.Echo.Cell(i, 2) != fmt.Sprint(k) {
				t.Errorf("%s has the result %d", rows.Echo.Row(i), k)
			}
		}
		return nil
	})
	if err != nil || !slices.Equal(got, lines) || steps["1"] != days {
		t.Errorf("%v; %d rows of %d came back, from %v steps", err, len(got), len(lines), steps)
	}
	line := 2 + slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, ",w301") })
	explained := r.Explain(&series.ValueError{Place: series.Place{Row: placed}}, 0)
	if !strings.Contains(explained.Error(), fmt.Sprintf("line %d:", line)) || r.Close() != nil {
		t.Errorf("%v; want line %d", explained, line)
	}
}
