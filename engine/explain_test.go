package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

// traceLines flattens steps to "type|subject|outcome|detail".
func traceLines(steps []engine.Step) (lines []string) {
	for _, step := range steps {
		lines = append(lines, strings.Join([]string{step.Type, step.Subject, step.Outcome, step.Detail}, "|"))
		lines = append(lines, traceLines(step.Steps)...)
	}
	return lines
}

func TestExplainSaysWhyAndChangesNothing(t *testing.T) {
	const isWeb = `preconditions: [{key: "{{ request.name }}", operator: Equals, value: db}], `
	for policy, want := range map[string][]string{
		forKinds("Service", denyAll):                                 {`match|match|false|"Pod" is not in kinds`},
		podRule(`exclude: {resources: {names: [web]}}, ` + denyAll):  {"match|exclude|false|"},
		podRule(isWeb + denyAll):                                     {`variable|request.name||"web"`, "condition|Equals|false|", "preconditions||false|", "rule|r|skip|"},
		podRule(wantTagged):                                          {"match|match|true|", `mismatch|/spec/containers/0/image|fail|found "a"`, "rule|r|fail|"},
		podRule(brokenDeny):                                          {"variable|request.object.absent|error|", "rule|r|error|"},
		podRule(denyAll) + exception("p", "r", matchPods):            {"exception|e|true|"},
		copying(podsEntry, "{{ pods }}"):                             {`context|pods||["a","b"]`, `patch||pass|[{"op":"add","path":"/spec/out"`},
		strings.Replace(inShop(podRule(denyAll)), "shop", "bank", 1): {"policy|p||the object is not in the policy's namespace"},
		podRule(`validate: {foreach: [{list: request.object.spec.containers, pattern: {image: b}}]}`): {
			"element|0 of request.object.spec.containers|fail|", "mismatch|/spec/containers/0/image|",
		},
	} {
		creation, plainHost, explainedHost := call{object: pod("containers: [{name: a, image: a}]")}, contextHost(), contextHost()
		plain := creation.decide(t, policy, engine.Options{Host: plainHost})
		explained := creation.decide(t, policy, engine.Options{Host: explainedHost, Explain: true})
		for _, line := range want {
			assert.Contains(t, strings.Join(traceLines(explained.Trace()), "\n"), line, policy)
		}
		assert.Empty(t, plain.Trace())
		assert.Equal(t, statuses(plain), statuses(explained), policy)
		assert.Equal(t, responseOf(t, plain), responseOf(t, explained), policy)
		assert.Equal(t, plainHost.asked, explainedHost.asked, policy)
	}
}

func TestExplainHidesTheValuesOfASecret(t *testing.T) {
	for _, body := range []string{
		`validate: {pattern: {data: {key: other}}}`,
		`validate: {deny: {conditions: [{key: "{{ request.object.data.key }}", operator: Equals, value: a}]}}`,
		`context: [{name: a, variable: {jmesPath: request.object.data}}], mutate: {patchStrategicMerge: {stringData: "{{ a }}"}}`,
	} {
		result := call{object: object("v1", "Secret", "data: {key: hunter2}")}.decide(t, forKinds("Secret", body), engine.Options{Explain: true})
		trace := strings.Join(traceLines(result.Trace()), "\n")
		assert.Contains(t, trace, "(hidden)", body)
		assert.NotContains(t, trace, "hunter2", body)
	}
}
