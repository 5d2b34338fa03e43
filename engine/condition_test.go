package engine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOperators(t *testing.T) {
	for _, tc := range []struct {
		key, operator, value string
		holds                bool
	}{
		{`web`, "Equals", `web`, true},
		{`web`, "Equals", `"w*"`, true},
		{`"w*"`, "Equals", `web`, false},
		{`3`, "Equals", `"3"`, true},
		{`true`, "Equals", `"true"`, false},
		{`1Gi`, "Equals", `1024Mi`, true},
		{`1h`, "Equals", `60m`, true},
		{`[a, b]`, "Equals", `[a, b]`, true},
		{`[a, b]`, "Equals", `[b, a]`, false},
		{`{a: p, b: q}`, "Equals", `{b: q, a: p}`, true},
		{`web`, "NotEquals", `db`, true},
		{`web`, "NotEquals", `"w*"`, false},
		{`1Gi`, "NotEquals", `1024Mi`, false},
		{`3`, "NotEquals", `three`, true},
		{`""`, "NotEquals", `""`, false},
		{`a`, "AnyIn", `[a, b]`, true},
		{`a`, "AnyIn", `'["a", "b"]'`, true},
		{`[x, ab]`, "AnyIn", `["a*"]`, true},
		{`[x, z]`, "AnyIn", `[a]`, false},
		{`[]`, "AnyIn", `[a]`, false},
		{`[80, 9000]`, "AnyIn", `"1-1023"`, true},
		{`[a, b]`, "AllIn", `[b, c, a]`, true},
		{`[a, x]`, "AllIn", `[a, b]`, false},
		{`[]`, "AllIn", `[a]`, true},
		{`[80, 9000]`, "AllIn", `"1-1023"`, false},
		{`[a, x]`, "AnyNotIn", `[a, b]`, true},
		{`[a, b]`, "AnyNotIn", `[a, b]`, false},
		{`[]`, "AnyNotIn", `[a]`, false},
		{`9000`, "AnyNotIn", `"1-1023"`, true},
		{`[x, z]`, "AllNotIn", `[a, b]`, true},
		{`[a, x]`, "AllNotIn", `[a, b]`, false},
		{`a`, "In", `[a, b]`, true},
		{`[a, x]`, "In", `[a, b]`, false},
		{`x`, "NotIn", `[a, b]`, true},
		{`10`, "GreaterThan", `9`, true},
		{`"10"`, "GreaterThan", `"9"`, true},
		{`1Gi`, "GreaterThan", `1G`, true},
		{`1.10.0`, "GreaterThan", `1.9.0`, true},
		{`b`, "GreaterThan", `a`, false},
		{`2`, "GreaterThanOrEquals", `2`, true},
		{`1.5`, "GreaterThanOrEquals", `2`, false},
		{`90s`, "LessThan", `2m`, true},
		{`2`, "LessThan", `2`, false},
		{`1h`, "LessThanOrEquals", `3600`, true},
		{`2h`, "DurationGreaterThan", `90m`, true},
		{`60`, "DurationGreaterThanOrEquals", `1m`, true},
		{`1m`, "DurationLessThan", `60s`, false},
		{`1m`, "DurationLessThanOrEquals", `60s`, true},
		{"[" + repeated(50, "k#") + "]", "AllIn", "[" + repeated(40, "k#") + `, "k4?"]`, true},
		{"[" + repeated(51, "k#") + "]", "AllIn", "[" + repeated(40, "k#") + `, "k4?"]`, false},
	} {
		condition := fmt.Sprintf(`{key: "{{ request.object.spec.v }}", operator: %s, value: %s}`, tc.operator, tc.value)
		result := create(t, podRule("validate: {deny: {conditions: {all: ["+condition+"]}}}"), pod("v: "+tc.key))
		assert.Equal(t, map[bool]string{true: "fail", false: "pass"}[tc.holds], statuses(result), "%s %s %s", tc.key, tc.operator, tc.value)
	}
}

func TestPreconditionsCombine(t *testing.T) {
	const (
		yes    = `{key: a, operator: Equals, value: a}`
		no     = `{key: a, operator: Equals, value: b}`
		broken = `{key: "{{ request.object.absent }}", operator: Equals, value: a}`
	)
	for preconditions, want := range map[string]string{
		"[" + yes + "," + yes + "]":               "fail",
		"[" + yes + "," + no + "]":                "skip",
		"{any: [" + no + "," + yes + "]}":         "fail",
		"{any: [" + no + "," + no + "]}":          "skip",
		"{any: [" + yes + "], all: [" + no + "]}": "skip",
		"{any: [" + no + "], all: [" + yes + "]}": "skip",
		"{any: [" + yes + "," + broken + "]}":     "fail",
		"{all: [" + no + "," + broken + "]}":      "skip",
		"{all: [" + yes + "," + broken + "]}":     "error",
	} {
		assert.Equal(t, want, statuses(create(t, podRule("preconditions: "+preconditions+", "+denyAll), pod(""))), preconditions)
	}
}
