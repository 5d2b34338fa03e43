package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// mutation is a Pod's spec before and after. An empty after means that nothing changes.
type mutation struct{ patch, before, after string }

func (m mutation) check(t *testing.T, body string) {
	t.Helper()
	result := create(t, podRule("mutate: {"+body+"}"), pod(m.before))
	want, status := m.after, "pass"
	if want == "" {
		want, status = m.before, "skip"
		assert.Nil(t, result.Patch(), body)
	}
	assert.Equal(t, status, statuses(result), body)
	assert.JSONEq(t, string(toJSON(t, pod(want))), string(result.Object()), body)
}

func TestStrategicMerge(t *testing.T) {
	const two = `containers: [{name: a, image: "a:latest"}, {name: b, image: "b:1"}]`
	for _, m := range []mutation{
		{`a: {b: 2}`, `a: {b: 1, c: 1}`, `a: {b: 2, c: 1}`},
		{`a: 1`, `a: 1`, ``},
		{`a: 1, b: true, c: "2"`, `a: x, b: "false", c: 1`, `a: "1", b: "true", c: "2"`},
		{`a: 1`, `a: "1"`, ``},
		{`a: null`, `a: 1, b: 1`, `b: 1`},
		{`+(a): 2, +(b): 2`, `a: 1`, `a: 1, b: 2`},
		{`+(a): 2`, `a: 1`, ``},
		{`a: {+(b): 2}`, `c: 1`, `a: {b: 2}, c: 1`},
		{`(a): 1, b: 2`, `a: 1`, `a: 1, b: 2`},
		{`(a): 1, b: 2`, `a: 0`, ``},
		{`(a): 1, b: 2`, `c: 0`, ``},
		{`a: {$patch: replace, c: 1}`, `a: {b: 1}`, `a: {c: 1}`},
		{`a: {$patch: delete}`, `a: {b: 1}, c: 1`, `c: 1`},
		{`tolerations: [{key: b}]`, `tolerations: [{key: a}]`, `tolerations: [{key: b}]`},
		{`containers: [{name: a, tty: true}]`, two, `containers: [{name: a, image: "a:latest", tty: true}, {name: b, image: "b:1"}]`},
		{`containers: [{name: c}]`, `containers: [{name: a}]`, `containers: [{name: c}, {name: a}]`},
		{`containers: [{name: a}, {name: c}]`, `containers: [{name: a}, {name: b}]`, `containers: [{name: a}, {name: c}, {name: b}]`},
		{`containers: [{name: a, $patch: delete}, {name: c}]`, `containers: [{name: a}, {name: b}]`, `containers: [{name: c}, {name: b}]`},
		{`a: {+(b): null}`, `c: 1`, `a: {}, c: 1`},
		{`containers: [{name: a, $patch: delete}]`, two, `containers: [{name: b, image: "b:1"}]`},
		{`containers: [{(image): "*:latest", tty: true}]`, two, `containers: [{name: a, image: "a:latest", tty: true}, {name: b, image: "b:1"}]`},
		{`containers: [{(image): "corp/*", tty: true}]`, two, ``},
		{`containers: [{(name): "*", +(tty): true}]`, `containers: [{name: a, tty: false}, {name: b}]`, `containers: [{name: a, tty: false}, {name: b, tty: true}]`},
		{`containers: [{<(image): "b:*"}], hostname: h`, two, two + `, hostname: h`},
		{`containers: [{<(image): "c:*"}], hostname: h`, two, ``},
		{
			`containers: [{name: a, volumeMounts: [{mountPath: /x, readOnly: true}]}]`,
			`containers: [{name: a, volumeMounts: [{name: v, mountPath: /x}, {name: v, mountPath: /z}]}]`,
			`containers: [{name: a, volumeMounts: [{name: v, mountPath: /x, readOnly: true}, {name: v, mountPath: /z}]}]`,
		},
	} {
		m.check(t, "patchStrategicMerge: {spec: {"+m.patch+"}}")
	}
}

func TestOrderOfMergedItems(t *testing.T) {
	const a, b, c = `{name: a, image: i}`, `{name: b, image: j}`, `{name: c, image: j}`
	const newA, newB, newC = `{name: a, image: i, tty: true}`, `{name: b, image: j, tty: true}`, `{name: c, image: j, tty: true}`
	containers := func(items ...string) string { return "containers: [" + strings.Join(items, ", ") + "]" }
	ports := func(items string) string { return containers("{name: a, ports: [" + items + "]}") }
	abc := containers(a, b, c)
	for _, m := range []mutation{
		{containers(`{name: c, tty: true}, {name: z}, {name: b}`), abc, containers(newC, `{name: z}`, b, a)},
		{containers(b), abc, containers(b, a, c)},
		{containers(`{(image): j, tty: true}`), abc, containers(newB, newC, a)},
		{containers(`{(name): c, tty: true}, {name: z}`), abc, containers(`{name: z}`, newC, a, b)},
		{containers(`{(name): c, tty: true}, {(name): b, tty: true}`), abc, containers(newC, newB, a)},
		{containers(`{(image): j}`), abc, ``},
		{containers(`{(name): b, +(image): k}`), abc, ``},
		{containers(`{(name): "*", +(tty): true}`), containers(newA, b), containers(newA, newB)},
		{containers(`{(name): "*", +(tty): true}`), containers(a, newB, c), containers(newA, newB, newC)},
		{containers(`{name: "*", +(tty): true}`), abc, containers(newA, newB, newC)},
		{containers(`{name: b, +(tty): true}`), abc, containers(a, newB, c)},
		{containers(`{name: z, +(tty): true}`), abc, ``},
		{
			containers(`{(name): "*", env: [{(name): E, value: new}]}`),
			containers(a, `{name: b, env: [{name: D}, {name: E}]}`), containers(`{name: b, env: [{name: D}, {name: E, value: new}]}`, a),
		},
		{ports(`{containerPort: 2}`), ports(`{containerPort: 1}, {containerPort: 2}`), ports(`{containerPort: 2}, {containerPort: 1}`)},
		{ports(`{containerPort: 2, protocol: TCP}`), ports(`{containerPort: 1, protocol: TCP}, {containerPort: 2, protocol: TCP}`), ``},
		{`initContainers: [{name: b, tty: true}, {name: z}]`, `initContainers: [{name: a}, {name: b}]`, `initContainers: [{name: z}, {name: a}, {name: b, tty: true}]`},
		{`initContainers: [{name: a}, {name: z}]`, `initContainers: [{name: a}, {name: b}]`, `initContainers: [{name: a}, {name: z}, {name: b}]`},
		{`initContainers: [{(name): b, tty: true}]`, `initContainers: [{name: a}, {name: b}]`, `initContainers: [{name: a}, {name: b, tty: true}]`},
		{`l: [{(name): b, v: 1}]`, `l: [{name: a}, {name: b}]`, `l: [{name: a}, {name: b, v: 1}]`},
	} {
		m.check(t, "patchStrategicMerge: {spec: {"+m.patch+"}}")
	}
}

// The API server refuses to move a Pod's containers, so such a rule would keep even a finalizer from being removed.
func TestAnUpdateMovesNoItem(t *testing.T) {
	rule := podRule(`mutate: {foreach: [{list: request.object.spec.containers, patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}", image: new}]}}}]}`)
	want := pod(`containers: [{name: a, image: new}, {name: b, image: new}]`)
	for _, object := range []string{want, pod(`containers: [{name: a, image: new}, {name: b, image: old}]`)} {
		result := call{operation: "UPDATE", object: object, oldObject: object}.decide(t, rule, engine.Options{})
		assert.JSONEq(t, string(toJSON(t, want)), string(result.Object()))
	}
}

func TestAManifestThatIsSentAgainGivesTheStoredObject(t *testing.T) {
	manifest := pod(`containers: [{name: a, volumeMounts: [{mountPath: /x}, {mountPath: /y}]}, {name: b}]`)
	for _, patch := range []string{`{name: b, tty: true}`, `{name: a, volumeMounts: [{mountPath: /y, readOnly: true}]}`} {
		rule := podRule(`mutate: {patchStrategicMerge: {spec: {containers: [` + patch + `]}}}`)
		stored := string(create(t, rule, manifest).Object())
		for _, sent := range []string{manifest, stored} {
			result := call{operation: "UPDATE", object: sent, oldObject: stored}.decide(t, rule, engine.Options{})
			assert.JSONEq(t, stored, string(result.Object()), patch)
		}
	}
}

func TestPatchMakesAMissingPodTemplate(t *testing.T) {
	bare := object("apps/v1", "Deployment", "spec: {}")
	for patch, want := range map[string]string{
		"hostname: h":         object("apps/v1", "Deployment", "spec: {template: {spec: {hostname: h}}}"),
		"(a): 1, hostname: h": bare,
	} {
		result := create(t, podRule("mutate: {patchStrategicMerge: {spec: {"+patch+"}}}"), bare)
		assert.JSONEq(t, string(toJSON(t, want)), string(result.Object()), patch)
	}
}

func TestJSONPatch(t *testing.T) {
	for _, m := range []mutation{
		{`{op: add, path: /spec/l/-, value: 3}`, `l: [1, 2]`, `l: [1, 2, 3]`},
		{`{op: add, path: /spec/l/0, value: 3}`, `l: [1, 2]`, `l: [3, 1, 2]`},
		{`{op: add, path: /spec/a/b~1c, value: 1}`, `z: 1`, `z: 1, a: {b/c: 1}`},
		{`{op: replace, path: /spec/a, value: 2}`, `a: 1`, `a: 2`},
		{`{op: remove, path: /spec/a}`, `a: 1, b: 1`, `b: 1`},
		{`{op: remove, path: /spec/a}`, `b: 1`, ``},
		{`{op: copy, from: /spec/a, path: /spec/b}, {op: move, from: /spec/a, path: /spec/c}`, `a: 1`, `b: 1, c: 1`},
		{`{op: add, path: /spec/b, value: "{{ request.object.spec.a }}"}`, `a: 1`, `a: 1, b: "1"`},
		{`{op: add, path: /spec/b, value: {{ request.object.spec.a }} }`, `a: 1`, `a: 1, b: 1`},
		{`{op: add, path: /spec/b, value: "{{ request.object.spec.a }}"}`, `a: 'x", path: "/kind'`, `a: 'x", path: "/kind', b: 'x", path: "/kind'`},
		{`{op: add, path: /spec/b, value: !!str {{ request.object.spec.a }} }`, `a: "42"`, `a: "42", b: "42"`},
		{`{op: add, path: /spec/b, value: !!str {{ request.object.spec.a }} }`, `a: true`, `a: true, b: "true"`},
		{`{op: add, path: /spec/b, value: {{ request.object.spec.a }} }`, `a: "[x, {k: 1}]"`, `a: "[x, {k: 1}]", b: [x, {k: 1}]`},
		{`{op: add, path: /spec/b, value: {{ request.object.spec.a }} }`, `a: "'5'"`, `a: "'5'", b: "5"`},
		{`{op: add, path: /spec/b, value: "{{ request.object.spec.a }}"}`, `a: "[x]"`, `a: "[x]", b: "[x]"`},
		{`{op: add, path: /spec/b, value: {{ request.object.spec.a }} }`, `a: "[x]}, {op: remove, path: /kind"`, `a: "[x]}, {op: remove, path: /kind", b: "[x]}, {op: remove, path: /kind"`},
	} {
		m.check(t, "patchesJson6902: '["+m.patch+"]'")
	}
}

func TestMutateForEach(t *testing.T) {
	const two = `containers: [{name: a, image: i}, {name: b, image: j}]`
	for _, m := range []mutation{
		{
			`patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}", image: "corp/{{ element.image }}"}]}}`,
			two, `containers: [{name: a, image: corp/i}, {name: b, image: corp/j}]`,
		},
		{
			`preconditions: {all: [{key: "{{ element.name }}", operator: Equals, value: b}]},
			 patchesJson6902: '[{op: add, path: "/spec/containers/{{ elementIndex }}/tty", value: true}]'`,
			two, `containers: [{name: a, image: i}, {name: b, image: j, tty: true}]`,
		},
		{`order: Descending, patchesJson6902: '[{op: remove, path: "/spec/containers/{{ elementIndex }}"}]'`, two, `containers: []`},
		{`patchStrategicMerge: {spec: {a: 2}}`, `containers: []`, ``},
		{
			`order: Ascending, patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}"}]}}`,
			two, `containers: [{name: b, image: j}, {name: a, image: i}]`,
		},
	} {
		m.check(t, "foreach: [{list: request.object.spec.containers, "+m.patch+"}]")
	}
}

func TestMissingListOfAMutationIsAnError(t *testing.T) {
	for list, want := range map[string]string{"request.object.spec.initContainers": "error", "request.object.spec.initContainers || `[]`": "skip"} {
		result := create(t, podRule(`mutate: {foreach: [{list: "`+list+`", patchStrategicMerge: {spec: {a: 1}}}]}`), pod("b: 1"))
		assert.Equal(t, want, statuses(result), list)
	}
}

func TestEachRuleSeesEarlierMutations(t *testing.T) {
	rule := func(body string) string { return "rules: [{name: r, " + matchPods + ", " + body + "}]" }
	result := create(t,
		clusterPolicy("c", rule(`mutate: {patchStrategicMerge: {spec: {second: "{{ request.object.spec.first }}"}}}`))+
			clusterPolicy("b", rule(`mutate: {patchStrategicMerge: {spec: {first: 1}}}`))+
			clusterPolicy("a", rule(`validate: {pattern: {spec: {second: 1}}}`)),
		pod(""))
	require.Equal(t, "pass pass pass", statuses(result))
	assert.JSONEq(t, string(toJSON(t, pod("first: 1"))), string(result.ObjectAfter(0)))
	assert.JSONEq(t, `[{"op":"add","path":"/spec/first","value":1},{"op":"add","path":"/spec/second","value":1}]`, string(result.Patch()))
}

func TestFailedMutationChangesNothing(t *testing.T) {
	for _, body := range []string{
		`patchesJson6902: '[{op: add, path: /spec/b, value: 1}, {op: test, path: /spec/l, value: 0}]'`,
		`foreach: [{list: request.object.spec.l, patchStrategicMerge: {spec: {b: 1}}},
		           {list: request.object.spec.l, patchStrategicMerge: {spec: {c: "{{ element.absent }}"}}}]`,
		`patchStrategicMerge: {spec: {b: 1, l: {k: 1}}}`,
	} {
		result := create(t, podRule("mutate: {"+body+"}"), pod("l: [{k: 1}]"))
		assert.Equal(t, "error", statuses(result), body)
		assert.Nil(t, result.Patch(), body)
	}
}
