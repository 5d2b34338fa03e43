package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestFailureAction(t *testing.T) {
	const overrides = "validationFailureAction: Audit, validationFailureActionOverrides: "
	for _, tc := range []struct {
		spec, validate string
		denies         bool
	}{
		{"background: true", "", false},
		{"validationFailureAction: Enforce", "", true},
		{"validationFailureAction: enforce", "", true},
		{"validationFailureAction: audit", "", false},
		{"validationFailureAction: Audit", "failureAction: Enforce", true},
		{"validationFailureAction: Enforce", "failureAction: Audit", false},
		{overrides + `[{action: Enforce, namespaces: ["sh*"]}]`, "", true},
		{overrides + `[{action: Enforce, namespaces: [bank]}]`, "", false},
		{overrides + `[{action: Enforce, namespaceSelector: {matchLabels: {tier: gold}}}]`, "", true},
		{overrides + `[{action: Enforce, namespaces: [shop], namespaceSelector: {matchLabels: {tier: tin}}}]`, "", false},
		{overrides + `[{action: Audit, namespaces: [shop]}]`, "failureAction: Enforce", false},
		{overrides + `[{action: Audit, namespaces: [bank]}]`, "failureAction: Enforce", true},
		{overrides + `[{action: Audit, namespaces: [shop]}]`, "failureAction: Enforce, failureActionOverrides: [{action: Audit, namespaces: [bank]}]", true},
		{overrides + `[{action: Enforce, namespaces: [shop]}]`, "failureAction: Audit", false},
		{"background: true", "failureAction: Enforce, failureActionOverrides: [{action: Audit, namespaces: [shop]}]", false},
	} {
		policy := clusterPolicy("p", tc.spec+", rules: [{name: r, "+matchPods+", validate: {deny: {}, "+tc.validate+"}}]")
		result := call{object: pod("")}.decide(t, policy, engine.Options{Host: shopHost()})
		assert.Equal(t, "fail", statuses(result), policy)
		assert.Equal(t, tc.denies, !result.Allowed(), policy)
		assert.Equal(t, tc.denies, result.Rules()[0].Denies, policy)
	}
}

func TestErrorFollowsFailurePolicy(t *testing.T) {
	const brokenPatch = `mutate: {patchStrategicMerge: {a: "{{ request.object.absent }}"}}`
	for _, tc := range []struct {
		spec, body string
		denies     bool
	}{
		{"validationFailureAction: Enforce", brokenDeny, true},
		{"validationFailureAction: Enforce, failurePolicy: Ignore", brokenDeny, false},
		{"validationFailureAction: Enforce, webhookConfiguration: {failurePolicy: Ignore}", brokenDeny, false},
		{"validationFailureAction: Audit, failurePolicy: Fail", brokenDeny, false},
		{"validationFailureAction: Audit", brokenPatch, true},
		{"failurePolicy: Ignore", brokenPatch, false},
	} {
		result := create(t, clusterPolicy("p", tc.spec+", rules: [{name: r, "+matchPods+", "+tc.body+"}]"), pod(""))
		assert.Equal(t, "error", statuses(result), tc)
		assert.Equal(t, tc.denies, !result.Allowed(), tc)
		assert.Contains(t, string(result.AppendReview(nil)), "request.object.absent", "an error is always reported")
	}
}

func TestOptionsSelectByFailurePolicy(t *testing.T) {
	const rules = "rules: [{name: r, " + matchPods + ", " + denyAll + "}]"
	policies := clusterPolicy("closed", rules) + clusterPolicy("open", "failurePolicy: Ignore, "+rules) +
		clusterPolicy("scan-only", "admission: false, "+rules)
	for only, want := range map[engine.FailurePolicy][]string{
		engine.AnyFailurePolicy:    {"closed/r", "open/r"},
		engine.FailurePolicyFail:   {"closed/r"},
		engine.FailurePolicyIgnore: {"open/r"},
	} {
		assert.Equal(t, want, ran(call{object: pod("")}.decide(t, policies, engine.Options{FailurePolicy: only})))
	}
}

func TestApplyRulesOne(t *testing.T) {
	const rules = `rules: [{name: a, ` + matchPods + `, validate: {pattern: {spec: {(a): 1, b: 1}}}},
		{name: b, ` + matchPods + `, validate: {pattern: {kind: Pod}}}, {name: c, ` + matchPods + `, ` + denyAll + `}]`
	assert.Equal(t, "skip pass", statuses(create(t, clusterPolicy("p", "applyRules: One, "+rules), pod(""))))
	assert.Equal(t, "skip pass fail", statuses(create(t, clusterPolicy("p", "applyRules: All, "+rules), pod(""))))
}
