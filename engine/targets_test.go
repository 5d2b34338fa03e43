package engine_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func retyping(target, to string) string {
	return podRule(`mutate: {targets: [{apiVersion: v1, kind: Secret, ` + target + `}], patchStrategicMerge: {type: "` + to + `"}}`)
}

func TestTargets(t *testing.T) {
	const to = "{{ target.type }}-{{ request.name }}"
	for policy, want := range map[string][]string{
		retyping(`namespace: base`, to):                                 {"one-web", "two-web"},
		retyping(`name: a`, to):                                         {"one-web", "three-web"},
		retyping(`namespace: "{{ request.namespace }}", name: "*"`, to): {"three-web"},
		retyping(`selector: {matchLabels: {share: all}}`, "{{ @ }}!"):   {"one!"},
		retyping(`name: absent`, to):                                    nil,
		inShop(retyping(`name: a`, to)):                                 {"three-web"},
		retyping(`name: a, context: [{name: home, variable: {jmesPath: target.metadata.namespace}}]`, "{{ home }}"): {"base", "shop"},
	} {
		result := onPod(t, policy, "", secretsHost(t))
		var got []string
		for _, rule := range result.Rules() {
			var patched struct{ Type string }
			require.NoError(t, json.Unmarshal(rule.PatchedTarget, &patched), rule.Message)
			assert.NotEqual(t, rule.Target, rule.PatchedTarget)
			got = append(got, patched.Type)
		}
		assert.Equal(t, want, got, policy)
		assert.Nil(t, result.Patch(), "the trigger is not mutated")
	}
}

func TestApplyRulesOneStopsAtTheFirstRuleThatPatchesATarget(t *testing.T) {
	rule := func(name, to string) string {
		return `{name: ` + name + `, ` + matchPods + `, mutate: {targets: [{apiVersion: v1, kind: Secret, namespace: shop}], patchStrategicMerge: {type: ` + to + `}}}`
	}
	rules := `rules: [` + rule("a", "three") + `, ` + rule("b", "x") + `, ` + rule("c", "z") + `]`
	assert.Equal(t, "skip pass", statuses(onPod(t, clusterPolicy("p", "applyRules: One, "+rules), "", secretsHost(t))))
	assert.Equal(t, "skip pass pass", statuses(onPod(t, clusterPolicy("p", rules), "", secretsHost(t))))
}

func TestEachTargetHasItsOwnStatus(t *testing.T) {
	for policy, want := range map[string]string{
		retyping(`namespace: base`, "two"): "pass skip",
		retyping(`name: a, preconditions: {all: [{key: "{{ target.type }}", operator: Equals, value: three}]}`, "x"): "skip pass",
		retyping(`namespace: base`, "{{ target.metadata.uid }}"):                                                     "pass error",
		inShop(retyping(`namespace: base`, "x")):                                                                     "error",
	} {
		assert.Equal(t, want, statuses(onPod(t, policy, "", secretsHost(t))), policy)
	}
}

func TestTargetsThatCannotBeListedAreAnError(t *testing.T) {
	result := onPod(t, retyping("name: a", "x"), "", new(answerHost))
	assert.Equal(t, "error", statuses(result))
	assert.True(t, result.Allowed())
}
