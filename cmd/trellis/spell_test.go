package main

import (
	"testing"

	"github.com/trellis-hmm/trellis/timeline"
)

func TestOptionsAreSpelledAsFlags(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{asFlag("join", timeline.NoValue), "--join"},
		{asFlag("quotes", "none"), "--quotes none"},
		{asFlag("missing", "#N/A"), "--missing '#N/A'"},
		{asFlag("sequence", ""), `--sequence ""`},
		{asFlag("time", "due date"), `--time "due date"`},
		{asFlag("segments", timeline.NoValue), "decode --segments"},
		{asFlag("probabilities", timeline.NoValue), "smooth or filter"},
		{orderByFlag("time", "date"), "--order-by date"},
		{orderByFlag("every", "1d"), "--every 1d"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}
