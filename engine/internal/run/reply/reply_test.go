package reply_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

type response struct {
	Allowed          bool
	Patch            []byte
	Warnings         []string
	AuditAnnotations map[string]string
}

// answer gives the reply to the creation of a ConfigMap, by a policy with a rule for each body.
func answer(t *testing.T, bodies ...string) response {
	text := "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: p}\nspec:\n  emitWarning: true\n  rules:\n"
	for i, body := range bodies {
		text += fmt.Sprintf("  - {name: r%d, match: {resources: {kinds: [ConfigMap]}}, %s}\n", i, body)
	}
	policies, problems := engine.Load("policy.yaml", []byte(text))
	require.NoError(t, problems.Err())
	request, err := engine.NewRequest(engine.Attributes{Object: []byte(`{"apiVersion":"v1","kind":"ConfigMap","data":{"a":"1"}}`)})
	require.NoError(t, err)
	var result engine.Result
	engine.NewSet(policies...).Apply(t.Context(), request, engine.Options{}, &result)
	written := result.AppendReview(nil)
	require.True(t, utf8.Valid(written))
	var review struct{ Response response }
	require.NoError(t, json.Unmarshal(written, &review))
	return review.Response
}

func TestWarningsAreOnesThatTheAPIServerKeeps(t *testing.T) {
	for body, want := range map[string]string{
		`validate: {failureAction: Enforce, pattern: {data: {a: '2'}}}`: `/data/a: found "1", expected 2`,
		`validate: {failureAction: Enforce, pattern: {data: {b: '2'}}}`: `/data/b: missing, expected 2`,
		`validate: {message: "one\ntwo\tthree\x7f\x85.", deny: {}}`:     "one two three   .",
		// The API server cuts at 256 bytes, and the line's prefix takes 13.
		`validate: {message: ` + strings.Repeat("é", 200) + `, deny: {}}`: strings.Repeat("é", 121),
	} {
		assert.Equal(t, []string{"policy p.r0: " + want}, answer(t, body).Warnings)
	}
}

func TestManyFailuresAreCutAndCounted(t *testing.T) {
	const failures = 400
	var bodies []string
	for range failures {
		bodies = append(bodies, "validate: {message: not so, deny: {}}")
	}
	got := answer(t, bodies...)
	assert.True(t, got.Allowed)
	assert.LessOrEqual(t, len(strings.Join(got.Warnings, "")), 4096)
	shown := len(got.Warnings) - 1
	assert.Equal(t, fmt.Sprintf("and %d more", failures-shown), got.Warnings[shown])
	assert.Regexp(t, `^p/r0, p/r1, .*, …$`, got.AuditAnnotations["failed-audit-rules"])
}

func TestMutationsThatCancelOutGiveNoPatch(t *testing.T) {
	const change, undo = "mutate: {patchStrategicMerge: {data: {a: '2'}}}", "mutate: {patchStrategicMerge: {data: {a: '1'}}}"
	assert.JSONEq(t, `[{"op":"replace","path":"/data/a","value":"2"}]`, string(answer(t, change).Patch))
	assert.Nil(t, answer(t, change, undo).Patch)
}
