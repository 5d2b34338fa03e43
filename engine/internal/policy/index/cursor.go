package index

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// Cursor gives the policies that may match a subject, each once and in the order that they run.
// It follows the subject: after a mutation of the metadata, it selects the rest again.
//
// It never looks a namespace's labels up. It offers the policies that select by them until one
// of those has, and then selects the rest again. So a host is asked just what it would be without an index.
//
// A Cursor reuses its memory. The zero Cursor has no policies.
type Cursor struct {
	sources merger
	queue   []nodeID // that the subject has reached
	search
}

// search is the part of a Cursor that starts afresh each time.
type search struct {
	set     *Set
	subject *match.Subject
	roots   [4]nodeID
	nRoots  int
	wanted  traits
	last    *program.Policy

	// namespaceLabels and metadata are what the sources were chosen by.
	namespaceLabels, metadata value.Value
	// isStale is set until they have been chosen. The other two say what can make them stale again.
	isStale, followsMetadata, awaitsLabels bool
}

// Slot is the policies that one evaluation runs.
type Slot struct {
	Phase         program.Phase
	Group         string                // "" for any
	FailurePolicy program.FailurePolicy // 0 for either
}

// Reset lets go of the set and the subject.
func (c *Cursor) Reset() {
	const keep = 1 << 10
	if c.set == nil {
		return
	}
	if cap(c.sources) > keep || cap(c.queue) > keep {
		c.sources, c.queue = nil, nil
	}
	clear(c.sources[:cap(c.sources)])
	c.sources, c.search = c.sources[:0], search{}
}

func (c *Cursor) start(set *Set, subject *match.Subject) {
	c.sources, c.search = c.sources[:0], search{set: set, subject: subject, wanted: allTraits}
}

// SelectPolicies starts on the policies of a slot. The kind of the request's parent must be known.
func (c *Cursor) SelectPolicies(set *Set, subject *match.Subject, slot Slot) {
	c.start(set, subject)
	request := subject.Request
	kind, parent := admission.KeyOfKind(request.Kind.Kind), admission.KeyOfKind(request.Parent.Kind)
	c.wanted = traits{kindBit(kind) | kindBit(parent), request.Operation, slot.Phase, slotsOf(slot.Group, slot.FailurePolicy)}
	c.roots = [...]nodeID{commonRoot, namespaceRoot(request.MatchNamespace()), kindRoot(kind), kindRoot(parent)}
	c.nRoots, c.isStale = len(c.roots), true
	if parent == kind {
		c.nRoots--
	}
}

// SelectAttached starts on the exceptions or the bindings that name a policy.
func (c *Cursor) SelectAttached(set *Set, subject *match.Subject, policy *program.Policy) {
	c.start(set, subject)
	if request := subject.Request; request.ParentError == nil {
		c.wanted.kinds = kindBit(admission.KeyOfKind(request.Kind.Kind)) | kindBit(admission.KeyOfKind(request.Parent.Kind))
	}
	c.roots[0], c.nRoots, c.isStale = attachedRoot(policy.ID), 1, true
}

// AllPolicies starts on every policy, whether or not it can match. It is slow.
func (c *Cursor) AllPolicies(set *Set) {
	c.startOnAll(set, func(policy *program.Policy) bool { return policy.Exception == nil })
}

// AllAttached starts on every exception or binding that names a policy. It is slow.
func (c *Cursor) AllAttached(set *Set, policy *program.Policy) {
	root := attachedRoot(policy.ID)
	c.startOnAll(set, func(attached *program.Policy) bool {
		return attached.Exception != nil && slices.Contains(rootsOfAttached(attached), root)
	})
}

func (c *Cursor) startOnAll(set *Set, keep func(*program.Policy) bool) {
	c.start(set, nil)
	kept := slices.DeleteFunc(slices.Collect(set.All()), func(policy *program.Policy) bool { return !keep(policy) })
	slices.SortFunc(kept, runOrder)
	all := make(bucket, len(kept))
	for i, policy := range kept {
		all[i] = entry{policy, allTraits}
	}
	c.sources.add(source{rest: all, wanted: allTraits}, nil)
}

// Next gives nil at the end. namespaceLabels is absent unless the labels of the request's namespace have been looked up.
func (c *Cursor) Next(namespaceLabels value.Value) *program.Policy {
	isMutated := c.followsMetadata && !value.Same(c.metadata, c.subject.Object.Get("metadata"))
	if c.isStale || isMutated || (c.awaitsLabels && namespaceLabels.Exists()) {
		c.namespaceLabels = namespaceLabels
		c.walk()
	}
	next := c.sources.next(c.last)
	if next != nil {
		c.last = next
	}
	return next
}
