package engine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func exception(policy, rules, members string) string {
	return fmt.Sprintf("---\napiVersion: kyverno.io/v2\nkind: PolicyException\nmetadata: {name: e, namespace: ops}\n"+
		"spec: {exceptions: [{policyName: %s, ruleNames: [%s]}], %s}\n", policy, rules, members)
}

func TestException(t *testing.T) {
	when := func(key string) string {
		return matchPods + `, conditions: {all: [{key: "{{ ` + key + ` }}", operator: Equals, value: web}]}`
	}
	for written, want := range map[string]string{
		exception("p", "r", matchPods):      "skip",
		exception("p", `"*"`, matchPods):    "skip",
		exception("p", "other", matchPods):  "fail",
		exception("other", "r", matchPods):  "fail",
		exception("shop/p", "r", matchPods): "fail",
		exception("p", "r", `match: {any: [{resources: {names: ["w*"], namespaces: [shop]}}]}`): "skip",
		exception("p", "r", `match: {any: [{resources: {namespaces: [bank]}}]}`):                "fail",
		exception("p", "r", `match: {any: [{subjects: [{kind: User, name: ann}]}]}`):            "skip",
		exception("p", "r", `match: {any: [{subjects: [{kind: User, name: bob}]}]}`):            "fail",
		exception("p", "r", when("request.name")):                                               "skip",
		exception("p", "r", when("request.namespace")):                                          "fail",
		exception("p", "r", when("request.object.absent")):                                      "fail",
	} {
		assert.Equal(t, want, statuses(create(t, podRule(denyAll)+written, pod(""))), written)
	}
}

func TestExceptionWithoutBackgroundIsLeftOutOfScans(t *testing.T) {
	stored, err := engine.NewRequest(engine.Attributes{Object: toJSON(t, pod(""))})
	require.NoError(t, err)
	for members, want := range map[string]string{"": "skip", "background: true, ": "skip", "background: false, ": "fail"} {
		policies := podRule(denyAll) + exception("p", "r", members+matchPods)
		var scanned engine.Result
		engine.NewSet(load(t, policies)...).Scan(t.Context(), stored, engine.Options{}, &scanned)
		assert.Equal(t, want, statuses(&scanned), members)
		assert.Equal(t, "skip", statuses(create(t, policies, pod(""))), members)
	}
}

func TestExceptionIsNamedInTheResult(t *testing.T) {
	result := create(t, inShop(podRule(`mutate: {`+patchLabel+`}`))+exception("shop/p", "r", matchPods), pod(""))
	require.Equal(t, "skip", statuses(result))
	assert.Nil(t, result.Patch())
	assert.Equal(t, []engine.PolicyID{{Group: "kyverno.io", Kind: "PolicyException", Namespace: "ops", Name: "e"}}, result.Rules()[0].Exceptions)
}

func TestExceptionForAControllerNamesItsRuleAndKind(t *testing.T) {
	const matchDeployments = `match: {any: [{resources: {kinds: [Deployment]}}]}`
	deployment := object("apps/v1", "Deployment", `spec: {template: {spec: {containers: [{image: a}]}}}`)
	for written, want := range map[string]string{
		exception("p", "autogen-r", matchDeployments): "skip",
		exception("p", "r", matchDeployments):         "fail",
		exception("p", "autogen-r", matchPods):        "fail",
	} {
		assert.Equal(t, want, statuses(create(t, podRule(wantTagged)+written, deployment)), written)
	}
}

func TestExceptionForPodSecurityExcusesOnlyItsControls(t *testing.T) {
	policies := podRule(`validate: {podSecurity: {level: baseline, version: latest}}`) +
		exception("p", "r", matchPods+`, podSecurity: [{controlName: Privileged Containers, images: ["agent*"]}]`)
	for spec, want := range map[string]string{
		`containers: [{name: a, image: agent, securityContext: {privileged: true}}]`:                "skip",
		`containers: [{name: a, image: other, securityContext: {privileged: true}}]`:                "fail",
		`hostPID: true, containers: [{name: a, image: agent, securityContext: {privileged: true}}]`: "fail",
		`containers: [{name: a, image: agent}]`:                                                     "pass",
	} {
		assert.Equal(t, want, statuses(create(t, policies, pod(spec))), spec)
	}
}

func TestExceptionWithAFailedLookUpExemptsNothing(t *testing.T) {
	policies := podRule(denyAll) + exception("p", "r", `match: {any: [{resources: {namespaceSelector: {matchLabels: {tier: gold}}}}]}`)
	assert.Equal(t, "skip", statuses(onPod(t, policies, "", shopHost())))
	result := onPod(t, policies, "", new(answerHost))
	assert.Equal(t, "error", statuses(result))
	assert.False(t, result.Allowed())
}

func TestExceptionWithAnEmptyMatchExemptsNothing(t *testing.T) {
	written := podRule(denyAll) + exception("p", "r", "match: {}")
	_, found := engine.Load("policies.yaml", []byte(written))
	require.NoError(t, found.Err())
	require.NotEmpty(t, found)
	assert.Contains(t, found[len(found)-1].Message, "this exception exempts nothing")
	assert.Equal(t, "fail", statuses(create(t, written, pod(""))))
}
