package trellis_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/modeltest"
	"github.com/trellis-hmm/trellis/internal/reference"
	"github.com/trellis-hmm/trellis/internal/stream"
	"github.com/trellis-hmm/trellis/series"
)

// knowledge is what a scenario is given beside its observations.
type knowledge struct {
	effect   float64 // the size of the covariates' effects; 0 for no covariates
	labelled float64 // the share of steps that have a label
	end      bool
}

func randomKnowledge(rng *rand.Rand) knowledge {
	return knowledge{pick(rng, 0.0, 1, 1, 400), pick(rng, 0, 0, 0.1, 1), rng.IntN(3) == 0}
}

func (k knowledge) scenario(rng *rand.Rand, s shape) *scenario {
	c := s.scenario(rng)
	if k.effect > 0 {
		c.addCovariates(rng, k.effect)
	}
	if k.end {
		c.spec.End = slices.DeleteFunc(slices.Clone(c.spec.States), func(name string) bool {
			ends := slices.ContainsFunc(c.data.Ends(nil), func(end int) bool { return c.spec.States[c.truth[end-1]] == name })
			return name != "s0" && (!ends || rng.IntN(8) == 0)
		})
	}
	c.model = must(trellis.Load(saved(must(trellis.New(c.spec)))))
	if k.labelled > 0 {
		c.addLabels(rng, k.labelled)
	}
	for i := 0; k.end && i < len(c.problems); i++ {
		p := &c.problems[i]
		c.open, p.Densities = append(c.open, *p), slices.Clone(p.Densities)
		p.Densities[len(p.Densities)-1] = only(p.Densities[len(p.Densities)-1], func(j int) bool { return slices.Contains(c.spec.End, c.spec.States[j]) })
	}
	c.data = must(c.model.Schema().Arrange(c.data))
	return c
}

func only(logs []float64, allowed func(state int) bool) []float64 {
	return fill(1, len(logs), func(_, j int) float64 {
		if allowed(j) {
			return logs[j]
		}
		return math.Inf(-1)
	})[0]
}

// addCovariates gives the moves a number, with an offset and a unit of its own, and a category.
func (c *scenario) addCovariates(rng *rand.Rand, size float64) {
	const centre, unit = 1e4, 50
	n, seasons := len(c.spec.States), []string{"dry", "mild", "wet"}
	c.spec.Covariates = []series.Covariate{{Column: "height", Centre: centre, Spread: unit}, {Column: "season", Symbols: seasons}}
	for _, scale := range []float64{size / unit, 1, 1} {
		c.spec.Effects = append(c.spec.Effects, fill(n, n, func(_, _ int) float64 { return scale * rng.NormFloat64() }))
	}
	var heights []float64
	var symbols []string
	for s := range c.problems {
		for range c.problems[s].Densities {
			height, season := centre+unit*rng.NormFloat64(), rng.IntN(3)
			logs := fill(n, n, func(i, j int) float64 {
				return math.Log(c.spec.Transition[i][j]) + (height-centre)*c.spec.Effects[0][i][j] + min(float64(season), 1)*c.spec.Effects[season][i][j]
			})
			for _, row := range logs {
				floats.AddConst(-floats.LogSumExp(row), row)
			}
			heights, symbols, c.problems[s].Into = append(heights, height), append(symbols, seasons[season]), append(c.problems[s].Into, logs)
		}
	}
	c.data = must(must(c.data.Beside(series.OfNumbers("height", heights...))).Beside(series.OfSymbols("season", symbols...)))
}

func (c *scenario) addLabels(rng *rand.Rand, share float64) {
	var labels []string
	for _, p := range c.problems {
		for t := range p.Densities {
			truth := int(c.truth[len(labels)])
			labels = append(labels, "")
			if rng.Float64() < share {
				labels[len(labels)-1], p.Densities[t] = c.spec.States[truth], only(p.Densities[t], func(j int) bool { return j == truth })
			}
		}
	}
	c.data, c.model = must(c.data.Beside(series.OfSymbols("label", labels...))), must(c.model.HeldTo("label"))
}

func TestKnowledgeAgreesWithEnumeration(t *testing.T) {
	for trial := range trials(180) {
		rng := rand.New(rand.NewPCG(uint64(trial), 21))
		s, k := randomShape(rng), randomKnowledge(rng)
		s.states, s.lengths = 1+rng.IntN(3), randomLengths(rng, 1+rng.IntN(3), 6)
		c := k.scenario(rng, s)
		t.Run(fmt.Sprint(trial, k), func(t *testing.T) {
			c.checkAgainst(t, reference.Problem.Enumerate)
			if errorOf(c.model.Score(c.data)) == nil {
				c.checkTablesAndRanks(t)
			}
		})
	}
}

func (c *scenario) checkTablesAndRanks(t *testing.T) {
	p := c.problems[0]
	first, want := c.data.Head(len(p.Densities)), p.Enumerate()
	tables := must(c.model.Tables(first))
	for step, pairs := range want.Pairs {
		near(t, "pairwise", slices.Concat(tables.Pairwise(step)...), slices.Concat(pairs...), 1e-9)
		both := floats.AddTo(make([]float64, len(pairs)), tables.Forward(step), tables.Backward(step))
		near(t, "forward × backward", []float64{floats.LogSumExp(both)}, []float64{want.LogLik}, 1e-10)
	}
	_, logs := p.Paths(len(p.Densities))
	slices.Sort(logs)
	for rank, path := range must(c.model.BestPaths(first, 5)) {
		near(t, "ranked path", []float64{path.Total, p.LogProb(path.States)}, slices.Repeat(logs[len(logs)-1-rank:][:1], 2), 1e-10)
	}
}

// Families, missing values, sequences, labels, covariates, end states, sparse moves, kernel paths, threads
// and ways to deliver the data, all at once.
func TestEveryCombination(t *testing.T) {
	defer func(memory, rows int) { stream.Memory, stream.MostRows = memory, rows }(stream.Memory, stream.MostRows)
	t.Setenv("TMPDIR", t.TempDir())
	for trial := range trials(120) {
		rng := rand.New(rand.NewPCG(uint64(trial), 22))
		s, k := randomShape(rng), randomKnowledge(rng)
		s.states = min(s.states, 13)
		c := k.scenario(rng, s)
		t.Run(fmt.Sprint(trial, k, s.states, s.topology), func(t *testing.T) {
			c.check(t)
			if errorOf(c.model.Score(c.data)) != nil {
				return
			}
			stream.Memory, stream.MostRows = pick(rng, 0, 1<<20), pick(rng, 1, 200, 1<<20)
			f, threads := interleaved(rng, c.data), 1+rng.IntN(3)
			c.checkPiped(t, f, threads)
			c.checkArchived(t, f, threads)
			c.checkRefitted(t, f, k, threads)
		})
	}
}

// The emission tests vouch for each family's densities. Here they reach every way of asking.
func TestEveryFamilyCombines(t *testing.T) {
	for i, path := range must(filepath.Glob("testdata/models/*.json")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			rng, m := rand.New(rand.NewPCG(uint64(i), 23)), must(trellis.Load(bytes.NewReader(must(os.ReadFile(path)))))
			c := &scenario{model: m, data: modeltest.Sample(m, 400)}
			c.data.Lengths = []int{300, 2, 98}
			for at := range c.data.Numbers.Values {
				if !m.Schema().Numbers[at%len(c.data.Numbers.Columns)].Given && rng.IntN(10) == 0 {
					c.data.Numbers.Values[at] = math.NaN()
				}
			}
			onEveryPath(t, func(t *testing.T) {
				first := must(m.Filter(c.data.Head(300)))
				if m.Spec().End != nil {
					c.open = []reference.Problem{}
				}
				c.checkFilter(t, reference.Answer{LogLik: first.Total, Filtered: slices.Collect(slices.Chunk(first.Probs, first.States))})
				f := interleaved(rng, c.data)
				c.checkPiped(t, f, 2)
				c.checkArchived(t, f, 2)
				c.checkRefitted(t, f, knowledge{}, 2)
			})
		})
	}
}

func (c *scenario) checkPiped(t *testing.T, f feed, threads int) {
	s := c.model.NewStream(threads)
	var probs []float64
	for _, batch := range f.batches {
		probs = append(probs, must(s.Filter(batch))...)
	}
	resumed := c.model.NewStream(threads)
	check(t, errors.Join(resumed.UnmarshalBinary(must(s.MarshalBinary())), resumed.Ended()))
	names, scores := resumed.Scores()
	near(t, "filtered", unshuffled(f, probs), must(c.model.Filter(c.data)).Probs, 1e-9)
	near(t, "scores", byName(c.data, names, scores), must(c.model.Score(c.data)).Sequences, 1e-11)

	if live := c.model.NewLiveDecoder(0, threads); c.model.NeedsWholeSequences() {
		if err := live.Push(f.batches[0], nil); !errors.Is(err, trellis.ErrNeedsWholeSequences) {
			t.Errorf("a live decoder gives %v", err)
		}
	} else if states, _ := drain(t, live, c.data, f); !slices.Equal(states, must(c.model.Decode(c.data)).States) {
		t.Error("the live path differs")
	}
	if !c.model.NeedsWholeSequences() {
		c.checkLagged(t, f, threads)
	}
}

// checkLagged sets a short lag and a long one beside smoothing the first sequence up to there.
func (c *scenario) checkLagged(t *testing.T, f feed, threads int) {
	n, length := len(c.model.States()), c.data.Ends(nil)[0]
	for _, lag := range []int{2, 4*n + 1} {
		_, probs := drain(t, c.model.NewLiveSmoother(lag, threads), c.data, f)
		for _, step := range []int{0, length / 2, length - 1} {
			want := must(c.model.Smooth(c.data.Head(min(step+lag+1, length)))).At(step)
			near(t, fmt.Sprint("lag ", lag, " at step ", step), probs[step*n:][:n], want, 1e-9)
		}
	}
}

func (c *scenario) checkRefitted(t *testing.T, f feed, k knowledge, threads int) {
	o := trellis.FitOptions{Init: c.model, MaxIterations: 2, Plain: true, Threads: threads}
	if k.labelled > 0 {
		o.Labels, o.UnlabelledWeight = "label", new(0.3)
	}
	whole, err := trellis.Fit(t.Context(), c.data, o)
	if _, unusable := errors.AsType[*series.ColumnError](err); unusable {
		return
	}
	check(t, err)
	claimed := []float64{whole.Summary().LogLik}
	near(t, "score of the saved fit", []float64{must(must(trellis.Load(saved(whole))).Score(c.data)).Total}, claimed, 1e-10)
	if !whole.Summary().Collapsed {
		near(t, "fit in batches", []float64{must(trellis.FitBatches(t.Context(), f.all, o)).Summary().LogLik}, claimed, 1e-7)
	}
}
