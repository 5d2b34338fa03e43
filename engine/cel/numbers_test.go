package cel_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
)

func TestParsedNumbersAreDoubles(t *testing.T) {
	for _, expression := range []string{
		`cel.bind(m, json.unmarshal('{"a": 3, "b": [4]}'), m.a / m.b[0] == 0.75)`,
		`yaml.parse('a: {b: 2}').a.b * 2.0 == 4.0 && type(json.unmarshal('1')) == double`,
		`json.unmarshal('{"a": 1}') == {'a': 1} && {'a': 1} == json.unmarshal('{"a": 1}') && json.unmarshal('{"a": 1}') == object.spec`,
		`json.unmarshal('{"c": 1, "a": 1, "b": 1}').map(k, k) == ['c', 'a', 'b'] && json.unmarshal('{"a": 1}').all(k, v, v / 2.0 == 0.5)`,
		`cel.bind(m, json.unmarshal('{"a": null}'), has(m.a) && !has(m.b) && m.?b.orValue(1) == 1 && 'a' in m && size(m) == 1)`,
	} {
		assert.Equal(t, "pass: success", said(apply(t, validating(expression), pod("a: 1"), nil)), expression)
	}
}

func TestAServicesNumbersAreDoubles(t *testing.T) {
	host := answers{"https://a.example/": `{"used": 3, "of": [4], "statusCode": 200}`}
	const expression = `cel.bind(a, http.Get('https://a.example/'), a.used / (a.of + object.spec.list)[0] == 0.75 && type(a.statusCode) == int)`
	assert.Equal(t, "pass: success", said(apply(t, validating(expression), pod("list: [1]"), host)))
}

func TestAGlobalEntrysNumbersAreDoublesIfItMakesACall(t *testing.T) {
	read := func(text string) *objects.Object {
		docs, _ := engine.ParseFile("object.yaml", []byte(text))
		object, found := new(objects.Kinds).Read(docs[0])
		require.NoError(t, found.Err())
		return object
	}
	const entry = `{apiVersion: kyverno.io/v2, kind: GlobalContextEntry, metadata: {name: %s}, spec: {%s}}`
	cluster := objects.Cluster{Objects: []*objects.Object{read(pod("priority: 1"))}}
	require.Empty(t, cluster.FillGlobals(t.Context(), []*objects.Object{
		read(fmt.Sprintf(entry, "listed", `kubernetesResource: {version: v1, resource: pods}`)), read(fmt.Sprintf(entry, "called", `apiCall: {urlPath: /api/v1/pods}`)),
	}))
	host := objects.NewHost(cluster, objects.User{})
	text := validating(`type(globalContext.Get('listed')[0].spec.priority) == int && type(globalContext.Get('called').items[0].spec.priority) == double`)
	assert.Equal(t, "pass: success", said(applyTo(t, text, engine.Attributes{Object: toJSON(t, pod(""))}, engine.Options{Host: &host})))
}

func TestAParsedWholeNumberIsWrittenWhole(t *testing.T) {
	text := mutating("", "JSONPatch", `[JSONPatch{op: 'add', path: '/spec/a', value: json.unmarshal('{"b": [2]}')}]`)
	assert.Contains(t, string(apply(t, text, pod(""), nil).Patch()), `{"b":[2]}`)
}
