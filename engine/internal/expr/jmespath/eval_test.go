package jmespath

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// absorbers puts X under each operator that absorbs some error.
var absorbers = []string{"X || s", "z || X", "!X", "X | s", "[X]", "{k: X}", "X == s", "type(X)", "X[]", "X[*]", "X[?a]", "X.*", "(X[] || s)[]"}

// funcScope has the variables of document, and computes the variable v.
type funcScope func() (value.Value, error)

func (compute funcScope) Variable(name string) (value.Value, error) {
	if name == "v" {
		return compute()
	}
	return document.Get(name), nil
}

func (funcScope) Root() (value.Value, error) { return value.Value{}, errRoot }

var errRoot = errors.New("the root was asked for")

func TestScopeErrorsAreNeverAbsorbed(t *testing.T) {
	m := newMachine(t)
	for definition, words := range map[string]string{"a.z": `Unknown key "z"`, "length(n)": "invalid type"} {
		inner := mustCompile(t, definition)
		scope := funcScope(func() (value.Value, error) { return inner.Eval(m, &objectScope{document}) })
		for _, shape := range absorbers {
			_, err := mustCompile(t, strings.ReplaceAll(shape, "X", "v")).Eval(m, scope)
			assert.ErrorContains(t, err, words, shape)
			assert.False(t, IsMissingKey(err), shape)
		}
	}
	checkOutcomes(t, m, document, "length(n)[] => null", "l[*].length(x)[] => null", "length(n)[*][] => null")
}

func TestScopeMayReenterTheMachine(t *testing.T) {
	m := newMachine(t)
	inner := mustCompile(t, "[s, z, l[].k]")
	scope := funcScope(func() (value.Value, error) {
		return inner.Eval(m, &objectScope{value.MustParse(`{"s": "inner", "l": [{"k": 1}]}`)})
	})
	got, err := mustCompile(t, "{before: s, v: not_null(n, v, s), after: s}").Eval(m, scope)
	require.NoError(t, err)
	assert.JSONEq(t, `{"before": "x", "v": ["inner", null, [1]], "after": "x"}`, got.String())
}

func TestRootIsAskedForOnlyWhenBare(t *testing.T) {
	for text, bare := range map[string]bool{
		"@": true, "*": true, "keys(@)[]": true, "@.s": false, "@ | s": false, "[s, 'a']": false, "l[?@].k | @": false,
	} {
		_, err := mustCompile(t, text).Eval(newMachine(t), funcScope(nil))
		assert.Equal(t, bare, errors.Is(err, errRoot), text)
	}
}

func TestRunawayExpressionsAreStopped(t *testing.T) {
	tree := "s" + strings.Repeat("|[@,@]", 60)
	megabyte := "s" + strings.Repeat("|join('',[@,@])", 20)
	for _, text := range []string{
		"to_string(" + tree + ")",
		"(" + tree + ") == (" + tree + ")",
		"contains([" + tree + "], " + tree + ")",
		"label_match({k: " + tree + "}, {k: " + tree + "})",
		tree + strings.Repeat("[]", 60),
		tree + "|" + strings.Repeat("[*]", 60),
		tree + "|" + strings.Repeat("map(&", 60) + "@" + strings.Repeat(",@)", 60),
		"s" + strings.Repeat("|join('',[@,@])", 60),
		"s" + strings.Repeat("|base64_encode(@)", 200),
		megabyte + "|replace_all(@, 'x', @)",
		megabyte + "|join(@, split(@, ''))",
		megabyte + "|regex_replace_all('x', @, @)",
		megabyte + "|regex_replace_all_literal('(?:xx?)*y|x', @, '')",
		megabyte + "|regex_match('(x{30}){30}y', @)",
		megabyte + "|trim(@, join('', ['é', @]))",
		"random('((a{1000})+)+b{1000}(((c+)+)+)+')",
	} {
		m := newMachine(t)
		_, err := mustCompile(t, "("+text+")[] || s").Search(m, document)
		assert.ErrorIs(t, err, budget.ErrExceeded, "%.30s…%s", text, text[len(text)-30:])
		assert.Less(t, m.Arena.Used(), 2*budget.MaxRuleBytes)
	}
}

func TestDeadlineIsNeverAbsorbed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	long := "(s" + strings.Repeat("|[@,@][]", 14) + ")"
	for _, shape := range absorbers {
		m := newMachine(t)
		m.Meter.Start(ctx, m.Arena)
		_, err := mustCompile(t, strings.ReplaceAll(shape, "X", long)).Search(m, document)
		assert.ErrorIs(t, err, context.Canceled, shape)
		m.Arena.Reset()
	}
}

var review = value.MustParse(`{
	"element": {"name": "app", "image": "nginx:1.27", "securityContext": {"capabilities": {"drop": ["ALL"]}}},
	"request": {"uid": "1", "operation": "CREATE", "object": {"kind": "Pod", "metadata": {"name": "web"}, "spec": {"containers": [
		{"name": "app", "image": "nginx:1.27", "securityContext": {"capabilities": {"add": ["CHOWN"]}}},
		{"name": "log", "image": "busybox"}
	]}}}
}`)

var hotExpressions = map[string]string{
	"path":         "request.object.metadata.name",
	"miss":         "request.object.metadata.labels.team",
	"default":      "element.securityContext.capabilities.drop[] || `[]`",
	"capabilities": "request.object.spec.[ephemeralContainers, initContainers, containers][].securityContext.capabilities.add[]",
	"filter":       "request.object.spec.containers[?starts_with(image, 'nginx') && name != 'log'].{n: name} | length(@)",
	"typeError":    "keys(request.object.metadata.labels)[] || ''",
	"sort":         "sort_by(request.object.spec.containers, &image)[].name | join(',', sort(@))",
	"strings":      "split(replace_all(to_upper(element.image), '.', '-'), ':') | to_string(@) | [sha256(@), base64_encode(@)]",
	"objects":      "items(merge(element, request.object.metadata), 'k', 'v')[].k",
	"numbers":      "[add(`1000`, `2.5`), add('1h', '1s'), time_add('2030-01-01T00:00:00Z', '1h'), image_normalize(element.image)]",
}

func TestWarmEvaluationDoesNotAllocate(t *testing.T) {
	for name, text := range hotExpressions {
		m, e, scope := newMachine(t), mustCompile(t, text), &objectScope{review}
		var err error
		allocations := testing.AllocsPerRun(50, func() {
			m.Arena.Reset()
			if _, err = e.Eval(m, scope); IsMissingKey(err) {
				err = nil
			}
		})
		require.NoError(t, err, name)
		assert.Zero(t, allocations, name)
	}
}

func BenchmarkEval(b *testing.B) {
	for name, text := range hotExpressions {
		m, e, scope := newMachine(b), mustCompile(b, text), &objectScope{review}
		b.Run(name, func(b *testing.B) {
			ctx := b.Context()
			for i := 0; b.Loop(); i++ {
				if i%16 == 0 { // A request runs many expressions.
					m.Arena.Reset()
					m.Meter.Start(ctx, m.Arena)
				}
				if _, err := e.Eval(m, scope); err != nil && !IsMissingKey(err) {
					b.Fatal(err)
				}
			}
		})
	}
}
