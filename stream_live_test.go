package trellis_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/reference"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// A feed is a scenario's rows, shuffled together and cut into batches.
type feed struct {
	batches []*series.Batch
	rows    []int // each one's place in the scenario's data
}

func (f feed) all(yield func(*series.Batch, error) bool) {
	for i := 0; i < len(f.batches) && yield(f.batches[i], nil); {
		i++
	}
}

func interleaved(rng *rand.Rand, data *series.Batch) feed {
	var f feed
	ends := data.Ends(nil)
	next := append([]int{0}, ends...)
	run, size := pick(rng, 1, 7, 3000), pick(rng, 1+data.Steps()/40, 1+data.Steps()/3)
	for len(f.rows) < data.Steps() {
		batch := data.Slice(0, 0)
		batch.Numbers.Values, batch.Symbols.Codes = nil, nil
		for want := 1 + rng.IntN(size); batch.Steps() < want && len(f.rows) < data.Steps(); {
			s := rng.IntN(len(ends))
			if rows := min(1+rng.IntN(run), ends[s]-next[s], want); rows > 0 {
				batch.Append(data.Slice(next[s], next[s]+rows))
				batch.Names, batch.Lengths = append(batch.Names, data.Name(s)), append(batch.Lengths, rows)
				for range rows {
					f.rows, next[s] = append(f.rows, next[s]), next[s]+1
				}
			}
		}
		f.batches = append(f.batches, batch)
	}
	return f
}

// unshuffled puts results for the feed's rows in the scenario's order.
func unshuffled[T any](f feed, results []T) []T {
	width, out := len(results)/len(f.rows), make([]T, len(results))
	for at, row := range f.rows {
		copy(out[row*width:][:width], results[at*width:])
	}
	return out
}

func byName(data *series.Batch, names []string, scores trellis.Scores) (out []float64) {
	for s := range data.Sequences() {
		out = append(out, scores.Sequences[slices.Index(names, data.Name(s))])
	}
	return out
}

// onFeeds runs a test on random scenarios whose data are possible.
func onFeeds(t *testing.T, count int, test func(*testing.T, *rand.Rand, *scenario, feed)) {
	t.Helper()
	for trial := range trials(count) {
		rng := rand.New(rand.NewPCG(uint64(trial), 11))
		s := randomShape(rng)
		if c := s.scenario(rng); errorOf(c.model.Score(c.data)) == nil {
			t.Run(fmt.Sprint(trial, s.states, s.topology), func(t *testing.T) { test(t, rng, c, interleaved(rng, c.data)) })
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStreamAgreesWithWholeDataAcrossCheckpoints(t *testing.T) {
	onFeeds(t, 60, func(t *testing.T, rng *rand.Rand, c *scenario, f feed) {
		s, want := c.model.NewStream(0), must(c.model.Filter(c.data))
		var probs, surprises []float64
		for _, batch := range f.batches {
			p, surprise, err := s.Monitor(batch)
			check(t, err)
			probs, surprises = append(probs, p...), append(surprises, surprise...)
			if rng.IntN(8) == 0 {
				saved := must(s.MarshalBinary())
				s = c.model.NewStream(0)
				check(t, s.UnmarshalBinary(saved))
			}
		}
		near(t, "filtered", unshuffled(f, probs), want.Probs, 1e-9)
		names, scores := s.Scores()
		near(t, "scores", byName(c.data, names, scores), want.Sequences, 1e-11)
		first := c.problems[0]
		for _, step := range []int{0, len(first.Densities) / 2, len(first.Densities) - 1} {
			upTo := func(steps int) float64 {
				if steps == 0 {
					return 0
				}
				return must(c.model.Score(c.data.Slice(0, steps))).Total
			}
			near(t, "surprise", unshuffled(f, surprises)[step:step+1], []float64{upTo(step) - upTo(step+1)}, 1e-7)
		}
	})
}

func (c *scenario) checkArchived(t *testing.T, f feed, threads int) {
	a := c.model.NewArchive(threads)
	for _, batch := range f.batches {
		check(t, a.Add(batch))
	}
	var probs []float64
	var path []int32
	names, scores, err := a.Smooth(func(p []float64) error { probs = append(probs, p...); return nil })
	check(t, err)
	want := must(c.model.Smooth(c.data))
	near(t, "smoothed", unshuffled(f, probs), want.Probs, 1e-9)
	near(t, "scores", byName(c.data, names, scores), want.Sequences, 1e-11)
	_, _, err = a.Decode(func(states []int32) error { path = append(path, states...); return nil })
	check(t, errors.Join(err, a.Close()))
	if !slices.Equal(unshuffled(f, path), must(c.model.Decode(c.data)).States) {
		t.Error("the path differs")
	}
}

func TestArchiveAgreesWithWholeData(t *testing.T) {
	defer func(memory, rows int) { stream.Memory, stream.MostRows = memory, rows }(stream.Memory, stream.MostRows)
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	onFeeds(t, 60, func(t *testing.T, rng *rand.Rand, c *scenario, f feed) {
		stream.Memory, stream.MostRows = pick(rng, 0, 1<<20), pick(rng, 1, 200, 1<<20)
		c.checkArchived(t, f, 0)

		options := trellis.FitOptions{Init: c.model, MaxIterations: 1, Plain: true}
		whole, wholeErr := trellis.Fit(t.Context(), c.data, options)
		parts, err := trellis.FitBatches(t.Context(), f.all, options)
		if wholeErr == nil && !whole.Summary().Collapsed {
			check(t, err)
			near(t, "fitted log-likelihood", []float64{parts.Summary().LogLik}, []float64{whole.Summary().LogLik}, 1e-9)
		}
	})
	if left := must(os.ReadDir(folder)); len(left) > 0 {
		t.Errorf("%d temporary files are left", len(left))
	}
}

// So many pieces in one batch are dealt out among the threads.
func TestManyInterleavedSequencesAgreeWithWholeData(t *testing.T) {
	defer func(rows int) { stream.MostRows = rows }(stream.MostRows)
	stream.MostRows = 1
	rng := rand.New(rand.NewPCG(3, 3))
	c := shape{states: 3, topology: "dense", families: []string{"diag"}, lengths: slices.Repeat([]int{20}, 300)}.scenario(rng)
	var f feed
	for step := range 20 {
		if step%5 == 0 {
			f.batches = append(f.batches, c.model.Schema().Empty())
		}
		for s, batch := 0, f.batches[step/5]; s < 300; s++ {
			batch.Append(c.data.Slice(20*s+step, 20*s+step+1))
			batch.Names, batch.Lengths, f.rows = append(batch.Names, c.data.Name(s)), append(batch.Lengths, 1), append(f.rows, 20*s+step)
		}
	}
	var fitted []float64
	for _, threads := range []int{1, 4} {
		s, a := c.model.NewStream(threads), c.model.NewArchive(threads)
		var filtered, smoothed []float64
		for _, batch := range f.batches {
			filtered = append(filtered, must(s.Filter(batch))...)
			check(t, a.Add(batch))
		}
		_, _, err := a.Smooth(func(p []float64) error { smoothed = append(smoothed, p...); return nil })
		check(t, errors.Join(err, a.Close()))
		near(t, "filtered", unshuffled(f, filtered), must(c.model.Filter(c.data)).Probs, 1e-9)
		near(t, "smoothed", unshuffled(f, smoothed), must(c.model.Smooth(c.data)).Probs, 1e-9)

		options := trellis.FitOptions{Init: c.model, MaxIterations: 2, Plain: true, Threads: threads}
		fitted = append(fitted, must(trellis.FitBatches(t.Context(), f.all, options)).Summary().LogLik)
		near(t, "fitted log-likelihood", fitted[:1], []float64{must(trellis.Fit(t.Context(), c.data, options)).Summary().LogLik}, 1e-11)
	}
	if fitted[0] != fitted[1] {
		t.Errorf("the threads change the fit: %v", fitted)
	}
}

func TestFailingTemporaryFileIsAClearError(t *testing.T) {
	defer func(memory int) { stream.Memory = memory }(stream.Memory)
	stream.Memory = 0
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	c := shape{states: 2, topology: "dense", families: []string{"diag"}, lengths: []int{50}}.scenario(rand.New(rand.NewPCG(1, 1)))
	a := c.model.NewArchive(0)
	check(t, a.Add(c.data))
	if _, _, err := a.Smooth(nil); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("the error is %v", err)
	}
}

// drain gives each sequence's answers, one sequence after another.
func drain(t *testing.T, live *trellis.Live, data *series.Batch, f feed) (states []int32, probs []float64) {
	t.Helper()
	all := map[string]trellis.Settled{}
	settle := func(s trellis.Settled) error {
		all[s.Sequence] = trellis.Settled{States: append(all[s.Sequence].States, s.States...), Probs: append(all[s.Sequence].Probs, s.Probs...)}
		return nil
	}
	for _, batch := range f.batches {
		check(t, live.Push(batch, settle))
	}
	check(t, errors.Join(live.EndAll(settle), live.Close()))
	for s := range data.Sequences() {
		states, probs = append(states, all[data.Name(s)].States...), append(probs, all[data.Name(s)].Probs...)
	}
	return states, probs
}

func TestLiveDecoderGivesTheWholePath(t *testing.T) {
	onFeeds(t, 90, func(t *testing.T, _ *rand.Rand, c *scenario, f feed) {
		if got, _ := drain(t, c.model.NewLiveDecoder(0, 0), c.data, f); !slices.Equal(got, must(c.model.Decode(c.data)).States) {
			t.Error("the path differs")
		}
	})
}

// Neither state is ever left, so the two paths never merge, and the last row decides all of them.
func TestLiveDecoderWaitsOrIsCapped(t *testing.T) {
	const steps = 1_200_000 // more than stays in memory
	model := must(trellis.New(trellis.Spec{
		States: []string{"a", "b"}, Start: []float64{0.6, 0.4}, Transition: [][]float64{{1, 0}, {0, 1}},
		Emissions: []emission.Spec{emission.Gaussian{Columns: []string{"x"}, Mean: [][]float64{{-1}, {1}}, SD: [][]float64{{1}, {1}}}},
	}))
	data := series.OfNumbers("x", append(make([]float64, steps-1), 5)...)
	var f feed
	for from := 0; from < steps; from += 1000 {
		f.batches = append(f.batches, data.Slice(from, from+1000))
	}
	if got, _ := drain(t, model.NewLiveDecoder(0, 0), data, f); len(got) != steps || slices.Contains(got, 0) {
		t.Errorf("%d steps, not all in the second state", len(got))
	}
	live, answered := model.NewLiveDecoder(10, 0), 0
	check(t, live.Push(f.batches[0], func(s trellis.Settled) error { answered += len(s.States); return nil }))
	if answered != 990 {
		t.Errorf("%d of 1000 rows are answered with a delay of 10", answered)
	}
}

func TestLiveSmootherIsExact(t *testing.T) {
	onFeeds(t, 60, func(t *testing.T, rng *rand.Rand, c *scenario, f feed) {
		n, lag := len(c.spec.States), pick(rng, 0, 1, 5, 23, 60)
		_, probs := drain(t, c.model.NewLiveSmoother(lag, 0), c.data, f)
		p := c.problems[0]
		for range 4 {
			step := rng.IntN(min(len(p.Densities), 400))
			seen := reference.Problem{Start: p.Start, Transition: p.Transition, Densities: p.Densities[:min(step+lag+1, len(p.Densities))]}
			near(t, fmt.Sprint("lag ", lag, " at step ", step), probs[step*n:][:n], seen.Solve().Smoothed[step], 1e-9)
		}
		if last := len(p.Densities) - 1; len(probs) != n*c.data.Steps() {
			t.Errorf("%d values for %d steps", len(probs), c.data.Steps())
		} else {
			near(t, "the last step", probs[last*n:][:n], must(c.model.Filter(c.data)).At(last), 1e-9)
		}
	})
}

func TestCheckpointsRefuseWhatIsNotTheirs(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	s := shape{states: 3, topology: "onward", families: []string{"diag"}, lengths: []int{900}}
	c, other := s.scenario(rng), s.scenario(rng)
	whole, resumed := c.model.NewFilter(), c.model.NewFilter()
	for step := range 900 {
		x := c.data.Slice(step, step+1).Numbers.Values
		check(t, errors.Join(whole.Observe(x), resumed.Observe(x)))
		if step%100 == 0 {
			saved := must(resumed.MarshalBinary())
			resumed = c.model.NewFilter()
			check(t, resumed.UnmarshalBinary(saved))
		}
	}
	near(t, "resumed", append(resumed.Belief(), resumed.LogLikelihood()), append(whole.Belief(), whole.LogLikelihood()), 1e-12)
	saved := must(whole.MarshalBinary())
	if err := other.model.NewFilter().UnmarshalBinary(saved); !errors.Is(err, trellis.ErrOtherModel) {
		t.Errorf("another model's checkpoint gives %v", err)
	}
	for _, damaged := range []string{string(saved[:len(saved)/2]), strings.Replace(string(saved), `"mantissas":[`, `"mantissas":[1,`, 1), "{}"} {
		if c.model.NewFilter().UnmarshalBinary([]byte(damaged)) == nil {
			t.Errorf("%.40s… loads", damaged)
		}
	}
}

func TestRefusedBatchChangesNothing(t *testing.T) {
	c := shape{states: 2, topology: "dense", families: []string{"diag"}, lengths: []int{30}}.scenario(rand.New(rand.NewPCG(3, 3)))
	s, bad := c.model.NewStream(0), c.data.Slice(10, 20)
	bad.Numbers.Values = append(slices.Clone(bad.Numbers.Values[1:]), math.Inf(1))
	check(t, s.Score(c.data.Slice(0, 10)))
	if place := series.PlaceOf(s.Score(bad)); place == nil || place.Step != 20 || place.Row != 19 {
		t.Fatalf("the fault is placed at %v", place)
	}
	check(t, s.Score(c.data.Slice(10, 30)))
	_, scores := s.Scores()
	near(t, "score", scores.Sequences, must(c.model.Score(c.data)).Sequences, 1e-12)
}
