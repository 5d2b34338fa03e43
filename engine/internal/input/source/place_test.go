package source_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/input/source"
)

const placed = `# comment
base: &base
  é/~: [x, y]
  k: 1
alias: *base
merged:
  <<: [*base, {k: 0, more: 1}]
over: {<<: *base, k: 2}
on: "a` + "\u2028" + `b"
0x10: | # {{ x }}
  first
  then {{ x }}
list:
  - name: "{{ y }}"
  - last
---
kind: List
items:
- kind: List
  items:
  - kind: Pod
---
{"a": 1} {"\ud83d\ude00": {
	"b": [true, "x {{ z }}"]}}
... {z: 1}
`

func position(d diag.Diagnostic) string { return fmt.Sprintf("%d:%d", d.Line, d.Column) }

func TestPlace(t *testing.T) {
	docs, found := parse(placed)
	require.Empty(t, found)
	require.Len(t, docs, 5)
	var callers sync.WaitGroup
	for _, c := range []struct {
		doc                     int
		pointer, atKey, atValue string
	}{
		{0, "", "2:1", "2:1"},
		{0, "/base/é~1~0/1", "3:12", "3:12"},
		{0, "/alias/k", "4:3", "4:6"},
		{0, "/merged/k", "4:3", "4:6"},
		{0, "/merged/more", "7:22", "7:28"},
		{0, "/over/k", "8:19", "8:22"},
		{0, "/true", "9:1", "9:5"},
		{0, "/16", "10:1", "10:7"},
		{0, "/list/0/name", "14:5", "14:11"},
		{0, "/list/7/name", "13:1", "13:1"},
		{0, "/base/k/below", "4:3", "4:3"},
		{1, "", "21:5", "21:5"},
		{1, "/kind", "21:5", "21:11"},
		{3, "", "23:10", "23:10"},
		{3, "/😀/b", "24:2", "24:7"},
		{3, "/😀/b/1", "24:14", "24:14"},
		{4, "/z", "25:6", "25:9"},
	} {
		callers.Go(func() {
			x := diag.Diagnostic{Pointer: c.pointer}
			assert.Equal(t, c.atKey, position(docs[c.doc].Place(x, source.AtKey)), c.pointer)
			assert.Equal(t, c.atValue, position(docs[c.doc].Place(x, source.AtValue)), c.pointer)
		})
	}
	callers.Wait()
}

func TestPlaceInText(t *testing.T) {
	docs, _ := parse(placed)
	for _, c := range []struct {
		doc                   int
		pointer, needle, want string
	}{
		{0, "/16", "{{ x }}", "12:8"},
		{0, "/16", "{{ y }}", "10:7"},
		{0, "/list/0/name", "y", "14:15"},
		{0, "/list/9", "y", "13:1"},
		{3, "/😀/b/1", "{{ z }}", "24:17"},
	} {
		assert.Equal(t, c.want, position(docs[c.doc].PlaceInText(diag.Diagnostic{Pointer: c.pointer}, c.needle, 0)), c.pointer)
	}
}
