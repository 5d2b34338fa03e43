package jsonpatch_test

import (
	"fmt"
	"strings"
	"testing"

	evanphx "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/jsonpatch"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

func apply(t *testing.T, object, operations value.Value) (value.Value, error) {
	var a value.Arena
	var m budget.Meter
	m.Start(t.Context(), &a)
	return jsonpatch.Apply(&a, &m, object, operations)
}

// reference applies a patch with Kyverno's options. The library panics on some
// tests of lists that hold null, and then has no answer.
func reference(object, operations value.Value) (result []byte, answered bool, err error) {
	defer func() { answered = recover() == nil }()
	patch, err := evanphx.DecodePatch(value.AppendJSON(nil, operations))
	if err == nil {
		result, err = patch.ApplyWithOptions(value.AppendJSON(nil, object),
			&evanphx.ApplyOptions{SupportNegativeIndices: true, AllowMissingPathOnRemove: true, EnsurePathExistsOnAdd: true})
	}
	return result, true, err
}

func TestApplyAgreesWithEvanphx(t *testing.T) {
	g := newGenerator(2)
	ops := []string{"add", "remove", "replace", "move", "copy", "test"}
	applied := map[string]int{}
	for i := range 18_000 {
		object, op := g.object(3), ops[i%len(ops)]
		before := object.String()
		operations := value.MustParse(fmt.Sprintf(`[{"op":%q,"path":%s,"from":%s,"value":%s}]`, op, g.pointer(object), g.pointer(object), g.value(1)))
		got, err := apply(t, object, operations)
		require.Equal(t, before, object.String())
		want, answered, wantErr := reference(object, operations)
		if !answered {
			require.Equal(t, "test", op)
			continue
		}
		require.Equal(t, wantErr == nil, err == nil, "%s on %s: %v, but evanphx: %v", operations, object, err, wantErr)
		if err == nil {
			applied[op]++
			require.Equal(t, string(want), got.String(), "%s on %s", operations, object)
		}
	}
	for _, op := range ops {
		assert.Greater(t, applied[op], 30, "too few of %s succeed for the test to mean much", op)
	}
}

func TestApply(t *testing.T) {
	object := value.MustParse(`{"s":"hunter2","l":[1]}`)
	for operations, want := range map[string]string{
		// evanphx fails on the first two: it misnames an escaped parent, and
		// takes the empty key for the object itself.
		`{"op":"add","path":"/a~1b/c","value":1}`:                                     `{"s":"hunter2","l":[1],"a/b":{"c":1}}`,
		`{"op":"add","path":"//a","value":1}`:                                         `{"s":"hunter2","l":[1],"":{"a":1}}`,
		`{"op":"add","path":"/n/1/k/-","value":1},{"op":"remove","path":"/s"}`:        `{"l":[1],"n":[null,{"k":[1]}]}`,
		`{"op":"replace","path":"","value":{}},{"op":"test","path":"","value":{}}`:    `{}`,
		`{"op":"test","path":"/l","value":[1.0]},{"op":"move","from":"/l","path":""}`: `[1]`,

		`{"op":"test","path":"/s","value":"guess"}`:  `operation 1 (test "/s"): the value there is a different one`,
		`{"op":"add","path":"/s/x","value":1}`:       `operation 1 (add "/s/x"): the path leads through a value that is neither an object nor a list`,
		`{"op":"replace","path":"/x","value":1}`:     `operation 1 (replace "/x"): the path does not exist`,
		`{"op":"add","path":"/l/2","value":1}`:       `operation 1 (add "/l/2"): an index is out of range`,
		`{"op":"remove","path":"/l/x"}`:              `operation 1 (remove "/l/x"): the path has a key where a list needs an index`,
		`{"op":"remove","path":"l/0"}`:               `operation 1 (remove "l/0"): a path must start with "/"`,
		`{"op":"remove","path":""}`:                  `operation 1 (remove ""): the whole document can only become an object or a list`,
		`{"op":"copy","from":"/x","path":"/y"}`:      `operation 1 (copy "/y"): there is nothing to take at "from"`,
		`{"op":"remove","path":"/x"},{"op":"merge"}`: `operation 2: unknown op "merge": expected add, remove, replace, move, copy or test`,
		`{"op":"add","path":"/x"}`:                   `operation 1: add needs a "value"`,
		`{"op":"move","path":"/x"}`:                  `operation 1: move needs a "from" that is a string`,
		`{"op":"remove","path":1}`:                   `operation 1: remove needs a "path" that is a string`,
		`{"path":"/x"}`:                              `operation 1: an operation needs an "op": add, remove, replace, move, copy or test`,
		`"add"`:                                      `operation 1: an operation must be an object with "op" and "path"`,
	} {
		if got, err := apply(t, object, value.MustParse("["+operations+"]")); err != nil {
			assert.EqualError(t, err, want)
		} else {
			assert.Equal(t, want, got.String())
		}
	}
}

func TestApplyStopsExplosions(t *testing.T) {
	for name, operations := range map[string]string{
		"doubling":   strings.Repeat(`{"op":"copy","from":"/l","path":"/l/-"},`, 100),
		"huge index": `{"op":"add","path":"/new/9223372036854775807","value":1},`,
		"long list":  `{"op":"add","path":"/l/100000/a","value":1},` + strings.Repeat(`{"op":"add","path":"/l/0","value":1},`, 1000),
	} {
		_, err := apply(t, value.MustParse(`{"l":[1]}`), value.MustParse("["+strings.TrimSuffix(operations, ",")+"]"))
		assert.ErrorIs(t, err, budget.ErrExceeded, name)
	}
}

func TestWarmApplyAndDiffDoNotAllocate(t *testing.T) {
	object := value.MustParse(`{"m":{},"l":[{"name":"a"},{"name":"b"},{"k":1.5}]}`)
	operations := value.MustParse(`[{"op":"add","path":"/l/0","value":{"name":"c"}},{"op":"add","path":"/l/2/x/-","value":1},
		{"op":"remove","path":"/l/9"},{"op":"copy","from":"/l/-1/k","path":"/m/a~1b"}]`)
	var a value.Arena
	var m budget.Meter
	var d jsonpatch.Differ
	var patch []byte
	ctx := t.Context()
	assert.Zero(t, testing.AllocsPerRun(20, func() {
		a.Reset()
		m.Start(ctx, &a)
		changed, _ := jsonpatch.Apply(&a, &m, object, operations)
		patch = d.AppendPatch(patch[:0], object, changed)
	}))
	assert.Equal(t, 3, value.MustParse(string(patch)).Len(), "%s", patch)
}
