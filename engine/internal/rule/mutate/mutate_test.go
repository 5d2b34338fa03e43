package mutate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/k8s/mergekeys"
	"github.com/stile-policy/stile/engine/internal/rule/pattern"
)

// words is a scope in which each variable's value is its name.
type words struct{}

func (words) Variable(name string) (value.Value, error) { return value.OfString(name), nil }
func (words) Root() (value.Value, error)                { return value.EmptyObject, nil }

func fromYAML(t *testing.T, text string) cursor.Node {
	v, err := source.ParseValue(text)
	require.NoError(t, err, text)
	return cursor.Detached(v, new(cursor.Report))
}

func compile(n cursor.Node) *Patch {
	switch n.Value.Kind() {
	case value.Array:
		return CompileOperationList(n)
	case value.String:
		return CompileOperations(n)
	}
	return CompileMerge(n, "request.object")
}

func TestApply(t *testing.T) {
	const unchanged = ""
	// Each row patches a Pod's spec.
	for _, c := range []struct{ patch, old, want, err string }{
		{patch: `{a: 1, b: null, c: {d: '{{ e }}'}}`, old: `{b: 2, c: {f: 3}}`, want: `{a: 1, c: {d: e, f: 3}}`},
		{patch: `{a: 1, b: {c: [2]}, d: null}`, old: `{a: 1, b: {c: [2]}}`, want: unchanged},
		{patch: `{a: 2}`, old: `{a: '1'}`, want: `{a: '2'}`},
		{patch: `{a: {$patch: delete}, b: {$patch: replace, c: 1}}`, old: `{a: {}, b: {d: 2}}`, want: `{b: {c: 1}}`},
		{patch: `{a: {b: [1]}}`, old: `{a: {b: 1}}`, err: "type array at /a/b, where the resource has type number"},
		{patch: `{a: {+(b): 1}}`, old: `{a: text}`, err: "type object at /a"},
		{patch: `{$patch: delete}`, old: `{}`, err: "would leave no object"},

		{patch: `{tolerations: [{key: b}]}`, old: `{tolerations: [{key: a}]}`, want: `{tolerations: [{key: b}]}`},
		{patch: `{volumes: [{name: c}, {name: b, v: 1}]}`, old: `{volumes: [{name: a}, {name: b}]}`, want: `{volumes: [{name: c}, {name: b, v: 1}, {name: a}]}`},
		{patch: `{volumes: [{name: a}, {name: c}]}`, old: `{volumes: [{name: a}, {name: b}]}`, want: `{volumes: [{name: a}, {name: c}, {name: b}]}`},
		{patch: `{volumes: [{name: a, v: 1}, {name: a, w: 2}]}`, old: `{}`, want: `{volumes: [{name: a, v: 1, w: 2}]}`},
		{patch: `{volumes: [{name: a, $patch: delete}]}`, old: `{volumes: [{name: a}, {v: 1}]}`, want: `{volumes: [{v: 1}]}`},
		{patch: `{volumes: [{name: b}, {$patch: replace}]}`, old: `{volumes: [{name: a}]}`, want: `{volumes: [{name: b}]}`},
		{patch: `{volumes: [{$patch: delete}]}`, old: `{volumes: [{name: a}]}`, want: `{}`},
		{patch: `{volumes: [{v: 1}]}`, old: `{volumes: []}`, err: `lacks "name"`},

		{patch: `{+(a): 1, '+({{ b }})': 2}`, old: `{a: 0}`, want: `{a: 0, b: 2}`},
		{patch: `{(a): true, b: 2}`, old: `{a: 'true'}`, want: `{a: 'true', b: 2}`},
		{patch: `{b: 2, c: {(a): 1}}`, old: `{c: {a: 0}}`, want: unchanged},
		{patch: `{volumes: [{(name): 'a*', v: 1}]}`, old: `{volumes: [{name: ab}, {name: b}]}`, want: `{volumes: [{name: ab, v: 1}, {name: b}]}`},
		{patch: `{volumes: [{(v): 1, $patch: delete}]}`, old: `{volumes: [{name: a, v: 1}, {v: 1}]}`, want: `{volumes: [{v: 1}]}`},
		{patch: `{volumes: [{+(v): 1}]}`, old: `{volumes: [{name: a, v: 0}, {name: b}]}`, want: `{volumes: [{name: a, v: 0}, {name: b, v: 1}]}`},
		{patch: `{volumes: [{name: a, +(v): 1}, {name: b, +(v): 2}]}`, old: `{volumes: [{name: a}]}`, want: `{volumes: [{name: a, v: 1}]}`},
		{patch: `{volumes: [{name: a}, {name: z, $patch: delete}]}`, old: `{volumes: [{name: a}, {name: b}]}`, want: unchanged},
		{patch: `{volumes: [{(name): '*', v: 1}]}`, old: `{volumes: [{name: a, v: 1}, {name: b, v: 1}]}`, want: unchanged},
		{patch: `{volumes: [{<(name): b}], a: 1}`, old: `{volumes: [{name: a}, {name: b}]}`, want: `{volumes: [{name: a}, {name: b}], a: 1}`},
		{patch: `{a: 1, volumes: [{<(name): b}]}`, old: `{volumes: [{name: a}]}`, want: unchanged},
		{patch: `{a: 1, volumes: [{<(name): b}]}`, old: `{}`, want: unchanged},

		{patch: `[{op: add, path: '/{{ a }}/-', value: 2}]`, old: `{a: [1]}`, want: `{a: [1, 2]}`},
		{patch: `"- op: add\n  path: /a\n  value: {{ b }}"`, old: `{}`, want: `{a: b}`},
		{patch: `[{op: replace, path: '', value: []}]`, old: `{}`, err: "would leave no object"},
	} {
		t.Run(c.patch, func(t *testing.T) {
			written, old := fromYAML(t, c.patch), fromYAML(t, c.old).Value
			patch, before := compile(written), old.String()
			require.False(t, written.Report().Failed())
			env := &template.Env{TextScope: words{}}
			env.Arena = new(value.Arena)
			env.Meter.Start(t.Context(), env.Arena)

			patched, err := patch.Apply(env, &pattern.Checker{Arena: env.Arena, Meter: &env.Meter}, old, Place{Schema: mergekeys.For("v1", "Pod").Field("spec")})

			assert.Equal(t, before, old.String(), "a patch works on a copy")
			if c.err != "" {
				assert.ErrorContains(t, err, c.err)
				return
			}
			require.NoError(t, err)
			if c.want == unchanged {
				assert.True(t, value.Same(old, patched), patched.String())
			} else {
				assert.JSONEq(t, fromYAML(t, c.want).Value.String(), patched.String())
			}
		})
	}
}

func TestBadPatchesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`7`:                         "must be an object",
		`{=(a): 1}`:                 "is for validation",
		`{a: [{$patch: drop}]}`:     `"drop" is not a value`,
		`{$retainKeys: [a]}`:        "$retainKeys is not supported",
		`{$setElementOrder/a: [b]}`: "$setElementOrder/a is not supported",
		`"op: add"`:                 "must hold a list of operations",
		`[{op: swap, path: /a}]`:    "operation 1",
	} {
		written := fromYAML(t, text)
		compile(written)
		require.True(t, written.Report().Failed(), text)
		assert.Contains(t, written.Report().FirstMessage(), want)
	}
}
