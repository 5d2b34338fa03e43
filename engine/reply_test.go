package engine_test

import (
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestReplies(t *testing.T) {
	audited := func(spec string) string {
		return clusterPolicy("p", spec+`rules: [{name: r, `+matchPods+`, validate: {message: Mend it., deny: {}}}]`)
	}
	for policy, members := range map[string]string{
		podRule(`validate: {pattern: {kind: Pod}}`): `"allowed": true`,
		audited(""):                    `"allowed": true, "auditAnnotations": {"failed-audit-rules": "p/r"}`,
		audited("emitWarning: true, "): `"allowed": true, "auditAnnotations": {"failed-audit-rules": "p/r"}, "warnings": ["policy p.r: Mend it."]`,
		podRule(`validate: {pattern: {spec: {a: 2}}}`): `"allowed": false,
			"warnings": ["policy p.r: /spec/a: found 1, expected 2"],
			"status": {"status": "Failure", "code": 400,
				"message": "\n\nresource Pod/shop/web was blocked due to the following policies \n\np:\n  r: 'validation error: rule r failed at path /spec/a/'\n",
				"details": {"causes": [{"reason": "FieldValueInvalid", "field": "/spec/a", "message": "policy p.r: found 1, expected 2"}]}}`,
	} {
		want := `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": "uid-1", ` + members + `}}`
		assert.JSONEq(t, want, string(create(t, policy, pod("a: 1")).AppendReview(nil)))
	}
}

func TestReplyHasPatchOnlyIfAllowed(t *testing.T) {
	mutator := clusterPolicy("m", "rules: [{name: r, "+matchPods+", mutate: {patchStrategicMerge: {spec: {a: 2}}}}]")
	allowed := responseOf(t, create(t, mutator, pod("a: 1")))
	assert.Equal(t, "JSONPatch", allowed.PatchType)
	assert.JSONEq(t, `[{"op":"replace","path":"/spec/a","value":2}]`, string(allowed.Patch))
	assert.Empty(t, responseOf(t, create(t, mutator+podRule(denyAll), pod("a: 1"))).Patch)
}

func TestDenialReadsBackAsYAML(t *testing.T) {
	policy := podRule(`validate: {message: "{{ request.object.spec.text }}", deny: {}}`)
	for _, text := range []string{"plain", "it's: so", "a #b", "- a", "a:", "two\nlines", `"q"`, "é", "123", "true", "No", "null", "a\u0085b", "a\u2028b", "a\x7fb", "a\u009bb"} {
		_, listing, _ := strings.Cut(create(t, policy, pod("text: "+strconv.QuoteToASCII(text))).Message(), "policies \n\n")
		var got map[string]map[string]any
		if assert.NoError(t, yaml.Unmarshal([]byte(listing), &got), "%q", text) {
			assert.Equal(t, text, got["p"]["r"])
		}
	}
}

func TestAMessageStaysOnOneLine(t *testing.T) {
	long := strings.Repeat("word ", 40)
	result := create(t, podRule(`validate: {message: "`+long+`end.", pattern: {spec: {a: 1}}}`), pod("a: 2"))
	assert.Contains(t, result.Message(), long+"end. rule r failed at path /spec/a/")
}

func TestOneHiddenViolationIsNoWarning(t *testing.T) {
	policy := podRule(`context: [{name: c, configMap: {name: c, namespace: shop}}], validate: {pattern: {spec: {a: 1, b: 1}}}`)
	assert.Empty(t, responseOf(t, create(t, policy, pod("a: 1, b: 2"))).Warnings)
	assert.Len(t, responseOf(t, create(t, policy, pod("a: 2, b: 2"))).Warnings, 2)
}

func TestReplyIsBounded(t *testing.T) {
	long := strings.Repeat("é", 10_000)
	rules := repeated(50, `{name: r#, `+matchPods+`, validate: {message: "{{ request.object.spec.text }}", pattern: {spec: {l: [{k: ok}]}}}}`)
	result := create(t, clusterPolicy("p", "validationFailureAction: Enforce, rules: ["+rules+"]"),
		pod("text: "+long+", l: ["+repeated(300, `{k: "\e\u0085`+long[:500]+`"}`)+"]"))
	reply := responseOf(t, result)

	assert.Less(t, len(reply.Status.Message), 80<<10)
	assert.Contains(t, reply.Status.Message, "More rules failed")
	assert.Len(t, reply.Status.Details.Causes, 100)
	require.NotEmpty(t, reply.Warnings)
	assert.Regexp(t, `^and \d+ more$`, reply.Warnings[len(reply.Warnings)-1])
	assert.LessOrEqual(t, len(strings.Join(reply.Warnings, "")), 4096)
	for _, warning := range reply.Warnings {
		assert.LessOrEqual(t, len(warning), 256)
		assert.False(t, strings.ContainsFunc(warning, unicode.IsControl), "the API server drops %q", warning)
	}
	assert.NotContains(t, reply.Status.Message+strings.Join(reply.Warnings, ""), "\ufffd", "text is cut between characters")
}
