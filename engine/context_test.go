package engine_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

const (
	settingsEntry = `{name: settings, configMap: {name: "{{ request.name }}-settings", namespace: shop}}`
	podsEntry     = `{name: pods, apiCall: {urlPath: "/api/v1/namespaces/{{ request.namespace }}/pods", jmesPath: "items[].name"}}`
)

func contextHost() *answerHost {
	return &answerHost{answers: map[engine.QueryType]string{
		engine.QueryConfigMap:     `{"metadata": {"name": "web-settings"}, "data": {"colour": "red", "sizes": "[\"s\", \"m\"]"}}`,
		engine.QueryAPICall:       `{"items": [{"name": "a"}, {"name": "b"}]}`,
		engine.QueryService:       `{"ok": true}`,
		engine.QueryGlobalContext: `[1, 2, 3]`,
	}}
}

// copying writes a policy that puts text, substituted, in spec.out.
func copying(entries, text string) string {
	return podRule(`context: [` + entries + `], mutate: {patchStrategicMerge: {spec: {out: "` + text + `"}}}`)
}

func onPod(t *testing.T, policies, spec string, host engine.Host) *engine.Result {
	t.Helper()
	return call{object: pod(spec)}.decide(t, policies, engine.Options{Host: host})
}

func assertObject(t *testing.T, want string, got []byte, about ...any) {
	t.Helper()
	assert.JSONEq(t, string(toJSON(t, want)), string(got), about...)
}

func TestContextValues(t *testing.T) {
	const spec = `count: 3, text: "{{ request.name }}"`
	for _, row := range [][3]string{
		{`{name: a, variable: {value: {b: ["{{ request.name }}"]}}}`, `{{ a.b }}`, `[web]`},
		{`{name: a, variable: {value: {b: 2}, jmesPath: b}}`, `{{ a }}`, `2`},
		{`{name: a, variable: {jmesPath: request.object.spec.count, default: 9}}`, `{{ a }}`, `3`},
		{`{name: a, variable: {jmesPath: request.object.spec.absent, default: "{{ request.name }}"}}`, `{{ a }}`, `web`},
		{`{name: a, variable: {value: false}}`, `{{ a }}`, `false`},
		{`{name: a, variable: {value: count}}, {name: b, variable: {jmesPath: "request.object.spec.{{ a }}"}}`, `{{ b }}`, `3`},
		{`{name: a, variable: {value: x}}, {name: b, variable: {jmesPath: a}}, {name: a, variable: {value: "{{ a }}y"}}`, `{{ b }} {{ a }}`, `x xy`},
		{`{name: a, variable: {value: colour}}, ` + settingsEntry, `{{ settings.data.{{ a }} }}`, `red`},
		{settingsEntry, `{{ settings.metadata.name }}`, `web-settings`},
		{settingsEntry, `{{ parse_json(settings.data.sizes) }}`, `[s, m]`},
		{podsEntry, `{{ pods }}`, `[a, b]`},
		{`{name: a, globalReference: {name: numbers, jmesPath: "length(@)"}}`, `{{ a }}`, `3`},
		{`{name: a, variable: {jmesPath: request.object.spec.text}}`, `is {{- a }}`, `"is {{ request.name }}"`},
		{`{name: a, variable: {value: '\{{ a }}'}}`, `{{ a }}`, `"{{ a }}"`},
	} {
		result := onPod(t, copying(row[0], row[1]), spec, contextHost())
		assertObject(t, pod(spec+", out: "+row[2]), result.Object(), "%v %v", row, result.Rules())
	}
}

func TestContextQueries(t *testing.T) {
	for entry, want := range map[string]engine.Query{
		`configMap: {name: "{{ request.name }}"}`:       {Type: engine.QueryConfigMap, Namespace: "default", Name: "web"},
		`globalReference: {name: pods.names}`:           {Type: engine.QueryGlobalContext, Name: "pods.names"},
		`apiCall: {urlPath: "/x?n={{ request.name }}"}`: {Type: engine.QueryAPICall, Method: "GET", URL: "/x?n=web"},
		`apiCall: {method: POST, data: [{key: k, value: ["{{ request.name }}"]}], service: {url: "https://a.example", headers: [{key: H, value: v}]}}`: {
			Type: engine.QueryService, Method: "POST", URL: "https://a.example", Body: []byte(`{"k":["web"]}`), Headers: map[string][]string{"H": {"v"}},
		},
	} {
		host := contextHost()
		onPod(t, copying(`{name: a, `+entry+`}`, "{{ a }}"), "", host)
		want.Policy = engine.PolicyID{Group: "kyverno.io", Kind: "ClusterPolicy", Name: "p"}
		assert.Equal(t, []engine.Query{want}, host.asked, entry)
	}
}

func TestContextLoadsOnceAndOnFirstUse(t *testing.T) {
	const entries = `context: [` + settingsEntry + `, ` + podsEntry + `], `
	for body, want := range map[string]int{
		denyAll:                                  0,
		saying("{{ pods }} {{ pods }}"):          1,
		saying("{{ pods }} {{ settings.data }}"): 2,
		`preconditions: [{key: a, operator: Equals, value: b}], ` + saying("{{ pods }}"):                             0,
		`validate: {foreach: [{list: pods, deny: {conditions: [{key: "{{ pods }}", operator: Equals, value: 1}]}}]}`: 1,
	} {
		host := contextHost()
		onPod(t, podRule(entries+body), "", host)
		assert.Len(t, host.asked, want, body)
	}
}

func TestFailedLookUpIsAnError(t *testing.T) {
	const condition = `[{key: "{{ pods || 'none' }}", operator: Equals, value: x}]`
	for _, body := range []string{
		`preconditions: ` + condition + `, ` + denyAll,
		`validate: {deny: {conditions: ` + condition + `}}`,
		`validate: {pattern: {a: "{{ count }}"}}`,
		`validate: {foreach: [{list: pods, deny: {}}]}`,
		`validate: {foreach: [{list: "[request.name]", preconditions: {all: ` + condition + `}, deny: {}}]}`,
		`mutate: {foreach: [{list: pods, ` + patchLabel + `}]}`,
	} {
		policy := podRule(`context: [` + podsEntry + `, {name: count, variable: {jmesPath: "length(pods)", default: 0}}], ` + body)
		result := onPod(t, policy, "", new(answerHost))
		require.Equal(t, "error", statuses(result), body)
		assert.Contains(t, result.Rules()[0].Message, "no answer for apiCall")
		assert.False(t, result.Allowed(), body)
		assert.True(t, onPod(t, withSettings("failurePolicy: Ignore", policy), "", new(answerHost)).Allowed(), body)
	}
}

type unavailableHost struct{}

func (unavailableHost) Lookup(context.Context, engine.Query) (engine.Data, error) {
	return engine.Data{}, engine.ErrUnavailable
}

type emptyHost struct{}

func (emptyHost) Lookup(context.Context, engine.Query) (engine.Data, error) {
	return engine.Data{}, engine.ErrNotFound
}

func TestOnlyAVariablesDefaultStandsInForAnAbsentObject(t *testing.T) {
	const entries = settingsEntry + `, {name: colour, variable: {jmesPath: settings.data.colour, default: blue}}`
	assertObject(t, pod("out: blue"), onPod(t, copying(entries, "{{ colour }}"), "", emptyHost{}).Object())
	assert.Equal(t, "error", statuses(onPod(t, copying(entries, "{{ settings.data.colour || 'blue' }}"), "", emptyHost{})))
}

func TestContextDefaults(t *testing.T) {
	result := onPod(t, copying(`{name: a, apiCall: {urlPath: /x, default: spare}}`, "{{ a }}"), "", new(answerHost))
	assertObject(t, pod("out: spare"), result.Object())
	assert.Equal(t, "error", statuses(onPod(t, copying(`{name: a, apiCall: {urlPath: /x, default: spare}}`, "{{ a }}"), "", nil)), "without a host")
	result = onPod(t, copying(settingsEntry, "{{ settings.data.colour || 'blue' }}"), "", unavailableHost{})
	assertObject(t, pod("out: blue"), result.Object())
	assert.Equal(t, "error", statuses(onPod(t, copying(`{name: a, variable: {jmesPath: request.object.absent}}`, "{{ a }}"), "", nil)))
}

func TestNamespacedPolicyLooksUpOnlyItsOwn(t *testing.T) {
	const (
		configMap = `configMap: {name: a, namespace: "{{ request.object.spec.where }}"}`
		apiCall   = `apiCall: {urlPath: "/api/v1/{{ request.object.spec.where }}"}`
	)
	for _, row := range [][3]string{
		{configMap, "shop", "pass"},
		{configMap, "bank", "error"},
		{apiCall, "namespaces/shop/pods", "pass"},
		{apiCall, "namespaces/bank/pods", "error"},
		{apiCall, "namespaces/shop/../bank/pods", "error"},
		{apiCall, "namespaces/shop/%2e%2e/bank/pods", "error"},
		{apiCall, "pods?x=/namespaces/shop/", "error"},
		{`globalReference: {name: a}`, "shop", "error"},
	} {
		host := contextHost()
		result := onPod(t, inShop(copying(`{name: a, `+row[0]+`}`, "{{ a }}")), fmt.Sprintf("where: %q", row[1]), host)
		assert.Equal(t, row[2], statuses(result), row)
		assert.Equal(t, row[2] == "pass", len(host.asked) > 0, row)
	}
}

func TestReferenceToAnotherPartOfThePattern(t *testing.T) {
	policy := podRule(`validate: {pattern: {spec: {requests: {memory: "$(<=./../../limits/memory)"}, limits: {memory: 2Gi}}}}`)
	for memory, want := range map[string]string{"1Gi": "pass", "2048Mi": "pass", "3Gi": "fail"} {
		assert.Equal(t, want, statuses(create(t, policy, pod(`requests: {memory: `+memory+`}, limits: {memory: 2Gi}`))), memory)
	}
}

func TestNestedLoopsHaveTheirOwnVariables(t *testing.T) {
	const spec = `out: [], rows: [{name: a, cells: [p, q]}, {name: b, cells: [r]}]`
	for order, want := range map[string]string{"Ascending": "[a0p0, a0q1, b1r0]", "Descending": "[b1r0, a0p0, a0q1]"} {
		policy := podRule(`context: [{name: row, variable: {value: hidden}}], mutate: {foreach: [{list: request.object.spec.rows, order: ` + order +
			`, context: [{name: row, variable: {jmesPath: element.name}}], foreach: [{list: element.cells, patchesJson6902: ` +
			`'[{op: add, path: /spec/out/-, value: "{{ row }}{{ elementIndex0 }}{{ element1 }}{{ elementIndex }}"}]'}]}]}`)
		assertObject(t, pod(`rows: [{name: a, cells: [p, q]}, {name: b, cells: [r]}], out: `+want), create(t, policy, pod(spec)).Object(), order)
	}
}

func TestElementScopeNeedsAnObject(t *testing.T) {
	policy := podRule(`validate: {foreach: [{list: request.object.spec.items, elementScope: true, pattern: {a: 1}}]}`)
	assert.Equal(t, "pass", statuses(create(t, policy, pod("items: [{a: 1}]"))))
	assert.Equal(t, "error", statuses(create(t, policy, pod("items: [text]"))))
}

func TestApplyRulesOnePassesOverASkip(t *testing.T) {
	rules := `rules: [{name: skipped, ` + matchPods + `, preconditions: [{key: a, operator: Equals, value: b}], ` + denyAll + `}, ` +
		repeated(2, `{name: r#, `+matchPods+`, `+denyAll+`}`) + `]`
	assert.Equal(t, "skip fail", statuses(create(t, clusterPolicy("p", "applyRules: One, "+rules), pod(""))))
	assert.Equal(t, "skip fail fail", statuses(create(t, clusterPolicy("p", rules), pod(""))))
}

func TestEmitWarningTellsOfAnAuditFailure(t *testing.T) {
	policy := clusterPolicy("p", `rules: [{name: r, `+matchPods+`, `+saying("look out")+`}]`)
	assert.Empty(t, responseOf(t, create(t, policy, pod(""))).Warnings)
	reply := responseOf(t, create(t, withSettings("emitWarning: true", policy), pod("")))
	assert.True(t, reply.Allowed)
	assert.Equal(t, []string{"policy p.r: look out"}, reply.Warnings)
}

func TestAJMESPathFromAVariableMustBeAString(t *testing.T) {
	policy := podRule(`context: [{name: v, variable: {jmesPath: "{{ request.object.spec.path }}"}}],
		validate: {deny: {conditions: [{key: "{{ v }}", operator: Equals, value: Pod}]}}`)
	assert.Equal(t, "fail", statuses(create(t, policy, pod("path: request.object.kind"))))
	assert.Equal(t, "error", statuses(create(t, policy, pod("path: [request]"))))
}
