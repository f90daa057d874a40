package emission

import "slices"

// Options holds the choices that some families offer. Zero is each one's default.
type Options struct {
	Covariance string `json:"covariance,omitempty"` // diag, full, tied or spherical
	Components int    `json:"components,omitempty"` // 2 by default
	Order      int    `json:"order,omitempty"`      // 1 by default
	Trials     int    `json:"trials,omitempty"`
	Unknown    string `json:"unknown,omitempty"` // the name of a class for unseen symbols
	Unit       string `json:"unit,omitempty"`    // of angles: degrees or radians
	// Covariates are the columns that the level of each state depends on.
	Covariates []string `json:"covariates,omitempty"`
}

// An Option is the name of one of the fields of [Options].
type Option string

// The options that a [Family] can take.
const (
	CovarianceOption Option = "covariance"
	ComponentsOption Option = "components"
	OrderOption      Option = "order"
	TrialsOption     Option = "trials"
	UnknownOption    Option = "unknown"
	UnitOption       Option = "unit"
	CovariatesOption Option = "covariates"
)

// An optionField reads and copies one field of Options.
type optionField struct {
	name  Option
	isSet func(*Options) bool
	copy  func(to, from *Options)
}

func scalarField[T comparable](name Option, field func(*Options) *T) optionField {
	var unset T
	return optionField{
		name:  name,
		isSet: func(o *Options) bool { return *field(o) != unset },
		copy:  func(to, from *Options) { *field(to) = *field(from) },
	}
}

var optionFields = []optionField{
	scalarField(CovarianceOption, func(o *Options) *string { return &o.Covariance }),
	scalarField(ComponentsOption, func(o *Options) *int { return &o.Components }),
	scalarField(OrderOption, func(o *Options) *int { return &o.Order }),
	scalarField(TrialsOption, func(o *Options) *int { return &o.Trials }),
	scalarField(UnknownOption, func(o *Options) *string { return &o.Unknown }),
	scalarField(UnitOption, func(o *Options) *string { return &o.Unit }),
	{CovariatesOption, func(o *Options) bool { return len(o.Covariates) > 0 }, func(to, from *Options) { to.Covariates = from.Covariates }},
}

// Chosen lists the options that are set.
func (o Options) Chosen() (names []Option) {
	for _, field := range optionFields {
		if field.isSet(&o) {
			names = append(names, field.name)
		}
	}
	return names
}

// Inherit fills the options that are not set with those of shared, as far as the family takes them.
func (o Options) Inherit(shared Options, family Family) Options {
	for _, field := range optionFields {
		if !field.isSet(&o) && slices.Contains(family.Takes, field.name) {
			field.copy(&o, &shared)
		}
	}
	return o
}
