package engine_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// nestedLoops runs check once for each choice of depth items of spec.l.
func nestedLoops(depth int, check string) string {
	return strings.Repeat("foreach: [{list: request.object.spec.l, ", depth) + check + strings.Repeat("}]", depth)
}

func TestRuleOverBudgetHarmsOnlyItself(t *testing.T) {
	doubled := "request.object.spec" + strings.Repeat(" | [@, @]", 40)
	for name, body := range map[string]string{
		"steps":    "validate: {" + nestedLoops(4, "pattern: {kind: Pod}") + "}",
		"mutation": "mutate: {" + nestedLoops(4, `patchStrategicMerge: {spec: {last: "{{ element }}"}}`) + "}",
		"memory":   `mutate: {patchStrategicMerge: {spec: {big: "{{ ` + doubled + ` }}"}}}`,
		"default":  `validate: {deny: {conditions: [{key: "{{ to_string(` + doubled + `) || 'a' }}", operator: Equals, value: b}]}}`,
		"list":     `validate: {foreach: [{list: "[to_string(` + doubled + `)]", deny: {}}]}`,
	} {
		next := clusterPolicy("q", "rules: [{name: r, "+matchPods+", validate: {pattern: {kind: Pod}}}]")
		result := create(t, podRule(body)+next, pod("l: ["+repeated(300, "#")+"]"))
		require.Equal(t, "error pass", statuses(result), name)
		assert.Contains(t, result.Rules()[0].Message, "evaluation stopped", name)
		assert.False(t, result.Allowed(), name)
		assert.Nil(t, result.Patch(), name)
	}
}

func TestCancelledContextStopsARule(t *testing.T) {
	set := engine.NewSet(load(t, podRule("validate: {"+nestedLoops(2, "pattern: {kind: Pod}")+"}"))...)
	request := parse(t, call{object: pod("l: [" + repeated(100, "#") + "]")}.body(t))
	ctx, cancel := context.WithCancel(t.Context())
	var result engine.Result
	set.Validate(ctx, request, engine.Options{}, &result)
	require.Equal(t, "pass", statuses(&result))

	cancel()
	set.Validate(ctx, request, engine.Options{}, &result)
	require.Equal(t, "error", statuses(&result))
	assert.Contains(t, result.Message(), context.Canceled.Error())
}

func TestViolationsAreBounded(t *testing.T) {
	many := pod("l: [" + repeated(12_000, "{k: #}") + "]")
	for _, check := range []string{"pattern: {spec: {l: [{k: a}]}}", nestedLoops(1, "pattern: {k: a}")} {
		result := create(t, podRule("validate: {"+check+"}"), many)
		require.Equal(t, "fail", statuses(result))
		violations := result.Rules()[0].Violations
		assert.LessOrEqual(t, len(violations), 10_000)
		assert.Equal(t, "/spec/l/0/k", violations[0].Path)
	}
}

// Finding an element's path is a search of the object, which must not be
// repeated without limit.
func TestSearchForPathsIsBounded(t *testing.T) {
	result := create(t, podRule("validate: {"+nestedLoops(1, "pattern: {k: a}")+"}"),
		pod("l: ["+repeated(500, "{k: #}")+"], z: ["+repeated(10_000, "#")+"]"))
	violations := result.Rules()[0].Violations
	require.Len(t, violations, 500)
	assert.Equal(t, "/spec/l/1/k", violations[1].Path)
	assert.Equal(t, engine.Violation{Found: "499", Expected: "a"}, violations[499])
}

func TestScanOfAnAnchoredListIsCharged(t *testing.T) {
	policy := podRule("mutate: {" + nestedLoops(1, "patchStrategicMerge: {spec: {l: [{(k): a, b: 1}]}}") + "}")
	assert.Contains(t, create(t, policy, pod("l: ["+repeated(8000, "#")+"]")).Message(), "steps")
}
