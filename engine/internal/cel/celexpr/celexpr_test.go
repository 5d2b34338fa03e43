package celexpr_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
)

// denier refuses every access, and gives the review that it was sent as the reason.
type denier struct{}

func (denier) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	return engine.ParseData(fmt.Appendf(nil, `{"status": {"allowed": false, "reason": %q}}`, query.Body))
}

// evaluate has a mutation write an expression's value into an object, and reads it back as JSON.
func evaluate(t *testing.T, expression string) (written json.RawMessage, failure string) {
	policies, problems := engine.Load("policy.yaml", fmt.Appendf(nil, `{apiVersion: policies.kyverno.io/v1, kind: MutatingPolicy, metadata: {name: p}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*']}]},
		variables: [{name: one, expression: '1'}, {name: broken, expression: object.absent}],
		mutations: [{patchType: JSONPatch, jsonPatch: {expression: %q}}]}}`, "[JSONPatch{op: 'add', path: '/out', value: "+expression+"}]"))
	require.NoError(t, problems.Err())
	request, err := engine.NewRequest(engine.Attributes{
		Object: []byte(`{"apiVersion": "sea.example/v1", "kind": "Ship", "list": [1, 2], "map": {"a": 1}, "none": [], "hollow": {}}`),
		User:   engine.UserInfo{Username: "pilot", Groups: []string{"crew"}, Extra: map[string][]string{"shift": {"night"}}},
	})
	require.NoError(t, err)
	var result engine.Result
	engine.NewSet(policies...).Mutate(t.Context(), request, engine.Options{Host: denier{}}, &result)
	require.Len(t, result.Rules(), 1)
	if rule := result.Rules()[0]; rule.Status != engine.StatusPass {
		return nil, rule.Message
	}
	var object struct{ Out json.RawMessage }
	require.NoError(t, json.Unmarshal(result.Object(), &object))
	return object.Out, ""
}

func TestValuesBecomeJSON(t *testing.T) {
	for expression, want := range map[string]string{
		`[null, 1u, 0.5, b'hi', object.list]`:                                                     `[null, 1, 0.5, "aGk=", [1, 2]]`,
		`[timestamp('2030-01-02T03:00:00+01:00'), duration('90s')]`:                               `["2030-01-02T03:00:00+01:00", "90s"]`,
		`[timestamp('2030-01-02T03:00:00.25Z'), parseServiceAccount('system:serviceaccount:a:')]`: `["2030-01-02T03:00:00.25Z", {"Namespace": "a"}]`,
		`{'kept': object.map.?a, ?'dropped': object.map.?b}`:                                      `{"kept": 1}`,
		`object.list + object.none + [3]`:                                                         `[1, 2, 3]`,
		`[object.map == object.map, object.map == object.hollow]`:                                 `[true, false]`,
		`[object.map == {'a': 2}, object.list == [1], object.map == 1]`:                           `[false, false, false]`,
		`[type(object.map) == map, type(object.list) == list]`:                                    `[true, true]`,
		`[object.none, object.hollow, object.list].map(v, optional.ofNonZeroValue(v).hasValue())`: `[false, false, true]`,
		`variables.?one.orValue(2)`:                                                               `1`,
		`variables.one == 1 || variables.broken`:                                                  `true`,
		`Object{a__dash__b__dot__c: 1, __namespace__: 2}`:                                         `{"a-b.c": 1, "namespace": 2}`,
		`listObjToMap([{'k': 'a'}], [{'v': 'b'}], 'k', 'v')`:                                      `{"a": "b"}`,
	} {
		written, failure := evaluate(t, expression)
		if assert.Empty(t, failure, expression) {
			assert.JSONEq(t, want, string(written), expression)
		}
	}
}

func TestErrorsSayWhatIsWrong(t *testing.T) {
	for expression, want := range map[string]string{
		`object.map['b']`:  "no such key: b",
		`object.list[2]`:   "out of",
		`variables.broken`: "no such key: absent",
		`{1: 'a'}`:         "key of type int cannot be written as JSON",
		`object.map.?b`:    "optional.none() dereference",
		`1.0 / 0.0`:        "+Inf cannot be written as JSON",
		`quantity('1Gi')`:  "Quantity cannot be written as JSON",
		`listObjToMap([{'k': 1}], [{}], 'k', 'v')`:                                           "no string under",
		`math.round(object.list[0], 1)`:                                                      "no such overload",
		`http.Get('https://a.example/', {'a': object.list[0]})`:                              "must be a string",
		`parseServiceAccount('').name`:                                                       "has Name and Namespace",
		`listObjToMap([{'k': 'a'}], [], 'k', 'v')`:                                           "two lists of one length",
		`gzip.decompress(b'plain text here')`:                                                "invalid header",
		`authorizer.group('').resource('pods').labelSelector('a=b').check('list').allowed()`: "selector is not supported",
		`authorizer.group('').resource('pods').fieldSelector('a=b').check('list').allowed()`: "selector is not supported",
	} {
		_, failure := evaluate(t, expression)
		assert.Contains(t, failure, want, expression)
	}
}

func TestAnAccessCheckAsksAboutTheWholeUser(t *testing.T) {
	written, failure := evaluate(t, `json.unmarshal(authorizer.path('/healthz').check('get').reason()).spec`)
	require.Empty(t, failure)
	var spec map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(written, &spec))
	for field, want := range map[string]string{
		"user": `"pilot"`, "groups": `["crew"]`, "extra": `{"shift": ["night"]}`, "nonResourceAttributes": `{"verb": "get", "path": "/healthz"}`,
	} {
		assert.JSONEq(t, want, string(spec[field]), field)
	}
}
