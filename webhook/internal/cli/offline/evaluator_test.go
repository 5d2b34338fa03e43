package offline_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// memory is a source of files by name.
type memory map[string]string

func (memory) Find(paths []string) ([]string, error) { return paths, nil }
func (m memory) Read(path string) ([]byte, error)    { return []byte(m[path]), nil }

const (
	pod        = "{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {a: b}}}"
	deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {}}}}"
	pods       = "{resources: {kinds: [Pod]}}"
)

func policy(name, match, body string) string {
	return fmt.Sprintf("---\napiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: %s}\n"+
		"spec: {background: false, rules: [{name: r, match: {any: [%s]}, %s}]}\n", name, match, body)
}

// say is a policy that fails with a message.
func say(name, match, message string) string {
	return policy(name, match, fmt.Sprintf("validate: {message: %q, deny: {}}", message))
}

func evaluate(t *testing.T, files memory, keepOrder bool, assignments ...string) *offline.Outcome {
	loader := offline.Loader{Source: files}
	config := offline.Config{
		Policies: loader.Policies("policies"), Values: loader.Values("values"), User: loader.User("user"),
		Overrides: loader.ParseAssignments(assignments), KeepOrder: keepOrder,
	}
	resources := loader.Resources("resource")
	require.NoError(t, loader.Diagnostics.Err())
	outcome := offline.NewEvaluator(config).Evaluate(t.Context(), resources[0], "")
	require.NoError(t, outcome.Err)
	return outcome
}

func messages(outcome *offline.Outcome) []string {
	var all []string
	for _, result := range outcome.Results {
		all = append(all, result.Message)
	}
	return all
}

func TestValuesAreLaidOverEachOther(t *testing.T) {
	const message = "{{v.a}} {{v.b}} {{v.c}} {{v.d}}"
	outcome := evaluate(t, memory{"resource": pod, "policies": say("one", pods, message) + say("two", pods, message), "values": `
globalValues: {v: {a: global, b: global}, v.c: global, v.d: global}
policies:
- name: one
  resources: [{name: web, values: {v.b: resource, v.c: resource}}, {name: other, values: {v.a: other}}]
  rules: [{name: r, values: {v.d: rule}}]
`}, false, "v.c=set", "v.d=set")
	assert.Equal(t, []string{"global resource set rule", "global global set set"}, messages(outcome))
}

func TestFilesDescribeTheRequest(t *testing.T) {
	const (
		selected = "{resources: {kinds: [Pod], namespaceSelector: {matchLabels: {tier: gold}}}}"
		admins   = "{resources: {kinds: [Pod]}, clusterRoles: [admin]}"
	)
	for name, c := range map[string]struct {
		files memory
		want  []string
	}{
		"update": {memory{
			"policies": say("p", pods, `{{request.operation}} {{request.oldObject.metadata.labels."x.io/y"}} {{request.object.metadata.labels.a}}`),
			"values":   `globalValues: {request.operation: UPDATE, 'request.oldObject.metadata.labels."x.io/y"': old, request.object.metadata.labels.a: new}`,
		}, []string{"UPDATE old new"}},
		"delete for one policy": {memory{
			"policies": say("p", pods, "{{request.operation}} {{request.oldObject.kind}}") + say("q", pods, "{{request.operation}}"),
			"values":   "policies: [{name: p, resources: [{name: web, values: {request.operation: DELETE}}]}]",
		}, []string{"DELETE Pod", "CREATE"}},
		"controller rule's values": {memory{
			"resource": deployment, "policies": say("p", pods, "{{v}}") + say("q", pods, "{{v}}"),
			"values": "policies: [{name: p, rules: [{name: r, values: {v: pod}}, {name: autogen-r, values: {v: own}}]}, {name: q, rules: [{name: r, values: {v: pod}}]}]",
		}, []string{"own", "pod"}},
		"subresource": {memory{
			"resource": "{apiVersion: v1, kind: PodExecOptions, metadata: {name: web}}", "policies": say("p", "{resources: {kinds: [Pod/exec]}}", "exec"),
			"values": "subresources: [{subresource: {name: pods/exec, kind: PodExecOptions, version: v1}, parentResource: {kind: Pod, version: v1}}]",
		}, []string{"exec"}},
		"namespace labels":   {memory{"policies": say("p", selected, "gold"), "values": "namespaceSelector: [{name: default, labels: {tier: gold}}]"}, []string{"gold"}},
		"namespace object":   {memory{"policies": say("p", selected, "gold"), "values": "namespaces: [{metadata: {name: default, uid: x, labels: {tier: gold}}}]"}, []string{"gold"}},
		"unlisted namespace": {memory{"policies": say("p", selected, "gold")}, nil},
		"user":               {memory{"policies": say("p", admins, "{{request.userInfo.username}}"), "user": "{clusterRoles: [admin], userInfo: {username: ci}}"}, []string{"ci"}},
		"another role only":  {memory{"policies": say("p", admins, "admin"), "user": "clusterRoles: [view]"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			if c.files["resource"] == "" {
				c.files["resource"] = pod
			}
			assert.Equal(t, c.want, messages(evaluate(t, c.files, false)))
		})
	}
}

func TestOrderOfMutations(t *testing.T) {
	const label = "mutate: {patchStrategicMerge: {metadata: {labels: {last: %s}}}}"
	files := memory{"resource": pod, "policies": say("check", pods, "{{request.object.metadata.labels.last}}") +
		policy("zeta", pods, fmt.Sprintf(label, "zeta")) + policy("alpha", pods, fmt.Sprintf(label, "alpha"))}

	assert.Equal(t, "zeta", messages(evaluate(t, files, false))[2])
	kept := evaluate(t, files, true)
	assert.Equal(t, "alpha", messages(kept)[2])
	assert.Contains(t, string(kept.ObjectAfter(kept.Results[0].Policy)), `"last":"zeta"`)
}

func TestOnlyNamespacedKindsGetTheDefaultNamespace(t *testing.T) {
	loader := offline.Loader{Source: memory{
		"builtin": "{apiVersion: v1, kind: Node, metadata: {name: a, labels: null}}",
		"custom":  "{apiVersion: example.com/v1, kind: Node, spec: null}",
	}}
	resources := loader.Resources("builtin", "custom")
	require.Empty(t, loader.Diagnostics)
	assert.JSONEq(t, `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "labels": {}}}`, string(resources[0].JSON))
	assert.JSONEq(t, `{"apiVersion": "example.com/v1", "kind": "Node", "metadata": {"namespace": "default"}, "spec": null}`, string(resources[1].JSON))
}
