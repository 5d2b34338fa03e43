package jmespath

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

func TestSyntaxErrors(t *testing.T) {
	for _, c := range []struct {
		text       string
		offset     int
		words      string
		suggestion string
	}{
		{"", 0, "expected an expression, found the end", ""},
		{"a.", 2, `after "."`, ""},
		{"a b", 2, `found "b"`, ""},
		{"a = 'b'", 2, `unexpected "="`, "=="},
		{"labels.app-name", 10, `unexpected "-"`, "double quotes"},
		{"a > 1", 4, `found "1"`, "backticks"},
		{"a == `b`", 6, "bad JSON literal", "single quotes"},
		{"a || 'b", 5, "never closed", ""},
		{`a."\q"`, 3, "bad quoted name", ""},
		{"a[99999999999999999999]", 2, "out of range", ""},
		{"a | to_uper(@)", 4, `unknown function "to_uper"`, `did you mean "to_upper"?`},
		{"a | split(@)", 4, "wrong number of arguments", "split(string, string) array[string]"},
		{"merge()", 0, "wrong number of arguments", "merge(object, ...) object"},
		{"sort_by(a, b)", 11, "must be &expression", "sort_by("},
		{"length(&a)", 7, "must be string|array|object", "length("},
		{strings.Repeat("(", 5000), maxDepth, "nesting deeper", ""},
		{strings.Repeat("a|", 5000) + "a", 2*maxDepth + 1, "nesting deeper", ""},
		{"[" + strings.Repeat("a,", maxTokens), maxTokens, "tokens", ""},
		{strings.Repeat(" ", maxLength+1), maxLength, "over 2 MiB", ""},
	} {
		_, err := Compile(c.text)
		var fault *SyntaxError
		require.ErrorAs(t, err, &fault, "%.40s", c.text)
		assert.Equal(t, c.offset, fault.Offset, "%.40s", c.text)
		assert.Contains(t, fault.Message, c.words)
		assert.Contains(t, fault.Suggestion, c.suggestion)
	}
}

func TestPaths(t *testing.T) {
	for text, want := range map[string]string{
		`request.userInfo.username`:            "request.userInfo.username",
		`@.a."b"`:                              "a.b",
		`@ | a.b | c`:                          "a.b.c",
		`a.b[0].c`:                             "a.b",
		`a.b.c[*].d`:                           "a.b.c",
		`a.b[?c == d].e`:                       "a.b",
		`a.b.[c, d][].e`:                       "a.b",
		`a.*.b`:                                "a",
		`a.b || !c && d < e.f`:                 "a.b c d e.f",
		`{k: a.b, l: [c]}.k`:                   "a.b c",
		`sort_by(a.b, &c) | join(d, @)`:        "a.b",
		`join(a, split(b.c, 'd')).length(@)`:   "a b.c",
		"`{\"a\": 1}`.a":                       "",
		`[@, *.a]`:                             "",
		`[a.b.c.d, a.b.c.e, (a.b.c | [f, g])]`: "a.b.c.d a.b.c.e a.b.c",
	} {
		var got []string
		for _, path := range mustCompile(t, text).Reads().Paths {
			got = append(got, strings.Join(path, "."))
		}
		assert.Equal(t, want, strings.Join(got, " "), text)
	}
}

func TestPlainPath(t *testing.T) {
	path, ok := mustCompile(t, ` a."b.c".d `).PlainPath()
	assert.True(t, ok)
	assert.Equal(t, []string{"a", "b.c", "d"}, path)
	for _, text := range []string{"@", "a[0]", "a | b", "@ | a", "a || b", "a[]", "'a'"} {
		_, ok := mustCompile(t, text).PlainPath()
		assert.False(t, ok, text)
	}
}

func TestExpressionKeepsNothingOfItsText(t *testing.T) {
	const text = "{key: [a.\"b\", 'raw', `{\"k\": \"v\"}`, regex_match('^x', s), a.b < `2`]}"
	buffer := []byte(text)
	e := mustCompile(t, unsafe.String(&buffer[0], len(buffer)))
	clear(buffer)
	got, err := e.Search(newMachine(t), document)
	require.NoError(t, err)
	assert.JSONEq(t, `{"key": [1, "raw", {"k": "v"}, true, true]}`, got.String())
	assert.Equal(t, text, e.String())
}

func TestLiteralPatternsCompileOnceWithinALimit(t *testing.T) {
	call := mustCompile(t, "regex_match('^a+$', @)").root.(*callNode)
	assert.NotNil(t, call.pattern.Load())

	const large = "regex_match('^x{1000}$', @),"
	e := mustCompile(t, "["+strings.Repeat(large, 50)+"'end']")
	kept := 0
	for _, item := range e.root.(*listNode).items[:50] {
		if p := item.(*callNode).pattern.Load(); p != nil {
			kept += p.size
		}
	}
	assert.InDelta(t, maxKeptSize*3/4, kept, maxKeptSize/4)
	got, err := e.Search(newMachine(t), value.OfString(strings.Repeat("x", 1000)))
	require.NoError(t, err)
	assert.True(t, got.Items()[49].IsTrue())
}

func TestAnExpressionMayReachEachLimit(t *testing.T) {
	for limit, text := range map[string]string{
		"2 MiB":         strings.Repeat(" ", 2<<20-1) + "a",
		"50,000 tokens": "![a" + strings.Repeat(",a", (50_000-4)/2) + "]",
		"1,000 levels":  strings.Repeat("(", 999) + "a" + strings.Repeat(")", 999),
	} {
		_, err := Compile(text)
		assert.NoError(t, err, limit)
		_, err = Compile("!" + text)
		assert.Error(t, err, limit)
	}
}
