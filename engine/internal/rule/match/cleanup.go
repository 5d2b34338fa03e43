package match

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

// A cleanup lists stored objects and makes no request, so it reads its blocks differently from a rule.

// AsCleanupMatch gives a copy of a block in which operations do not count, and which
// matches only the kinds that it names: a filter without kinds stands for those, not for all.
func (b *Block) AsCleanupMatch() *Block {
	named := append([]Kind{}, b.Kinds()...) // With none, it is still not nil, which would be any kind.
	return b.withoutOperations(func(f *filter) {
		if f.kinds == nil {
			f.kinds = named
		}
	})
}

// AsCleanupExclude gives a copy of a block in which operations do not count, and whose namespaceSelectors spare every Namespace.
func (b *Block) AsCleanupExclude() *Block {
	return b.withoutOperations(func(f *filter) {
		if f.object != nil {
			f.object = new(*f.object)
			f.object.selectsNamespaces = true
		}
	})
}

func (b *Block) withoutOperations(adjust func(*filter)) *Block {
	if b == nil {
		return nil
	}
	copied := &Block{filters: slices.Clone(b.filters), all: b.all}
	for i := range copied.filters {
		copied.filters[i].operations = admission.AnyOperation
		adjust(&copied.filters[i])
	}
	return copied
}
