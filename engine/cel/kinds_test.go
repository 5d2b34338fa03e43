package cel_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

const widgetSchema = `{type: object, properties: {spec: {type: object, properties: {
  listeners: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
    items: {type: object, properties: {name: {type: string}, port: {type: integer}}}},
  ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port, protocol],
    items: {type: object, properties: {port: {x-kubernetes-int-or-string: true}, protocol: {type: string, default: TCP}, open: {type: boolean}}}},
  tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
  args: {type: array, items: {type: string}},
  selector: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}},
  zones: {type: object, additionalProperties: {type: array, x-kubernetes-list-type: set, items: {type: string}}},
  hosts: {type: object, additionalProperties: {type: array, items: {type: string}}},
  free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {size: {type: integer}}},
  inner: {type: object, x-kubernetes-embedded-resource: true, properties: {data: {type: string}}},
  referred: {allOf: [{$ref: '#/components/schemas/Node'}]},
  circular: {$ref: '#/components/schemas/Circle'}}}},
  components: {schemas: {Circle: {$ref: '#/components/schemas/Circle'}, Node: {type: object, properties: {name: {type: string},
    children: {type: array, x-kubernetes-patch-strategy: merge, x-kubernetes-patch-merge-key: name, items: {$ref: '#/components/schemas/Node'}}}}}}}`

func onKinds(resource, more string) string {
	return `{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [` + resource + `]` + more + `}`
}

func widget(spec string) string {
	return `{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: shop}, spec: {` + spec + `}}`
}

func applying(expression string) string {
	return `mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: ` + strconv.Quote(expression) + `}}]`
}

func mergingIntoWidgets(kind, more, spec string) string {
	return policy(kind, `matchConstraints: {resourceRules: [`+onKinds("widgets", "")+`]}, `+more+applying(`Object{spec: Object.spec{`+spec+`}}`))
}

func TestACustomResourceIsMergedByItsSchema(t *testing.T) {
	host := answers{"schema": string(toJSON(t, widgetSchema))}
	for _, tc := range []struct{ before, given, want string }{
		{`listeners: [{name: a, port: 1}]`, `listeners: [{'name': 'b'}]`, `listeners: [{name: a, port: 1}, {name: b}]`},
		{`listeners: [{name: a}, {name: b}]`, `listeners: [{'name': 'a', 'port': 2}]`, `listeners: [{name: a, port: 2}, {name: b}]`},
		{`ports: [{port: 1, protocol: UDP}, {port: 1, protocol: TCP}]`, `ports: [{'port': 1, 'open': true}]`, `ports: [{port: 1, protocol: UDP}, {port: 1, protocol: TCP, open: true}]`},
		{`tags: [a, b]`, `tags: ['b', 'c']`, `tags: [a, b, c]`},
		{`zones: {east: [a]}`, `zones: {'east': ['b']}`, `zones: {east: [a, b]}`},
		{`hosts: {east: [a]}`, `hosts: {'west': ['b']}`, `hosts: {east: [a], west: [b]}`},
		{`free: {a: {b: 1}, list: [1]}`, `free: {'a': {'c': 2}, 'list': [1, 2]}`, `free: {a: {b: 1, c: 2}, list: [1, 2]}`},
		{`inner: {metadata: {finalizers: [a]}}`, `inner: {'kind': 'K', 'metadata': {'finalizers': ['b']}}`, `inner: {kind: K, metadata: {finalizers: [a, b]}}`},
		{`referred: {children: [{name: a}]}`, `referred: {'children': [{'name': 'b'}]}`, `referred: {children: [{name: a}, {name: b}]}`},
		{`circular: {a: 1}`, `circular: {'b': 2}`, `circular: {a: 1, b: 2}`},
	} {
		for _, kind := range []string{"MutatingPolicy", "MutatingAdmissionPolicy"} {
			result := apply(t, mergingIntoWidgets(kind, "", tc.given), widget(tc.before), host)
			assert.JSONEq(t, string(toJSON(t, widget(tc.want))), string(result.Object()), "%s: %s", tc.given, said(result))
		}
	}

	const before = `args: [a], selector: {a: b}, free: {list: [a]}, hosts: {east: [a]}`
	for given, want := range map[string]string{
		`args: ['b']`:              ".spec.args: may not mutate atomic",
		`selector: {'c': 'd'}`:     ".spec.selector: may not mutate atomic",
		`free: {'list': ['b']}`:    ".spec.free.list: the list would lose items",
		`hosts: {'east': ['b']}`:   ".spec.hosts.east: the list would lose items",
		`free: {'size': 'large'}`:  "expected number",
		`tag: ['b']`:               ".spec.tag: field not declared",
		`listeners: [{'port': 1}]`: "needs its own name",
	} {
		result := apply(t, mergingIntoWidgets("MutatingPolicy", "", given), widget(before), host)
		assert.Contains(t, said(result), want)
		assert.Nil(t, result.Patch(), given)
	}
	replacing := mergingIntoWidgets("MutatingPolicy", `evaluation: {useServerSideApply: true}, `, `args: ['b'], selector: {'c': 'd'}, free: {'list': ['b']}`)
	assert.JSONEq(t, string(toJSON(t, widget(`args: [b], selector: {c: d}, free: {list: [b]}, hosts: {east: [a]}`))), string(apply(t, replacing, widget(before), host).Object()))
}

func TestWithoutASchemaNoListLosesItems(t *testing.T) {
	for _, options := range []engine.Options{{}, {Host: answers{"schema": "null"}}} {
		for _, more := range []string{"", `evaluation: {useServerSideApply: true}, `} {
			run := func(given string) *engine.Result {
				return applyTo(t, mergingIntoWidgets("MutatingPolicy", more, given), engine.Attributes{Object: toJSON(t, widget(`tags: [a]`))}, options)
			}
			assert.Regexp(t, `^error: .*\.spec\.tags: the list would lose items.*--crd-paths`, said(run(`tags: ['b']`)))
			assert.JSONEq(t, string(toJSON(t, widget(`tags: [a, b], args: [c]`))), string(run(`tags: object.spec.tags + ['b'], args: ['c']`).Object()))
		}
	}
}

func TestASchemaIsAskedForOnlyWhenItMatters(t *testing.T) {
	labelling := policy("MutatingPolicy", `matchConstraints: {resourceRules: [`+onKinds("widgets", "")+`]}, `+applying(`Object{metadata: Object.metadata{labels: {'a': 'b'}}}`))
	assert.Contains(t, string(apply(t, labelling, widget(""), nil).Patch()), "/metadata/labels")
	assert.Contains(t, said(apply(t, mergingIntoWidgets("MutatingPolicy", "", `tags: ['b']`), widget(""), nil)), "failed to look up the schema of Widget")
}

func TestATargetIsMergedByItsOwnSchemaAndKeepsItsSubresource(t *testing.T) {
	text := policy("MutatingPolicy", onPods+`evaluation: {mutateExisting: {enabled: true}}, targetMatchConstraints: {resourceRules: [`+onKinds("widgetry/status", "")+`]}, `+applying(`Object{spec: Object.spec{tags: ['b']}}`))
	result := apply(t, text, pod(""), answers{
		"schema": string(toJSON(t, widgetSchema)), "kind": `{"kind": "Widget", "resource": "widgetry"}`,
		"/apis/example.com/v1/widgetry": `{"items": [` + string(toJSON(t, widget(`tags: [a]`))) + `]}`,
	})
	require.Len(t, result.Rules(), 1)
	assert.JSONEq(t, string(toJSON(t, widget(`tags: [a, b]`))), string(result.Rules()[0].PatchedTarget))
	assert.Equal(t, "status", result.Rules()[0].Origins[0].Subresource)
}

func TestTheResourceLibraryKnowsPluralsAndSubresources(t *testing.T) {
	host := answers{
		"kind": `{"kind": "Index", "resource": "indices"}`,
		"/apis/apps/v1/namespaces/shop/deployments/web/scale": `{"spec": {"replicas": 1}}`,
		"/api/v1/namespaces/shop/pods/web/eviction":           `{"status": "Success"}`,
	}
	for expression, want := range map[string]string{
		`resource.ToGVR('example.com/v1', 'Index').Resource == 'indices'`:                          "pass",
		`resource.Get('apps/v1', 'deployments/scale', 'shop', 'web').spec.replicas == 1`:           "pass",
		`resource.Post('v1', 'pods/eviction', 'shop', {'metadata': {'name': 'web'}}).status != ''`: "pass",
		`resource.Post('v1', 'pods/eviction', 'shop', {}).status != ''`:                            "needs the object's metadata.name",
		`resource.List('v1', 'pods/log', 'shop').items == []`:                                      "cannot be listed",
		`resource.Get('v1', 'pods/../../other/secrets', 'shop', 'web') == null`:                    "cannot be a part",
		`resource.Get('v1', 'pods/', 'shop', 'web') == null`:                                       "cannot be a part",
	} {
		assert.Contains(t, said(apply(t, validating(expression), pod(""), host)), want, expression)
	}
	assert.Contains(t, said(apply(t, validating(`resource.ToGVR('example.com/v1', 'Index').Resource != ''`), pod(""), nil)), "failed to look up")
}

func TestResourceNamesMatchAGeneratedName(t *testing.T) {
	matches := func(text, name, generateName string) bool {
		compiled, diagnostics := engine.Load("policy.yaml", []byte(text))
		require.NoError(t, diagnostics.Err())
		var request engine.Request
		require.NoError(t, request.ParseReview(fmt.Appendf(nil, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "u",
			"kind": {"group": "example.com", "version": "v1", "kind": "Widget"}, "resource": {"group": "example.com", "version": "v1", "resource": "widgets"},
			"operation": "CREATE", "namespace": "shop", "name": %q, "object": {"metadata": {"name": %[1]q, "generateName": %q}}}}`, name, generateName)))
		var result engine.Result
		engine.NewSet(compiled...).Validate(t.Context(), &request, engine.Options{}, &result)
		return result.Count(engine.StatusFail) > 0
	}
	named := onKinds("widgets", ", resourceNames: [agent]")
	only := `matchConstraints: {resourceRules: [` + named + `]}, ` + validations("false")
	allBut := `matchConstraints: {resourceRules: [` + onKinds("widgets", "") + `], excludeResourceRules: [` + named + `]}, ` + validations("false")
	long := "agent" + strings.Repeat("x", 60)
	for _, tc := range []struct {
		name, generateName string
		want               bool
	}{
		{"", "agent-", true},
		{"agent-x7k2p", "agent-", true}, // A validating webhook is called once the name has been made.
		{long[:58] + "b7k2p", long, true},
		{"agent", "other-", true},
		{"", "age", false},
		{"", "", false},
		{"chosen", "agent-", false},
		{"agent-x7k2p", "", false},
	} {
		assert.Equal(t, tc.want, matches(policy("ValidatingPolicy", only), tc.name, tc.generateName), tc)
		assert.Equal(t, !tc.want, matches(policy("ValidatingPolicy", allBut), tc.name, tc.generateName), tc)
		assert.Equal(t, tc.name == "agent", matches(policy("ValidatingAdmissionPolicy", only), tc.name, tc.generateName), tc)
	}
}

func TestAnUnknownPluralIsMatchedByItsStem(t *testing.T) {
	text := policy("ValidatingPolicy", `matchConstraints: {resourceRules: [`+onKinds("sandboxes", "")+`]}, `+validations("false"))
	assert.Contains(t, said(apply(t, text, `{apiVersion: example.com/v1, kind: Sandbox, metadata: {name: s}}`, nil)), "fail")
}
