package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestValidateForEach(t *testing.T) {
	const (
		spec       = `host: h, containers: [{name: a, image: "a:1", ports: [{port: 80}, {port: 81}]}, {name: b, image: b}]`
		containers = `list: request.object.spec.containers, `
	)
	when := func(key, value string) string {
		return `{all: [{key: "{{ ` + key + ` }}", operator: Equals, value: ` + value + `}]}`
	}
	for loops, want := range map[string]string{
		`{` + containers + `pattern: {name: "?"}}`:                                                          "pass",
		`{` + containers + `pattern: {image: "*:*"}}`:                                                       "fail",
		`{` + containers + `anyPattern: [{image: "*:*"}, {name: b}]}`:                                       "pass",
		`{` + containers + `preconditions: ` + when("element.name", "a") + `, pattern: {image: "*:*"}}`:     "pass",
		`{` + containers + `elementScope: false, pattern: {spec: {host: h}}}`:                               "pass",
		`{` + containers + `deny: {conditions: ` + when("elementIndex", "1") + `}}`:                         "fail",
		`{` + containers + `deny: {conditions: ` + when("elementIndex", "2") + `}}`:                         "pass",
		`{` + containers + `deny: {conditions: ` + when("element.absent", "1") + `}}`:                       "error",
		`{list: "request.object.spec.containers[].name", deny: {conditions: ` + when("element", "b") + `}}`: "fail",
		`{list: request.object.spec.absent, deny: {}}`:                                                      "",
		`{list: request.object.spec.absent, deny: {}}, {` + containers + `pattern: {name: a}}`:              "fail",
		`{` + containers + `foreach: [{list: element.ports, pattern: {port: "<82"}}]}`:                      "pass",

		`{` + containers + `foreach: [{list: element.ports, deny: {conditions: ` +
			when("element0.name }}-{{ element1.port }}-{{ elementIndex1", "a-81-1") + `}}]}`: "fail",
	} {
		assert.Equal(t, want, statuses(create(t, podRule("validate: {foreach: ["+loops+"]}"), pod(spec))), loops)
	}
}

func TestForEachViolationsPointIntoTheObject(t *testing.T) {
	const spec = `initContainers: [{image: a}], containers: [{image: "b:1"}, {image: a}]`
	for check, expected := range map[string]string{
		`pattern: {image: "*:*"}`: "*:*",
		`deny: {conditions: [{key: "{{ element.image }}", operator: Equals, value: a}]}`: `anything but "a"`,
	} {
		policy := podRule(`validate: {foreach: [{list: "request.object.spec.[initContainers, containers][]", ` + check + `}]}`)
		assert.Equal(t, []engine.Violation{
			{Path: "/spec/initContainers/0/image", Found: `"a"`, Expected: expected},
			{Path: "/spec/containers/1/image", Found: `"a"`, Expected: expected},
		}, create(t, policy, pod(spec)).Rules()[0].Violations)
	}
}
