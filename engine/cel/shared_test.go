package cel_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

const withContainers = onPods + `variables: [{name: all, expression: "object.spec.containers + object.spec.?initContainers.orValue([])"}], `

func named(name, policy string) string {
	return strings.Replace(policy, "name: p,", "name: "+name+",", 1)
}

func TestASharedVariableFollowsTheObject(t *testing.T) {
	grow := policy("MutatingPolicy", withContainers+`mutations: [{patchType: JSONPatch, jsonPatch: {expression:
		"[JSONPatch{op: 'add', path: '/spec/containers/-', value: {'name': string(size(variables.all))}}]"}}]`)
	check := policy("ValidatingPolicy", withContainers+validations(`variables.all.map(c, c.name) == ['a', '1', '2']`))
	result := apply(t, named("a", grow)+named("b", grow)+check, pod("containers: [{name: a}]"), nil)
	assert.Equal(t, 3, result.Count(engine.StatusPass), said(result))
}

func TestASharedVariableEndsWithItsRequest(t *testing.T) {
	policies, problems := engine.Load("policy.yaml", []byte(policy("ValidatingPolicy", withContainers+validations(`variables.all.all(c, c.name == 'a')`))))
	require.NoError(t, problems.Err())
	var result engine.Result
	for _, name := range []string{"a", "b", "a"} {
		for _, object := range []func(string) string{pod, deployment} {
			request, err := engine.NewRequest(engine.Attributes{Object: toJSON(t, object("containers: [{name: a}], initContainers: [{name: "+name+"}]"))})
			require.NoError(t, err)
			engine.NewSet(policies...).Validate(t.Context(), request, engine.Options{}, &result)
			assert.Equal(t, name == "a", result.Allowed(), said(&result))
		}
	}
}

func TestEachRuleIsChargedForASharedVariable(t *testing.T) {
	// The loop takes two thirds of a rule's steps.
	const loop = `object.spec.items.all(a, object.spec.items.all(b, true))`
	costly := func(name, expression string) string {
		return named(name, policy("ValidatingPolicy", onPods+`variables: [{name: loop, expression: "`+loop+`"}], `+validations(expression)))
	}
	result := apply(t, costly("a", "variables.loop")+costly("b", "variables.loop && "+loop), pod("items: ["+strings.Repeat("0, ", 900)+"]"), nil)
	assert.Regexp(t, `^pass: success\nerror: .*more than 50000000 steps$`, said(result))
}
