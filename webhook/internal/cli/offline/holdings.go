package offline

import (
	"bytes"

	"github.com/stile-policy/stile/engine"
)

// Holdings are policies and exceptions, with the objects that their look-ups may ask for.
type Holdings struct {
	Policies []*Policy
	Objects  []*Resource
}

// Holdings reads files that may have both.
func (l *Loader) Holdings(paths ...string) Holdings {
	h := l.holdings(paths, func(doc engine.Document) bool { return !doc.IsPolicy() && doc.Kind() != "" && doc.APIVersion() != "" })
	h.Policies = l.Distinct(h.Policies)
	return h
}

func (l *Loader) holdings(paths []string, isObject func(engine.Document) bool) (h Holdings) {
	all := load(l, paths, func(doc engine.Document) (*candidate, engine.Diagnostics) {
		c := &candidate{doc: doc}
		isUntyped := doc.Kind() == "" || doc.APIVersion() == ""
		switch {
		case isObject(doc):
			c.object, c.found = l.ResourceOf(doc)
		case isUntyped && !mayBePolicy(doc) && !isNamed(doc.Position("").File, paths):
			c.found = passOver(doc, "not a policy")
		default:
			c.policy, c.found = newPolicy(doc)
		}
		return c, nil
	})
	fragments := newFragments(all)
	for _, c := range all {
		if what := fragments.describe(c); what != "" && !isNamed(c.doc.Position("").File, paths) {
			l.Report(passOver(c.doc, what)...)
			continue
		}
		l.Report(c.found...)
		if c.policy != nil {
			h.Policies = append(h.Policies, c.policy)
		}
		if c.object != nil {
			h.Objects = append(h.Objects, c.object)
		}
	}
	return h
}

// Stored compiles what a cluster holds, if it is a policy or an exception.
func (l *Loader) Stored(object []byte) (policies []*Policy) {
	for _, stored := range l.StoredResource(bytes.Clone(object)) {
		if !stored.Doc.IsPolicy() {
			continue
		}
		if policy := l.StoredPolicy(stored.Doc); policy != nil {
			policies = append(policies, policy)
		}
	}
	return policies
}

// Compiled returns the policy as the engine has it.
func (p *Policy) Compiled() *engine.Policy { return p.compiled }

// SetOf returns the policies as a set, which keeps nothing of their files.
func SetOf(policies []*Policy) *engine.Set {
	compiled := make([]*engine.Policy, len(policies))
	for i, policy := range policies {
		compiled[i] = policy.compiled
	}
	return engine.NewSet(compiled...)
}
