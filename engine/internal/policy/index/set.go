// Package index holds policies so that a request finds those that can match it
// without looking at the others.
//
// The index is a trie. A path starts at a root, which is a namespace, a kind, the policy that
// an exception names, or the root for all else. Each step from there is a term, such as the
// label team=a. A policy is filed at the end of a path for each of its clauses, and a request
// follows only the steps that it satisfies.
package index

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// Set is immutable.
type Set struct {
	byID             table[program.ID, *program.Policy]
	nodes            table[nodeID, node]
	size, exceptions int
	pinning          int // how many policies pin images
}

var seed = maphash.MakeSeed()

func hashID(id program.ID) uint64 { return maphash.Comparable(seed, id) }

// runOrder puts cluster policies, whose namespace is "", first.
func runOrder(a, b *program.Policy) int {
	x, y := &a.ID, &b.ID
	if x.Namespace != y.Namespace {
		return strings.Compare(x.Namespace, y.Namespace)
	}
	if order := strings.Compare(x.Name, y.Name); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(x.Kind, y.Kind), strings.Compare(x.Group, y.Group))
}

// New makes a set. Of policies with one ID, the last wins.
func New(policies []*program.Policy) (s Set) {
	kept := make([]*program.Policy, 0, len(policies))
	for _, policy := range slices.Backward(policies) {
		hash := hashID(policy.ID)
		if s.byID.get(hash, policy.ID) == nil {
			s.byID = s.byID.with(hash, policy.ID, policy, true)
			kept = append(kept, policy)
		}
	}
	// In this order each policy goes at the end of its buckets, and moves no other.
	slices.SortFunc(kept, runOrder)
	d := draft{changed: map[nodeID]*draftNode{}}
	for _, policy := range kept {
		s.count(policy, added)
		d.file(policy, added)
	}
	s.nodes = d.commit()
	return s
}

// With adds a policy, or replaces the one with its ID.
func (s Set) With(policy *program.Policy) Set { return s.replace(policy.ID, policy) }

// Without removes a policy.
func (s Set) Without(id program.ID) Set { return s.replace(id, nil) }

func (s Set) replace(id program.ID, policy *program.Policy) Set {
	hash, d := hashID(id), draft{base: s.nodes, changed: map[nodeID]*draftNode{}}
	if old := s.byID.get(hash, id); old != nil {
		s.count(old, removed)
		d.file(old, removed)
	}
	if policy != nil {
		s.count(policy, added)
		d.file(policy, added)
	}
	s.byID, s.nodes = s.byID.with(hash, id, policy, policy != nil), d.commit()
	return s
}

func (s *Set) count(policy *program.Policy, change int) {
	s.size += change
	if policy.Exception != nil {
		s.exceptions += change
	}
	if policy.PinsImages() {
		s.pinning += change
	}
}

func (s *Set) node(id nodeID) node { return s.nodes.get(uint64(id), id) }

// Len returns the number of policies.
func (s *Set) Len() int { return s.size }

// PinsImages reports whether some policy gives images their digests.
func (s *Set) PinsImages() bool { return s.pinning > 0 }

// All yields every policy.
func (s *Set) All() iter.Seq[*program.Policy] { return s.byID.values() }

// HasAttached reports whether some exception names a policy or, if it is one of Kubernetes' own, some binding.
func (s *Set) HasAttached(policy *program.Policy) bool {
	return s.exceptions > 0 && s.hasAttached(policy)
}

func (s *Set) hasAttached(policy *program.Policy) bool {
	return !s.node(attachedRoot(policy.ID)).isEmpty()
}
