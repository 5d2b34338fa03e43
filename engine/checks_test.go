package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

const (
	makeQuota   = `apiVersion: v1, kind: ResourceQuota, name: q, `
	patchLabel  = `patchStrategicMerge: {metadata: {labels: {seen: "yes"}}}`
	matchEditor = `match: {any: [{resources: {kinds: [Pod]}, roles: ["shop:editor"]}]}`
)

// inShop turns a ClusterPolicy into a Policy of the namespace "shop".
func inShop(policy string) string {
	return strings.Replace(policy, "kind: ClusterPolicy\nmetadata: {", "kind: Policy\nmetadata: {namespace: shop, ", 1)
}

// withSettings adds members to a policy's spec.
func withSettings(members, policy string) string {
	return strings.Replace(policy, "\nspec: {", "\nspec: {"+members+", ", 1)
}

// saying is a validate body that fails with a message.
func saying(message string) string { return `validate: {message: "` + message + `", deny: {}}` }

func forKinds(kinds, body string) string {
	return enforced(`match: {any: [{resources: {kinds: [` + kinds + `]}}]}, ` + body)
}

func admissionOnly(policy string) string { return withSettings("background: false", policy) }

// soleWarning returns the one diagnostic of a policy that compiles.
func soleWarning(t *testing.T, policy string) engine.Diagnostic {
	t.Helper()
	policies, diagnostics := engine.Load("policy.yaml", []byte(policy))
	require.Len(t, diagnostics, 1, policy)
	require.Len(t, policies, 1, "%s%v", policy, diagnostics)
	assert.Positive(t, diagnostics[0].Position.Line, policy)
	return diagnostics[0]
}

func TestClusterRefuses(t *testing.T) {
	const both = `[{action: Audit, namespaces: [dev-1]}, {action: Enforce, namespaces: ["dev-*"]}]`
	targeting := func(target string) string {
		return `mutate: {targets: [{apiVersion: v1, kind: Secret, ` + target + `}], ` + patchLabel + `}`
	}
	for _, row := range [][2]string{
		{podRule(saying("{{ request.userInfo.username }}")), "has no request.userInfo (set spec.background to false)"},
		{podRule(saying("{{ to_upper(serviceAccountName) }}")), "has no serviceAccountName"},
		{enforced(matchEditor + ", " + denyAll), "background scan, so it cannot match roles"},
		{podRule(saying("{{ reqest.name }}")), `did you mean "request"?`},
		{podRule(saying("{{ object.kind }}")), `did you mean "request.object"?`},
		{podRule(`context: [{name: limits, variable: {value: 1}}], ` + saying("{{ limit }}")), `did you mean "limits"?`},
		{podRule(saying("{{ element.name }}")), "only within a foreach"},
		{podRule(saying("{{ target.kind }}")), "mutate.targets"},
		{podRule(targeting(`name: "{{ target.kind }}"`)), "mutate.targets"},
		{podRule(`mutate: {patchesJson6902: '[{op: add, path: /a, value: "{{ colour }}"}]'}`), `nothing defines the variable "colour"`},
		{podRule(`context: [{name: images.x, variable: {value: 1}}], ` + denyAll), "built-in variable"},
		{podRule(`context: [{name: a, configMap: {name: a}}], ` + denyAll), `needs "namespace"`},
		{podRule(`context: [{name: a, variable: {value: 1, default: 2}}], ` + denyAll), `needs "jmesPath"`},
		{podRule(`preconditions: [{key: a, operator: Equals}], ` + denyAll), `needs "key" and "value"`},
		{podRule(`validate: {deny: {conditions: {any: [{key: "{{ request.operation }}", operator: AnyIn, value: [PATCH]}]}}}`), "not an operation"},
		{forKinds(`"*"`, denyAll), `cannot list the kind "*"`},
		{admissionOnly(forKinds(`"*", Pod`, denyAll)), "with other kinds"},
		{admissionOnly(forKinds(`"*"`, wantTagged)), `only with metadata, not with "spec"`},
		{admissionOnly(forKinds(`"*"`, `validate: {foreach: [{list: request.object.a, deny: {}}]}`)), "cannot have generate or validate.foreach"},
		{forKinds("Pod/exec", denyAll), "is a subresource"},
		{forKinds("Scale", denyAll), "is a subresource"},
		{admissionOnly(withSettings("admission: false", podRule(denyAll))), "both false"},
		{withSettings("admission: false", podRule(`mutate: {`+patchLabel+`}`)), "only a validate rule"},
		{podRule(`mutate: {mutateExistingOnPolicyUpdate: true, ` + patchLabel + `}`), "needs targets"},
		{enforced(`match: {resources: {kinds: [Pod], name: a, names: [b]}}, ` + denyAll), `"name" and "names"`},
		{enforced(`match: {resources: {kinds: [Pod], selector: {}}}, ` + denyAll), "selector is empty"},
		{enforced(`match: {resources: {names: [a]}}, ` + denyAll), "needs kinds"},
		{admissionOnly(enforced(`match: {resources: {kinds: [Pod]}, roles: [editor]}, ` + denyAll)), "write namespace:name"},
		{podRule(`exclude: {any: [{resources: {kinds: [Pod]}}]}, ` + denyAll), "empty set"},
		{enforced(`match: {resources: {kinds: [Pod], namespaces: [a]}}, exclude: {resources: {namespaces: [a, b]}}, ` + denyAll), "empty set"},
		{inShop(podRule(`exclude: {resources: {namespaces: [bank]}}, ` + denyAll)), "cannot name namespaces"},
		{inShop(podRule(targeting("namespace: bank"))), "mutate targets in only its own"},
		{inShop(podRule(`generate: {` + makeQuota + `namespace: "{{ request.namespace }}", data: {}}`)), "generate in only its own"},
		{inShop(podRule(`generate: {` + makeQuota + `namespace: shop, clone: {namespace: bank, name: q}}`)), "clone from only its own"},
		{inShop(withSettings("validationFailureActionOverrides: [{action: Audit, namespaces: [a]}]", podRule(denyAll))), "cannot have overrides"},
		{podRule(`generate: {kind: Secret, name: a, namespace: a, data: {a: 1}}`), `needs "apiVersion"`},
		{podRule(`generate: {` + makeQuota + `namespace: a, data: {spec: [{+(a): 1}]}}`), "anchor"},
		{podRule(`generate: {namespace: a, cloneList: {namespace: b, kinds: [v1/Secret], selector: {matchLabels: {a: "*"}}}}`), "wildcards"},
		{enforced(`match: {resources: {kinds: [ResourceQuota]}}, generate: {` + makeQuota + `namespace: a, data: {a: 1}}`), "the kind that it matches"},
		{withSettings("validationFailureActionOverrides: "+both, podRule(denyAll)), `"dev-*" conflicts with "dev-1"`},
		{podRule(`validate: {deny: {}, failureActionOverrides: ` + both + `}`), "conflicts"},
		{withSettings("failurePolicy: Fail, webhookConfiguration: {failurePolicy: Ignore}", podRule(denyAll)), "overrules"},
		{clusterPolicy(strings.Repeat("a", 64), "rules: []"), "at most 63"},
		{exception("p", "r", matchEditor), "background scan"},
		{cleanupPolicy(matchPods + `, exclude: {any: [{resources: {kinds: [Pod]}}]}`), "empty set"},
		{cleanupPolicy(matchPods + `, context: [{name: a, configMap: {name: a, namespace: a}}]`), "with an apiCall"},
	} {
		warning := soleWarning(t, row[0])
		assert.Contains(t, warning.Error(), row[1], row[0])
		assert.True(t, warning.ClusterRefuses, row[0])
		assert.Contains(t, warning.Render(), "a cluster would refuse")
	}
}

// Kyverno admits these, so a cluster that has them must be able to keep them.
func TestClusterAdmitsWithAWarning(t *testing.T) {
	for _, row := range [][2]string{
		{podRule(saying("{{ to_upper(colour) }}")), `nothing defines the variable "colour"`},
		{podRule(saying("{{ request.name == true }}")), "with the backticks"},
		{podRule(`validate: {foreach: [{list: spec.containers, deny: {}}]}`), `nothing defines the variable "spec"`},
		{podRule(`validate: {foreach: [{list: element.a, deny: {}}]}`), "only within a foreach"},
		{podRule(`validate: {foreach: [{list: request.object.a, pattern: {a: "{{ element1 }}"}}]}`), "only within a foreach"},
		{podRule(`context: [{name: a, variable: {value: "{{ b }}"}}, {name: b, variable: {value: 1}}], ` + denyAll), `"b" cannot be seen`},
		{podRule(`validate: {foreach: [{list: a, context: [{name: a, variable: {value: 1}}], deny: {}}]}`), `"a" cannot be seen`},
		{podRule(`context: [{name: a, variable: {jmesPath: request.userInfo}}], ` + denyAll), "has no request.userInfo"},
		{podRule(`generate: {apiVersion: v1, kind: "{{ request.name }}", name: q, namespace: a, clone: {namespace: b, name: c}}`), "variable in kind"},
		{podRule(`preconditions: [{key: a, operator: NotIn, value: [b]}], ` + denyAll), "write AllNotIn or AnyNotIn"},
		{cleanupPolicy(matchPods + `, conditions: {all: [{key: "{{ tagret.kind }}", operator: Equals, value: a}]}`), "nothing defines"},
	} {
		warning := soleWarning(t, row[0])
		assert.Contains(t, warning.Error(), row[1], row[0])
		assert.False(t, warning.ClusterRefuses, row[0])
	}
}

func TestSoundPoliciesHaveNoWarning(t *testing.T) {
	for _, policy := range []string{
		admissionOnly(enforced(matchEditor + ", " + saying("{{ request.userInfo.username }} {{ serviceAccountName }}"))),
		admissionOnly(forKinds(`"*"`, `validate: {pattern: {metadata: {name: "?*"}}}`)),
		forKinds("Pod/status", `mutate: {`+patchLabel+`}`),
		podRule(saying(`{{ request.object.spec.serviceAccountName }} {{ images.containers.*.tag }} \\{{ helm }}`)),
		podRule(`context: [{name: a, apiCall: {urlPath: /api, jmesPath: "items[?x].y"}}, {name: a, variable: {jmesPath: a}}], ` + saying("{{ a }}")),
		podRule(`validate: {foreach: [{list: request.object.a, context: [{name: b, variable: {jmesPath: element}}],
			foreach: [{list: b, pattern: {a: "{{ element0 }}{{ elementIndex1 }}{{ b }}"}}]}]}`),
		podRule(`mutate: {targets: [{apiVersion: v1, kind: Secret, context: [{name: a, variable: {jmesPath: target.kind}}],
			preconditions: [{key: "{{ a }}", operator: Equals, value: b}]}], patchStrategicMerge: {a: "{{ a }}{{ target.kind }}{{ request.userInfo }}"}}`),
		enforced(`match: {resources: {kinds: [Pod], namespaces: [a, b]}}, exclude: {resources: {kinds: [Pod], namespaces: [a]}}, ` + denyAll),
		enforced(`match: {resources: {kinds: [Pod]}}, exclude: {resources: {}}, ` + denyAll),
		inShop(podRule(`generate: {` + makeQuota + `namespace: shop, clone: {namespace: shop, name: base}}`)),
		exception("p", "r", "background: false, "+matchEditor),
	} {
		_, diagnostics := engine.Load("policy.yaml", []byte(strings.ReplaceAll(policy, "\t", " ")))
		assert.Empty(t, diagnostics, policy)
	}
}

func TestWarningPointsAtTheVariable(t *testing.T) {
	warning := soleWarning(t, podRule(saying("{{ request.name }} is {{ colour }}")))
	assert.Equal(t, "/spec/rules/0/validate/message", warning.Pointer)
	assert.True(t, strings.HasPrefix(warning.SourceLine[warning.Position.Column-1:], "colour"), warning.Render())
}

func TestRefusalIsNotLostAmongManyWarnings(t *testing.T) {
	conditions := repeated(300, "{key: a#, operator: In, value: [b]}")
	_, diagnostics := engine.Load("policy.yaml", []byte(forKinds("Scale", "preconditions: ["+conditions+"], "+denyAll)))
	refusals := 0
	for _, d := range diagnostics {
		if d.ClusterRefuses {
			refusals++
		}
	}
	assert.Equal(t, 1, refusals)
}

func TestUnknownAndMisplacedFields(t *testing.T) {
	for _, row := range [][3]string{
		{podRule(`contxt: [], ` + denyAll), "/spec/rules/0/contxt", `did you mean "context"?`},
		{podRule(`context: [{name: a, apiCall: {urlpath: /api}}], ` + denyAll), "/spec/rules/0/context/0/apiCall/urlpath", `did you mean "urlPath"?`},
		{podRule(`context: [{name: a, jmesPath: b, variable: {value: 1}}], ` + denyAll), "/spec/rules/0/context/0/jmesPath", "belongs under variable"},
		{podRule(`targets: [], mutate: {` + patchLabel + `}`), "/spec/rules/0/targets", "belongs under mutate"},
		{podRule(`synchronize: true, generate: {` + makeQuota + `data: {}}`), "/spec/rules/0/synchronize", "belongs under generate"},
		{podRule(`validate: {deny: {}, preconditions: []}`), "/spec/rules/0/validate/preconditions", "belongs directly in a rule"},
		{exception("p", "r", matchPods+", condition: {}"), "/spec/condition", `did you mean "conditions"?`},
		{cleanupPolicy(matchPods + ", colour: red"), "/spec/colour", "the fields here are"},
	} {
		policies, diagnostics := engine.Load("policy.yaml", []byte(row[0]))
		assert.Empty(t, policies, row[0])
		suggestions := map[string]string{}
		for _, d := range diagnostics {
			suggestions[d.Pointer] = d.Suggestion
		}
		assert.Contains(t, suggestions[row[1]], row[2], row[0])
	}
}
