package server

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestARegisteredPathSaysWhatToRun(t *testing.T) {
	s := &Server{config: Config{CheckPolicy: func(context.Context, []byte) ([]byte, error) { return nil, nil }}}
	const classic, fail = "kyverno.io", engine.FailurePolicyFail
	tenants := engine.PolicyID{Group: classic, Kind: "Policy", Namespace: "policy", Name: "kyverno.io"}
	for path, want := range map[string]route{
		// The last release registers these.
		"/validate/fail/kyverno.io":          {phase: Validating, failurePolicy: fail, group: classic},
		"/mutate/fail/policies.kyverno.io":   {failurePolicy: fail, group: "policies.kyverno.io"},
		"/mutate/policy/p":                   {only: engine.PolicyID{Group: classic, Kind: "ClusterPolicy", Name: "p"}},
		"/validate/policy/policy/kyverno.io": {phase: Validating, only: tenants},

		"/mutate/fail/kyverno.io/conditions/namespaced/namespace/policy/policy/kyverno.io/moves/1-2": {
			failurePolicy: fail, group: classic, only: tenants, webhook: engine.Route{NamespaceConditions: true}, seenMoves: "1-2",
		},
		"/mutate/fail/policies.kyverno.io/reinvocation/never/converted/v1.v3.v2": {
			failurePolicy: fail, group: "policies.kyverno.io", webhook: engine.Route{Once: true, Converted: true, PreferredVersions: "v3.v2"},
		},
	} {
		got, ok := s.routeOf(path)
		assert.True(t, ok, path)
		assert.Equal(t, want, got, path)
	}
	for _, end := range []string{"x", "/", "/moves", "/moves/1/", "/unknown/1", "/conditions/all"} {
		_, ok := s.routeOf("/validate/fail/kyverno.io" + end)
		assert.False(t, ok, end)
	}
}
