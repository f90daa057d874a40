package emission

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/trellis-hmm/trellis/series"
)

// A Link is the map from a parameter to the free values that [Block.Parameters] lists for it.
type Link int

// The links of the built-in families.
const (
	Identity Link = iota
	Log           // for a positive number
	Logit         // for a probability
	Softmax       // for distributions along the last axis; the free values are the logs, up to a constant
	Cholesky      // for covariance matrices; the free values are the upper root, with its diagonal in logs
	Radians       // for an angle, whatever its unit
)

// An Axis says what one index of a parameter stands for.
type Axis struct {
	Name   string
	Labels []string // if nil, the entries count from 1
}

// A Parameter describes one table of numbers in a model file.
type Parameter struct {
	// Name is the table's field in the model file.
	Name string
	// Axes has an entry for each index. Unless Indices is set, at most one of them may lack labels.
	Axes []Axis
	Link Link
	// Spread marks the parameter that sets a distribution's width. While it is fixed, no state collapses.
	Spread bool
	// Values are the numbers as they stand in the file, in row-major order.
	Values []float64
	// Indices is for a table that is sparse or ragged. It gives each value's index on each axis.
	Indices [][]int
	// Column is set for a block of one column. It then goes before the name of each entry, and the
	// axes called "column" are left out.
	Column string

	// Free gives, for each of one state's Values, the place of its free value among that state's
	// [Block.Parameters], or -1 if it has none. Nil means that they follow those of the parameter before.
	Free []int
	// Inseparable marks a parameter that cannot be fixed while others are learned.
	Inseparable bool
	// Alias is another name by which [Rules] may fix the parameter.
	Alias string

	// An auxiliary parameter only names some free values. It is not in the model file.
	auxiliary bool
}

// Described is a block that describes its parameters. They then have readable names, and [Rules] can
// fix some while the rest are learned. See also [Coupled].
type Described interface {
	// Description lists the parameters in the order of the model file. Their Values cover every state,
	// but their Axes leave the state's out. One that the file omits has no Values, and must set Free.
	Description() []Parameter
	// WithValues returns a like block that has exactly these Values, one list for each parameter of
	// the Description. It may keep the lists.
	WithValues(values [][]float64) (Block, error)
}

// Parameters describes the tables of any block, guided or not. The first axis of each is the state.
// A block that is not [Described] gives the lists of numbers in its spec's JSON form, with numbered axes.
func Parameters(b Block, states []string) []Parameter {
	b = Unguided(b)
	if _, ok := b.(Described); !ok {
		return parametersOfSpec(b, states)
	}
	return slices.DeleteFunc(labelledDescription(b, states), func(p Parameter) bool { return len(p.Values) == 0 })
}

// ParameterNames lists the names by which [Rules] can fix a block's parameters. It is empty for a block
// that is not [Described], which can only be fixed whole.
func ParameterNames(b Block) (names []string) {
	described, ok := Unguided(b).(Described)
	if !ok {
		return nil
	}
	for _, p := range described.Description() {
		if !p.auxiliary {
			names = append(names, p.Name)
		}
	}
	return names
}

// FreeNames names each value of b.Parameters(), as in "log volume.sd[s1]". Those of a block that is not
// [Described] are numbered within each state, as in "retries.parameter[s1][1]".
func FreeNames(b Block, states []string) []string {
	b = Unguided(b)
	values, _ := b.Parameters()
	size := len(values) / len(states)
	numbered := Parameter{Name: "parameter", Axes: []Axis{{"state", states}, {}}, Values: values, Column: onlyColumn(b)}
	names := make([]string, len(values))
	for _, p := range labelledDescription(b, states) {
		for j := range states {
			for i, place := range p.Free {
				if place >= 0 && place < size {
					names[j*size+place] = p.freeName(j*len(p.Free) + i)
				}
			}
		}
	}
	for i, name := range names {
		if name == "" {
			names[i] = numbered.Entry(i)
		}
	}
	return names
}

// Entry names Values[i], as in "volume.mean[s1]" or "cov[s1][a][b]".
func (p Parameter) Entry(i int) string {
	name := p.Name
	if p.Column != "" {
		name = p.Column + "." + name
	}
	for a, at := range p.index(i) {
		axis := p.Axes[a]
		switch {
		case p.Column != "" && axis.Name == columnAxisName:
		case at < len(axis.Labels):
			name += "[" + axis.Labels[at] + "]"
		default:
			name += "[" + strconv.Itoa(at+1) + "]"
		}
	}
	return name
}

// index gives the place of Values[i] on each axis.
func (p Parameter) index(i int) []int {
	if p.Indices != nil {
		return p.Indices[i]
	}
	unlabelled := len(p.Values)
	for _, axis := range p.Axes {
		unlabelled /= max(len(axis.Labels), 1)
	}
	index := make([]int, len(p.Axes))
	for a, axis := range slices.Backward(p.Axes) {
		length := cmp.Or(len(axis.Labels), unlabelled, 1)
		index[a] = i % length
		i /= length
	}
	return index
}

// freeName names the free value that stands for Values[i].
func (p Parameter) freeName(i int) string {
	entry := p.Entry(i)
	switch p.Link {
	case Log, Softmax:
		return "log " + entry
	case Logit:
		return "logit " + entry
	case Radians:
		return "radians " + entry
	case Cholesky:
		index := p.index(i)
		if index[len(index)-1] == index[len(index)-2] {
			return "log chol " + entry
		}
		return "chol " + entry
	default:
		return entry
	}
}

// description is that of a [Described] block with every Free filled in, and nil for any other block.
func description(b Block, states int) []Parameter {
	described, ok := b.(Described)
	if !ok {
		return nil
	}
	parameters := slices.Clone(described.Description())
	next := 0
	for k := range parameters {
		p := &parameters[k]
		if p.Free == nil {
			p.Free = strided(next, len(p.Values)/states, 1)
		}
		for _, place := range p.Free {
			next = max(next, place+1)
		}
	}
	return parameters
}

// labelledDescription adds the state's axis and the block's column to the description, in new memory.
func labelledDescription(b Block, states []string) []Parameter {
	parameters := description(b, len(states))
	for k := range parameters {
		p := &parameters[k]
		p.Axes = append([]Axis{{"state", states}}, p.Axes...)
		for a, axis := range p.Axes {
			p.Axes[a].Labels = slices.Clone(axis.Labels)
		}
		p.Values = slices.Clone(p.Values)
		p.Column = onlyColumn(b)
	}
	return parameters
}

const columnAxisName = "column"

func columnAxis(fields []series.Field) Axis { return Axis{columnAxisName, namesOf(fields)} }

// onlyColumn is the name of the column that a block explains, or empty if there are several.
func onlyColumn(b Block) string {
	columns := namesOf(b.Fields())
	if len(columns) != 1 {
		return ""
	}
	return columns[0]
}

// parametersOfSpec finds the lists of numbers among the fields of a spec's JSON form, in their order.
// A spec that has no such form cannot be in a model file, and gives none.
func parametersOfSpec(b Block, states []string) (parameters []Parameter) {
	text, err := json.Marshal(b.Spec())
	if err != nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	opening, err := decoder.Token()
	if err != nil || opening != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		var field any
		name, badName := decoder.Token()
		badField := decoder.Decode(&field)
		if badName != nil || badField != nil {
			return nil
		}
		rows, _ := field.([]any)
		p := Parameter{Name: fmt.Sprint(name), Column: onlyColumn(b)}
		p.collect(rows, nil)
		if len(p.Values) == 0 {
			continue
		}
		if len(rows) == len(states) {
			p.Axes[0] = Axis{"state", states}
		}
		parameters = append(parameters, p)
	}
	return parameters
}

// collect appends the numbers in nested JSON lists, which lie at an index of the table.
func (p *Parameter) collect(value any, index []int) {
	switch value := value.(type) {
	case float64:
		p.Values = append(p.Values, value)
		p.Indices = append(p.Indices, slices.Clone(index))
		for len(p.Axes) < len(index) {
			p.Axes = append(p.Axes, Axis{})
		}
	case []any:
		for i, item := range value {
			p.collect(item, append(index, i))
		}
	}
}
