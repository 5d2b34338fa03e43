package program_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// These tests ask a compiled policy what it needs of the cluster that serves it.

func compile(t *testing.T, spec, resources, rule string) *engine.Policy {
	policies, problems := engine.Load("policy.yaml", fmt.Appendf(nil, `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p},
		spec: {background: false, %s rules: [{name: r, match: {resources: {%s}}, %s}]}}`, spec, resources, rule))
	require.NoError(t, problems.Err(), rule)
	return policies[0]
}

const (
	secrets  = "kinds: [Secret]"
	deny     = "validate: {deny: {}}"
	pattern  = "validate: {pattern: {type: Opaque}}"
	patch    = "patchStrategicMerge: {type: Opaque}"
	generate = "generate: {apiVersion: v1, kind: ConfigMap, name: c, namespace: shop, data: {data: {a: b}}}"
)

func TestTheRequestsThatARuleMustHearOf(t *testing.T) {
	for _, c := range []struct{ resources, rule, want string }{
		{secrets, deny, "CREATE UPDATE DELETE CONNECT"},
		{secrets, pattern, "CREATE UPDATE CONNECT"},
		{secrets, "mutate: {" + patch + "}", "CREATE UPDATE CONNECT"},
		{secrets + ", operations: [UPDATE]", deny, "UPDATE"},
		// A watch shows what sets a generate rule off, apart from a deletion and a subresource.
		{secrets, generate, ""},
		{secrets + ", operations: [CREATE, DELETE]", generate, "DELETE"},
		{"kinds: [Pod/exec], operations: [CONNECT]", generate, "CONNECT"},
	} {
		var operations []string
		for _, trigger := range compile(t, "", c.resources, c.rule).Webhook().Triggers {
			operations = append(operations, string(trigger.Operation))
		}
		assert.Equal(t, c.want, strings.Join(operations, " "), "%s, %s", c.resources, c.rule)
	}
}

func TestOnlyAudits(t *testing.T) {
	for _, c := range []struct {
		spec, rule string
		want       bool
	}{
		{"", deny, true},
		{"validationFailureAction: Enforce,", deny, false},
		{"validationFailureAction: Enforce,", "validate: {failureAction: Audit, deny: {}}", true},
		{"validationFailureAction: Enforce,", generate, true},
		{"", "validate: {failureAction: Audit, failureActionOverrides: [{action: Enforce, namespaces: [bank]}], deny: {}}", false},
		{"", "mutate: {" + patch + "}", false},
	} {
		assert.Equal(t, c.want, compile(t, c.spec, secrets, c.rule).Webhook().OnlyAudits, "%s %s", c.spec, c.rule)
	}
}

func TestEveryLookUpIsForeseen(t *testing.T) {
	const (
		selector = "namespaceSelector: {matchLabels: {a: b}}"
		context  = "context: [{name: c, configMap: {name: c, namespace: shop}}]"
		loop     = "list: request.object.items, "
	)
	for rule, want := range map[string]engine.QueryType{
		"exclude: {resources: {" + selector + "}}, " + deny:                                         engine.QueryNamespaceLabels,
		"validate: {failureActionOverrides: [{action: Enforce, " + selector + "}], deny: {}}":       engine.QueryNamespaceLabels,
		"exclude: {clusterRoles: [admin]}, " + deny:                                                 engine.QueryRoles,
		"validate: {deny: {conditions: [{key: a, operator: AnyIn, value: '{{ request.roles }}'}]}}": engine.QueryRoles,
		"context: [{name: c, apiCall: {urlPath: /version}}], " + deny:                               engine.QueryAPICall,
		"context: [{name: c, globalReference: {name: g}}], " + deny:                                 engine.QueryGlobalContext,
		"validate: {foreach: [{" + loop + "foreach: [{" + loop + context + ", deny: {}}]}]}":        engine.QueryConfigMap,
		"mutate: {foreach: [{" + loop + context + ", " + patch + "}]}":                              engine.QueryConfigMap,
		"mutate: {targets: [{apiVersion: v1, kind: Secret, " + context + "}], " + patch + "}":       engine.QueryConfigMap,
		"generate: {foreach: [{" + loop + context + ", apiVersion: v1, kind: Namespace, name: c}]}": engine.QueryConfigMap,
	} {
		queries := compile(t, "", secrets, rule).Queries()
		require.Len(t, queries, 1, rule)
		assert.Equal(t, want, queries[0].Type, rule)
	}
	assert.Empty(t, compile(t, "", secrets, deny).Queries())
}
