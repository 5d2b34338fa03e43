package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestMistakesAreNamed(t *testing.T) {
	edited := func(from, to string) string { return strings.Replace(podRule(denyAll), from, to, 1) }
	for policy, want := range map[string]string{
		edited("ClusterPolicy", "ClusterPolicie"):                                               `did you mean "ClusterPolicy"?`,
		edited("kyverno.io/v1", "kyverno.io/v9"):                                                "write kyverno.io/v1",
		edited("{name: p}", "{}"):                                                               `needs "name"`,
		edited("Enforce", "Enforced"):                                                           `did you mean "Enforce"?`,
		edited("[Pod]", "Pod"):                                                                  `"kinds" must be a list`,
		edited("[Pod]", "[a/b/c/d/e]"):                                                          "is not a kind",
		edited("[Pod]", `["{{ request.name }}"]`):                                               "cannot have variables",
		edited("[Pod]", "[Pod], operations: [PATCH]"):                                           `"PATCH" is not a value`,
		enforced(denyAll):                                                                       `needs "match"`,
		enforced("match: {}, " + denyAll):                                                       "match is empty",
		enforced(matchPods):                                                                     "needs one of validate, mutate",
		podRule("pattern: {a: 1}, " + denyAll):                                                  `"pattern" belongs under validate`,
		podRule(`validate: {deny: {}, pattern: {a: 1}}`):                                        "cannot be used together",
		podRule(`validate: {pattern: [{a: 1}]}`):                                                "goes under anyPattern",
		podRule(`validate: {pattern: {+(a): 1}}`):                                               "is for mutation",
		podRule(`validate: {pattern: {a: "{{ a.[ }}"}}`):                                        "invalid expression",
		podRule(`validate: {foreach: [{deny: {}}]}`):                                            `needs "list"`,
		podRule(`mutate: {patchStrategicMerge: {X(a): 1}}`):                                     "is for validation",
		podRule(`mutate: {patchesJson6902: "[{op: append, path: /a}]"}`):                        "operation 1",
		podRule(`validate: {deny: {conditions: [{key: a, operator: AnyOn, value: a}]}}`):        `did you mean "AnyIn"?`,
		clusterPolicy("p", "rules: ["+repeated(2, "{name: r, "+matchPods+", "+denyAll+"}")+"]"): `already named "r"`,
	} {
		policies, diagnostics := engine.Load("policy.yaml", []byte(policy))
		assert.Empty(t, policies, policy)
		if assert.ErrorContains(t, diagnostics.Err(), want, policy) {
			assert.Positive(t, diagnostics[0].Position.Line, policy)
		}
	}
}

func TestMissingFeatureIsRefusedByName(t *testing.T) {
	for feature, body := range map[string]string{
		"verifyImages":       `verifyImages: [{imageReferences: ["*"]}]`,
		"validate.cel":       `validate: {cel: {expressions: [{expression: "true"}]}}`,
		"validate.manifests": `validate: {manifests: {attestors: [{count: 1}]}}`,
	} {
		policies, diagnostics := engine.Load("policy.yaml", []byte(podRule(body)))
		assert.Empty(t, policies)
		require.Len(t, diagnostics, 1)
		assert.Equal(t, feature, diagnostics[0].Feature)
	}
}

func TestLoadReportsEveryProblemAndKeepsTheRest(t *testing.T) {
	broken := clusterPolicy("broken", "backgrund: true, applyRules: Some, rules: [{name: r, "+matchPods+", "+denyAll+"}]")
	policies, diagnostics := engine.Load("policy.yaml", []byte(broken+"---\n"+pod("")+"\n"+podRule(denyAll)))
	require.Len(t, policies, 1)
	assert.Equal(t, engine.PolicyID{Group: "kyverno.io", Kind: "ClusterPolicy", Name: "p"}, policies[0].ID())
	require.Len(t, diagnostics, 3)
	assert.Equal(t, engine.Position{File: "policy.yaml", Line: 5, Column: 8}, diagnostics[0].Position)
	assert.Equal(t, "/spec/applyRules", diagnostics[1].Pointer)
	assert.True(t, diagnostics[2].Warning, "a Pod is passed over with a warning")
}

// Equal parts of policies are compiled once, which must not hide the second one's mistake.
func TestMistakeIsReportedEachTime(t *testing.T) {
	for range 2 {
		_, diagnostics := engine.Load("policy.yaml", []byte(podRule(`validate: {pattern: {spec: {^(a): 1}}}`)))
		assert.ErrorContains(t, diagnostics.Err(), "needs a list of objects")
	}
}

func TestAPolicyWithAMisspeltTypeIsAnError(t *testing.T) {
	for header, isError := range map[string]bool{
		"apiVersion: policy.kyverno.io/v1, kind: ValidatingPolicy":                        true,
		"apiVersion: policies.kyverno.com/v1, kind: NamespacedMutatingPolicy":             true,
		"apiVersion: v1, kind: ValidatingPolicy":                                          true,
		"apiVersion: kyverno.oi/v1, kind: ClusterPolcy":                                   true,
		"apiVersion: kyverno/v2, kind: PolicyException":                                   true,
		"apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmisionPolicy":     true,
		"apiVersion: admissionregistration/v1, kind: ValidatingAdmissionPolicyBinding":    true,
		"apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration": false,
		"apiVersion: nvidia.com/v1, kind: ClusterPolicy":                                  false,
		"apiVersion: audit.k8s.io/v1, kind: Policy":                                       false,
		"apiVersion: wgpolicyk8s.io/v1alpha2, kind: ClusterPolicyReport":                  false,
		"apiVersion: v1, kind: Policy":                                                    false,
		"apiVersion: v1, kind: ConfigMap":                                                 false,
	} {
		_, diagnostics := engine.Load("policy.yaml", []byte("{"+header+", metadata: {name: p}, spec: {}}"))
		assert.Equal(t, isError, diagnostics.Err() != nil, "%s: %v", header, diagnostics)
	}
}
