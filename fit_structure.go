package trellis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/learn"
	"github.com/trellis-hmm/trellis/series"
)

// Structure is what is known of a model before it is fitted. A search names its states s1, s2 and so
// on, or else by their labels.
type Structure struct {
	// Start is "" to learn the start distribution and then count one more sequence, spread evenly over
	// the states, so that new data may begin in any. It may also be "stationary" or "uniform", or
	// "free" for plain maximum likelihood: of the start, and without floors under the other parameters.
	Start string `json:"start,omitempty"`
	// Topology is "" to allow every move, "banded" for those of at most Band states either way, or
	// "left-to-right" for those of at most Band states onwards, from the first. Band is 1 by default.
	Topology string `json:"topology,omitempty"`
	Band     int    `json:"band,omitempty"`
	// End lists the states in which a sequence may end. By default those are Init's, or all.
	End []string `json:"end,omitempty"`
	// Ties lists groups of states that share their emissions.
	Ties [][]string `json:"ties,omitempty"`
	// Hold lists what keeps its value in Init: "start", "transition", "emissions", a column for its
	// whole block, a parameter such as "mean", or both, as "volume.mean".
	Hold   []string `json:"hold,omitempty"`
	Priors Priors   `json:"priors,omitzero"`
}

// Priors are counts and observations that a fit adds to those of the data.
type Priors struct {
	// Pseudocount is added to the count of each move that is allowed, and of each symbol. By default it
	// is 0.1 with labels, and otherwise none. Below zero it is none.
	Pseudocount float64 `json:"pseudocount,omitempty"`
	// Sticky is added to each state's count of staying.
	Sticky float64 `json:"sticky,omitempty"`
	// Worth gives each state so many typical observations, in the blocks whose [emission.Family] has a Worth.
	Worth float64 `json:"worth,omitempty"`

	// Start and Transition are added to their counts. A value may be as low as -1; a count stops at 0.
	Start      []float64   `json:"start,omitempty"`
	Transition [][]float64 `json:"transition,omitempty"`
	// Blocks, if set, has a prior for each block, in place of Worth.
	Blocks []emission.Prior `json:"blocks,omitempty"`
}

var startRules = map[string]learn.Start{"": learn.Evened, "free": learn.Free, "uniform": learn.Held, "stationary": learn.Stationary}

func optionf(format string, args ...any) error { return OptionError(fmt.Sprintf(format, args...)) }

func (o *FitOptions) checkStructure() error {
	_, knownStart := startRules[o.Start]
	p := &o.Priors
	varies := len(o.Covariates) > 0 || o.Init != nil && o.Init.movesHaveCovariates()
	counts := slices.Concat(append(slices.Clone(p.Transition), p.Start, []float64{max(p.Pseudocount, 0)})...)
	switch {
	case !knownStart:
		return optionf("the start is %s, and must be free, stationary or uniform", series.Quote(o.Start))
	case !slices.Contains([]string{"", "banded", "left-to-right"}, o.Topology) || o.Band < 0 || o.Band > 0 && o.Topology == "":
		return OptionError("the topology must be banded or left-to-right, and a band, of 1 or more, needs one of them")
	case o.Topology != "" && o.Init != nil:
		return OptionError("a starting model has its own topology; give its forbidden moves the probability 0")
	case len(o.Hold) > 0 && o.Init == nil:
		return OptionError("to hold parameters, give a starting model that has their values")
	case slices.Contains(o.Hold, "start") && (o.Start == "stationary" || o.Start == "uniform"):
		return optionf("the start cannot be both held and %s", o.Start)
	case o.Start == "stationary" && varies:
		return OptionError("moves that depend on covariates have no one stationary distribution; choose another start")
	case o.Start == "stationary" && o.Topology == "left-to-right":
		return OptionError("a left-to-right chain is stationary only in its last state; choose another start")
	case slices.ContainsFunc(counts, func(c float64) bool { return !(c >= -1 && c <= 1e15) }) || !(p.Sticky >= 0 && p.Worth >= 0 && p.Sticky+p.Worth <= 1e15):
		return OptionError("a prior's counts must be from 0 to 1e15, or in a table from -1")
	}
	return nil
}

// checkHeld refuses options that could only act on what is held, or that another one replaces.
func (o *FitOptions) checkHeld() error {
	p := &o.Priors
	moves := slices.Contains(o.Hold, "transition")
	emissions := slices.Contains(o.Hold, "emissions")
	switch {
	case moves && (p.Sticky > 0 || len(o.Covariates) > 0):
		return OptionError("the transition is held, so the options sticky and covariate could change nothing; leave them out, or free it")
	case emissions && p.Worth > 0:
		return OptionError("the emissions are held, so the option prior could change nothing; leave it out, or free them")
	case moves && emissions && p.Pseudocount > 0:
		return OptionError("the transition and the emissions are held, so the option pseudocount could change nothing; leave it out")
	case p.Worth > 0 && p.Blocks != nil:
		return OptionError("give a prior of some worth, or one for each block, and not both")
	}
	return nil
}

// rules are those for fitting these states, in a model with the blocks of like.
func (o *FitOptions) rules(states []string, like *engine.Model, profiles [][]series.Profile) (r learn.Rules, err error) {
	r = learn.Rules{Start: startRules[o.Start], Conditions: engine.Conditions{End: like.End, Labelled: o.Labels != "", Weighted: o.Weights != ""}}
	r.Floors = o.Start != "free" && !o.NoFloors
	if o.Topology != "" {
		r.Ahead = cmp.Or(o.Band, 1)
		if o.Topology == "banded" {
			r.Behind = r.Ahead
		}
	}
	if len(o.End) > 0 {
		r.End, err = marked("end", o.End, states)
		if err != nil {
			return r, OptionError(err.Error())
		}
	}
	ties, err := o.ties(states)
	if err != nil {
		return r, err
	}
	r.Blocks = slices.Repeat([]emission.Rules{{Ties: ties}}, len(like.Blocks))
	p := &o.Priors
	r.Named = r.Labelled || o.Topology != "" || r.End != nil || ties != nil || p.Start != nil || p.Transition != nil || p.Blocks != nil
	if err := o.hold(&r, like); err != nil {
		return r, err
	}
	return r, o.addPriors(&r, len(states), like, profiles)
}

func (o *FitOptions) ties(states []string) (ties [][]int, err error) {
	if _, err := marked("ties", slices.Concat(o.Ties...), states); err != nil && len(o.Ties) > 0 {
		return nil, OptionError(err.Error())
	}
	for _, names := range o.Ties {
		var group []int
		for _, name := range names {
			group = append(group, slices.Index(states, name))
		}
		ties = append(ties, group)
	}
	return ties, nil
}

func (o *FitOptions) hold(r *learn.Rules, like *engine.Model) error {
	for _, name := range o.Hold {
		found := name == "start" || name == "transition"
		r.HoldMoves = r.HoldMoves || name == "transition"
		if name == "start" {
			r.Start = learn.Held
		}
		for b, block := range like.Blocks {
			if parameter := heldBy(name, block); parameter != "" {
				r.Blocks[b].Hold = append(r.Blocks[b].Hold, parameter)
				found = true
			}
		}
		if !found {
			return optionf("the model has no %s to hold; name start, transition, emissions, a column, or a parameter as in its file", series.Quote(name))
		}
	}
	return nil
}

// heldBy is the parameter of a block that a name holds, or "all", or "".
func heldBy(name string, block emission.Block) string {
	if name == "emissions" {
		return "all"
	}
	for _, f := range block.Fields() {
		parameter, _ := strings.CutPrefix(name, f.Name+".")
		switch {
		case !f.Modelled():
		case name == f.Name:
			return "all"
		case slices.Contains(emission.ParameterNames(block), parameter):
			return parameter
		}
	}
	return ""
}

func (o *FitOptions) addPriors(r *learn.Rules, n int, like *engine.Model, profiles [][]series.Profile) error {
	const smoothing = 0.1
	p := o.Priors
	if p.Pseudocount == 0 && r.Labelled {
		p.Pseudocount = smoothing
	}
	ragged := func(row []float64) bool { return len(row) != n }
	switch {
	case p.Start != nil && ragged(p.Start) || p.Transition != nil && (len(p.Transition) != n || slices.ContainsFunc(p.Transition, ragged)):
		return optionf("the priors on the start and the transitions must have a count for each of the %d states, and each pair", n)
	case p.Blocks != nil && len(p.Blocks) != len(like.Blocks):
		return optionf("there are %d priors for %d blocks", len(p.Blocks), len(like.Blocks))
	}
	r.StartCounts = p.Start
	p.Pseudocount = max(p.Pseudocount, 0)
	if p.Pseudocount > 0 || p.Sticky > 0 || p.Transition != nil {
		r.MoveCount = func(from, to int) float64 {
			count := p.Pseudocount
			if from == to {
				count += p.Sticky
			}
			if p.Transition != nil {
				count += p.Transition[from][to]
			}
			if len(like.Moves.Fields()) > 0 { // a logit has no count to stop at 0
				return math.Max(count, 0)
			}
			return count
		}
	}
	for b, block := range like.Blocks {
		prior := &r.Blocks[b].Prior
		if p.Blocks != nil {
			*prior = p.Blocks[b]
		} else if p.Worth > 0 {
			*prior = emission.Worth(p.Worth, block, profiles[b])
		}
		prior.Pseudocount += p.Pseudocount
	}
	return nil
}
