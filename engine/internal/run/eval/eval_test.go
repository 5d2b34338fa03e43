package eval_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

const convoy = `{"apiVersion": "sea.example/v1", "kind": "Convoy", "metadata": {"name": "c", "namespace": "port"},
	"spec": {"lead": {"hull": "tanker:1"}, "ships": [null, {"hull": "tug:2"}], "byName": {"a": {"hull": "barge:3"}}, "count": 3}}`

func run(t *testing.T, rule string, options engine.Options) engine.RuleResult {
	header := "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: p}\n"
	policies, problems := engine.Load("policy.yaml", []byte(header+"spec: {rules: [{name: r, match: {resources: {kinds: [Convoy]}}, "+rule+"}]}"))
	require.NoError(t, problems.Err())
	request, err := engine.NewRequest(engine.Attributes{Object: []byte(convoy)})
	require.NoError(t, err)
	result := new(engine.Result)
	engine.NewSet(policies...).Apply(t.Context(), request, options, result)
	require.Len(t, result.Rules(), 1)
	return result.Rules()[0]
}

// showing is a body that fails, with the value of an expression as its message.
func showing(expression string) string {
	return `validate: {message: "{{ ` + expression + ` }}", deny: {conditions: [{key: "{{ ` + expression + ` }}", operator: NotEquals, value: ''}]}}`
}

func TestRulesOnOddObjects(t *testing.T) {
	extracting := func(extractors string) string {
		return "imageExtractors: {Convoy: [" + extractors + "]}, " + showing("join(' ', images.found.*.name)")
	}
	const blueprint = `apiVersion: v1, kind: ConfigMap, namespace: port, `
	for name, c := range map[string]struct {
		rule    string
		status  engine.Status
		message string
	}{
		"a null element is passed over": {`validate: {foreach: [{list: request.object.spec.ships, pattern: {hull: 'tug:*'}}]}`, engine.StatusPass, ""},
		"a null element is not patched": {
			`mutate: {foreach: [{list: request.object.spec.ships, patchStrategicMerge: {spec: {last: '{{ element.hull }}'}}}]}`, engine.StatusPass, "mutated"},
		"a null element generates nothing": {
			`generate: {foreach: [{list: request.object.spec.ships, ` + blueprint + `name: '{{ element.hull }}', data: {data: {}}}]}`, engine.StatusPass, ""},
		"an object is a list of one": {`validate: {foreach: [{list: request.object.spec.lead, pattern: {hull: 'tug:*'}}]}`, engine.StatusFail, "/hull/"},
		"the conditions that held speak": {
			`validate: {deny: {conditions: [{key: 1, operator: Equals, value: 1, message: one}, {key: 2, operator: Equals, value: 2, message: two}]}}`,
			engine.StatusFail, "one; two"},

		"extractors of one name add up": {
			extracting(`{name: found, path: /spec/lead/hull}, {name: found, path: /spec/byName/*/hull}`), engine.StatusFail, "tanker barge"},
		"an extractor's path meets a number": {extracting(`{name: found, path: /spec/count/hull}`), engine.StatusError, "/spec/count has type number"},
		"an extractor's key is missing":      {extracting(`{name: found, path: /spec/lead, value: hull, key: id}`), engine.StatusError, "has no id"},
		"an extractor's filter gives no text": {
			extracting(`{name: found, path: /spec/lead/hull, jmesPath: 'length(@)'}`), engine.StatusError, "must give a string"},

		"generated data is no object": {`generate: {` + blueprint + `name: a, data: '{{ request.object.spec.count }}'}`, engine.StatusError, "not object"},
		"a generated name is empty":   {`generate: {` + blueprint + `name: "{{ request.object.id || '' }}", data: {data: {}}}`, engine.StatusError, "no name"},
		"Pod security needs a Pod":    {`validate: {podSecurity: {level: baseline}}`, engine.StatusError, "Pod security"},
	} {
		t.Run(name, func(t *testing.T) {
			result := run(t, c.rule, engine.Options{})
			assert.Equal(t, c.status, result.Status, result.Message)
			assert.Contains(t, result.Message, c.message)
			assert.Equal(t, result.Status, run(t, c.rule, engine.Options{Explain: true}).Status, "explaining changes nothing")
		})
	}
}

func TestAFailedCallNeverQuotesAServicesURL(t *testing.T) {
	result := run(t, `context: [{name: tide, apiCall: {service: {url: 'https://tides.example/?token=hunter2'}}}], `+showing("tide"), engine.Options{})
	assert.Equal(t, engine.StatusError, result.Status)
	assert.NotContains(t, result.Message, "hunter2")
}

func TestARuleIsTimedOnceByItsName(t *testing.T) {
	var timed []string
	run(t, showing("request.name"), engine.Options{Timed: func(policy *engine.Policy, rule string, _ time.Duration) {
		timed = append(timed, policy.ID().Name, rule)
	}})
	assert.Equal(t, "p r", strings.Join(timed, " "))
}
