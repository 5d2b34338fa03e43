package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestVariables(t *testing.T) {
	const spec = `count: 3, list: [a, b], which: count, text: "{{ request.operation }}"`
	for written, want := range map[string]string{
		`{{ request.object.spec.count }}`:                           `3`,
		`{{request.object.spec.list}}`:                              `[a, b]`,
		`n={{ request.object.spec.count }}`:                         `n=3`,
		`l={{ request.object.spec.list }}`:                          `'l=["a","b"]'`,
		`{{ request.operation }}/{{ request.namespace }}`:           `CREATE/shop`,
		`{{ request.object.spec.absent || 'none' }}`:                `none`,
		`{{ request.object.spec.{{ request.object.spec.which }} }}`: `3`,
		`{{ to_upper(request.object.metadata.name) }}`:              `WEB`,
		`{{ serviceAccountNamespace }}.{{ serviceAccountName }}`:    `ci.builder`,
		`{{ request.roles }}`:                                       `["shop:editor"]`,
		`\\{{ request.operation }}`:                                 `"{{ request.operation }}"`,
		`$(HOME)/bin`:                                               `$(HOME)/bin`,
		`never evaluated: {{ request.object.spec.text }}`:           `"never evaluated: {{ request.operation }}"`,
	} {
		policy := podRule(`mutate: {patchStrategicMerge: {spec: {out: "` + written + `"}}}`)
		result := call{object: pod(spec), user: `{username: "system:serviceaccount:ci:builder"}`}.decide(t, policy, engine.Options{Host: shopHost()})
		assert.JSONEq(t, string(toJSON(t, pod(spec+", out: "+want))), string(result.Object()), written)
	}
}

func TestMissingKey(t *testing.T) {
	const absent = `"{{ request.object.spec.absent }}"`
	for _, body := range []string{
		`validate: {pattern: {spec: {=(a): ` + absent + `}}}`,
		`validate: {deny: {conditions: [{key: a, operator: Equals, value: ` + absent + `}]}}`,
		`mutate: {patchStrategicMerge: {spec: {a: ` + absent + `}}}`,
	} {
		result := create(t, podRule(body), pod("b: 1"))
		require.Equal(t, "error", statuses(result), body)
		assert.Contains(t, result.Rules()[0].Message, "request.object.spec.absent")
	}
}

func TestMissingKeyInMessageLeavesTheVerdict(t *testing.T) {
	result := create(t, podRule(`validate: {message: "{{ request.name }} has {{ request.object.absent }}", deny: {}}`), pod(""))
	require.Equal(t, "fail", statuses(result))
	assert.Equal(t, "web has {{ request.object.absent }}", result.Rules()[0].Message)
}

func TestPresetVariables(t *testing.T) {
	presets, err := engine.ParseData([]byte(`{"region": "north", "request": {"name": "preset"}}`))
	require.NoError(t, err)
	options := engine.Options{Variables: func(policy *engine.Policy, rule string) engine.Data {
		assert.Equal(t, "p/r", policy.ID().String()+"/"+rule)
		return presets
	}}
	policy := podRule(`validate: {message: "{{ region }} {{ request.name }} {{ request.namespace }}", deny: {}}`)
	assert.Equal(t, "north preset shop", call{object: pod("")}.decide(t, policy, options).Rules()[0].Message)
}
