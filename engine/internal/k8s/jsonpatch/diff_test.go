package jsonpatch_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	evanphx "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/jsonpatch"
)

func TestPatchesAreMinimal(t *testing.T) {
	var d jsonpatch.Differ
	for _, c := range []struct{ name, from, to, want string }{
		{"equal", `{"a":[1,{"b":2}],"c":3}`, `{"c":3.0,"a":[1,{"b":2}]}`, ``},
		{"members", `{"a":1,"b":2}`, `{"a":null,"x/~":[]}`,
			`[{"op":"replace","path":"/a","value":null},{"op":"add","path":"/x~1~0","value":[]},{"op":"remove","path":"/b"}]`},
		{"root", `{}`, `[]`, `[{"op":"replace","path":"","value":[]}]`},
		{"empty key", `{"":{"":1}}`, `{"":{"":2}}`, `[{"op":"replace","path":"//","value":2}]`},
		{"insert and change", `[{"name":"a","v":1},{"name":"b"}]`, `[{"name":"new"},{"name":"a","v":2},{"name":"b"}]`,
			`[{"op":"add","path":"/0","value":{"name":"new"}},{"op":"replace","path":"/1/v","value":2}]`},
		{"one name twice", `[{"name":"a","v":1}]`, `[{"name":"a","v":0},{"name":"a","v":1}]`,
			`[{"op":"add","path":"/0","value":{"name":"a","v":0}}]`},
		{"no names", `[{"k":1},{"k":2,"v":1},{"k":3}]`, `[{"v":1,"k":2},{"k":4}]`,
			`[{"op":"remove","path":"/0"},{"op":"replace","path":"/1/k","value":4}]`},
		{"renamed", `[{"name":"a","v":1}]`, `[{"name":"b","v":1}]`, `[{"op":"replace","path":"/0/name","value":"b"}]`},
		{"another item", `[{"name":"a","v":1}]`, `[{"name":"b"}]`, `[{"op":"replace","path":"/0","value":{"name":"b"}}]`},
		{"rotation", `[1,2,3]`, `[2,3,1]`, `[{"op":"remove","path":"/0"},{"op":"add","path":"/2","value":1}]`},
	} {
		assert.Equal(t, "kept"+c.want, string(d.AppendPatch([]byte("kept"), value.MustParse(c.from), value.MustParse(c.to))), c.name)
	}
}

func requirePatchLeadsThere(t *testing.T, d *jsonpatch.Differ, from, to value.Value) (operations int) {
	text := d.AppendPatch(nil, from, to)
	require.Equal(t, value.Equal(from, to), len(text) == 0, "%s to %s", from, to)
	if len(text) == 0 {
		return 0
	}
	patch, err := evanphx.DecodePatch(text)
	require.NoError(t, err)
	got, err := patch.Apply(value.AppendJSON(nil, from))
	require.NoError(t, err, "%s on %s", text, from)
	require.True(t, value.Equal(to, value.MustParse(string(got))), "%s on %s gives %s, not %s", text, from, got, to)
	return len(patch)
}

func TestEachPatchGivesTheTarget(t *testing.T) {
	g := newGenerator(1)
	var d jsonpatch.Differ
	for range 2000 {
		from := g.object(4)
		to := g.edited(from)
		requirePatchLeadsThere(t, &d, from, to)
		requirePatchLeadsThere(t, &d, value.Detach(to), from)
		requirePatchLeadsThere(t, &d, from, g.object(4))
	}
}

func TestLargeContainersGiveSmallPatches(t *testing.T) {
	const size = 20_000
	var a value.Arena
	var d jsonpatch.Differ
	items, members := make([]value.Value, size), make([]value.Member, size)
	for i := range size {
		members[i] = value.Member{Key: strconv.Itoa(i), Value: value.True}
		items[i] = a.With(value.EmptyObject, "name", value.OfString(members[i].Key))
	}
	edited := slices.Concat([]value.Value{value.True}, items[:100], items[101:], items[5:6])
	edited[size/2] = a.With(edited[size/2], "x", value.True)
	assert.Equal(t, 4, requirePatchLeadsThere(t, &d, value.OfItems(items), value.Detach(value.OfItems(edited))))

	reversed := slices.Clone(members[1:])
	slices.Reverse(reversed)
	assert.Equal(t, 1, requirePatchLeadsThere(t, &d, value.OfMembers(members), value.OfMembers(reversed)))
}

func FuzzPatchRoundTrip(f *testing.F) {
	f.Add(`{"a":[{"name":"x"},1],"":{"~":2}}`, `{"a":[0,{"name":"x","y":1}],"":{"/":2}}`)
	f.Add(`[[1,2],[3]]`, `[[3],null,[2,1]]`)
	g := newGenerator(2)
	for range 20 {
		from := g.object(3)
		f.Add(from.String(), g.edited(from).String())
	}
	f.Fuzz(func(t *testing.T, fromText, toText string) {
		from, _ := value.Parse([]byte(fromText))
		to, _ := value.Parse([]byte(toText))
		if !from.IsContainer() || !to.IsContainer() {
			return
		}
		patch, _ := value.Parse(new(jsonpatch.Differ).AppendPatch(nil, from, to))
		got, err := apply(t, from, patch)
		require.NoError(t, err)
		require.True(t, value.Equal(to, got), "%s gives %s", patch, got)
		// The library cannot follow an empty key, nor replace the root by another type.
		if from.Kind() == to.Kind() && !strings.Contains(fromText+toText, `""`) {
			requirePatchLeadsThere(t, new(jsonpatch.Differ), from, to)
		}
	})
}

func TestManyChangesUnderALongPathGiveAShortPatch(t *testing.T) {
	object := func(item string) value.Value {
		return value.MustParse(`{"same":1,"spec":{"` + strings.Repeat("k", 100_000) + `":[` + strings.Repeat(item+",", 5000) + `0]}}`)
	}
	var d jsonpatch.Differ
	assert.Equal(t, 1, requirePatchLeadsThere(t, &d, object("1"), object("2")))
	assert.Equal(t, `[{"op":"add","path":"/a/b","value":1}]`, string(d.AppendPatch(nil, value.MustParse(`{"a":{}}`), value.MustParse(`{"a":{"b":1}}`))))
}
