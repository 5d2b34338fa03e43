package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestSecretValuesAreNeverShown(t *testing.T) {
	const (
		secretValue = "aHVudGVyMg"
		read        = "{{ request.object.data.key }}"
		builtOnIt   = "{{ request.object.metadata." + read + " }}"
	)
	deny := func(key, operator, value string) string {
		return fmt.Sprintf(`validate: {deny: {conditions: [{key: %q, operator: %s, value: %q}]}}`, key, operator, value)
	}
	for _, body := range []string{
		`validate: {pattern: {data: {key: other}}}`,
		`validate: {pattern: {X(data): "null"}}`,
		`validate: {anyPattern: [{data: [a]}, {kind: "` + read + `"}]}`,
		`validate: {foreach: [{list: "values(request.object.data)", deny: {conditions: [{key: "{{ element }}", operator: NotEquals, value: a}]}}]}`,
		`validate: {message: "` + builtOnIt + `", deny: {}}`,
		deny(read, "NotEquals", "a"),
		deny("a", "NotEquals", read),
		deny("{{ request.name }}", "NotEquals", read),
		deny("{{ add(request.object.data.key, '1') }}", "Equals", "a"),
		deny(builtOnIt, "Equals", "a"),
		`mutate: {patchesJson6902: '[{op: replace, path: "/` + read + `/a", value: 1}]'}`,
	} {
		result := create(t, enforced("match: {resources: {kinds: [Secret]}}, "+body), object("v1", "Secret", "data: {key: "+secretValue+"}"))
		require.False(t, result.Allowed(), body)
		assert.NotContains(t, fmt.Sprint(result.Rules(), string(result.AppendReview(nil))), secretValue, body)
	}
}

func TestOnlyTheDenialsTextHasWhatAPolicySaysOfASecret(t *testing.T) {
	const secretValue = "aHVudGVyMg"
	rule := `match: {resources: {kinds: [Secret]}}, validate: {message: "bad {{ request.object.data.key }}", deny: {}}`
	result := create(t, enforced(rule), object("v1", "Secret", "data: {key: "+secretValue+"}"))
	assert.Contains(t, result.Message(), secretValue)
	assert.Equal(t, 1, strings.Count(string(result.AppendReview(nil)), secretValue))
}

func TestComputedPropertiesOfASecretAreHidden(t *testing.T) {
	rule := `match: {resources: {kinds: [Secret]}}, reportProperties: {seen: "{{ request.object.data.key }}", owner: ops}, ` + denyAll
	result := create(t, enforced(rule), object("v1", "Secret", "data: {key: aHVudGVyMg}"))
	assert.Equal(t, map[string]string{"seen": "(hidden)", "owner": "ops"}, result.Rules()[0].Properties)
}

func TestASecretThatARuleLooksUpIsNotPublic(t *testing.T) {
	const (
		secretValue = "aHVudGVyMg"
		data        = `"data": {"key": "` + secretValue + `"}`
		lookUp      = `context: [{name: key, apiCall: {urlPath: /api/v1/secrets, jmesPath: "data.key || items[0].data.key"}}], reportProperties: {seen: "{{ key }}"}, `
	)
	for _, answer := range []string{`{"kind": "Secret", ` + data + `}`, `{"kind": "SecretList", "items": [{` + data + `}]}`} {
		for _, body := range []string{
			`validate: {message: "not {{ key }}", deny: {}}`,
			`validate: {pattern: {kind: "{{ key }}"}}`,
			`validate: {deny: {conditions: [{key: "{{ key }}", operator: NotEquals, value: a}]}}`,
			`mutate: {patchesJson6902: '[{op: replace, path: "/{{ key }}/a", value: 1}]'}`,
		} {
			host := &answerHost{answers: map[engine.QueryType]string{engine.QueryAPICall: answer}}
			result := call{object: pod("")}.decide(t, podRule(lookUp+body), engine.Options{Host: host})
			require.False(t, result.Allowed(), body)
			rule, reply := result.Rules()[0], responseOf(t, result)
			assert.NotContains(t, fmt.Sprint(rule.PublicMessage(), rule.Violations, rule.Properties, reply.Warnings, reply.Status.Details), secretValue, body)
		}
	}
}
