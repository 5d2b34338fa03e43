package verdict_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func decide(t *testing.T, body, name string, result *engine.Result) {
	policies, problems := engine.Load("policy.yaml", []byte(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p},
		spec: {rules: [{name: r, match: {resources: {kinds: [Pod]}}, `+body+`}]}}`))
	require.NoError(t, problems.Err(), body)
	request, err := engine.NewRequest(engine.Attributes{Object: fmt.Appendf(nil,
		`{"apiVersion":"v1","kind":"Pod","metadata":{"name":%q,"namespace":"shop"},"spec":{"containers":[{"name":"c","image":"i"}]}}`, name)})
	require.NoError(t, err)
	engine.NewSet(policies...).Apply(t.Context(), request, engine.Options{}, result)
	require.Len(t, result.Rules(), 1, body)
}

func TestAPassIsWordedAsInKyverno(t *testing.T) {
	for body, want := range map[string]string{
		`validate: {pattern: {kind: Pod}}`:                                                  "validation rule 'r' passed.",
		`validate: {anyPattern: [{kind: Job}, {kind: Pod}]}`:                                "validation rule 'r' anyPattern[1] passed.",
		`validate: {podSecurity: {level: baseline}}`:                                        "Validation rule 'r' passed.",
		`validate: {foreach: [{list: request.object.spec.containers, pattern: {name: c}}]}`: "rule passed",
		`mutate: {patchStrategicMerge: {spec: {hostname: a}}}`:                              "mutated Pod/web in namespace shop",
	} {
		var result engine.Result
		decide(t, body, "web", &result)
		assert.Equal(t, want, result.Rules()[0].Message)
	}
}

func TestOnlyAnEvaluationAllows(t *testing.T) {
	var result engine.Result
	assert.False(t, result.Allowed())
	decide(t, `validate: {pattern: {kind: Pod}}`, "web", &result)
	assert.True(t, result.Allowed())
	result.Reset()
	assert.False(t, result.Allowed())
	assert.Empty(t, result.Rules())
}

func TestACloneOutlivesTheNextEvaluation(t *testing.T) {
	const name = "'{{ to_upper(request.object.metadata.name) }}'"
	for _, body := range []string{
		`validate: {message: ` + name + `, pattern: {metadata: {name: other}}}`,
		`reportProperties: {name: ` + name + `}, validate: {deny: {}}`,
		`generate: {apiVersion: v1, kind: Namespace, name: ` + name + `}`,
	} {
		var reused, fresh engine.Result
		decide(t, body, "one", &reused)
		clone := reused.Clone()
		decide(t, body, "two", &reused)
		decide(t, body, "one", &fresh)
		got, want := clone.Rules()[0], fresh.Rules()[0]
		assert.Equal(t, want.Message, got.Message)
		assert.Equal(t, want.Violations, got.Violations)
		assert.Equal(t, want.Properties, got.Properties)
		assert.Equal(t, want.Generated, got.Generated)
		assert.Contains(t, fmt.Sprintf("%s %s %s", got.Message, got.Properties, got.Generated), "ONE")
	}
}
