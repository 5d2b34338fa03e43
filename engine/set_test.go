package engine_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func denying(name, resources string) string {
	return clusterPolicy(name, "rules: [{name: r, match: {resources: {"+resources+"}}, "+denyAll+"}]")
}

func denyingIn(namespace, name string) string {
	return strings.Replace(denying(name+", namespace: "+namespace, `kinds: ["*"]`), "ClusterPolicy", "Policy", 1)
}

func TestPoliciesRunInOrder(t *testing.T) {
	policies := denyingIn("shop", "b") + denying("z", "kinds: [Pod]") + denyingIn("bank", "a") + denyingIn("shop", "a") +
		denying("x", "namespaces: [shop]") + denying("w", `kinds: ["*"]`)
	assert.Equal(t, []string{"w/r", "x/r", "z/r", "shop/a/r", "shop/b/r"}, ran(create(t, policies, pod(""))))
	assert.Equal(t, []string{"w/r", "x/r"}, ran(create(t, policies, `{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`)),
		"a namespaced policy does not reach its Namespace")
}

func TestSetIsImmutable(t *testing.T) {
	policies := load(t, denying("a", "kinds: [Pod]")+denying("b", "kinds: [Pod]")+denying("a", "kinds: [Service]"))
	a, b, newA := policies[0], policies[1], policies[2]
	both, request := engine.NewSet(a, b), parse(t, call{object: pod("")}.body(t))
	for _, tc := range []struct {
		set  *engine.Set
		has  []*engine.Policy
		runs []string
	}{
		{both.With(newA), []*engine.Policy{newA, b}, []string{"b/r"}},
		{engine.NewSet(policies...), []*engine.Policy{newA, b}, []string{"b/r"}},
		{both.Without(b.ID()), []*engine.Policy{a}, []string{"a/r"}},
		{new(engine.Set).Without(a.ID()), nil, nil},
		{both, []*engine.Policy{a, b}, []string{"a/r", "b/r"}},
	} {
		var result engine.Result
		tc.set.Validate(t.Context(), request, engine.Options{}, &result)
		assert.Equal(t, tc.runs, ran(&result))
		assert.Equal(t, len(tc.has), tc.set.Len())
		assert.ElementsMatch(t, tc.has, slices.Collect(tc.set.All()))
	}
}

func TestMutateAndValidateRunTheirOwnRules(t *testing.T) {
	set, request := engine.NewSet(load(t, everyKindOfRule)...), parse(t, call{object: taggedPod}.body(t))
	var result engine.Result
	set.Mutate(t.Context(), request, engine.Options{}, &result)
	assert.Equal(t, []string{"p/merge", "p/each"}, ran(&result))
	set.Validate(t.Context(), request, engine.Options{}, &result)
	assert.Equal(t, []string{"p/pattern", "p/any", "p/deny"}, ran(&result))
	assert.Equal(t, 3, result.Count(engine.StatusPass))
}

func TestSetAndRequestAreSharedBetweenGoroutines(t *testing.T) {
	set, request := engine.NewSet(load(t, everyKindOfRule)...), parse(t, call{object: deployment}.body(t))
	want := create(t, everyKindOfRule, deployment).AppendReview(nil)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			var result engine.Result
			for range 50 {
				set.Apply(t.Context(), request, engine.Options{}, &result)
				assert.Equal(t, want, result.AppendReview(nil))
			}
		})
	}
	group.Wait()
}
