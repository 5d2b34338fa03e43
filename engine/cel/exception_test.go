package cel_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestAnExceptionReachesOnlyItsOwnKindOfPolicy(t *testing.T) {
	const (
		matchPods = `match: {any: [{resources: {kinds: [Pod]}}]}`
		classic   = "---\n{apiVersion: kyverno.io/%s, kind: %s, metadata: {name: p, namespace: shop}, spec: {%s}}\n"
		patch     = `[JSONPatch{op: 'add', path: '/spec/a', value: 1}]`
	)
	policies := map[string]string{
		"ClusterPolicy":              fmt.Sprintf(classic, "v1", "ClusterPolicy", `rules: [{name: r, `+matchPods+`, validate: {deny: {}}}]`),
		"Policy":                     fmt.Sprintf(classic, "v1", "Policy", `rules: [{name: r, `+matchPods+`, validate: {cel: {expressions: [{expression: "false"}]}}}]`),
		"ValidatingPolicy":           validating("false"),
		"NamespacedValidatingPolicy": policy("NamespacedValidatingPolicy", onPods+validations("false")),
		"MutatingPolicy":             mutating("", "JSONPatch", patch),
		"ValidatingAdmissionPolicy":  policy("ValidatingAdmissionPolicy", onPods+validations("false")),
	}
	exceptions := map[string]string{
		"ClusterPolicy": fmt.Sprintf(classic, "v2", "PolicyException", matchPods+`, exceptions: [{policyName: p, ruleNames: ["*", ""]}]`),
		"Policy":        fmt.Sprintf(classic, "v2", "PolicyException", matchPods+`, exceptions: [{policyName: shop/p, ruleNames: ["*", ""]}]`),
	}
	for _, kind := range []string{"ValidatingPolicy", "NamespacedValidatingPolicy", "MutatingPolicy"} {
		exceptions[kind] = policy("PolicyException", `policyRefs: [{name: p, kind: `+kind+`}]`)
	}
	for kind, text := range policies {
		for meant, exception := range exceptions {
			isLifted := apply(t, text+exception, pod(""), nil).Count(engine.StatusSkip) > 0
			assert.Equal(t, kind == meant, isLifted, "a %s, under an exception for a %s", kind, meant)
		}
	}
	for _, kind := range []string{"ClusterPolicy", "Policy", "ValidatingAdmissionPolicy"} {
		exception := policy("PolicyException", `policyRefs: [{name: p, kind: `+kind+`}]`)
		assert.Equal(t, 1, apply(t, policies[kind]+exception, pod(""), nil).Count(engine.StatusFail), kind)
	}
}

func TestATemplateCannotClaimAnotherNamespace(t *testing.T) {
	const claims = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {template: {metadata: {namespace: kube-system}, spec: {}}}}`
	assert.False(t, apply(t, validating(`object.metadata.namespace == 'kube-system'`), claims, nil).Allowed())
}

func celException(name, priority, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: %s, namespace: central, labels: {polex.kyverno.io/priority: %q}}, spec: {%s}}\n",
		name, priority, spec)
}

func TestAnExceptionReachesANamespacedPolicyElsewhere(t *testing.T) {
	text := policy("NamespacedValidatingPolicy", onPods+validations("false")) + celException("a", "", `policyRefs: [{kind: NamespacedValidatingPolicy, name: p}]`)
	assert.Equal(t, "skip: rule is skipped due to policy exception: central/a", said(apply(t, text, pod(""), nil)))
}

func TestTheExceptionOfHighestPriorityChoosesTheResult(t *testing.T) {
	const skips, passes = `policyRefs: [{kind: ValidatingPolicy, name: p}]`, `policyRefs: [{kind: ValidatingPolicy, name: p}], reportResult: pass`
	for priorities, want := range map[[2]string]string{{"", ""}: "skip", {"", "1"}: "pass", {"10", "9"}: "skip", {"2", "2"}: "skip", {"-5", "-1"}: "skip", {"soon", "1"}: "pass"} {
		text := validating("false") + celException("a", priorities[0], skips) + celException("b", priorities[1], passes)
		assert.Regexp(t, "^"+want+": .*central/a, central/b$", said(apply(t, text, pod(""), nil)), priorities)
	}
}
