package bridge

import (
	"context"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/lint"
)

// library is the compiled form of the panes "policies" and "exceptions".
type library struct {
	policies, exceptions string

	set     *engine.Set
	sources map[*engine.Policy]*policySource
	found   report
}

// update compiles the texts unless they are those of the last call, and returns their problems.
func (l *library) update(policies, exceptions string) report {
	if l.set == nil || policies != l.policies || exceptions != l.exceptions {
		*l = library{policies: policies, exceptions: exceptions, sources: map[*engine.Policy]*policySource{}}
		l.compile(slices.Concat(l.found.documents(panePolicies, policies), l.found.documents(paneExceptions, exceptions)))
		l.lint()
	}
	return append(report{}, l.found...)
}

// lint adds findings as warnings, since the policies run all the same. Errors of the compiler come first and alone.
func (l *library) lint() {
	compiled := slices.Clone(l.found)
	if slices.ContainsFunc(compiled, func(d diagnostic) bool { return !d.Warning }) {
		return
	}
	linted, _ := lint.Check(context.Background(), []lint.File{{Name: string(panePolicies), Content: []byte(l.policies)}}, nil) // The page stops a runaway.
	for _, f := range linted.Findings {
		if !slices.ContainsFunc(compiled, func(d diagnostic) bool { return d.Place.Pane == panePolicies && d.Place.Line == f.Position.Line }) {
			f.Message, f.Warning = f.Message+" ["+f.ID+"]", true
			l.found.add(f.Diagnostic)
		}
	}
}

func (l *library) compile(docs []engine.Document) {
	var compiled []*engine.Policy
	seen := map[engine.PolicyID]bool{}
	warn := func(d engine.Diagnostic) {
		d.Warning = true
		l.found.add(d)
	}
	for _, doc := range docs {
		if !doc.IsPolicy() {
			warn(doc.Errorf("/kind", "this document is not a policy or an exception, and is passed over"))
			continue
		}
		policy, found := engine.Compile(doc)
		l.found.add(found...)
		if policy == nil {
			continue
		}
		if seen[policy.ID()] {
			warn(doc.Errorf("/metadata/name", "this %s replaces an earlier one of the same name", doc.Kind()))
		}
		seen[policy.ID()] = true
		compiled = append(compiled, policy)
		l.sources[policy] = &policySource{doc: doc}
	}
	l.set = engine.NewSet(compiled...)
}
