package report

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/modeltest"
	"github.com/trellis-hmm/trellis/series"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// regimes has a state at 0 that lasts 50 steps, and one at 100 that lasts 4.
func regimes(low, high, column string) *trellis.Model {
	return must(trellis.New(trellis.Spec{
		States: []string{low, high}, Start: []float64{0.5, 0.5}, Transition: [][]float64{{0.98, 0.02}, {0.25, 0.75}},
		Emissions: []emission.Spec{emission.Gaussian{Columns: []string{column}, Mean: [][]float64{{0}, {100}}, SD: [][]float64{{1}, {1}}}},
	}))
}

// analysed gives a page's contents, and fails unless the page can be written within its size.
func analysed(t *testing.T, m *trellis.Model, data *series.Batch, o Options) (*page, bins) {
	t.Helper()
	p := must(must(newAnalysis(t.Context(), m, data, o)).page())
	var text bytes.Buffer
	var b bins
	if err := errors.Join(p.write(&text), json.Unmarshal(p.Charts.Timeline, &b)); err != nil {
		t.Fatal(err)
	}
	// The template turns data that JSON cannot hold into a comment.
	_, charts, _ := strings.Cut(text.String(), `id="data">`)
	charts, _, _ = strings.Cut(charts, "</script>")
	if !json.Valid([]byte(charts)) || text.Len() >= 3e6 || strings.Contains(p.Opening, "NaN") {
		t.Fatalf("%d bytes, %s\n%.300s", text.Len(), p.Opening, charts)
	}
	return p, b
}

func TestTheOpeningAndTheStays(t *testing.T) {
	data := series.OfNumbers("x", 1, -1, 99, 1, 2, 3, 101, 100, 0, 2)
	p, _ := analysed(t, regimes("calm", "wild", "x"), data, Options{})
	want := "The model explains 10 steps by 2 hidden states. " +
		"State calm holds 70% of the time, with low x (1.14 on average); it occurs 3 times, and lasts 3 steps on average. " +
		"State wild holds 30% of the time, with high x (100 on average); it occurs 2 times, and lasts 1.5 steps on average."
	if p.Opening != want {
		t.Errorf("got  %s\nwant %s", p.Opening, want)
	}
	// Of three stays that reach 2 steps, one is cut off and so says nothing more. One ends there, and one at 3.
	if got := p.Charts.Groups[0].Survival; !slices.Equal(got, [][2]float64{{0, 1}, {2, 0.5}, {3, 0}}) {
		t.Errorf("survival %v", got)
	}
}

// In sequences of two rows every second row is a cut-off stay, which must not pass for a long one.
func TestShortSequencesShowTheirTrueStays(t *testing.T) {
	var x []float64
	for k := range 100 { // a fifth of the sequences stay
		first, second := k%2, (k+1)%2
		if k%10 < 2 {
			second = first
		}
		x = append(x, float64(100*first), float64(100*second))
	}
	data := series.OfNumbers("x", x...)
	data.Lengths = slices.Repeat([]int{2}, 100)
	p, _ := analysed(t, regimes("calm", "wild", "x"), data, Options{})
	for _, l := range p.Charts.Groups {
		if !slices.Equal(l.Survival, [][2]float64{{0, 1}, {1, 0.2}}) || l.MeanStay() != duration(1/0.8) {
			t.Errorf("survival %v, and %s on average", l.Survival, l.MeanStay())
		}
	}
}

func TestThinningHidesNoSpikeAndNoShortStay(t *testing.T) {
	const steps, spike, visit = 200_000, 33_333, 177_777
	rng, values := rand.New(rand.NewPCG(1, 2)), make([]float64, steps)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	values[spike], values[visit] = -25, 100
	p, b := analysed(t, regimes("calm", "wild", "x"), series.OfNumbers("x", values...), Options{Axis: "row", Label: func(row int) string { return fmt.Sprint(row) }})
	row := 0
	for bin, size := range b.Steps {
		own, extremes := values[row:row+size], b.Tracks[0].Numbers[bin]
		if math.Abs(extremes[0]-slices.Min(own)) > 0.01 || math.Abs(extremes[min(size-1, 1)]-slices.Max(own)) > 0.01 || b.Labels[bin] != fmt.Sprint(row) {
			t.Fatalf("bin %d, from row %d: %v at %s", bin, row, extremes, b.Labels[bin])
		}
		if slices.Contains(b.Decoded[bin], 1) != (row <= visit && visit < row+size) {
			t.Fatalf("bin %d has the states %v", bin, b.Decoded[bin])
		}
		row += size
	}
	if top := p.Surprises.Rows[0]; row != steps || b.Width == 1 || top[0] != "33,334" || top[2] != "-25" {
		t.Errorf("%d rows in bins of %d; most surprising %v", row, b.Width, top)
	}
}

func TestChecksOfATrueModel(t *testing.T) {
	m := regimes("calm", "wild", "x")
	p, _ := analysed(t, m, modeltest.Sample(m, 100_000), Options{})
	check := p.Charts.Residuals[0]
	for _, pair := range check.Quantiles {
		if math.Abs(pair[0]) < 2.5 && math.Abs(pair[1]-pair[0]) > 0.1 {
			t.Errorf("quantiles %v", pair)
		}
	}
	for _, point := range p.Charts.Groups[1].Survival {
		if math.Abs(point[1]-math.Pow(0.75, point[0])) > 0.04 {
			t.Errorf("survival %v", point)
		}
	}
	for j, h := range p.Charts.Fits[0].Histograms {
		for i, observed := range h.Observed {
			if fitted := floats.Sum(h.Fitted[3*i:][:3]) / 3; math.Abs(observed-fitted) > 0.012 || h.span() > 8 {
				t.Errorf("state %d, bar %d of width %v: %v observed and %v fitted", j, i, h.Width, observed, fitted)
			}
		}
	}
}

// Under one standard normal state the residuals are the data.
func TestAutocorrelationsKeepToTheirSequences(t *testing.T) {
	m := must(trellis.New(trellis.Spec{
		States: []string{"only"}, Start: []float64{1}, Transition: [][]float64{{1}},
		Emissions: []emission.Spec{emission.Gaussian{Columns: []string{"x"}, Mean: [][]float64{{0}}, SD: [][]float64{{1}}}},
	}))
	x := []float64{1, 2, 0, -1, -2, 0.5, -0.5, 3, -3}
	data := series.OfNumbers("x", x...)
	data.Lengths = []int{4, 5}
	p, _ := analysed(t, m, data, Options{})
	want := (1*2 + 2*0 + 0*-1 + -2*0.5 + 0.5*-0.5 + -0.5*3 + 3*-3) / 7 / stat.PopVariance(x, nil)
	if got := p.Charts.Residuals[0].Correlations[0]; math.Abs(got[0]-want) > 1e-3 || got[1] != 7 {
		t.Errorf("got %v, want %v from 7 pairs", got, want)
	}
}

func TestEveryFamilyWithAwkwardData(t *testing.T) {
	for _, path := range must(filepath.Glob("../testdata/models/*.json")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			m := must(trellis.Load(bytes.NewReader(must(os.ReadFile(path)))))
			gaps := modeltest.Sample(m, 5)
			for row := range 5 {
				step := gaps.Slice(row, row+1)
				for i, f := range m.Schema().Numbers {
					if f.Modelled() {
						step.Numbers.Values[i] = math.NaN()
					}
				}
				for i, f := range m.Schema().Symbols {
					if f.Modelled() {
						step.Symbols.Codes[i] = series.Missing
					}
				}
			}
			for _, data := range []*series.Batch{modeltest.Sample(m, 1), modeltest.Sample(m, 300), gaps} {
				analysed(t, m, data, Options{})
			}
		})
	}
}

// windy must end wild, and each unit of wind, or a coast, multiplies the odds of wild by e.
func windy() (*trellis.Model, *series.Batch) {
	spec := regimes("calm", "wild", "x").Spec()
	spec.Covariates = []series.Covariate{{Column: "wind", Centre: 1}, {Column: "place", Symbols: []string{"inland", "coast"}}}
	spec.Effects, spec.End = [][][]float64{{{0, 1}, {0, 1}}, {{0, 1}, {0, 1}}}, []string{"wild"}
	spec.Fit = &trellis.FitSummary{Intervals: []trellis.Interval{
		{Parameter: "x.mean[wild]", Estimate: 100.012345, SE: 0.05, Low: 99.914345, High: 100.110345}, {Parameter: "start[calm]", Estimate: 1, Boundary: true},
	}}
	data := must(series.OfNumbers("x", 0, 0, 49).Beside(series.OfNumbers("wind", 0, 3, 2)))
	return must(trellis.New(spec)), must(data.Beside(series.OfSymbols("place", "coast", "inland", "coast")))
}

func TestCovariatesEndStatesAndIntervals(t *testing.T) {
	m, data := windy()
	p, b := analysed(t, m, data, Options{})
	if len(b.Tracks) != 3 || b.Decoded[2][0] != 1 || !slices.Equal(b.Probs[2], []int{1, 1000}) {
		t.Errorf("%+v", b)
	}
	leaving := func(logOdds float64) float64 { return 1 / (1 + 49*math.Exp(-logOdds)) }
	wind, place := p.Charts.Effects[0], p.Charts.Effects[1]
	got := []float64{wind.Transitions[0][0][1], wind.Transitions[len(wind.Transitions)-1][0][1], place.Transitions[0][0][1], place.Transitions[1][0][1]}
	if want := []float64{leaving(-1), leaving(2), leaving(0), leaving(1)}; !floats.EqualApprox(got, want, 1e-4) {
		t.Errorf("moves %v, want %v", got, want)
	}
	text := fmt.Sprint(p.Conditions, p.Intervals.Rows)
	for _, want := range []string{"where wind is 1 and place is inland.", `end in "wild"`, "100.012 0.05 99.9143 to 100.11]", "1 on its boundary"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %s", want, text)
		}
	}
}

// ring has many states and many columns, with long names.
func ring(states, columns int) *trellis.Model {
	s, block := trellis.Spec{Start: slices.Repeat([]float64{1 / float64(states)}, states)}, emission.Gaussian{}
	for i := range columns {
		block.Columns = append(block.Columns, fmt.Sprint(i, strings.Repeat("<", 200)))
	}
	name := func(j int) string { return fmt.Sprint(j%states, strings.Repeat("&", 200)) }
	for j := range states {
		s.States, s.Edges = append(s.States, name(j)), append(s.Edges, trellis.Edge{From: name(j), To: name(j), P: 0.5}, trellis.Edge{From: name(j), To: name(j + 1), P: 0.5})
		block.Mean, block.SD = append(block.Mean, slices.Repeat([]float64{1e9 + float64(j)}, columns)), append(block.SD, slices.Repeat([]float64{9}, columns))
	}
	s.Emissions = []emission.Spec{block}
	return must(trellis.New(s))
}

func TestAPageOfTooMuchOfEverythingStaysSmall(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	const sequences = 4000
	m := ring(100, 12)
	data := modeltest.Sample(m, 2*sequences)
	data.Lengths, data.Names = slices.Repeat([]int{2}, sequences), slices.Repeat([]string{strings.Repeat(">", 99)}, sequences)
	p, _ := analysed(t, m, data, Options{Axis: "when", Label: func(int) string { return strings.Repeat("<", 99) }})
	share := 0.0
	for _, l := range p.Charts.Groups {
		share += l.Share
	}
	if last := p.Charts.Groups[mostGroups-1]; last.Name != "61 others" || math.Abs(share-1) > 1e-9 {
		t.Errorf("the last group is %q, and the shares come to %v", last.Name, share)
	}
}

func TestFaults(t *testing.T) {
	m := regimes("calm", "wild", "x")
	var out bytes.Buffer
	if _, ok := errors.AsType[*series.ColumnError](Write(t.Context(), &out, m, series.OfNumbers("y", 1), Options{})); !ok {
		t.Error("a missing column is not reported")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Write(ctx, &out, m, modeltest.Sample(m, 9), Options{}); !errors.Is(err, context.Canceled) || out.Len() > 0 {
		t.Errorf("%v, and %d bytes", err, out.Len())
	}
}
