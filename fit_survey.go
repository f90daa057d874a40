package trellis

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/trellis-hmm/trellis/internal/covariate"
	"github.com/trellis-hmm/trellis/internal/learn"
	"github.com/trellis-hmm/trellis/series"
)

// A profiler gives the profile of a column that has values.
type profiler func(column string) (series.Profile, error)

// survey looks at the data, for the model to begin from, the profiles of its blocks' fields, and the labels.
func (f *fitting) survey(source learn.Source) error {
	columns, surveys, err := surveyColumns(source)
	if err != nil {
		return err
	}
	profile := func(name string) (series.Profile, error) {
		if surveys[name] == nil {
			return series.Profile{}, series.NoColumn(name, columns)
		}
		p := surveys[name].Profile()
		if p.Present == 0 {
			return p, &series.ColumnError{Column: name, Reason: "has no values to learn from; leave it out"}
		}
		return p, nil
	}
	f.like, err = f.initialModel(columns, profile)
	if err != nil {
		return err
	}
	for _, block := range f.like.core.Blocks {
		var names []string
		for _, field := range block.Fields() {
			names = append(names, field.Name)
		}
		own, err := profilesOf(names, profile)
		if err != nil {
			return err
		}
		f.profiles = append(f.profiles, own)
	}
	if err := f.checkPriorReach(); err != nil {
		return err
	}
	if err := f.checkCodes(source, surveys); err != nil {
		return err
	}
	return f.findLabels(source)
}

func surveyColumns(source learn.Source) (columns []string, surveys map[string]*series.Survey, err error) {
	surveys = map[string]*series.Survey{}
	err = source.Each(func(data *series.Batch) error {
		columns = slices.Concat(data.Numbers.Columns, data.Symbols.Columns)
		for _, name := range columns {
			if surveys[name] == nil {
				surveys[name] = series.NewSurvey(name)
			}
			if err := surveys[name].Add(data); err != nil {
				return err
			}
		}
		return data.Validate()
	})
	return columns, surveys, err
}

func (f *fitting) findLabels(source learn.Source) (err error) {
	if f.Labels == "" {
		return nil
	}
	if f.Init != nil {
		f.labels.names = f.Init.states
		return nil
	}
	f.labels, err = surveyLabels(source, f.Labels)
	if f.Topology == "" { // which follows their order of appearance
		slices.Sort(f.labels.names)
	}
	return err
}

// initialModel is the starting model, or else a blank one of a single state, with the covariates.
func (f *fitting) initialModel(columns []string, profile profiler) (like *Model, err error) {
	if f.Init != nil {
		like = &Model{core: f.Init.free(), states: f.Init.states, sequence: f.Init.sequence}
	} else {
		if err := f.planBlocks(columns, profile); err != nil {
			return nil, err
		}
		like, err = blankModel(f.blocks, profile)
	}
	if err != nil || len(f.Covariates) == 0 {
		return like, err
	}
	profiles, err := profilesOf(f.Covariates, profile)
	if err != nil {
		return nil, err
	}
	s := like.Spec()
	s.Covariates, err = covariate.Survey(profiles)
	if err != nil {
		return nil, err
	}
	return New(s)
}

func profilesOf(names []string, profile profiler) (profiles []series.Profile, err error) {
	for _, name := range names {
		p, err := profile(name)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, p)
	}
	return profiles, nil
}

// A CodeError stops a fit at a number that looks like a code for a missing value, such as -999 among
// values near 20. Make it missing, or list it in [FitOptions] Keep.
type CodeError struct {
	*series.ValueError
	Code float64
}

func (e *CodeError) Unwrap() error { return e.ValueError }

// checkCodes looks for such a code in each column of numbers that the model reads.
func (f *fitting) checkCodes(source learn.Source, surveys map[string]*series.Survey) error {
	for _, field := range f.like.Schema().Numbers {
		// Only bare scores allow -Inf, and there a huge negative number is a way to say it.
		if surveys[field.Name] == nil || field.Domain.Allows(math.Inf(-1)) {
			continue
		}
		codes, low, high := surveys[field.Name].Codes()
		for _, code := range codes {
			kept := slices.ContainsFunc(f.Keep, func(x float64) bool { return float32(x) == float32(code) })
			if kept {
				continue
			}
			reason := fmt.Sprintf("%s looks like a code for a missing value, since all other values lie from %.6g to %.6g", plainNumber(code), low, high)
			return source.Each(func(data *series.Batch) error { return findCode(data, field.Name, code, reason) })
		}
	}
	return nil
}

func findCode(data *series.Batch, column string, code float64, reason string) error {
	at := slices.Index(data.Numbers.Columns, column)
	width := len(data.Numbers.Columns)
	for row := range data.Steps() {
		if data.Numbers.Values[row*width+at] == code {
			return &CodeError{&series.ValueError{Place: data.Locate(row), Column: column, Reason: reason}, code}
		}
	}
	return nil
}

// Text spells the code as a file would.
func (e *CodeError) Text() string { return plainNumber(e.Code) }

func plainNumber(x float64) string {
	if math.Abs(x) < 1e18 {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}
