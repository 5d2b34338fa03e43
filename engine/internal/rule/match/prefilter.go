package match

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/rule/prefilter"
)

// This file says again what match.go does, in the terms that an API server can test.

// Alternatives splits a block into blocks, one of which must hold.
func (b *Block) Alternatives() (alternatives []*Block) {
	if b != nil && b.all {
		return []*Block{b}
	}
	for i := 0; b != nil && i < len(b.filters); i++ {
		alternatives = append(alternatives, &Block{filters: b.filters[i : i+1], all: true})
	}
	return alternatives
}

// HasKind reports whether an alternative is sure to take in all that a kind stands for. With asPod, the kind is a controller.
func (b *Block) HasKind(kind Kind, asPod bool) bool {
	return !b.any(func(f filter) bool { return f.kinds != nil && !slices.Contains(f.kinds, kind) && (!asPod || !f.hasPod) })
}

// OnlyKinds gives the kinds of an alternative that has just one list of them.
func (b *Block) OnlyKinds() []Kind {
	if len(b.filters) > 1 {
		return nil
	}
	return b.filters[0].kinds
}

// Prefilter describes what an alternative asks for besides kinds and operations.
func (b *Block) Prefilter(c prefilter.Circumstances) (all prefilter.Filter) {
	for i := range b.filters {
		all = all.And(b.filters[i].prefilter(c))
	}
	return all
}

func (f *filter) prefilter(c prefilter.Circumstances) (all prefilter.Filter) {
	if f.isEmpty && f.user == nil {
		return prefilter.Never
	}
	if f.namespaces != nil && c.Scope == prefilter.Namespaces {
		all = c.Named(f.namespaces)
	} else if f.namespaces != nil {
		all = c.InNamespaces(f.namespaces)
	}
	if f.object != nil {
		all = all.And(f.object.prefilter(c))
	}
	if f.user != nil && (f.user.users != nil || f.user.groups != nil) {
		all = all.And(prefilter.By(f.user.users, f.user.groups))
	}
	if f.user != nil && (f.user.roles != nil || f.user.clusterRoles != nil) {
		all = all.And(prefilter.Unknown)
	}
	return all
}

func (f *objectFilter) prefilter(c prefilter.Circumstances) prefilter.Filter {
	all := c.OfObject(f.selector.OfObject())
	if f.name != "" {
		all = all.And(c.Named([]string{f.name}))
	}
	if f.names != nil {
		all = all.And(c.Named(f.names))
	}
	for _, annotation := range f.annotations {
		all = all.And(c.Annotated(annotation.key, annotation.value))
	}
	if f.namespaceSelector != nil && c.Scope == prefilter.Namespaces {
		return prefilter.Never
	}
	return all.And(f.namespaceSelector.OfNamespace(c))
}

// OfObject describes the objects that s selects.
func (s *Selector) OfObject() (f prefilter.Filter) {
	if s == nil {
		return f
	}
	for _, e := range s.expressions {
		f.ObjectLabels = append(f.ObjectLabels, prefilter.Label{Key: e.key, Operator: e.operator, Values: e.values})
	}
	for _, label := range s.labels {
		switch {
		case wildcard.Has(label.key):
			f.IsLoose = true
		case wildcard.Has(label.value):
			f.ObjectLabels = append(f.ObjectLabels, prefilter.Label{Key: label.key, Operator: "Exists"})
			f.IsLoose = f.IsLoose || label.value != "*"
		default:
			f.ObjectLabels = append(f.ObjectLabels, prefilter.Label{Key: label.key, Operator: "In", Values: []string{label.value}})
		}
	}
	return f
}

// OfNamespace describes the requests for which [Subject.InNamespace] holds.
func (s *Selector) OfNamespace(c prefilter.Circumstances) prefilter.Filter {
	f := s.OfObject()
	switch c.Scope {
	case prefilter.Namespaced:
		f.NamespaceLabels, f.ObjectLabels = f.ObjectLabels, nil
	case prefilter.Namespaces:
		// An objectSelector would not do: another selector may have to hold for the old object.
		f.Conditions, f.ObjectLabels = prefilter.AsConditions(f.ObjectLabels), nil
		f = c.OfObject(f)
	case prefilter.ClusterScoped:
		needsLabel := func(e expression) bool { return e.operator == "In" || e.operator == "Exists" }
		f = prefilter.If(s == nil || (s.labels == nil && !slices.ContainsFunc(s.expressions, needsLabel)))
	}
	return f
}
