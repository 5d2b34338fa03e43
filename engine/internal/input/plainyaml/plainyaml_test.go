package plainyaml_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/plainyaml"
)

func readWithLibrary(text string) (value.Value, error) {
	converted, err := yaml.YAMLToJSONStrict([]byte(text))
	if err != nil {
		return value.Value{}, err
	}
	return value.Parse(converted)
}

// agrees requires that text is declined, or read as the library reads it, down
// to the order of keys and the digits of numbers.
func agrees(t *testing.T, text string) (accepted bool) {
	t.Helper()
	got, accepted := plainyaml.Read(text)
	if accepted {
		want, err := readWithLibrary(text)
		require.NoError(t, err, "accepted %q", text)
		require.Equal(t, want.String(), got.String(), "%q", text)
	}
	return accepted
}

var usual = []string{
	"", "# only a comment", "---", "--- # c\na: 1\n", "word", "two\nlines", "|\n root\n",
	"b: 1\na:\n  c:\n  d: x # c\n\n# c\ne  : a:b#c\n",
	"a:\n- 1\n-\n- - x\n  - z\n- k: v\n  l:\n  - m\n-\n  # c\n  k: v\nb: -x\n",
	"a: one\n  two\n\n  - three\n  # c\nb:\n  \"next line\"\n",
	"'a b': 'it''s \\ \n\n   so'\n\"1\": \"\\t\\\"\\x41\\u00e9\\U0001F600\\0 \\\n   \\ z \n w\"\n",
	"a: |\n\n  x\n   y\n\n  # text\n\n # c\nb: |-\n  x\n\nc: |+ # c\n  x\n\n\nd: |\ne: |+\n\nf: |\n  x",
	"- >\n  a\n  b\n\n  c\n   d\n  e\n- >-\n  a\n   \n  b\n",
	"a: [1, 'b', {c: d, \"e\":[], f: {}}, http://h:80/p, a b,]\nb: {\n# c\nk: v ,\n}\n",
	"[y, No, ON, off, ~, Null, nULL, tRUE, <<, =]",
	"[0, -0, +7, 0644, 0o17, 0x1F, 08, 1.0, 1.10, .5, -1e3, 1e-7, 1e21, 1e999, 9223372036854775807, 9007199254740993.0]",
	"[1.2.3, 10.0.0.0/8, 100m, 1Gi, 2024-01-02, 2024-01-02T03:04:05Z, 1:30, 1e, -, +, ., 0x, 0x1p2, --flag]",
	"é: 日本語 😀\u00a0\n",
}

var unusual = []string{
	"a: &x 1\nb: *x", "a: !!str 1", "<<: {a: 1}", "? a\n: b", "[a]: b", "1: a", "on: a", "~: a", "a: 1\nb: 2\na: 3", "{a: 1, 'a': 2}",
	"a:\t1", "a: 1\r\n", "a: \x00", "a: \x7f", "a: \xff", "a: b\u0085c", "a: b\u2028c", "\uFEFFa: 1", "a: \uFFFE",
	"%YAML 1.1\n---\na: 1", "a: 1\n---\nb: 2", "a: 1\n...\n", "--- a: 1", "a: 'b\n---\n'", "a: |2\n   x",
	"1_000", "0b-1", "-0.0", ".inf", "-.INF", ".NaN", "18446744073709551615",
	"a: b: c", "a: - b", "a: 1\n b: 2", "a:\n  b: 1\n c: 2", "a: 1\nb", "- a\nb: 1", "a: b # c\n  d", "a: 'b' c", "'a\n b': c", "\"a\":b",
	"a: 'b", `"\q"`, `"\ud800"`, `"\u12`, `"\`, "[a", "[a,,]", "[a: b]", "{a}", "[a?]", "[a] b", "a: {{ b }}", "a: @b",
	strings.Repeat("k", 1025) + ": v",
}

func TestUsualTextsAreRead(t *testing.T) {
	for _, text := range usual {
		assert.True(t, agrees(t, text), "declined %q", text)
	}
}

func TestUnusualTextsAreDeclined(t *testing.T) {
	for _, text := range unusual {
		_, accepted := plainyaml.Read(text)
		assert.False(t, accepted, "accepted %q", text)
	}
}

func TestLimitsAreThoseOfValues(t *testing.T) {
	for name, c := range map[string]struct {
		limit int
		text  func(n int) string
	}{
		"flow depth":  {value.MaxDepth, func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }},
		"block depth": {value.MaxDepth, func(n int) string { return strings.Repeat("- ", n-1) + "a: b" }},
		"values":      {value.MaxValues, func(n int) string { return strings.Repeat("-\n", n-1) }},
	} {
		_, accepted := plainyaml.Read(c.text(c.limit))
		assert.True(t, accepted, name)
		_, accepted = plainyaml.Read(c.text(c.limit + 1))
		assert.False(t, accepted, name)
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range append(usual, unusual...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { agrees(t, text) })
}
