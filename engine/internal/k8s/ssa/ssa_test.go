package ssa

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

const widgetSchema = `{components: {schemas: {Part: {type: object, properties: {id: {type: string}, zone: {type: string, default: eu}, size: {type: integer}}}}},
  type: object, properties: {spec: {type: object, properties: {
    enabled: {type: boolean},
    tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
    steps: {type: array, items: {type: string}},
    pinned: {type: object, x-kubernetes-map-type: atomic},
    parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id, zone], items: {allOf: [{$ref: '#/components/schemas/Part'}]}},
    spares: {type: array, x-kubernetes-patch-strategy: merge, x-kubernetes-patch-merge-key: id, items: {$ref: '#/components/schemas/Part'}},
    limits: {type: object, additionalProperties: {type: number}},
    free: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}`

func parse(t *testing.T, text string) value.Value {
	v, err := source.ParseValue(text)
	require.NoError(t, err, text)
	return v
}

func newMerger(t *testing.T) Merger {
	m := Merger{Arena: new(value.Arena), Meter: new(budget.Meter)}
	m.Meter.Start(t.Context(), m.Arena)
	return m
}

func TestMerge(t *testing.T) {
	// A Pod is built in, a Widget has a schema, and a Gadget has none.
	schemaOf := func(kind admission.GroupVersionKind) (value.Value, error) {
		require.NotEqual(t, "Pod", kind.Kind)
		if kind.Kind == "Widget" {
			return source.ParseValue(widgetSchema)
		}
		return value.NullValue, nil
	}
	for _, c := range []struct {
		kind, old, given string
		refusesAtomic    bool
		want, err        string
	}{
		{kind: "Pod", old: `{hostname: a, priority: 1}`, given: `{hostname: null, hostPID: true}`, want: `{priority: 1, hostPID: true}`},
		{kind: "Pod", old: `{containers: [{name: a}, {name: b, tty: true}, {name: c}]}`, given: `{containers: [{name: b, image: i}, {name: d}]}`,
			want: `{containers: [{name: a}, {name: b, tty: true, image: i}, {name: c}, {name: d}]}`},
		{kind: "Pod", old: `{tolerations: [{key: a}]}`, given: `{tolerations: [{key: b}]}`, want: `{tolerations: [{key: b}]}`},
		{kind: "Pod", old: `{}`, given: `{tolerations: []}`, refusesAtomic: true, err: ".spec.tolerations: may not mutate atomic"},
		{kind: "Pod", old: `{}`, given: `{containers: [{name: a, tty: 1}]}`, err: ".spec.containers[0].tty: expected bool"},
		{kind: "Pod", old: `{}`, given: `{imagePullSecrets: [{}]}`, want: `{imagePullSecrets: [{}]}`},
		{kind: "Pod", old: `{}`, given: `{containers: [{name: a}, {name: a}]}`, err: "[1]: each item needs its own name"},
		{kind: "Pod", old: `{}`, given: `{novel: 2}`, err: ".spec.novel: field not declared"},
		{kind: "Pod", old: `{novel: 1}`, given: `{novel: 2}`, want: `{novel: 2}`},

		{kind: "Widget", old: `{tags: [a, b]}`, given: `{tags: [b, c]}`, want: `{tags: [a, b, c]}`},
		{kind: "Widget", old: `{steps: [a]}`, given: `{steps: [b]}`, want: `{steps: [b]}`},
		{kind: "Widget", old: `{pinned: {a: 1}}`, given: `{pinned: {b: 2}}`, want: `{pinned: {b: 2}}`},
		{kind: "Widget", old: `{parts: [{id: a, zone: us}, {id: a, zone: eu}]}`, given: `{parts: [{id: a, size: 1}]}`,
			want: `{parts: [{id: a, zone: us}, {id: a, zone: eu, size: 1}]}`},
		{kind: "Widget", old: `{spares: [{id: a, zone: us}]}`, given: `{spares: [{id: a, size: 1}]}`, want: `{spares: [{id: a, zone: us, size: 1}]}`},
		{kind: "Widget", old: `{limits: {a: 1}}`, given: `{limits: {b: 2}, enabled: true}`, want: `{limits: {a: 1, b: 2}, enabled: true}`},
		{kind: "Widget", old: `{}`, given: `{limits: {b: two}}`, err: ".spec.limits.b: expected number"},
		{kind: "Widget", old: `{}`, given: `{novel: 2}`, err: "field not declared"},
		{kind: "Widget", old: `{free: {l: [a]}}`, given: `{free: {l: [b]}}`, want: `{free: {l: [b]}}`},
		{kind: "Widget", old: `{free: {l: [a]}}`, given: `{free: {l: [b]}}`, refusesAtomic: true, err: "give it an x-kubernetes-list-type"},

		{kind: "Gadget", old: `{l: [a]}`, given: `{l: [b, a]}`, want: `{l: [b, a]}`},
		{kind: "Gadget", old: `{l: [a]}`, given: `{l: [b]}`, err: "there is no schema"},
	} {
		t.Run(c.kind+c.given, func(t *testing.T) {
			m := newMerger(t)
			m.RefusesAtomic = c.refusesAtomic
			object := parse(t, "{apiVersion: v1, kind: "+c.kind+", spec: "+c.old+"}")
			merged, err := m.Merge(object, parse(t, "{spec: "+c.given+"}"), schemaOf)
			if c.err != "" {
				assert.ErrorContains(t, err, c.err)
				assert.True(t, value.Same(object, merged))
				return
			}
			require.NoError(t, err)
			assert.JSONEq(t, parse(t, c.want).String(), merged.Get("spec").String())
		})
	}
}

func TestOnlyMetadataMergesWhileTheSchemaIsOutOfReach(t *testing.T) {
	outage := errors.New("no answer")
	schemaOf := func(admission.GroupVersionKind) (value.Value, error) { return value.Value{}, outage }
	object := parse(t, `{kind: Widget, metadata: {finalizers: [a]}}`)

	merged, err := newMerger(t).Merge(object, parse(t, `{metadata: {finalizers: [b]}}`), schemaOf)
	require.NoError(t, err)
	assert.JSONEq(t, `["a","b"]`, merged.At("metadata", "finalizers").String())

	_, err = newMerger(t).Merge(object, parse(t, `{spec: {}}`), schemaOf)
	assert.ErrorIs(t, err, outage)
}
