package trellis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
	"github.com/trellis-hmm/trellis/internal/prob"
	"github.com/trellis-hmm/trellis/internal/transition"
	"github.com/trellis-hmm/trellis/series"
)

// A Spec is a model as plain numbers, with the fields of a model file.
type Spec struct {
	States []string
	Start  []float64
	// Transition[i][j] is P(next is j | now is i). For a large, sparse matrix set Edges instead.
	Transition [][]float64
	Edges      []Edge
	// With Covariates, those are the moves where every feature is 0. Into any other row, the log-odds of
	// the move from i to j are higher by each of the row's features f times Effects[f][i][j].
	Covariates []series.Covariate
	Effects    [][][]float64
	// End, unless it is nil, lists the states in which a sequence may end.
	End []string
	// Emissions are independent of each other, given the state.
	Emissions []emission.Spec

	Sequence string        // the column that told sequences apart in training, if any
	Timing   series.Timing // how those lay in time
	Fit      *FitSummary   // how it was fitted, if it was
}

// An Edge is one move between named states. Moves that have no edge are impossible.
type Edge struct {
	From string  `json:"from"`
	To   string  `json:"to"`
	P    float64 `json:"p"`
}

// A ModelError reports a fault in one field of a [Spec] or of a model file.
type ModelError = emission.SpecError

func fault(field, format string, args ...any) error {
	return &ModelError{Field: field, Reason: fmt.Sprintf(format, args...)}
}

// New checks a spec. A distribution that misses 1 only by the rounding of its entries is normalised.
func New(s Spec) (*Model, error) {
	if err := emission.CheckNames("states", s.States); err != nil {
		return nil, err
	}
	n := len(s.States)
	start, err := distribution("start", s.Start, n)
	if err != nil {
		return nil, err
	}
	typical, err := s.moves()
	if err != nil {
		return nil, err
	}
	moves, err := s.varying(typical)
	if err != nil {
		return nil, err
	}
	blocks, err := buildBlocks(s.Emissions, n)
	if err != nil {
		return nil, err
	}
	if s.Timing.Column == "" && s.Timing != (series.Timing{}) || !(min(s.Timing.StepSeconds, s.Timing.StepUnits) >= 0) {
		return nil, fault("timing", "needs the field time, which names its column, and a step of 0 or more")
	}
	core := engine.NewModel(start, moves, blocks)
	if s.End != nil {
		core.End, err = marked("end", s.End, s.States)
	}
	if err := cmp.Or(err, checkGiven(&core.Schema)); err != nil {
		return nil, err
	}
	return &Model{core, slices.Clone(s.States), s.Sequence, s.Timing, s.Fit.clone()}, nil
}

// marked checks a field that names some states, and marks them.
func marked(field string, names, states []string) ([]bool, error) {
	marks := make([]bool, len(states))
	find := series.Field{Symbols: states}.Coder()
	for _, name := range names {
		j, known := find(name)
		if !known {
			return nil, fault(field, "has %s, and the states are %s", series.Quote(name), series.List(states))
		}
		marks[j] = true
	}
	return marks, emission.CheckNames(field, names)
}

func distribution(field string, p []float64, n int) ([]float64, error) {
	if len(p) != n {
		return nil, fault(field, "has %d values, and needs %d: one for each state", len(p), n)
	}
	p, err := prob.Checked(p)
	if err != nil {
		return nil, fault(field, "%v", err)
	}
	return p, nil
}

func (s *Spec) moves() (*transition.Matrix, error) {
	n := len(s.States)
	switch {
	case s.Edges != nil && s.Transition != nil:
		return nil, fault("edges", "stands in place of transition; give only one of them")
	case s.Edges != nil:
		return s.edgeMoves()
	case len(s.Transition) != n:
		return nil, fault("transition", "has %d rows, and needs %d: one for each state", len(s.Transition), n)
	}
	rows := make([][]float64, n)
	for i, row := range s.Transition {
		var err error
		rows[i], err = distribution(fmt.Sprintf("transition[%d]", i), row, n)
		if err != nil {
			return nil, err
		}
	}
	return transition.FromRows(rows), nil
}

func (s *Spec) edgeMoves() (*transition.Matrix, error) {
	find := series.Field{Symbols: s.States}.Coder()
	rows := make([][]transition.Move, len(s.States))
	for k, e := range s.Edges {
		from, knownFrom := find(e.From)
		to, knownTo := find(e.To)
		if !knownFrom || !knownTo {
			return nil, fault(fmt.Sprintf("edges[%d]", k), "goes from %s to %s, and both must be among the states", series.Quote(e.From), series.Quote(e.To))
		}
		rows[from] = append(rows[from], transition.Move{To: int(to), Prob: e.P})
	}
	for from, row := range rows {
		field := func() string { return "edges from " + series.Quote(s.States[from]) }
		slices.SortFunc(row, func(a, b transition.Move) int { return cmp.Compare(a.To, b.To) })
		p := make([]float64, len(row))
		for k, move := range row {
			p[k] = move.Prob
			if k > 0 && move.To == row[k-1].To {
				return nil, fault(field(), "two go to %s; keep one", series.Quote(s.States[move.To]))
			}
		}
		p, err := prob.Checked(p)
		if err != nil {
			return nil, fault(field(), "%v", err)
		}
		for k := range row {
			row[k].Prob = p[k]
		}
	}
	return transition.New(len(rows), func(from int) []transition.Move { return rows[from] }), nil
}

func buildBlocks(specs []emission.Spec, states int) ([]emission.Block, error) {
	if len(specs) == 0 {
		return nil, fault("emissions", "is empty, and needs at least one block")
	}
	blocks := make([]emission.Block, len(specs))
	modelled := map[string]bool{}
	for b, spec := range specs {
		field := fmt.Sprintf("emissions[%d]", b)
		if spec == nil {
			return nil, fault(field, "is nil")
		}
		var err error
		blocks[b], err = spec.Build(states)
		if err != nil {
			return nil, within(field, err)
		}
		for _, f := range blocks[b].Fields() {
			if f.Modelled() && modelled[f.Name] {
				return nil, fault(field+".columns", "column %s is modelled twice; name it in one place only", series.Quote(f.Name))
			}
			modelled[f.Name] = modelled[f.Name] || f.Modelled()
		}
	}
	return blocks, nil
}

// within places an error under a field.
func within(field string, err error) error {
	if inner, ok := errors.AsType[*ModelError](err); ok {
		return fault(field+"."+inner.Field, "%s", inner.Reason)
	}
	return fault(field, "%v", err)
}

// Spec returns a copy of the model's parameters. A large, sparse matrix comes as Edges.
func (m *Model) Spec() Spec {
	const mostTableStates = 32
	s := Spec{States: m.States(), Start: slices.Clone(m.core.Start), Sequence: m.sequence, Timing: m.timing, Fit: m.fit.clone()}
	moves := m.core.Moves.Typical()
	n := len(m.states)
	if !moves.Sparse() || n <= mostTableStates {
		s.Transition = moves.Table()
	}
	for from, name := range m.states {
		if m.core.End != nil && m.core.End[from] {
			s.End = append(s.End, name)
		}
		if s.Transition != nil {
			continue
		}
		begin, end := moves.Slots(from)
		for slot := begin; slot < end; slot++ {
			s.Edges = append(s.Edges, Edge{name, m.states[moves.Target(slot)], moves.Probs[slot]})
		}
	}
	if logit, ok := m.core.Moves.(*transition.Logit); ok {
		s.Covariates = logit.Design.Covariates()
		for table := range slices.Chunk(slices.Clone(logit.Effects), n*n) {
			s.Effects = append(s.Effects, slices.Collect(slices.Chunk(table, n)))
		}
	}
	for _, block := range m.core.Blocks {
		s.Emissions = append(s.Emissions, block.Spec())
	}
	return s
}
