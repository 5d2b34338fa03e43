package match

import (
	"iter"
	"slices"

	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

// What a block can match, as the index and controller rules need to know.

// Kinds lists the kinds that the block names.
func (b *Block) Kinds() []Kind {
	var kinds []Kind
	if b != nil {
		for _, f := range b.filters {
			kinds = append(kinds, f.kinds...)
		}
	}
	return kinds
}

// limits reports whether every match must pass through a filter for which has is true.
func (b *Block) limits(has func(filter) bool) bool {
	if b != nil && b.all {
		return b.any(has)
	}
	return !b.any(func(f filter) bool { return !has(f) })
}

// LimitsKinds reports whether only the kinds that the block names can match.
func (b *Block) LimitsKinds() bool { return b.limits(func(f filter) bool { return f.kinds != nil }) }

// Namespaces lists the only namespaces that can match. ok is false if any can.
func (b *Block) Namespaces() (namespaces []string, ok bool) {
	namesThem := func(f filter) bool { return f.namespaces != nil && !slices.ContainsFunc(f.namespaces, wildcard.Has) }
	if b == nil || !b.limits(namesThem) {
		return nil, b == nil
	}
	for _, f := range b.filters {
		if namesThem(f) {
			namespaces = append(namespaces, f.namespaces...)
		}
	}
	return namespaces, true
}

// Operations returns the operations that can match.
func (b *Block) Operations() (operations admission.Operation) {
	if b == nil {
		return 0
	}
	operations = b.filters[0].operations
	for _, f := range b.filters {
		if b.all {
			operations &= f.operations
		} else {
			operations |= f.operations
		}
	}
	return operations
}

// NamesOnlyKinds reports whether the block asks for nothing but kinds and operations.
func (b *Block) NamesOnlyKinds() bool {
	for i := range b.filters {
		if f := &b.filters[i]; f.namespaces != nil || f.object != nil || f.user != nil {
			return false
		}
	}
	return true
}

// NamesPod reports whether the block names the kind Pod.
func (b *Block) NamesPod() bool { return b.any(func(f filter) bool { return f.hasPod }) }

// NeedsUser reports whether the block names subjects or roles.
func (b *Block) NeedsUser() bool { return b.any(func(f filter) bool { return f.user != nil }) }

// BarsControllers reports whether the block says something of a Pod that cannot
// be carried over to its controller: a name, a label, an annotation, or Pod in
// one list with other kinds.
func (b *Block) BarsControllers() bool {
	return b.any(func(f filter) bool {
		mixed := len(f.kinds) > 1 && slices.ContainsFunc(f.kinds, func(k Kind) bool { return k.Kind == "Pod" })
		o := f.object
		return mixed || o != nil && (o.name != "" || o.names != nil || o.annotations != nil || o.selector != nil)
	})
}

// Reaches yields each kind that can match, with the operations on it that can.
func (b *Block) Reaches() iter.Seq2[Kind, admission.Operation] {
	return func(yield func(Kind, admission.Operation) bool) {
		for i := 0; b != nil && i < len(b.filters); i++ {
			kinds, operations := b.filters[i].kinds, b.filters[i].operations
			if b.all {
				operations = b.Operations()
			}
			if kinds == nil && !b.LimitsKinds() {
				kinds = []Kind{{Group: "*", Version: "*", Kind: "*"}}
			}
			for _, kind := range kinds {
				if !yield(kind, operations) {
					return
				}
			}
		}
	}
}

// NeedsNamespaceLabels reports whether the block has a namespaceSelector.
func (b *Block) NeedsNamespaceLabels() bool {
	return b.any(func(f filter) bool { return f.object != nil && f.object.namespaceSelector != nil })
}

// NeedsRoles reports whether the block names roles.
func (b *Block) NeedsRoles() bool {
	return b.any(func(f filter) bool { return f.user != nil && (f.user.roles != nil || f.user.clusterRoles != nil) })
}
