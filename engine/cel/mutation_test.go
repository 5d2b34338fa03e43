package cel_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

const addsHostname = `[JSONPatch{op: 'add', path: '/spec/hostname', value: 'a'}]`

func TestAVariableKeepsItsValueAcrossMutations(t *testing.T) {
	const spec = `variables: [{name: size, expression: "size(object.spec)"}], mutations: [
  {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/a', value: variables.size}]"}},
  {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/b', value: [variables.size, size(object.spec)]}]"}}]`
	for kind, want := range map[string]string{"MutatingPolicy": "a: 0, b: [0, 1]", "MutatingAdmissionPolicy": "a: 0, b: [1, 1]"} {
		assert.JSONEq(t, string(toJSON(t, pod(want))), string(apply(t, policy(kind, onPods+spec), pod(""), nil).Object()), kind)
	}
}

func TestAMutatingPolicyLeavesBackgroundWritesAlone(t *testing.T) {
	options := engine.Options{IsOwnWrite: func(_ context.Context, _, username string) bool { return username == "stile" }}
	isMutated := func(spec, username string) bool {
		request := engine.Attributes{Object: toJSON(t, pod("")), User: engine.UserInfo{Username: username}}
		return applyTo(t, mutating(spec, "JSONPatch", addsHostname), request, options).Count(engine.StatusPass) > 0
	}
	assert.False(t, isMutated("", "stile"))
	assert.True(t, isMutated("", "someone"))
	assert.True(t, isMutated("evaluation: {skipBackgroundRequests: false}, ", "stile"))
}

func TestTargetsAreLeftAloneWithoutMutateExisting(t *testing.T) {
	const targets = `targetMatchConstraints: {expression: object}, `
	assert.Empty(t, said(apply(t, mutating(targets, "JSONPatch", addsHostname), pod(""), nil)))
	assert.Regexp(t, "^pass", said(apply(t, mutating(targets+"evaluation: {mutateExisting: {enabled: true}}, ", "JSONPatch", addsHostname), pod(""), nil)))
}

func TestNullAndNoValueInAJSONPatch(t *testing.T) {
	for operations, want := range map[string]string{
		`JSONPatch{op: 'add', path: '/spec/a'}`:                                                                "a: null",
		`JSONPatch{op: 'copy', from: '/spec/b', path: '/spec/a'}`:                                              "a: null",
		`JSONPatch{op: 'test', path: '/spec/a'}, JSONPatch{op: 'add', path: '/spec/a', value: 1}`:              "a: 1",
		`JSONPatch{op: 'test', path: '/spec/a', value: null}, JSONPatch{op: 'add', path: '/spec/a', value: 1}`: "",
	} {
		assert.JSONEq(t, string(toJSON(t, pod(want))), string(apply(t, mutating("", "JSONPatch", "["+operations+"]"), pod(""), nil).Object()), operations)
	}
}

func TestAnApplyConfigurationLeavesOutAnEmptyOptional(t *testing.T) {
	text := mutating("", "ApplyConfiguration", `Object{spec: Object.spec{hostname: object.spec.?subdomain, hostPID: true}}`)
	assert.JSONEq(t, string(toJSON(t, pod("hostPID: true"))), string(apply(t, text, pod(""), nil).Object()))
}
