package transition

import "github.com/trellis-hmm/trellis/emission"

// Description implements Moves. A sparse matrix lists only its edges.
func (m *Matrix) Description(states []string) []emission.Parameter {
	p := emission.Parameter{Name: "transition", Axes: moveAxes(states), Link: emission.Softmax, Values: m.Probs}
	if !m.Sparse() {
		return []emission.Parameter{p}
	}
	pairs := make([]int, 0, 2*len(m.Probs))
	p.Indices = make([][]int, len(m.Probs))
	for from := range m.States {
		begin, end := m.Slots(from)
		for slot := begin; slot < end; slot++ {
			pairs = append(pairs, from, m.Target(slot))
			p.Indices[slot] = pairs[2*slot : 2*slot+2]
		}
	}
	return []emission.Parameter{p}
}

// Description implements Moves.
func (l *Logit) Description(states []string) []emission.Parameter {
	features := emission.Axis{Name: "feature", Labels: l.Design.Names[1:]}
	axes := append([]emission.Axis{features}, moveAxes(states)...)
	effects := emission.Parameter{Name: "effects", Axes: axes, Link: emission.Identity, Values: l.Effects}
	return append(l.typical.Description(states), effects)
}

func moveAxes(states []string) []emission.Axis {
	return []emission.Axis{{Name: "from", Labels: states}, {Name: "to", Labels: states}}
}
