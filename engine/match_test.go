package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestMatchAndExclude(t *testing.T) {
	deployment := call{object: `{apiVersion: apps/v1, kind: Deployment,
		metadata: {name: web-1, namespace: shop, labels: {app: web, team: a}, annotations: {example.com/owner: ann}}}`}
	matches := func(t *testing.T, rule string) bool {
		return !deployment.decide(t, enforced(rule+", "+denyAll), engine.Options{Host: shopHost()}).Allowed()
	}
	for filter, want := range map[string]bool{
		`resources: {kinds: [Deployment]}`:                                   true,
		`resources: {kinds: [deployment]}`:                                   false,
		`resources: {kinds: [Service, v1/Deployment]}`:                       true,
		`resources: {kinds: [apps/v1/Deployment]}`:                           true,
		`resources: {kinds: [apps/*/Deployment]}`:                            true,
		`resources: {kinds: [apps/v2/Deployment]}`:                           false,
		`resources: {kinds: [batch/v1/*]}`:                                   false,
		`resources: {kinds: ["*"]}`:                                          true,
		`resources: {kinds: ["Deploy*"]}`:                                    true,
		`resources: {kinds: [Deployment/status]}`:                            false,
		`resources: {name: "web-?"}`:                                         true,
		`resources: {names: [db, "web*"]}`:                                   true,
		`resources: {names: [web]}`:                                          false,
		`resources: {namespaces: [bank, shop]}`:                              true,
		`resources: {namespaces: ["sh*"]}`:                                   true,
		`resources: {kinds: [Deployment], namespaces: [bank]}`:               false,
		`resources: {operations: [UPDATE, CREATE]}`:                          true,
		`resources: {operations: [DELETE]}`:                                  false,
		`resources: {annotations: {"example.com/*": "a?n"}}`:                 true,
		`resources: {annotations: {example.com/owner: bob}}`:                 false,
		`resources: {selector: {matchLabels: {app: web, team: "*"}}}`:        true,
		`resources: {selector: {matchLabels: {app: web, team: b}}}`:          false,
		`resources: {namespaceSelector: {matchLabels: {tier: gold}}}`:        true,
		`resources: {namespaceSelector: {matchLabels: {app: web}}}`:          false,
		`subjects: [{kind: User, name: ann}]`:                                true,
		`subjects: [{kind: User, name: devs}]`:                               false,
		`subjects: [{kind: User, name: bob}, {kind: Group, name: devs}]`:     true,
		`subjects: [{kind: ServiceAccount, namespace: shop, name: ann}]`:     false,
		`roles: ["shop:editor"]`:                                             true,
		`roles: [view]`:                                                      false,
		`clusterRoles: [admin, view]`:                                        true,
		`resources: {kinds: [Deployment]}, clusterRoles: [admin]`:            false,
		`resources: {kinds: [Service]}, subjects: [{kind: User, name: ann}]`: false,

		`resources: {selector: {matchExpressions: [{key: app, operator: In, values: [db, web]}]}}`: true,
		`resources: {selector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}}`:  false,
		`resources: {selector: {matchExpressions: [{key: env, operator: NotIn, values: [dev]}]}}`:  true,
		`resources: {selector: {matchExpressions: [{key: env, operator: Exists}]}}`:                false,
		`resources: {selector: {matchExpressions: [{key: env, operator: DoesNotExist}]}}`:          true,
	} {
		t.Run(filter, func(t *testing.T) {
			const hit, miss = `{resources: {kinds: [Deployment]}}`, `{resources: {kinds: [Service]}}`
			this := "{" + filter + "}"
			for _, block := range []string{this, "{any: [" + miss + ", " + this + "]}", "{all: [" + hit + ", " + this + "]}"} {
				assert.Equal(t, want, matches(t, "match: "+block), "match: %s", block)
				assert.Equal(t, !want, matches(t, "match: "+hit+", exclude: "+block), "exclude: %s", block)
			}
		})
	}
}

func TestNamespaceIsMatchedByItsOwnNameAndLabels(t *testing.T) {
	const namespace = `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: new}}}`
	for filter, want := range map[string]string{
		`namespaces: [shop]`:                             "fail",
		`namespaces: [bank]`:                             "",
		`namespaceSelector: {matchLabels: {tier: new}}`:  "",
		`namespaceSelector: {matchLabels: {tier: gold}}`: "",
	} {
		policy := enforced("match: {resources: {kinds: [Namespace], " + filter + "}}, " + denyAll)
		assert.Equal(t, want, statuses(create(t, policy, namespace)), filter)
	}
}

func TestHostIsAskedOnceAndOnlyIfItMatters(t *testing.T) {
	rules := repeated(3, `{name: r#, match: {resources: {kinds: [Service], namespaceSelector: {matchLabels: {tier: gold}}}}, `+denyAll+`}`)
	policy, host := clusterPolicy("p", "rules: ["+rules+"]"), shopHost()

	call{object: pod("")}.decide(t, policy, engine.Options{Host: host})
	assert.Empty(t, host.asked)

	result := call{object: object("v1", "Service", "")}.decide(t, policy, engine.Options{Host: host})
	assert.Equal(t, "fail fail fail", statuses(result))
	require.Len(t, host.asked, 1)
	assert.Equal(t, "shop", host.asked[0].Namespace)
}

func TestFailedLookupIsNeverNoMatch(t *testing.T) {
	const selected = `{resources: {kinds: [Pod], namespaceSelector: {matchLabels: {tier: gold}}}}`
	for rule, want := range map[string]string{
		"match: " + selected:                                         "error",
		matchPods + ", exclude: " + selected:                         "error",
		matchPods + ", exclude: {clusterRoles: [admin]}":             "error",
		"match: {any: [" + selected + ", {resources: {name: web}}]}": "fail",
		"match: {all: [" + selected + ", {resources: {name: db}}]}":  "",
	} {
		for _, host := range []engine.Host{nil, new(answerHost)} {
			result := call{object: pod("")}.decide(t, enforced(rule+", "+denyAll), engine.Options{Host: host})
			assert.Equal(t, want, statuses(result), rule)
			assert.Equal(t, want == "", result.Allowed(), rule)
		}
	}
}

func TestOnlyAnExceptionSelectsANamespaceByNamespaceSelector(t *testing.T) {
	const namespace = `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: new}}}`
	const all, selected = `{resources: {kinds: [Namespace]}}`, `{any: [{resources: {kinds: [Namespace], namespaceSelector: {matchLabels: {tier: new}}}}]}`
	assert.Equal(t, "fail", statuses(create(t, enforced("match: "+all+", exclude: "+selected+", "+denyAll), namespace)))
	assert.Equal(t, "skip", statuses(create(t, enforced("match: "+all+", "+denyAll)+exception("p", "r", "match: "+selected), namespace)))
}

func TestARuleForASubresourceHasNoExistingViolation(t *testing.T) {
	debug := call{operation: engine.Update, object: pod(""), oldObject: pod(""), resource: "v1/pods", subresource: "ephemeralcontainers"}
	for kind, want := range map[string]string{"Pod/ephemeralcontainers": "fail", `"*/ephemeralcontainers"`: "fail", "Pod": "skip"} {
		policy := enforced("match: {resources: {kinds: [" + kind + "]}}, " + denyAll)
		assert.Equal(t, want, statuses(debug.decide(t, policy, engine.Options{})), kind)
	}
}
