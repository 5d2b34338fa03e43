package source_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/input/source"
)

var broken = []struct {
	text                string
	line                int
	message, suggestion string
}{
	{"a:\n\tb: 1", 2, "cannot start any token", "not tabs"},
	{"a: 1\nb: {{ x }}\nc: 2", 2, "used as a key", "starts with {{"},
	{"a: 1\nb: {{ x }}-y\nc: 2", 2, "did not find expected key", "starts with {{"},
	{"a: 1\n{{- if .x }}\nb: 2", 2, "invalid YAML", "Helm"},
	{"a:\n- *\nb: 1", 2, "invalid YAML", "starts with *"},
	{"a: x*-y\nb: *-y", 2, `no anchor is named "-y"`, "starts with *"},
	{"a: 1\nb: >=5", 2, "invalid YAML", "symbol"},
	{"a: 1\nb:\u00a02\n\nc: 3", 2, "could not find expected ':'", "no-break space"},
	{"a: 1\nb: “x: y”", 2, "mapping values", "typographic"},
	{"```yaml\na: 1\n```", 1, "invalid YAML", "Markdown fence"},
	{"// note\n{\n\"a\": 1}", 1, "starts with a comment", "JSON has none"},
	{"{\"a\": 1,\n// note\n\"b\": 2}", 2, "invalid JSON", "JSON has none"},
	{"a: x: y", 1, "mapping values", `contains ": "`},
	{"a: 1\nb: caf\xe9", 2, "0xE9", "Latin-1"},
	{"{\"a\":\n\"caf\xe9\"}", 2, "0xE9", "Latin-1"},
	{"a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x", 2, "merge-conflict", "resolve"},
	{"a: 1\nb: \x1b[0m", 2, "U+001B", "remove"},
	{"a: 'x\nb: 2\nc: 3", 1, "unexpected end", "close the quote"},
	{"a: 1\nb: \"\\d\"", 2, "unknown escape", "single quotes"},
	{"a:\n    b: 1\n  c: 2", 3, "did not find expected key", "indentation"},
	{"a: [1, 2\nb: 3", 2, "',' or ']'", "closing bracket"},
	{"  a: 1\nb: 2", 2, "invalid YAML", "indentation"},
	{"{a: 1}\nb: 2", 2, "invalid YAML", ""},
	{"a: 1\nb: .inf", 2, "infinity", "quotes"},
	{"a: 1\nnull: 2", 2, "a key is null", "quotes"},
	{"a: 1\n<<: 2", 2, "<<", ""},
	{"a: 1\nb: !!int x", 2, "tag", ""},
	{"a: 1\nb: &x [*x]", 2, "contain itself", ""},
	{"{\"a\": 1\n \"b\": 2}", 2, "invalid JSON: expected ',' or '}'", ""},
	{"{\"a\": [1,\n 2", 2, "invalid JSON: the text ends", ""},
	{"# c\njust text", 2, "expected an object, found a string", "apiVersion"},
	{"- a: 1", 1, "expected an object, found a list", ""},
	{"[\n1]", 2, "expected an object, found a number", ""},
	{"kind: List\nitems:\n- x", 3, "expected an object", ""},
	{"kind: List\nitems: {}", 2, "must be a list", ""},
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for _, c := range broken {
		t.Run(c.text, func(t *testing.T) {
			for _, before := range []string{"", "first: 1\n---\n"} {
				docs, found := parse(before + c.text + "\n---\nlast: 1\n")
				require.Len(t, found, 1)
				d := found[0]
				assert.Equal(t, "f.yaml", d.File)
				assert.Equal(t, c.line+strings.Count(before, "\n"), d.Line, d.Message)
				assert.Equal(t, strings.Split(c.text, "\n")[c.line-1], d.SourceLine)
				assert.Contains(t, d.Message, c.message)
				assert.Contains(t, d.Suggestion, c.suggestion)
				assert.False(t, d.Warning)
				assert.Len(t, docs, 1+strings.Count(before, "---"), "the other documents are read")
			}
		})
	}
}

func TestBrokenJSONDoesNotHideTheRestOfItsStream(t *testing.T) {
	docs, found := parse("{\"a\":1}\n{\"b\":\n[}\n{\"c\":3\n{\"d\":4}")
	assert.Equal(t, `{"a":1} {"d":4}`, joined(docs))
	require.Len(t, found, 2)
	assert.Equal(t, []int{3, 5}, []int{found[0].Line, found[1].Line})
}

func TestSuspiciousKeysAreWarnings(t *testing.T) {
	for _, c := range []struct{ text, value, message string }{
		{"x:\n  a: 1\n  'a': 2", `{"x":{"a":2}}`, `duplicate key "a": the value on line 3 replaces the one on line 2`},
		{"x: &x\n  on: 1\n  yes: 2\nz: *x", `{"x":{"true":2},"z":{"true":2}}`, `duplicate key "true"`},
		{"{\"x\": [{\n\"a\": 1,\n\"\\u0061\": 2}]}", `{"x":[{"a":2}]}`, `line 3 replaces the one on line 2`},
		{"\nx:\n\u00a0a: 1", "{\"x\":null,\"\u00a0a\":1}", "no-break space"},
	} {
		docs, found := parse(c.text)
		assert.Equal(t, c.value, joined(docs))
		require.Len(t, found, 1, c.text)
		assert.True(t, found[0].Warning)
		assert.Equal(t, 3, found[0].Line)
		assert.Contains(t, found[0].Message, c.message)
	}
}

func TestLimits(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 80 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	repeated := func(times int) string {
		return "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", times) + "]\n"
	}
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for name, c := range map[string]struct{ text, message string }{
		"size":           {strings.Repeat("#", source.MaxFileBytes+1), "larger than 64 MiB"},
		"documents":      {strings.Repeat("---\na: 1\n", 100_001), "more than 100000 documents"},
		"JSON documents": {strings.Repeat("{}", 100_001), "more than 100000 documents"},
		"items":          {strings.Repeat("---\n["+strings.Repeat("{},", 60_000)+"{}]\n", 2), "more than 100000 documents"},
		"values":         {"a: [" + strings.Repeat("1,", 2_000_001) + "]", "more than 1000000 values"},
		"nesting":        {"a: " + nested(1000), "nesting deeper than 1000"},
		"deep nesting":   {"a: " + nested(100_000), "nesting deeper than 1000"},
		"JSON nesting":   {nested(100_000), "nesting deeper than 1000"},
		"nested aliases": {laughs, "aliases expand too far"},
		"aliased string": {repeated(1000), "aliases expand too far"},
		"spread aliases": {strings.Repeat("---\n"+repeated(100), 10), "aliases expand too far"},
		"half of UTF-16": {"\xff\xfea\x00:", "starts as UTF-16"},
		"lone surrogate": {"\xff\xfe\x00\xd8a\x00", "starts as UTF-16"},
	} {
		docs, found := parse(c.text)
		assert.Zero(t, len(docs), name)
		require.NotEmpty(t, found, name)
		assert.Contains(t, found[0].Message, c.message, name)
	}
	docs, found := parse(repeated(20) + "c: " + nested(999))
	assert.Empty(t, found)
	assert.Len(t, docs, 1)
}

func TestAZeroByteDoesNotHideTheOtherDocuments(t *testing.T) {
	docs, found := parse("a: 1\n---\nb: \x00\n---\nc: 3\n")
	assert.Len(t, docs, 2)
	require.Len(t, found, 1)
	assert.Equal(t, 3, found[0].Line)
	assert.Contains(t, found[0].Message, "zero byte")
}
