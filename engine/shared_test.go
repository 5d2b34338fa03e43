package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

const allContainers = "request.object.spec.[initContainers, containers][]"

// sharers are rules that share work with each other.
var sharers = []string{
	wantTagged,
	`validate: {pattern: {spec: {=(hostPID): false, containers: [{name: "?*", X(command): null}]}}}`,
	`validate: {deny: {conditions: [{key: "{{ ` + allContainers + `.image }}", operator: AnyNotIn, value: ["a:1"]}]}}`,
	`validate: {foreach: [{list: "` + allContainers + `", pattern: {image: "a:*"}}]}`,
	`validate: {foreach: [{list: "` + allContainers + `", deny: {conditions: [{key: "{{ element.name }}", operator: Equals, value: b}]}}]}`,
	`validate: {podSecurity: {level: baseline, exclude: [{controlName: Host Namespaces}]}}`,
	`validate: {podSecurity: {level: baseline}}`,
	`validate: {podSecurity: {level: restricted}}`,
	`preconditions: [{key: "{{ request.operation || 'BACKGROUND' }}", operator: NotEquals, value: UPDATE}], ` + wantTagged,
}

func TestRulesGiveTogetherWhatTheyGiveAlone(t *testing.T) {
	var texts []string
	for i, body := range sharers {
		texts = append(texts, clusterPolicy(fmt.Sprint("p", i), "validationFailureAction: Enforce, rules: [{name: r, "+matchPods+", "+body+"}]"))
	}
	policies := load(t, strings.Join(texts, ""))
	// The first two are of one size, so their values have the same places in memory that is reused.
	good, bad, worse := `containers: [{name: a, image: "a:1"}]`, `containers: [{name: b, image: "bbb"}]`, `hostPID: true, initContainers: [{name: b, image: b}], containers: [{name: c, image: c}]`
	deployment := func(spec string) string {
		return object("apps/v1", "Deployment", "spec: {template: {spec: {"+spec+"}}}")
	}
	var request engine.Request
	var together engine.Result
	seen := map[engine.Status]bool{}
	for _, c := range []call{
		{object: pod(good)}, {object: pod(bad)}, {object: pod(worse)}, {object: deployment(worse)}, {object: deployment(good)},
		{operation: engine.Update, object: pod(bad), oldObject: pod(good)}, {operation: engine.Update, object: pod(worse), oldObject: pod(bad)},
		{operation: engine.Delete, oldObject: pod(bad)},
	} {
		require.NoError(t, request.ParseReview(c.body(t)))
		engine.NewSet(policies...).Validate(t.Context(), &request, engine.Options{}, &together)
		var want []engine.RuleResult
		for _, policy := range policies {
			// An explained rule goes through every stage.
			var alone engine.Result
			engine.NewSet(policy).Validate(t.Context(), &request, engine.Options{Explain: true}, &alone)
			want = append(want, alone.Rules()...)
		}
		assert.Equal(t, want, together.Rules(), c)
		for _, rule := range want {
			seen[rule.Status] = true
		}
	}
	assert.Len(t, seen, 3, "passes, failures and skips")
}

func TestASharedListFollowsAMutation(t *testing.T) {
	count := `{name: %s, ` + matchPods + `, mutate: {patchStrategicMerge: {metadata: {labels: {%[1]s: "n{{ length(` + allContainers + `) }}"}}}}}`
	add := `{name: add, ` + matchPods + `, mutate: {patchStrategicMerge: {spec: {initContainers: [{name: b}]}}}}`
	result := create(t, clusterPolicy("p", "rules: ["+fmt.Sprintf(count, "before")+", "+add+", "+fmt.Sprintf(count, "after")+"]"), pod("containers: [{name: a}]"))
	assert.Contains(t, string(result.Object()), `"labels":{"before":"n1","after":"n2"}`)
}

func TestAPresetOperationOverridesTheRequests(t *testing.T) {
	policy := podRule(`preconditions: [{key: "{{ request.operation }}", operator: Equals, value: CREATE}], ` + denyAll)
	preset, err := engine.ParseData([]byte(`{"request": {"operation": "UPDATE"}}`))
	require.NoError(t, err)
	options := engine.Options{Variables: func(*engine.Policy, string) engine.Data { return preset }}
	assert.Equal(t, "fail", statuses(create(t, policy, pod(""))))
	assert.Equal(t, "skip", statuses(call{object: pod("")}.decide(t, policy, options)))
}

func TestARuleReadsTheFieldSetsOfManagedFields(t *testing.T) {
	managed := podWithMetadata(`managedFields: [{manager: m, fieldsV1: {"f:spec": {"f:hostPID": {}}}}]`)
	forbid := `validate: {pattern: {metadata: {managedFields: [{fieldsV1: {"f:spec": {"X(%s)": null}}}]}}}`
	assert.Equal(t, "fail", statuses(create(t, podRule(fmt.Sprintf(forbid, "f:hostPID")), managed)))
	assert.Equal(t, "pass", statuses(create(t, podRule(fmt.Sprintf(forbid, "f:hostIPC")), managed)))
}

func TestBriefsHaveEachRulesPolicyAndStatus(t *testing.T) {
	rule := func(name, body string) string {
		return clusterPolicy(name, "rules: [{name: r, "+matchPods+", "+body+"}]")
	}
	result := create(t, rule("a", denyAll)+rule("b", wantTagged)+rule("c", brokenDeny), pod(`containers: [{image: "a:1"}]`))
	var briefs []string
	for _, brief := range result.Briefs() {
		briefs = append(briefs, brief.Policy.ID().Name+" "+string(brief.Status))
	}
	assert.Equal(t, []string{"a fail", "b pass", "c error"}, briefs)
}

func TestAFailedProofCostsNoSteps(t *testing.T) {
	// Each of the two patterns takes two fifths of a rule's steps. The first fails at the last item.
	var absent []string
	for i := range 63 {
		absent = append(absent, fmt.Sprintf("X(k%d): null", i))
	}
	items := "{spec: {items: [{" + strings.Join(absent, ", ") + ", =(bad): %s}]}}"
	rule := clusterPolicy("b", "rules: [{name: r, "+matchPods+", validate: {anyPattern: ["+fmt.Sprintf(items, "false")+", "+fmt.Sprintf(items, "true")+"]}}]")
	request, err := engine.NewRequest(engine.Attributes{
		Object: []byte(`{"apiVersion": "v1", "kind": "Pod", "spec": {"items": [` + strings.Repeat("{},", 310_000) + `{"bad": true}]}}`),
	})
	require.NoError(t, err)
	var result engine.Result
	engine.NewSet(load(t, clusterPolicy("a", "rules: [{name: r, "+matchPods+", "+denyAll+"}]")+rule)...).Validate(t.Context(), request, engine.Options{}, &result)
	assert.Equal(t, "fail pass", statuses(&result))
}

func TestOmittingAuditViolationsChangesNothingElse(t *testing.T) {
	bad := pod(`hostPID: true, initContainers: [{name: b, image: b}], containers: [{name: b, image: c, command: [c]}, {name: d, image: d}]`)
	var request engine.Request
	require.NoError(t, request.ParseReview(call{object: bad}.body(t)))
	for action, onlyAudits := range map[string]bool{
		"validationFailureAction: Audit":   true,
		"validationFailureAction: Enforce": false,
		"validationFailureAction: Audit, validationFailureActionOverrides: [{action: Audit, namespaces: ['*']}]":   true,
		"validationFailureAction: Audit, validationFailureActionOverrides: [{action: Enforce, namespaces: ['*']}]": false,
	} {
		var texts []string
		for i, body := range sharers {
			texts = append(texts, clusterPolicy(fmt.Sprint("p", i), action+", rules: [{name: r, "+matchPods+", "+body+"}]"))
		}
		set := engine.NewSet(load(t, strings.Join(texts, ""))...)
		var whole, terse engine.Result
		set.Validate(t.Context(), &request, engine.Options{}, &whole)
		set.Validate(t.Context(), &request, engine.Options{OmitsAuditViolations: true}, &terse)
		want, omitted := whole.Rules(), 0
		for i := range want {
			if onlyAudits && len(want[i].Violations) > 0 && want[i].Violations[0].Check == "" {
				want[i].Violations = nil
				omitted++
			}
		}
		assert.Equal(t, onlyAudits, omitted > 3, action)
		assert.Equal(t, want, terse.Rules(), action)
		assert.Equal(t, string(whole.AppendReview(nil)), string(terse.AppendReview(nil)), action)
	}
}
