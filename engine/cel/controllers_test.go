package cel_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAJSONPatchAndVariablesSeeAControllerAsItIs(t *testing.T) {
	const variables = `variables: [{name: spec, expression: "object.kind == 'Pod' ? object.spec : object.spec.template.spec"}], `
	for _, text := range []string{
		mutating("", "JSONPatch", `[JSONPatch{op: 'add', path: (has(object.spec.template) ? '/spec/template' : '') + '/spec/hostname', value: 'a'}]`),
		mutating(variables, "ApplyConfiguration", `Object{spec: Object.spec{hostname: variables.spec.subdomain == object.spec.subdomain ? 'a' : 'b'}}`),
	} {
		for _, kind := range []func(string) string{pod, deployment} {
			result := apply(t, text, kind("subdomain: a"), nil)
			assert.JSONEq(t, string(toJSON(t, kind("subdomain: a, hostname: a"))), string(result.Object()), said(result))
		}
	}
}

func TestAMutationSeesOnlyTheLabelsAndAnnotationsOfATemplate(t *testing.T) {
	const (
		condition = `matchConditions: [{name: c, expression: "object.metadata.labels.of == 'template' && !has(object.metadata.annotations) && object.metadata.finalizers == ['own']"}], `
		object    = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, finalizers: [own], labels: {of: own}, annotations: {of: own}},
  spec: {template: {metadata: {labels: {of: template}}, spec: {}}}}`
	)
	assert.Equal(t, "pass: mutated Deployment/web", said(apply(t, mutating(condition, "ApplyConfiguration", `Object{spec: Object.spec{hostname: 'a'}}`), object, nil)))
}

func TestOnlySomeSpellingsReadThePodTemplate(t *testing.T) {
	const object = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {of: own}}, spec: {of: own, template: {metadata: {labels: {of: pod}}, spec: {of: pod}}}}`
	for read, want := range map[string][2]string{ // in a validation, and in a mutation
		`object.spec.of`:                                  {"pod", "pod"},
		`'é'.size() == 1 ? object.spec.of : ''`:           {"pod", "pod"},
		`request.object.spec.of`:                          {"pod", "pod"},
		`object.metadata.labels.of`:                       {"pod", "pod"},
		`object.metadata.?labels.of.value()`:              {"pod", "own"},
		`object.?metadata.labels.of.value()`:              {"own", "own"},
		`object['spec'].of`:                               {"own", "own"},
		`request['object'].spec.of`:                       {"own", "own"},
		`cel.bind(o, object, o.spec.of)`:                  {"own", "own"},
		`[object.spec].map(object, object.of)[0]`:         {"pod", "pod"},
		`[{'spec': 'local'}].map(object, object.spec)[0]`: {"local", "local"},
	} {
		assert.Equal(t, "pass: success", said(apply(t, validating("("+read+") == '"+want[0]+"'"), object, nil)), read)
		mutated := apply(t, mutating("", "ApplyConfiguration", `Object{spec: Object.spec{hostname: `+read+`}}`), object, nil)
		assert.Contains(t, string(mutated.Patch()), `"value":"`+want[1]+`"`, read)
	}
}
