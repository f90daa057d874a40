package series

import (
	"math"
	"slices"
)

// A Profile is what fitting needs to know of a column before it starts.
type Profile struct {
	Name    string
	Symbols []string // nil for numbers
	Present int      // values that are not missing
	// For numbers: their range, and a centre and a spread that outliers cannot move. Spread is
	// about the standard deviation of normal data, and zero only if all values are equal.
	Min, Max, Centre, Spread float64
	Mean                     float64
}

// A Survey builds one column's profile from any number of batches.
type Survey struct {
	profile Profile
	// The sample thins itself as it fills, so it stays spread over all the values.
	sample      []float64
	every, wait int
	sum         float64
	codes       codeWatch
}

// NewSurvey begins the survey of a column.
func NewSurvey(column string) *Survey {
	return &Survey{profile: Profile{Name: column, Min: math.Inf(1), Max: math.Inf(-1)}, every: 1}
}

// Add takes a batch in. For symbols, the profile has the alphabet of the last batch.
func (s *Survey) Add(b *Batch) error {
	p := &s.profile
	symbolic := slices.Contains(b.Symbols.Columns, p.Name)
	column, err := b.Find(p.Name, symbolic)
	if err == nil {
		err = b.Validate()
	}
	if err != nil {
		return err
	}
	if symbolic {
		p.Symbols = append([]string{}, b.Symbols.Alphabets[column]...)
		for i := column; i < len(b.Symbols.Codes); i += len(b.Symbols.Columns) {
			if b.Symbols.Codes[i] != Missing {
				p.Present++
			}
		}
		return nil
	}
	for i := column; i < len(b.Numbers.Values); i += len(b.Numbers.Columns) {
		if x := b.Numbers.Values[i]; math.Abs(x) <= math.MaxFloat64 {
			s.add(x)
		}
	}
	return nil
}

func (s *Survey) add(x float64) {
	const kept, thinning = 1 << 13, 3
	p := &s.profile
	s.sum += x
	s.codes.add(x)
	p.Present++
	if x < p.Min || x > p.Max {
		p.Min = min(p.Min, x)
		p.Max = max(p.Max, x)
	}
	s.wait--
	if s.wait > 0 {
		return
	}
	s.sample = append(s.sample, x)
	s.wait = s.every
	if len(s.sample) == thinning*kept {
		for k := range kept {
			s.sample[k] = s.sample[thinning*k]
		}
		s.sample = s.sample[:kept]
		s.every = thinning * s.every
	}
}

// Profile is the result so far.
func (s *Survey) Profile() Profile {
	p := s.profile
	if len(s.sample) > 0 {
		p.Centre, p.Spread = spread(slices.Clone(s.sample), p.Max-p.Min)
		p.Mean = s.sum / float64(p.Present)
	}
	return p
}

// Codes lists the numbers so far that look like codes for a missing value, as -999 does, and that lie far
// from all the others. It also gives the range of those.
func (s *Survey) Codes() (codes []float64, low, high float64) { return s.codes.suspects() }

// Profile surveys one column.
func (b *Batch) Profile(column string) (Profile, error) {
	s := NewSurvey(column)
	err := s.Add(b)
	return s.Profile(), err
}

// spread gives the median, and the median distance from it of the values that differ from it.
func spread(sample []float64, whole float64) (centre, width float64) {
	const normal = 1.4826 // sd over median distance
	slices.Sort(sample)
	centre = sample[len(sample)/2]
	for i, x := range sample {
		sample[i] = math.Abs(x - centre)
	}
	sample = slices.DeleteFunc(sample, func(gap float64) bool { return gap == 0 })
	if len(sample) == 0 {
		return centre, whole
	}
	slices.Sort(sample)
	return centre, normal * sample[(len(sample)-1)/2]
}
