package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// nestedLoops runs check once for each choice of depth items of spec.l.
func nestedLoops(depth int, check string) string {
	return strings.Repeat("foreach: [{list: request.object.spec.l, ", depth) + check + strings.Repeat("}]", depth)
}

func TestRuleOverBudgetHarmsOnlyItself(t *testing.T) {
	doubled := "request.object.spec" + strings.Repeat(" | [@, @]", 40)
	for name, body := range map[string]string{
		"steps":    "validate: {" + nestedLoops(4, "pattern: {kind: Pod}") + "}",
		"mutation": "mutate: {" + nestedLoops(4, `patchStrategicMerge: {spec: {last: "{{ element }}"}}`) + "}",
		"memory":   `mutate: {patchStrategicMerge: {spec: {big: "{{ ` + doubled + ` }}"}}}`,
		"default":  `validate: {deny: {conditions: [{key: "{{ to_string(` + doubled + `) || 'a' }}", operator: Equals, value: b}]}}`,
		"list":     `validate: {foreach: [{list: "[to_string(` + doubled + `)]", deny: {}}]}`,
	} {
		next := clusterPolicy("q", "rules: [{name: r, "+matchPods+", validate: {pattern: {kind: Pod}}}]")
		result := create(t, podRule(body)+next, pod("l: ["+repeated(300, "#")+"]"))
		require.Equal(t, "error pass", statuses(result), name)
		assert.Contains(t, result.Rules()[0].Message, "evaluation stopped", name)
		assert.False(t, result.Allowed(), name)
		assert.Nil(t, result.Patch(), name)
	}
}

func TestCancelledContextStopsARule(t *testing.T) {
	set := engine.NewSet(load(t, podRule("validate: {"+nestedLoops(2, "pattern: {kind: Pod}")+"}"))...)
	request := parse(t, call{object: pod("l: [" + repeated(100, "#") + "]")}.body(t))
	ctx, cancel := context.WithCancel(t.Context())
	var result engine.Result
	set.Validate(ctx, request, engine.Options{}, &result)
	require.Equal(t, "pass", statuses(&result))

	cancel()
	set.Validate(ctx, request, engine.Options{}, &result)
	require.Equal(t, "error", statuses(&result))
	assert.Contains(t, result.Message(), context.Canceled.Error())
}

func TestViolationsAreBounded(t *testing.T) {
	many := pod("l: [" + repeated(12_000, "{k: #}") + "]")
	for check, most := range map[string]int{"pattern: {spec: {l: [{k: a}]}}": 1000, nestedLoops(1, "pattern: {k: a}"): 10_000} {
		result := create(t, podRule("validate: {"+check+"}"), many)
		require.Equal(t, "fail", statuses(result))
		violations := result.Rules()[0].Violations
		assert.Equal(t, most, len(violations))
		assert.Equal(t, "/spec/l/0/k", violations[0].Path)
	}
}

// Finding an element's path is a search of the object, which must not be
// repeated without limit.
func TestSearchForPathsIsBounded(t *testing.T) {
	result := create(t, podRule("validate: {"+nestedLoops(1, "pattern: {k: a}")+"}"),
		pod("l: ["+repeated(500, "{k: #}")+"], z: ["+repeated(10_000, "#")+"]"))
	violations := result.Rules()[0].Violations
	require.Len(t, violations, 500)
	assert.Equal(t, "/spec/l/1/k", violations[1].Path)
	assert.Equal(t, engine.Violation{Found: "499", Expected: "a"}, violations[499])
}

func TestScanOfAnAnchoredListIsCharged(t *testing.T) {
	policy := podRule("mutate: {" + nestedLoops(1, "patchStrategicMerge: {spec: {l: [{(k): a, b: 1}]}}") + "}")
	assert.Contains(t, create(t, policy, pod("l: ["+repeated(8000, "#")+"]")).Message(), "steps")
}

func TestMutationsCannotMakeAnObjectHuge(t *testing.T) {
	text := `text: ` + strings.Repeat("x", 100_000)
	var rules []string
	for i := range 5 { // Each adds 1.6 MB, which takes no memory until it is written.
		rules = append(rules, fmt.Sprintf(`{name: r%d, %s, mutate: {patchStrategicMerge: {spec: {copy%[1]d: "{{ request.object.spec.text%[3]s }}"}}}}`,
			i, matchPods, strings.Repeat(" | [@, @]", 4)))
	}
	result := create(t, clusterPolicy("p", "failurePolicy: Ignore, rules: ["+strings.Join(rules, ", ")+"]"), pod(text))
	require.Equal(t, "pass pass error error error", statuses(result))
	assert.Contains(t, result.Rules()[2].Message, "add more than 4 MiB")
	assert.InDelta(t, 3_200_000, len(result.Patch()), 1000)

	// What is replaced does not add up.
	for i := range rules {
		rules[i] = strings.Replace(strings.Replace(rules[i], fmt.Sprint("copy", i), "copy", 1), "spec.text", fmt.Sprintf("spec.text | join('', [@, '%d'])", i), 1)
	}
	assert.Equal(t, "pass pass pass pass pass", statuses(create(t, clusterPolicy("p", "rules: ["+strings.Join(rules, ", ")+"]"), pod(text))))
}

func TestGeneratedObjectsAreBoundedTogether(t *testing.T) {
	var rules []string
	for i := range 3 { // Each makes 13 MB.
		rules = append(rules, fmt.Sprintf(`{name: r%d, %s, generate: {apiVersion: v1, kind: ConfigMap, name: c%[1]d, namespace: shop, `+
			`data: {data: {a: "{{ request.object.spec.text%[3]s }}"}}}}`, i, matchPods, strings.Repeat(" | [@, @]", 7)))
	}
	result := create(t, clusterPolicy("p", "rules: ["+strings.Join(rules, ", ")+"]"), pod(`text: `+strings.Repeat("x", 100_000)))
	require.Equal(t, "pass pass error", statuses(result))
	assert.Contains(t, result.Rules()[2].Message, "generate more than 32 MiB")
	assert.Empty(t, result.Rules()[2].Generated)
}

// stingy grants so many bytes and yields, and then refuses.
type stingy struct{ bytes, yields int }

var errStingy = errors.New("no more")

func (s *stingy) Reserve(_ context.Context, bytes int) error {
	if s.bytes -= bytes; s.bytes < 0 {
		return errStingy
	}
	return nil
}

func (s *stingy) Yield(context.Context) error {
	if s.yields--; s.yields < 0 {
		return errStingy
	}
	return nil
}

func TestALimiterHearsOnlyOfHeavyWork(t *testing.T) {
	const plenty = 1 << 30
	long := podRule("validate: {" + nestedLoops(2, "pattern: {kind: Pod}") + "}")
	large := podRule(`validate: {deny: {conditions: [{key: "{{ length(request.object.spec.l` + strings.Repeat("[].[@, @]", 8) + `) }}", operator: Equals, value: 0}]}}`)
	for _, c := range []struct {
		policy  string
		items   int
		limiter stingy
		want    string
	}{
		{long, 2, stingy{}, "pass"},
		{large, 2, stingy{}, "pass"},
		{long, 500, stingy{plenty, plenty}, "pass"},
		{long, 500, stingy{plenty, 0}, "error"},
		{large, 500, stingy{plenty, plenty}, "pass"},
		{large, 500, stingy{1 << 20, plenty}, "error"},
	} {
		result := call{object: pod("l: [" + repeated(c.items, "#") + "]")}.decide(t, c.policy, engine.Options{Limiter: &c.limiter})
		require.Equal(t, c.want, statuses(result), "%+v", c)
		assert.Equal(t, c.want == "error", strings.Contains(result.Message(), "evaluation stopped: no more"))
	}
}

func TestSlowWildcardsAreStopped(t *testing.T) {
	slow, text := `"*`+strings.Repeat("a?", 20_000)+`b*"`, strings.Repeat("a", 1<<20)
	for name, rule := range map[string]string{
		"pattern":    matchPods + ", validate: {pattern: {metadata: {annotations: {a: " + slow + "}}}}",
		"key":        matchPods + ", validate: {pattern: {metadata: {labels: {? " + slow + ": a}}}}",
		"condition":  matchPods + `, validate: {deny: {conditions: [{key: "{{ request.object.metadata.annotations.a }}", operator: Equals, value: ` + slow + "}]}}",
		"membership": matchPods + `, validate: {deny: {conditions: [{key: "{{ request.object.metadata.annotations.a }}", operator: AnyIn, value: [` + slow + "]}]}}",
		"match":      "match: {resources: {kinds: [Pod], annotations: {a: " + slow + "}}}, validate: {deny: {}}",
		"function": matchPods + `, validate: {deny: {conditions: [{key: "{{ pattern_match('` + strings.Trim(slow, `"`) +
			`', request.object.metadata.annotations.a) }}", operator: Equals, value: true}]}}`,
	} {
		result := create(t, enforced(rule), podWithMetadata("annotations: {a: "+text+"}, labels: {? "+text+": a}"))
		require.Equal(t, "error", statuses(result), name)
		assert.Contains(t, result.Rules()[0].Message, "evaluation stopped", name)
	}
}

func TestAPolicyHasAtMostTenThousandRules(t *testing.T) {
	rules := func(count int) string {
		return clusterPolicy("p", "rules: ["+repeated(count, "{name: r#, match: {resources: {kinds: [Service]}}, validate: {deny: {}}}")+"]")
	}
	assert.Len(t, load(t, rules(10_000))[0].Rules(), 10_000)
	_, diagnostics := engine.Load("policy.yaml", []byte(rules(10_001)))
	assert.ErrorContains(t, diagnostics.Err(), "policy.yaml:5:8: a policy can have at most 10000 rules")
}

func TestVariablesNestSixteenDeep(t *testing.T) {
	nested := func(depth int) string {
		key := strings.Repeat("{{ request.object.spec.", depth) + "a" + strings.Repeat(" }}", depth)
		return podRule(`validate: {deny: {conditions: [{key: "` + key + `", operator: Equals, value: a}]}}`)
	}
	assert.Equal(t, "fail", statuses(create(t, nested(16), pod("a: a"))))
	_, diagnostics := engine.Load("policy.yaml", []byte(nested(17)))
	assert.ErrorContains(t, diagnostics.Err(), "variables are nested more than 16 deep")
}

func TestAMatchThatIsNoListIsAnError(t *testing.T) {
	for _, match := range []string{"any: {resources: {kinds: [Pod]}}", "all: Pod", "any: 0"} {
		_, diagnostics := engine.Load("policy.yaml", []byte(enforced("match: {"+match+"}, validate: {deny: {}}")))
		assert.ErrorContains(t, diagnostics.Err(), "must be a list", match)
	}
}

func TestAPolicyThatMultipliesIsRefused(t *testing.T) {
	const tooLarge = "the policy is too large: compiled, it would take more than 16 MiB"
	aliases := "[{op: add, path: /a, value: [&a0 " + strings.Repeat("x", 1000)
	for i := range 12 {
		aliases += fmt.Sprintf(", &a%d [*a%d, *a%[2]d]", i+1, i)
	}
	for body, want := range map[string]string{
		"validate: {pattern: {a: [" + strings.Repeat("0, ", 300_000) + "]}}":                                                      tooLarge,
		"validate: {pattern: {a: " + strings.Repeat("x", 100_000) + ", b: " + strings.Repeat("$(./../a)", 50_000) + "}}":          tooLarge,
		`validate: {pattern: {a: [` + repeated(2000, `"{{ regex_match('#`+strings.Repeat("[a-z]{1000}", 9)+`', 'a') }}"`) + "]}}": tooLarge,
		`mutate: {patchesJson6902: "` + aliases + `]}]"}`:                                                                         "aliases expand too far: they may add 1 MiB",
	} {
		_, diagnostics := engine.Load("policy.yaml", []byte(podRule(body)))
		require.Len(t, diagnostics, 1, "%.60s", body)
		assert.Contains(t, diagnostics[0].Message, want, "%.60s", body)
		assert.Equal(t, 5, diagnostics[0].Position.Line)
		assert.Less(t, len(diagnostics[0].Render()), 1000)
	}
}
