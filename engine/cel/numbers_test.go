package cel_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParsedNumbersAreDoubles(t *testing.T) {
	for _, expression := range []string{
		`cel.bind(m, json.unmarshal('{"a": 3, "b": [4]}'), m.a / m.b[0] == 0.75)`,
		`yaml.parse('a: {b: 2}').a.b * 2.0 == 4.0 && type(json.unmarshal('1')) == double`,
		`json.unmarshal('{"a": 1}') == {'a': 1} && {'a': 1} == json.unmarshal('{"a": 1}') && json.unmarshal('{"a": 1}') == object.spec`,
		`json.unmarshal('{"c": 1, "a": 1, "b": 1}').map(k, k) == ['c', 'a', 'b'] && json.unmarshal('{"a": 1}').all(k, v, v / 2.0 == 0.5)`,
		`cel.bind(m, json.unmarshal('{"a": null}'), has(m.a) && !has(m.b) && m.?b.orValue(1) == 1 && 'a' in m && size(m) == 1)`,
	} {
		assert.Equal(t, "pass: success", said(apply(t, validating(expression), pod("a: 1"), nil)), expression)
	}
}

func TestAParsedWholeNumberIsWrittenWhole(t *testing.T) {
	text := mutating("", "JSONPatch", `[JSONPatch{op: 'add', path: '/spec/a', value: json.unmarshal('{"b": [2]}')}]`)
	assert.Contains(t, string(apply(t, text, pod(""), nil).Patch()), `{"b":[2]}`)
}
