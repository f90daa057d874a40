package learn

import (
	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/internal/engine"
)

// Parameters describes every table of a model's file. The caller must not change their values.
func Parameters(m *engine.Model, states []string) []emission.Parameter {
	parameters := chainParameters(m, states)
	for _, block := range m.Blocks {
		parameters = append(parameters, emission.Parameters(block, states)...)
	}
	return parameters
}

// chainParameters describes the start and the moves. Each of their entries has one value in the model's vector.
func chainParameters(m *engine.Model, states []string) []emission.Parameter {
	start := emission.Parameter{Name: "start", Axes: []emission.Axis{{Name: "state", Labels: states}}, Link: emission.Softmax, Values: m.Start}
	return append([]emission.Parameter{start}, m.Moves.Description(states)...)
}

// vectorNames names each value of a model's vector.
func vectorNames(m *engine.Model, states []string) (names []string) {
	for _, p := range chainParameters(m, states) {
		for i := range p.Values {
			name := p.Entry(i)
			if p.Link != emission.Identity {
				name = "log " + name
			}
			names = append(names, name)
		}
	}
	for _, block := range m.Blocks {
		names = append(names, emission.FreeNames(block, states)...)
	}
	return names
}

// logs marks the values of a model's vector that are the logs of its blocks' positive parameters.
func (v vector) logs(m *engine.Model) []bool {
	marks := make([]bool, len(v.values))
	for b, block := range m.Blocks {
		own := marks[v.begin(b):v.ends[b]]
		size := len(own) / m.States
		for _, p := range emission.Parameters(block, make([]string, m.States)) {
			for _, place := range p.Free {
				if p.Link != emission.Log || place < 0 || place >= size {
					continue
				}
				for j := range m.States {
					own[j*size+place] = true
				}
			}
		}
	}
	return marks
}
