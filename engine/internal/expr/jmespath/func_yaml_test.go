package jmespath

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

func TestParseYAMLReadsTheFirstDocument(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\n---\na: 2":                 `{"a": 1}`,
		"# head\n\n---\na: 1\n---\nb":     `{"a": 1}`,
		"%YAML 1.1\n---\na: 1\n---\nb":    `{"a": 1}`,
		"\uFEFF# head\n---\na: 1\n---\nb": `{"a": 1}`,
		"a: 1\r\n---\r\na: 2":             `{"a": 1}`,
		"a: 1\r---\ra: 2":                 `{"a": 1}`,
		"a: 1\n...\nb: 2":                 `{"a": 1}`,
		"a: 1\n---\n[":                    `{"a": 1}`,
		"--- a\n--- b":                    `"a"`,
		"---\n# nothing\n---\na: 1":       `null`,
		"null\n---\na: 1":                 `null`,
		"a: &x 1\nb: *x\n---\nc: 2":       `{"a": 1, "b": 1}`,
		"a: |\n  x\n  ---\n---\nb":        `{"a": "x\n---\n"}`,
		"a: 1\n---b: 2":                   `{"a": 1, "---b": 2}`,
		"{\"a\": 1}\n{\"a\": 2}":          `{"a": 1}`,
		"'a' and 'b'":                     `"a"`,
		"[1e999]":                         `["1e999"]`,
		"# a\u2028b: 1":                   `{"b": 1}`,
		"# &x *x\u0085b: 1":               `{"b": 1}`,
		"a\n%YAML 1.1":                    `"a %YAML 1.1"`,
		"\t[1]":                           `error`,
		"[\n---\na: 1":                    `error`,
		"a: &x [*x]":                      `error`,
	} {
		t.Run(text, func(t *testing.T) { checkOutcome(t, newMachine(t), value.OfString(text), "parse_yaml(@) => "+want) })
	}
}

// A variable in a JSON Patch is read by ParseYAML, and must lose none of its text.
func TestParseYAMLRefusesMoreThanOneValue(t *testing.T) {
	for _, text := range []string{"[a]\n---\n[b]", "[a] b"} {
		_, err := ParseYAML(newMachine(t), text)
		assert.Error(t, err, text)
	}
}

func TestParseYAMLChargesForAliases(t *testing.T) {
	long := "[&a " + strings.Repeat("x", 10_000) + strings.Repeat(", *a", 10_000) + "]"
	nested := "- &a0 []\n"
	for i := range 50 {
		nested += fmt.Sprintf("- &a%d [*a%d, *a%d]\n", i+1, i, i)
	}
	for _, text := range []string{long, "# a\u2028" + long, nested} {
		m := newMachine(t)
		_, err := mustCompile(t, "parse_yaml(@)").Search(m, value.OfString(text))
		require.Error(t, err)
		assert.Equal(t, m.Meter.Err(), err)
	}
}

func TestParseYAMLKeepsTheTextOutOfErrors(t *testing.T) {
	for _, text := range []string{"a: *hidden", "a: !!int hidden", "[hidden]: 1", "~: hidden", "a: 1\nhidden: b: c"} {
		_, err := mustCompile(t, "parse_yaml(@)").Search(newMachine(t), value.OfString(text))
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "hidden")
	}
}
