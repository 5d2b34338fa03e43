package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func cleanupPolicy(members string) string {
	return "apiVersion: kyverno.io/v2\nkind: ClusterCleanupPolicy\nmetadata: {name: sweep}\nspec: {schedule: '*/5 * * * *', " + members + "}\n"
}

func TestCleanupPassesForWhatItWouldDelete(t *testing.T) {
	fewerThan := func(limit string) string {
		return cleanupPolicy(matchPods + `, context: [` + podsEntry + `], conditions: {all: [{key: "{{ target.spec.count }}", operator: LessThan, value: ` + limit + `}]}`)
	}
	in := func(namespace string) string {
		return strings.Replace(cleanupPolicy(matchPods), "ClusterCleanupPolicy\nmetadata: {", "CleanupPolicy\nmetadata: {namespace: "+namespace+", ", 1)
	}
	existing, err := engine.NewRequest(engine.Attributes{Object: toJSON(t, pod("count: 1"))})
	require.NoError(t, err)
	for policy, want := range map[string]string{
		cleanupPolicy(matchPods): "pass",
		cleanupPolicy(matchPods + `, exclude: {any: [{resources: {names: [web]}}]}`): "",
		cleanupPolicy(`match: {any: [{resources: {kinds: [Job]}}]}`):                 "",
		fewerThan("1"):                     "skip",
		fewerThan(`"{{ length(pods) }}"`):  "pass",
		fewerThan(`"{{ target.absent }}"`): "error",
		in("shop"):                         "pass",
		in("bank"):                         "",
	} {
		result := new(engine.Result)
		engine.NewSet(load(t, policy)...).Apply(t.Context(), existing, engine.Options{Host: contextHost()}, result)
		assert.Equal(t, want, statuses(result), policy)
		assert.True(t, result.Allowed())
		assert.Empty(t, statuses(create(t, policy, pod("count: 1"))), "a cleanup policy takes no part in admission")
	}
}

func TestAnExceptionDoesNotReachACleanupPolicyOfTheSameName(t *testing.T) {
	const exception = `---
{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: x}, spec: {exceptions: [{policyName: sweep, ruleNames: ["*"]}], ` + matchPods + `}}`
	existing, err := engine.NewRequest(engine.Attributes{Object: toJSON(t, pod(""))})
	require.NoError(t, err)
	result := new(engine.Result)
	engine.NewSet(load(t, cleanupPolicy(matchPods)+exception)...).Apply(t.Context(), existing, engine.Options{}, result)
	assert.Equal(t, "pass", statuses(result))
}

func TestCleanupHasOneRuleAndNoneForControllers(t *testing.T) {
	assert.Equal(t, []engine.Rule{{Name: "sweep", Type: engine.RuleCleanup}}, load(t, cleanupPolicy(matchPods))[0].Rules())
}

func TestCleanupMistakes(t *testing.T) {
	for policy, want := range map[string]string{
		strings.Replace(cleanupPolicy(matchPods), "*/5 * * * *", "often", 1):     "not in cron format",
		strings.Replace(cleanupPolicy(matchPods), "*/5 * * * *", "TZ=UTC", 1):    "not in cron format",
		strings.Replace(cleanupPolicy(matchPods), "*/5 * * * *", "0 0 L * *", 1): "only a DeletingPolicy",
		cleanupPolicy(matchEditor): "no user takes part",
	} {
		_, diagnostics := engine.Load("policy.yaml", []byte(policy))
		assert.ErrorContains(t, diagnostics.Err(), want)
	}
}
