package cel_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAResultNamesTheValidationThatEndedIt(t *testing.T) {
	for spec, want := range map[string]map[string]string{
		`validations: [{expression: "true"}]`:                               {},
		`validations: [{expression: "true"}, {expression: "false"}]`:        {"cel.validationIndex": "1"},
		`validations: [{expression: object.absent}, {expression: "false"}]`: {"cel.validationIndex": "0"},

		`validations: [{expression: "false"}], auditAnnotations: [{key: cel.validationIndex, valueExpression: "'own'"}]`: {"cel.validationIndex": "own"},
	} {
		properties := apply(t, policy("ValidatingPolicy", onPods+spec), pod(""), nil).Rules()[0].Properties
		assert.Len(t, properties, len(want), spec)
		assert.Equal(t, want["cel.validationIndex"], properties["cel.validationIndex"], spec)
	}
}

func TestWhatAnErrorGivesUnderEachFailurePolicy(t *testing.T) {
	for spec, want := range map[string][2]string{ // under Fail, and under Ignore
		`matchConditions: [{name: a, expression: object.absent}], validations: [{expression: "false"}]`:                {"error", "skip"},
		`validations: [{expression: object.absent}, {expression: "false"}]`:                                            {"error", "fail"},
		`validations: [{expression: "false"}], auditAnnotations: [{key: k, valueExpression: "string(object.absent)"}]`: {"error", "fail"},
		`matchConditions: [{name: a, expression: "has(namespaceObject.spec)"}], validations: [{expression: "false"}]`:  {"error", "error"},
	} {
		for i, failurePolicy := range []string{"Fail", "Ignore"} {
			result := apply(t, policy("ValidatingPolicy", onPods+"failurePolicy: "+failurePolicy+", "+spec), pod(""), nil)
			assert.Regexp(t, "^"+want[i]+": ", said(result), "%s under %s", spec, failurePolicy)
		}
	}
}

func TestAnErrorInARulesPreconditionsIsAFailure(t *testing.T) {
	const rule = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]},
  celPreconditions: [{name: c, expression: "object.spec.hostPID"}], validate: {cel: {expressions: [{expression: "true"}]}}}]}}`
	assert.Regexp(t, "^fail: .*no such key: hostPID", said(apply(t, rule, pod(""), nil)))
}
