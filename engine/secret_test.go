package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
