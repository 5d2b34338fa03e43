package index

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// reaching is a policy that validates the creation of some kinds, or of any.
func reaching(name string, namespaces []string, kinds ...string) *program.Policy {
	policy := &program.Policy{ID: program.ID{Name: name}}
	policy.Bounds = program.Bounds{Namespaces: namespaces, Operations: admission.Create, Phases: program.Validate}
	for _, kind := range kinds {
		policy.Bounds.Kinds = append(policy.Bounds.Kinds, admission.KeyOfKind(kind))
	}
	return policy
}

func candidates(s Set, operation admission.Operation, kind, parent, namespace string) (names []string) {
	request := &admission.Request{Operation: operation, Kind: admission.KindOf("v1", kind), Parent: admission.KindOf("v1", parent), Namespace: namespace}
	var c Cursor
	c.SelectPolicies(&s, &match.Subject{Request: request}, Slot{Phase: program.Validate})
	for policy := c.Next(value.Value{}); policy != nil; policy = c.Next(value.Value{}) {
		names = append(names, policy.ID.Name)
	}
	return names
}

func TestCandidatesComeOnceAndInOrder(t *testing.T) {
	tenant, mutation := reaching("a-tenant", []string{"shop"}, "Pod"), reaching("mutation", nil)
	tenant.ID.Namespace, mutation.Bounds.Phases = "shop", program.Mutate
	policies := []*program.Policy{
		tenant, mutation, reaching("pods", nil, "Pod", "PodExecOptions"), reaching("everything", nil), reaching("in-bank", []string{"bank"}),
	}
	var grown Set
	for _, policy := range policies {
		grown = grown.With(policy)
	}
	for _, c := range []struct {
		operation               admission.Operation
		kind, parent, namespace string
		want                    []string
	}{
		{admission.Create, "Pod", "Pod", "shop", []string{"everything", "pods", "a-tenant"}},
		{admission.Create, "Pod", "Pod", "bank", []string{"everything", "in-bank", "pods"}},
		{admission.Create, "Secret", "Secret", "shop", []string{"everything"}},
		{admission.Create, "PodExecOptions", "pods", "", []string{"everything", "pods"}},
		{admission.Create, "Eviction", "pods", "", []string{"everything", "pods"}},
		{admission.Delete, "Pod", "Pod", "shop", nil},
	} {
		for _, s := range []Set{New(policies), grown} {
			assert.Equal(t, c.want, candidates(s, c.operation, c.kind, c.parent, c.namespace), c)
		}
	}
}

func TestAChangeLeavesTheEarlierSetAlone(t *testing.T) {
	first := New([]*program.Policy{reaching("p", nil, "Secret"), reaching("p", nil, "Pod")})
	second := first.With(reaching("p", nil, "Secret"))
	third := second.Without(program.ID{Name: "p"})
	for kind, want := range map[string][]int{"Pod": {1, 0, 0}, "Secret": {0, 1, 0}} {
		for i, s := range []Set{first, second, third} {
			assert.Len(t, candidates(s, admission.Create, kind, kind, ""), want[i], "%s in set %d", kind, i)
		}
	}
	assert.Equal(t, []int{1, 1, 0}, []int{first.Len(), second.Len(), third.Len()})
}

func TestKeysOfOneHashStayApart(t *testing.T) {
	const hash = 7
	both := table[string, int]{}.with(hash, "a", 1, true).with(hash, "b", 2, true).with(hash, "a", 3, true)
	one := both.with(hash, "a", 0, false)
	assert.Equal(t, []int{2, 3}, slices.Sorted(both.values()))
	assert.Equal(t, []int{0, 2}, []int{one.get(hash, "a"), one.get(hash, "b")})
}
