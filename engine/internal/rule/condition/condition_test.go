package condition

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/source"
)

// only is a scope with one variable, v, which is 5.
type only struct{}

func (only) Root() (value.Value, error) { return value.MustParse(`{"v":5}`), nil }

func (o only) Variable(name string) (value.Value, error) {
	root, err := o.Root()
	return root.Get(name), err
}

func compile(t *testing.T, text string) (*Set, *cursor.Report) {
	written, err := source.ParseValue(text)
	require.NoError(t, err, text)
	report := new(cursor.Report)
	return Compile(cursor.Detached(written, report)), report
}

func evaluate(t *testing.T, text string) (holds bool, log []Outcome, err error) {
	set, report := compile(t, text)
	require.False(t, report.Failed(), text)
	env := &template.Env{Scope: only{}, TextScope: only{}}
	env.Arena = new(value.Arena)
	env.Meter.Start(t.Context(), env.Arena)
	holds, err = set.Eval(env, &log)
	return holds, log, err
}

// numbered is a list that is long enough to be hashed.
func numbered(prefix, last string) string {
	var items []string
	for i := range 40 {
		items = append(items, fmt.Sprint(prefix, i))
	}
	return "[" + strings.Join(append(items, last), ", ") + "]"
}

func TestOperators(t *testing.T) {
	for _, c := range []struct {
		key, operator, value string
		want                 bool
	}{
		{"nginx", "Equals", "ng*", true},
		{"ng*", "Equals", "nginx", false},
		{"60m", "Equals", "1h", true},
		{"1024Mi", "equal", "1Gi", true},
		{"2", "Equals", "'2.0'", true},
		{"true", "Equals", "'true'", false},
		{"{a: 1, b: 2}", "Equals", "{b: 2, a: 1}", true},
		{"[a, b]", "Equals", "[b, a]", false},
		{"1Gi", "NotEquals", "plenty", true},
		{"null", "NotEquals", "a", false},

		{"1Gi", "GreaterThan", "1G", true},
		{"90s", "GreaterThan", "60", true},
		{"9007199254740993", "GreaterThan", "9007199254740992", true},
		{"'3'", "GreaterThanOrEquals", "3", true},
		{"1.9.0", "LessThan", "1.10.0", true},
		{"3", "LessThan", "3", false},
		{"3", "LessThanOrEquals", "3", true},
		{"a", "LessThanOrEquals", "b", false},
		{"true", "LessThanOrEquals", "1", false},
		{"3600", "DurationGreaterThanOrEquals", "1h", true},
		{"1h", "DurationGreaterThan", "3600", false},
		{"59m", "DurationLessThan", "1h", true},
		{"soon", "DurationLessThanOrEquals", "1h", false},

		{"a", "AnyIn", "[b, 'a*']", true},
		{"'a*'", "AnyIn", "[ab]", true},
		{"80", "AnyIn", "['80']", true},
		{"5", "AnyIn", "1-10", true},
		{"a", "AnyIn", `'["a","b"]'`, true},
		{"a", "AnyNotIn", "'[1]'", false},
		{"a", "AnyNotIn", "{b: 1}", false},
		{"{a: 1}", "AnyNotIn", "[b]", false},
		{"[1, 2]", "AnyIn", "2", true},
		{"[2]", "AllIn", "2", false},
		{"[null]", "AnyIn", "['null']", false},
		{"[{a: 1, b: 2}]", "AnyIn", "[{b: 2, a: 1}]", true},
		{"[a, b]", "AllIn", "[a]", false},
		{"[]", "AllIn", "[a]", true},
		{"[a, b]", "AnyNotIn", "[a]", true},
		{"[a, b]", "AllNotIn", "[a]", false},
		{"[b, c]", "AllNotIn", "a", true},
		{"[5, 11]", "AnyNotIn", "1-10", true},
		{"[5, text]", "AnyNotIn", "1-10", false},
		{"[a]", "In", "a", true},
		{"[ab]", "In", "['a*']", false},
		{"5", "In", "1-10", false},
		{"[a, c]", "NotIn", "[a, b]", true},
		{numbered("a", "z"), "AnyIn", numbered("b", "c"), false},
		{numbered("a", "b7"), "AnyIn", numbered("b", "c"), true},
		{numbered("a", "'b*'"), "AllIn", numbered("b", "'a*'"), true},
	} {
		text := fmt.Sprintf("[{key: %s, operator: %s, value: %s}]", c.key, c.operator, c.value)
		holds, _, err := evaluate(t, text)
		assert.NoError(t, err, text)
		assert.Equal(t, c.want, holds, text)
	}
}

func TestASetStopsAsSoonAsItCan(t *testing.T) {
	spell := strings.NewReplacer(
		"T", "{key: 1, operator: Equals, value: 1}",
		"F", "{key: 1, operator: Equals, value: 2}",
		"E", "{key: '{{ absent }}', operator: Equals, value: 1}",
	)
	for text, want := range map[string]string{
		"null": "true", "[]": "true", "{all: []}": "true", "{any: []}": "false",
		"[T, F, E]": "false", "{any: [F, T, E]}": "true", "{any: [F, E, T]}": "error",
		"{any: [T], all: [F]}": "false", "{any: [F], all: [T]}": "false", "{any: [F], all: [E]}": "error",
	} {
		holds, _, err := evaluate(t, spell.Replace(text))
		assert.Equal(t, want == "true", holds, text)
		assert.Equal(t, want == "error", err != nil, text)
	}
}

func TestAViolationSaysWhatWouldBeLetThrough(t *testing.T) {
	for text, want := range map[string]string{
		"[{key: '{{ v }}', operator: GreaterThan, value: 3}]": "5: at most 3",
		"[{key: 9, operator: GreaterThan, value: '{{ v }}'}]": "5: at least 9",
		"[{key: '{{ v }}', operator: AnyNotIn, value: [1]}]":  "5: only [1]",
	} {
		_, log, err := evaluate(t, text)
		require.NoError(t, err)
		found, words, wanted := log[0].AsViolation()
		assert.Equal(t, want, found.String()+": "+words+wanted.String())
		assert.Equal(t, []string{"v"}, log[0].Condition.Subject)
	}
}

func TestBadConditionsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"[{key: a, value: a}]":       `needs "operator"`,
		"[{key: a, operator: Like}]": `is invalid: "Like"`,
		"{some: []}":                 `unknown field "some"`,
		"{all: {key: a}}":            "must be a list",
	} {
		_, report := compile(t, text)
		require.True(t, report.Failed(), text)
		assert.Contains(t, report.FirstMessage(), want)
	}
}
