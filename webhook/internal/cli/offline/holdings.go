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
	type item struct {
		policy *Policy
		object *Resource
	}
	for _, each := range load(l, paths, func(doc engine.Document) (read item, found engine.Diagnostics) {
		if isObject(doc) {
			read.object, found = l.ResourceOf(doc)
			return read, found
		}
		read.policy, found = newPolicy(doc)
		// A folder of policies often has other YAML, such as a kustomization or a chart's values.
		if doc.Kind() == "" && doc.APIVersion() == "" && !isNamed(doc.Position("").File, paths) {
			found[0].Warning = true
		}
		return read, found
	}) {
		if each.policy != nil {
			h.Policies = append(h.Policies, each.policy)
		} else {
			h.Objects = append(h.Objects, each.object)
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
