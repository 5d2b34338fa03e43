// Package index holds policies so that a request finds those that can match it
// without looking key the others.
package index

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// Set is immutable. A policy is filed under its namespaces if it has or names
// any, else under its kinds, else among those that can match anything.
type Set struct {
	byID             table[program.ID, *program.Policy]
	buckets          table[bucketKey, bucket]
	size, exceptions int
}

// bucketKey names a bucket. The zero key has the wildcard kinds.
type bucketKey struct {
	namespace   string
	kind        admission.KindKey
	exempted    string // with namespace, the policy whose exceptions are here
	byNamespace bool
}

// bucket lists policies in the order that they run.
type bucket []entry

// entry repeats what rules a policy out, so that a scan stays within the bucket's memory.
type entry struct {
	policy     *program.Policy
	kinds      uint64 // a bit for each kind, by its key
	operations admission.Operation
	phases     program.Phase
}

var seed = maphash.MakeSeed()

func (k bucketKey) hash() uint64 {
	if k.exempted != "" {
		return maphash.Comparable(seed, k)
	}
	if k.byNamespace {
		return maphash.String(seed, k.namespace)
	}
	return uint64(k.kind >> 32)
}

func hashID(id program.ID) uint64 { return maphash.Comparable(seed, id) }

func kindBit(kind admission.KindKey) uint64 { return 1 << (kind >> 40 % 64) }

func entryOf(policy *program.Policy) entry {
	e := entry{policy: policy, operations: policy.Bounds.Operations, phases: policy.Bounds.Phases}
	for _, kind := range policy.Bounds.Kinds {
		e.kinds |= kindBit(kind)
	}
	if policy.Bounds.Kinds == nil {
		e.kinds = ^uint64(0)
	}
	return e
}

func keysOf(policy *program.Policy) (keys []bucketKey) {
	if policy.Exception != nil {
		for _, from := range policy.Exception.From {
			if key := (bucketKey{namespace: from.Namespace, exempted: from.Policy}); !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
		return keys
	}
	for _, namespace := range policy.Bounds.Namespaces {
		keys = append(keys, bucketKey{namespace: namespace, byNamespace: true})
	}
	if keys != nil {
		return keys
	}
	for _, kind := range policy.Bounds.Kinds {
		keys = append(keys, bucketKey{kind: kind})
	}
	if keys != nil {
		return keys
	}
	return []bucketKey{{}}
}

// runOrder puts cluster policies, whose namespace is "", first.
func runOrder(a, b *program.Policy) int {
	x, y := &a.ID, &b.ID
	return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Group, y.Group))
}

// New makes a set. Of policies with one ID, the last wins.
func New(policies []*program.Policy) (s Set) {
	buckets := map[bucketKey]bucket{}
	for _, policy := range slices.Backward(policies) {
		hash := hashID(policy.ID)
		if s.byID.get(hash, policy.ID) != nil {
			continue
		}
		s.byID = s.byID.with(hash, policy.ID, policy, true)
		s.count(policy, 1)
		for _, key := range keysOf(policy) {
			buckets[key] = append(buckets[key], entryOf(policy))
		}
	}
	for key, bucket := range buckets {
		slices.SortFunc(bucket, func(a, b entry) int { return runOrder(a.policy, b.policy) })
		s.buckets = s.buckets.with(key.hash(), key, slices.Clone(bucket), true)
	}
	return s
}

// With adds a policy, or replaces the one with its ID.
func (s Set) With(policy *program.Policy) Set { return s.replace(policy.ID, policy) }

// Without removes a policy.
func (s Set) Without(id program.ID) Set { return s.replace(id, nil) }

func (s Set) replace(id program.ID, policy *program.Policy) Set {
	hash := hashID(id)
	if old := s.byID.get(hash, id); old != nil {
		s.count(old, -1)
		s.edit(old, func(b bucket, i int) bucket { return slices.Concat(b[:i], b[i+1:]) })
	}
	if policy != nil {
		s.count(policy, 1)
		s.edit(policy, func(b bucket, i int) bucket { return slices.Concat(b[:i], bucket{entryOf(policy)}, b[i:]) })
	}
	s.byID = s.byID.with(hash, id, policy, policy != nil)
	return s
}

func (s *Set) count(policy *program.Policy, change int) {
	s.size += change
	if policy.Exception != nil {
		s.exceptions += change
	}
}

// edit rewrites each bucket of a policy, given the policy's place in it.
func (s *Set) edit(policy *program.Policy, change func(b bucket, i int) bucket) {
	for _, key := range keysOf(policy) {
		b := s.bucket(key)
		i, _ := slices.BinarySearchFunc(b, policy, func(e entry, p *program.Policy) int { return runOrder(e.policy, p) })
		b = change(b, i)
		s.buckets = s.buckets.with(key.hash(), key, b, len(b) > 0)
	}
}

func (s *Set) bucket(key bucketKey) bucket { return s.buckets.get(key.hash(), key) }

// Len returns the number of policies.
func (s *Set) Len() int { return s.size }

// All yields every policy.
func (s *Set) All() iter.Seq[*program.Policy] { return s.byID.values() }

// Sorted returns every policy, in the order that they run.
func (s *Set) Sorted() []*program.Policy { return slices.SortedFunc(s.All(), runOrder) }

// AppendExceptions appends the exceptions that name a policy.
func (s *Set) AppendExceptions(dst []*program.Policy, policy *program.Policy) []*program.Policy {
	if s.exceptions == 0 {
		return dst
	}
	key := bucketKey{exempted: policy.ID.Name}
	// An exception in CEL has no way to name a policy's namespace.
	if policy.ID.Group == "kyverno.io" {
		key.namespace = policy.ID.Namespace
	}
	for _, e := range s.bucket(key) {
		dst = append(dst, e.policy)
	}
	return dst
}

// AppendCandidates appends, in the order that they run, the policies that have
// a rule in one of the phases and may match the request.
func (s *Set) AppendCandidates(dst []*program.Policy, request *admission.Request, phases program.Phase) []*program.Policy {
	kind, parent := admission.KeyOfKind(request.Kind.Kind), admission.KeyOfKind(request.Parent.Kind)
	sources := [4]bucket{
		s.bucket(bucketKey{}),
		s.bucket(bucketKey{kind: kind}),
		s.bucket(bucketKey{namespace: request.MatchNamespace(), byNamespace: true}),
	}
	if parent != kind {
		sources[3] = s.bucket(bucketKey{kind: parent})
	}
	kinds := kindBit(kind) | kindBit(parent)
	var last *program.Policy
	for {
		var first *bucket
		for i := range sources {
			b := &sources[i]
			for len(*b) > 0 && !(*b)[0].mayMatch(kinds, request.Operation, phases) {
				*b = (*b)[1:]
			}
			if len(*b) > 0 && (first == nil || runOrder((*b)[0].policy, (*first)[0].policy) < 0) {
				first = b
			}
		}
		if first == nil {
			return dst
		}
		if policy := (*first)[0].policy; policy != last {
			dst, last = append(dst, policy), policy
		}
		*first = (*first)[1:]
	}
}

func (e *entry) mayMatch(kinds uint64, operation admission.Operation, phases program.Phase) bool {
	return e.kinds&kinds != 0 && e.operations&operation != 0 && e.phases.Has(phases)
}
