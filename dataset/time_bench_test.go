package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/trellis-hmm/trellis/series"
)

// BenchmarkDatedRows reads a million rows a second apart, in each common way of writing their times.
func BenchmarkDatedRows(b *testing.B) {
	const rows = 1_000_000
	for _, c := range []struct {
		name, header, layout string
		step                 time.Duration
	}{
		{"unused", "note", time.DateTime, time.Second},
		{"iso", "time", time.DateTime, time.Second},
		{"zoned", "time", "2006-01-02T15:04:05.000-07:00", time.Second},
		{"american", "time", "1/2/2006 3:04:05 PM", time.Second},
		{"backwards", "time", time.DateTime, -time.Second},
	} {
		text, path := []byte(c.header+",x\n"), filepath.Join(b.TempDir(), "rows.csv")
		for k := range rows {
			text = time.Date(2024, 1, 13, 0, 0, 0, 0, time.UTC).Add(time.Duration(k)*c.step).AppendFormat(text, c.layout)
			text = fmt.Appendf(text, ",%d.25\n", k%7)
		}
		if err := os.WriteFile(path, text, 0o600); err != nil {
			b.Fatal(err)
		}
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				r, err := Open(path, Options{})
				if err != nil {
					b.Fatal(err)
				}
				for _, err := range r.Chunks(b.Context(), Selection{Schema: &series.Schema{Numbers: []series.Field{{Name: "x"}}}}) {
					if err != nil {
						b.Fatal(err)
					}
				}
				if err := r.Close(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
