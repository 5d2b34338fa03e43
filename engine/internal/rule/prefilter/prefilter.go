// Package prefilter describes requests in the terms that an API server can test before it calls a
// webhook: label selectors, and conditions in CEL. A filter may let too much through, but never too little.
package prefilter

import "slices"

// Scope is a set of the three sorts of object that a namespace means different things to.
type Scope uint8

// The scopes.
const (
	// Namespaced objects live in a namespace.
	Namespaced Scope = 1 << iota
	// Namespaces are the objects of that kind.
	Namespaces
	// ClusterScoped are all the others.
	ClusterScoped
)

// Circumstances are what is known of the requests that a filter is made for.
type Circumstances struct {
	// Scope has just one member.
	Scope Scope
	// Namespace is set for a namespaced policy.
	Namespace string
	// ObjectMayChange is set for a mutation that runs again after other webhooks. The API server
	// calls again only those that it has called before, so the object cannot be a reason not to call.
	ObjectMayChange bool
}

// NameLabel is the label in which every namespace has its name.
const NameLabel = "kubernetes.io/metadata.name"

// Label is one of a label selector's matchExpressions.
type Label struct {
	Key, Operator string
	Values        []string
}

var opposites = map[string]string{"In": "NotIn", "NotIn": "In", "Exists": "DoesNotExist", "DoesNotExist": "Exists"}

func (l Label) opposite() Label { return Label{l.Key, opposites[l.Operator], l.Values} }

// Filter lets a request through if all its parts hold. The zero Filter lets everything through.
type Filter struct {
	NamespaceLabels, ObjectLabels []Label
	// Conditions never end in an error, which the API server would not leave to Stile.
	Conditions []string
	// IsNever is set if nothing gets through.
	IsNever bool
	// IsLoose is set if something was left out, so that more gets through than was asked for.
	IsLoose bool
}

var (
	// Never lets nothing through.
	Never = Filter{IsNever: true}
	// Unknown stands for what the API server cannot test.
	Unknown = Filter{IsLoose: true}
)

// If lets everything through, or nothing.
func If(holds bool) Filter { return Filter{IsNever: !holds} }

// Where lets through the requests for which a condition holds.
func Where(condition string) Filter { return Filter{Conditions: []string{condition}} }

// IsAlways reports whether f lets everything through, and means to.
func (f Filter) IsAlways() bool {
	return !f.IsNever && !f.IsLoose && f.parts() == 0
}

func (f Filter) parts() int { return len(f.NamespaceLabels) + len(f.ObjectLabels) + len(f.Conditions) }

// maxParts is more than anyone writes by hand.
const maxParts = 32

// And lets through what both do. It leaves other out if the two have too many parts.
func (f Filter) And(other Filter) Filter {
	if f.IsNever || other.IsNever {
		return Never
	}
	if f.parts()+other.parts() > maxParts {
		f.IsLoose = true
		return f
	}
	return Filter{
		NamespaceLabels: slices.Concat(f.NamespaceLabels, other.NamespaceLabels),
		ObjectLabels:    slices.Concat(f.ObjectLabels, other.ObjectLabels),
		Conditions:      slices.Concat(f.Conditions, other.Conditions),
		IsLoose:         f.IsLoose || other.IsLoose,
	}
}

// Not lets through all that f keeps out.
func (f Filter) Not() Filter {
	switch parts := f.parts(); {
	case f.IsNever:
		return Filter{}
	case f.IsLoose:
		return Unknown
	case parts == 0:
		return Never
	case parts == 1 && f.NamespaceLabels != nil:
		return Filter{NamespaceLabels: []Label{f.NamespaceLabels[0].opposite()}}
	case parts == 1 && f.ObjectLabels != nil:
		return Filter{ObjectLabels: []Label{f.ObjectLabels[0].opposite()}}
	}
	// A selector cannot say "or", and a condition cannot see a namespace's labels.
	conditions := slices.Clone(f.Conditions)
	for _, label := range f.NamespaceLabels {
		if label.Key != NameLabel {
			return Unknown
		}
		conditions = append(conditions, label.HoldsFor("request.?namespace"))
	}
	conditions = append(conditions, AsConditions(f.ObjectLabels)...)
	return Where("!(" + AllOf(conditions) + ")")
}
