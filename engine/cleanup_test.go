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

func TestCleanupDeletesNothingThatKyvernoSpares(t *testing.T) {
	const (
		namespace = `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold}}}`
		inShop    = `{resources: {namespaces: [shop]}}`
	)
	for _, tc := range []struct{ members, object, want string }{
		{`match: {any: [{resources: {kinds: [Pod], operations: [DELETE]}}]}`, pod(""), "pass"},
		{matchPods + `, exclude: {any: [{resources: {names: [web], operations: [DELETE]}}]}`, pod(""), ""},
		{`match: {any: [` + inShop + `]}`, pod(""), ""},
		{`match: {any: [{resources: {kinds: [Job]}}, ` + inShop + `]}`, pod(""), ""},
		{`match: {any: [{resources: {kinds: [Pod], names: [db]}}, ` + inShop + `]}`, pod(""), "pass"},
		{`match: {all: [{resources: {kinds: [Pod]}}, ` + inShop + `]}`, pod(""), "pass"},
		{`match: {any: [{resources: {kinds: [Namespace]}}]}, exclude: {any: [{resources: {namespaceSelector: {matchLabels: {tier: gold}}}}]}`, namespace, ""},
		{matchPods + `, exclude: {any: [{resources: {namespaceSelector: {matchLabels: {tier: tin}}}}]}`, pod(""), "pass"},
	} {
		existing, err := engine.NewRequest(engine.Attributes{Object: toJSON(t, tc.object)})
		require.NoError(t, err)
		policies, result := load(t, cleanupPolicy(tc.members)), new(engine.Result)
		engine.NewSet(policies...).Plan(t.Context(), existing, engine.Options{Host: shopHost()}, result)
		assert.Equal(t, tc.want, statuses(result), tc.members)
		assert.NotContains(t, kindsOf(policies[0].Background().Jobs[0].Triggers), "*", tc.members)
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
